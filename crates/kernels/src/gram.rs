use std::cell::RefCell;
use std::rc::Rc;

use rayon::prelude::*;

use crate::cache::{LINE, RowCache};
use crate::stored::{Source, TASK, add_stored, gather};
use crate::symmetric::batch_size;
use crate::{Columns, Points};

/// The time to put one value into fresh memory, in multiply-adds. A row is kept once computing it
/// again and again has cost as much, which is never far from the best choice.
const STORE_COST: f64 = 150.0;
/// The time to read one value from main memory, likewise.
const READ_COST: f64 = 12.0;
/// A matrix of up to this many values stays in the processor's cache, where storing is cheap.
const SMALL: usize = 3 << 20;
/// The most multiply-adds in a row that is computed alone. Its points then stay in the processor's cache.
const QUICK_ROW: f64 = 4e5;
/// A full cache gives way to a part with this many times as many rows as it holds. Most of that
/// part's rows would be computed again and again, where the same memory keeps more of its shorter ones.
const OUTGROWN: usize = 2;
/// Fewer wide rows than this take as long as this many, which is the time to read all the points.
const FEW: usize = 24;

/// The Gram matrix of some [`Points`], computed on demand behind a bounded cache of rows.
#[derive(Debug)]
pub struct Gram<'a> {
    own: Rc<RefCell<Rows<'a>>>,
    /// If this is a principal submatrix, the whole matrix and the positions in it.
    whole: Option<(Rc<RefCell<Rows<'a>>>, Vec<usize>)>,
    /// Bytes for this cache and those of its parts.
    memory: usize,
}

/// The rows of one matrix: how to compute them, and those that are kept.
#[derive(Debug)]
struct Rows<'a> {
    points: &'a Points<'a>,
    /// The points that the matrix is over; a row's index is its position in this list.
    members: Vec<usize>,
    /// Packed when the first row is computed.
    columns: Option<Columns<'a>>,
    cache: RowCache<'a>,
    uses: Vec<u8>,
}

impl<'a> Gram<'a> {
    /// The Gram matrix of the points `members`, which with its parts takes about `memory` bytes.
    pub fn new(points: &'a Points<'a>, members: Vec<usize>, memory: usize) -> Self {
        let n = members.len();
        let memory = memory.saturating_sub(n * points.packed_bytes());
        // A quarter is left for parts, whose rows are shorter and used more often.
        let cache = RowCache::new(&points.pool, n, memory / 4 * 3);
        let own = Rows { points, members, columns: None, cache, uses: vec![0; n] };
        Self { own: Rc::new(RefCell::new(own)), whole: None, memory }
    }

    /// The number of rows, and of columns.
    pub fn order(&self) -> usize {
        self.own.borrow().members.len()
    }

    /// The time of one value that is not in the cache, in multiply-adds.
    pub fn cost(&self) -> f64 {
        self.own.borrow().points.cost()
    }

    /// The principal submatrix on `subset`. It shares the whole matrix's cache, and has one of its
    /// own in the memory that is left. If that cache is far too small, it is given up instead.
    pub fn restrict(&self, subset: &[usize]) -> Self {
        let mut own = self.own.borrow_mut();
        let outgrown = own.cache.room() == 0 && subset.len() > OUTGROWN * own.cache.capacity();
        if self.whole.is_none() && outgrown {
            own.cache.clear();
            return Self::new(own.points, pick(&own.members, subset), self.memory);
        }
        let (whole, reserved) = match &self.whole {
            Some((whole, places)) => {
                ((Rc::clone(whole), pick(places, subset)), own.cache.bytes_used())
            }
            None if own.is_dear() => {
                let room = own.spare() * own.members.len() * size_of::<f64>();
                ((Rc::clone(&self.own), subset.to_vec()), own.cache.bytes_used() + room)
            }
            None => ((Rc::clone(&self.own), subset.to_vec()), own.cache.bytes_used()),
        };
        let part = Self::new(own.points, pick(&own.members, subset), self.memory - reserved);
        Self { whole: Some(whole), ..part }
    }

