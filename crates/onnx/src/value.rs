//! Tensors, and the operators on numbers. Shapes broadcast as NumPy's do.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::proto::Attribute;
use crate::{Graph, Kind};

/// A tensor in a [`Graph`].
#[derive(Debug, Clone, Copy)]
pub struct Value<'g> {
    pub(crate) graph: &'g Graph,
    pub(crate) id: usize,
}

/// What can stand beside a [`Value`]: another, a number, a row of numbers, an integer or a string.
pub trait Operand<'g>: Sized {
    /// It as a value of the graph.
    fn value(self, graph: &'g Graph) -> Value<'g>;

    /// Its number, if it is a single constant.
    fn single(&self) -> Option<f64> {
        None
    }
}

impl<'g> Operand<'g> for Value<'g> {
    fn value(self, _: &'g Graph) -> Self {
        self
    }
}

impl<'g> Operand<'g> for f64 {
    fn value(self, graph: &'g Graph) -> Value<'g> {
        graph.row([self])
    }

    fn single(&self) -> Option<f64> {
        Some(*self)
    }
}

impl<'g> Operand<'g> for &[f64] {
    fn value(self, graph: &'g Graph) -> Value<'g> {
        graph.row(self.iter().copied())
    }

    fn single(&self) -> Option<f64> {
        if let [only] = self { Some(*only) } else { None }
    }
}

impl<'g> Operand<'g> for i64 {
    fn value(self, graph: &'g Graph) -> Value<'g> {
        graph.integers([], [self])
    }
}

impl<'g> Operand<'g> for &str {
    fn value(self, graph: &'g Graph) -> Value<'g> {
        graph.strings([self])
    }
}

macro_rules! unary {
    ($($method:ident $op:literal)*) => {$(
        #[doc = concat!("ONNX's `", $op, "`.")]
        pub fn $method(self) -> Self {
            self.apply($op, &[])
        }
    )*};
}

macro_rules! binary {
    ($($method:ident $op:literal)*) => {$(
        #[doc = concat!("ONNX's `", $op, "`.")]
        pub fn $method(self, other: impl Operand<'g>) -> Self {
            self.apply($op, &[other.value(self.graph)])
        }
    )*};
}

macro_rules! reduce {
    ($($method:ident $op:literal)*) => {$(
        #[doc = concat!("ONNX's `", $op, "` along an axis, which keeps a length of 1.")]
        pub fn $method(self, axis: usize) -> Self {
            self.apply($op, &[self.graph.indices([axis])])
        }
    )*};
}

impl<'g> Value<'g> {
    unary! {
        abs "Abs" exp "Exp" floor "Floor" is_nan "IsNaN" ln "Log" nonzero "NonZero" round "Round"
        shape "Shape" sigmoid "Sigmoid" sign "Sign" sin "Sin" softmax "Softmax" sqrt "Sqrt"
        tanh "Tanh" transpose "Transpose" is_false "Not"
    }
    binary! {
        above "Greater" at_least "GreaterOrEqual" below "Less" equals "Equal" expand "Expand"
        matmul "MatMul" max "Max" min "Min" pow "Pow" append "StringConcat"
    }
    reduce! { sum "ReduceSum" product "ReduceProd" highest "ReduceMax" }

    /// The graph that it is in.
    pub fn graph(self) -> &'g Graph {
        self.graph
    }

    pub(crate) fn apply(self, op: &str, others: &[Self]) -> Self {
        self.with(op, others, Vec::new())
    }

    pub(crate) fn with(self, op: &str, others: &[Self], attributes: Vec<Attribute>) -> Self {
        self.graph.add(op, &[&[self], others].concat(), attributes)
    }

    /// Each entry times itself.
    pub fn square(self) -> Self {
        self * self
    }

    /// `yes` where this is true, and `no` elsewhere.
    pub fn choose(self, yes: impl Operand<'g>, no: impl Operand<'g>) -> Self {
        self.apply("Where", &[yes.value(self.graph), no.value(self.graph)])
    }

    /// The entries as another type. True is 1.
    pub fn cast(self, kind: Kind) -> Self {
        self.with("Cast", &[], vec![Attribute::int("to", kind as i64)])
    }

    /// The place of the first of each row's largest entries, as a column.
    pub fn argmax(self) -> Self {
        self.with("ArgMax", &[], vec![Attribute::int("axis", 1)])
    }

    /// The same entries in another shape, in which −1 stands for the length that is left.
    pub fn reshape<const N: usize>(self, shape: [i64; N]) -> Self {
        self.apply("Reshape", &[self.graph.integers([N], shape)])
    }

    /// The slices at some `positions` along an axis, whose place the positions' axes take.
    pub fn gather(self, axis: i64, positions: impl Operand<'g>) -> Self {
        self.with("Gather", &[positions.value(self.graph)], vec![Attribute::int("axis", axis)])
    }

    /// Some columns, in the order given.
    pub fn columns(self, columns: impl IntoIterator<Item = usize>) -> Self {
        self.gather(1, self.graph.indices(columns))
    }

    /// The same matrix, with `new` in place of some columns.
    pub fn with_columns(self, columns: impl IntoIterator<Item = usize>, new: Self) -> Self {
        let places = self.graph.indices(columns).expand(new.shape());
        self.with("ScatterElements", &[places, new], vec![Attribute::int("axis", 1)])
    }

    /// The same tensor, with `new` entries at the `places` that [`nonzero`](Self::nonzero) gives.
    pub fn with_entries(self, places: Self, new: Self) -> Self {
        self.apply("ScatterND", &[places.transpose(), new])
    }

    /// The number of rows, as a vector of one integer.
    pub fn count(self) -> Self {
        self.with("Shape", &[], vec![Attribute::int("end", 1)])
    }

    /// A constant row, once for each row of this.
    pub fn repeat_for_rows(self, row: &[f64]) -> Self {
        let shape = self.graph.concat(0, &[self.count(), self.graph.indices([1])]);
        row.value(self.graph).expand(shape)
    }

    /// The first rows, by a vector of one integer.
    pub fn first(self, rows: Self) -> Self {
        self.apply("Slice", &[self.graph.indices([0]), rows])
    }

    /// onnxruntime drops a single factor that is 1 in single precision. Doubling is exact.
    fn scaled(self, op: &str, by: impl Operand<'g>) -> Self {
        let with = |x: Self, by: f64| x.apply(op, &[by.value(self.graph)]);
        match by.single() {
            Some(by) if by != 1.0 && by as f32 == 1.0 => with(with(self, 2.0 * by), 0.5),
            _ => self.apply(op, &[by.value(self.graph)]),
        }
    }
}

impl<'g, T: Operand<'g>> Add<T> for Value<'g> {
    type Output = Self;

    fn add(self, other: T) -> Self {
        self.apply("Add", &[other.value(self.graph)])
    }
}

impl<'g, T: Operand<'g>> Sub<T> for Value<'g> {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.apply("Sub", &[other.value(self.graph)])
    }
}

impl<'g> Sub<Value<'g>> for f64 {
    type Output = Value<'g>;

    fn sub(self, other: Value<'g>) -> Value<'g> {
        self.value(other.graph) - other
    }
}

impl<'g, T: Operand<'g>> Mul<T> for Value<'g> {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        self.scaled("Mul", other)
    }
}

impl<'g, T: Operand<'g>> Div<T> for Value<'g> {
    type Output = Self;

    fn div(self, other: T) -> Self {
        self.scaled("Div", other)
    }
}

impl Neg for Value<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply("Neg", &[])
    }
}
