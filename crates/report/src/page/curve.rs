//! The function that a regression of one input has fitted.

use dualfit::{Dataset, Matrix, Pipeline};
use dualfit_plot::{Axis, Chart, Grid, Page, Style, linspace};

use super::residuals::{TARGETS, rate_name, rates, target_names};
use super::sample::Sample;
use crate::Result;

pub fn add(page: Page, pipeline: &Pipeline, dataset: &Dataset) -> Result<Page> {
    let [input] = &pipeline.input_names()[..] else { return Ok(page) };
    let (sample, mut charts) = (Sample::new(pipeline, dataset)?, Vec::new());
    // The one stored column of very wide rows has no curve of its own.
    if sample.inputs.ncols() != 1 {
        return Ok(page);
    }
    let inputs = sample.inputs.to_dense();
    let each = pipeline.model().parts().iter().zip(sample.response.parts());
    for (name, (model, y)) in target_names(pipeline).into_iter().zip(each).take(TARGETS) {
        let data = against(inputs.values(), &rates(y.values()?.values, &y));
        let name = rate_name(pipeline, &name);
        let [across, up] = Grid::around(&data, 2).ranges();
        let x = linspace(across, 400);
        let features = pipeline.preprocessing().apply(Matrix::dense(x.len(), 1, x.clone())?)?;
        let curve = model.predict(features.view())?.columns().concat();
        charts.push(
            Chart::new("The fitted curve", Axis::linear(input), Axis::linear(name).range(up))
                .points(data, Style::series(0).weight(0.8))
                .line(against(&x, &curve), Style::series(1)),
        );
    }
    Ok(page.heading("The fit").charts(&charts).aside(&sample.caption()))
}

fn against(x: &[f64], y: &[f64]) -> Vec<[f64; 2]> {
    x.iter().zip(y).map(|(&x, &y)| [x, y]).collect()
}
