use crate::split::{Group, strata};
use crate::{Error, Labels, Note};

/// The rows of one round of cross-validation. Both lists are sorted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fold {
    /// The rows to fit on.
    pub train: Vec<usize>,
    /// The rows to score on.
    pub test: Vec<usize>,
}

/// A plan for cross-validation. It takes a number per row, and makes each fold when asked.
///
/// ```
/// let folds = dualfit_datasets::Folds::stratified(&[0, 0, 0, 1, 1, 1], 3, 0)?;
/// assert!(folds.iter().all(|fold| fold.train.len() == 4 && fold.test.len() == 2));
/// # Ok::<(), dualfit_datasets::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Folds {
    /// The block that each row is in. A fold tests one block.
    blocks: Vec<usize>,
    count: usize,
    /// Whether a fold trains on the earlier blocks only, so that none tests the first.
    ordered: bool,
}

#[allow(clippy::len_without_is_empty, reason = "there are always at least two folds")]
impl Folds {
    /// Folds of equal size, drawn at random.
    pub fn shuffled(rows: usize, folds: usize, seed: u64) -> Result<Self, Error> {
        Self::stratified(&vec![0; rows], folds, seed)
    }

    /// Folds of equal size, over which each class is spread evenly. So a class of two rows or
    /// more is in every training set.
    pub fn stratified(classes: &[usize], folds: usize, seed: u64) -> Result<Self, Error> {
        check_count(folds, folds, "rows", classes.len())?;
        let mut blocks = vec![0; classes.len()];
        for (turn, row) in strata(classes, seed).into_iter().flatten().enumerate() {
            blocks[row] = turn % folds;
        }
        Ok(Self { blocks, count: folds, ordered: false })
    }

    /// Folds of about equal size that never part the rows of a group.
    pub fn grouped(groups: &[usize], folds: usize, seed: u64) -> Result<Self, Error> {
        Self::stratified_groups(groups, &vec![0; groups.len()], folds, seed)
    }

    /// Folds that never part the rows of a group, and spread each class about evenly.
    ///
    /// The groups that hold most of some class are placed first, each in the fold where it adds
    /// least to the sum of the squared shares of the classes.
    pub fn stratified_groups(
        groups: &[usize],
        classes: &[usize],
        folds: usize,
        seed: u64,
    ) -> Result<Self, Error> {
        let mut blocks = vec![0; groups.len()];
        let (mut groups, totals) = Group::shuffled(groups, classes, seed)?;
        check_count(folds, folds, "groups", groups.len())?;
        let share = |class: usize, rows: usize| rows as f64 / totals[class] as f64;
        let most = |group: &Group| {
            group.classes.iter().map(|&(class, rows)| share(class, rows)).fold(0.0, f64::max)
        };
        groups.sort_by(|a, b| most(b).total_cmp(&most(a)));
        let (mut held, mut sizes) = (vec![vec![0; totals.len()]; folds], vec![0; folds]);
        for group in groups {
            let overlap = |fold: usize| -> f64 {
                let of = |&(class, rows): &(usize, usize)| {
                    share(class, rows) * share(class, held[fold][class])
                };
                group.classes.iter().map(of).sum()
            };
            let costs = (0..folds).map(|fold| (overlap(fold), sizes[fold], fold));
            let best = costs.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            let fold = best.map_or(0, |(.., fold)| fold);
            group.rows.iter().for_each(|&row| blocks[row] = fold);
            group.classes.iter().for_each(|&(class, rows)| held[fold][class] += rows);
            sizes[fold] += group.rows.len();
        }
        Ok(Self { blocks, count: folds, ordered: false })
    }

    /// Folds for rows in order of time: each tests a stretch, and trains on all rows before it.
    pub fn time_ordered(rows: usize, folds: usize) -> Result<Self, Error> {
        check_count(folds, folds.saturating_add(1), "rows", rows)?;
        let stretch = rows / (folds + 1);
        let block = |row| folds.saturating_sub((rows - 1 - row) / stretch);
        Ok(Self { blocks: (0..rows).map(block).collect(), count: folds, ordered: true })
    }

    /// A fold for each row.
    pub fn leave_one_out(rows: usize) -> Result<Self, Error> {
        check_count(rows.max(2), rows.max(2), "rows", rows)?;
        Ok(Self { blocks: (0..rows).collect(), count: rows, ordered: false })
    }

    /// The number of folds.
    pub fn len(&self) -> usize {
        self.count
    }

    /// Fold `index`.
    ///
    /// # Panics
    /// If there is no such fold.
    pub fn get(&self, index: usize) -> Fold {
        assert!(index < self.count, "there is no fold {index} among {}", self.count);
        let tested = index + usize::from(self.ordered);
        let rows = || 0..self.blocks.len();
        let trains = |block| block < tested || (block > tested && !self.ordered);
        Fold {
            train: rows().filter(|&row| trains(self.blocks[row])).collect(),
            test: rows().filter(|&row| self.blocks[row] == tested).collect(),
        }
    }

    /// The folds, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Fold> {
        (0..self.count).map(|index| self.get(index))
    }

    /// Refuses a plan in which a fold would train on fewer than two classes, and warns of each
    /// class that some fold cannot train on or is too small to be in every test set.
    pub fn check_classes(&self, labels: &Labels) -> Result<Vec<Note>, Error> {
        let (rows, found) = (self.blocks.len(), labels.indices.len());
        if found != rows {
            return Err(dualfit_matrix::Error::Length { what: "labels", rows, found }.into());
        }
        // The first and the last block that holds each class.
        let mut spans = vec![(usize::MAX, 0); labels.classes.len()];
        for (&class, &block) in labels.indices.iter().zip(&self.blocks) {
            Error::check_index("class", class, spans.len())?;
            spans[class] = (spans[class].0.min(block), spans[class].1.max(block));
        }
        let untrained = |class: usize| match spans[class] {
            (first, _) if self.ordered => 0..first,
            (first, last) => first..first + usize::from(first == last),
        };
        let counts = labels.counts();
        let present = Vec::from_iter((0..counts.len()).filter(|&class| counts[class] > 0));
        if let [only] = present[..] {
            let class = format!("{:?}", labels.classes[only]);
            return Err(dualfit_matrix::Error::OneClass(class).into());
        }
        let (mut trained, mut notes) = (vec![present.len(); self.count], Vec::new());
        for class in present {
            let (name, rows, folds) = (labels.classes[class].clone(), counts[class], self.count);
            for fold in untrained(class) {
                trained[fold] -= 1;
                if trained[fold] < 2 {
                    return Err(Error::LostClass { class: name, rows, fold: fold + 1 });
                }
            }
            let untrained = untrained(class).len();
            if untrained > 0 || (rows < folds && folds < self.blocks.len()) {
                notes.push(Note::RareClass { class: name, rows, folds, untrained });
            }
        }
        Ok(notes)
    }
}

fn check_count(folds: usize, needed: usize, what: &'static str, found: usize) -> Result<(), Error> {
    if folds < 2 {
        let (name, expected) = ("the number of folds", "at least 2".to_owned());
        return Err(Error::Setting { name, expected, value: folds as f64 });
    }
    if found < needed {
        return Err(Error::TooFew { what, found, purpose: format!("{folds} folds") });
    }
    Ok(())
}
