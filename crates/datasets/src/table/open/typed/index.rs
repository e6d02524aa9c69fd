//! The index of pandas, which Arrow and Parquet hold as columns.

use serde_json::Value;

pub struct Index {
    /// The name of each level's column, or the rule of a level that counts in equal steps.
    pub levels: Vec<Value>,
}

impl Index {
    /// That of the entry in a schema's metadata.
    pub const KEY: &str = "pandas";

    pub fn of(entry: Option<&str>) -> Self {
        let pandas: Value = entry.and_then(|json| json.parse().ok()).unwrap_or_default();
        Self { levels: pandas["index_columns"].as_array().cloned().unwrap_or_default() }
    }

    /// A key that sorts the index before the other columns, as the CSV files of pandas have it.
    pub fn place(&self, column: &str) -> usize {
        let is_column = |level: &Value| *level == column || level["name"] == column;
        self.levels.iter().position(is_column).unwrap_or(self.levels.len())
    }

    /// Whether the column holds a level that had no name.
    pub fn is_unnamed(column: &str) -> bool {
        column.starts_with("__index_level_")
    }
}
