//! A pipeline, for people and as JSON.

use std::fmt::Write;

use dualfit::auto::Blend;
use dualfit::{
    Certificate, ClassScores, Cut, LossScores, Model, Note, Pipeline, Plane, Status, TargetScores,
    significant,
};
use serde_json::{Map, Value, json};

/// Rows of text as aligned columns: the first to the left, and the others to the right.
pub fn columns(rows: &[Vec<String>]) -> String {
    let rows: Vec<Vec<String>> =
        rows.iter().map(|row| row.iter().map(|cell| plain(cell)).collect()).collect();
    let width =
        |j: usize| rows.iter().filter_map(|row| row.get(j)).map(|cell| cell.chars().count()).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let mut text = String::new();
    for row in &rows {
        for (j, (cell, &width)) in row.iter().zip(&widths).enumerate() {
            let _ = if j == 0 {
                write!(text, "{cell:width$}")
            } else {
                write!(text, "  {cell:>width$}")
            };
        }
        text.push('\n');
    }
    text
}

/// A line of a summary.
pub fn line(name: &str, value: impl AsRef<str>) -> String {
    format!("{name:<10} {}\n", plain(value.as_ref()))
}

/// Users' text, without the characters that would move the cursor or drive the terminal.
pub fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// The first few names, and the number of the rest.
pub fn list(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 12;
    let shown: Vec<&str> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    let rest = names.len() - shown.len();
    shown.join(", ") + &if rest > 0 { format!(" and {rest} more") } else { String::new() }
}

/// Lines for the notes that are no warnings.
pub fn facts<'a>(notes: impl IntoIterator<Item = &'a Note>) -> String {
    notes.into_iter().filter(|note| !note.warning).map(|note| line("note", &note.text)).collect()
}

/// What was fitted, and to what.
pub fn model(pipeline: &Pipeline) -> String {
    let (training, columns) = (pipeline.training(), pipeline.columns());
    let mut text = line("model", format!("{} ({})", pipeline.family(), pipeline.settings()));
    let weights = columns.weights.map(|name| format!(", weighted by {name}")).unwrap_or_default();
    text +=
        &line("data", format!("{} rows, {} features{weights}", training.rows, training.features));
    text.extend(columns.exposure.map(|name| line("exposure", name)));
    if pipeline.targets().is_empty() {
        text.extend(columns.target.map(|target| line("target", target)));
    }
    for (target, model) in pipeline.targets().iter().zip(pipeline.model().parts()) {
        let option = |(name, value): (&String, &Value)| {
            format!("{name}={}", value.as_f64().map_or_else(|| value.to_string(), significant))
        };
        let support = support(model).map(|count| format!("{count} support vectors"));
        let own = Vec::from_iter(target.settings.iter().map(option).chain(support));
        let own = if own.is_empty() { String::new() } else { format!(" ({})", own.join(", ")) };
        text += &line("target", target.name.clone() + &own);
    }
    if !pipeline.classes().is_empty() {
        text += &line("classes", list(&pipeline.predicted_classes()));
    }
    text.extend(support(pipeline.model()).map(|count| line("support", format!("{count} vectors"))));
    text.extend(
        pipeline.model().parts().iter().filter_map(blend).map(|members| line("blend", members)),
    );
    text += &centres(pipeline);
    text.extend(threshold(pipeline).map(|rule| line("threshold", rule)));
    text.extend(pipeline.validation().map(|score| line("held out", score.to_string())));
    text
}

/// The members of `auto`, with their weights.
fn blend(model: &Model) -> Option<String> {
    let member = |(kind, weight): (_, f64)| format!("{kind} {weight:.2}");
    Some(Vec::from_iter(model.blend()?.weights().map(member)).join(", "))
}

/// The name of the positive class, if there is one.
pub fn positive_class(pipeline: &Pipeline) -> Option<&str> {
    pipeline.positive_class().map(|class| pipeline.classes()[class].as_str())
}

