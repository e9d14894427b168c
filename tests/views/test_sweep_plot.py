from itertools import product

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import hyperjit as hj


def table(**grid):
    rows = pd.DataFrame(product(*grid.values(), [0, 1, 2]), columns=[*grid, "replicate"])
    return rows.assign(q=np.arange(len(rows)) // 3 * 10.0 + rows.replicate)


def drawn(rows, **options):
    ax = hj.plot(rows, Figure().subplots(), **options)
    ax.figure.draw_without_rendering()
    return ax


def test_one_parameter_gives_the_mean_with_a_band_of_one_sd():
    ax = drawn(table(p=[0.5, 0.1], fixed=[[1, 2]]))
    assert ax.lines[0].get_xydata().tolist() == [[0.1, 11], [0.5, 1]]
    assert set(ax.collections[0].get_paths()[0].vertices[:, 1]) == {0, 2, 10, 12}
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("p", "q")


def test_two_parameters_give_a_heat_map_or_a_curve_for_each_value():
    rows = table(sizes=[{2: 5}, "$x^"], n=[10, 100, 1000])
    assert drawn(rows).images[0].get_array().tolist() == [[1, 11, 21], [31, 41, 51]]
    ax = drawn(rows, kind="curves")
    assert [line.get_label() for line in ax.lines] == ["sizes = {2: 5}", r"sizes = \$x^"]
    assert ax.get_xscale() == "log"
    assert len(drawn(rows, kind="curves", x="sizes").lines) == 3


def test_several_measures_and_failed_rows():
    rows = table(p=[1, 2]).assign(r=np.nan, error="oops")
    assert [line.get_label() for line in drawn(rows).lines] == ["q", "r"]
    assert drawn(rows, measure="r").get_ylabel() == "r"


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (pd.DataFrame({"a": [1]}), {}, "table of a sweep"),
        (table(p=[1, 2]), {"measure": "z"}, "measure must be one of 'q'"),
        (table(p=[1, 2]), {"kind": "map"}, "needs two parameters"),
        (table(a=range(5), b=range(4), c=range(4)), {}, "16 curves are too many"),
    ],
)
def test_what_cannot_be_drawn(rows, options, message):
    with pytest.raises(hj.InputError, match=message):
        drawn(rows, **options)
