//! Builds what the benchmark needs, runs `xtask/bench/bench.py`, and writes the results of a
//! whole run into the docs.

use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use dualfit::matrix::{Mat, Matrix, dense, simd};
use dualfit_plot::{Axis, Chart, Style, number};
use serde::Deserialize;
use serde_json::json;

use crate::{cargo, output, root, run};

const PAGE: &str = "docs/performance.md";
const CHART: &str = "docs/speed.svg";
const MARKERS: [&str; 2] = ["<!-- bench:start -->", "<!-- bench:end -->"];
/// It asks for NumPy 1, which would hold the other peers back, and runs on NumPy 2.
const ADELIE: &str = "adelie==1.1.52";

#[derive(clap::Args)]
pub struct Args {
    /// Run only `survey`, `added`, `race` or `scale`, or the rows that match a regular expression
    #[arg(long, value_name = "PATTERN")]
    only: Option<String>,
    /// Run only the survey, on other generated data and fewer rows
    #[arg(long)]
    seed: Option<u64>,
    /// Run only the survey, on so few rows, to try it out
    #[arg(long)]
    rows: Option<u64>,
    /// Runs per side of the race, of which the median counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Carry on the last whole run, if it was of this build, with the rows that have no result
    #[arg(long, conflicts_with_all = ["only", "seed", "rows"])]
    resume: bool,
    /// Where the peers, the data and the results are kept [default: ~/.cache/dualfit]
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Results {
    /// Only a whole run has one.
    page: Option<Page>,
    short: Vec<String>,
}

#[derive(Deserialize)]
struct Page {
    block: String,
    bars: Vec<Bar>,
}

#[derive(Deserialize)]
struct Bar {
    name: String,
    peer: String,
    ratio: f64,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let home = || Some(std::env::home_dir()?.join(".cache/dualfit"));
        let cache = self.cache.or_else(home).context("there is no home folder: give --cache")?;
        let cache = std::path::absolute(cache)?;
        // A page without its markers is refused before the long part.
        page_with("")?;

        let python = install(&cache.join("venv"))?;
        let dualfit = build(&["--package=dualfit-cli"], &root().join("target"))?.join("dualfit");
        let linfa = build(&["--manifest-path=xtask/bench/linfa/Cargo.toml"], &cache.join("linfa"))?;
        let printed = output(
            Command::new(python)
                .arg("xtask/bench/bench.py")
                .arg(format!("--machine={}", machine()?))
                .arg(format!("--runs={}", self.runs))
                .args(self.only.map(|pattern| format!("--only={pattern}")))
                .args(self.seed.map(|seed| format!("--seed={seed}")))
                .args(self.rows.map(|rows| format!("--rows={rows}")))
                .args(self.resume.then_some("--resume"))
                .envs([("DUALFIT_CACHE", cache), ("DUALFIT", dualfit)])
                .env("DUALFIT_LINFA", linfa.join("linfa-peer"))
                .env("DUALFIT_XTASK", std::env::current_exe()?),
        )?;
        let Results { page, short } = serde_json::from_str(&printed)?;
        if let Some(Page { block, bars }) = page {
            fs::write(root().join(PAGE), page_with(&block)?)?;
            fs::write(root().join(CHART), chart(&bars).to_svg())?;
            println!("Wrote {PAGE} and {CHART}");
        } else {
            println!("Left {PAGE} as it is, since it reports one whole run");
        }
        ensure!(short.is_empty(), "short of a target: {}", short.join(", "));
        Ok(())
    }
}

/// Gives the interpreter of a virtual environment that holds the peers and a release wheel.
fn install(venv: &Path) -> Result<PathBuf> {
    let python = venv.join("bin/python");
    if !python.exists() {
        run(Command::new("python3").args(["-m", "venv"]).arg(venv))?;
    }
    let pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"];
    run(Command::new(&python).args(pip).args(["-r", "xtask/bench/requirements.txt"]))?;
    run(Command::new(&python).args(pip).args(["--no-deps", ADELIE, "./crates/python"]))?;
    Ok(python)
}

/// Makes a default release build, and gives the folder that it is in.
fn build(what: &[&str], target: &Path) -> Result<PathBuf> {
    run(cargo().args(["build", "--release", "--locked", "--target-dir"]).arg(target).args(what))?;
    Ok(target.join("release"))
}

/// The processor, and the rates that set the floors.
fn machine() -> Result<serde_json::Value> {
    /// A product of this order runs at the full rate.
    const ORDER: usize = 3072;
    /// With 1,024 columns these rows take 512 MiB, far beyond any cache.
    const ROWS: usize = 1 << 16;

    let a = Mat::from_fn(ORDER, ORDER, |i, j| (i ^ j) as f64);
    let mut c = a.clone();
    let product = fastest(5, || dense::add_product(c.as_mut(), 1.0, a.as_ref(), a.as_ref()));
    let (x, ones) = (Matrix::dense(ROWS, 1024, vec![1.0; ROWS * 1024])?, vec![1.0; 1024]);
    let pass = fastest(9, || x.view().mul_vec(&ones));

    let cpus = fs::read_to_string("/proc/cpuinfo")?;
    let name = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    Ok(json!({
        "processor": name.map_or(std::env::consts::ARCH, |(_, name)| name),
        "simd": simd::available().last().map(|(name, _)| name.to_uppercase()),
        "threads": std::thread::available_parallelism()?,
        "flops": 2.0 * (ORDER as f64).powi(3) / product,
        "bytes": size_of_val(x.values()) as f64 / pass,
    }))
}

/// The seconds of the fastest of `count` calls.
fn fastest<T>(count: usize, mut work: impl FnMut() -> T) -> f64 {
    let time = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed().as_secs_f64()
    };
    (0..count).map(time).fold(f64::INFINITY, f64::min)
}

/// The performance page, with `block` between its markers.
fn page_with(block: &str) -> Result<String> {
    let page = fs::read_to_string(root().join(PAGE)).context(PAGE)?;
    let [start, end] = MARKERS;
    let parts = page.split_once(start).and_then(|(a, rest)| Some((a, rest.split_once(end)?.1)));
    let (before, after) = parts.with_context(|| format!("{PAGE} needs {start} and then {end}"))?;
    Ok(format!("{before}{start}\n\n{block}\n\n{end}{after}"))
}

fn chart(bars: &[Bar]) -> Chart {
    let ratios = || bars.iter().map(|bar| bar.ratio);
    let range = [ratios().fold(1.0, f64::min) / 1.25, ratios().fold(8.0, f64::max) * 1.6];
    let x = Axis::log("the peer's time over dualfit's").range(range);
    let y = Axis::categories("", bars.iter().map(|bar| format!("{}, {}", bar.name, bar.peer)));
    let title = "dualfit at a gap of 1e-6 against the fastest double-precision peer";
    let mut chart = Chart::new(title, x, y)
        .size(720, 80 + 20 * bars.len() as u32)
        .bars(1.0, ratios().map(|ratio| ratio.max(1.0)), Style::series(0))
        .bars(1.0, ratios().map(|ratio| ratio.min(1.0)), Style::series(1))
        .line([[1.0, -1.0], [1.0, bars.len() as f64]], Style::ink().weight(0.5));
    for (i, ratio) in ratios().enumerate() {
        chart = chart.note([ratio.max(1.0), i as f64], format!("{}×", number(ratio, 2)));
    }
    chart
}
