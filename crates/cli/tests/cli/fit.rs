use crate::{Sandbox, assert_close, noisy_table, number, numbers};

/// y = 7 + 2a − 3b exactly, with columns in very different units.
const PLANE: &str = "a,b,y\n1000,0.1,2006.7\n2000,0.5,4005.5\n4000,0.2,8006.4\n3000,0.9,6004.3\n";

#[test]
fn a_file_and_a_target_are_enough() {
    let sandbox = Sandbox::new();
    let summary = sandbox.ok("fit penguins.csv --target species -o penguins.json").stdout;
    for said in ["chose      auto", "344 rows", "Adelie, Chinstrap, Gentoo", "2 missing", "optimal"]
    {
        assert!(summary.contains(said), "{said}: {summary}");
    }
    let predicted = sandbox.ok("predict penguins.json penguins.csv");
    let table = sandbox.read("penguins.csv");
    let truth = table.lines().skip(1).map(|line| line.split(',').next().unwrap());
    assert!(truth.zip(predicted.column("prediction")).filter(|(a, b)| a == b).count() >= 340);
    let inspected = sandbox.ok("inspect penguins.json").stdout;
    assert!(inspected.contains("blend ") && inspected.contains("contains training rows"));
}

#[test]
fn json_has_every_promised_key() {
    let sandbox = Sandbox::new();
    let fit = sandbox.json("fit penguins.csv --target body_mass_g --model ridge");
    assert_eq!(
        (&fit["status"], &fit["rows"], &fit["features"]),
        (&"optimal".into(), &342.into(), &13.into())
    );
    for key in
        ["primal", "dual", "relative_gap", "iterations", "read_seconds", "fit_seconds", "intercept"]
    {
        assert!(fit[key].is_number(), "{key}");
    }
    for key in ["stationarity", "primal_feasibility", "dual_feasibility", "complementarity"] {
        assert!(fit["kkt"][key].is_number(), "{key}");
    }
    assert_eq!(numbers(&fit["coefficients"]).len(), 13);

    let network = sandbox.json("fit penguins.csv --target species --model mlp --hidden 3");
    assert_eq!(network["status"], "stationary");
    assert!(
        network.get("dual").unwrap().is_null() && network.get("relative_gap").unwrap().is_null()
    );
}

#[test]
fn coefficients_are_in_the_units_of_the_input() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", PLANE);
    for scale in ["standard", "minmax", "maxabs", "none"] {
        let fit = sandbox.json(&format!("fit t.csv --target y --model ols --scale {scale}"));
        assert_close(&numbers(&fit["coefficients"]), &[2.0, -3.0], 1e-9);
        assert_close(&[number(&fit["intercept"])], &[7.0], 1e-9);
    }
}

#[test]
fn scaling_does_not_bring_back_an_intercept() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,y\n1,3\n2,4\n3,6\n");
    let fit = sandbox.json("fit t.csv --target y --model ols --no-intercept");
    assert_eq!(number(&fit["intercept"]), 0.0);
    // Σxy / Σx².
    assert_close(&numbers(&fit["coefficients"]), &[29.0 / 14.0], 1e-14);
}

#[test]
fn standard_errors_are_in_the_units_of_the_input() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,y\n10,1\n20,3\n30,2\n40,4\n");
    // The slope is 0.08 and s² = 0.9, so its error is √(0.9/500) and the intercept's √(0.9 · 1.5).
    let summary = sandbox.ok("fit t.csv --target y --model ols").stdout;
    assert!(summary.contains("0.0424264") && summary.contains("1.16190"), "{summary}");
}

#[test]
fn unpenalised_logistic_regression_has_standard_errors() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,y,n\n0,no,30\n0,yes,10\n1,no,20\n1,yes,40\n");
    // In a 2 × 2 table the slope is the log odds ratio, ln 6, and its error √(Σ 1/count) = 0.45644.
    let fit = "fit t.csv --target y --weights n --model logistic --penalty none --gap 1e-14";
    let summary = sandbox.ok(fit).stdout;
    assert!(summary.contains("1.79176") && summary.contains("0.456435"), "{summary}");
}

