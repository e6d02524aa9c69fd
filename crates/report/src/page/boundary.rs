//! How a classifier, or a one-class model, divides its rows.

use dualfit::datasets::{Pca, Scaler, Scaling};
use dualfit::matrix::vector;
use dualfit::{Error, KernelKind, Matrix, Predicted, Task};
use dualfit_plot::{Axis, Chart, Grid, Page, Style};

use super::sample::{Sample, points};
use crate::Result;

/// The palette's size. More classes than this cannot be told apart by colour.
const CLASSES: usize = 10;
/// The most features of which principal components are taken, and a grid of rows predicted.
const FEATURES: usize = 2000;
/// The most samples along each side of the plane, and the most values in all of their rows.
const RESOLUTION: usize = 120;
const VALUES: usize = 1 << 22;
/// The weight of a row's distance from its class's mean in choosing the plane. It is small, so
/// that it decides only the directions which the means leave open.
const SPREAD: f64 = 0.02;

pub fn add(mut page: Page, sample: &Sample<'_>) -> Result<Page> {
    page = page.heading("Decision boundary");
    let rows = Rows::new(sample)?;
    let mut charts = Vec::new();
    match Plane::new(sample, &rows).and_then(|plane| Ok((plane.chart(sample, &rows)?, plane))) {
        Ok((chart, plane)) => {
            charts.push(chart);
            if plane.pca.is_some() {
                page = page.text(
                    "The regions are a slice through the features, along the two directions in \
                     which the classes differ most. Rows lie off that slice, so only a ring marks an error.",
                );
            }
        }
        Err(reason) => page = page.text(&format!("No regions are drawn: {reason}.")),
    }
    if rows.names.len() == 2 {
        charts.push(decision_values(sample, &rows)?);
    }
    Ok(if charts.is_empty() { page } else { page.charts(&charts).aside(&sample.caption()) })
}

/// The sample's classes, as positions in `names`.
struct Rows<'a> {
    names: Vec<&'a str>,
    truth: Vec<Option<usize>>,
    wrong: Vec<bool>,
}

impl<'a> Rows<'a> {
    fn new(Sample { pipeline, features, response, .. }: &Sample<'a>) -> Result<Self> {
        let Predicted::Classes(predicted) = pipeline.predict_prepared(features.view(), None)?
        else {
            return Err(Error::Described("a classifier predicts classes".into()));
        };
        let (names, truth) = match response.labels().filter(|_| pipeline.task() != Task::Novelty) {
            Some(labels) => (pipeline.predicted_classes(), &labels.indices),
            None => (vec!["outlier", "inlier"], &predicted),
        };
        let position = |class| pipeline.model().classes().iter().position(|known| known == class);
        let wrong = truth.iter().zip(&predicted).map(|(a, b)| a != b).collect();
        Ok(Self { names, truth: truth.iter().map(position).collect(), wrong })
    }

    /// The rows, each moved nearly all the way to its class's mean.
    fn drawn_together(&self, features: &Matrix) -> Result<Matrix> {
        let (all, width) = (Vec::from_iter(0..features.nrows()), features.ncols());
        let mut values = vec![0.0; all.len() * width];
        for members in (0..self.names.len()).map(|class| self.of(class, &all)) {
            let mut mean = vec![0.0; width];
            members
                .iter()
                .for_each(|&i| features.row(i).add_to(1.0 / members.len() as f64, &mut mean));
            for i in members {
                let row = &mut values[i * width..][..width];
                vector::axpy(1.0 - SPREAD, &mean, row);
                features.row(i).add_to(SPREAD, row);
            }
        }
        Ok(Matrix::dense(all.len(), width, values)?)
    }

    fn of<T: Copy>(&self, class: usize, values: &[T]) -> Vec<T> {
        let members = values.iter().zip(&self.truth).filter(|(_, own)| **own == Some(class));
        members.map(|(value, _)| *value).collect()
    }
}

/// The two inputs themselves, or else the plane that comes closest to the classes' means.
struct Plane {
    /// Of the features in these units.
    pca: Option<(Pca, Vec<f64>)>,
    names: Vec<String>,
    points: Vec<[f64; 2]>,
}

