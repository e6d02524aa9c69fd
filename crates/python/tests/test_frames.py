"""fit and tune, against the commands on the same rows."""

import io
import json
import os
import pickle
import re
import signal
import subprocess
import threading
import time
import warnings
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from test_load import BINARY, PENGUINS, ROOT, run

import dualfit

BIRDS = pd.read_csv(PENGUINS)
NUMBERS = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=list("aby"))


def saved(model, folder):
    model.save(folder / "ours.json")
    return (folder / "ours.json").read_bytes()


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("fit --target sex", {}),
        (
            (
                "fit --target body_mass_g --model lasso --alpha 3 --ignore year,sex --missing 181"
                " --bound bill_depth_mm=0.. --bound flipper_length_mm=..5 --unpenalised island"
                " --reference island=Dream --seed 4 --gap 1e-8"
            ),
            {"model": "lasso", "alpha": 3, "ignore": ["year", "sex"], "missing": 181, "seed": 4}
            | {"bound": {"bill_depth_mm": (0, None), "flipper_length_mm": (None, 5)}}
            | {"unpenalised": "island", "reference": {"island": "Dream"}, "gap": 1e-8},
        ),
        (
            (
                "fit --target sex --model logistic --class-weight male=2,female=1 --cost FP=1,FN=3"
                " --positive-class male --categorical year --no-intercept --validate"
            ),
            {"model": "logistic", "class_weight": {"male": 2, "female": 1}, "validate": True}
            | {"cost": {"FP": 1, "FN": 3}, "positive_class": "male", "categorical": ["year"]}
            | {"no_intercept": True},
        ),
        ("fit --target body_mass_g,bill_depth_mm --model ridge", {"model": "ridge"}),
        (
            (
                "tune --target species --model svc --param c=0.1,1,10 --param gamma=0.01..1:log:2"
                " --folds 3 --test 0.2"
            ),
            {"model": "svc", "param": {"c": [0.1, 1, 10], "gamma": "0.01..1:log:2"}}
            | {"folds": 3, "test": 0.2},
        ),
        (
            (
                "tune --target body_mass_g --model ridge,lasso --groups year --folds loo --one-se"
                " --search random --trials 4 --metric mae"
            ),
            {"model": ["ridge", "lasso"], "groups": "year", "folds": "loo", "one_se": True}
            | {"search": "random", "trials": 4, "metric": "mae"},
        ),
        (
            "tune --target sex --model logistic --time-ordered=year --holdout 0.3",
            {"model": "logistic", "time_ordered": "year", "holdout": 0.3},
        ),
    ],
    ids=["auto", "columns", "classes", "targets", "grid", "groups", "times"],
)
def test_a_frame_gives_the_commands_file_summary_and_warnings(tmp_path, command, options):
    verb, _, target, *_ = command.split()
    call = [BINARY, *command.split(), PENGUINS, "-o", tmp_path / "m", "--json"]
    done = subprocess.run(call, capture_output=True, text=True, check=True)
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        model = getattr(dualfit, verb)(BIRDS, target.split(","), **options)
    assert saved(model, tmp_path) == (tmp_path / "m").read_bytes()
    assert [warning.filename for warning in heard] == [__file__] * done.stderr.count("warning:")
    for key, value in json.loads(done.stdout).items():
        assert model.details_[key] == value or key == "saved" or key.endswith("seconds")


def test_every_library_gives_one_model_that_the_command_verifies_and_applies(tmp_path):
    table = pa.table(BIRDS)
    chunked = pa.concat_tables([table[:0], table[:101], table[101:]])
    frames = [BIRDS, pl.read_csv(PENGUINS, null_values="NA"), table, chunked]
    models = [dualfit.fit(frame, "species", model="logistic") for frame in frames]
    assert len({saved(model, tmp_path) for model in models}) == 1
    assert b"verified" in run("verify", tmp_path / "ours.json", PENGUINS)
    printed = run("predict", tmp_path / "ours.json", PENGUINS, "--probability")
    expected = pd.read_csv(io.BytesIO(printed)).filter(regex="^p_")
    model, names = pickle.loads(pickle.dumps(models[0])), list(BIRDS)[::-1]
    for frame in BIRDS[names], frames[1][names], chunked.select(names), table.to_reader():
        assert_allclose(model.predict_proba(frame), expected, rtol=1e-9)


def test_a_search_has_its_trials_and_settings_that_fit_takes():
    grid = {"alpha": [0.001, 0.1, 10], "l1_ratio": [1]}
    frame = NUMBERS.assign(y=NUMBERS.a + NUMBERS.y)
    tuned = dualfit.tune(frame, "y", model="elastic-net", param=grid, validate=True)
    tuned = pickle.loads(pickle.dumps(tuned))
    assert sorted(trial["params"]["alpha"] for trial in tuned.trials_) == grid["alpha"]
    best = max(tuned.trials_, key=lambda trial: trial["score"])
    assert (tuned.metric_, tuned.best_score_) == ("r2", best["score"])
    assert tuned.best_params_ == {"model": "elastic-net"} | best["params"]
    again = dualfit.fit(frame, "y", **tuned.best_params_)
    assert_array_equal(again.predict(frame), tuned.predict(frame))
    assert tuned.validation_.rows == len(frame)


