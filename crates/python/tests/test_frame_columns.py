"""The types of a frame's columns, against the same table as a file."""

import uuid
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import parquet
from test_frames import NUMBERS, saved
from test_load import run

import dualfit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ROWS = len(NUMBERS)


@pytest.fixture(params=["with pyarrow", "without pyarrow"])
def either_way(request, monkeypatch):
    """Hides pyarrow from dualfit alone, since pandas has found it already."""
    if request.param == "without pyarrow":
        monkeypatch.setattr(dualfit._frame, "_pyarrow", lambda: None)


def of_file(path, *options):
    run("fit", path, "--target", "y", "--model", "ridge", "-o", path.with_name("m"), *options)
    return path.with_name("m").read_bytes()


def every_type():
    random = np.random.default_rng(1)

    def column(value, kind):
        cells = [None if k == 0 else value(int(k)) for k in random.integers(0, 7, ROWS)]
        return pa.array(cells, kind)

    def moment(k):
        return datetime(2024, 2 * k, k, 3 * k, 30)

    kinds = {
        (lambda k: -k * k): [pa.int8(), pa.int16(), pa.int32(), pa.int64()],
        (lambda k: 250 - k * k): [pa.uint8(), pa.uint16()],
        (lambda k: 2**32 - k * k): [pa.uint32()],
        (lambda k: 2**64 - k): [pa.uint64()],
        (lambda k: k / 10): [pa.float16(), pa.float32(), pa.float64()],
        (lambda k: Decimal(-k) / 4): [pa.decimal32(5, 2), pa.decimal64(9, 2), pa.decimal128(20, 3)],
        (lambda k: Decimal(k) / 8): [pa.decimal256(50, 4)],
        (lambda k: k % 2 == 0): [pa.bool_()],
        (lambda k: "ö" * 2 * k): [pa.string(), pa.large_string(), pa.string_view()],
        (lambda k: str(k)): [pa.string(), pa.dictionary(pa.int8(), pa.string())],
        (lambda k: date(2020 + k, k, k)): [pa.date32(), pa.date64()],
        moment: [pa.timestamp("s"), pa.timestamp("ns", "Australia/Sydney")],
        (lambda k: time(3 * k, k)): [pa.time32("s"), pa.time64("us")],
        (lambda k: timedelta(hours=9 * k, seconds=k)): [pa.duration("s"), pa.duration("ns")],
        (lambda k: uuid.UUID(int=k << 100).bytes): [pa.uuid()],
        (lambda k: {"km": k * k / 3, "by": {"bus": None if k == 2 else k > 3}}): [None],
        (lambda k: None): [pa.null()],
    }
    arrays = [column(value, kind) for value, own in kinds.items() for kind in own]
    return pa.table({f"c{j}": array for j, array in enumerate(arrays)} | {"y": NUMBERS.y})


def test_arrows_types_give_the_model_of_their_parquet_file(tmp_path):
    whole = every_type()
    table = pa.concat_tables([whole[3:20], whole[20:20], whole[21:]])
    parquet.write_table(table, tmp_path / "t.parquet")
    model = dualfit.fit(table, "y", model="ridge")
    assert saved(model, tmp_path) == of_file(tmp_path / "t.parquet")
    used = {name.split(".")[0] for name in model._pipeline.columns}
    assert used == set(table.column_names[:-2])


def test_the_types_of_polars_give_the_model_of_their_parquet_file(tmp_path):
    table = every_type()
    known = [f.name for f in table.schema if f.type not in (pa.decimal256(50, 4), pa.uuid())]
    frame = pl.from_arrow(table.select(known)).with_columns(
        kind=pl.Series(list("abc") * 20, dtype=pl.Categorical),
        grade=pl.Series(list("xxyz") * 15, dtype=pl.Enum(list("zyx"))),
    )[5:]
    frame.write_parquet(tmp_path / "t.parquet")
    model = dualfit.fit(frame, "y", model="ridge")
    assert saved(model, tmp_path) == of_file(tmp_path / "t.parquet")


