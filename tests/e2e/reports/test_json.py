"""`--json` holds what the CSV does, with types, codes and a summary."""

import csv
import io
import json
import math
import re

import pytest
from conftest import ROOT


@pytest.mark.parametrize("name", ["histogram", "gemv", "gemm"])
def test_the_rows_are_those_of_the_csv(project, name):
    done = project.gpuexp("report", ROOT / f"output/h100/{name}.jsonl", "--csv=-", "--json=r.json")
    (line,) = project.results("r.json")
    table = list(csv.DictReader(io.StringIO(done.stdout)))
    assert table and line["summary"]["gpu_times"] and line["summary"]["exit_code"] == 0
    for row, fields in zip(line["rows"], table, strict=True):
        assert " | ".join(note["text"] for note in row.pop("notes")) == fields["note"]
        kernels = row.pop("kernels")
        assert row["registers"] == max((each["registers"] for each in kernels), default=None)
        assert not kernels or row["launch_block"] == "x".join(map(str, kernels[0]["block"]))
        assert list(row) == list(fields)
        for key, value in row.items():
            is_number = isinstance(value, int | float)
            assert value == (float(fields[key]) if is_number else fields[key] or None), key
        assert row["status"] != "ok" or type(row["samples"]) is int


def test_the_summary_has_each_variants_geometric_mean(project):
    done = project.gpuexp("report", ROOT / "output/h100/histogram.jsonl", "--json=-")
    line = json.loads(done.stdout)
    assert {claim["result"] for claim in line["claims"]} == {"confirmed", "refuted"}
    assert len(line["summary"]["speedups"]) == 5
    for mean in line["summary"]["speedups"]:
        rows = [row for row in line["rows"] if row["variant"] == mean["variant"]]
        product = math.prod(row["speedup"] for row in rows)
        assert mean["geometric_mean"] == pytest.approx(product ** (1 / len(rows)))
        assert mean["low"] < mean["geometric_mean"] < mean["high"]
        worst = min(rows, key=lambda row: row["speedup"])
        assert mean["worst"] == pytest.approx(worst["speedup"])
        assert mean["worst_at"].items() <= worst.items()


def test_failures_have_codes_and_users_text_stays_as_it_is(project):
    project.write("k.cu", "template <int V> __global__ void k(int* y) { *y = V; }")
    experiment = {
        "source": "k.cu",
        "params": {"notes": 7},
        "buffers": {"y": {"type": "int", "size": 1}},
        "launch": {"grid": 1, "block": 1},
        "args": ["y"],
        "check": {"y": {"equals": 1}},
        "name": '=µ "x"',
        "variants": {"right": "k<1>", "faulty": "k<2>", "absent": "k<int>"},
    }
    project.write("e.yaml", json.dumps(experiment))
    for _ in range(2):  # the second run replaces the first's report
        project.gpuexp("run", "e.yaml", "--device=cpu", "--json=r.json", exit_code=1)
    (line,) = project.results("r.json")
    codes = [[note["code"] for note in row["notes"]] for row in line["rows"]]
    assert codes == [[], ["wrong"], ["compile_error"]]
    assert line["rows"][0].items() >= {"experiment": '=µ "x"', "param_notes": 7}.items()
    summary = line["summary"]
    assert (summary["exit_code"], len(summary["failures"])) == (1, 2)
    assert not summary["gpu_times"] and summary["speedups"] == []


def test_another_json_file_is_not_replaced(project):
    mine = project.write("definition.json", '{"name": "mine"}')
    project.gpuexp("report", ROOT / "output/h100/gemv.jsonl", "--json", mine, exit_code=2)
    assert mine.read_text() == '{"name": "mine"}'


def test_the_manual_lists_every_code():
    source = (ROOT / "src/report/notes.cpp").read_text()
    codes = set(re.findall(r'(?:Kind::\w+|add_if\(\s*[^,]+),\s*"(\w+)",', source))
    codes |= set(re.findall(r'add\(\s*"(\w+)",', (ROOT / "src/report/what_ifs.cpp").read_text()))
    table = (ROOT / "docs/json.md").read_text().split("| `code` |")[1].split("\n\n")[0]
    listed = set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|([^|]+)", table, re.M))))
    assert listed - codes == {"skipped", "wrong", "crashed", "timeout", "compile_error"}
    assert codes <= listed
