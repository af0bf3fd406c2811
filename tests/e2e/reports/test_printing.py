"""What reaches the reader: closed streams, figures with no value, compilers' words and the page."""

import json
import os
import re
import subprocess

from conftest import PROGRAM, ROOT

SOURCE = "__global__ void k(float* y) { y[threadIdx.x] = logf(threadIdx.x - 8.5f); }\n"
EXPERIMENT = """
source: k.cu
buffers: {y: {type: float, size: 32}}
launch: {grid: 1, block: 32}
args: [y]
variants: [k]
check: {y: {nan: ok}}
show: {top: max(y)}
"""


def test_a_run_with_closed_streams_leaves_results_that_open(project):
    project.write("k.cu", SOURCE)
    project.write("e.yaml", EXPERIMENT)
    done = subprocess.run(
        [PROGRAM, "run", "e.yaml", "--out", "r.jsonl"],
        cwd=project.folder,
        preexec_fn=lambda: os.closerange(0, 3),
        timeout=300,
        check=False,
    )
    assert done.returncode == 0
    assert project.results("r.jsonl")[1]["variants"][0]["status"] == "ok"
    assert "top" in project.gpuexp("report", "r.jsonl").stdout


def test_a_show_column_with_no_finite_value_stays(project):
    assert project.run(SOURCE, EXPERIMENT, "--out", "r.jsonl")["k"]["top"] == ""
    assert re.search(r" top\n  k .* -\n", project.gpuexp("report", "r.jsonl").stdout)


def test_a_compilers_caret_points_at_the_fault(project):
    project.write("k.cu", SOURCE.replace("logf(", "\n" + "1 + " * 30 + "undeclared + logf("))
    for params in ("", "params: {n: [1, 2]}"):
        project.write("e.yaml", EXPERIMENT + params)
        lines = project.gpuexp("run", "e.yaml", "--html", "r.html", exit_code=1).stdout.splitlines()
        caret = next(k for k, line in enumerate(lines) if "^" in line)
        assert lines[caret - 1][lines[caret].index("^") :].startswith("undeclared + logf(")
    assert re.search(r"<pre>[^<]*1 \+ undeclared", (project.folder / "r.html").read_text())


def page_of(project, lines, exit_code=0):
    project.write("r.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    project.gpuexp("report", "r.jsonl", "--html", "r.html", exit_code=exit_code)
    return (project.folder / "r.html").read_text()


def recorded():
    path = ROOT / "output/h100/staging.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_the_index_counts_wrong_rows(project):
    lines = recorded()
    lines[1]["variants"][1] |= {"status": "wrong", "samples_ns": []}
    index = re.search("(?s)<nav.*</nav>", page_of(project, lines, exit_code=1))[0]
    assert ["1 wrong" in row for row in index.split("<tr>")[1:]] == [True, False, False, False]


def test_plots_come_before_evidence(project):
    page = page_of(project, recorded())
    assert page.index("<figure>") < page.index("copy against direct")


def test_a_claim_between_unlike_work_is_captioned_with_the_rate(project):
    caption = re.search("98% of a copy.*?<small>(.*?)</small>", page_of(project, recorded()))[1]
    share, slowdown = re.match(r"(\d+)% of copy.*s bytes per .* ([\d.]+)x slower", caption).groups()
    assert abs(int(share) - 100 * 1.5 / float(slowdown)) < 1