def test_the_types_of_pandas_give_the_model_of_their_parquet_file(tmp_path, either_way):
    k = pd.Series(np.random.default_rng(2).integers(0, 7, ROWS))
    k, days = k.where(k > 0), pd.to_timedelta(k.where(k > 0) * 41.3, "D").dt.round("s")
    frame = NUMBERS.assign(
        single=(k / 10).astype("float32"),
        masked=k.astype("Int8"),
        flag=(k > 3).astype("boolean").where(k > 1),
        digits=k.astype("Int8").astype("string"),
        level=k.map({1: "a", 2: "b", 3: "c"}).astype("category"),
        grade=k.astype("Int8").astype("category"),
        long=2**60 + k.fillna(0).astype(int),
        money=[Decimal(int(n)) / 4 for n in k.fillna(0)],
        when=pd.Timestamp("2024-01-01") + days,
        zoned=pd.Timestamp("2024-01-01", tz="Europe/Oslo") + days,
        month=(pd.Timestamp("2024-01-01") + days).dt.to_period("M"),
        wait=days,
    )
    frame.to_parquet(tmp_path / "t.parquet")
    model = dualfit.fit(frame, "y", model="ridge")
    assert saved(model, tmp_path) == of_file(tmp_path / "t.parquet")


def test_what_arrow_has_no_type_for_gives_the_model_of_its_csv_file(tmp_path, either_way):
    frame = NUMBERS.assign(
        mixed=pd.Series([1, "2", 7, None, "n/a"] * 12, dtype=object),
        words=pd.Series(["x", 2, True, 0.5] * 15, dtype=object),
        band=pd.cut(NUMBERS.a, 3),
        thin=pd.arrays.SparseArray([0, 0, 1.5] * 20),
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    model = dualfit.fit(frame, "y", model="ridge")
    assert saved(model, tmp_path) == of_file(tmp_path / "t.csv")


def test_an_index_is_no_feature(tmp_path, either_way):
    expected = saved(dualfit.fit(NUMBERS, "y", model="ols"), tmp_path)
    unnamed = NUMBERS.set_axis(NUMBERS.y.to_numpy() * 2)
    for frame in unnamed, unnamed.rename_axis("leak"), pa.table(unnamed):
        assert saved(dualfit.fit(frame, "y", model="ols"), tmp_path) == expected


def test_numbers_may_name_columns():
    frame = NUMBERS.set_axis([2, 0, 1], axis=1)
    model = dualfit.fit(frame, 1, model="ols")
    expected = dualfit.fit(NUMBERS, "y", model="ols").predict(NUMBERS)
    assert_allclose(model.predict(frame[[0, 2]]), expected)
    by_name = dualfit.fit(NUMBERS, "y", model="ols")
    assert_allclose(by_name.predict(pd.DataFrame(NUMBERS[["a", "b"]].to_numpy())), expected)


def test_lists_are_refused_by_name_unless_ignored_or_unused(either_way):
    frame = NUMBERS.assign(tags=[[1], [2, "x"]] * 30, raw=[b"\xff", None] * 30)
    with pytest.raises(ValueError, match='"raw" cannot be used.*`ignore`'):
        dualfit.fit(frame, "y", model="ols", ignore="tags")
    model = dualfit.fit(frame, "y", model="ols", ignore=["tags", "raw"])
    assert_array_equal(model.predict(frame), model.predict(NUMBERS))
    with pytest.raises(ValueError, match='"a" cannot be used'):
        model.predict(pa.table({"a": [[1.0]], "b": [1.0]}))


@pytest.mark.parametrize("classes", [[False, True], [3, 7], ["1", "2"], ["False", "True"]])
def test_classes_come_back_as_they_were_given(classes, either_way):
    frame = NUMBERS.assign(y=np.array(classes)[1 * (NUMBERS.a > 0)])
    predicted = dualfit.fit(frame, "y", model="hard-margin").predict(frame)
    assert [repr(label) for label in predicted.tolist()] == [repr(y) for y in frame.y.tolist()]


def test_every_row_is_predicted_and_a_bad_cell_is_placed(either_way):
    model = dualfit.fit(NUMBERS, "y", model="ols")
    empty = pd.DataFrame({"a": [np.nan, np.nan], "b": [None, None]})
    assert_allclose(model.predict(empty), NUMBERS.y.mean())
    odd = pl.DataFrame({"a": [None], "b": pl.Series([None], dtype=pl.Int128), "unused": [[]]})
    assert_allclose(model.predict(odd), NUMBERS.y.mean())
    assert model.predict(NUMBERS[:0]).shape == (0,)
    with pytest.raises(ValueError, match='row 2, column "b": "inf"'):
        model.predict(pd.DataFrame({"a": [1, 2], "b": [0, np.inf]}))
