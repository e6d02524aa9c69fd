"""The examples in the documentation."""

import doctest
import re
from importlib import metadata
from pathlib import Path
from types import ModuleType

import pytest

import dualfit
from dualfit import _qp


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
    text = (Path(__file__).parents[3] / page).read_text(encoding="utf-8")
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
