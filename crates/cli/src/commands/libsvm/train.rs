use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::value_parser;
use dualfit::datasets::libsvm;
use dualfit::svm::Kernel;
use dualfit::svm::libsvm::Kind;
use dualfit::{Control, Status};

use super::problem::{Parameters, TrainingSet};
use super::results;
use crate::exit::{self, Usage};
use crate::output;
use crate::watch::Watch;

const POLYNOMIAL: u8 = 1;
const PRECOMPUTED: u8 = 4;

/// Train a model in LIBSVM's format, as svm-train does, and to a duality gap of 1e-6
#[derive(clap::Args)]
#[command(args_override_self = true, mut_args = super::take_next_word, disable_help_flag = true)]
pub struct Args {
    /// 0 C-SVC, 1 nu-SVC, 2 one-class SVM, 3 epsilon-SVR, 4 nu-SVR
    #[arg(short, default_value_t = 0, value_parser = value_parser!(u8).range(0..=4))]
    svm_type: u8,
    /// 0 linear, 1 polynomial, 2 radial basis, 3 sigmoid, 4 precomputed
    #[arg(short = 't', default_value_t = 2, value_parser = value_parser!(u8).range(0..=4))]
    kernel_type: u8,
    /// The polynomial's degree
    #[arg(short, default_value_t = 3.0)]
    degree: f64,
    /// The kernel's gamma; 0 is 1 over the number of features
    #[arg(short, default_value_t = 0.0)]
    gamma: f64,
    /// The constant in a polynomial or sigmoid kernel
    #[arg(short = 'r', default_value_t = 0.0)]
    coef0: f64,
    /// C of C-SVC, epsilon-SVR and nu-SVR
    #[arg(short, default_value_t = 1.0)]
    cost: f64,
    /// nu of nu-SVC, one-class SVM and nu-SVR
    #[arg(short, default_value_t = 0.5)]
    nu: f64,
    /// The half-width of epsilon-SVR's tube
    #[arg(short = 'p', default_value_t = 0.1)]
    epsilon: f64,
    /// Megabytes for caches and work space; at least 128 are taken
    #[arg(short, default_value_t = 1024.0)]
    megabytes: f64,
    /// The largest violation of the KKT conditions, on top of the gap
    #[arg(short = 'e', default_value_t = 0.001)]
    tolerance: f64,
    /// Accepted; the solver decides for itself when to shrink
    #[arg(short = 'h', value_name = "0|1", value_parser = value_parser!(u8).range(0..=1))]
    _shrinking: Option<u8>,
    /// 1 trains for probability estimates too
    #[arg(short = 'b', value_name = "0|1", default_value_t = 0)]
    #[arg(value_parser = value_parser!(u8).range(0..=1))]
    probability: u8,
    /// Multiplies C of one class in C-SVC, written as in -w3 10
    #[arg(short, num_args = 2, value_names = ["LABEL", "WEIGHT"])]
    weights: Vec<f64>,
    /// Print the score of cross-validation over this many folds, and save no model
    #[arg(short = 'v', value_parser = value_parser!(u32).range(2..))]
    folds: Option<u32>,
    /// Print nothing about training
    #[arg(short)]
    quiet: bool,
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    help: Option<bool>,
    /// The rows to train on
    training_set_file: PathBuf,
    /// Where the model goes [default: the training file's name with .model, in this folder]
    model_file: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        /// Less leaves the solver's second-order steps too little room.
        const LEAST_MEGABYTES: f64 = 128.0;
        self.check()?;
        let name = self.training_set_file.file_name().unwrap_or_default();
        let path = self
            .model_file
            .clone()
            .unwrap_or_else(|| PathBuf::from(name).with_added_extension("model"));
        let access = output::check_paths(
            [&*self.training_set_file],
            self.folds.is_none().then_some(&*path),
        )?;
        let precomputed = self.kernel_type == PRECOMPUTED;
        let reader =
            if precomputed { libsvm::read_precomputed } else { libsvm::read_even_featureless };
        let (x, y, layout) = super::read(&self.training_set_file, reader)?;

        let memory = (self.megabytes.max(LEAST_MEGABYTES) * f64::from(1 << 20)) as usize;
        let (watch, control) = Watch::start(Control::default().memory(memory));
        let largest_index = (layout.features() + layout.first_index() as usize - 1).max(1);
        let settings = self.settings(largest_index, control);
        for (label, _) in settings.weights.iter().filter(|(label, _)| !y.contains(label)) {
            output::warn(format!("-w{label} names a class that the data does not have"));
        }
        let serials = layout.serials().map(<[u32]>::to_vec);
        let problem = TrainingSet { x, y, first_index: layout.first_index(), serials };

        let status = match self.folds {
            Some(folds) => {
                let (predicted, status) = problem.cross_validate(&settings, folds as usize)?;
                drop(watch);
                output::text(validation_lines(settings.kind, &problem.y, &predicted)?)?;
                status
            }
            None => {
                let trained = problem.train(&settings, self.probability == 1)?;
                drop(watch);
                if let [label] = trained.model.labels() {
                    output::warn(format!(
                        "all rows have the label {label}, so the model always predicts it; to \
                         detect novelties use -s 2"
                    ));
                }
                output::save(&path, access, trained.status, |file| {
                    write!(file, "{}", trained.model)
                })?;
                output::text(if self.quiet { "" } else { &trained.log })?;
                trained.status
            }
        };
        if !Status::converged(status) {
            output::warn(format!("stopped short of the gap or of -e, with the status {status}"));
        }
        Ok(exit::code(status))
    }

    fn kind(&self) -> Kind {
        Kind::ALL[usize::from(self.svm_type)]
    }

    fn check(&self) -> Result<()> {
        if !(self.tolerance > 0.0 && self.megabytes > 0.0) {
            bail!(Usage("-e and -m must be above 0".into()));
        }
        if self.kernel_type == POLYNOMIAL && f64::from(self.degree as u32) != self.degree {
            bail!(Usage("-d must be a whole number, and not negative".into()));
        }
        if !self.weights.is_empty() && self.kind() != Kind::CSvc {
            output::warn("-w has no effect but on C-SVC");
        }
        Ok(())
    }

    fn settings(&self, largest_index: usize, control: Control) -> Parameters {
        let gamma = if self.gamma == 0.0 { 1.0 / largest_index as f64 } else { self.gamma };
        Parameters {
            kind: self.kind(),
            kernel: match self.kernel_type {
                0 => Kernel::Linear,
                POLYNOMIAL => Kernel::poly(gamma, self.coef0, self.degree as u32),
                2 => Kernel::rbf(gamma),
                3 => Kernel::sigmoid(gamma, self.coef0),
                _ => Kernel::Precomputed,
            },
            c: self.cost,
            nu: self.nu,
            epsilon: self.epsilon,
            weights: self.weights.chunks(2).map(|pair| (pair[0], pair[1])).collect(),
            tolerance: self.tolerance,
            control,
        }
    }
}

fn validation_lines(kind: Kind, truth: &[f64], predicted: &[f64]) -> Result<String> {
    if !kind.is_regressor() {
        return Ok(format!(
            "Cross Validation Accuracy = {}%\n",
            results::accuracy(truth, predicted).0
        ));
    }
    let (error, correlation) = results::regression(truth, predicted)?;
    Ok(format!(
        "Cross Validation Mean squared error = {error}\n\
         Cross Validation Squared correlation coefficient = {correlation}\n"
    ))
}
