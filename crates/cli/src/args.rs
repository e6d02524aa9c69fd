//! The groups of options that several commands share.

use std::path::{Path, PathBuf};

use dualfit::{
    ClassWeight, Columns, Family, FeatureMap, KernelKind, LossKind, PenaltyKind, Scale, Settings,
};

use crate::choice::choice;
use crate::source::SourceArgs;

#[derive(clap::Args)]
pub struct DataArgs {
    #[command(flatten)]
    pub source: SourceArgs,
    /// The column to predict, by name or by number from 1; or several columns of numbers, as A,B
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    target: Option<String>,
    /// The column of row weights; a row of weight 0 is left out
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    weights: Option<String>,
    /// Columns to leave out
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help_heading = "Data")]
    ignore: Vec<String>,
    /// Columns that hold categories, even if they look like numbers
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help_heading = "Data")]
    categorical: Vec<String>,
    /// Columns that hold numbers, even if they look like codes, classes or row numbers
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help_heading = "Data")]
    numeric: Vec<String>,
    /// Columns of free text, whose words become TF-IDF features
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', help_heading = "Data")]
    text: Vec<String>,
    /// The level that a column's other categories are compared with; repeat for more columns
    /// [default: the commonest]
    #[arg(long, value_name = "COLUMN=LEVEL", value_parser = reference, help_heading = "Data")]
    reference: Vec<(String, String)>,
}

fn reference(text: &str) -> Result<(String, String), &'static str> {
    let (column, level) =
        text.split_once('=').ok_or("give a column and a level, as in town=Oslo")?;
    Ok((column.into(), level.into()))
}

impl DataArgs {
    pub fn columns(&self) -> Columns {
        Columns {
            target: self.target.clone(),
            weights: self.weights.clone(),
            ignore: self.ignore.clone(),
            categorical: self.categorical.clone(),
            numeric: self.numeric.clone(),
            text: self.text.clone(),
            reference: self.reference.clone(),
        }
    }
}

const PREPROCESSING: &str = "Preprocessing";

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub struct ModelArgs {
    /// Weight of the loss in SVMs and logistic [default: 1; SVR: the target's standard deviation]
    #[arg(long, allow_hyphen_values = true)]
    c: Option<f64>,
    /// Weight of the penalty in ridge, lasso, elastic-net and mlp [default: 1; mlp: 0.1]
    #[arg(long, allow_hyphen_values = true)]
    alpha: Option<f64>,
    /// Share of L1 in an elastic net [default: 0.5]
    #[arg(long, value_name = "RHO", allow_hyphen_values = true)]
    l1_ratio: Option<f64>,
    /// Half-width of svr's tube [default: a tenth of the target's standard deviation]
    #[arg(long, allow_hyphen_values = true)]
    epsilon: Option<f64>,
    /// Bound on the share of errors in nu-svc, nu-svr and one-class [default: 0.5]
    #[arg(long, allow_hyphen_values = true)]
    nu: Option<f64>,
    /// Loss of linear-svc [default: hinge]
    #[arg(long, value_parser = choice::<LossKind>(LossKind::NAMES))]
    loss: Option<LossKind>,
    /// Penalty of logistic [default: l2]
    #[arg(long, value_parser = choice::<PenaltyKind>(PenaltyKind::NAMES))]
    penalty: Option<PenaltyKind>,
    /// Kernel [default: rbf; hard-margin: linear]
    #[arg(long, ignore_case = true, value_parser = choice::<KernelKind>(KernelKind::NAMES))]
    kernel: Option<KernelKind>,
    /// Gamma of the poly, rbf and sigmoid kernels [default: 1/(features * variance)]
    #[arg(long, allow_hyphen_values = true)]
    gamma: Option<f64>,
    /// Degree of the poly kernel [default: 3]
    #[arg(long, allow_hyphen_values = true)]
    degree: Option<u32>,
    /// Constant in the poly and sigmoid kernels [default: 0]
    #[arg(long, allow_hyphen_values = true)]
    coef0: Option<f64>,
    /// Also learn class probabilities, in svc and nu-svc
    #[arg(long)]
    probability: bool,
    /// How far a Gaussian model's covariances shrink, from 0 to 1 [default: 0]
    #[arg(long, allow_hyphen_values = true)]
    shrinkage: Option<f64>,
    /// Class probabilities of a Gaussian model, in sorted class order [default: the shares]
    #[arg(long, value_name = "P,...", value_delimiter = ',')]
    priors: Option<Vec<f64>>,
    /// Sizes of mlp's hidden layers [default: 16]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    hidden: Option<Vec<usize>>,
    /// Fix the intercept at 0; scaling then shifts no feature
    #[arg(long)]
    no_intercept: bool,
    /// Weigh the classes: balanced, or like yes=5,no=1
    #[arg(long, value_name = "WEIGHTS", allow_hyphen_values = true)]
    class_weight: Option<ClassWeight>,
    /// Scaling, fitted on the training rows [default: standard for tables, none for LIBSVM files]
    #[arg(long, help_heading = PREPROCESSING, value_parser = choice::<Scale>(Scale::NAMES))]
    scale: Option<Scale>,
    /// Keep K principal components, after scaling
    #[arg(long, value_name = "K", help_heading = PREPROCESSING)]
    pca: Option<usize>,
    /// Map to all monomials up to degree N, after scaling and PCA
    #[arg(long, value_name = "poly:N", help_heading = PREPROCESSING)]
    features: Option<FeatureMap>,
}

impl ModelArgs {
    pub fn settings(&self, model: Option<Family>) -> Settings {
        Settings {
            model,
            c: self.c,
            alpha: self.alpha,
            l1_ratio: self.l1_ratio,
            epsilon: self.epsilon,
            nu: self.nu,
            loss: self.loss,
            penalty: self.penalty,
            kernel: self.kernel,
            gamma: self.gamma,
            degree: self.degree,
            coef0: self.coef0,
            probability: self.probability,
            shrinkage: self.shrinkage,
            priors: self.priors.clone(),
            hidden: self.hidden.clone(),
            no_intercept: self.no_intercept,
            class_weight: self.class_weight.clone(),
            scale: self.scale,
            pca: self.pca,
            features: self.features,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Save the model to this file
    #[arg(short, long, value_name = "MODEL")]
    pub output: Option<PathBuf>,
    /// Write one self-contained page with plots; it shows training rows
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Print one JSON object, and nothing else, on standard output
    #[arg(long)]
    pub json: bool,
}

impl OutputArgs {
    /// The files that will be written.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.output.iter().chain(&self.report).map(PathBuf::as_path)
    }
}
