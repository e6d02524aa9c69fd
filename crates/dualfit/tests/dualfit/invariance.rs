//! Units, origins, the order of rows and weights change a fit only as the mathematics says.

use dualfit::datasets::{Pca, Scaler, Scaling};
use dualfit::regress::Ridge;
use dualfit::{
    Control, Family, KernelKind, Matrix, Model, PenaltyKind, Predicted, Settings, Status, Target,
};

use crate::hard::{Aim, Kind, NOW, Sample, assert_none, seeds};

/// Every model, each with each of its kernels, penalties and losses.
fn models() -> Vec<(Aim, String)> {
    let plain = [
        (Aim::Values, &["ols", "ridge", "lasso alpha=0.05", "elastic-net alpha=0.05", "mlp"][..]),
        (Aim::Values, &["huber", "huber penalty=l1", "quantile quantile=0.371", "linear-svr"]),
        (Aim::Values, &["ols non-negative=true", "ridge unpenalised=2"]),
        (Aim::Values, &["lasso alpha=0.05 penalty=group penalty-group=1,3"]),
        (Aim::Counts, &["poisson", "poisson penalty=none", "tweedie penalty=l1 non-negative=true"]),
        (Aim::Amounts, &["gamma penalty=group penalty-group=1,3"]),
        (Aim::Overlapping, &["linear-svc loss=squared-hinge penalty=l1"]),
        (Aim::Signal, &["basis-pursuit", "ridge"]),
        (
            Aim::Overlapping,
            &["logistic penalty=none", "logistic penalty=l1", "logistic penalty=elastic-net"],
        ),
        (Aim::Overlapping, &["logistic", "linear-svc", "linear-svc loss=squared-hinge", "qda"]),
        (
            Aim::ThreeClasses,
            &["logistic", "nearest-mean", "lda", "qda shrinkage=0.2", "naive-bayes", "mlp"],
        ),
    ];
    let kernel = [
        (Aim::Values, "kernel-ridge"),
        (Aim::Values, "svr"),
        (Aim::Values, "nu-svr nu=0.43"),
        (Aim::Overlapping, "svc c=3"),
        (Aim::Separable, "hard-margin"),
        (Aim::Separable, "nu-svc nu=0.33"),
        (Aim::Novelty, "one-class nu=0.83"),
    ];
    let plain = plain
        .into_iter()
        .flat_map(|(aim, all)| all.iter().map(move |model| (aim, model.to_string())));
    let kernels = |(aim, model)| {
        ["linear", "poly", "rbf"].map(|kernel| (aim, format!("{model} kernel={kernel}")))
    };
    plain.chain(kernel.into_iter().flat_map(kernels)).collect()
}

/// The same problem in another form.
struct Twin {
    sample: Sample,
    settings: Settings,
    /// Where the first form's rows are in this one's terms.
    rows: Matrix,
    /// Its objective and its outputs are the first form's, times a factor and plus a constant.
    objective: (f64, f64),
    outputs: (f64, f64),
}

impl Twin {
    fn of(sample: &Sample, settings: &Settings) -> Self {
        let (rows, same) = (sample.x.clone(), (1.0, 0.0));
        Self {
            sample: sample.clone(),
            settings: settings.clone(),
            rows,
            objective: same,
            outputs: same,
        }
    }

    fn with_columns(mut self, map: impl Fn(usize, f64) -> f64) -> Self {
        self.rows = map_columns(&self.rows, map);
        self.sample.x = self.rows.clone();
        self
    }

    fn with_targets(mut self, factor: f64, constant: f64) -> Option<Self> {
        let Target::Values(y) = &mut self.sample.response.target else { return None };
        y.iter_mut().for_each(|y| *y = *y * factor + constant);
        Some(Self { outputs: (factor, constant), ..self })
    }
}

