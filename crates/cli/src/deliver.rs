//! The end of `fit` and `tune`: saving the model and printing how it went.

use std::process::ExitCode;

use anyhow::Result;
use dualfit::{Access, Status};
use dualfit_report::{Fitted, page};
use serde_json::json;

use crate::args::OutputArgs;
use crate::watch::Terminal;
use crate::{exit, output};

/// Saves the model and the report, prints the summary or the JSON, and gives the exit code.
pub fn deliver(mut fitted: Fitted, to: &OutputArgs, access: Access) -> Result<ExitCode> {
    let status = fitted.status();
    let save = |path| output::save(path, access, status, |file| fitted.pipeline.write(file));
    let saved = to.output.as_deref().map(save).transpose()?;
    let saved = saved.as_ref().map(|path| path.display().to_string());
    let saved = saved.as_deref();
    let summary = || fitted.summary(saved.or(Some("nowhere; -o FILE saves the model")));
    if let Some(path) = &to.report {
        let page = page::fit(&fitted, &summary())?;
        output::save(path, access, status, |file| file.write_all(page.as_bytes()))?;
    }
    if let Some(warning) = fitted.stopped_short(saved) {
        output::warn(warning);
    }
    if to.json { output::json(&fitted.json(saved)) } else { output::text(summary()) }?;
    Ok(exit::code(fitted.outcome(&Terminal)?))
}

/// Passes a result on. Under `--json`, work that gave no model first prints its status, and a
/// problem with no optimum also its witness, with rows counted from 0.
pub fn witnessed<T>(result: Result<T, dualfit::Error>, json: bool) -> Result<T> {
    let object = match &result {
        Err(dualfit::Error::NoOptimum { status, message, rows, features }) => {
            let witness = json!({ "rows": rows, "features": features });
            Some(json!({ "status": status, "message": message, "witness": witness }))
        }
        Err(error) => error
            .stopped()
            .map(|reason| json!({ "status": Status::from(reason), "message": error.to_string() })),
        Ok(_) => None,
    };
    if let Some(object) = object.filter(|_| json) {
        // The error that follows matters more than a closed pipe.
        let _ = output::json(&object);
    }
    Ok(result?)
}