@pytest.mark.parametrize("errors", [None, "HC0"])
def test_the_summary_has_the_textbooks_standard_errors(errors):
    X, y = np.c_[np.ones(60), NUMBERS[["a", "b"]]], NUMBERS.y.to_numpy()
    inverse = np.linalg.inv(X.T @ X)
    weights = inverse @ X.T @ y
    squares = (y - X @ weights) ** 2
    noise = squares if errors else squares.sum() / 57
    spread = np.sqrt(np.diag(inverse @ (X.T * noise) @ X @ inverse))
    model = dualfit.fit(NUMBERS, "y", model="ols", errors=errors)
    summary = pickle.loads(pickle.dumps(model)).summary()
    assert summary.names == ["(Intercept)", "a", "b"]
    assert_allclose([summary.params, summary.bse], [weights, spread])
    assert "Std. Error" in str(summary)
    if not errors:
        assert_allclose(summary.conf_int()[:, 1], weights + stats.t.ppf(0.975, 57) * spread)
    assert len(dualfit.fit(NUMBERS, "y", model="ridge").summary().bse) == 0


class Elements(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.found.append((tag, dict(attrs)))


def test_the_report_is_the_commands_in_a_frame_of_its_own(tmp_path):
    name = '"><script>alert(1)</script>'
    frame = NUMBERS.assign(y=NUMBERS.a + NUMBERS.y).rename(columns={"a": name})
    model = dualfit.fit(frame, "y", model="ols")
    before = saved(model, tmp_path)
    [(tag, attributes)] = Elements(model._repr_html_()).found
    assert (tag, attributes["sandbox"]) == ("iframe", None)
    model.save_report(tmp_path / "ours.html")
    page = (tmp_path / "ours.html").read_text(encoding="utf-8")
    assert attributes["srcdoc"] == page
    assert "script" not in {tag for tag, _ in Elements(page).found}
    assert saved(model, tmp_path) == before

    frame.to_csv(tmp_path / "t.csv", index=False)
    run("fit", tmp_path / "t.csv", "--model", "ols", "--report", tmp_path / "page.html")
    expected = (tmp_path / "page.html").read_text(encoding="utf-8")
    charts = [re.findall("<svg.*?</svg>", text, re.DOTALL) for text in (page, expected)]
    assert charts[0] == charts[1] != []
    assert "60 held-out rows" in page

    copy = pickle.loads(pickle.dumps(model))
    assert [tag for tag, _ in Elements(copy._repr_html_()).found] == ["pre"]
    with pytest.raises(ValueError, match="training rows"):
        copy.report()


def test_a_fit_that_stops_short_warns_and_can_be_resumed():
    with pytest.warns(ConvergenceWarning, match="iteration-limit"):
        early = dualfit.fit(BIRDS, "sex", model="logistic", c=5, ignore="year", iteration_limit=1)
    final = dualfit.fit(BIRDS, resume=early)
    direct = dualfit.fit(BIRDS, "sex", model="logistic", c=5, ignore="year")
    assert final.certificate_.primal == pytest.approx(direct.certificate_.primal, rel=2e-6)
    assert early.certificate_.primal > 1.01 * final.certificate_.primal


@pytest.mark.parametrize("command", [dualfit.fit, dualfit.tune])
def test_the_clock_and_ctrl_c_stop_long_work(command):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30_000, 8)))
    options = {"model": "svr", "c": 1e4}
    started = time.monotonic()
    with warnings.catch_warnings():
        warnings.simplefilter("error", ConvergenceWarning)
        with pytest.raises((ConvergenceWarning, TimeoutError), match="time.limit"):
            command(frame, 0, time_limit="200ms", **options)
    # The timer's thread runs only if the fit has let go of the GIL.
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        command(frame, 0, **options)
    assert time.monotonic() - started < 20


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("fit", {"alpah": 1}, 'did you mean "alpha"'),
        ("fit", {"model": "ols", "l1_ratio": 1}, "does not use `l1_ratio`"),
        ("fit", {"ignore": "--c"}, 'no column "--c"'),
        ("fit", {"model": "ridge", "errors": "hc3"}, "no standard errors"),
        ("fit", {"model": "ols", "errors": "hc0", "cluster": "a"}, "either errors or cluster"),
        ("fit", {"full_gap": True}, "`centres`"),
        ("fit", {"time_limit": -1}, "time_limit cannot be -1"),
        ("fit", {"memory": 512}, "512MiB"),
        ("fit", {"seed": -1}, "seed must be"),
        ("fit", {"gap": 0}, "gap must be"),
        ("tune", {"folds": 1}, "at least 2"),
        ("tune", {"folds": 3, "holdout": 0.2}, "either folds or holdout"),
        ("tune", {"search": "all"}, "search must be"),
    ],
)
def test_a_bad_option_is_named(command, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(dualfit, command)(NUMBERS, "y", **options)


def test_what_is_no_frame_or_no_name_is_refused(tmp_path):
    with pytest.raises(TypeError, match="ndarray"):
        dualfit.fit(NUMBERS.to_numpy(), "y")
    with pytest.raises(TypeError, match="name of a column"):
        dualfit.fit(NUMBERS, NUMBERS.y)
    with pytest.raises(ValueError, match="no rows"):
        dualfit.fit(NUMBERS[:0], "y")
    with pytest.raises(FileNotFoundError, match="absent"):
        dualfit.fit(NUMBERS, "y", model="ols").save(tmp_path / "absent/m.json")


def test_the_manuals_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs/python-frames.md").read_text(encoding="utf-8")
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})  # noqa: S102
    assert "Std. Error" in capsys.readouterr().out
