//! Problems that have no optimum, and targets that a loss cannot take.

use dualfit_linear::{
    Control, Design, Error, Gamma, Matrix, Penalty, Poisson, Problem, Regulariser, Solution,
    Status, Structure, Tradeoff, Tweedie,
};

#[test]
fn a_level_with_only_zeros_has_no_optimum_unless_something_holds_it() {
    let rows = [[0.3, 0.0], [0.9, 0.0], [0.1, 0.0], [0.5, 0.0], [0.4, 1.0], [0.8, 1.0]];
    let (x, y) = (Matrix::from_rows(&rows).unwrap(), [2.0, 5.0, 1.0, 0.0, 0.0, 0.0]);
    let design = || Design::new(x.view(), None, true).unwrap();
    for is_tweedie in [false, true] {
        let solve = |penalty: Penalty, structure: Structure| {
            let problem = match is_tweedie {
                true => Problem::new(design(), Tweedie::new(1.5)?, &y),
                false => Problem::new(design(), Poisson, &y),
            };
            let problem = problem?.regulariser(Regulariser::new(penalty).structure(&structure))?;
            problem.solve(Tradeoff::cost(1.0), None, &Control::default())
        };
        for (penalty, structure) in [
            (Penalty::None, Structure::new()),
            (Penalty::L1, Structure::new().unpenalised(1)),
            (Penalty::None, Structure::new().bound(1, f64::NEG_INFINITY, 1.0)),
        ] {
            let found = solve(penalty, structure);
            assert!(matches!(found, Err(Error::Separated(_))), "{penalty:?}: {found:?}");
        }
        assert_eq!(solve(Penalty::L2, Structure::new()).unwrap().status, Status::Optimal);
        let held = solve(Penalty::None, Structure::new().bound(1, -3.0, 1.0)).unwrap();
        assert_eq!((held.status, held.model.coefficients[1]), (Status::Optimal, -3.0));
    }
}

#[test]
fn zeros_that_only_several_columns_single_out_have_no_optimum() {
    // The counts are 0 wherever the first column is, so it can grow while the intercept falls.
    let row = |i: u32| [f64::from(i % 2), (1.7 * f64::from(i)).sin(), (0.6 * f64::from(i)).cos()];
    let x = Matrix::from_rows(&Vec::from_iter((0..20).map(row))).unwrap();
    let y = Vec::from_iter((0..20).map(|i| f64::from(i % 2 * (1 + i % 3))));
    let design = || Design::new(x.view(), None, true).unwrap();
    for (power, non_negative) in [1.05, 1.5, 1.95].into_iter().flat_map(|p| [(p, false), (p, true)])
    {
        let regulariser =
            Regulariser::new(Penalty::None).structure(&Structure::new().non_negative(non_negative));
        let problem = Problem::new(design(), Tweedie::new(power).unwrap(), &y)
            .unwrap()
            .regulariser(regulariser)
            .unwrap();
        for limit in [5, 20, 40, 10_000] {
            match problem.solve(
                Tradeoff::cost(1.0),
                None,
                &Control::default().iteration_limit(limit),
            ) {
                Err(Error::Separated(found)) => assert_eq!(found.columns, [0]),
                other => assert!(
                    limit < 10_000 && other.unwrap().status == Status::IterationLimit,
                    "{power}"
                ),
            }
        }
    }
}

#[test]
fn a_smooth_loss_refuses_multipliers() {
    let x = Matrix::from_rows(&[[0.0], [1.0]]).unwrap();
    let design = || Design::new(x.view(), None, true).unwrap();
    let solution = Solution { multipliers: vec![0.0; 2], ..Solution::of(&[0.0], 0.0) };
    let found = Problem::new(design(), Poisson, &[1.0, 2.0])
        .unwrap()
        .certify(Tradeoff::cost(1.0), &solution);
    assert!(matches!(found, Err(Error::Mismatch(_))));
}

#[test]
fn a_target_outside_the_domain_is_named_by_its_given_row() {
    let x = Matrix::from_rows(&[[0.0], [1.0], [2.0], [3.0]]).unwrap();
    let design = || Design::new(x.view(), Some(&[0.0, 1.0, 1.0, 1.0]), true).unwrap();
    let y = [-5.0, 1.0, 0.0, -1.0];
    let row = |problem: Result<Problem<'_>, Error>| match problem {
        Err(Error::Domain { row, .. }) => Some(row),
        _ => None,
    };
    assert_eq!(row(Problem::new(design(), Poisson, &y)), Some(3));
    assert_eq!(row(Problem::new(design(), Gamma, &y)), Some(2));
}
