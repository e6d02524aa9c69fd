//! Each fit is optimal by its certificate, and no point is found below any dual value.

use dualfit_linear::{Control, Penalty, Solution, Status, Tradeoff};

use crate::case::{Case, Extra, Kind, Sample};

pub const PENALTIES: [Penalty; 5] =
    [Penalty::L2, Penalty::L1, Penalty::ElasticNet(0.6), Penalty::Group, Penalty::None];
pub const EXTRAS: [Extra; 5] =
    [Extra::Nothing, Extra::NonNegative, Extra::Bounds, Extra::Tight, Extra::Unpenalised];

/// The least objective among feasible points at several distances along each axis.
pub fn least_nearby(sample: &Sample, solution: &Solution) -> f64 {
    let moved = |(j, step): (usize, f64)| {
        let mut other = solution.clone();
        other.coefficients[j] = sample.allowed(j, other.coefficients[j] + step);
        sample.objective(&other)
    };
    let axes = 0..solution.coefficients.len().min(12);
    axes.flat_map(|j| [1e-2, -1e-2, 1e-4, -1e-4].map(|step| (j, step)))
        .map(moved)
        .fold(sample.objective(solution), f64::min)
}

fn faults(case: Case) -> Vec<String> {
    let (sample, control, mut faults) = (case.sample(), Control::default(), Vec::new());
    let problem = sample.problem();
    let tradeoff = Tradeoff::mean(problem.design(), sample.alpha);
    let solve = |start: Option<&Solution>, control: &Control| {
        problem.solve(tradeoff, start, control).unwrap_or_else(|error| panic!("{case:?}: {error}"))
    };
    let early = solve(None, &control.clone().iteration_limit(1));
    let stronger = Tradeoff::mean(problem.design(), 3.0 * sample.alpha);
    let fits = [
        ("cold", solve(None, &control)),
        ("resumed", solve(Some(&early.model), &control)),
        ("on a path", problem.path(&[tradeoff, stronger], None, &control).unwrap().remove(0)),
        ("early", early),
    ];
    let least = least_nearby(&sample, &fits[0].1.model);
    for (name, fit) in &fits {
        let (again, value) =
            (problem.certify(tradeoff, &fit.model).unwrap(), sample.objective(&fit.model));
        let mut coefficients = fit.model.coefficients.iter().enumerate();
        let checks = [
            ("is not optimal", *name == "early" || fit.status == Status::Optimal),
            ("does not verify", fit.status != Status::Optimal || again.reaches(control.gap)),
            ("breaks a bound", coefficients.all(|(j, &w)| sample.allowed(j, w) == w)),
            ("has another objective", (fit.certificate.primal - value).abs() <= 1e-9 * value),
            (
                "has a dual above a primal",
                [fit.certificate, again].iter().all(|c| c.dual <= Some(least * (1.0 + 1e-13))),
            ),
        ];
        for (fault, _) in checks.iter().filter(|(_, holds)| !holds) {
            faults.push(format!("{case:?}, {name} after {}, {fault}: {again:?}", fit.iterations));
        }
    }
    faults
}

/// `DUALFIT_SEEDS` asks for more samples of each combination.
fn check(kind: Kind) {
    let seeds = std::env::var("DUALFIT_SEEDS").map_or(2, |seeds| seeds.parse().unwrap());
    let combinations = PENALTIES.into_iter().flat_map(|p| EXTRAS.map(|extra| (p, extra)));
    let cases =
        combinations.cycle().take(seeds * PENALTIES.len() * EXTRAS.len()).zip(100 * kind as u64..);
    let faults = Vec::from_iter(
        cases.flat_map(|((penalty, extra), seed)| faults(Case { kind, penalty, extra, seed })),
    );
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}

macro_rules! losses {
    ($($name:ident: $kind:ident),*) => {$(
        #[test]
        fn $name() {
            check(Kind::$kind);
        }
    )*};
}

losses!(
    squares: Squares, logistic: Logistic, softmax: Softmax, poisson: Poisson, gamma: Gamma,
    tweedie: Tweedie, huber: Huber, pinball: Pinball, tube: Tube, hinge: Hinge,
    squared_hinge: SquaredHinge, several_squares: SeveralSquares
);
