//! The model file: one versioned JSON object, described in `docs/model-file.md`.

use std::io;
use std::path::Path;

use dualfit_matrix::{Matrix, Packed};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Pipeline;
use crate::data::Origin;
use crate::{Access, Error, Model, Settings, write_atomic};

pub(super) const FORMAT: &str = "dualfit-model";
/// The first version that has large matrices in blocks of bytes.
const PACKED: u64 = 5;

/// What every version of the file begins with.
#[derive(Deserialize)]
struct Head {
    format: Option<String>,
    version: Option<u64>,
}

/// Writes only the options that are set.
pub(super) fn given<S: Serializer>(settings: &Settings, target: S) -> Result<S::Ok, S::Error> {
    settings.given().serialize(target)
}

/// A binary format holds the text of the model file, which later versions can still read.
impl Serialize for Pipeline {
    fn serialize<S: Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
        if target.is_human_readable() {
            return Self::serialize(self, target);
        }
        serde_json::to_string(self).map_err(serde::ser::Error::custom)?.serialize(target)
    }
}

impl<'de> Deserialize<'de> for Pipeline {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        if !source.is_human_readable() {
            let json = String::deserialize(source)?;
            return Self::from_json(json.as_bytes(), "the pipeline")
                .map_err(serde::de::Error::custom);
        }
        let pipeline = Self::deserialize(source)?;
        pipeline.check().map_err(serde::de::Error::custom)?;
        Ok(pipeline)
    }
}

impl Pipeline {
    /// The version of the model file that is written, and the newest that is read.
    pub const VERSION: u64 = 5;

    /// Writes the model file, whole or not at all. It is no more open than the files that the
    /// pipeline was fitted to, resumed from or loaded from.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Ok(write_atomic(path, self.access, |file| self.write(file))?)
    }

    /// Writes the contents of the model file.
    pub fn write(&self, file: &mut dyn io::Write) -> io::Result<()> {
        // A writer of known type takes the many small pieces several times as fast.
        let mut file = io::BufWriter::with_capacity(1 << 16, file);
        if self.version < PACKED {
            serde_json::to_writer(&mut file, self)?;
        } else {
            serde_json::to_writer(&mut file, &Packed(self))?;
        }
        io::Write::write_all(&mut file, b"\n")?;
        io::Write::flush(&mut file)
    }

    /// Reads a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let name = path.as_ref().display().to_string();
        let json = std::fs::read(&path).map_err(|error| Error::reading(&name, error))?;
        Ok(Self { access: Access::of(path), ..Self::from_json(&json, &name)? })
    }

    /// Reads the contents of a model file. `name` stands for the file in messages.
    pub fn from_json(json: &[u8], name: &str) -> Result<Self, Error> {
        serde_json::from_slice(json).map_err(|error| {
            let file = name.to_owned();
            let cause = match serde_json::from_slice(json) {
                Ok(Head { format, version }) if format.as_deref() == Some(FORMAT) => {
                    match version {
                        Some(version) if version > Self::VERSION => {
                            return Error::Newer { file, version };
                        }
                        _ => error.to_string(),
                    }
                }
                Err(head) if head.is_eof() || error.is_eof() => {
                    "it ends early, as a truncated file does".into()
                }
                Err(head) if json.starts_with(b"{") => head.to_string(),
                _ => "it was not written by `dualfit fit`".into(),
            };
            Error::ModelFile { file, cause }
        })
    }

    /// Each part has checked itself; this checks that they fit one another.
    fn check(&self) -> Result<(), String> {
        let require = |holds: bool, what: &str| if holds { Ok(()) } else { Err(what.to_owned()) };
        let known = self.format == FORMAT && (1..=Self::VERSION).contains(&self.version);
        require(known, "its format or version is unknown")?;
        require(self.settings.model.is_some(), "its settings name no model")?;
        self.settings.check().map_err(|error| error.to_string())?;

        let labels = self.model.classes();
        require(
            self.model.belongs_to(self.family(), &self.settings),
            "its model is not the one that its settings name",
        )?;
        let distinct = std::collections::HashSet::<&String>::from_iter(&self.classes).len();
        let named = labels.iter().all(|&label| label < distinct) && distinct == self.classes.len();
        require(
            named && self.classes.is_empty() == labels.is_empty(),
            "its classes do not match its model",
        )?;

        let targets =
            if let Model::Several(models) = &self.model { Some(models.len()) } else { None };
        require(
            targets == Some(self.targets.len()).filter(|&count| count > 0),
            "its targets do not match its model",
        )?;

        require(
            self.positive.is_none_or(|class| labels.contains(&class)),
            "its positive class is none of its model's",
        )?;
        require(
            [0, self.model.parts().len()].contains(&self.intervals.len()),
            "its intervals do not match its model",
        )?;

        let is_table = matches!(self.input, Origin::Table { .. });
        require(
            is_table == self.preprocessing.encoder.is_some(),
            "its encoder does not match its input",
        )?;
        self.check_widths().map_err(|error| format!("its parts do not fit together: {error}"))
    }

    /// Passes no rows through every step.
    fn check_widths(&self) -> Result<(), Error> {
        let inputs = self.input.features(self.preprocessing.encoder.as_ref());
        let x = self.preprocessing.apply(Matrix::csr(inputs, vec![0], Vec::new(), Vec::new())?)?;
        x.view().expect_features(self.training.features)?;
        self.predict_prepared(x.view(), None).map(drop)
    }
}
