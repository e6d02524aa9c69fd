//! Options that take one of a list of names.

use std::ffi::OsStr;
use std::str::FromStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::error::{ContextKind, ContextValue};
use clap::{Arg, Command};
use dualfit::datasets::closest;

/// Parses one of `names`, which help, completions and suggestions then know.
pub fn choice<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = dualfit::Error> + Clone + Send + Sync + 'static,
{
    Names(names).try_map(|name| name.parse::<T>())
}

/// Of names that are equally close to a misspelling, clap suggests one, and this suggests all.
#[derive(Clone)]
pub struct Names(pub &'static [&'static str]);

impl TypedValueParser for Names {
    type Value = String;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &OsStr,
    ) -> clap::error::Result<String> {
        PossibleValuesParser::new(self.0).parse_ref(command, arg, value).map_err(|mut error| {
            let close = closest(&value.to_string_lossy(), self.0.iter().copied());
            if close.len() > 1 {
                let close = close.into_iter().map(String::from).collect();
                error.insert(ContextKind::SuggestedValue, ContextValue::Strings(close));
            }
            error
        })
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.0.iter().map(PossibleValue::new)))
    }
}
