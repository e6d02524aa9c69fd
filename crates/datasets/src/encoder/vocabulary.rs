//! Free text as TF-IDF features.

use serde::{Deserialize, Serialize};

use super::Rows;
use crate::limits;
use crate::table::{Bags, Column};

/// A text has the feature (1 + ln tf)·idf for a term that it holds tf times, and then a length of 1.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Vocabulary {
    /// Sorted.
    pub terms: Vec<String>,
    /// 1 + ln((1 + n)/(1 + df)), for a term that df of the n training rows hold.
    idf: Vec<f64>,
}

impl Vocabulary {
    /// Rows count by their weights, which are taken to average 1.
    pub fn fit(column: &Column, bags: &Bags, rows: Rows) -> Self {
        /// Among more terms than this, those of a single row are not worth their features.
        const FEW: usize = 10_000;
        let mean = rows.iter().map(|&(_, weight)| weight).sum::<f64>() / rows.len() as f64;
        let mut found = vec![(0_usize, 0.0); bags.terms.len()];
        for &(row, weight) in rows {
            for &(term, _) in bags.of(column, row) {
                let (texts, df) = &mut found[term as usize];
                (*texts, *df) = (*texts + 1, *df + weight / mean);
            }
        }
        let mut kept = Vec::from_iter((0..found.len()).filter(|&term| found[term].0 > 0));
        if kept.len() > FEW {
            kept.sort_by_key(|&term| std::cmp::Reverse(found[term].0));
            kept.truncate(
                kept.partition_point(|&term| found[term].0 > 1).clamp(FEW, limits::TERMS),
            );
            kept.sort_unstable();
        }
        let idf =
            |&term: &usize| 1.0 + libm::log((1.0 + rows.len() as f64) / (1.0 + found[term].1));
        Self {
            terms: kept.iter().map(|&term| bags.terms[term].clone()).collect(),
            idf: kept.iter().map(idf).collect(),
        }
    }

    pub fn is_sound(&self) -> bool {
        /// No number of rows gives more.
        const LARGEST: f64 = 100.0;
        self.terms.len() == self.idf.len()
            && self.terms.is_sorted_by(|a, b| a < b)
            && self.idf.iter().all(|idf| (1.0 / LARGEST..LARGEST).contains(idf))
    }

    /// The feature of each of a column's terms. Both are sorted, so features rise with the terms.
    pub fn bind(&self, bags: &Bags) -> Vec<Option<u32>> {
        bags.terms.iter().map(|term| Some(self.terms.binary_search(term).ok()? as u32)).collect()
    }

    pub fn write(
        &self,
        bag: &[(u32, u32)],
        features: &[Option<u32>],
        mut put: impl FnMut(usize, f64),
    ) {
        let entries = || {
            bag.iter().filter_map(|&(term, tf)| {
                let k = features[term as usize]? as usize;
                Some((k, self.idf[k] * if tf == 1 { 1.0 } else { 1.0 + libm::log(tf.into()) }))
            })
        };
        let length = entries().map(|(_, value)| value * value).sum::<f64>().sqrt();
        entries().for_each(|(k, value)| put(k, value / length));
    }
}
