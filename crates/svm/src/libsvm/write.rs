//! A model as the text of its file. Numbers have the fewest digits that read back to the same bits.

use std::fmt::{self, Debug, Formatter};

use super::Model;
use crate::Kernel;

fn list(f: &mut Formatter<'_>, key: &str, values: &[impl Debug]) -> fmt::Result {
    if values.is_empty() {
        return Ok(());
    }
    f.write_str(key)?;
    values.iter().try_for_each(|value| write!(f, " {value:?}"))?;
    writeln!(f)
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "svm_type {}\nkernel_type ", self.kind.name())?;
        match self.kernel {
            Kernel::Poly { gamma, coef0, degree } => {
                writeln!(f, "polynomial\ndegree {degree}\ngamma {gamma:?}\ncoef0 {coef0:?}")
            }
            Kernel::Rbf { gamma } => writeln!(f, "rbf\ngamma {gamma:?}"),
            Kernel::Sigmoid { gamma, coef0 } => {
                writeln!(f, "sigmoid\ngamma {gamma:?}\ncoef0 {coef0:?}")
            }
            Kernel::Precomputed => writeln!(f, "precomputed"),
            _ => writeln!(f, "linear"),
        }?;
        list(f, "nr_class", &[self.coefficients.ncols() + 1])?;
        list(f, "total_sv", &[self.vectors.nrows()])?;
        list(f, "rho", &self.rho)?;
        list(f, "label", &self.labels)?;
        list(f, "probA", &self.prob_a)?;
        list(f, "probB", &self.prob_b)?;
        list(f, "prob_density_marks", &self.marks)?;
        list(f, "nr_sv", &self.counts)?;
        writeln!(f, "SV")?;
        for (coefficients, vector) in self.coefficients.rows().zip(self.vectors.rows()) {
            coefficients.values().iter().try_for_each(|c| write!(f, "{c:?} "))?;
            for (j, value) in vector.iter().filter(|&(_, value)| value != 0.0) {
                let index = j + self.first_index as usize;
                match value.fract() {
                    0.0 => write!(f, "{index}:{value} "),
                    _ => write!(f, "{index}:{value:?} "),
                }?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
