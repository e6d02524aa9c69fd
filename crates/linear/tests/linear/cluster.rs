//! A fit on blocks of rows is a fit on all of them.

use std::sync::atomic::{AtomicUsize, Ordering};

use dualfit_linear::{
    Answer, Block, Cluster, Control, Design, Error, Fit, Kinked, Likelihood, Matrix, Penalty,
    Problem, Question, Regulariser, Solution, Spread, Status, Tradeoff,
};
use dualfit_matrix::Targets;

use crate::case::{CLASSES, Case, Kind};
use crate::family::{EXTRAS, PENALTIES, least_nearby};

/// Rows in blocks of uneven size, one of which is empty and one a single row.
struct Cut(Vec<(Matrix, [Vec<f64>; 3])>);

impl Cut {
    fn new(x: &Matrix, columns: [&[f64]; 3]) -> Self {
        let n = x.nrows();
        let block = |ends: &[usize]| {
            let own = columns.map(|all| all.get(ends[0]..ends[1]).unwrap_or_default().to_vec());
            (x.select_rows(&Vec::from_iter(ends[0]..ends[1])), own)
        };
        Self([0, 0, 1, n / 3, n - 2, n].windows(2).map(block).collect())
    }

    fn blocks(&self) -> Vec<Block<'_>> {
        let given = |values| Some(values).filter(|values: &&[f64]| !values.is_empty());
        Vec::from_iter(self.0.iter().map(|(x, [y, weights, offsets])| Block {
            x: x.view(),
            y: Targets { values: y, weights: given(weights) },
            offsets: given(offsets),
        }))
    }
}

fn unpenalised(likelihood: Likelihood, cluster: &dyn Cluster) -> Result<Fit<Solution>, Error> {
    let problem =
        Spread { likelihood, intercept: true, regulariser: Regulariser::new(Penalty::None) };
    problem.solve(cluster, |_| Tradeoff::cost(1.0), None, &Control::default())
}

fn wave(i: usize, frequency: f64) -> f64 {
    (frequency * i as f64).sin()
}

fn faults(case: Case, likelihood: Likelihood) -> Vec<String> {
    let (sample, control) = (case.sample(), Control::default());
    let number = |&y: &f64| if case.kind == Kind::Logistic { y.max(0.0) } else { y };
    let y = Vec::from_iter(sample.y.iter().map(number));
    let offsets = if let Likelihood::Deviance(_) = likelihood { &sample.offsets[..] } else { &[] };
    let cut = Cut::new(&sample.x, [&y, &sample.weights, offsets]);
    let solve = |start: Option<&Solution>, control: &Control| {
        let problem =
            Spread { likelihood, intercept: sample.intercept, regulariser: sample.regulariser() };
        let fit =
            problem.solve(&cut.blocks(), |rows| Tradeoff::mean(rows, sample.alpha), start, control);
        fit.unwrap_or_else(|error| panic!("{case:?}: {error}"))
    };
    let early = solve(None, &control.clone().iteration_limit(1));
    let fits = [
        ("cold", solve(None, &control)),
        ("resumed", solve(Some(&early.model), &control)),
        ("early", early),
    ];
    let (whole, least) = (sample.problem(), least_nearby(&sample, &fits[0].1.model));
    let mut faults = Vec::new();
    for (name, Fit { model, certificate, status, .. }) in &fits {
        let again = whole.certify(Tradeoff::mean(whole.design(), sample.alpha), model).unwrap();
        let value = sample.objective(model);
        let checks = [
            ("is not optimal", *name == "early" || *status == Status::Optimal),
            ("does not verify", *status != Status::Optimal || again.reaches(control.gap)),
            ("has another objective", (certificate.primal - value).abs() <= 1e-9 * value),
            ("has a dual above a primal", certificate.dual <= Some(least * (1.0 + 1e-13))),
            (
                "has another dual",
                (certificate.dual.unwrap() - again.dual.unwrap()).abs() <= 1e-6 * value,
            ),
        ];
        let failed = checks.iter().filter(|(_, holds)| !holds);
        faults
            .extend(failed.map(|(fault, _)| {
                format!("{case:?}, {name}, {fault}: {certificate:?}, {again:?}")
            }));
    }
    faults
}

