"""The guard finds the faults of arrays and frames, and what it prints is the value that it tried."""

import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from invar_inputs_numpy.arrays import array_shape
from invar_inputs_numpy.frames import frame_shape
from invar_python.engine.inputs.annotations import new_scope
from invar_python.engine.inputs.constants import Constants
from invar_python.engine.inputs.recipes import recipe_of
from invar_python.engine.inputs.rendering import Renderer
from invar_verify_hypothesis.boundaries import Boundaries
from invar_verify_hypothesis.variation import Variation
from projects import Sandbox
from verdicts import QUICK, calls_that_pass, disagreements

CASES = Path(__file__).with_name("cases")
DAYS = pd.to_datetime(["2024-01-01", "2024-03-31"])
VALUES = [
    *(np.array([1, 0], dtype=dtype) for dtype in ("?", "i1", "u8", "f2", "f4", "c16", "U", "S", "O", "M8[D]", "m8[s]")),
    *(np.array(1.5), np.ones((2, 3)), np.ones((1, 2, 2), dtype="i4")),
    *(pd.Series([1, None], dtype=dtype, name="n") for dtype in ("Int8", "Float32", "boolean", "float64", "string")),
    pd.Series([1.5, 2.0], index=DAYS),
    pd.DataFrame({"at": DAYS.tz_localize("Europe/Berlin"), "took": DAYS - DAYS[0], 0: [True, False]}),
    pd.DataFrame({"size": pd.Categorical(["S", None], ["S", "L"], ordered=True), "n": [1, 2], "text": ["a", None]}),
    pd.DataFrame({"text": pd.Series(["a", "b"], dtype=object), "lists": [[1], []]}).set_axis(
        pd.Index(["x", "x"], name="id")
    ),
]


@pytest.mark.parametrize("case", sorted(CASES.glob("*.py")), ids=lambda file: file.stem)
def test_verdicts_and_pasted_calls(case, tmp_path):
    files = {case.name: case.read_text(encoding="utf-8"), "pyproject.toml": f'{QUICK}skip_verifiers = ["mypy"]\n'}
    ran = Sandbox(tmp_path).write(files).invar("guard", "--json")
    assert disagreements(ran, case) == {}
    assert calls_that_pass(ran, case, tmp_path, PYTHONWARNINGS="ignore") == []


def assert_same(one, other):
    if isinstance(one, np.ndarray):
        np.testing.assert_array_equal(one, other, strict=True)
    else:
        (pd.testing.assert_series_equal if one.ndim == 1 else pd.testing.assert_frame_equal)(one, other)


@pytest.mark.parametrize("value", VALUES, ids=range(len(VALUES)))
def test_an_observed_value_is_rebuilt_varied_and_pasted(value):
    scope = new_scope(names={}, examples=[value])
    shape = array_shape(type(value), scope) or frame_shape(type(value), scope)
    start = recipe_of(shape, value)
    assert shape.fits(start)
    assert_same(shape.build(start), value)

    variation, sources = Variation(shape, Boundaries(Constants()), random.Random(0)), set()
    for recipe in (start, shape.simplest(), *(variation.fresh(shape) for _ in range(20))):
        source = Renderer({}).source(shape, recipe)
        try:
            built = shape.build(recipe)
        except (ValueError, FloatingPointError):  # such as 31 February, which the search discards
            continue
        assert_same(eval(source, {}), built)
        assert type(built) is type(value) and built.ndim == value.ndim
        if isinstance(value, pd.DataFrame):
            assert built.dtypes.equals(value.dtypes)
        else:
            assert built.dtype == value.dtype or value.dtype.kind in "US"
        sources.add(source)
    assert len(sources) > 3
