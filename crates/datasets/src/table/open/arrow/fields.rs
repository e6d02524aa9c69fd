//! The columns of an Arrow schema, as a table has them.

use arrow_schema::{DataType, Field, Schema, TimeUnit};

use crate::spelling::tidy;
use crate::table::open::times::{DAY, SECOND};
use crate::table::open::typed::{Index, Logical, Period, unusable};
use crate::{Fault, Table};

/// A field that has no members.
pub struct Leaf {
    pub name: String,
    /// Its position at each depth.
    pub path: Vec<usize>,
    pub logical: Logical,
}

/// The leaves, and the names of the columns that no cell can hold. A struct's members are columns
/// of their own, such as `address.city`.
pub fn leaves(schema: &Schema) -> Result<(Vec<Leaf>, Vec<String>), Fault> {
    let index = Index::of(schema.metadata().get(Index::KEY).map(String::as_str));
    let mut roots = Vec::from_iter(schema.fields().iter().enumerate());
    roots.retain(|(_, field)| !Index::is_unnamed(field.name()));
    roots.sort_by_cached_key(|(_, field)| index.place(field.name()));
    let (mut leaves, mut left_out) = (Vec::new(), Vec::new());
    for (position, root) in roots {
        if !descend(root, root.name(), vec![position], &mut leaves)? {
            left_out.push(tidy(root.name()));
        }
    }
    Ok((leaves, left_out))
}

/// Appends the leaves below a field, and says whether they hold all of it.
fn descend(
    field: &Field,
    name: &str,
    path: Vec<usize>,
    leaves: &mut Vec<Leaf>,
) -> Result<bool, Fault> {
    let DataType::Struct(members) = field.data_type() else {
        let Some(logical) = logical(field, field.data_type()) else { return Ok(false) };
        let logical = logical.map_err(|what| unusable(name, &what))?;
        leaves.push(Leaf { name: tidy(name), path, logical });
        return Ok(true);
    };
    members.iter().enumerate().try_fold(true, |whole, (position, member)| {
        let (name, path) = (format!("{name}.{}", member.name()), [&path[..], &[position]].concat());
        Ok(descend(member, &name, path, leaves)? && whole)
    })
}

/// `None` for lists, maps, bytes and the like. An error says what the column has.
fn logical(field: &Field, stored: &DataType) -> Option<Result<Logical, String>> {
    use DataType::*;
    let metadata = |key: &str| field.metadata().get(key).map(String::as_str);
    let extension = field.extension_type_name();
    Some(Ok(match stored {
        Dictionary(_, values) if !matches!(**values, Dictionary(..)) => {
            return logical(field, values);
        }
        Timestamp(unit, Some(zone)) if !zone.is_empty() => {
            return Some(Logical::zoned(nanoseconds(*unit), zone));
        }
        Int64 if let Some(frequency) = Period::frequency(metadata) => {
            return Some(Logical::period(&frequency));
        }
        Null | Boolean | Int8 | Int16 | Int32 | Int64 | Float16 | Float32 | Float64 => {
            Logical::Number
        }
        UInt8 | UInt16 | UInt32 | UInt64 => Logical::Unsigned,
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => {
            Logical::Decimal { scale: usize::try_from(*scale).ok()? }
        }
        Utf8 | LargeUtf8 | Utf8View if metadata(Table::UNTYPED).is_some() => Logical::Untyped,
        Utf8 | LargeUtf8 | Utf8View => Logical::Text,
        FixedSizeBinary(_) if extension == Some("arrow.uuid") => Logical::Uuid,
        Date32 => Logical::Instant { unit: DAY },
        Date64 => Logical::Instant { unit: nanoseconds(TimeUnit::Millisecond) },
        Timestamp(unit, _) => Logical::Instant { unit: nanoseconds(*unit) },
        Time32(unit) | Time64(unit) | Duration(unit) => Logical::Clock { unit: nanoseconds(*unit) },
        _ => return None,
    }))
}

fn nanoseconds(unit: TimeUnit) -> i128 {
    match unit {
        TimeUnit::Second => SECOND,
        TimeUnit::Millisecond => SECOND / 1000,
        TimeUnit::Microsecond => SECOND / 1_000_000,
        TimeUnit::Nanosecond => 1,
    }
}
