//! Builds what the benchmark needs, runs `xtask/bench/bench.py`, and writes its results into the
//! docs.

use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use dualfit::matrix::{Mat, Matrix, dense, simd};
use dualfit::svm::{Kernel, Svc};
use dualfit_plot::{Axis, Chart, Style, number};
use serde::Deserialize;
use serde_json::json;

use crate::{cargo, output, root, run};

const PAGE: &str = "docs/performance.md";
const CHART: &str = "docs/speed.svg";
const MARKERS: [&str; 2] = ["<!-- bench:start -->", "<!-- bench:end -->"];

#[derive(clap::Args)]
pub struct Args {
    /// Run only the workloads whose names match this regular expression
    #[arg(long, default_value = "", hide_default_value = true, value_name = "PATTERN")]
    only: String,
    /// Runs per side, of which the median counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Add scale-iris, scale-threads, scale-rows, scale-long and scale-fashion60k
    #[arg(long)]
    scale: bool,
    /// Where the peers, the data and the results are kept [default: ~/.cache/dualfit]
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Results {
    tables: String,
    bars: Vec<Bar>,
    short: Vec<String>,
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

        let python = install_peers(&cache.join("venv"))?;
        let dualfit = build(&["--package=dualfit-cli"], &root().join("target"))?.join("dualfit");
        let linfa = build(&["--manifest-path=xtask/bench/linfa/Cargo.toml"], &cache.join("linfa"))?;
        let printed = output(
            Command::new(python)
                .arg("xtask/bench/bench.py")
                .arg(format!("--machine={}", machine()?))
                .args([format!("--only={}", self.only), format!("--runs={}", self.runs)])
                .args(self.scale.then_some("--scale"))
                .envs([("DUALFIT_CACHE", cache), ("DUALFIT", dualfit)])
                .env("DUALFIT_LINFA", linfa.join("linfa-peer")),
        )?;
        let Results { tables, bars, short } = serde_json::from_str(&printed)?;
        fs::write(root().join(PAGE), page_with(&tables)?)?;
        fs::write(root().join(CHART), chart(&bars).to_svg())?;
        println!("Wrote {PAGE} and {CHART}");
        ensure!(short.is_empty(), "short of a target: {}", short.join(", "));
        Ok(())
    }
}

/// Gives the interpreter of a virtual environment that holds the peers.
fn install_peers(venv: &Path) -> Result<PathBuf> {
    let python = venv.join("bin/python");
    if !python.exists() {
        run(Command::new("python3").args(["-m", "venv"]).arg(venv))?;
    }
    let install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r"];
    run(Command::new(&python).args(install).arg("xtask/bench/requirements.txt"))?;
    Ok(python)
}

/// Makes a default release build, and gives the folder that it is in.
fn build(what: &[&str], target: &Path) -> Result<PathBuf> {
    run(cargo().args(["build", "--release", "--locked", "--target-dir"]).arg(target).args(what))?;
    Ok(target.join("release"))
}

/// The processor, the rates that set the floors, and the time of a fit too short for the CLI's clock.
fn machine() -> Result<serde_json::Value> {
    /// A product of this order runs at the full rate.
    const ORDER: usize = 3072;
    /// With 1,024 columns these rows take 512 MiB, far beyond any cache.
    const ROWS: usize = 1 << 16;

    let a = Mat::from_fn(ORDER, ORDER, |i, j| (i ^ j) as f64);
    let mut c = a.clone();
    let product = times(5, || dense::add_product(c.as_mut(), 1.0, a.as_ref(), a.as_ref()))[0];
    let (x, ones) = (Matrix::dense(ROWS, 1024, vec![1.0; ROWS * 1024])?, vec![1.0; 1024]);
    let pass = times(9, || x.view().mul_vec(&ones))[0];

    let ((iris, species), svc) = (dualfit::datasets::iris(), Svc::new(Kernel::rbf(0.25)).c(1.0));
    ensure!(svc.fit(iris.view(), &species.indices)?.status.converged(), "Iris does not converge");
    let fits = times(501, || svc.fit(iris.view(), &species.indices));

    let cpus = fs::read_to_string("/proc/cpuinfo")?;
    let name = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    Ok(json!({
        "processor": name.map_or(std::env::consts::ARCH, |(_, name)| name),
        "simd": simd::available().last().map(|(name, _)| name.to_uppercase()),
        "threads": std::thread::available_parallelism()?,
        "flops": 2.0 * (ORDER as f64).powi(3) / product,
        "bytes": size_of_val(x.values()) as f64 / pass,
        "iris_seconds": fits[fits.len() / 2],
    }))
}

/// The seconds of each of `count` calls, shortest first.
fn times<T>(count: usize, mut work: impl FnMut() -> T) -> Vec<f64> {
    let time = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed().as_secs_f64()
    };
    let mut times: Vec<f64> = (0..count).map(time).collect();
    times.sort_by(f64::total_cmp);
    times
}

/// The performance page, with `tables` between its markers.
fn page_with(tables: &str) -> Result<String> {
    let page = fs::read_to_string(root().join(PAGE)).context(PAGE)?;
    let [start, end] = MARKERS;
    let parts = page.split_once(start).and_then(|(a, rest)| Some((a, rest.split_once(end)?.1)));
    let (before, after) = parts.with_context(|| format!("{PAGE} needs {start} and then {end}"))?;
    Ok(format!("{before}{start}\n\n{tables}\n\n{end}{after}"))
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