/// When the positive class is predicted, if a threshold decides that.
fn threshold(pipeline: &Pipeline) -> Option<String> {
    let class = positive_class(pipeline)?;
    let is_later = pipeline.predicted_classes().last() == Some(&class);
    let (rule, value) = match pipeline.cut()? {
        Cut::Probability(least) => ("its probability is at least", least),
        Cut::Decision(least) if is_later => ("the decision value is at least", least),
        Cut::Decision(least) => ("the decision value is at most", -least),
    };
    Some(format!("{class} where {rule} {}", significant(value)))
}

/// Which problem a compact model's gap is for.
pub fn centres(pipeline: &Pipeline) -> String {
    let about = |count| format!("{count}; the gap is for the problem restricted to sums over them");
    pipeline.model().centres().map(|count| line("centres", about(count))).unwrap_or_default()
}

/// The status, the two objective values and the residuals.
pub fn certificate(status: Status, certificate: &Certificate) -> String {
    let Certificate { primal, dual, kkt, .. } = certificate;
    let mut text = line("status", status.to_string()) + &line("primal", format!("{primal:.9e}"));
    text += &match dual.zip(certificate.relative_gap()) {
        Some((dual, gap)) => {
            line("dual", format!("{dual:.9e}")) + &line("gap", format!("{gap:.1e}"))
        }
        None if dual.is_some() => line("gap", "none: the point is not feasible"),
        None => line("gap", "none: there is no dual bound"),
    };
    text + &line(
        "kkt",
        format!(
            "stationarity {:.1e}, primal {:.1e}, dual {:.1e}, complementarity {:.1e}",
            kkt.stationarity, kkt.primal_feasibility, kkt.dual_feasibility, kkt.complementarity
        ),
    )
}

/// A table of a linear model's coefficients. Of more than `most` features it shows those that
/// count most once they are scaled.
pub fn coefficients(pipeline: &Pipeline, most: usize) -> String {
    /// More functions than this do not fit side by side.
    const PLANES: usize = 10;
    let (planes, scaled) = (pipeline.planes(), pipeline.model().planes());
    if planes.is_empty() || planes.len() > PLANES {
        return String::new();
    }
    let names = pipeline.feature_names();
    let mut shown = Vec::from_iter(0..names.len());
    let mut rest = String::new();
    if shown.len() > most {
        let size =
            |j: usize| scaled.iter().map(|plane| plane.coefficients[j].abs()).fold(0.0, f64::max);
        shown.retain(|&j| size(j) > 0.0);
        shown.sort_by(|&a, &b| size(b).total_cmp(&size(a)));
        rest = format!(
            "(the largest; {} of {} features have a coefficient)\n",
            shown.len(),
            names.len()
        );
        shown.truncate(most);
    }
    let row = |name: &str, value: &dyn Fn(&Plane) -> f64| -> Vec<String> {
        [name.to_owned()]
            .into_iter()
            .chain(planes.iter().map(|plane| significant(value(plane))))
            .collect()
    };
    let heads = if planes.len() == 1 { vec!["coefficient".into()] } else { pipeline.plane_names() };
    let mut rows =
        vec![[vec![String::new()], heads].concat(), row("(intercept)", &|plane| plane.intercept)];
    rows.extend(shown.iter().map(|&j| row(&names[j], &|plane| plane.coefficients[j])));
    format!("\n{}{rest}", columns(&rows))
}

/// The confusion matrix as a table with a header, unless it is too wide to read.
pub fn confusion(classes: &[ClassScores], confusion: &[Vec<f64>]) -> Option<Vec<Vec<String>>> {
    /// More classes than this do not fit across a screen.
    const SHOWN: usize = 30;
    if classes.len() > SHOWN {
        return None;
    }
    let names = || classes.iter().map(|scores| scores.class.clone());
    let head = ["true \\ predicted".into()].into_iter().chain(names()).collect();
    let row = |(name, counts): (String, &Vec<f64>)| {
        [name].into_iter().chain(counts.iter().map(|&count| significant(count))).collect()
    };
    Some(Vec::from_iter([head].into_iter().chain(names().zip(confusion).map(row))))
}