#[test]
fn a_linear_svm_gives_the_plane_of_its_decision_values() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(60));
    sandbox.write("new.csv", "a,b\n0,0\n1,0\n0,1\n");
    for model in
        ["svc --kernel linear", "nu-svc --kernel linear --nu 0.7", "linear-svc", "logistic"]
    {
        let fit = sandbox
            .json(&format!("fit t.csv --target class --ignore value --model {model} -o m.json"));
        let (w, b) = (numbers(&fit["coefficients"]), number(&fit["intercept"]));
        let decision = sandbox.ok("predict m.json new.csv --decision").numbers("decision");
        assert_close(&decision, &[b, b + w[0], b + w[1]], 1e-9);
    }
}

#[test]
fn pca_comes_before_the_feature_map() {
    let sandbox = Sandbox::new();
    let fit = sandbox
        .json("fit penguins.csv --target body_mass_g --model ridge --pca 2 --features poly:2");
    assert_eq!(
        fit["feature_names"],
        serde_json::json!(["pc1", "pc2", "pc1^2", "pc1*pc2", "pc2^2"])
    );
}

#[test]
fn the_model_follows_the_target_the_shape_and_the_options() {
    let sandbox = Sandbox::new();
    sandbox.write("wide.svm", "1 1:1 50:1\n-1 2:1\n1 3:1\n-1 2:2 9:1\n");
    for (call, model) in [
        ("penguins.csv --target sex --c 2", "svc"),
        ("penguins.csv --target year --c 2", "svc"),
        ("penguins.csv --target body_mass_g --c 2", "svr"),
        ("penguins.csv --target body_mass_g --alpha 3", "ridge"),
        ("penguins.csv --target species --penalty l1", "logistic"),
        ("wide.svm", "auto"),
        ("wide.svm --probability", "auto"),
        ("wide.svm --c 2", "logistic"),
    ] {
        assert_eq!(sandbox.json(&format!("fit {call}"))["model"], model, "{call}");
    }
}

#[test]
fn svr_does_not_depend_on_the_units_of_the_target() {
    let sandbox = Sandbox::new();
    let table = |unit: f64| {
        let rows = (0..40).map(|i| format!("{i},{}\n", unit * (f64::from(i) / 5.0).sin()));
        "x,y\n".to_owned() + &rows.collect::<String>()
    };
    let predict = |unit: f64| -> Vec<f64> {
        sandbox.write("t.csv", table(unit));
        sandbox.ok("fit t.csv --target y --model svr --gap 1e-10 -o m.json");
        sandbox.ok("predict m.json t.csv").numbers("prediction").iter().map(|y| y / unit).collect()
    };
    assert_close(&predict(250_000.0), &predict(1.0), 1e-4);
    assert!(number(&sandbox.json("evaluate m.json t.csv")["r2"]) > 0.9);
}

#[test]
fn class_weights_are_row_weights() {
    let sandbox = Sandbox::new();
    // With two rows of one class and four of the other, "balanced" is 6/4 and 6/8.
    sandbox.write("t.csv", "x,y,w\n0,-1,1.5\n2,-1,1.5\n1,1,.75\n3,1,.75\n4,1,.75\n5,1,.75\n");
    let primal = |options: &str| {
        number(
            &sandbox.json(&format!("fit t.csv --target y --model logistic --scale none {options}"))
                ["primal"],
        )
    };
    let by_rows = primal("--weights w");
    assert_eq!(primal("--ignore w --class-weight balanced -o m.json"), by_rows);
    assert_eq!(primal("--ignore w --class-weight -1=1.5,+1=0.75"), by_rows);
    assert_ne!(primal("--ignore w"), by_rows);
    sandbox.ok("verify m.json t.csv");
    sandbox.fails(
        "fit penguins.csv --target sex --class-weight femal=2",
        1,
        &["did you mean \"female\""],
    );
}

