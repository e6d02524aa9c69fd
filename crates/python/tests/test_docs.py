"""The examples in the documentation."""

import doctest
import json
import re
from importlib import metadata
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import pytest

import dualfit
from dualfit import _qp

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    ("page", "optima"),
    [
        ("README.md", 2),
        ("docs/python.md", 2),
        ("docs/python-estimators.md", 1),
        ("docs/python-clusters.md", 1),
        ("docs/standard-errors.md", 0),
        ("docs/python-dictionaries.md", 2),
    ],
)
def test_the_manuals_examples_run(page, optima, capsys, monkeypatch, tmp_path):
    text = (ROOT / page).read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})  # noqa: S102
    assert capsys.readouterr().out.count("optimal") == optima


@pytest.mark.parametrize("module", [dualfit, _qp])
def test_the_docstrings_examples_hold(module: ModuleType) -> None:
    results = doctest.testmod(module)
    assert results.attempted > 0
    assert results.failed == 0


def test_the_package_carries_its_licences() -> None:
    files = metadata.files("dualfit") or []
    texts = {file.name: file.read_text() for file in files if file.name.startswith("LICENSE")}
    assert "Apache License" in texts["LICENSE-APACHE"]
    assert "Permission is hereby granted" in texts["LICENSE-MIT"]


def test_the_manual_unpacks_a_model_files_blocks(tmp_path):
    page = (ROOT / "docs/model-file.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})  # noqa: S102
    # Blocks of few levels, of many, and of none.
    random = np.random.default_rng(0)
    x = np.vstack([random.integers(levels, size=(66, 1000)) / 7 for levels in (9, 999, 10**9)])
    frame = pd.DataFrame(x).assign(y=random.normal(size=len(x)))
    dualfit.fit(frame, "y", model="kernel-ridge", scale="none").save(tmp_path / "model.json")
    saved = json.loads((tmp_path / "model.json").read_text())["model"]["kernel-ridge"]
    values = saved["expansion"]["rows"]["values"]
    assert len(values["blocks"]) == 4
    assert np.array_equal(names["unpack"](values), x.ravel())
