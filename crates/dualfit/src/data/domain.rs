//! Targets and exposures that a loss cannot take, and where they stand in the file.

use dualfit_datasets::metrics;

use super::{Dataset, Origin};
use crate::settings::scoring;
use crate::tune::Metric;
use crate::{Error, Response, Settings};

impl Dataset {
    /// Refuses an exposure that the model has no use for, and a row that its loss cannot take.
    pub(crate) fn check_domain(&self, settings: &Settings) -> Result<(), Error> {
        let (response, Some(model)) = (self.response(), settings.model) else { return Ok(()) };
        response.check_exposure_is_used(model)?;
        let Some((Metric::Deviance, power)) = settings.glm_loss().map(scoring) else {
            return Ok(());
        };
        let roles =
            if let Origin::Table { columns, .. } = &self.origin { Some(columns) } else { None };
        let refuse = |row, column: Option<&String>, fault: String| {
            Err(Error::Described(format!("{}: {model} needs {fault}", self.place(row, column))))
        };
        let counts = |row: usize| response.weights.as_ref().is_none_or(|all| all[row] > 0.0);
        let mut exposures = response.exposure.iter().flatten().enumerate();
        if let Some((row, value)) = exposures.find(|&(row, &value)| counts(row) && value <= 0.0) {
            let fault = format!("an exposure above 0, not {value}; leave such rows out");
            return refuse(row, roles.and_then(|roles| roles.exposure.as_ref()), fault);
        }
        for (k, part) in response.parts().enumerate() {
            let checked = metrics::check_deviance_domain(part.values()?, power);
            let Err(dualfit_datasets::Error::Domain { row, value, expected, .. }) = checked else {
                continue;
            };
            let remedy = match value == 0.0 {
                true => "tweedie takes zeros at a --power below 2",
                false => "huber, quantile and ridge take any number",
            };
            let own = response.several().map(|targets| &targets[k].0);
            let column = own.or(roles.and_then(|roles| roles.target.as_ref()));
            return refuse(
                row,
                column,
                format!("a target that is {expected}, not {value}; {remedy}"),
            );
        }
        Ok(())
    }

    /// The line of the file on which a row starts, if there is such a row and it came from a file.
    pub fn line(&self, row: usize) -> Option<u64> {
        let row = Some(row).filter(|&row| row < self.rows())?;
        let of_libsvm = || self.lines.as_ref().map(|(_, lines)| lines.of(row));
        self.table().map(|table| table.line(row)).or_else(of_libsvm)
    }

    /// The file, the line and the column of a cell, as far as the rows have them.
    pub(crate) fn place(&self, row: usize, column: Option<&String>) -> String {
        match (self.table(), &self.lines) {
            (Some(table), _) => table.place(row, column.map(String::as_str)).to_string(),
            (_, Some((file, lines))) => format!("{file}, line {}", lines.of(row)),
            _ => format!("row {} (counting from 1)", row + 1),
        }
    }
}

impl Response {
    pub(crate) fn check_exposure_is_used(&self, model: crate::Family) -> Result<(), Error> {
        if self.exposure.is_none() || model.uses("exposure") {
            return Ok(());
        }
        Err(Error::Unused { option: "exposure".into(), by: format!("the model {model}") })
    }
}
