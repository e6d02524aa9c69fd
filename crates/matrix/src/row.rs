use crate::{vector, vectorised};

/// One row of a [`RowMatrix`](crate::RowMatrix).
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Row<'a> {
    /// Every entry.
    Dense(&'a [f64]),
    /// Rising column indices, and the values there.
    Sparse(&'a [u32], &'a [f64]),
}

impl<'a> Row<'a> {
    /// The stored values.
    #[inline]
    pub fn values(self) -> &'a [f64] {
        let (Self::Dense(values) | Self::Sparse(_, values)) = self;
        values
    }

    /// The stored entries, as `(column, value)`.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (usize, f64)> + Clone + 'a {
        self.values().iter().enumerate().map(move |(k, &value)| match self {
            Self::Dense(_) => (k, value),
            Self::Sparse(indices, _) => (indices[k] as usize, value),
        })
    }

    /// xᵀw.
    #[inline]
    pub fn dot(self, w: &[f64]) -> f64 {
        match self {
            Self::Dense(x) => vector::dot(x, w),
            Self::Sparse(indices, values) => vector::sparse_dot(indices, values, w),
        }
    }

    /// w += scale · x.
    #[inline(always)]
    pub fn add_to(self, scale: f64, w: &mut [f64]) {
        match self {
            Self::Dense(x) => vector::axpy(scale, x, w),
            Self::Sparse(indices, values) => {
                indices.iter().zip(values).for_each(|(&j, x)| w[j as usize] += scale * x);
            }
        }
    }

    /// Writes scale · (x − centre) to `out`.
    pub fn write_centred(self, centre: &[f64], scale: f64, out: &mut [f64]) {
        match self {
            Self::Dense(x) => vectorised!(for ((out, x), c) in out.iter_mut().zip(x).zip(centre) {
                *out = scale * (x - c);
            }),
            Self::Sparse(..) => {
                out.iter_mut().zip(centre).for_each(|(out, c)| *out = -scale * c);
                self.iter().for_each(|(j, x)| out[j] = scale * (x - centre[j]));
            }
        }
    }

    /// ‖x‖².
    #[inline]
    pub fn norm_squared(self) -> f64 {
        vector::dot(self.values(), self.values())
    }
}
