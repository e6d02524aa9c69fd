use dualfit_matrix::Matrix;

use crate::{Coding, Encoder, Error, Header, Labels, Roles, Schema, Table};

/// The sepal length and width and the petal length and width, in centimetres, of 50 flowers each
/// of *Iris setosa*, *versicolor* and *virginica*.
///
/// Edgar Anderson measured them, and R. A. Fisher published them in *The Use of Multiple
/// Measurements in Taxonomic Problems* (1936). These are the paper's values, as scikit-learn
/// carries them; the UCI repository's older copy differs in two rows.
pub fn iris() -> (Matrix, Labels) {
    let read = || -> Result<_, Error> {
        let table = Table::read(&include_bytes!("../data/iris.csv")[..], "iris", Header::Present)?;
        let species = table.column("species")?;
        let schema = Schema::infer(&table, &Roles { target: Some(species), ..Roles::default() })?;
        let rows = Vec::from_iter(0..table.nrows());
        let encoder = Encoder::fit(&schema, &table, &rows, None, Coding::OneHot)?;
        Ok((encoder.encode(&table)?.x, table.labels(species)?))
    };
    read().expect("the embedded table is valid")
}