impl Plane {
    fn new(
        Sample { pipeline, inputs, features, .. }: &Sample<'_>,
        rows: &Rows<'_>,
    ) -> Result<Self> {
        if pipeline.model().classes().len() > CLASSES {
            return Err(Error::Described(format!("there are over {CLASSES} classes")));
        }
        if pipeline.settings().kernel == Some(KernelKind::Precomputed) {
            return Err(Error::Described("the kernel is precomputed".into()));
        }
        if inputs.ncols() == 2 {
            return Ok(Self { pca: None, names: pipeline.input_names(), points: points(inputs) });
        }
        if !(2..=FEATURES).contains(&features.ncols()) {
            return Err(Error::Described(format!("that takes 2 to {FEATURES} features")));
        }
        // A blend takes its features as they come, and is indifferent to their units.
        let units = match pipeline.model().blend() {
            Some(_) => Scaler::fit(Scaling::Standard, features.view(), None)?.scale().to_vec(),
            None => vec![1.0; features.ncols()],
        };
        let features = &features.map(|j, value| value / units[j])?;
        let pca = Pca::fit(rows.drawn_together(features)?.view(), 2, None)?;
        let points = points(&pca.transform(features.view())?);
        let names = ["first", "second"].map(|which| format!("{which} direction")).into();
        Ok(Self { pca: Some((pca, units)), names, points })
    }

    /// The features at each point of a grid.
    fn features(&self, sample: &Sample<'_>, grid: &Grid) -> Result<Matrix> {
        let Some((pca, units)) = &self.pca else {
            return sample.pipeline.preprocessing().apply(Matrix::from_rows(&grid.points())?);
        };
        let lift = |point: [f64; 2]| {
            let mut row = pca.mean().to_vec();
            pca.components().rows().zip(point).for_each(|(axis, t)| axis.add_to(t, &mut row));
            row.into_iter().zip(units).map(|(value, unit)| value * unit)
        };
        let values = grid.points().into_iter().flat_map(lift).collect();
        Ok(Matrix::dense(grid.points().len(), pca.mean().len(), values)?)
    }

    fn chart(&self, sample: &Sample<'_>, rows: &Rows<'_>) -> Result<Chart> {
        let resolution = (VALUES / sample.features.ncols().max(1)).isqrt().clamp(2, RESOLUTION);
        let (grid, model) = (Grid::around(&self.points, resolution), sample.pipeline.model());
        let x = self.features(sample, &grid)?;
        // A model with probabilities predicts the most probable class.
        let scores = model.probabilities(x.view()).or_else(|_| model.decision(x.view()))?;
        let (x, y) = (Axis::linear(&self.names[0]), Axis::linear(&self.names[1]));
        let mut chart = Chart::new("Decision regions", x, y).regions(&grid, scores.values());
        if rows.names.len() > 2 {
            chart = chart.size(720, 480);
        }
        for (class, name) in rows.names.iter().enumerate() {
            let style = Style::series(class).weight(0.8).label(*name);
            chart = chart.points(rows.of(class, &self.points), style);
        }
        if rows.wrong.contains(&true) {
            let wrong = self.points.iter().zip(&rows.wrong).filter(|(_, wrong)| **wrong);
            let ring = Style::ink().hollow().weight(1.3).label("misclassified");
            chart = chart.points(wrong.map(|(point, _)| *point), ring);
        }
        Ok(chart)
    }
}

/// Each class's distribution of f(x). Unlike a slice, it leaves nothing out.
fn decision_values(sample: &Sample<'_>, rows: &Rows<'_>) -> Result<Chart> {
    let f = sample.pipeline.model().decision(sample.features.view())?;
    let (x, y) = (Axis::linear("decision value"), Axis::linear("share of the class at or below"));
    let mut chart =
        Chart::new("Decision values", x, y).line([[0.0, 0.0], [0.0, 1.0]], Style::guide());
    for (class, name) in rows.names.iter().enumerate() {
        let mut values = rows.of(class, f.values());
        values.sort_by(f64::total_cmp);
        let share = |i: usize| i as f64 / values.len() as f64;
        let steps =
            values.iter().enumerate().flat_map(|(i, &f)| [[f, share(i)], [f, share(i + 1)]]);
        chart = chart.line(steps, Style::series(class).label(*name));
    }
    Ok(chart)
}
