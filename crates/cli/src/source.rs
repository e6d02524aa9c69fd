//! The options that say where the data is and how it is written.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use dualfit::{Format, Source};

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatName {
    #[value(alias = "csv", alias = "tsv", alias = "txt")]
    Table,
    #[value(alias = "svmlight", alias = "svm")]
    Libsvm,
}

#[derive(clap::Args)]
pub struct SourceArgs {
    /// A delimited table (.csv, .tsv, .txt) or a LIBSVM file; - is standard input
    #[arg(value_name = "DATA")]
    pub path: PathBuf,
    /// The kind of DATA, whatever its name; csv and tsv also mean table
    #[arg(long, help_heading = "Data")]
    format: Option<FormatName>,
    /// Whether a table's first row names its columns [default: tell from the rows]
    #[arg(long, value_name = "yes|no", help_heading = "Data", hide_possible_values = true)]
    #[arg(value_parser = BoolishValueParser::new())]
    header: Option<bool>,
}

impl SourceArgs {
    pub fn source(&self) -> Source {
        let format = self.format.map(|name| match name {
            FormatName::Table => Format::Table,
            FormatName::Libsvm => Format::Libsvm,
        });
        Source { format, header: self.header, ..Source::new(&self.path) }
    }
}
