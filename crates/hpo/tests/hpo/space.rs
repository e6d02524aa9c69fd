use dualfit_hpo::{Domain, Range, Sampler, Search, Space};

fn grid(space: &Space) -> Vec<String> {
    space.grid().unwrap().iter().map(ToString::to_string).collect()
}

#[test]
fn a_grid_is_the_product_of_the_active_parameters() {
    let space = Space::new()
        .with("kernel", Domain::choice(["rbf", "poly", "linear"]))
        .with("gamma", Range::log(0.01, 1.0).points(3))
        .when("kernel", ["rbf"])
        .with("gamma", Domain::choice([2.0]))
        .when("kernel", ["poly"])
        .with("degree", Range::integer(2, 3))
        .when("kernel", ["poly"]);
    let expected = [
        "gamma=0.01 kernel=rbf",
        "gamma=0.1 kernel=rbf",
        "gamma=1 kernel=rbf",
        "degree=2 gamma=2 kernel=poly",
        "degree=3 gamma=2 kernel=poly",
        "kernel=linear",
    ];
    assert_eq!(grid(&space), expected);
}

#[test]
fn a_grid_spreads_its_points_from_end_to_end() {
    let values = |range| grid(&Space::new().with("x", range)).join(" ").replace("x=", "");
    assert_eq!(values(Range::real(-1.0, 1.0).points(5)), "-1 -0.5 0 0.5 1");
    assert_eq!(values(Range::real(1.0, 2.0).points(1)), "1.5");
    assert_eq!(values(Range::integer(0, 100).points(3)), "0 50 100");
    assert_eq!(values(Range::integer(1, 3).points(9)), "1 2 3");
    assert_eq!(values(Range { log: true, ..Range::integer(1, 64).points(4) }), "1 4 16 64");
}

#[test]
fn a_faulty_space_is_refused_by_name() {
    let with = |domain: Domain| Space::new().with("c", domain);
    let unit = Range::real(0.0, 1.0);
    let faults = [
        (with(Range::real(2.0, 1.0).into()), "must rise"),
        (with(Range::real(0.0, f64::NAN).into()), "must rise"),
        (with(Range::log(0.0, 1.0).into()), "above 0"),
        (with(unit.points(0).into()), "not 0"),
        (with(unit.points(usize::MAX).into()), "1 to 100000"),
        (with(Domain::Choice(vec![])), "empty"),
        (with(Domain::choice([1.0, f64::INFINITY])), "inf"),
        (with(Domain::choice(["a", "a"])), "listed twice"),
        (with(unit.into()).with("c", unit), "given twice"),
        (with(unit.into()).when("kernel", ["rbf"]), "kernel=rbf"),
    ];
    for (space, words) in faults {
        let message = Search::new(space, Sampler::Random).start().unwrap_err().to_string();
        assert!(message.contains("\"c\"") && message.contains(words), "{message}");
    }
}

#[test]
fn a_huge_grid_is_refused_before_it_is_built() {
    let axis = Range::real(0.0, 1.0).points(10_000);
    let space = Space::new().with("a", axis).with("b", axis).with("c", axis);
    assert!(space.grid().unwrap_err().to_string().contains("more than 100000 points"));
}

#[test]
fn only_ends_with_an_inside_are_edges() {
    let space = Space::new()
        .with("c", Range::log(0.1, 10.0).points(3))
        .with("gamma", Domain::choice([1.0, 3.0, 2.0]))
        .with("two", Domain::choice([1.0, 2.0]))
        .with("kernel", Domain::choice(["rbf", "poly", "linear"]));
    for point in space.grid().unwrap() {
        let found: Vec<_> = space.edges(&point).map(|edge| edge.name.as_str()).collect();
        let outside = |&(name, inside): &(&str, f64)| point.real(name).unwrap() != inside;
        let expected = [("c", 1.0), ("gamma", 2.0)].into_iter().filter(outside);
        assert_eq!(found, expected.map(|(name, _)| name).collect::<Vec<_>>(), "{point}");
    }
}