fn map_columns(x: &Matrix, map: impl Fn(usize, f64) -> f64) -> Matrix {
    let values = x
        .to_dense()
        .into_values()
        .into_iter()
        .enumerate()
        .map(|(k, value)| map(k % x.ncols(), value));
    let dense = Matrix::dense(x.nrows(), x.ncols(), values.collect()).unwrap();
    if x.is_sparse() { dense.to_sparse() } else { dense }
}

fn select(sample: &Sample, rows: &[usize]) -> Sample {
    Sample { x: sample.x.select_rows(rows), response: sample.response.select(rows), ..*sample }
}

fn shuffled(sample: &Sample) -> Sample {
    let mut rows = Vec::from_iter(0..sample.x.nrows());
    rows.sort_by_key(|&i| (i + 1) * 7919 % 613);
    select(sample, &rows)
}

/// Each row as often as its weight says.
fn repeated(sample: &Sample) -> Sample {
    let rows = (0..sample.x.nrows()).flat_map(|i| vec![i; sample.weight(i) as usize]);
    let mut repeated = select(sample, &Vec::from_iter(rows));
    repeated.response.weights = None;
    repeated
}

fn outputs(model: &Model, x: &Matrix) -> Vec<f64> {
    match model.predict(x.view()).unwrap() {
        Predicted::Values(values) => values,
        Predicted::Several(values) => values.into_values(),
        _ => model.decision(x.view()).unwrap().into_values(),
    }
}

/// The largest difference, against the range of the expected values.
fn difference(found: &[f64], expected: &[f64]) -> f64 {
    assert_eq!(found.len(), expected.len());
    let largest = |values: &mut dyn Iterator<Item = f64>| values.max_by(f64::total_cmp).unwrap();
    let range = largest(&mut expected.iter().map(|e| (e - expected[0]).abs()));
    let error = largest(&mut found.iter().zip(expected).map(|(f, e)| (f - e).abs()));
    error / range.max(1e-9 * expected[0].abs()).max(f64::MIN_POSITIVE)
}

fn compare(sample: &Sample, settings: &Settings, twin: &Twin) -> Result<(), String> {
    /// The objectives have to agree to the default gap, and the outputs to its square root.
    const GAP: f64 = 1e-6;
    // A network has many minima, so what is compared is its first steps towards one.
    let is_network = settings.model == Some(Family::Mlp);
    let control = if is_network {
        Control::default().iteration_limit(5)
    } else {
        Control::default().gap(1e-10)
    };
    let fit = |sample: &Sample, settings| {
        let fit = sample.fit(settings, &control).map_err(|error| format!("refused: {error}"))?;
        let is_solved = is_network || fit.certificate.reaches(GAP);
        if is_solved {
            Ok(fit)
        } else {
            Err(format!("{} at {:.1e}", fit.status, fit.certificate.reached()))
        }
    };
    let first = fit(sample, settings)?;
    let second =
        fit(&twin.sample, &twin.settings).map_err(|fault| format!("the twin is {fault}"))?;

    let (found, (factor, constant)) = (second.certificate.primal, twin.objective);
    let expected = first.certificate.primal * factor + constant;
    if (found - expected).abs() > 2.0 * GAP * expected.abs() {
        return Err(format!("the objective is {found:e}, not {expected:e}"));
    }
    let (factor, constant) = twin.outputs;
    let expected =
        Vec::from_iter(outputs(&first.model, &sample.x).iter().map(|f| f * factor + constant));
    let error = difference(&outputs(&second.model, &twin.rows), &expected);
    if error <= GAP.sqrt() { Ok(()) } else { Err(format!("the outputs differ by {error:.1e}")) }
}

