//! `svm-train`, `svm-predict` and `svm-scale`: their flags, files and result lines.

mod predict;
mod problem;
mod results;
mod scale;
mod train;

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use dualfit::Matrix;
use dualfit::datasets::DataFile;
use dualfit::datasets::libsvm::{Data, Layout};

const EXAMPLES: &str = "\
Examples:
  dualfit libsvm scale -s range train > train.scaled
  dualfit libsvm train -c 8 -g 0.5 train.scaled model
  dualfit libsvm scale -r range test > test.scaled
  dualfit libsvm predict test.scaled model predictions";

/// Stand in for LIBSVM's svm-train, svm-predict and svm-scale
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    tool: Tool,
}

#[derive(clap::Subcommand)]
enum Tool {
    Train(train::Args),
    Predict(predict::Args),
    Scale(scale::Args),
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        match self.tool {
            Tool::Train(args) => args.run(),
            Tool::Predict(args) => args.run(),
            Tool::Scale(args) => args.run(),
        }
    }
}

/// The program's arguments, with `svm-train`'s `-w3 10` parted into `-w 3 10`: no parser knows a
/// flag that has a label in its name.
pub fn arguments() -> Vec<OsString> {
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let training = arguments.windows(2).any(|words| words == ["libsvm", "train"]);
    let part = |word: OsString| match word.to_str().and_then(|word| word.strip_prefix("-w")) {
        Some(label) if training && !label.is_empty() => vec!["-w".into(), label.into()],
        _ => vec![word],
    };
    arguments.into_iter().flat_map(part).collect()
}

/// LIBSVM takes whatever follows a flag as its value, so `-.5` and `-1e-3` are no flags there.
fn take_next_word(arg: clap::Arg) -> clap::Arg {
    let has_value = !arg.is_positional() && arg.get_action().takes_values();
    arg.allow_hyphen_values(has_value)
}

type Reader = fn(Box<dyn Read>, &str) -> Result<Data, dualfit::datasets::Error>;

/// The features, labels and layout of a data file, or of standard input for `-`.
fn read(path: &Path, reader: Reader) -> Result<(Matrix, Vec<f64>, Layout)> {
    let name = path.display().to_string();
    let file = match path == "-" {
        true => DataFile::from_stream(std::io::stdin(), &name),
        false => {
            DataFile::new(File::open(path).with_context(|| format!("cannot read {name}"))?, &name)
        }
    };
    let Data { x, y, layout, .. } = reader(Box::new(file?.text()?), &name)?;
    Ok((
        x,
        y.with_context(|| format!("{name}: each line needs a label; any number will do"))?,
        layout,
    ))
}

fn read_text(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}
