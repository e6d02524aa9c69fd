/// The least value at which the weights of the values up to it reach `mass`, among pairs of a value
/// and its weight. It is NaN if there are none.
///
/// That minimises a convex, piecewise linear function of one variable whose slope starts at −`mass`
/// and rises by each weight at its value. It takes linear time, and reorders the pairs.
///
/// ```
/// use dualfit_opt_core::weighted_quantile;
///
/// let mut kinks = [(3.0, 1.0), (1.0, 1.0), (2.0, 5.0)];
/// assert_eq!(weighted_quantile(&mut kinks, 1.0), 1.0);
/// assert_eq!(weighted_quantile(&mut kinks, 6.0), 2.0);
/// assert_eq!(weighted_quantile(&mut kinks, 6.5), 3.0);
/// ```
pub fn weighted_quantile(mut points: &mut [(f64, f64)], mut mass: f64) -> f64 {
    if points.is_empty() {
        return f64::NAN;
    }
    let mut total: f64 = points.iter().map(|point| point.1).sum();
    for attempt in 0.. {
        // With equal weights the first guess is right. Halving after that bounds the work.
        let share = if attempt == 0 { mass / total } else { 0.5 };
        let guess = ((share * points.len() as f64) as usize).min(points.len() - 1);
        let (below, &mut (value, weight), above) =
            points.select_nth_unstable_by(guess, |a, b| a.0.total_cmp(&b.0));
        total = below.iter().map(|point| point.1).sum();
        if mass <= total && !below.is_empty() {
            points = below;
        } else if mass > total + weight && !above.is_empty() {
            (points, mass) = (above, mass - total - weight);
        } else {
            return value;
        }
    }
    unreachable!("the slice gets shorter with each attempt")
}
