//! How a regression meets its rows.

use anyhow::Result;
use dualfit::{Matrix, Model, Scores, significant};
use dualfit_plot::{Axis, Chart, Grid, Page, Style, linspace};

use super::sample::Sample;
use crate::describe;

/// The most targets that get charts. Each adds some thousands of points to the page.
const TARGETS: usize = 10;

pub fn add(mut page: Page, sample: &Sample<'_>) -> Result<Page> {
    let Sample { pipeline, dataset, response, .. } = sample;
    page = page.heading("Residuals").text(&sample.caption());
    let mut names = vec![pipeline.columns().target.unwrap_or("target".into())];
    let evaluation = pipeline.evaluate(dataset)?;
    match evaluation.scores {
        Scores::Regression { r2, rmse, mae, .. } => {
            let facts = [("R²", r2), ("RMSE", rmse), ("MAE", mae)];
            let own = Vec::from_iter(describe::loss(evaluation.loss));
            let own = own.iter().map(|(name, value)| (name.as_str(), value.clone()));
            page = page.facts(own.chain(facts.map(|(name, value)| (name, significant(value)))));
        }
        Scores::Several { r2, targets } => {
            page = page.facts([("mean R²", significant(r2))]);
            page = page.table(&describe::scores(&targets));
            names = targets.into_iter().map(|scores| scores.target).collect();
        }
        _ => {}
    }
    let each = pipeline.model().parts().iter().zip(response.parts());
    for (name, (model, y)) in names.iter().zip(each).take(TARGETS) {
        if names.len() > 1 {
            page = page.heading(&format!("Residuals of {name}"));
        }
        // The model's own predictions are for an exposure of 1, so it is rates that they meet.
        let (mut name, mut rates) = (name.clone(), y.values()?.values.to_vec());
        rates.iter_mut().zip(y.exposure.iter().flatten()).for_each(|(y, exposure)| *y /= exposure);
        name.extend(pipeline.columns().exposure.map(|exposure| format!(" / {exposure}")));
        page = page.charts(&charts(sample, &name, model, &rates)?);
    }
    Ok(page)
}

fn charts(sample: &Sample<'_>, target: &str, model: &Model, y: &[f64]) -> Result<[Chart; 2]> {
    let Sample { pipeline, inputs, features, .. } = sample;
    let predict = |x: &Matrix| anyhow::Ok(model.predict(x.view())?.columns().concat());
    let against = |x: &[f64], y: &[f64]| Vec::from_iter(x.iter().zip(y).map(|(&x, &y)| [x, y]));
    let dots = Style::series(0).weight(0.8);

    let observed = against(&predict(features)?, y);
    let [range, _] = Grid::around(&observed, 2).ranges();
    let predicted = Axis::linear("prediction").range(range);
    let fit = if let [input] = &pipeline.input_names()[..] {
        let data = against(inputs.to_dense().values(), y);
        let x = linspace(Grid::around(&data, 2).ranges()[0], 400);
        let curve =
            predict(&pipeline.preprocessing().apply(Matrix::dense(x.len(), 1, x.clone())?)?)?;
        let y = Axis::linear(target).range(Grid::around(&data, 2).ranges()[1]);
        Chart::new("The fitted curve", Axis::linear(input), y)
            .points(data, dots.clone())
            .line(against(&x, &curve), Style::series(1))
    } else {
        Chart::new("Observed against predicted", predicted.clone(), Axis::linear(target))
            .line(range.map(|f| [f, f]), Style::guide())
            .points(observed.clone(), dots.clone())
    };
    let residuals = Chart::new("Residuals", predicted, Axis::linear("observed − predicted"))
        .line(range.map(|f| [f, 0.0]), Style::guide())
        .points(observed.iter().map(|&[f, y]| [f, y - f]), dots);
    Ok([fit, residuals])
}
