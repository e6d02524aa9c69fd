use dualfit_kernels::Gram;
use dualfit_opt_core::{HessianOperator, SingleRows};

/// A Gram matrix as the Hessian of a dual in which a row may have two variables.
pub(crate) struct Hessian<'a> {
    gram: Gram<'a>,
    /// The row of each variable, unless they are one and the same.
    rows: Option<Vec<usize>>,
}

impl<'a> Hessian<'a> {
    pub(crate) fn new(gram: Gram<'a>) -> Self {
        Self { gram, rows: None }
    }

    /// Sets the number of variables. Variable v belongs to row v mod n.
    pub(crate) fn with_variables(&mut self, variables: usize) -> &mut Self {
        let n = self.gram.order();
        self.rows = (variables != n).then(|| (0..variables).map(|v| v % n).collect());
        self
    }

    /// The distinct rows of some variables, and if any are shared, each variable's place among them.
    fn distinct(&self, variables: &[usize]) -> (Vec<usize>, Option<Vec<usize>>) {
        let Some(rows) = &self.rows else { return (variables.to_vec(), None) };
        let (mut distinct, mut place_of) = (Vec::new(), vec![None::<u32>; self.gram.order()]);
        let place = |&v: &usize| {
            *place_of[rows[v]].get_or_insert_with(|| {
                distinct.push(rows[v]);
                distinct.len() as u32 - 1
            }) as usize
        };
        let places: Vec<_> = variables.iter().map(place).collect();
        let shared = distinct.len() < places.len();
        (distinct, shared.then_some(places))
    }

    /// `sum` += H v, from the combination of the Gram matrix's rows that `add` makes.
    fn by_rows(
        &mut self,
        indices: &[usize],
        values: &[f64],
        sum: &mut [f64],
        add: impl FnOnce(&mut Gram<'a>, &[usize], &[f64], &mut [f64]),
    ) {
        let Some(rows) = &self.rows else { return add(&mut self.gram, indices, values, sum) };
        let (distinct, places) = self.distinct(indices);
        let mut steps = vec![0.0; distinct.len()];
        for (k, value) in values.iter().enumerate() {
            steps[places.as_ref().map_or(k, |places| places[k])] += value;
        }
        let mut product = vec![0.0; self.gram.order()];
        add(&mut self.gram, &distinct, &steps, &mut product);
        sum.iter_mut().zip(rows).for_each(|(sum, &row)| *sum += product[row]);
    }
}

impl<'a> HessianOperator for Hessian<'a> {
    fn order(&self) -> usize {
        self.rows.as_ref().map_or(self.gram.order(), Vec::len)
    }

    fn entry_cost(&self) -> f64 {
        self.gram.cost()
    }

    fn block(&self, subset: &[usize], out: &mut [f64], stride: usize) {
        let (distinct, places) = self.distinct(subset);
        self.gram.block(&distinct, out, stride);
        // A variable's place is never after its own position, so spreading from the end is safe.
        let Some(places) = places else { return };
        for (i, &row) in places.iter().enumerate().rev() {
            for (j, &column) in places.iter().enumerate().rev() {
                out[i * stride + j] = out[row * stride + column];
            }
        }
    }

    fn add_product(&mut self, indices: &[usize], values: &[f64], sum: &mut [f64]) {
        self.by_rows(indices, values, sum, Gram::add_combination);
    }

    fn extend_product(
        &mut self,
        indices: &[usize],
        values: &[f64],
        (subset, entries): (&[usize], &[f64]),
        sum: &mut [f64],
    ) {
        let mut known = vec![None; self.gram.order()];
        for (&v, &entry) in subset.iter().zip(entries) {
            known[self.rows.as_ref().map_or(v, |rows| rows[v])] = Some(entry);
        }
        self.by_rows(indices, values, sum, |gram, rows, steps, sum| {
            gram.extend_combination(rows, steps, &known, sum);
        });
    }

    fn restrict(&self, subset: &[usize]) -> Box<dyn HessianOperator + '_> {
        let (distinct, rows) = self.distinct(subset);
        Box::new(Hessian { gram: self.gram.restrict(&distinct), rows })
    }

    fn single_rows(&mut self) -> Option<&mut dyn SingleRows> {
        (self.rows.is_none() && self.gram.has_quick_rows()).then_some(self)
    }
}

impl SingleRows for Hessian<'_> {
    fn diagonal(&self, i: usize) -> f64 {
        self.gram.diagonal(i)
    }

    fn row(&mut self, i: usize) -> &[f64] {
        self.gram.row(i)
    }
}
