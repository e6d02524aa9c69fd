"""Exported graphs under onnxruntime, against what dualfit itself predicts."""

import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.datasets import dump_svmlight_file, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags
from test_load import PENGUINS, ROOT, run

import dualfit

CLOSE = {"rtol": 1e-9, "atol": 1e-9}


def session(path):
    """That of a file which is valid and has only standard operators."""
    onnx.checker.check_model(path, full_check=True)
    assert {own.domain for own in onnx.load(path).opset_import} <= {"", "ai.onnx.ml"}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def outputs(graph, feed):
    return dict(zip((own.name for own in graph.get_outputs()), graph.run(None, feed)))


def cells(graph, frame):
    """A frame of strings as the graph's inputs."""

    def column(own):
        text = frame[[own.name]].to_numpy(object)
        if own.type == "tensor(string)":
            return text
        return np.where(np.isin(text, ["", "NA"]), "nan", text).astype(float)

    return {own.name: column(own) for own in graph.get_inputs()}


def read(source, sep=","):
    return pd.read_csv(source, sep=sep, dtype=str, keep_default_na=False)


def assert_file_matches(model, data, feed, path):
    """Compares each output with that of `dualfit predict`, on all rows, on one and on none."""
    run("export", model, "--onnx", path)
    graph = session(path)
    feed = cells(graph, feed) if isinstance(feed, pd.DataFrame) else {"X": feed}
    found = outputs(graph, feed)
    flags = [f"--{name}" for name in found if name != "prediction"]
    answer = json.loads(run("predict", model, data, "--json", *flags))
    expected = pd.DataFrame(answer["predictions"], columns=answer["columns"])
    for name, values in found.items():
        own = expected.filter(regex="^p_" if name == "probability" else f"^{name}").to_numpy()
        own = own[:, 0] if own.shape[1] == 1 else own
        assert values.shape == own.shape
        if values.dtype == object:
            # On a boundary, as a one-class SVM's support vectors are, rounding picks the class.
            clear = np.abs(found["decision"]).reshape(len(own), -1).max(axis=1) > 1e-12
            assert_array_equal(values[clear], own[clear])
        else:
            assert_allclose(values, own.astype(float), equal_nan=False, **CLOSE, err_msg=name)
    for rows in 0, 1:
        for name, values in outputs(graph, {k: x[:rows] for k, x in feed.items()}).items():
            assert values.shape == found[name][:rows].shape
    return found


def assert_table_matches(folder, train, new, options):
    train.to_csv(folder / "train.csv", index=False)
    new.to_csv(folder / "new.csv", index=False)
    run("fit", folder / "train.csv", *options.split(), "-o", folder / "m")
    new = folder / "new.csv"
    return assert_file_matches(folder / "m", new, read(new), folder / "m.onnx")


@pytest.fixture(scope="module")
def penguins():
    """Training rows, and later ones among which are those, gaps and unseen categories."""
    train = read(PENGUINS)[1::2]
    new = read(PENGUINS)[::3].copy()
    random = np.random.default_rng(0)
    new = new.mask(random.random(new.shape) < 0.1, "")
    new.loc[new.index[::7], ["island", "species"]] = "Atlantis"
    return train, pd.concat([new, train[:9]]).assign(year=lambda own: own.year.replace("", "2008"))


CLASSIFIERS = [
    "auto",
    "logistic --features poly:2",
    "logistic --kernel laplace --centres 20",
    "linear-svc --pca 3",
    "svc --probability",
    "svc --kernel poly --coef0 1",
    "svc --kernel sigmoid",
    "svc --kernel product --pca 4",
    "svc --centres 20",
    "nu-svc --nu 0.3 --kernel linear --probability",
    "nearest-mean",
    "lda",
    "qda --shrinkage 0.1",
    "naive-bayes",
    "perceptron",
    "mlp --hidden 4,3",
]
OTHERS = [
    "species --model hard-margin",
    "species --model one-class",
    "sex --model logistic --threshold 0.2 --positive-class female",
    "sex --model svc --threshold 0.7 --positive-class male",
    "sex --model linear-svc --cost FP=1,FN=9 --positive-class female",
    "sex --model auto",
    "sex --model lda",
    "body_mass_g --model auto",
    "body_mass_g --model ols --scale minmax",
    "body_mass_g --model lasso --alpha 1e9",
    "body_mass_g --model kernel-ridge --kernel laplace",
    "body_mass_g --model kernel-ridge --kernel poly --degree 2 --scale none",
    "body_mass_g --model kernel-ridge --centres 20",
    "body_mass_g --model svr --kernel laplace",
    "body_mass_g --model nu-svr",
    "body_mass_g --model linear-svr",
    "body_mass_g --model quantile",
    "body_mass_g --model mlp --hidden 3",
    "body_mass_g --model gamma --exposure year",
    "body_mass_g,bill_depth_mm --model svr",
]


