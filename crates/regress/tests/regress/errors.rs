//! Standard errors, against closed forms and what `xtask/record/errors.py` recorded from statsmodels.

use dualfit_regress::{
    Control, Error, Errors, Glm, GlmLoss, GlmSummary, Interval, Logistic, Matrix, Observations,
    Ols, Penalty, Ridge, Structure, Targets, Term,
};
use serde_json::{Value, from_value};

use crate::sample::{Sample, assert_close, json, numbers};

/// Checks a model's terms and 90% intervals under each kind of errors, on dense and sparse rows.
fn check(
    name: &str,
    summarise: impl Fn(&Matrix, Targets<'_>, &Value, Errors<'_>) -> (Vec<Term>, Vec<Option<Interval>>),
) {
    let record = json("recorded/errors.json");
    let x = Matrix::from_rows(&from_value::<Vec<Vec<f64>>>(record["x"].clone()).unwrap()).unwrap();
    let clusters: Vec<usize> = from_value(record["clusters"].clone()).unwrap();
    let (y, weights) = (numbers(&record[name]["y"]), numbers(&record["weights"]));
    for errors in [Errors::Classical, Errors::Hc0, Errors::Hc3, Errors::Clustered(&clusters)] {
        for x in [&x, &x.to_sparse()] {
            let (terms, intervals) = summarise(x, Targets::weighted(&y, &weights), &record, errors);
            let peer = &record[name][errors.name()];
            let estimates = terms.iter().map(|term| term.estimate.unwrap());
            let (found, p): (Vec<_>, Vec<_>) = estimates.map(|e| (e.standard_error, e.p)).unzip();
            assert_close(&found, &numbers(&peer["errors"]), 1e-6);
            if !peer["p"].is_null() {
                assert_close(&p, &numbers(&peer["p"]), 1e-5);
                let lower = Vec::from_iter(intervals.iter().map(|own| own.unwrap().lower));
                assert_close(&lower, &numbers(&peer["lower"]), 1e-6);
            }
        }
    }
}

fn glm(
    loss: GlmLoss,
    x: &Matrix,
    y: Observations<'_>,
    errors: Errors<'_>,
) -> Result<GlmSummary, Error> {
    let model = Glm::new(loss).penalty(Penalty::None).fit(x.view(), y)?.model;
    model.summary_using(x.view(), y, errors, &Control::default())
}

fn squares(sample: &Sample, errors: Errors<'_>) -> Result<Vec<Option<f64>>, Error> {
    let (x, y) = (sample.x.view(), sample.targets());
    let summary = Ols::new().fit(x, y)?.model.summary_using(x, y, errors, &Control::default())?;
    Ok(summary.terms.iter().map(|term| Some(term.estimate?.standard_error)).collect())
}

#[test]
fn least_squares_agrees_with_statsmodels() {
    check("squares", |x, y, _, errors| {
        let model = Ols::new().fit(x.view(), y).unwrap().model;
        let summary = model.summary_using(x.view(), y, errors, &Control::default()).unwrap();
        assert_eq!(summary.f_test.is_some(), errors == Errors::Classical);
        assert_eq!(summary.to_string().contains("t value"), errors == Errors::Classical);
        (summary.terms.clone(), summary.confidence_intervals(0.9).unwrap())
    });
}

#[test]
fn logistic_regression_agrees_with_statsmodels() {
    for name in ["logistic", "softmax"] {
        check(name, |x, y, _, errors| {
            let classes = Vec::from_iter(y.values.iter().map(|&y| y as u8));
            let y = Targets::weighted(&classes, y.weights.unwrap());
            let model = Logistic::new().penalty(Penalty::None).fit(x.view(), y).unwrap().model;
            let summary = model.summary_using(x.view(), y, errors, &Control::default()).unwrap();
            (summary.terms.concat(), summary.confidence_intervals(0.9).unwrap().concat())
        });
    }
}

#[test]
fn log_links_agree_with_statsmodels() {
    let tweedie = GlmLoss::Tweedie { power: 1.4 };
    for (name, loss) in
        [("poisson", GlmLoss::Poisson), ("gamma", GlmLoss::Gamma), ("tweedie", tweedie)]
    {
        check(name, |x, y, record, errors| {
            let exposure = numbers(&record["exposure"]);
            let s = glm(loss, x, Observations::exposed(y, &exposure), errors).unwrap();
            let found =
                [s.deviance, s.null_deviance, s.degrees_of_freedom, s.pearson, s.dispersion];
            for (found, peer) in found.into_iter().zip(numbers(&record[name]["fit"])) {
                assert_close(&[found], &[peer], 1e-6);
            }
            (s.terms.clone(), s.confidence_intervals(0.9).unwrap())
        });
    }
}