/// Compares each model's fit with those of the twins that `twins` makes of it.
fn check<T: IntoIterator<Item = Twin>>(kinds: &[Kind], twins: impl Fn(Twin) -> T) {
    let mut faults = Vec::new();
    for (seed, kind) in seeds().flat_map(|seed| kinds.iter().map(move |&kind| (seed, kind))) {
        for (aim, model) in models() {
            let sample = Sample::new(kind, aim, seed);
            let settings = sample.settings(&model);
            for (k, twin) in twins(Twin::of(&sample, &settings)).into_iter().enumerate() {
                let fault = compare(&sample, &settings, &twin).err();
                faults.extend(fault.map(|fault| {
                    format!("{model}, {aim:?}, {kind:?}, seed {seed}, twin {k}: {fault}")
                }));
            }
        }
    }
    assert_none(faults);
}

#[test]
fn the_order_of_the_rows_changes_nothing() {
    check(&[Kind::Plain, Kind::Duplicated], |twin| {
        [Twin { sample: shuffled(&twin.sample), ..twin }]
    });
}

#[test]
fn weights_act_as_repeated_or_absent_rows() {
    check(&[Kind::Plain, Kind::Duplicated], |twin| {
        twin.sample
            .response
            .weights
            .is_some()
            .then(|| Twin { sample: repeated(&twin.sample), ..twin })
    });
}

#[test]
fn the_origin_of_a_column_changes_nothing() {
    let depends_on_origin = |settings: &Settings| match (settings.model, settings.kernel) {
        (Some(Family::OneClass), Some(KernelKind::Linear)) | (Some(Family::Mlp), _) => true,
        (_, kernel) => kernel == Some(KernelKind::Poly),
    };
    check(&[Kind::Large], |twin| {
        (!depends_on_origin(&twin.settings))
            .then(|| twin.with_columns(|j, x| x + [NOW, 0.0, -NOW][j % 3]))
    });
}

/// Multiplies the L1 and L2 parts of an elastic net, and returns what their sum is multiplied by.
fn remix(settings: &mut Settings, l1: f64, l2: f64) -> f64 {
    let pure = matches!(settings.penalty, Some(PenaltyKind::L1 | PenaltyKind::Group));
    let ratio = settings.l1_ratio.unwrap_or(f64::from(pure));
    let sum = ratio * l1 + (1.0 - ratio) * l2;
    settings.l1_ratio = settings.l1_ratio.map(|ratio| ratio * l1 / sum);
    sum
}

fn scale(setting: &mut Option<f64>, factor: f64) {
    *setting = setting.map(|value| value * factor);
}

/// All columns times t, which divides w by t.
fn in_unit(twin: &Twin, t: f64) -> Option<Twin> {
    use Family::*;
    let mut twin = Twin::of(&twin.sample, &twin.settings).with_columns(|_, x| x * t);
    let settings = &mut twin.settings;
    match settings.model? {
        // Its penalty weighs the first layer against the others.
        Mlp => return None,
        _ if settings.gamma.is_some() => scale(&mut settings.gamma, t.powi(-2)),
        Ols => {}
        _ if settings.penalty == Some(PenaltyKind::None) => {}
        Ridge | KernelRidge => scale(&mut settings.alpha, t * t),
        Lasso | ElasticNet | Poisson | Gamma | Tweedie | Huber | Quantile => {
            let sum = remix(settings, t, t * t);
            scale(&mut settings.alpha, sum);
        }
        Logistic | LinearSvc | LinearSvr | Svc | Svr | NuSvr | HardMargin => {
            twin.objective.0 = remix(settings, t, t * t).recip();
            scale(&mut settings.c, twin.objective.0);
        }
        BasisPursuit => twin.objective.0 = t.recip(),
        NuSvc => twin.objective.0 = t * t,
        OneClass => (twin.objective.0, twin.outputs.0) = (t * t, t * t),
        _ => twin.objective.1 = total_weight(&twin.sample) * twin.rows.ncols() as f64 * t.ln(),
    }
    Some(twin)
}

fn total_weight(sample: &Sample) -> f64 {
    (0..sample.x.nrows()).map(|i| sample.weight(i)).sum()
}

#[test]
fn a_unit_for_all_columns_only_rescales_the_penalty() {
    check(&[Kind::Plain], |twin| [1e-9, 3e7].map(|t| in_unit(&twin, t)).into_iter().flatten());
}

