import json
from pathlib import Path

import pytest
from scipy import stats

import leakbench

SWEEP = "data=signal data.rows=300 encoder=kfold,ordered model=identity,logistic seed=range(0,3)"


def test_runs_csv_does_not_depend_on_the_number_of_workers():
    one, two = (leakbench.run(SWEEP, jobs=jobs, cache=False).folder for jobs in (1, 2))
    assert one != two
    assert (one / "runs.csv").read_bytes() == (two / "runs.csv").read_bytes()


def test_the_summary_holds_t_intervals():
    result = leakbench.run("seed=range(0,5)")
    scores, row = result.runs.valid_auc, result.summary.iloc[0]
    interval = stats.t.interval(0.95, 4, scores.mean(), stats.sem(scores))
    found = [row[f"valid_auc_{part}"] for part in ("mean", "stderr", "ci_low", "ci_high")]
    assert found == pytest.approx([scores.mean(), stats.sem(scores), *interval], abs=1e-8)
    assert row.n == 5


def test_out_replaces_a_result_and_nothing_else(cli, write, scratch):
    write("out/notes.txt", "mine")
    cli("run experiment=toy --out out")
    cli("run", "seed=0", "--out", scratch / "out")
    names = {"manifest.json", "notes.txt", "runs.csv", "summary.csv", "timings.csv"}
    assert {file.name for file in Path("out").iterdir()} == names
    manifest = json.loads(Path("out/manifest.json").read_text())
    assert (manifest["command"], manifest["trials"]) == ("leakbench run seed=0 --out out", 1)
    assert manifest["config"]["data"]["noise"][0]["rows"] == 6000


def test_a_folder_that_cannot_be_written_is_refused_before_any_fit(cli, write):
    write("file", "")
    done = cli("run --out file/out")
    assert done.status == 2
    assert done.err.startswith("error: Cannot write to file/out")