@pytest.mark.parametrize("options", [f"species --model {own}" for own in CLASSIFIERS] + OTHERS)
def test_a_table_matches_with_gaps_and_unseen_categories(tmp_path, penguins, options):
    found = assert_table_matches(tmp_path, *penguins, f"--target {options}")
    has_classes = options.startswith(("species", "sex"))
    words = ("auto", "logistic", "probability", "0.7", "mean", "da", "bayes", "mlp")
    assert ("decision" in found) == has_classes
    assert ("probability" in found) == (has_classes and any(word in options for word in words))


@pytest.mark.parametrize("name", ["svc", "svr-2-features", "logistic-4-cost", "poisson-raw"])
def test_the_model_files_of_earlier_versions_match(tmp_path, name):
    folder = ROOT / "fixtures/models"
    new = folder / ("new.tsv" if name.endswith("raw") else "new.csv")
    frame = read(new, sep="\t" if name.endswith("raw") else ",")
    assert_file_matches(folder / f"{name}.json", new, frame, tmp_path / "m.onnx")


def test_categories_are_matched_in_other_spellings(tmp_path):
    levels = ["New York", "Tromsø", "ab", "AB", "NA", "2.5", "7", "007", "True", "", "0.00001"]
    train = pd.DataFrame({"c": levels * 3 + [f"rare{k}" for k in range(120)]})
    train["y"] = np.random.default_rng(0).normal(size=len(train))
    spellings = ["NEW  YORK", " newyork\t", "New\xa0York", "TROMSØ", "tromsø", "Ab", "a b", "N/A"]
    spellings += ["Nan", "2.50", "7.0", "07", "TRUE", "RARE7", "rare", " ", "none", "-9.0", "日本"]
    spellings += ["1e-05"]
    new = pd.DataFrame({"c": levels + spellings, "key": "k"})
    options = "--target y --model ridge --categorical c --missing none,-9"
    assert_table_matches(tmp_path, train, new, options)


def test_marked_numbers_blank_identifiers_and_inner_names_are_inputs_too(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(60, 4)), columns=["t0", "t1", "X", "y"])
    frame.loc[::5, "t1"] = -999
    frame["ticket"] = [f"k{k}x" if k % 4 else "" for k in range(60)]
    assert_table_matches(tmp_path, frame, frame, "--target y --model ridge --missing=-999")
    names = [own.name for own in session(tmp_path / "m.onnx").get_inputs()]
    assert names == ["t0", "t1", "X", "ticket"]


@pytest.mark.parametrize(
    "spellings",
    [
        ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S.%f-03:30", "%Y/%m/%d %H:%M+0100", "%Y-%m-%dT%H:%M:%SZ"],
        ["%m/%d/%Y %I:%M %p", "%B %d, %Y", "%d.%m.%Y %H:%M UTC", "%b %Y", "%Y-%m", "%YQ3", "Q2 %Y"],
        ["%d/%m/%y", "%d-%b-%y %I:%M:%S%p"],
        ["%H:%M:%S", "%H:%M", "%I:%M %p", " %M:%S.%f"],
    ],
)
def test_dates_and_times_match(tmp_path, spellings):
    random = np.random.default_rng(0)
    moments = pd.to_datetime(random.uniform(-3e9, 5e9, 200), unit="s")
    if "%y" in spellings[0]:
        moments = moments[(moments.year >= 1970) & (moments.year < 2030)]
    frame = pd.DataFrame({"when": [own.strftime(random.choice(spellings)) for own in moments]})
    frame["y"] = random.normal(size=len(frame))
    frame.loc[::9, "when"] = ""
    assert_table_matches(tmp_path, frame, frame, "--target y --model ridge")
    with pytest.raises(Exception, match='column "when" has a cell'):
        session(tmp_path / "m.onnx").run(None, {"when": np.array([["next Friday"]], object)})


