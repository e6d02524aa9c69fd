//! Two serial forms for each type that a journal abbreviates. Text leaves out tags and empty
//! fields. A binary format such as postcard does not describe itself, and needs them all.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::space::Condition;
use crate::{Domain, Outcome, Parameter, Point, Score, Slope, Trial, Value};

/// Takes a type's definition, with the attributes that apply to text alone in brackets.
macro_rules! forms {
    ($([$whole:meta])? $kind:ident $name:ident = $path:literal {
        $($([$part:meta])? $member:ident $(: $field:ty)? $(=> $payload:ty)?,)*
    }) => {
        const _: () = {
            #[derive(Serialize, Deserialize)]
            #[serde(remote = $path)]
            $(#[$whole])?
            $kind Readable { $($(#[$part])? $member $(: $field)? $(($payload))?,)* }

            #[derive(Serialize, Deserialize)]
            #[serde(remote = $path)]
            $kind Binary { $($member $(: $field)? $(($payload))?,)* }

            impl Serialize for $name {
                fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                    if to.is_human_readable() { Readable::serialize(self, to) } else { Binary::serialize(self, to) }
                }
            }

            impl<'de> Deserialize<'de> for $name {
                fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                    if from.is_human_readable() { Readable::deserialize(from) } else { Binary::deserialize(from) }
                }
            }
        };
    };
}

forms! {
    [serde(untagged)] enum Value = "Value" {
        Integer => i64,
        Real => f64,
        Text => String,
    }
}

forms! {
    struct Trial = "Trial" {
        number: usize,
        point: Point,
        [serde(flatten)] outcome: Outcome,
    }
}

forms! {
    struct Score = "Score" {
        loss: f64,
        [serde(default, skip_serializing_if = "Option::is_none")] standard_error: Option<f64>,
        [serde(default, skip_serializing_if = "Option::is_none")] slope: Option<Slope>,
    }
}

forms! {
    struct Parameter = "Parameter" {
        name: String,
        domain: Domain,
        [serde(default, skip_serializing_if = "Vec::is_empty")] when: Vec<Condition>,
    }
}
