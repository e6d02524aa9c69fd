//! The groups of options that several commands share.

use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command};
use dualfit::{Columns, Family, OptionInfo, Settings};
use dualfit_report::Judging;

use crate::choice::Names;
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
    /// The column of exposures, such as years at risk, which multiply the predictions of poisson,
    /// gamma and tweedie
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    exposure: Option<String>,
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
            exposure: self.exposure.clone(),
            ignore: self.ignore.clone(),
            categorical: self.categorical.clone(),
            numeric: self.numeric.clone(),
            text: self.text.clone(),
            reference: self.reference.clone(),
        }
    }
}

/// An argument for each of the library's options but the model, which commands take in ways of
/// their own.
pub struct ModelArgs(Settings);

impl ModelArgs {
    pub fn settings(&self, model: Option<Family>) -> Settings {
        Settings { model, ..self.0.clone() }
    }

    fn options() -> impl Iterator<Item = &'static OptionInfo> {
        Settings::OPTIONS.iter().filter(|option| option.name != "model")
    }
}

fn argument(option: &'static OptionInfo) -> Arg {
    /// A longer list of the models that use an option is not read.
    const LISTED: usize = 10;
    let (about, default) = option.help();
    let users = Family::ALL.iter().filter(|family| family.uses(option.name));
    let users = Vec::from_iter(users.map(Family::to_string));
    let mut help = about.to_owned();
    help.extend((users.len() <= LISTED).then(|| format!(" ({})", users.join(", "))));
    help.extend(default.map(|default| format!(" [default: {default}]")));

    let argument = Arg::new(option.name).long(option.name).help(help).help_heading(option.heading);
    let Some(placeholder) = option.placeholder else {
        return argument.action(ArgAction::SetTrue).value_parser(clap::value_parser!(String));
    };
    let action = if option.separator.is_some() { ArgAction::Append } else { ArgAction::Set };
    let argument = argument.value_name(placeholder).action(action);
    let checked = |text: &str| Settings::default().set(option.name, text).map(|()| text.to_owned());
    match option.choices {
        [] => argument.allow_hyphen_values(true).value_parser(checked),
        names => argument.ignore_case(true).value_parser(Names(names)),
    }
}

impl clap::Args for ModelArgs {
    fn augment_args(command: Command) -> Command {
        command.args(Self::options().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for ModelArgs {
    fn from_arg_matches(matches: &ArgMatches) -> clap::error::Result<Self> {
        let mut all = Self(Settings::default());
        all.update_from_arg_matches(matches).map(|()| all)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> clap::error::Result<()> {
        for OptionInfo { name, separator, .. } in Self::options() {
            let Some(texts) = matches.get_many::<String>(name) else { continue };
            let text = Vec::from_iter(texts.cloned()).join(&String::from_iter(*separator));
            let invalid = |error| clap::Error::raw(clap::error::ErrorKind::InvalidValue, error);
            self.0.set(name, &text).map_err(invalid)?;
        }
        Ok(())
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Save the model to this file
    #[arg(short, long, value_name = "MODEL")]
    pub output: Option<PathBuf>,
    /// Write one self-contained page that judges the model on held-out rows; it shows rows of the data
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Print one JSON object, and nothing else, on standard output
    #[arg(long)]
    pub json: bool,
}

impl OutputArgs {
    /// What these outputs need of held-out rows, beside `--validate`.
    pub fn judging(&self, validate: bool) -> Judging {
        Judging { validate, report: self.report.is_some(), intervals: self.output.is_some() }
    }

    /// The files that will be written.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.output.iter().chain(&self.report).map(PathBuf::as_path)
    }
}

#[derive(clap::Args)]
#[command(about = None, long_about = None, next_help_heading = None)]
pub struct FullGapArgs {
    /// For a model on centres, also bound its distance from the optimum without that restriction;
    /// this takes time in proportion to the square of the rows
    #[arg(long)]
    pub full_gap: bool,
}
