//! A seeded problem, and its objective from the definitions.

use chacha20::ChaCha8Rng;
use dualfit_linear::{
    Design, Gamma, Kinked, Logistic, Matrix, Penalty, Poisson, Problem, Regulariser, Solution,
    Structure, Tweedie,
};
use rand::{RngExt, SeedableRng};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Squares,
    Logistic,
    Softmax,
    Poisson,
    Gamma,
    Tweedie,
    Huber,
    Pinball,
    Tube,
    Hinge,
    SquaredHinge,
    SeveralSquares,
}

/// What is said of single columns.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Extra {
    Nothing,
    NonNegative,
    /// Column 0 lies in [0.1, 0.3], and column 3 is at most 0.
    Bounds,
    /// Every coefficient is within 1e-3 of 0, so that whole groups sit on their bounds.
    Tight,
    /// Column 1 pays nothing.
    Unpenalised,
}

#[derive(Debug, Clone, Copy)]
pub struct Case {
    pub kind: Kind,
    pub penalty: Penalty,
    pub extra: Extra,
    pub seed: u64,
}

/// The columns of a group.
const GROUP: usize = 3;
pub const CLASSES: usize = 3;

pub struct Sample {
    case: Case,
    rows: Vec<Vec<f64>>,
    pub x: Matrix,
    pub weights: Vec<f64>,
    pub y: Vec<f64>,
    /// The targets after the first, where there are several.
    others: Vec<Vec<f64>>,
    pub offsets: Vec<f64>,
    pub intercept: bool,
    /// The weight of the penalty against the mean loss.
    pub alpha: f64,
}

impl Case {
    /// Tall or wide, dense or sparse, with correlated columns in several units.
    pub fn sample(self) -> Sample {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        let is_wide = self.penalty != Penalty::None && random.random_bool(0.3);
        let (n, groups) = if is_wide { (40, 20) } else { (random.random_range(150..300), 3) };
        let (is_sparse, unit) = (random.random_bool(0.5), [1.0, 30.0][random.random_range(0..2)]);
        let (mut rows, mut y, mut offsets) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..n {
            let common = random.random_range(-1.0..1.0);
            let mut row = Vec::from_iter((0..groups * GROUP).map(|_| {
                let value = common + random.random_range(-1.0..1.5);
                if is_sparse && random.random_bool(0.6) { 0.0 } else { value }
            }));
            let f: f64 =
                0.6 * row[0] - 0.5 * row[2] + 0.4 * row[3] + random.random_range(-1.5..1.5);
            y.push(match self.kind {
                Kind::Logistic | Kind::Hinge | Kind::SquaredHinge => f.signum(),
                Kind::Softmax => f64::from(f > -0.4) + f64::from(f > 0.5),
                Kind::Poisson => (2.0 * f.exp()).floor(),
                Kind::Gamma => f.exp(),
                Kind::Tweedie => (f.exp() - 0.5).max(0.0),
                _ => 3.0 + f,
            });
            let has_offset = matches!(self.kind, Kind::Poisson | Kind::Gamma | Kind::Tweedie);
            offsets.push(if has_offset { random.random_range(-0.5..0.5) } else { 0.0 });
            row[4] *= unit;
            rows.push(row);
        }
        let x = Matrix::from_rows(&rows).unwrap();
        let other = |(j, unit): (usize, f64)| {
            let noisy = |row: &Vec<f64>| unit * (row[j] - 2.0 + random.random_range(-1.0..1.0));
            rows.iter().map(noisy).collect()
        };
        let others =
            [(0, 5.0), (5, -0.1)].into_iter().filter(|_| self.kind == Kind::SeveralSquares);
        Sample {
            case: self,
            others: others.map(other).collect(),
            x: if is_sparse { x.to_sparse() } else { x },
            weights: (0..n).map(|_| [0.0, 0.5, 1.0, 1.0, 2.5][random.random_range(0..5)]).collect(),
            intercept: random.random_bool(0.7),
            alpha: 10f64.powf(random.random_range(-3.0..-0.5)),
            rows,
            y,
            offsets,
        }
    }
}

