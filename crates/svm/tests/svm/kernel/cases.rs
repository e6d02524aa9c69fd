//! Small inputs on which SVM solvers often go wrong, with optima from 100-digit arithmetic.

use dualfit_svm::{Certificate, Error, Fit, HardMargin, Kernel, Matrix, Status, Svc, Svr, Targets};
use serde_json::Value;

use super::{FIXTURES, assert_close, json, read};

struct Case {
    x: Matrix,
    y: Vec<f64>,
    weights: Option<Vec<f64>>,
    params: Value,
    expect: Value,
}

impl Case {
    fn load(name: &str) -> Self {
        let text = std::fs::read_to_string(format!("{FIXTURES}/cases/{name}/data.csv")).unwrap();
        let mut lines = text.lines().map(|line| line.split(','));
        let header: Vec<_> = lines.next().unwrap().collect();
        let rows: Vec<Vec<f64>> =
            lines.map(|cells| cells.map(|cell| cell.parse().unwrap()).collect()).collect();
        let column = |name| {
            header.iter().position(|h| *h == name).map(|j| rows.iter().map(|row| row[j]).collect())
        };
        let features = header.iter().filter(|name| name.starts_with('x')).count();
        let x = Matrix::from_rows(&rows.iter().map(|row| &row[..features]).collect::<Vec<_>>())
            .unwrap();
        let case = json(&format!("cases/{name}/case.json"));
        let (params, expect) = (case["params"].clone(), case["expect"].clone());
        Self { x, y: column("y").unwrap(), weights: column("weight"), params, expect }
    }

    fn number(&self, name: &str) -> f64 {
        read(&self.params[name])
    }

    fn kernel(&self) -> Kernel {
        match self.params["kernel"].as_str() {
            Some("rbf") => Kernel::rbf(self.number("gamma")),
            Some("poly") => Kernel::poly(
                self.number("gamma"),
                self.number("coef0"),
                read(&self.params["degree"]),
            ),
            Some("sigmoid") => Kernel::sigmoid(self.number("gamma"), self.number("coef0")),
            _ => Kernel::Linear,
        }
    }

    fn labels(&self) -> Vec<i64> {
        self.y.iter().map(|&y| y as i64).collect()
    }

    /// Holds a fit, its recomputed certificate and its values to the expected ones.
    fn check<M>(&self, name: &str, fit: &Fit<M>, again: Certificate, values: &[f64]) {
        let allowed = self.expect.get("status").map_or(vec![Status::Optimal], read::<Vec<Status>>);
        assert!(allowed.contains(&fit.status), "{name}: {}", fit.status);
        let Some(optimum) = self.expect["objective"].as_f64() else {
            return assert_eq!((fit.certificate.dual, again.dual), (None, None), "{name}");
        };
        let tolerance = self.expect["objective_tolerance"].as_f64().unwrap_or(2e-6) * optimum;
        for Certificate { primal, dual, .. } in [fit.certificate, again] {
            assert!(
                (primal - optimum).abs() <= tolerance,
                "{name}: primal {primal}, not {optimum}"
            );
            let shortfall = optimum - dual.unwrap();
            assert!(
                (-tolerance / 10.0..=2.0 * tolerance).contains(&shortfall),
                "{name}: dual {dual:?}"
            );
        }
        assert_eq!(again.reaches(1e-6), fit.status == Status::Optimal, "{name}");
        if let Some(expected) = self.expect.get("decision") {
            assert_close(values, &read::<Vec<f64>>(expected), 0.02);
        }
    }
}

fn names(prefix: &str) -> Vec<String> {
    let entries = std::fs::read_dir(format!("{FIXTURES}/cases")).unwrap();
    let all = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let names: Vec<_> = all.filter(|name| name.starts_with(prefix)).collect();
    assert!(!names.is_empty());
    names
}

#[test]
fn classifiers_reach_the_optimum_of_every_hard_case() {
    for name in names("svc-") {
        let case = Case::load(&name);
        let (x, labels) = (case.x.view(), case.labels());
        let y = Targets { values: &labels, weights: case.weights.as_deref() };
        let fit = Svc::new(case.kernel()).c(case.number("c")).fit(x, y).unwrap();
        case.check(
            &name,
            &fit,
            fit.model.certify(x, y).unwrap(),
            fit.model.decision(x).unwrap().values(),
        );
        assert!(fit.model.expansion().support().iter().all(|&row| y.weight(row) > 0.0));
        if let Some(expected) = case.expect.get("predictions") {
            assert_eq!(fit.model.predict(x).unwrap(), read::<Vec<i64>>(expected));
        }
    }
}

#[test]
fn regressors_reach_the_optimum_of_every_hard_case() {
    for name in names("svr-") {
        let case = Case::load(&name);
        let svr = Svr::new(case.kernel()).c(case.number("c")).epsilon(case.number("epsilon"));
        let (x, fit) = (case.x.view(), svr.fit(case.x.view(), &case.y).unwrap());
        case.check(
            &name,
            &fit,
            fit.model.certify(x, &case.y).unwrap(),
            &fit.model.predict(x).unwrap(),
        );
    }
}

#[test]
fn a_thin_margin_is_found_and_meeting_hulls_are_named() {
    let case = Case::load("hard-margin-thin");
    let (x, y) = (case.x.view(), case.labels());
    let fit = HardMargin::new(Kernel::Linear).fit(x, &y).unwrap();
    case.check(
        "thin",
        &fit,
        fit.model.certify(x, &y).unwrap(),
        fit.model.decision(x).unwrap().values(),
    );

    let case = Case::load("hard-margin-infeasible");
    // A polynomial of degree 1 is the linear kernel by way of the decomposition solver.
    for kernel in [Kernel::Linear, Kernel::poly(1.0, 0.0, 1)] {
        let refusal = HardMargin::new(kernel).fit(case.x.view(), &case.labels());
        let Err(Error::Inseparable { rows }) = refusal else { panic!("{refusal:?}") };
        assert!(rows.contains(&40), "{rows:?}");
    }
}

#[test]
fn the_label_beside_probabilities_is_the_most_probable_and_rises_with_the_decision() {
    let case = Case::load("svc-proba-disagree");
    let svc = Svc::new(case.kernel()).c(case.number("c")).probability(true);
    let (x, model) = (case.x.view(), svc.fit(case.x.view(), &case.labels()).unwrap().model);
    let positive: Vec<_> =
        model.probabilities(x).unwrap().rows().map(|row| row.values()[1]).collect();
    let labels: Vec<_> = positive.iter().map(|&p| if p > 0.5 { 1 } else { -1 }).collect();
    assert_eq!(model.predict(x).unwrap(), labels);
    let mut pairs: Vec<_> =
        model.decision(x).unwrap().into_values().into_iter().zip(positive).collect();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    assert!(pairs.is_sorted_by_key(|pair| pair.1) && pairs[0].1 < pairs[pairs.len() - 1].1);
}
