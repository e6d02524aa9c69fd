"""The examples in the documentation."""

import doctest
import re
from importlib import metadata
from pathlib import Path
from types import ModuleType

import pytest

import dualfit
from dualfit import _qp


def test_the_manuals_examples_run(capsys: pytest.CaptureFixture[str]) -> None:
    page = (Path(__file__).parents[3] / "docs/python.md").read_text(encoding="utf-8")
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})  # noqa: S102
    assert len(re.findall("^optimal", capsys.readouterr().out, re.MULTILINE)) == 2


def test_the_example_of_a_path_runs(capsys: pytest.CaptureFixture[str]) -> None:
    page = (Path(__file__).parents[3] / "docs/python-estimators.md").read_text(encoding="utf-8")
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})  # noqa: S102
    assert capsys.readouterr().out.endswith("optimal\n")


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
