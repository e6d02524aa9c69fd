//! The options that say when a solver stops and what it may use.

use std::time::Duration;

use dualfit::Control;
use dualfit_report::parse::{duration, size};

pub const HEADING: &str = "Stopping and resources";

#[derive(clap::Args)]
#[command(next_help_heading = HEADING, about = None, long_about = None)]
pub struct ControlArgs {
    /// Stop when the relative duality gap is at most this
    #[arg(long, value_name = "G", default_value = "1e-6", value_parser = gap)]
    #[arg(allow_hyphen_values = true)]
    gap: f64,
    /// Stop after this long with the best result so far: seconds, or 500ms, 10m, 2h
    #[arg(long, value_name = "TIME", value_parser = duration, allow_hyphen_values = true)]
    time_limit: Option<Duration>,
    /// Stop after this many iterations with the best result so far
    #[arg(long, value_name = "N")]
    iteration_limit: Option<usize>,
    /// Memory for caches and work space, such as 512MiB or 4GB
    #[arg(long, value_name = "SIZE", default_value = "1GiB", value_parser = size)]
    memory: usize,
    /// Seeds every random choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl ControlArgs {
    /// The control that the options describe. [`Watch`](crate::watch::Watch) adds its observer.
    pub fn control(&self) -> Control {
        let mut control = Control::default().gap(self.gap).memory(self.memory).seed(self.seed);
        control.time_limit = self.time_limit;
        control.iteration_limit = self.iteration_limit;
        control
    }
}

fn gap(text: &str) -> anyhow::Result<f64> {
    Ok(Control::default().gap(text.parse()?).start()?.gap)
}
