//! From a table's columns to their features.

use dualfit_datasets::{Cells, Encoder, Notation, Recipe, Spellings};
use dualfit_onnx::{Graph, Kind, Value};

use super::features::{Block, Features};
use super::{dates, refuse};
use crate::Error;

/// What cells are stripped of: spaces, tabs, no-break spaces and the rest of a Windows line end.
const SPACES: [&str; 4] = [" ", "\t", "\u{a0}", "\r"];

/// The code of a cell that no table has had so far.
const UNKNOWN: i64 = -1;

/// Adds an input for each column, and encodes them.
pub fn encoded<'g>(
    graph: &'g Graph,
    encoder: &Encoder,
    notation: &Notation,
) -> Result<Features<'g>, Error> {
    let (recipes, mut columns, mut texts) = (encoder.recipes(notation)?, Vec::new(), Vec::new());
    for ((name, _), recipe) in encoder.columns().zip(&recipes) {
        let spellings = match recipe {
            Recipe::Quantity { cells: Cells::Numbers(marks), .. } => {
                columns.push((name, recipe, number(graph, name, marks), 0));
                continue;
            }
            Recipe::Quantity { cells: Cells::Times(own, _) | Cells::Dates(own, _), .. } => own,
            Recipe::Coded { spellings, .. } => spellings,
            Recipe::Text => {
                return Err(refuse(format!(
                    "column {name:?} is free text, and no operator splits it into words for \
                     TF-IDF as dualfit does; fit again with that column in --ignore or --categorical"
                )));
            }
        };
        let input = graph.input(name, Kind::String, 1);
        columns.push((name, recipe, input, texts.len()));
        texts.push((input, spellings));
    }
    let (codes, mut blocks) = (codes(graph, &texts), Vec::new());
    for &(name, recipe, input, k) in &columns {
        match recipe {
            Recipe::Quantity { cells, mean, indicator } => {
                let missing = || codes[k].equals(0).reshape([-1, 1]);
                let (x, cycles) = match cells {
                    Cells::Numbers(_) => (input, Vec::new()),
                    Cells::Times(_, clock) => {
                        (dates::time(name, input, missing(), *clock), Vec::new())
                    }
                    Cells::Dates(_, own) => dates::date(name, input, missing(), own),
                };
                let missing = x.is_nan();
                blocks.push(Block::Numbers(missing.choose(*mean, x), 1));
                blocks.extend(cycles);
                blocks.extend(indicator.then(|| Block::Numbers(missing.cast(Kind::Double), 1)));
            }
            Recipe::Coded { features, .. } => blocks.push(Block::Coded(codes[k], features.clone())),
            Recipe::Text => {}
        }
    }
    let (_, _, rows, _) = columns.first().ok_or_else(|| refuse("it reads no column"))?;
    Ok(Features::of(*rows, blocks))
}

/// Adds an input of numbers, in which the `marks` of a missing value become NaN.
pub fn number<'g>(graph: &'g Graph, name: &str, marks: &[f64]) -> Value<'g> {
    let input = graph.input(name, Kind::Double, 1);
    marks.iter().fold(input, |x, &mark| x.equals(mark).choose(f64::NAN, x))
}

/// A vector of codes for each column of strings. Cells are respelt only if one of them needs it.
fn codes<'g>(graph: &'g Graph, columns: &[(Value<'g>, &Spellings)]) -> Vec<Value<'g>> {
    if columns.is_empty() {
        return Vec::new();
    }
    let each = |find: &dyn Fn(usize, &Spellings) -> Value<'g>| {
        let found = columns.iter().enumerate().map(|(k, (_, own))| find(k, own));
        graph.concat(1, &Vec::from_iter(found))
    };
    let or = |first: Value<'g>, second| first.equals(UNKNOWN).choose(second, first);
    let exact = each(&|k, own| columns[k].0.look_up(&own.exact, UNKNOWN));
    let respelt = || {
        let cells = each(&|k, _| columns[k].0).reshape([-1, 1]);
        let joined = SPACES.into_iter().fold(cells, |cells, space| cells.replace(space, ""));
        let [joined, folded] =
            [joined, joined.ascii_lowercase()].map(|all| all.reshape([-1, columns.len() as i64]));
        let joined = each(&|k, own| joined.columns([k]).look_up(&own.exact, UNKNOWN));
        let folded = each(&|k, own| folded.columns([k]).look_up(&own.folded, own.otherwise as i64));
        or(or(exact, joined), folded)
    };
    let all = exact.equals(UNKNOWN).if_any(Kind::Int64, respelt, exact);
    (0..columns.len()).map(|k| all.gather(1, k as i64)).collect()
}