def test_durations_match_as_pandas_writes_them(tmp_path):
    random = np.random.default_rng(0)
    spans = [str(pd.Timedelta(seconds=round(own, 1))) for own in random.uniform(-2e5, 9e5, 60)]
    frame = pd.DataFrame({"span": [*spans, "27 days", "1 day, 2:00:00", "03:10:00", ""]})
    frame["y"] = random.normal(size=len(frame))
    assert_table_matches(tmp_path, frame, frame, "--target y --model ridge")


@pytest.mark.parametrize("kernel", ["rbf --gamma 1e-4", "laplace --gamma 0.01"])
def test_near_rows_far_from_the_origin_match(tmp_path, kernel):
    random = np.random.default_rng(0)
    stamps = 1.7e9 + random.integers(0, 3, 700) * 1e8 + random.uniform(0, 1e3, 700)
    frame = pd.DataFrame({"stamp": stamps, "y": np.sin(stamps / 100)})
    options = f"--target y --model kernel-ridge --scale none --kernel {kernel}"
    assert np.ptp(assert_table_matches(tmp_path, frame[:500], frame, options)["prediction"]) > 1


@pytest.mark.parametrize("family", ["ridge", "svr", "auto"])
def test_very_wide_sparse_rows_match(tmp_path, family):
    random = np.random.default_rng(0)
    X = np.zeros((30, 70_000))
    X[:, [3, 500, 69_999]] = random.normal(size=(30, 3))
    dump_svmlight_file(X, X.sum(axis=1), str(tmp_path / "train"), zero_based=False)
    X[::2, 77] = 0.5
    dump_svmlight_file(X, X.sum(axis=1), str(tmp_path / "new"), zero_based=False)
    run("fit", tmp_path / "train", "--model", family, "--scale", "maxabs", "-o", tmp_path / "m")
    assert_file_matches(tmp_path / "m", tmp_path / "new", X, tmp_path / "m.onnx")
    assert (tmp_path / "m.onnx").stat().st_size < 50_000


def test_a_scale_near_one_is_not_rounded_away(tmp_path):
    frame = pd.DataFrame({"x": np.tile([-1, 1], 5) * (1 + 2e-8), "y": np.tile([-1e3, 1e3], 5)})
    assert_table_matches(tmp_path, frame, frame, "--target y --model ols")


def test_a_category_of_many_levels_costs_no_square(tmp_path):
    random = np.random.default_rng(0)
    codes = random.integers(0, 1000, 4000)
    frame = pd.DataFrame({"zip": codes, "y": np.sin(codes) + random.normal(size=4000)})
    assert_table_matches(
        tmp_path, frame[:3000], frame, "--target y --categorical zip --model ridge"
    )
    assert (tmp_path / "m.onnx").stat().st_size < 1000**2


