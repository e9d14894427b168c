"""The six exact null models, by name on the command line."""

import csv

import pytest
from click.testing import CliRunner

import hyperjit as hj
from hyperjit.cli import main
from tests.models.examples.null import DATA

SETTINGS = {
    "erdos-renyi": "microcanonical=True",
    "random-incidence": "microcanonical=True",
    "chung-lu": "min_size=2",
    "soft-configuration": "tolerance=1e-6",
    "beta-model": "layered=False",
    "dk-series": "node_level=0",
}


def hyperjit(*words):
    run = CliRunner().invoke(main, list(map(str, words)))
    assert run.exit_code == 0, run.output


@pytest.mark.parametrize("name", SETTINGS)
def test_fit_generate_and_test(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hj.write(DATA, "data.hj")
    hyperjit("fit", name, "data.hj", "--set", SETTINGS[name], "-o", "model.json")
    hyperjit("generate", "model.json", "--seed", 0, "-o", "saved.hj")
    hyperjit("generate", name, "data.hj", "--set", SETTINGS[name], "--seed", 0, "-o", "direct.hj")
    saved, direct = hj.read("saved.hj"), hj.read("direct.hj")
    assert saved.to_lists() == direct.to_lists()
    assert saved.node_attrs["label"].tolist() == DATA.node_attrs["label"].tolist()

    options = "--null", name, "--samples", 19, "--seed", 0, "-o", "table.csv"
    hyperjit("test", "same-class-share", "data.hj", *options)
    with open("table.csv", encoding="utf-8", newline="") as file:
        found = [float(row["null_mean"] or "nan") for row in csv.DictReader(file)]
    expected = hj.null_test(DATA, hj.same_class_share, "label", null=name, samples=19, rng=0)
    assert found == pytest.approx(expected.null_mean.tolist(), nan_ok=True)
