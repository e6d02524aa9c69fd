"""The rows of the survey, by kind of work."""

from . import (
    calls,
    classifiers,
    cluster,
    files,
    kernels,
    lasso,
    losses,
    others,
    programs,
    rust,
    searches,
    squares,
    tables,
)

KINDS = {
    "Tiny fits": calls.TINY,
    "Prediction": calls.PREDICTION,
    "Least squares and ridge": squares.CASES,
    "Lasso and elastic net": lasso.CASES,
    "Logistic regression": classifiers.LOGISTIC_CASES,
    "Linear SVMs": classifiers.SVM_CASES,
    "Other losses, penalties and bounds": losses.CASES,
    "Standard errors": losses.ERRORS,
    "Kernel SVMs": kernels.SVMS,
    "Kernel ridge and compact models": kernels.OTHERS,
    "Gaussians, networks and PCA": others.CASES,
    "Searches": searches.CASES,
    "Raw tables and the default model": tables.CASES,
    "Reading tables": files.TABLES,
    "Model files": files.MODELS,
    "Quadratic programs": programs.CASES,
    "One fit on a cluster": cluster.CASES,
    "Calls from Rust": rust.CASES,
}
CASES = {name: case for cases in KINDS.values() for name, case in cases.items()}
