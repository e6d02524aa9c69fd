//! Recomputes the published results, checks them, and draws them on one page.

mod denoising;
mod experiments;
mod figures;
mod gaussians;
mod machines;
mod neurons;
mod penalties;
mod prepared;
mod searches;

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use dualfit::Matrix;
use dualfit_plot::{Axis, Chart, Grid, Page, Style};

/// The parts of the page, in order.
const SECTIONS: &[fn() -> Result<Section>] = &[
    experiments::table,
    figures::data_sets,
    figures::curves,
    figures::boundaries,
    figures::heat_maps,
    machines::support_vectors,
    machines::feature_map,
    machines::kernels,
    searches::examples,
    searches::log_uniform,
    searches::grid_against_random,
    searches::hypergradient,
    denoising::known_atoms,
    denoising::large_dictionary,
    gaussians::conics,
    gaussians::asymmetric_means,
    penalties::error_surfaces,
    penalties::losses,
    penalties::descent,
    neurons::gates,
    neurons::perceptron,
    neurons::xor,
];

/// Samples along each side of a surface: enough for contours to look smooth.
const RESOLUTION: usize = 120;

/// One example: what it shows, what must be true of it, and its pictures by file name.
#[derive(Default)]
struct Section {
    title: &'static str,
    text: &'static str,
    table: Vec<Vec<String>>,
    claims: Vec<(bool, String)>,
    charts: Vec<(String, Chart)>,
}

impl Section {
    fn new(title: &'static str, text: &'static str) -> Self {
        Self { title, text, ..Self::default() }
    }

    fn claim(&mut self, holds: bool, claim: impl Into<String>) {
        self.claims.push((holds, claim.into()));
    }

    fn draw(&mut self, name: impl Into<String>, chart: Chart) {
        self.charts.push((name.into(), chart));
    }

    fn verdicts(&self) -> Vec<String> {
        let verdict = |holds| if holds { "ok" } else { "MISMATCH" };
        self.claims.iter().map(|(holds, claim)| format!("{}: {claim}", verdict(*holds))).collect()
    }

    fn print(&self) {
        println!("{}", self.title);
        let width = |k: usize| self.table.iter().map(|row| row[k].chars().count()).max();
        for row in &self.table {
            let cell = |(k, cell)| format!("  {cell:<0$}", width(k).unwrap_or(0));
            println!("{}", row.iter().enumerate().map(cell).collect::<String>().trim_end());
        }
        self.verdicts().iter().for_each(|verdict| println!("  {verdict}"));
    }

    fn add_to(&self, page: Page) -> Page {
        let page = page.heading(self.title).text(self.text);
        let page = if self.table.is_empty() { page } else { page.table(&self.table) };
        let page = self.verdicts().iter().fold(page, |page, verdict| page.text(verdict));
        page.charts(self.charts.iter().map(|(_, chart)| chart))
    }
}

pub fn run(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let mut page = Page::new("The published results, reproduced by dualfit").text(
        "The thesis is M. H. Naasen, An Optimization Perspective: Understanding the Supervised \
         Learning Landscape, University of Bergen, 2024. The lecture is J. D. Arias-Londoño, \
         Optimization Techniques for Big Data Analysis, Chapter 2, Universidad Politécnica de \
         Madrid, 2023.",
    );
    let (mut passed, mut failed) = (0, 0);
    for section in SECTIONS {
        let section = section()?;
        section.print();
        page = section.add_to(page);
        for (name, chart) in &section.charts {
            fs::write(folder.join(format!("{name}.svg")), chart.to_svg())?;
        }
        passed += section.claims.iter().filter(|claim| claim.0).count();
        failed += section.claims.iter().filter(|claim| !claim.0).count();
    }
    let index = folder.join("index.html");
    fs::write(&index, page.to_html())?;
    println!("\nThe figures are in {}\n{passed} passed, {failed} failed", index.display());
    ensure!(failed == 0, "the results marked MISMATCH differ from what is expected");
    Ok(())
}

/// An empty chart of two features.
fn plane(title: impl Into<String>) -> Chart {
    Chart::new(title, Axis::linear("x₁"), Axis::linear("x₂"))
}

/// The points of a grid, as rows to predict.
fn rows(grid: &Grid) -> Result<Matrix> {
    Ok(Matrix::from_rows(&grid.points())?)
}

/// Marks the points of classes 0 and 1, smaller when they are many.
fn scatter(chart: Chart, points: &[[f64; 2]], classes: &[usize], names: [&str; 2]) -> Chart {
    let weight = (200.0 / points.len() as f64).powf(0.25).min(2.0);
    (0..2).fold(chart, |chart, class| {
        let members = points.iter().zip(classes).filter(|&(_, &own)| own == class);
        let style = Style::series(class).weight(weight).label(names[class]);
        chart.points(members.map(|(point, _)| *point), style)
    })
}

fn pairs(x: &[f64], y: &[f64]) -> Vec<[f64; 2]> {
    x.iter().zip(y).map(|(&x, &y)| [x, y]).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_claim_holds_and_the_figures_are_drawn() {
        let sections: Vec<_> = super::SECTIONS.iter().map(|section| section().unwrap()).collect();
        for (holds, claim) in sections.iter().flat_map(|section| &section.claims) {
            assert!(holds, "{claim}");
        }
        let names = || sections.iter().flat_map(|section| &section.charts).map(|chart| &chart.0);
        let earlier = ["5.3", "5.4", "6.1", "6.2", "6.3"].map(String::from);
        for figure in (1..=26).map(|i| format!("7.{i}")).chain(earlier) {
            assert!(names().any(|name| name.split('-').nth(1) == Some(&figure)), "{figure}");
        }
    }
}