#[test]
fn the_unit_of_each_column_is_nothing_to_a_model_without_a_penalty() {
    const UNITS: [f64; 3] = [3e-12, 1e14, 0.7];
    check(&[Kind::Plain, Kind::Timestamps], |twin| {
        let constant = match (twin.settings.model?, twin.settings.penalty) {
            (Family::Ols, _) | (_, Some(PenaltyKind::None)) => 0.0,
            (Family::Lda | Family::Qda | Family::NaiveBayes, _) => {
                total_weight(&twin.sample) * UNITS.iter().product::<f64>().ln()
            }
            _ => return None,
        };
        Some(Twin { objective: (1.0, constant), ..twin.with_columns(|j, x| x * UNITS[j]) })
    });
}

/// The power of a model with a log link.
fn power(settings: &Settings) -> Option<f64> {
    match settings.model? {
        Family::Poisson => Some(1.0),
        Family::Gamma => Some(2.0),
        _ => settings.power,
    }
}

/// The target times t, which multiplies w by t, or under a log link moves the intercept.
fn target_in_unit(twin: &Twin, t: f64) -> Option<Twin> {
    let mut twin = Twin::of(&twin.sample, &twin.settings).with_targets(t, 0.0)?;
    let settings = &mut twin.settings;
    if let Some(power) = power(settings) {
        twin.objective.0 = t.powf(2.0 - power);
        scale(&mut settings.alpha, twin.objective.0);
        return Some(twin);
    }
    let sum = match settings.model? {
        Family::Lasso | Family::ElasticNet | Family::Huber => remix(settings, t, 1.0),
        Family::Quantile => remix(settings, 1.0, t.recip()),
        _ => 1.0,
    };
    scale(&mut settings.alpha, sum);
    scale(&mut settings.delta, t);
    scale(&mut settings.c, t);
    scale(&mut settings.epsilon, t);
    twin.objective.0 = match settings.model? {
        Family::Mlp => 1.0,
        Family::BasisPursuit | Family::Quantile => t,
        _ => t * t,
    };
    Some(twin)
}

#[test]
fn the_unit_and_origin_of_the_target_pass_to_the_predictions() {
    check(&[Kind::Plain], |twin| {
        let has_origin = power(&twin.settings).is_some();
        [
            target_in_unit(&twin, 1e-9),
            target_in_unit(&twin, 3e7),
            twin.with_targets(1.0, 1e5).filter(|_| !has_origin),
        ]
        .into_iter()
        .flatten()
    });
}

#[test]
fn a_perceptron_separates_in_any_unit_and_order() {
    for seed in seeds() {
        let sample = Sample::new(Kind::Plain, Aim::Separable, seed);
        let (centred, settings) =
            (|_, x: f64| x - 1.0, sample.settings("perceptron no-intercept=true"));
        let fit = |sample: &Sample, t: f64| {
            let sample =
                Sample { x: map_columns(&sample.x, |j, x| t * centred(j, x)), ..sample.clone() };
            let fit = sample.fit(&settings, &Control::default()).unwrap();
            (fit.status, Vec::from_iter(outputs(&fit.model, &sample.x).iter().map(|f| f / (t * t))))
        };
        let (status, scores) = fit(&sample, 1.0);
        assert!([1e-9, 3e7].iter().all(|&t| difference(&fit(&sample, t).1, &scores) < 1e-9));
        if status == Status::Stationary {
            assert_eq!(
                [shuffled(&sample), repeated(&sample)].map(|other| fit(&other, 1.0).0),
                [status; 2]
            );
        }
    }
}

/// Shapes on both sides of the order 128, at which the decompositions change their method.
const SHAPES: [(usize, usize); 3] = [(40, 6), (200, 140), (150, 200)];
const UNITS: [f64; 3] = [1e-12, 1e-5, 3e9];

