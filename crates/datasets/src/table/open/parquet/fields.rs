//! The columns of a Parquet file, as a table has them.

use parquet::basic::Type as Physical;
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::{ColumnDescriptor, Type};
use serde_json::Value;

use super::arrow::ArrowSchema;
use crate::Fault;
use crate::spelling::tidy;
use crate::table::open::typed::{Index, Logical, unusable};

pub struct Field {
    /// Empty for an index that pandas had no name for.
    pub name: String,
    pub content: Content,
}

pub enum Content {
    /// The values of this leaf of the schema.
    Stored { leaf: usize, logical: Logical },
    /// An index of pandas that counts in equal steps, of which the file has only the rule.
    Counted { start: i64, step: i64 },
}

/// The fields, with the index of pandas first as in its CSV files, and the names of those that no
/// cell can hold. A struct's members are fields of their own, such as `address.city`.
pub fn fields(metadata: &FileMetaData) -> Result<(Vec<Field>, Vec<String>), Fault> {
    let entry = |key: &str| {
        metadata.key_value_metadata()?.iter().find(|entry| entry.key == key)?.value.as_deref()
    };
    let arrow = entry(ArrowSchema::KEY).and_then(ArrowSchema::decode).unwrap_or_default();
    let index = Index::of(entry(Index::KEY));

    let (schema, mut paths) = (metadata.schema_descr(), Vec::new());
    leaf_paths(schema.root_schema(), &mut Vec::new(), &mut paths);
    let (mut fields, mut left_out) =
        (Vec::from_iter(index.levels.iter().filter_map(counted)), Vec::new());
    for (leaf, (column, path)) in schema.columns().iter().zip(paths).enumerate() {
        let name = column.path().parts().join(".");
        match Logical::of(column) {
            Some(logical) => {
                let logical = refine(logical, column, &arrow, &path)
                    .map_err(|what| unusable(&name, &what))?;
                fields.push(Field { name, content: Content::Stored { leaf, logical } });
            }
            None => left_out.push(tidy(schema.get_column_root(leaf).name())),
        }
    }
    left_out.dedup();
    fields.sort_by_cached_key(|field| index.place(&field.name));
    for field in &mut fields {
        field.name = if Index::is_unnamed(&field.name) { String::new() } else { tidy(&field.name) };
    }
    Ok((fields, left_out))
}

/// A column's type, with what Arrow's schema adds to it. An error says what the column has.
fn refine(
    logical: Logical,
    column: &ColumnDescriptor,
    arrow: &ArrowSchema,
    path: &[usize],
) -> Result<Logical, String> {
    if let (Logical::Instant { unit } | Logical::Zoned { unit, .. }, Some(name)) =
        (&logical, arrow.zone(path))
    {
        return Logical::zoned(*unit, name);
    }
    if column.physical_type() != Physical::INT64 {
        return Ok(logical);
    }
    if let Some(frequency) = arrow.frequency(path) {
        return Logical::period(&frequency);
    }
    Ok(arrow.duration(path).map_or(logical, |unit| Logical::Clock { unit }))
}

/// A `RangeIndex`, if it has a name. One without says nothing that the order of rows does not.
fn counted(level: &Value) -> Option<Field> {
    let content =
        Content::Counted { start: level["start"].as_i64()?, step: level["step"].as_i64()? };
    Some(Field { name: level["name"].as_str()?.to_owned(), content })
}

/// Appends, for each leaf below `node`, its position at each depth.
fn leaf_paths(node: &Type, path: &mut Vec<usize>, paths: &mut Vec<Vec<usize>>) {
    if node.is_primitive() {
        return paths.push(path.clone());
    }
    for (position, child) in node.get_fields().iter().enumerate() {
        path.push(position);
        leaf_paths(child, path, paths);
        path.pop();
    }
}