    /// Writes the principal submatrix on `subset`, its rows `stride` values apart.
    pub fn block(&self, subset: &[usize], out: &mut [f64], stride: usize) {
        let (m, own) = (subset.len(), self.own.borrow());
        let whole =
            self.whole.as_ref().map(|(whole, places)| (whole.borrow(), pick(places, subset)));
        // Picking values out of a long row reads the whole cache line around each.
        let quicker = |(row, _): &Source<'_>| {
            READ_COST * (row.len() as f64 / m as f64).min(LINE as f64) < own.points.cost()
        };
        let out = out.chunks_mut(stride.max(1)).take(m).map(|row| &mut row[..m]).enumerate();
        let (mut known, mut unknown) = (Vec::new(), Vec::new());
        for (r, row) in out {
            let shared = || whole.as_ref().and_then(|(whole, places)| whole.source(places, r));
            match own.source(subset, r).or_else(shared).filter(quicker) {
                Some(source) => known.push((r, row, source)),
                None => unknown.push((r, row)),
            }
        }
        let gathers = known.par_iter_mut().with_min_len(TASK / m.max(1) + 1);
        gathers.for_each(|(_, row, source)| gather(*source, row));
        if unknown.is_empty() {
            return;
        }
        // Only unknown rows against unknown columns are computed; symmetry gives the others.
        let (places, mut rows): (Vec<_>, Vec<_>) = unknown.into_iter().unzip();
        let members: Vec<_> = places.iter().map(|&r| own.members[subset[r]]).collect();
        let heads = rows.iter_mut().map(|row| &mut row[..places.len()]).collect();
        own.points.fill_square(&members, heads);
        if !known.is_empty() {
            for (row, &r) in rows.iter_mut().zip(&places) {
                places.iter().enumerate().rev().for_each(|(k, &place)| row[place] = row[k]);
                known.iter().for_each(|(place, other, _)| row[*place] = other[r]);
            }
        }
    }

    /// `sum` += Σᵣ `coefficients[r]` · (row `rows[r]`). The rows are distinct.
    pub fn add_combination(&mut self, rows: &[usize], coefficients: &[f64], sum: &mut [f64]) {
        let mut own = self.own.borrow_mut();
        self.share(rows);
        let whole = self.whole.as_ref().map(|(whole, places)| (whole.borrow(), places));
        let shared = |i: usize| whole.as_ref().and_then(|(whole, places)| whole.source(places, i));
        let wanted = own.worth_keeping(rows, |i| shared(i).map(|(row, _)| row.len()));
        own.keep(&wanted, shared);

        let Rows { points, members, columns, cache, .. } = &mut *own;
        let (mut stored, mut borrowed, mut computed, mut weights) =
            (vec![], vec![], vec![], vec![]);
        for (&i, &coefficient) in rows.iter().zip(coefficients) {
            if let Some(row) = cache.get(i) {
                stored.push((row, coefficient));
            } else if let Some((row, _)) = shared(i) {
                borrowed.push((row, coefficient));
            } else {
                computed.push(members[i]);
                weights.push(coefficient);
            }
        }
        add_stored(&stored, sum);
        if let (Some((first, _)), Some((_, places))) = (borrowed.first(), &whole) {
            let mut long = vec![0.0; first.len()];
            add_stored(&borrowed, &mut long);
            sum.iter_mut().zip(*places).for_each(|(sum, &j)| *sum += long[j]);
        }
        if !computed.is_empty() {
            columns
                .get_or_insert_with(|| points.columns(members))
                .add_combination(&computed, &weights, sum);
        }
    }

    /// The same, where the combination is `known` already at some places, which always get that
    /// value. Rows that would be computed only to be thrown away are computed just at the others.
    pub fn extend_combination(
        &mut self,
        rows: &[usize],
        coefficients: &[f64],
        known: &[Option<f64>],
        sum: &mut [f64],
    ) {
        let (mut kept, mut missing) = ((Vec::new(), Vec::new()), (Vec::new(), Vec::new()));
        let own = self.own.borrow();
        for (&i, &coefficient) in rows.iter().zip(coefficients) {
            let shared = |(whole, places): &(Rc<RefCell<Rows<'_>>>, Vec<usize>)| {
                whole.borrow().source(places, i).is_some()
            };
            if own.cache.get(i).is_some() || self.whole.as_ref().is_some_and(shared) {
                kept.extend([(i, coefficient)]);
            } else {
                missing.extend([(own.members[i], coefficient)]);
            }
        }
        let few = missing.0.len() <= if own.is_dear() { own.spare().max(FEW) } else { FEW };
        let (mut computed, (rows, coefficients)) = if few {
            (Vec::new().into_iter(), (rows, coefficients))
        } else {
            let others = own.members.iter().zip(known).filter(|(_, known)| known.is_none());
            let others = Vec::from_iter(others.map(|(&point, _)| point));
            (
                own.points.combination(&missing.0, &missing.1, &others).into_iter(),
                (&kept.0[..], &kept.1[..]),
            )
        };
        drop(own);
        let mut stored = vec![0.0; sum.len()];
        self.add_combination(rows, coefficients, &mut stored);
        for ((sum, known), stored) in sum.iter_mut().zip(known).zip(stored) {
            *sum += known.unwrap_or_else(|| stored + computed.next().unwrap_or_default());
        }
    }

    /// Whether [`row`](Self::row) is nearly as quick as asking for many rows at once: the points
    /// are packed and stay in the processor's cache, and every row can be kept.
    pub fn has_quick_rows(&self) -> bool {
        let own = self.own.borrow();
        let n = own.members.len();
        let near = n as f64 * own.points.cost() <= QUICK_ROW && !own.points.is_wide();
        near && own.cache.capacity() == n
    }

    /// The entry (i, i).
    pub fn diagonal(&self, i: usize) -> f64 {
        let own = self.own.borrow();
        own.points.diagonal(own.members[i])
    }

    /// Row `i`, of a matrix that [has quick rows](Self::has_quick_rows) and no part in use.
    pub fn row(&mut self, i: usize) -> &[f64] {
        if self.own.borrow().cache.get(i).is_none() {
            self.share(&[i]);
            let whole = self.whole.as_ref().map(|(whole, places)| (whole.borrow(), places));
            self.own
                .borrow_mut()
                .keep(&[i], |i| whole.as_ref().and_then(|(whole, places)| whole.source(places, i)));
        }
        Rc::get_mut(&mut self.own).and_then(|own| own.get_mut().cache.get(i)).unwrap_or_default()
    }

    /// A variable that moves in a part will need its whole row later, so dear rows are computed
    /// just once, at full length. A few wide ones wait until they can be computed with others.
    fn share(&self, rows: &[usize]) {
        if let Some((whole, places)) = &self.whole {
            let mut whole = whole.borrow_mut();
            if whole.is_dear() {
                let missing =
                    rows.iter().map(|&i| places[i]).filter(|&i| whole.cache.get(i).is_none());
                let missing: Vec<_> = missing.take(whole.spare()).collect();
                if missing.len() >= FEW || !whole.points.is_wide() {
                    whole.keep(&missing, |_| None);
                }
            }
        }
    }
}

