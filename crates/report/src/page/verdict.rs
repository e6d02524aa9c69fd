//! How good the model is, in plain words.

use dualfit::{Evaluation, HeldOutScore, Note, Provenance, Review, Scores, Skill};
use dualfit_plot::Page;

use super::{figure, percent};
use crate::{Result, describe};

pub fn add(
    page: Page,
    review: &Review<'_>,
    evaluation: &Evaluation,
    notes: &[&Note],
) -> Result<Page> {
    let (mut page, mut notes) = (page.heading("How good is it?"), notes.to_vec());
    let (pipeline, rows) = (review.pipeline(), rows(review));
    if let Scores::Novelty { inliers } = evaluation.scores {
        let share = percent(1.0 - inliers);
        page = page.lead(&format!("The model calls {share} of {rows} outliers."));
        page = page.text("There are no labels to say whether it is right.");
    } else {
        let (score, skill) = review.score()?;
        let sentence = format!("On {rows}, {}.", comparison(&score, review, evaluation));
        page = if skill == Skill::Clear {
            page.lead(&sentence)
        } else {
            // The fit's own warning says the same, and may go on to give advice.
            let words = skill.words(pipeline);
            let same = notes.iter().position(|note| note.text.contains(&words));
            let advice = same.and_then(|k| notes.remove(k).text.split_once(&words));
            let advice = advice.map_or("", |(_, advice)| advice);
            page.alert(&format!("The model {words}{advice}.")).text(&sentence)
        };
    }
    page = scores(page, evaluation).aside(&provenance(review));
    Ok(super::warnings(page, notes))
}

/// As in `344 held-out rows`.
pub fn rows(review: &Review<'_>) -> String {
    let kind = match review.provenance() {
        Provenance::HeldOut => "held-out rows",
        Provenance::Training => "training rows",
        Provenance::Other => "rows of this file",
    };
    format!("{} {kind}", review.predictions().rows.len())
}

fn provenance(review: &Review<'_>) -> String {
    let (fitted, given) = (review.pipeline().training().rows, review.dataset().rows());
    match review.provenance() {
        Provenance::HeldOut => format!(
            "Each held-out row is predicted by a fit that did not see it, and that learnt \
             everything afresh. The final model is fitted to all {fitted} rows."
        ),
        Provenance::Training => {
            "These are rows that the model was fitted to, so new rows may well score worse.".into()
        }
        Provenance::Other if fitted == given => "This file has as many rows as the training data, \
            though its values or weights differ. If these are the rows that the model was fitted \
            to, new rows may well score worse."
            .into(),
        Provenance::Other => "This file is not the training data. If it shares rows with it, \
            which a model file cannot tell, those rows flatter the model."
            .into(),
    }
}

fn comparison(found: &HeldOutScore, review: &Review<'_>, evaluation: &Evaluation) -> String {
    let HeldOutScore { score, baseline, .. } = *found;
    let (own, guess) = (percent(score), percent(baseline));
    let positive = describe::positive_class(review.pipeline()).unwrap_or("the positive class");
    match (found.metric.as_str(), &evaluation.scores) {
        ("accuracy", _) => format!(
            "the model is right {own} of the time, against {guess} for always guessing the commonest class"
        ),
        ("balanced_accuracy", _) => format!(
            "the model finds {own} of a class's rows on average, against {guess} for always guessing one class"
        ),
        ("f1", _) => format!(
            "the model's F1 is {score:.3}, against {baseline:.3} for always guessing {positive}"
        ),
        ("cost", _) => format!(
            "the model's errors cost {} a row, against {} for always guessing the cheaper class",
            figure(score),
            figure(baseline)
        ),
        ("d2", _) if score > 0.0 => {
            format!("the model's loss is {own} lower than that of guessing the best constant")
        }
        ("d2", _) => format!("D² is {}, against 0 for guessing the best constant", figure(score)),
        _ if score <= 0.0 => format!("R² is {}, against 0 for guessing the mean", figure(score)),
        (_, Scores::Regression { mae, .. }) => format!(
            "the model explains {own} of the target's variance, where guessing the mean explains \
             none. A prediction is off by {} on average",
            figure(*mae)
        ),
        _ => format!(
            "the model explains {own} of a target's variance on average, where guessing the mean explains none"
        ),
    }
}

fn scores(page: Page, evaluation: &Evaluation) -> Page {
    let own = evaluation
        .loss
        .iter()
        .flat_map(|of| [(of.metric.to_string(), of.value), ("D²".into(), of.d2)]);
    let mut facts = Vec::from_iter(own);
    let mut add =
        |name: &str, value: Option<f64>| facts.extend(value.map(|value| (name.into(), value)));
    match evaluation.scores {
        Scores::Regression { r2, rmse, mae, .. } => {
            [("R²", r2), ("RMSE", rmse), ("MAE", mae)]
                .into_iter()
                .for_each(|(name, value)| add(name, Some(value)));
        }
        Scores::Several { r2, .. } => add("mean R²", Some(r2)),
        Scores::Classification {
            accuracy,
            balanced_accuracy,
            ref positive_class,
            precision,
            recall,
            f1,
            auc,
            brier,
            cost,
            ..
        } => {
            let of = |name: &str| match positive_class {
                Some(class) => format!("{name} of {class}"),
                None => format!("mean {name}"),
            };
            add("mean cost", cost);
            add("accuracy", Some(accuracy));
            add("balanced accuracy", Some(balanced_accuracy));
            add("AUC", auc);
            add(&of("precision"), Some(precision));
            add(&of("recall"), Some(recall));
            add(&of("F1"), Some(f1));
            add("Brier score", brier);
        }
        _ => {}
    }
    let page = page.facts(facts.iter().map(|(name, value)| (name.as_str(), figure(*value))));
    match &evaluation.scores {
        Scores::Several { targets, .. } => page.table(&describe::scores(targets)),
        _ => page,
    }
}
