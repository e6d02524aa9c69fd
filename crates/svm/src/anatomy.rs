use dualfit_matrix::MatrixView;

use crate::reduction::Reduction;
use crate::training::Task;
use crate::{Error, Expansion};

/// What a training row is to a machine, by where its multiplier lies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Zero: the row is clear of the margin, and the machine would be the same without it.
    Inactive,
    /// Between its bounds: a support vector on the margin, or on the wall of the tube.
    Free,
    /// At its bound: a support vector that may fall short of the margin.
    Bounded,
}

/// How one machine stands to its training rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Anatomy {
    /// The distance in feature space from the boundary to the margin: 1/‖w‖, or ρ/‖w‖ for
    /// [`NuSvc`](crate::NuSvc). For a tube it is ε/‖w‖, and for one class 0.
    pub margin: f64,
    /// The rows that the machine was fitted to.
    pub rows: Vec<usize>,
    /// How far each of them falls short of the margin, or lies outside the tube: ξ.
    pub slacks: Vec<f64>,
    /// The role of each of them.
    pub roles: Vec<Role>,
    /// ‖w‖.
    pub norm: f64,
    /// The largest violation of the KKT conditions: how far a row lies on the side of the margin
    /// that its role rules out.
    pub violation: f64,
}

impl Anatomy {
    pub(crate) fn of(
        expansion: &Expansion,
        reduction: &dyn Reduction,
        x: MatrixView<'_>,
        tasks: &[Task],
    ) -> Result<Vec<Self>, Error> {
        reduction.check()?;
        expansion.check_training_rows(&x.by_rows())?;
        let values = expansion.values(x)?;
        let anatomy = |(m, task): (usize, &Task)| {
            let (width, dual) =
                (expansion.machines()[m].width, reduction.dual(task.sample(), 1.0)?);
            let value = |row: usize| values.row(row).values()[m];
            let shortfall = |(&row, &y)| reduction.shortfall(y, value(row), width);
            let shortfalls = || task.rows.iter().zip(&task.y).map(shortfall);
            let role = |beta: f64, cost: f64| match beta {
                0.0 => Role::Inactive,
                _ if beta.abs() < cost => Role::Free,
                _ => Role::Bounded,
            };
            let roles: Vec<_> = if let Some(margins) = expansion.margins() {
                let listed =
                    |row: &usize| margins[m].binary_search_by_key(row, |entry| entry.0).ok();
                let share = |(row, shortfall): (&usize, f64)| {
                    listed(row).map_or(f64::from(shortfall > 0.0), |k| margins[m][k].1)
                };
                task.rows.iter().zip(shortfalls()).map(|row| role(share(row), 1.0)).collect()
            } else {
                let multipliers = expansion.point(m, task)?.multipliers.into_iter().enumerate();
                multipliers.map(|(i, beta)| role(beta, dual.upper[i] - dual.lower[i])).collect()
            };
            let violation = |(shortfall, role): (f64, &Role)| match role {
                Role::Inactive => shortfall,
                Role::Free => shortfall.abs(),
                Role::Bounded => -shortfall,
            };
            let norm = expansion.norm(m, value);
            Ok(Self {
                margin: reduction.shortfall(0.0, 0.0, width).abs() / norm,
                rows: task.rows.clone(),
                slacks: shortfalls().map(|shortfall| shortfall.max(0.0)).collect(),
                violation: shortfalls().zip(&roles).map(violation).fold(0.0, f64::max),
                roles,
                norm,
            })
        };
        tasks.iter().enumerate().map(anatomy).collect()
    }
}
