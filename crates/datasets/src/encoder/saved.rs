//! An encoder in text formats, and in binary ones that do not describe themselves.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Coding, Encoder, Encoding, Fitted, Input, Order, Positions};

/// [`Fitted`] with nothing flattened, tagged inside or left out, which only text can read back.
#[derive(Serialize, Deserialize)]
struct Binary(Vec<Column>, Coding, Option<Positions>);

#[derive(Serialize, Deserialize)]
struct Column(String, #[serde(with = "Variant")] Encoding);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Encoding")]
enum Variant {
    Number { mean: f64 },
    Date { mean: f64, order: Option<Order> },
    Category { categories: Vec<String>, commonest: usize },
}

impl Serialize for Encoder {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return self.0.serialize(serializer);
        }
        let Fitted { columns, coding, headerless } = self.0.clone();
        let columns = columns.into_iter().map(|Input { name, encoding }| Column(name, encoding));
        Binary(columns.collect(), coding, headerless).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Encoder {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fitted = if deserializer.is_human_readable() {
            Fitted::deserialize(deserializer)?
        } else {
            let Binary(columns, coding, headerless) = Binary::deserialize(deserializer)?;
            let inputs = columns.into_iter().map(|Column(name, encoding)| Input { name, encoding });
            Fitted { columns: inputs.collect(), coding, headerless }
        };
        fitted.try_into().map_err(D::Error::custom)
    }
}
