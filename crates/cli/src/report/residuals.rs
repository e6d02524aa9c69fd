//! How a regression meets its rows.

use anyhow::{Result, bail};
use dualfit::{Matrix, Predicted, Scores, Target, significant};
use dualfit_plot::{Axis, Chart, Grid, Page, Style, linspace};

use super::sample::Sample;

pub fn add(mut page: Page, sample: &Sample<'_>) -> Result<Page> {
    let Sample { pipeline, dataset, inputs, features, response } = sample;
    page = page.heading("Residuals").text(&sample.caption());
    if let Scores::Regression { r2, rmse, mae, .. } = pipeline.evaluate(dataset)?.scores {
        page = page
            .facts([("R²", r2), ("RMSE", rmse), ("MAE", mae)].map(|(k, v)| (k, significant(v))));
    }
    let predict = |x: &Matrix| match pipeline.model().predict(x.view())? {
        Predicted::Values(values) => Ok(values),
        Predicted::Classes(_) => bail!("a regression predicts numbers"),
    };
    let Target::Values(y) = &response.target else { bail!("a regression's target is numeric") };
    let against = |x: &[f64], y: &[f64]| Vec::from_iter(x.iter().zip(y).map(|(&x, &y)| [x, y]));
    let (f, target) = (predict(features)?, pipeline.columns().target.unwrap_or("target".into()));
    let dots = Style::series(0).weight(0.8);

    let observed = against(&f, y);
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
    Ok(page.charts([&fit, &residuals]))
}
