//! Charts and pages, judged by the text that they produce.

use dualfit_plot::{Axis, Chart, Grid, Page, Style};

fn chart() -> Chart {
    Chart::new("", Axis::linear(""), Axis::linear(""))
}

/// The value of `attribute` in each `tag`.
fn attributes<'a>(svg: &'a str, tag: &str, attribute: &str) -> Vec<&'a str> {
    let tags = svg.lines().filter(|line| line.starts_with(&format!("<{tag} ")));
    tags.filter_map(|line| line.split(&format!(" {attribute}=\"")).nth(1)?.split('"').next())
        .collect()
}

fn centres(svg: &str) -> Vec<[f64; 2]> {
    let xy = attributes(svg, "circle", "cx").into_iter().zip(attributes(svg, "circle", "cy"));
    xy.map(|(x, y)| [x, y].map(|text| text.parse().unwrap())).collect()
}

#[test]
fn text_stays_text_wherever_it_stands() {
    let text = "<b>\"R&D\"\u{1}";
    let chart = Chart::new(text, Axis::linear(text), Axis::categories(text, [text])).bars(
        0.0,
        [1.0],
        Style::series(0).label(text),
    );
    let svg = chart.to_svg();
    assert_eq!(svg.matches("&lt;b&gt;&quot;R&amp;D&quot;").count(), 5);
    assert!(!svg.contains('\u{1}'));

    let page = Page::new(text).heading(text).text(text).verbatim(text).facts([(text, text.into())]);
    let html = page.table(&[vec![text.into()], vec![text.into()]]).charts([&chart]).to_html();
    assert_eq!(html.matches("&lt;b&gt;").count(), 14);
    assert!(!html.contains("<b>"));
}

#[test]
fn a_log_axis_spaces_powers_of_ten_evenly_and_leaves_out_zero() {
    let points = [[0.0, 1e-6], [1.0, 1e-3], [2.0, 1.0], [3.0, 0.0]];
    let chart = Chart::new("", Axis::linear(""), Axis::log("")).points(points, Style::ink());
    let svg = chart.to_svg();
    let [low, middle, high] = centres(&svg)[..] else { panic!("three points are drawn") };
    assert!(high[1] < middle[1] && (low[1] + high[1] - 2.0 * middle[1]).abs() <= 2.0);
    assert!(svg.contains("\n1e-6\n") && svg.contains("\n0.01\n"));
}

#[test]
fn a_contour_of_the_distance_is_a_circle() {
    let grid = Grid::uniform([-2.0, 2.0], [-2.0, 2.0], 41);
    let radius: Vec<f64> = grid.points().iter().map(|[x, y]| x.hypot(*y)).collect();
    let inside: Vec<f64> = radius.iter().map(|r| -r).collect();
    let svg = chart()
        .contour(&grid, &inside, -1.0, Style::series(0))
        .points([[0.0, 0.0], [1.0, 1.0]], Style::ink())
        .to_svg();
    let [origin, unit] = centres(&svg)[..] else { panic!("two points are drawn") };
    let curve = svg.lines().find(|line| line.contains("#0072B2")).unwrap();
    let vertices: Vec<_> = attributes(curve, "polyline", "points")[0].split_whitespace().collect();
    assert!(vertices.len() > 40);
    for vertex in vertices {
        let at: Vec<f64> = vertex.split(',').map(|text| text.parse().unwrap()).collect();
        let [x, y] = [0, 1].map(|k| (at[k] - origin[k]) / (unit[k] - origin[k]));
        assert!((x.hypot(y) - 1.0).abs() < 0.01, "({x}, {y})");
    }
}

#[test]
fn ticks_on_timestamps_have_labels_of_their_own() {
    let svg = chart().points([[1.7e9, 0.0], [1.7e9 + 4.0, 1.0]], Style::ink()).to_svg();
    assert!(svg.contains("\n1.7e9\n") && svg.contains("\n1.700000002e9\n"));
}

#[test]
fn degenerate_data_gives_a_small_well_formed_chart() {
    let odd = [0.0, 5.0, -1e308, 1e308, 5e-324, f64::NAN, f64::INFINITY];
    for axis in [Axis::linear(""), Axis::log(""), Axis::count(""), Axis::categories("", [""; 0])] {
        for (a, b) in odd.iter().flat_map(|&a| odd.map(|b| (a, b))) {
            let (points, values) = ([[a, b], [b, a]], [a, b, b, a]);
            let empty = Chart::new("", axis.clone(), axis.clone());
            let mut charts = vec![
                empty.clone().line(points, Style::ink()).spots(&points, &values),
                empty.clone().bars(a, [b], Style::ink()),
            ];
            for grid in [0, 1, 2, 3].map(|count| Grid::around(&points, count)) {
                charts.push(empty.clone().heat(&grid, &values).regions(&grid, &values));
                charts.push(empty.clone().cells(&grid, &values).regions(&grid, &[]));
            }
            for svg in charts.iter().map(Chart::to_svg) {
                assert!(svg.ends_with("</svg>\n") && svg.len() < 20_000, "{a} {b}");
                assert!(!svg.contains("NaN") && !svg.contains("inf"), "{a} {b}: {svg}");
            }
        }
    }
}
