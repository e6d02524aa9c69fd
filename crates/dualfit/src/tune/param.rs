//! An option to search, as `--param` gives it.

use std::str::FromStr;

use dualfit_hpo::{Domain, Range, Value};

use crate::{Error, Settings};

/// An option and the values to try.
///
/// Its text is a list, `c=0.1,1,10`, or a range, `c=1..10`. A range may end in `:log`, and then
/// in `:N` to give a grid N points.
#[derive(Debug, Clone, PartialEq)]
pub struct Param {
    /// The option's name, as [`Settings::set`] takes it.
    pub name: String,
    /// Its values.
    pub domain: Domain,
}

impl Param {
    /// Whether it says which values a grid takes.
    pub(super) fn is_listed(&self) -> bool {
        !matches!(self.domain, Domain::Range(Range { points: None, .. }))
    }
}

impl FromStr for Param {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let malformed =
            || Error::value("param", text, "like c=0.1,1,10 or c=1..10 or c=0.1..100:log:7");
        let (name, values) = text.split_once('=').ok_or_else(malformed)?;
        let name = name.trim().to_lowercase().replace('_', "-");
        let domain = match values.split_once("..") {
            None => Domain::Choice(
                values.split(',').map(|v| value(&name, v)).collect::<Result<_, _>>()?,
            ),
            Some((low, rest)) => {
                let (high, marks) = rest.split_once(':').unwrap_or((rest, ""));
                let (low, high) = (value(&name, low)?, value(&name, high)?);
                let integer = matches!(low, Value::Integer(_));
                let (low, high) = low.as_real().zip(high.as_real()).ok_or_else(malformed)?;
                let (log, points) = match marks.split(':').map(str::trim).collect::<Vec<_>>()[..] {
                    [""] => (false, None),
                    ["log"] => (true, None),
                    [points] => (false, Some(points)),
                    ["log", points] => (true, Some(points)),
                    _ => return Err(malformed()),
                };
                let points = points.map(str::parse).transpose().map_err(|_| malformed())?;
                Range { low, high, log, integer, points }.into()
            }
        };
        Ok(Self { name, domain })
    }
}

/// One value, of the kind that the option takes.
fn value(name: &str, text: &str) -> Result<Value, Error> {
    let (text, set) = (text.trim(), |text| Settings::default().set(name, text));
    set(text)?;
    Ok(match (text.parse(), text.parse()) {
        (Ok(real), _) if set("0.5").is_ok() => Value::Real(real),
        (_, Ok(integer)) => Value::Integer(integer),
        _ if name == "class-weight" => text.into(),
        _ => Value::Text(text.to_lowercase()),
    })
}
