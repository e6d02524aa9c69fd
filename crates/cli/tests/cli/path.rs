use crate::{Sandbox, assert_close, noisy_table, number};

#[test]
fn the_lasso_path_of_one_feature_is_a_soft_threshold() {
    let sandbox = Sandbox::new();
    // With x = ±1 and y = 2x, the lasso has w = 2 − α and the optimal value 2α − α²/2.
    sandbox.write("t.csv", "x,y\n1,2\n-1,-2\n1,2\n-1,-2\n");
    let path =
        sandbox.json("path t.csv --target y --model lasso --points 3 --min-ratio 0.25 -o w.csv");
    let of = |key: &str| {
        Vec::from_iter(path["points"].as_array().unwrap().iter().map(|point| number(&point[key])))
    };
    assert_close(&of("alpha"), &[2.0, 1.0, 0.5], 1e-12);
    assert_close(&of("primal"), &[2.0, 1.5, 0.875], 1e-9);
    assert_eq!(of("nonzeros"), [0.0, 1.0, 1.0]);
    assert!(path["status"] == "optimal" && number(&path["relative_gap"]).abs() <= 1e-6);
    let last = sandbox.read("w.csv").lines().last().unwrap().to_owned();
    let (head, w) = last.rsplit_once(',').unwrap();
    assert!(head.ends_with(",1,x"), "{last}");
    assert_close(&[w.parse().unwrap()], &[1.5], 1e-9);
}

#[test]
fn a_point_of_each_path_is_the_fit_at_that_penalty() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(80));
    for (model, target) in
        [("ridge", "value"), ("elastic-net", "value"), ("logistic --penalty l1", "class")]
    {
        let data = format!("t.csv --target {target} --model {model}");
        let point = sandbox.json(&format!("path {data} --points 7"))["points"][4].take();
        let alpha = number(&point["alpha"]);
        let penalty = if target == "class" {
            format!("--c {}", 1.0 / alpha)
        } else {
            format!("--alpha {alpha}")
        };
        let fit = sandbox.json(&format!("fit {data} {penalty}"));
        assert_close(&[number(&point["primal"])], &[number(&fit["primal"])], 2e-6);
    }
}

#[test]
fn a_path_chooses_its_own_penalties() {
    let sandbox = Sandbox::new();
    sandbox.fails("path penguins.csv --target body_mass_g --alpha 1", 2, &["does not use --alpha"]);
    sandbox.fails("path penguins.csv --target body_mass_g --min-ratio 2", 2, &["min-ratio"]);
    sandbox.fails("path penguins.csv --target body_mass_g --points 4000000000", 2, &["points"]);
}

#[test]
fn the_help_offers_no_option_that_a_path_refuses() {
    let sandbox = Sandbox::new();
    let help = sandbox.ok("path --help").stdout;
    assert!(help.contains("--l1-ratio <"));
    for option in ["--c 1", "--positive-class male", "--threshold 0.3", "--cost FP=1,FN=2"] {
        let name = option.split_once(' ').unwrap().0;
        sandbox.fails(&format!("path penguins.csv --target sex {option}"), 2, &[name]);
        assert!(!help.contains(&format!("{name} <")), "{name}");
    }
}