impl Sample {
    pub fn problem(&self) -> Problem<'_> {
        let design = || Design::new(self.x.view(), Some(&self.weights), self.intercept).unwrap();
        let (y, kinked) = (&self.y[..], |loss: Kinked| Problem::kinked(design(), loss, &self.y));
        let problem = match self.case.kind {
            Kind::Squares => kinked(Kinked::SQUARES),
            Kind::SeveralSquares => {
                Problem::squares(design(), &[y, &self.others[0], &self.others[1]])
            }
            Kind::Logistic => Problem::new(design(), Logistic, y),
            Kind::Softmax => {
                Problem::classes(design(), &Vec::from_iter(y.iter().map(|&y| y as usize)), CLASSES)
            }
            Kind::Poisson => Problem::new(design(), Poisson, y).unwrap().offsets(&self.offsets),
            Kind::Gamma => Problem::new(design(), Gamma, y).unwrap().offsets(&self.offsets),
            Kind::Tweedie => Problem::new(design(), Tweedie::new(1.5).unwrap(), y)
                .unwrap()
                .offsets(&self.offsets),
            Kind::Huber => kinked(Kinked::huber(0.7).unwrap()),
            Kind::Pinball => kinked(Kinked::pinball(0.8).unwrap()),
            Kind::Tube => kinked(Kinked::tube(0.3).unwrap()),
            Kind::Hinge => kinked(Kinked::HINGE),
            Kind::SquaredHinge => kinked(Kinked::SQUARED_HINGE),
        };
        problem.unwrap().regulariser(self.regulariser()).unwrap()
    }

    pub fn regulariser(&self) -> Regulariser {
        let mut structure = match self.case.extra {
            Extra::Nothing => Structure::new(),
            Extra::NonNegative => Structure::new().non_negative(true),
            Extra::Bounds => Structure::new().bound(0, 0.1, 0.3).bound(3, f64::NEG_INFINITY, 0.0),
            Extra::Tight => {
                (0..self.rows[0].len()).fold(Structure::new(), |all, j| all.bound(j, -1e-3, 1e-3))
            }
            Extra::Unpenalised => Structure::new().unpenalised(1),
        };
        for first in (0..self.rows[0].len()).step_by(GROUP) {
            structure = structure.group((first..first + GROUP).collect());
        }
        Regulariser::new(self.case.penalty).structure(&structure)
    }

    /// The nearest value that column j's coefficient may have.
    pub fn allowed(&self, j: usize, w: f64) -> f64 {
        match (self.case.extra, j % self.rows[0].len()) {
            (Extra::NonNegative, _) => w.max(0.0),
            (Extra::Tight, _) => w.clamp(-1e-3, 1e-3),
            (Extra::Bounds, 0) => w.clamp(0.1, 0.3),
            (Extra::Bounds, 3) => w.min(0.0),
            _ => w,
        }
    }

    fn loss(&self, i: usize, scores: &[f64]) -> f64 {
        let y = self.y[i];
        let (f, mean, r) = (scores[0], scores[0].exp(), y - scores[0]);
        match self.case.kind {
            Kind::Squares => 0.5 * r * r,
            Kind::SeveralSquares => {
                let others = self.others.iter().zip(&scores[1..]).map(|(y, f)| (y[i] - f).powi(2));
                0.5 * (r * r + others.sum::<f64>())
            }
            Kind::Logistic => (-y * f).exp().ln_1p(),
            Kind::Softmax => scores.iter().map(|f| f.exp()).sum::<f64>().ln() - scores[y as usize],
            Kind::Poisson => mean - y + if y > 0.0 { y * (y / mean).ln() } else { 0.0 },
            Kind::Gamma => (mean / y).ln() + y / mean - 1.0,
            Kind::Tweedie => 2.0 * (y.sqrt() - mean.sqrt()).powi(2) / mean.sqrt(),
            Kind::Huber if r.abs() <= 0.7 => 0.5 * r * r,
            Kind::Huber => 0.7 * (r.abs() - 0.35),
            Kind::Pinball => (0.8 * r).max(-0.2 * r),
            Kind::Tube => (r.abs() - 0.3).max(0.0),
            Kind::Hinge => (1.0 - y * f).max(0.0),
            Kind::SquaredHinge => (1.0 - y * f).max(0.0).powi(2),
        }
    }

    /// The mean loss plus α times the penalty.
    pub fn objective(&self, solution: &Solution) -> f64 {
        let d = self.rows[0].len();
        let row = |i: usize| {
            let score = |(w, b): (&[f64], &f64)| {
                w.iter().zip(&self.rows[i]).map(|(w, x)| w * x).sum::<f64>() + b + self.offsets[i]
            };
            let scores = solution.coefficients.chunks(d).zip(&solution.intercepts).map(score);
            self.weights[i] * self.loss(i, &Vec::from_iter(scores))
        };
        let group = |first: usize| {
            let pays = |j: &usize| self.case.extra != Extra::Unpenalised || *j != 1;
            let columns = (first..first + GROUP).filter(pays);
            let w = columns.clone().flat_map(|j| solution.coefficients[j..].iter().step_by(d));
            let (l1, l2): (f64, f64) = (w.clone().map(|w| w.abs()).sum(), w.map(|w| w * w).sum());
            match self.case.penalty {
                Penalty::L1 => l1,
                Penalty::L2 => 0.5 * l2,
                Penalty::ElasticNet(ratio) => ratio * l1 + (1.0 - ratio) * 0.5 * l2,
                Penalty::Group => (columns.count() as f64 * l2).sqrt(),
                _ => 0.0,
            }
        };
        let rows = (0..self.y.len()).filter(|&i| self.weights[i] > 0.0);
        rows.map(row).sum::<f64>() / self.weights.iter().sum::<f64>()
            + self.alpha * (0..d).step_by(GROUP).map(group).sum::<f64>()
    }
}
