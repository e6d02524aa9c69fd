//! How a search divides the rows, in terms of a table's columns.

use dualfit::tune::{Order, Scheme, Validation};
use dualfit::{Columns, Dataset, Error};

use crate::Result;

/// A [`Validation`], before there is data. Of the three orders, the first that is set holds.
#[derive(Debug, Clone, Default)]
pub struct Division {
    /// How many times, and in what shares.
    pub scheme: Scheme,
    /// The share of rows that the search never sees.
    pub test: f64,
    /// A column whose rows of one value are never parted. It is no feature.
    pub groups: Option<String>,
    /// Whether only later rows validate: in the order of the data, or of this column.
    pub time_ordered: Option<Option<String>>,
    /// Whether folds are drawn without regard to the classes.
    pub no_stratify: bool,
}

impl Division {
    /// The columns that the data is to be read with.
    pub fn prepare(&self, mut columns: Columns) -> Columns {
        columns.ignore.extend(self.groups.clone());
        columns
    }

    /// That of these rows.
    pub fn of(&self, dataset: &Dataset) -> Result<Validation> {
        let no_table = || Error::Described("only a table has a column to order the rows by".into());
        let table = || dataset.table().ok_or_else(no_table);
        let order = match (&self.groups, &self.time_ordered) {
            (Some(column), _) => Order::Grouped(table()?.groups(table()?.column(column)?)),
            (_, Some(Some(column))) => Order::Timed(table()?.moments(table()?.column(column)?)?),
            (_, Some(None)) => Order::TimeOrdered,
            _ if self.no_stratify => Order::Shuffled,
            _ => Order::Stratified,
        };
        Ok(Validation { scheme: self.scheme, order, test: self.test })
    }
}