#[test]
fn scaled_columns_forget_their_units_and_origins() {
    for (seed, scaling) in
        seeds().flat_map(|seed| [Scaling::Standard, Scaling::MinMax].map(|s| (seed, s)))
    {
        let sample = Sample::new(Kind::Large, Aim::Novelty, seed);
        let scaled = |sample: &Sample, rows: &Matrix| {
            let scaler = Scaler::fit(scaling, sample.x.view(), sample.response.weights.as_deref());
            scaler.unwrap().transform(rows.view()).unwrap().into_values()
        };
        let expected = scaled(&sample, &sample.x);
        let moved =
            Sample { x: map_columns(&sample.x, |j, x| (x + NOW) * UNITS[j]), ..sample.clone() };
        assert!(difference(&scaled(&moved, &moved.x), &expected) < 1e-9);
        for other in [shuffled(&sample), repeated(&sample)] {
            assert!(difference(&scaled(&other, &sample.x), &expected) < 1e-14);
        }
    }
}

#[test]
fn principal_components_follow_the_unit_and_nothing_else() {
    for (seed, (n, d)) in seeds().flat_map(|seed| SHAPES.map(|shape| (seed, shape))) {
        let sample = Sample::of_shape(Kind::Large, Aim::Novelty, seed, n, d);
        let scores = |sample: &Sample, rows: &Matrix, t: f64| {
            let pca = Pca::fit(sample.x.view(), d.min(n) / 2, sample.response.weights.as_deref());
            let scores = pca.unwrap().transform(rows.view()).unwrap();
            Vec::from_iter(scores.values().iter().map(|score| score / t))
        };
        let expected = scores(&sample, &sample.x, 1.0);
        for (t, shift) in UNITS.map(|t| (t, 0.0)).into_iter().chain([(1.0, NOW)]) {
            let moved =
                Sample { x: map_columns(&sample.x, |_, x| x * t + shift), ..sample.clone() };
            let error = difference(&scores(&moved, &moved.x, t), &expected);
            let allowed = if shift > 0.0 { 1e-6 } else { 1e-10 };
            assert!(error < allowed, "seed {seed}, {n} by {d}, unit {t:e}: {error:e}");
        }
        for other in [shuffled(&sample), repeated(&sample)] {
            assert!(difference(&scores(&other, &sample.x, 1.0), &expected) < 1e-10);
        }
    }
}

#[test]
fn leave_one_out_errors_follow_the_target_and_nothing_else() {
    for (seed, (n, d)) in seeds().flat_map(|seed| SHAPES.map(|shape| (seed, shape))) {
        let sample = Sample::of_shape(Kind::Large, Aim::Values, seed, n, d);
        let plain = || Twin::of(&sample, &Settings::default());
        let errors = |sample: &Sample, t: f64| {
            let (y, alphas) =
                (sample.response.values().unwrap(), [1e6, 1e9].map(|alpha| alpha * t * t));
            let all =
                Ridge::new(1.0).leave_one_out(sample.x.view(), y, &alphas, &Control::default());
            Vec::from_iter(all.unwrap().iter().map(|each| each.mean_squared_error))
        };
        let expected = errors(&sample, 1.0);
        let mut twins =
            Vec::from(UNITS.map(|t| (plain().with_columns(|_, x| x * t).sample, t, 1.0)));
        twins.push((plain().with_columns(|_, x| x + NOW).sample, 1.0, 1.0));
        twins.push((plain().with_targets(1e-9, 1e-6).unwrap().sample, 1.0, 1e-18));
        twins.push((shuffled(&sample), 1.0, 1.0));
        for (k, (twin, t, factor)) in twins.iter().enumerate() {
            for (found, expected) in errors(twin, *t).iter().zip(&expected) {
                let error = (found / (factor * expected) - 1.0).abs();
                assert!(error < 1e-8, "seed {seed}, {n} by {d}, twin {k}: {error:e}");
            }
        }
    }
}
