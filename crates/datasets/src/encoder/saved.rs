//! An encoder in text formats, and in binary ones that do not describe themselves.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::{Encoder, Fitted};

/// A binary format holds the JSON text, which has tags inside it and leaves out what is empty.
impl Serialize for Encoder {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return self.0.serialize(serializer);
        }
        serde_json::to_string(&self.0).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Encoder {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fitted = if deserializer.is_human_readable() {
            Fitted::deserialize(deserializer)?
        } else {
            serde_json::from_str(&String::deserialize(deserializer)?).map_err(de::Error::custom)?
        };
        fitted.try_into().map_err(de::Error::custom)
    }
}
