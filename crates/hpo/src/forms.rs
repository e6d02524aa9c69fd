//! The types that a journal abbreviates, in their text and binary forms.

use dualfit_matrix::forms;

use crate::space::Condition;
use crate::{Domain, Outcome, Parameter, Point, Score, Slope, Trial, Value};

forms! {
    [serde(untagged)] enum Value = "Value" {
        Integer => i64,
        Real => f64,
        Text => String,
    }
}

forms! {
    struct Trial = "Trial" {
        number: usize,
        point: Point,
        [serde(flatten)] outcome: Outcome,
    }
}

forms! {
    struct Score = "Score" {
        loss: f64,
        [serde(default, skip_serializing_if = "Option::is_none")] standard_error: Option<f64>,
        [serde(default, skip_serializing_if = "Option::is_none")] slope: Option<Slope>,
    }
}

forms! {
    struct Parameter = "Parameter" {
        name: String,
        domain: Domain,
        [serde(default, skip_serializing_if = "Vec::is_empty")] when: Vec<Condition>,
    }
}
