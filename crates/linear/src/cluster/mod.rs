//! One fit on rows that lie in blocks, on any number of machines.
//!
//! The engines and the certificate are those of any other fit. Where they would read the rows, they
//! put a [`Question`] to every block, and go on with the sum of the [`Answer`]s. A block keeps nothing
//! between questions, so one that is lost can be made again anywhere.

mod answer;
mod block;
mod question;
mod remote;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use dualfit_matrix::MatrixView;

pub use answer::Answer;
pub use block::Block;
pub(crate) use question::{HessianTask, Site, SlopesTask, Source, Task};
pub use question::{Likelihood, Question};
pub(crate) use remote::{Remote, Survey};

use crate::{Control, Design, Error, Fit, Problem, Regulariser, Result, Solution, Tradeoff};

/// Whatever takes a question to all the blocks of some rows.
pub trait Cluster: Sync {
    /// The [sum](Answer::plus) of their [answers](Block::answer), or why there is none. Sums that are
    /// made in a fixed order give the same model to the bit.
    fn ask(&self, question: &Question) -> Result<Answer, String>;
}

/// Blocks that are all here, which answer one after another.
impl Cluster for Vec<Block<'_>> {
    fn ask(&self, question: &Question) -> Result<Answer, String> {
        let add = |sum: Answer, block: &Block<'_>| Ok(sum.plus(block.answer(question)?));
        self.iter().try_fold(Answer::default(), add).map_err(|error: Error| error.to_string())
    }
}

/// A [`Problem`] whose rows are spread over a [`Cluster`].
///
/// ```
/// use dualfit_linear::{Block, Control, Likelihood, Matrix, Penalty, Regulariser, Spread, Tradeoff};
///
/// let (x, z) = (Matrix::from_rows(&[[0.0], [1.0]])?, Matrix::from_rows(&[[2.0], [3.0]])?);
/// let blocks = vec![Block::new(x.view(), &[1.0, 3.0]), Block::new(z.view(), &[5.0, 7.0])];
/// let regulariser = Regulariser::new(Penalty::None);
/// let problem = Spread { likelihood: Likelihood::Squares, intercept: true, regulariser };
///
/// let fit = problem.solve(&blocks, |_| Tradeoff::cost(1.0), None, &Control::default())?;
/// assert!((fit.model.coefficients[0] - 2.0).abs() < 1e-12);
/// # Ok::<(), dualfit_linear::Error>(())
/// ```
pub struct Spread {
    /// The loss.
    pub likelihood: Likelihood,
    /// Whether there is an intercept.
    pub intercept: bool,
    /// g.
    pub regulariser: Regulariser,
}

impl Spread {
    /// [Fits](Problem::solve) at the tradeoff that suits the rows.
    ///
    /// A question that gets no answer unwinds the solver, without a panic's message, and ends as
    /// [`Error::Cluster`]. Under `panic = "abort"` it ends the program.
    pub fn solve(
        self,
        cluster: &dyn Cluster,
        at: impl FnOnce(&Design<'_>) -> Tradeoff,
        start: Option<&Solution>,
        control: &Control,
    ) -> Result<Fit<Solution>> {
        let (Self { likelihood, intercept, regulariser }, control) = (self, control.start()?);
        // One row states the loss, and then makes way for the cluster's.
        let row = Design::new(MatrixView::row_major(1, 0, &[])?, None, intercept)?;
        let stated = likelihood.problem(row, &[1.0])?;
        let solve = || {
            let remote = Remote::new(cluster, likelihood, intercept, control.memory)?;
            let (design, (y, origins)) =
                (Design::on(remote, intercept)?.into(), Default::default());
            let problem = Problem { design, y, origins, ..stated }.regulariser(regulariser)?;
            problem.solve(at(&problem.design), start, &control)
        };
        catch_unwind(AssertUnwindSafe(solve)).unwrap_or_else(|cause| match cause.downcast() {
            Ok(error) => Err(*error),
            Err(panic) => resume_unwind(panic),
        })
    }
}
