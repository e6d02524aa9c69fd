use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Error;

/// The value of one parameter.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// A whole number.
    Integer(i64),
    /// A real number.
    Real(f64),
    /// A category.
    Text(String),
}

impl Value {
    /// The value as a number, unless it is a category.
    pub fn as_real(&self) -> Option<f64> {
        match *self {
            Self::Integer(value) => Some(value as f64),
            Self::Real(value) => Some(value),
            Self::Text(_) => None,
        }
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Integer(value)
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Self::Real(value)
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Self {
        Self::Text(value.into())
    }
}

/// Exact, unless a precision is given: `{:.3}` rounds a real to three significant digits.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Real(value) => {
                let shown = f.precision().map_or(*value, |digits| significant(*value, digits));
                f.write_str(format!("{shown:?}").trim_end_matches(".0"))
            }
            Self::Text(value) => f.write_str(value),
        }
    }
}

/// The nearest number that has so many significant decimal digits.
pub(crate) fn significant(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits.saturating_sub(1)).parse().unwrap_or(value)
}

/// A value for each parameter whose conditions hold.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Point(pub(crate) BTreeMap<String, Value>);

impl Point {
    /// The value of a parameter, if it is active.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    /// The value of a real or integer parameter.
    pub fn real(&self, name: &str) -> Result<f64, Error> {
        self.get(name).and_then(Value::as_real).ok_or_else(|| missing(name, "number"))
    }

    /// The value of an integer parameter.
    pub fn integer(&self, name: &str) -> Result<i64, Error> {
        match self.get(name) {
            Some(Value::Integer(value)) => Ok(*value),
            _ => Err(missing(name, "integer")),
        }
    }

    /// The value of a categorical parameter.
    pub fn text(&self, name: &str) -> Result<&str, Error> {
        match self.get(name) {
            Some(Value::Text(value)) => Ok(value),
            _ => Err(missing(name, "category")),
        }
    }

    /// The names and values, sorted by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// Text that equal points, and only they, share.
    pub(crate) fn key(&self) -> String {
        format!("{:?}", self.0)
    }
}

fn missing(name: &str, kind: &'static str) -> Error {
    Error::Missing { name: name.into(), kind }
}

/// `c=10 kernel=rbf`. A precision passes on to the values.
impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().enumerate().try_for_each(|(k, (name, value))| {
            write!(f, "{}{name}=", if k == 0 { "" } else { " " })?;
            value.fmt(f)
        })
    }
}