#[test]
fn every_loss_and_penalty_has_the_certificate_of_all_the_rows() {
    let seeds = std::env::var("DUALFIT_SEEDS").map_or(1, |seeds| seeds.parse().unwrap());
    let losses = [
        (Kind::Squares, Likelihood::Squares),
        (Kind::Logistic, Likelihood::Classes(2)),
        (Kind::Softmax, Likelihood::Classes(CLASSES)),
        (Kind::Poisson, Likelihood::Deviance(1.0)),
        (Kind::Gamma, Likelihood::Deviance(2.0)),
        (Kind::Tweedie, Likelihood::Deviance(1.5)),
    ];
    let all = itertools::iproduct!(0..seeds, losses, PENALTIES, EXTRAS).zip(0..);
    let faults = Vec::from_iter(all.flat_map(|((_, (kind, likelihood), penalty, extra), seed)| {
        faults(Case { kind, penalty, extra, seed }, likelihood)
    }));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn timestamps_and_dependent_columns_give_the_exact_least_squares() {
    // A time in milliseconds, an end that differs from it by little, and a column with its twin.
    let row = |i: usize| {
        let (time, wait) = (1.7e12 + 6e7 * i as f64, (i * i % 7) as f64);
        [time, time + wait, (i % 5) as f64, (i % 5) as f64]
    };
    let rows = Vec::from_iter((0..300).map(row));
    let y = Vec::from_iter(rows.iter().map(|x| 5.0 + 3.0 * (x[1] - x[0]) + 2.0 * x[2]));
    let cut = Cut::new(&Matrix::from_rows(&rows).unwrap(), [&y, &[], &[]]);
    let Fit { model, status, .. } = unpenalised(Likelihood::Squares, &cut.blocks()).unwrap();
    assert_eq!((status, model.rank), (Status::Optimal, Some(3)));
    for (found, exact) in model.coefficients.iter().zip([-3.0, 3.0, 1.0, 1.0]) {
        assert!((found - exact).abs() < 1e-9, "{model:?}");
    }
}

#[test]
fn zeros_that_columns_single_out_have_no_optimum_in_any_blocks() {
    // The counts are 0 where the first column is 1, and then where it is 0.
    for zeros in [1, 0] {
        let row = |i: usize| [(i % 2) as f64, wave(i, 1.7), wave(i, 0.6)];
        let x = Matrix::from_rows(&Vec::from_iter((0..40).map(row))).unwrap();
        let y = Vec::from_iter((0..40).map(|i| f64::from(u8::from(i % 2 != zeros) * (1 + i % 3))));
        let found = unpenalised(Likelihood::Deviance(1.0), &Cut::new(&x, [&y, &[], &[]]).blocks());
        assert!(matches!(&found, Err(Error::Separated(own)) if own.columns == [0]), "{found:?}");
    }
}

#[test]
fn blocks_that_are_each_of_one_class_are_no_separation() {
    let x = Matrix::from_rows(&Vec::from_iter((0..30).map(|i| [(i % 2) as f64]))).unwrap();
    let y = Vec::from_iter((0..30).map(|i| f64::from(i < 10)));
    let fit = unpenalised(Likelihood::Classes(2), &Cut::new(&x, [&y, &[], &[]]).blocks()).unwrap();
    // A third of the rows is of the later class, at either value.
    assert!(
        fit.model.coefficients[0].abs() < 1e-9
            && (fit.model.intercepts[0] + 2f64.ln()).abs() < 1e-9
    );
}

#[test]
fn without_room_for_the_hessian_a_sample_or_its_diagonal_serves() {
    // The first has room for each class's block of it, and rows enough for a sample.
    for (n, d, memory) in [(10_000, 2, 2000), (200, 400, 1 << 17)] {
        let row = |i: usize| Vec::from_iter((1..=d).map(|j| wave(i * j + j * j, 0.37)));
        let x = Matrix::from_rows(&Vec::from_iter((0..n).map(row))).unwrap();
        let class = |i: usize| (1.5 + 0.7 * (x.row(i).values()[0] + wave(i, 5.1))) as usize;
        let classes = Vec::from_iter((0..n).map(class));
        let y = Vec::from_iter(classes.iter().map(|&class| class as f64));
        let (cut, at) = (Cut::new(&x, [&y, &[], &[]]), Tradeoff::cost(1.0));
        let design = || Design::new(x.view(), None, true).unwrap();
        for (likelihood, whole) in [
            (Likelihood::Classes(3), Problem::classes(design(), &classes, 3)),
            (Likelihood::Squares, Problem::kinked(design(), Kinked::SQUARES, &y)),
        ] {
            let problem =
                Spread { likelihood, intercept: true, regulariser: Regulariser::new(Penalty::L2) };
            let fit = problem
                .solve(&cut.blocks(), |_| at, None, &Control::default().memory(memory))
                .unwrap();
            assert_eq!(fit.status, Status::Optimal);
            assert!(whole.unwrap().certify(at, &fit.model).unwrap().reaches(1e-6));
        }
    }
}

#[test]
fn a_cluster_that_stops_answering_is_an_error() {
    struct Failing<'a>(Vec<Block<'a>>, AtomicUsize);
    impl Cluster for Failing<'_> {
        fn ask(&self, question: &Question) -> Result<Answer, String> {
            if self.1.fetch_sub(1, Ordering::Relaxed) == 0 {
                Err("gone".into())
            } else {
                self.0.ask(question)
            }
        }
    }
    let x = Matrix::from_rows(&Vec::from_iter((0..30).map(|i| [wave(i, 1.0)]))).unwrap();
    let cut = Cut::new(&x, [&Vec::from_iter((0..30).map(|i| f64::from(i % 3))), &[], &[]]);
    for answered in 0..10 {
        let found = unpenalised(Likelihood::Deviance(1.0), &Failing(cut.blocks(), answered.into()));
        assert_eq!(found.unwrap_err(), Error::Cluster("gone".into()));
    }
}
