//! The models of the squared loss, for several targets at once.

use dualfit::regress::{ElasticNet, LinearModel, Ridge, Structure};
use dualfit::{Control, Family, Fit, MatrixView, PenaltyKind, Settings};

use crate::run::Failure;

pub enum Squares {
    Ridge(Ridge),
    Net(ElasticNet),
}

type Fits = Result<Vec<Fit<LinearModel>>, Failure>;

macro_rules! either {
    ($squares:expr, $model:ident => $call:expr) => {
        Ok(match $squares {
            Squares::Ridge($model) => $call?,
            Squares::Net($model) => $call?,
        })
    };
}

impl Squares {
    pub fn new(settings: &Settings) -> Result<Self, Failure> {
        let (intercept, structure) = (!settings.no_intercept, structure(settings));
        let alpha = settings.alpha.unwrap_or(1.0);
        let ridge = |model: Ridge| model.intercept(intercept).structure(structure.clone());
        let net = |model: ElasticNet| model.intercept(intercept).structure(structure.clone());
        Ok(match (settings.model.ok_or(Failure::NoModel)?, settings.penalty) {
            (Family::Ols, _) => Self::Ridge(ridge(Ridge::new(0.0))),
            (Family::Ridge, _) => Self::Ridge(ridge(Ridge::new(alpha))),
            (Family::Lasso, Some(PenaltyKind::Group)) => {
                Self::Net(net(ElasticNet::group_lasso(alpha)))
            }
            (Family::Lasso, _) => Self::Net(net(ElasticNet::lasso(alpha))),
            (Family::ElasticNet, _) => {
                Self::Net(net(ElasticNet::new(alpha, settings.l1_ratio.unwrap_or(0.5))))
            }
            (other, _) => return Err(Failure::OneTarget(other.to_string())),
        })
    }

    pub fn fit_several(
        &self,
        x: MatrixView<'_>,
        targets: &[&[f64]],
        weights: Option<&[f64]>,
        control: &Control,
    ) -> Fits {
        either!(self, model => model.fit_several(x, targets, weights, control))
    }
}

/// `dualfit._columns` has checked the columns, and gives them by their numbers from 1.
fn structure(settings: &Settings) -> Structure {
    let position = |number: &String| number.parse::<usize>().map_or(usize::MAX, |j| j - 1);
    let all = Structure::new().non_negative(settings.non_negative);
    let bounds = settings.bound.iter().flatten();
    let all = bounds.fold(all, |all, b| all.bound(position(&b.column), b.lower, b.upper));
    let groups = settings.penalty_group.iter().flatten();
    let all = groups.fold(all, |all, group| all.group(group.iter().map(position).collect()));
    settings.unpenalised.iter().flatten().map(position).fold(all, Structure::unpenalised)
}
