"""load, against what the command line predicts from the same file."""

import io
import os
import pickle
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_iris

import dualfit

ROOT = Path(__file__).parents[3]
PENGUINS = ROOT / "fixtures/penguins.csv"
#: `cargo build` makes the default.
BINARY = os.environ.get("DUALFIT", ROOT / "target/debug/dualfit")


def run(*arguments: str | Path) -> bytes:
    return subprocess.check_output([BINARY, *arguments], stderr=subprocess.DEVNULL)


def fit_and_predict(data: Path, model: Path, options: str, outputs: str = "") -> Any:
    run("fit", data, *options.split(), "-o", model)
    return pd.read_csv(io.BytesIO(run("predict", model, data, *outputs.split())))


def test_a_frame_is_read_by_name_with_its_categories_and_gaps(tmp_path: Path) -> None:
    options = "--target species --model logistic --categorical year"
    expected = fit_and_predict(PENGUINS, tmp_path / "m", options, "--decision --probability")
    frame = pd.read_csv(PENGUINS).iloc[:, ::-1].astype({"year": float})
    model = pickle.loads(pickle.dumps(dualfit.load(tmp_path / "m")))
    assert model.certificate_.status == "optimal"
    assert list(model.classes_) == ["Adelie", "Chinstrap", "Gentoo"]
    assert_array_equal(model.predict(frame), expected["prediction"])
    assert_allclose(model.predict_proba(frame), expected.filter(regex="^p_"), rtol=1e-9)
    assert_allclose(model.decision_function(frame), expected.filter(like="decision"), rtol=1e-9)
    with pytest.warns(UserWarning, match="Atlantis"):
        model.predict(frame.assign(island="Atlantis"))
    with pytest.raises(ValueError, match="island"):
        model.predict(frame.drop(columns="island"))


@pytest.mark.parametrize("family", ["svc", "ridge", "lda", "one-class"])
def test_an_array_goes_through_the_files_scaling(tmp_path: Path, family: str) -> None:
    X, y = load_iris(return_X_y=True)
    dump_svmlight_file(X, y - 1, str(tmp_path / "iris"), zero_based=False)
    options = f"--model {family} --scale standard"
    expected = fit_and_predict(tmp_path / "iris", tmp_path / "m", options)["prediction"]
    model = dualfit.load(tmp_path / "m")
    for rows in X, sparse.csr_array(X), pd.DataFrame(X, columns=list("abcd")):
        assert_allclose(model.predict(rows), expected, rtol=1e-9)
    with pytest.raises(ValueError, match="3 features"):
        model.predict(np.ones((1, 3)))


def test_several_targets_give_a_column_each(tmp_path: Path) -> None:
    X, noise = np.random.default_rng(0).normal(size=(2, 30, 3))
    Y = X @ [[1, 0], [2, -1], [0, 3]] + noise[:, :2]
    frame = pd.DataFrame(np.c_[X, Y], columns=list("uvwab"))
    frame.to_csv(tmp_path / "t.csv", index=False)
    run("fit", tmp_path / "t.csv", "--target", "a,b", "--model", "ols", "-o", tmp_path / "m")
    model = pickle.loads(pickle.dumps(dualfit.load(tmp_path / "m")))
    design = np.c_[X, np.ones(len(X))]
    assert model.targets_ == ["a", "b"]
    for rows in X, frame:
        assert_allclose(model.predict(rows), design @ np.linalg.lstsq(design, Y)[0], atol=1e-9)


@pytest.mark.parametrize(
    ("options", "twin"),
    [
        ("gamma --alpha 0.1", dualfit.GammaRegressor(alpha=0.1)),
        ("tweedie --power 1.2 --penalty none", dualfit.TweedieRegressor(power=1.2, alpha=0)),
        ("quantile --penalty l1 --alpha 0.01", dualfit.QuantileRegressor(alpha=0.01)),
        ("huber --delta 0.5 --alpha 0.1", dualfit.HuberRegressor(delta=0.5, alpha=0.1)),
        ("linear-svr --c 1 --epsilon 0.1", dualfit.LinearSVR(epsilon=0.1)),
        ("poisson --alpha 1 --exposure t", dualfit.PoissonRegressor()),
    ],
    ids=lambda value: value.split()[0] if isinstance(value, str) else "",
)
def test_a_file_of_another_loss_predicts_as_its_estimator_does(
    tmp_path: Path, options: str, twin: Any
) -> None:
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (60, 3)), columns=list("abt"))
    frame["y"] = frame["a"] ** 2 + np.sin(100 * frame["b"]) / 2
    frame.to_csv(tmp_path / "t.csv", index=False)
    exposure = {"exposure": frame["t"]} if "exposure" in options else {}
    options = f"--target y --scale none --gap 1e-12 --model {options}"
    expected = fit_and_predict(tmp_path / "t.csv", tmp_path / "m", options)["prediction"]
    model = pickle.loads(pickle.dumps(dualfit.load(tmp_path / "m")))
    assert_allclose(model.predict(frame), expected, rtol=1e-9)
    X = frame[model.input_names_].to_numpy()
    twin.set_params(gap=1e-12).fit(X, frame["y"], **exposure)
    assert_allclose(twin.predict(X, **exposure), expected, rtol=1e-4)
    assert_allclose(model.predict(X), twin.predict(X), rtol=1e-4)


def test_a_file_that_is_no_model_is_refused_by_name(tmp_path: Path) -> None:
    with pytest.raises(ValueError, match="penguins.csv"):
        dualfit.load(PENGUINS)
    with pytest.raises(FileNotFoundError):
        dualfit.load(tmp_path / "absent")


def test_intervals_are_those_of_the_command_line(tmp_path: Path) -> None:
    options = "--target body_mass_g --model svr"
    expected = fit_and_predict(PENGUINS, tmp_path / "m", options, "--interval 0.8")
    found = dualfit.load(tmp_path / "m").predict_interval(pd.read_csv(PENGUINS), 0.8)
    assert_allclose(found, expected[["lower", "upper"]], rtol=1e-9)


@pytest.mark.parametrize("words", [("False", "True"), ("false", "true"), ("FALSE", "TRUE")])
def test_classes_that_are_written_as_booleans_are_booleans(
    tmp_path: Path, words: tuple[str, str]
) -> None:
    (tmp_path / "t.csv").write_text(
        "x,y\n" + "".join(f"{x},{words[x > 4]}\n" for x in (1, 2, 7, 9))
    )
    run("fit", tmp_path / "t.csv", "--model", "hard-margin", "-o", tmp_path / "m")
    predicted = dualfit.load(tmp_path / "m").predict([[8], [0]])
    assert (predicted.dtype, predicted.tolist()) == (bool, [True, False])


def test_a_private_file_is_saved_again_as_private(tmp_path: Path) -> None:
    run("fit", PENGUINS, "--target", "sex", "--model", "lda", "-o", tmp_path / "m")
    (tmp_path / "m").chmod(0o600)
    dualfit.load(tmp_path / "m").save(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == (tmp_path / "m").read_bytes()
    assert (tmp_path / "copy").stat().st_mode & 0o777 == 0o600
