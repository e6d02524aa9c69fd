//! The options that say where the data is and how it is written.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use dualfit::datasets::{Decimal, Notation};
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
    /// A table (.csv, .tsv, .txt, .parquet, .xlsx) or a LIBSVM file, also as .gz or .zst; - is
    /// standard input
    #[arg(value_name = "DATA")]
    pub path: PathBuf,
    /// The kind of DATA, whatever its name; csv and tsv also mean table
    #[arg(long, help_heading = "Data")]
    format: Option<FormatName>,
    /// Whether a table's first row names its columns [default: tell from the rows]
    #[arg(long, value_name = "yes|no", help_heading = "Data", hide_possible_values = true)]
    #[arg(value_parser = BoolishValueParser::new())]
    header: Option<bool>,
    /// A table's encoding, such as windows-1252 [default: UTF-8, or what a byte-order mark says]
    #[arg(long, value_name = "NAME", help_heading = "Data")]
    encoding: Option<String>,
    /// What separates the columns: a character, tab, or space for any run of blanks [default: tell
    /// from the rows]
    #[arg(long, value_name = "C", help_heading = "Data", value_parser = delimiter)]
    #[arg(alias = "sep", alias = "separator")]
    delimiter: Option<char>,
    /// The decimal mark: . or , (also point or comma) [default: tell from the numbers]
    #[arg(long, value_name = "C", help_heading = "Data", value_parser = decimal)]
    decimal: Option<Decimal>,
    /// Values that stand for a missing one, such as -999, beside the usual ones
    #[arg(long, value_name = "A,B", help_heading = "Data", value_delimiter = ',')]
    #[arg(allow_hyphen_values = true)]
    missing: Vec<String>,
    /// A workbook's sheet, by its name or its number from 1
    #[arg(long, value_name = "NAME", help_heading = "Data")]
    sheet: Option<String>,
}

fn delimiter(text: &str) -> Result<char, &'static str> {
    match text.to_lowercase().as_str() {
        "tab" | "\\t" => Ok('\t'),
        "space" | "whitespace" => Ok(' '),
        "comma" => Ok(','),
        "semicolon" => Ok(';'),
        _ => text.parse().or(Err("give one character, or tab or space")),
    }
}

fn decimal(text: &str) -> Result<Decimal, &'static str> {
    match text.to_lowercase().as_str() {
        "." | "point" | "dot" => Ok(Decimal::Point),
        "," | "comma" => Ok(Decimal::Comma),
        _ => Err("give . or , (also point or comma)"),
    }
}

impl SourceArgs {
    pub fn source(&self) -> Source {
        let format = self.format.map(|name| match name {
            FormatName::Table => Format::Table,
            FormatName::Libsvm => Format::Libsvm,
        });
        let notation = Notation {
            encoding: self.encoding.clone(),
            delimiter: self.delimiter,
            decimal: self.decimal,
            missing: self.missing.clone(),
            sheet: self.sheet.clone(),
        };
        Source { format, header: self.header, notation, ..Source::new(&self.path) }
    }
}
