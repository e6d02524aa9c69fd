//! The types of the options' values, and how each is read from text.

use super::{ClassWeight, Costs, FeatureMap, Threshold};
use crate::Error;

pub(crate) trait Typed: Sized {
    const CHOICES: &[&str] = &[];
    const SEPARATOR: Option<char> = None;
    const HOLDS_COMMAS: bool = false;

    fn read(option: &str, text: &str) -> Result<Self, Error>;

    /// A number in it that is not finite.
    fn non_finite(&self) -> Option<f64> {
        None
    }
}

fn parse<T: std::str::FromStr>(
    option: &str,
    text: &str,
    expected: &'static str,
) -> Result<T, Error> {
    text.trim().parse().map_err(|_| Error::value(option, text, expected))
}

macro_rules! typed {
    ($($kind:ty => $read:expr,)*) => {$(
        impl Typed for $kind {
            fn read(option: &str, text: &str) -> Result<Self, Error> {
                let read: fn(&str, &str) -> _ = $read;
                read(option, text)
            }
        }
    )*};
}

typed! {
    bool => |option, text| parse(option, text, "true or false"),
    u32 => |option, text| parse(option, text, "a whole number"),
    usize => |option, text| parse(option, text, "a whole number"),
    String => |_, text| Ok(text.trim().to_owned()),
    ClassWeight => |_, text| text.parse(),
    FeatureMap => |_, text| text.parse(),
    Threshold => |_, text| text.parse(),
    Costs => |_, text| text.parse(),
}

impl Typed for f64 {
    fn read(option: &str, text: &str) -> Result<Self, Error> {
        parse(option, text, "a number")
    }

    fn non_finite(&self) -> Option<f64> {
        (!self.is_finite()).then_some(*self)
    }
}

impl<T: Typed> Typed for Option<T> {
    const CHOICES: &[&str] = T::CHOICES;
    const SEPARATOR: Option<char> = T::SEPARATOR;

    fn read(option: &str, text: &str) -> Result<Self, Error> {
        T::read(option, text).map(Some)
    }

    fn non_finite(&self) -> Option<f64> {
        self.as_ref()?.non_finite()
    }
}

/// Commas part the items, and semicolons those that may hold commas themselves.
impl<T: Typed> Typed for Vec<T> {
    const SEPARATOR: Option<char> = Some(if T::HOLDS_COMMAS { ';' } else { ',' });
    const HOLDS_COMMAS: bool = true;

    fn read(option: &str, text: &str) -> Result<Self, Error> {
        text.split(|c| Some(c) == Self::SEPARATOR).map(|item| T::read(option, item)).collect()
    }

    fn non_finite(&self) -> Option<f64> {
        self.iter().find_map(T::non_finite)
    }
}
