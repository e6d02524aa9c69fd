//! Problems that have no optimum, and targets that a loss cannot take.

use dualfit_linear::{
    Control, Design, Error, Gamma, Matrix, Penalty, Poisson, Problem, Regulariser, Status,
    Structure, Tradeoff, Tweedie,
};

#[test]
fn a_level_with_only_zeros_has_no_optimum_unless_something_holds_it() {
    let rows = [[0.3, 0.0], [0.9, 0.0], [0.1, 0.0], [0.5, 0.0], [0.4, 1.0], [0.8, 1.0]];
    let (x, y) = (Matrix::from_rows(&rows).unwrap(), [2.0, 5.0, 1.0, 0.0, 0.0, 0.0]);
    let design = Design::new(x.view(), None, true).unwrap();
    for is_tweedie in [false, true] {
        let solve = |penalty: Penalty, structure: Structure| {
            let problem = match is_tweedie {
                true => Problem::new(&design, Tweedie::new(1.5)?, &y, None),
                false => Problem::new(&design, Poisson, &y, None),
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
fn a_target_outside_the_domain_is_named_by_its_given_row() {
    let x = Matrix::from_rows(&[[0.0], [1.0], [2.0], [3.0]]).unwrap();
    let design = Design::new(x.view(), Some(&[0.0, 1.0, 1.0, 1.0]), true).unwrap();
    let y = [-5.0, 1.0, 0.0, -1.0];
    let row = |problem: Result<Problem<'_>, Error>| match problem {
        Err(Error::Domain { row, .. }) => Some(row),
        _ => None,
    };
    assert_eq!(row(Problem::new(&design, Poisson, &y, None)), Some(3));
    assert_eq!(row(Problem::new(&design, Gamma, &y, None)), Some(2));
}
