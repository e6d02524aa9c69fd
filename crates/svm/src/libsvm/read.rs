//! The text of a model file as a model.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::density::MARKS;
use super::{Kind, Model};
use crate::{Error, Kernel, Matrix};

/// The largest feature index, as for data files and in LIBSVM itself.
const LARGEST_INDEX: u32 = i32::MAX as u32;

/// The keys of LIBSVM's header.
const KEYS: [&str; 13] = [
    "svm_type",
    "kernel_type",
    "degree",
    "gamma",
    "coef0",
    "nr_class",
    "total_sv",
    "rho",
    "label",
    "probA",
    "probB",
    "nr_sv",
    "prob_density_marks",
];

fn fault(line: usize, what: impl Into<String>) -> Error {
    Error::LibsvmFile { line, what: what.into() }
}

fn parse<T: FromStr>(word: &str, line: usize) -> Result<T, Error> {
    let finite = word.parse::<f64>().is_ok_and(f64::is_finite);
    let parsed = word.parse().ok().filter(|_| finite);
    parsed.ok_or_else(|| fault(line, format!("{word:.40?} is not a number that can stand here")))
}

/// The words after each key, and their line.
struct Header<'a> {
    fields: BTreeMap<&'a str, (usize, Vec<&'a str>)>,
    end: usize,
}

impl<'a> Header<'a> {
    fn read(lines: &mut impl Iterator<Item = (&'a str, usize)>) -> Result<Self, Error> {
        let (mut fields, mut end) = (BTreeMap::new(), 1);
        for (text, line) in lines {
            let mut words = text.split_ascii_whitespace();
            match words.next() {
                Some("SV") => return Ok(Self { fields, end: line }),
                Some(key) if KEYS.contains(&key) => fields.insert(key, (line, words.collect())),
                _ => return Err(fault(line, "this is not a line of a LIBSVM model")),
            };
            end = line;
        }
        Err(fault(end, "the file ends before its support vectors"))
    }

    fn words(&self, key: &str, count: usize) -> Result<(usize, &[&'a str]), Error> {
        match self.fields.get(key) {
            Some((line, words)) if words.len() == count => Ok((*line, words)),
            Some((line, _)) => Err(fault(*line, format!("{key} needs {count} value(s)"))),
            None if count == 0 => Ok((self.end, &[])),
            None => Err(fault(self.end, format!("{key} is missing above"))),
        }
    }

    fn list<T: FromStr>(&self, key: &str, count: usize) -> Result<Vec<T>, Error> {
        let (line, words) = self.words(key, count)?;
        words.iter().map(|word| parse(word, line)).collect()
    }

    fn one<T: FromStr>(&self, key: &str) -> Result<T, Error> {
        Ok(self.list(key, 1)?.remove(0))
    }

    fn kind(&self) -> Result<Kind, Error> {
        let (line, words) = self.words("svm_type", 1)?;
        let kind = Kind::ALL.into_iter().find(|kind| kind.name() == words[0]);
        kind.ok_or_else(|| fault(line, "the type of SVM is unknown"))
    }

    fn kernel(&self) -> Result<Kernel, Error> {
        let (line, words) = self.words("kernel_type", 1)?;
        let (gamma, coef0) = (|| self.one("gamma"), || self.one("coef0"));
        let kernel = match words[0] {
            "linear" => Kernel::Linear,
            "polynomial" => Kernel::poly(gamma()?, coef0()?, self.one("degree")?),
            "rbf" => Kernel::rbf(gamma()?),
            "sigmoid" => Kernel::sigmoid(gamma()?, coef0()?),
            "precomputed" => Kernel::Precomputed,
            _ => return Err(fault(line, "the type of kernel is unknown")),
        };
        kernel.check().map_err(|error| fault(line, error.to_string()))?;
        Ok(kernel)
    }
}

/// The lines of the support vectors: coefficients, then `index:value` entries.
#[derive(Default)]
struct Body {
    coefficients: Vec<f64>,
    offsets: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl Body {
    fn push(&mut self, text: &str, line: usize, others: usize, serial: bool) -> Result<(), Error> {
        let (mut words, start) = (text.split_ascii_whitespace(), self.indices.len());
        for _ in 0..others {
            self.coefficients.push(parse(words.next().unwrap_or_default(), line)?);
        }
        for word in words {
            let (index, value) = word.split_once(':').unwrap_or((word, ""));
            let index = parse(index, line)?;
            if index > LARGEST_INDEX || self.indices[start..].last() >= Some(&index) {
                return Err(fault(line, format!("index {index} is out of order or too large")));
            }
            self.indices.push(index);
            self.values.push(parse(value, line)?);
        }
        let numbered = |n: f64| n.fract() == 0.0 && (1.0..=LARGEST_INDEX.into()).contains(&n);
        if serial && !(self.indices[start..] == [0] && numbered(self.values[start])) {
            return Err(fault(line, "a precomputed kernel needs 0:N here, with N from 1"));
        }
        self.offsets.push(self.indices.len());
        Ok(())
    }
}

impl FromStr for Model {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut lines = text.lines().zip(1..).filter(|(text, _)| !text.trim_ascii().is_empty());
        let header = Header::read(&mut lines)?;
        let (kind, kernel) = (header.kind()?, header.kernel()?);
        let (classes, total) = (header.one::<u16>("nr_class")?.into(), header.one("total_sv")?);
        let per_class = if kind.is_classifier() { classes } else { 0 };
        let (labels, counts) = (header.list("label", per_class)?, header.list("nr_sv", per_class)?);
        let sum = counts.iter().try_fold(0, |sum, &count| usize::checked_add(sum, count));
        if if kind.is_classifier() { classes == 0 || sum != Some(total) } else { classes != 2 } {
            return Err(fault(header.end, "nr_class, total_sv and nr_sv above do not agree"));
        }
        let machines = classes * (classes - 1) / 2;
        let calibrated = if header.fields.contains_key("probA") { machines } else { 0 };
        let marked = kind == Kind::OneClass && header.fields.contains_key("prob_density_marks");

        let (mut body, mut last) = (Body { offsets: vec![0], ..Body::default() }, header.end);
        for (text, line) in lines {
            body.push(text, line, classes - 1, kernel == Kernel::Precomputed)?;
            last = line;
        }
        // Without its line end, the last number may have lost digits.
        let found = body.offsets.len() - 1;
        if found != total || !text.ends_with(['\n', ' ']) {
            let what =
                format!("the file is cut short or damaged: {found} of {total} support vectors");
            return Err(fault(last, what));
        }
        let first_index = u32::from(!body.indices.contains(&0));
        body.indices.iter_mut().for_each(|index| *index -= first_index);
        let width = body.indices.iter().max().map_or(0, |&last| last as usize + 1);
        Ok(Self {
            kind,
            kernel,
            labels,
            counts,
            rho: header.list("rho", machines)?,
            prob_a: header.list("probA", calibrated)?,
            prob_b: header.list("probB", if kind.is_classifier() { calibrated } else { 0 })?,
            marks: header.list("prob_density_marks", if marked { MARKS } else { 0 })?,
            coefficients: Matrix::dense(total, classes - 1, body.coefficients)?,
            vectors: Matrix::csr(width, body.offsets, body.indices, body.values)?,
            first_index,
        })
    }
}
