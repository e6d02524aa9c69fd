//! The operators on strings.

use crate::file::ML;
use crate::proto::Attribute;
use crate::{Kind, Value};

impl Value<'_> {
    /// The integer that a `table` has for each string, or else `default`.
    pub fn look_up(self, table: &[(String, usize)], default: i64) -> Self {
        if table.is_empty() {
            return self.graph.integers([], [default]).expand(self.shape());
        }
        let (keys, values) = table.iter().map(|(key, k)| (key.clone(), *k as i64)).unzip();
        let attributes = vec![
            Attribute::strings("keys_strings", keys),
            Attribute::ints("values_int64s", values),
            Attribute::int("default_int64", default),
        ];
        let found = self.with("LabelEncoder", &[], attributes);
        self.graph.amend(|node| node.domain = ML.into());
        found
    }

    /// Whether the whole of each string matches a pattern of RE2.
    pub fn matches(self, pattern: &str) -> Self {
        self.with("RegexFullMatch", &[], vec![Attribute::string("pattern", pattern)])
    }

    /// A column's strings in pieces, with empty ones to fill up each row. There must be a row.
    pub fn split(self, delimiter: &str) -> Self {
        let attributes = vec![Attribute::string("delimiter", delimiter)];
        let counts = self.graph.name(self.graph.fresh());
        let pieces = self.reshape([-1]).with("StringSplit", &[], attributes);
        self.graph.amend(|node| node.output.push(counts));
        pieces
    }

    /// A column's strings with `new` in place of each `old`, and some more of it at their ends.
    /// There must be a row.
    pub fn replace(self, old: &str, new: &str) -> Self {
        // An empty string has no pieces.
        let pieces = self.append(old).split(old);
        let join = |k, text: Self| text.append(pieces.gather(1, k)).append(new);
        let nothing = self.graph.strings([""]).expand(self.count());
        nothing.fold(Kind::String, pieces.shape().gather(0, 1), join).reshape([-1, 1])
    }

    /// A column's strings with A to Z in lower case. There must be a row.
    pub fn ascii_lowercase(self) -> Self {
        // The default locale is one that many machines lack.
        let attributes = vec![
            Attribute::string("case_change_action", "LOWER"),
            Attribute::int("is_case_sensitive", 1),
            Attribute::string("locale", "C"),
        ];
        self.reshape([-1]).with("StringNormalizer", &[], attributes).reshape([-1, 1])
    }

    /// Zeros where this is true. Anywhere else the run fails, at a node named by the `complaint`.
    pub fn require(self, complaint: &str) -> Self {
        let zeros = self.choose("0", "no number").cast(Kind::Double);
        self.graph.amend(|node| node.name = complaint.into());
        zeros
    }
}
