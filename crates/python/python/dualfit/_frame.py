"""Data frames of any library, as the native module takes them."""

import sys
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from ._blocks import is_chunked
from ._bridge import Data, Floats, floats

#: Numbers; texts, and whether they were strings to begin with; or a count of lists, maps or bytes.
Column: TypeAlias = Floats | tuple[list[str | None], bool] | int
#: The capsule of an Arrow stream, or a list of each column's name and `Column`.
Frame: TypeAlias = Any

#: `Table::UNTYPED`: texts that are read as the cells of a CSV file are.
_UNTYPED = {"dualfit:untyped": ""}
#: From here on a float stands for several integers.
_EXACT = 2**53


def is_pandas(data: Data) -> bool:
    return hasattr(data, "iloc") and hasattr(data, "columns") and not is_chunked(data)


def is_frame(data: Data) -> bool:
    is_stream = hasattr(data, "__arrow_c_stream__") and getattr(data, "ndim", 2) == 2
    return is_stream or is_pandas(data)


def export(frame: Data) -> Frame:
    """The frame's columns. The index of pandas is not among them."""
    if not is_frame(frame):
        raise TypeError(
            "the data must be a frame of pandas, polars or pyarrow, or have `__arrow_c_stream__`, "
            f"and is a {type(frame).__name__}"
        )
    pl = sys.modules.get("polars")
    if pl and isinstance(frame, pl.DataFrame):
        kinds = ((name, kind, _standard(pl, kind)) for name, kind in frame.schema.items())
        odd = {name: standard for name, kind, standard in kinds if standard != kind}
        frame = frame.cast(odd) if odd else frame
    if not is_pandas(frame):
        return frame.__arrow_c_stream__()
    # The stream of pandas itself adds the index, and fails as a whole on one odd column.
    columns = [(str(name), column) for name, column in frame.items()]
    if not columns:
        raise ValueError("the data frame has no columns")
    pa = _pyarrow()
    if pa is None:
        return [(name, _plain(column)) for name, column in columns]
    fields, arrays = zip(*(_arrow(pa, name, column) for name, column in columns), strict=True)
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields)).__arrow_c_stream__()


def _standard(pl: Any, kind: Any) -> Any:
    """A type of polars, without those that it exports in ways that are not Arrow's."""
    if isinstance(kind, pl.Struct):
        return pl.Struct({field.name: _standard(pl, field.dtype) for field in kind.fields})
    if isinstance(kind, pl.List):
        return pl.List(_standard(pl, kind.inner))
    if isinstance(kind, pl.Array):
        return pl.Array(_standard(pl, kind.inner), kind.size)
    if str(kind) in ("Int128", "UInt128"):
        return pl.Decimal(38, 0)
    return pl.Float64 if kind == pl.Null else kind


def _pyarrow() -> Any:
    try:
        import pyarrow
    except ImportError:
        return None
    return pyarrow


def _arrow(pa: Any, name: str, column: Data) -> tuple[Any, Any]:
    """A column's field and array. Values that share no type of Arrow's go as their texts."""
    # pyarrow would make one type of some mixtures, and two columns of an interval.
    kind = _kind(column)
    if kind not in ("mixed", "mixed-integer", "interval") or _is_nested(column):
        with suppress(pa.ArrowException, TypeError, ValueError, OverflowError):
            array = pa.array(column, from_pandas=True)
            return pa.field(name, array.type), array
    if _is_nested(column):
        return pa.field(name, pa.binary()), pa.nulls(len(column), pa.binary())
    texts = pa.array(_texts(column), pa.large_string())
    return pa.field(name, texts.type, metadata=_UNTYPED), texts


def _plain(column: Data) -> Column:
    """A column without the help of pyarrow."""
    if _is_nested(column):
        return len(column)
    kind, size = column.dtype.kind, getattr(column.dtype, "itemsize", 0)
    if kind in "iu" or (kind, size) == ("f", 8):
        values = floats(column.to_numpy(np.float64, na_value=np.nan))
        if kind == "f" or not (np.abs(values) >= _EXACT).any():
            return values
    return _texts(column).tolist(), _kind(column) == "string"


def _kind(column: Data) -> str:
    """What pandas makes of the values, or of the categories."""
    from pandas.api.types import infer_dtype

    return str(infer_dtype(getattr(column.dtype, "categories", column), skipna=True))


def _is_nested(column: Data) -> bool:
    if column.dtype != object:
        return False
    present = column.dropna()
    return len(present) > 0 and isinstance(
        present.iloc[0], list | tuple | set | dict | bytes | np.ndarray
    )


def _texts(column: Data) -> Any:
    """The cells as pandas writes them, and None for those that are missing."""
    return np.where(column.isna(), None, column.astype(str).to_numpy(object))