/// The names and values of the scores by a model's own loss, if it has them.
pub fn loss(scores: Option<LossScores>) -> impl Iterator<Item = (String, String)> {
    let both = |of: LossScores| [(of.metric.to_string(), of.value), ("D²".into(), of.d2)];
    scores.into_iter().flat_map(both).map(|(name, value)| (name, significant(value)))
}

/// The scores of several targets as a table with a header.
pub fn scores(targets: &[TargetScores]) -> Vec<Vec<String>> {
    let row = |of: &TargetScores| {
        let usual = [of.r2, of.mse, of.rmse, of.mae].map(significant);
        let own = loss(of.loss).map(|(_, value)| value);
        [of.target.clone()].into_iter().chain(usual).chain(own).collect()
    };
    let mut head = ["target", "R²", "MSE", "RMSE", "MAE"].map(String::from).to_vec();
    head.extend(loss(targets.first().and_then(|first| first.loss)).map(|(name, _)| name));
    Vec::from_iter([head].into_iter().chain(targets.iter().map(row)))
}

/// The entries of a JSON object.
pub fn entries(object: Value) -> Map<String, Value> {
    if let Value::Object(entries) = object { entries } else { Map::new() }
}

/// What `fit` and `inspect` both say as JSON.
pub fn json(pipeline: &Pipeline) -> Map<String, Value> {
    let training = pipeline.training();
    let mut object = entries(json!({
        "model": pipeline.family(),
        "settings": pipeline.settings().given(),
        "target": pipeline.columns().target,
        "classes": pipeline.predicted_classes(),
        "status": pipeline.status(),
        "iterations": training.iterations,
        "rows": training.rows,
        "features": training.features,
    }));
    object.extend(entries(json!(pipeline.certificate())));
    object.extend(pipeline.columns().exposure.map(|name| ("exposure".into(), name.into())));
    object.extend(positive_class(pipeline).map(|name| ("positive_class".into(), name.into())));
    object.extend(pipeline.cut().map(|cut| ("cut".into(), json!(cut))));
    object.extend(pipeline.validation().map(|score| ("validation".into(), json!(score))));
    let planes = pipeline.planes();
    let plane = if let [plane] = &planes[..] { Some(plane) } else { None };
    if pipeline.targets().is_empty() {
        object.extend(function(pipeline.model(), plane));
    } else {
        let each = pipeline.targets().iter().zip(pipeline.model().parts()).enumerate();
        let targets = each.map(|(k, (target, model))| {
            let mut settings = pipeline.settings().given();
            settings.extend(target.settings.clone());
            let mut object = entries(json!({ "target": target.name, "settings": settings }));
            object.extend(function(model, planes.get(k)));
            object
        });
        object.insert("targets".into(), targets.collect());
    }
    if planes.len() == pipeline.model().parts().len() {
        object.insert("feature_names".into(), pipeline.feature_names().into());
    }
    object
}

/// What there is to say of the model of one target, which may be a single `plane`.
fn function(model: &Model, plane: Option<&Plane>) -> Map<String, Value> {
    let support = support(model).map(|count| ("support_vectors".into(), count.into()));
    let centres = model.centres().map(|count| ("centres".into(), count.into()));
    let scale = if let Model::Glm(model) = model { model.scale() } else { None };
    let scale = scale.map(|scale| ("residual_scale".into(), scale.into()));
    let weights =
        |blend: &Blend| blend.weights().map(|(kind, w)| (kind.to_string(), json!(w))).collect();
    let blend = model.blend().map(|blend| ("blend".into(), Value::Object(weights(blend))));
    support
        .into_iter()
        .chain(centres)
        .chain(scale)
        .chain(blend)
        .chain(entries(json!(plane)))
        .collect()
}

/// The number of support vectors of an exact SVM.
fn support(model: &Model) -> Option<usize> {
    model.expansion().filter(|all| all.margins().is_none()).map(|all| all.support().len())
}