#[test]
fn a_saturated_poisson_model_has_the_errors_of_its_counts() {
    let (x, y) = (Matrix::from_rows(&[[0.0], [1.0]]).unwrap(), [4.0, 12.0]);
    let summary = glm(GlmLoss::Poisson, &x, (&y).into(), Errors::Classical).unwrap();
    let variances = summary.terms.iter().map(|term| term.estimate.unwrap().standard_error.powi(2));
    assert_close(&Vec::from_iter(variances), &[1.0 / 4.0, 1.0 / 4.0 + 1.0 / 12.0], 1e-6);
    assert!(summary.named(&["treated"]).to_string().contains("\ntreated "));
    assert!(glm(GlmLoss::Poisson, &x, (&y).into(), Errors::Hc0).is_err());
    let gamma = glm(GlmLoss::Gamma, &x, (&y).into(), Errors::Classical);
    assert!(matches!(gamma, Err(Error::NoDegreesOfFreedom { .. })));
}

#[test]
fn hc3_sums_the_squared_changes_from_leaving_out_each_row() {
    // The rows fill more than one panel, and one of them is all zeros.
    let sample = Sample::random(300, 3, 0.7, 1);
    assert!(sample.x.values().chunks(3).any(|row| row == [0.0; 3]));
    let fit = |s: &Sample| Ols::new().intercept(false).fit(s.x.view(), s.targets()).unwrap().model;
    let (model, rests) =
        (fit(&sample), Vec::from_iter((0..300).map(|i| fit(&sample.without_row(i)))));
    let summary =
        model.summary_using(sample.x.view(), sample.targets(), Errors::Hc3, &Control::default());
    for (j, term) in summary.unwrap().terms.iter().enumerate() {
        let sum = rests.iter().map(|rest| (rest.coefficients()[j] - term.value).powi(2)).sum();
        assert_close(&[term.estimate.unwrap().standard_error.powi(2)], &[sum], 1e-8);
    }
}

#[test]
fn a_repeated_or_shifted_column_leaves_the_other_robust_errors_alone() {
    let plain = Sample::random(50, 4, 1.0, 2).edited(|row| row[3] = 0.0);
    let hard = plain.edited(|row| (row[3], row[1]) = (3.0 * row[0], row[1] + 1e7));
    let clusters = Vec::from_iter((0..50).map(|i| i % 7));
    for errors in [Errors::Hc3, Errors::Clustered(&clusters)] {
        let [plain, hard] = [&plain, &hard].map(|sample| squares(sample, errors).unwrap());
        assert_eq!((hard[1], hard[4]), (None, None));
        assert_close(
            &[hard[2].unwrap(), hard[3].unwrap()],
            &[plain[2].unwrap(), plain[3].unwrap()],
            1e-7,
        );
    }
}

#[test]
fn errors_that_the_rows_cannot_give_are_refused() {
    let x = Matrix::from_rows(&[[0.0], [0.0], [0.0], [1.0], [0.0]]).unwrap();
    let sample =
        Sample { x, y: vec![1.0, 2.0, 4.0, 3.0, 5.0], weights: vec![0.0, 1.0, 1.0, 1.0, 1.0] };
    let refusal = |errors| squares(&sample, errors).unwrap_err().to_string();
    assert!(refusal(Errors::Hc3).contains("leverage of row 3"));
    assert!(refusal(Errors::Clustered(&[0, 1, 1, 1, 1])).contains("at least 2"));
    assert!(refusal(Errors::Clustered(&[0, 1])).contains("cluster labels"));
    assert!(squares(&sample, Errors::Hc0).is_ok());
}

#[test]
fn a_penalised_bounded_or_kinked_fit_is_refused() {
    let sample = Sample::random(30, 2, 1.0, 3);
    let (x, y) = (sample.x.view(), &Vec::from_iter(sample.y.iter().map(|y| y.abs())));
    let (poisson, bounded) = (Glm::new(GlmLoss::Poisson), Structure::new().non_negative(true));
    let summary = |settings: Glm| settings.fit(x, y).unwrap().model.summary(x, y).map(drop);
    for penalty in [Penalty::L2, Penalty::L1, Penalty::Group] {
        assert_eq!(summary(poisson.clone().penalty(penalty).alpha(0.0)), Ok(()));
    }
    let classes = Vec::from_iter((0..30).map(|i| i % 2));
    let logistic = Logistic::new().penalty(Penalty::None).structure(bounded.clone());
    for refused in [
        summary(poisson.clone()),
        summary(poisson.alpha(0.0).structure(bounded.clone())),
        summary(Glm::new(GlmLoss::Huber { delta: 1.0 }).alpha(0.0)),
        summary(Glm::new(GlmLoss::Quantile { level: 0.5 }).alpha(0.0)),
        logistic.fit(x, &classes).unwrap().model.summary(x, &classes).map(drop),
        Ols::new().structure(bounded.clone()).fit(x, y).unwrap().model.summary(x, y).map(drop),
        Ridge::new(1.0).structure(bounded).fit(x, y).unwrap().model.posterior(x, y).map(drop),
    ] {
        assert!(matches!(refused, Err(Error::WrongModel { .. })), "{refused:?}");
    }
}
