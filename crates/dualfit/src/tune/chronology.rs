//! Holding the claim that rows are in order of time against the dates that they have.

use crate::data::Origin;
use crate::{Dataset, Error, Note};

/// Refuses a table that has columns of dates, none of which rises. One that rises is enough, since
/// the others may be dates of birth. If they are all ignored, there is only a warning.
pub(super) fn check(dataset: &Dataset) -> Result<Option<Note>, Error> {
    let (Some(table), Origin::Table { columns, .. }) = (dataset.table(), &dataset.origin) else {
        return Ok(None);
    };
    let mut falls = Vec::new();
    for (j, name) in table.names().iter().enumerate() {
        let dates = table.dates(j);
        match dates.windows(2).find(|pair| pair[1].1 < pair[0].1) {
            Some(pair) => falls.push((columns.ignore.contains(name), name, pair[1].0)),
            None if dates.windows(2).any(|pair| pair[1].1 > pair[0].1) => return Ok(None),
            None => {}
        }
    }
    let Some(&(ignored, name, row)) = falls.iter().min_by_key(|fall| fall.0) else {
        return Ok(None);
    };
    let text = format!(
        "{}: this date is earlier than the one before it, so folds would train on the future; \
         --time-ordered={name} takes the rows in the order of that column",
        dataset.place(row, Some(name))
    );
    if ignored { Ok(Some(Note::warning(text))) } else { Err(Error::Described(text)) }
}
