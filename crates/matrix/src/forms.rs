//! Serialising a type in two forms.

/// Implements `Serialize` and `Deserialize` for a type that text abbreviates, by a tag inside it or
/// by leaving out empty fields. A binary format such as postcard does not describe itself, and
/// reads neither back.
///
/// It takes the type's members again, with the attributes that apply to text alone in brackets.
#[doc(hidden)]
#[macro_export]
macro_rules! forms {
    ($([$whole:meta])? $kind:ident $name:ident = $path:literal {
        $(
            $(#[$both:meta])? $([$part:meta])?
            $member:ident $(: $field:ty)? $(=> $payload:ty)? $({ $($fields:tt)* })?,
        )*
    }) => {
        const _: () = {
            use serde::{Deserialize, Deserializer, Serialize, Serializer};

            #[derive(Serialize, Deserialize)]
            #[serde(remote = $path)]
            $(#[$whole])?
            $kind Text {
                $($(#[$both])? $(#[$part])? $member $(: $field)? $(($payload))? $({ $($fields)* })?,)*
            }

            #[derive(Serialize, Deserialize)]
            #[serde(remote = $path)]
            $kind Binary {
                $($(#[$both])? $member $(: $field)? $(($payload))? $({ $($fields)* })?,)*
            }

            impl Serialize for $name {
                fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                    match to.is_human_readable() {
                        true => Text::serialize(self, to),
                        false => Binary::serialize(self, to),
                    }
                }
            }

            impl<'de> Deserialize<'de> for $name {
                fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                    match from.is_human_readable() {
                        true => Text::deserialize(from),
                        false => Binary::deserialize(from),
                    }
                }
            }
        };
    };
}
