"""`sweep`, `--stream` and `--scheduler`."""

import json
import re
from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner

import hyperjit as hj
from hyperjit.cli import main
from tests import cluster

PLAN = """
model = "HSBM.planted"
replicates = 2
seed = 3
[parameters]
class_sizes = [20, 20]
edges_by_size = {3 = 50}
[grid]
homogeneous = {from = 0.1, to = 0.4, count = 4}
[measures]
q = {measure = "modularity", tau = 1}
edges = "num-edges"
"""
MODEL = partial(hj.models.HSBM.planted, class_sizes=[20, 20], edges_by_size={3: 50})


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plan.toml").write_text(PLAN)
    hj.write(MODEL(homogeneous=0.5).sample(rng=0), "data.parquet")


def run(line, status=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_a_file_gives_the_table_of_the_same_call_and_resumes():
    measures = {"q": hj.Call(hj.modularity, ("label",), {"tau": 1}), "edges": lambda H: H.num_edges}
    table = hj.sweep(MODEL, {"homogeneous": [0.1, 0.2, 0.3, 0.4]}, measures, replicates=2, rng=3)
    for _ in range(2):
        found = run("sweep plan.toml --store rows --as json").stdout
        assert json.loads(found) == table.to_dict("records")
    assert "another seed, 3" in run("sweep plan.toml --store rows --seed 4", 1).stderr


def test_the_example_in_the_manual():
    page = (Path(__file__).parents[2] / "docs/sweeps.md").read_text("utf-8")
    Path("plan.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    run("sweep plan.toml -o table.csv --plot table.png")
    assert len(Path("table.csv").read_text().splitlines()) == 1 + 9 * 2 * 10
    assert Path("table.png").read_bytes().startswith(b"\x89PNG")


def test_a_saved_model_with_a_failing_point():
    hj.models.save(hj.models.ErdosRenyi(num_nodes=9, edges_by_size={2: 4}), "model.json")
    Path("plan.toml").write_text(
        'model = "model.json"\ngrid.num_nodes = [12, -1]\nmeasures.n = "num-nodes"'
    )
    result = run("sweep plan.toml --as json", 1)
    assert [row["n"] for row in json.loads(result.stdout)] == [12, None]
    assert "at num_nodes=-1" in result.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seed = 3", "seed = ", r"plan.toml: .*line 4"),
        ("seed", "sead", "no setting 'sead'"),
        ("HSBM.planted", "os.system", "no model 'os'"),
        ("num-edges", "eval", "the measure of edges must be one of"),
        ("tau", "tao", "unexpected keyword argument 'tao'"),
        ("class_sizes", "classes", "do not fit.*classes"),
        ("count = 4", "steps = 4", "from, to and count"),
        ("class_sizes", "homogeneous", "in both"),
    ],
)
def test_a_mistake_in_the_file_is_one_line(old, new, message):
    Path("plan.toml").write_text(PLAN.replace(old, new))
    (line,) = run("sweep plan.toml", 1).stderr.splitlines()
    assert re.search(message, line)


@pytest.mark.parametrize(
    "measure", ["type-counts", "hypergraph-homophily", "modularity --set tau=1"]
)
def test_streaming_changes_no_table(measure):
    line = f"measure {measure} data.parquet --as csv"
    assert run(f"{line} --stream").stdout == run(line).stdout


@pytest.mark.parametrize(
    "line",
    [
        "sweep plan.toml",
        "test modularity data.parquet --samples 20 --seed 0",
        "measure modularity data.parquet --bootstrap 40 --seed 0",
        "measure modularity data.parquet --stream",
        "compare-models data.parquet --model configuration --samples 3 --seed 0",
    ],
)
def test_a_scheduler_changes_no_table(line):
    client = cluster.client()
    before = client.cluster.scheduler.n_tasks
    assert run(f"{line} --scheduler {client.scheduler.address}").stdout == run(line).stdout
    assert client.cluster.scheduler.n_tasks > before


def test_options_that_do_not_apply():
    assert "--stream is for" in run("measure perplexity data.parquet --stream", 2).stderr
    assert "the address is empty" in run("sweep plan.toml --scheduler=", 2).stderr


def test_a_scheduler_changes_no_report():
    H = hj.models.H3(class_sizes=(40, 30), homophily={2: 0.4}).sample(rng=0)
    hj.write(H.with_attrs(edge_attrs={"time": range(H.num_edges)}), "timed.hj")
    client = cluster.client()
    before, line = client.cluster.scheduler.n_tasks, "report timed.hj --samples 9 -o"
    run(f"{line} there.html --scheduler {client.scheduler.address}")
    run(f"{line} here.html")
    assert Path("there.html").read_text("utf-8") == Path("here.html").read_text("utf-8")
    assert client.cluster.scheduler.n_tasks > before