def test_a_loaded_model_exports_the_commands_file(tmp_path):
    run("fit", PENGUINS, "--target", "species", "--model", "lda", "-o", tmp_path / "m")
    run("export", tmp_path / "m", "--onnx", tmp_path / "a")
    dualfit.export_onnx(dualfit.load(tmp_path / "m"), tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    with pytest.raises(FileNotFoundError):
        dualfit.export_onnx(dualfit.load(tmp_path / "m"), tmp_path / "absent" / "b")


def assert_estimator_matches(model, X, path):
    dualfit.export_onnx(model, path)
    found, predicted = outputs(session(path), {"X": X}), model.predict(X)
    assert found["prediction"].shape == predicted.shape
    if is_regressor(model):
        assert_allclose(found["prediction"], predicted, **CLOSE)
    else:
        assert_array_equal(found["prediction"], predicted.astype(str))
    for name, method in ("decision", "decision_function"), ("probability", "predict_proba"):
        if hasattr(model, method):
            assert_allclose(found[name], getattr(model, method)(X), **CLOSE, strict=True)


EVERY = [getattr(dualfit, name) for name in dualfit.__all__]
ESTIMATORS = [own() for own in EVERY if hasattr(own, "fit") and hasattr(own, "predict")]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("model", [*ESTIMATORS, dualfit.TweedieRegressor(power=1.5)], ids=str)
def test_every_estimator_matches(tmp_path, model):
    X, y = load_iris(return_X_y=True)
    new, kinds = X + np.random.default_rng(0).normal(size=X.shape), get_tags(model).target_tags
    targets = [y, y == 1]
    if is_regressor(model):
        targets = [y + 1.0] * kinds.single_output + [X[:, :1], X[:, :2]] * kinds.multi_output
    for target in targets:
        assert_estimator_matches(model.fit(X[::3], target[::3]), new, tmp_path / "m.onnx")


@pytest.mark.parametrize(
    "options", [{"probability": True}, {"break_ties": True}, {"decision_function_shape": "ovo"}]
)
def test_an_svms_tied_votes_go_as_the_estimators_do(tmp_path, options):
    random = np.random.default_rng(0)
    X, y, new = random.normal(size=(60, 3)), np.arange(60) % 6, random.normal(size=(300, 3))
    votes = np.sort(dualfit.SVC().fit(X, y).decision_function(new).round())
    assert (votes[:, -1] == votes[:, -2]).any()
    assert_estimator_matches(dualfit.SVC(**options).fit(X, y), new, tmp_path / "m.onnx")


@pytest.mark.parametrize("kind", [dualfit.SVR, dualfit.KernelRidge])
def test_a_precomputed_kernel_takes_kernel_values(tmp_path, kind):
    X, y = load_iris(return_X_y=True)
    model = kind(kernel="precomputed").fit(X[::2] @ X[::2].T, y[::2])
    assert_estimator_matches(model, X @ X[::2].T, tmp_path / "m.onnx")


def test_what_a_graph_would_not_match_is_refused_by_name(tmp_path):
    class Shifted(dualfit.Ridge):
        def predict(self, X):
            return super().predict(X) + 1

    (X, y), path = load_iris(return_X_y=True), tmp_path / "m.onnx"
    with pytest.raises(ValueError, match="Shifted: its predict"):
        dualfit.export_onnx(Shifted().fit(X, y), path)
    with pytest.raises(ValueError, match="SVC: .* kernel"):
        dualfit.export_onnx(dualfit.SVC(kernel=lambda a, b: a @ b.T).fit(X, y), path)
    with pytest.raises(TypeError, match="Pipeline"):
        dualfit.export_onnx(make_pipeline(dualfit.Ridge()).fit(X, y), path)
    with pytest.raises(NotFittedError):
        dualfit.export_onnx(dualfit.Ridge(), path)
    assert not path.exists()


def test_a_graph_beyond_two_gibibytes_is_refused(tmp_path):
    rows, each = 600, 1000
    entries = np.ones(rows * each), np.arange(rows * each), np.arange(rows + 1) * each
    model = dualfit.SVC().fit(sparse.csr_array(entries), np.arange(rows) % 2)
    with pytest.raises(ValueError, match="less than 2048"):
        dualfit.export_onnx(model, tmp_path / "m.onnx")


def test_coefficients_that_were_set_or_made_sparse_are_the_ones_exported(tmp_path):
    X, y = load_iris(return_X_y=True)
    model = dualfit.LogisticRegression().fit(X, y)
    model.coef_, model.intercept_ = model.coef_[::-1] * [1, 0, 1, 0], [1, 2, 3]
    assert_estimator_matches(model.sparsify(), X, tmp_path / "m.onnx")


def test_a_class_of_no_weight_is_matched_or_refused(tmp_path):
    (X, y), path = load_iris(return_X_y=True), tmp_path / "m.onnx"
    assert_estimator_matches(dualfit.LogisticRegression().fit(X, y, y != 1), X, path)
    with pytest.raises(ValueError, match="SVC: .* no weight"):
        dualfit.export_onnx(dualfit.SVC().fit(X, y, y != 1), path)