#[test]
fn rows_of_weight_zero_reach_no_step_of_the_pipeline() {
    let sandbox = Sandbox::new();
    let kept = "x,kind,y,w\n1,p,a,1\n,q,a,2\n2,p,b,1\n4,q,b,1\n3,q,a,1\n5,p,b,1\n";
    sandbox.write("kept.csv", kept);
    sandbox.write("all.csv", format!("{kept}900,r,c,0\n-70,r,a,0\n"));
    let decision = |file: &str| {
        sandbox.ok(&format!("fit {file} --target y --weights w --gap 1e-12 -o m.json"));
        sandbox.ok(&format!("verify m.json {file}"));
        sandbox.ok("predict m.json kept.csv --decision").numbers("decision")
    };
    assert_close(&decision("all.csv"), &decision("kept.csv"), 1e-6);
}

#[test]
fn the_thread_count_does_not_change_the_model_file() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(1500));
    let file = |threads: usize| {
        sandbox
            .ok(&format!("fit t.csv --target class --probability --threads {threads} -o m.json"));
        sandbox.read("m.json")
    };
    assert!(file(1) == file(3));
}

#[test]
fn standard_input_is_read_like_a_file() {
    let sandbox = Sandbox::new();
    let fit = sandbox.pipe(PLANE, "fit - --target y --model ols --json -o m.json").json();
    assert_close(&numbers(&fit["coefficients"]), &[2.0, -3.0], 1e-9);
    assert_close(
        &sandbox.pipe("b;a\n1,0;0,5\n", "predict m.json -").numbers("prediction"),
        &[5.0],
        1e-9,
    );
    assert_eq!(sandbox.pipe("1 1:2\n-1 1:-2\n", "fit - --json").json()["features"], 1);
}

#[test]
fn a_precomputed_kernel_gives_the_fit_of_the_kernel_itself() {
    let sandbox = Sandbox::new();
    let rows = [(-1, -2.0), (-1, -0.5), (1, -1.0), (1, 1.0), (1, 3.0)];
    let products = |x: f64| -> String {
        rows.iter().zip(1..).map(|((_, z), j)| format!(" {j}:{}", x * z)).collect()
    };
    let gram = rows.iter().zip(1..).map(|(&(y, x), i)| format!("{y} 0:{i}{}\n", products(x)));
    sandbox.write("gram.svm", gram.collect::<String>());
    sandbox.write("plain.svm", rows.map(|(y, x)| format!("{y} 1:{x}\n")).concat());
    let primal = |call: &str| number(&sandbox.json(&format!("fit {call}"))["primal"]);
    assert_close(
        &[primal("gram.svm --kernel precomputed -o m.json")],
        &[primal("plain.svm --kernel linear")],
        2e-6,
    );
    sandbox.ok("verify m.json gram.svm");
}

#[test]
fn a_target_of_dates_is_classes_only_if_declared_so() {
    let sandbox = Sandbox::new();
    for [early, late] in [["2024-01-02", "2024-01-03"], ["01/02/2024", "01/03/2024"]] {
        sandbox.write("t.csv", format!("x,y\n1,{early}\n2,{early}\n8,{late}\n9,{late}\n"));
        for call in ["fit", "fit --model logistic", "fit --model ridge", "tune"] {
            let words = ["line 2", early, "are dates", "--categorical"];
            sandbox.fails(&format!("{call} t.csv --target y"), 1, &words);
        }
        sandbox.ok("fit t.csv --target y --categorical y -o m.json");
        assert_eq!(
            sandbox.ok("predict m.json t.csv").column("prediction"),
            [early, early, late, late]
        );
    }
}

#[test]
fn na_among_codes_like_itself_is_a_class() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,y\n1,DE\n2,DE\n5,\n8,NA\n9,NA\n");
    let run = sandbox.ok("fit t.csv --target y --model lda -o m.json");
    assert!(run.stderr.contains("\"NA\" is read as a code"), "{run:?}");
    sandbox.ok("verify m.json t.csv");
    sandbox.write("new.csv", "x,y\n8.5,NA\n");
    assert_eq!(sandbox.ok("predict m.json new.csv").column("prediction"), ["NA"]);
    assert_eq!(sandbox.json("evaluate m.json new.csv")["accuracy"], 1.0);
}
