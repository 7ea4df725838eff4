"""The examples in the docstrings of both packages give what they show."""

import doctest
import importlib
from pathlib import Path
from unittest.mock import patch

import matplotlib
import pytest
from matplotlib import pyplot

from simsvc.kernels.conversions import CONVERSIONS
from simsvc.kernels.repairs import REPAIRS

ROOT = Path(__file__).parents[1]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted([*ROOT.glob("similarities/**/*.py"), *ROOT.glob("simsvc/**/*.py")])
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_give_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("Agg")
    # An example that defines a conversion or a repair thereby registers it.
    with patch.dict(CONVERSIONS), patch.dict(REPAIRS):
        result = doctest.testmod(importlib.import_module(name), verbose=False)
    pyplot.close("all")
    assert result.attempted and not result.failed