impl Rows<'_> {
    /// Whether a row is worth keeping from its first use.
    fn is_dear(&self) -> bool {
        self.points.cost() - READ_COST >= STORE_COST || self.members.len().pow(2) <= SMALL
    }

    /// The rows that may be added for the sake of a part. Wide ones stop at half the cache: those
    /// that come so late are seldom needed whole again, and a part keeps its own shorter ones.
    fn spare(&self) -> usize {
        let held_back = if self.points.is_wide() { self.cache.capacity() / 2 } else { 0 };
        self.cache.room().saturating_sub(held_back)
    }

    fn source<'s>(&'s self, places: &'s [usize], i: usize) -> Option<Source<'s>> {
        Some((self.cache.get(places[i])?, places))
    }

    /// Counts a use of `rows`, and returns those that have by now cost as much as keeping them.
    /// `shared_length` is the length of a row where the whole matrix has it.
    fn worth_keeping(
        &mut self,
        rows: &[usize],
        shared_length: impl Fn(usize) -> Option<usize>,
    ) -> Vec<usize> {
        let n = self.members.len();
        let price = if n * n <= SMALL { READ_COST } else { STORE_COST };
        self.cache.touch(rows);
        let missing = rows.iter().copied().filter(|&i| self.cache.get(i).is_none());
        let worthwhile = |&i: &usize| {
            let cost = shared_length(i)
                .map_or(self.points.cost(), |long| READ_COST * long as f64 / n as f64);
            self.uses[i] = self.uses[i].saturating_add(1);
            f64::from(self.uses[i]) * (cost - READ_COST) >= price
        };
        missing.filter(worthwhile).collect()
    }

    /// Puts into the cache as many of `rows` as fit.
    fn keep<'s>(&mut self, rows: &[usize], shared: impl Fn(usize) -> Option<Source<'s>>) {
        let (rows, wide): (Vec<_>, Vec<_>) =
            rows.iter().partition(|&&i| !self.points.is_wide() || shared(i).is_some());
        wide.chunks(batch_size(wide.len())).for_each(|batch| self.keep_wide(batch, &shared));
        let (mut copied, mut computed, mut slices) = (Vec::new(), Vec::new(), Vec::new());
        for (i, slice) in self.cache.insert(&rows) {
            if let Some(source) = shared(i) {
                copied.push((source, slice));
            } else {
                computed.push(self.members[i]);
                slices.push(slice);
            }
        }
        let gathers = copied.into_par_iter().with_min_len(TASK / self.members.len().max(1) + 1);
        gathers.for_each(|(source, slice)| gather(source, slice));
        if !computed.is_empty() {
            self.columns
                .get_or_insert_with(|| self.points.columns(&self.members))
                .fill(&computed, slices);
        }
    }

    /// Does so for wide rows, whose values against the rows that are kept are in those already.
    fn keep_wide<'s>(&mut self, rows: &[usize], shared: impl Fn(usize) -> Option<Source<'s>>) {
        let rows = &rows[..rows.len().min(self.cache.vacancies())];
        if rows.is_empty() {
            return;
        }
        let sources =
            Vec::from_iter((0..self.members.len()).map(|j| (self.cache.get(j), shared(j))));
        let is_known = |(own, long): &(Option<_>, Option<_>)| own.is_some() || long.is_some();
        let known = Vec::from_iter((0..sources.len()).filter(|&j| is_known(&sources[j])));
        let mut mirrored = vec![0.0; known.len() * rows.len()];
        mirrored.par_chunks_mut(rows.len()).zip(&known).for_each(|(out, &j)| match sources[j] {
            (Some(row), _) => gather((row, rows), out),
            (_, Some((row, places))) => {
                out.iter_mut().zip(rows).for_each(|(to, &i)| *to = row[places[i]]);
            }
            _ => {}
        });
        let mut values = vec![None; self.members.len()];
        known.iter().zip(mirrored.chunks(rows.len())).for_each(|(&j, own)| values[j] = Some(own));
        let slices = self.cache.insert(rows).into_iter().map(|(_, slice)| slice).collect();
        self.points.fill_transposed(&pick(&self.members, rows), &self.members, &values, slices);
    }
}

fn pick(list: &[usize], subset: &[usize]) -> Vec<usize> {
    subset.iter().map(|&i| list[i]).collect()
}
