"""`--watch` runs again after each kind of edit, and gives what a new command would."""

import contextlib
import json
import signal
import subprocess
import time

import pytest
from conftest import PROGRAM

SOURCE = """
#include "value.h"
#if __has_include("more.h")
#include "more.h"
#endif
template <int Copy> __global__ void k(int* y) { *y = VALUE; }
"""
EXPERIMENT = """
source: k.cu
buffers: {y: {type: int, size: 1}}
launch: {grid: 1, block: 1}
args: [y]
check: {y: {equals: 1}}
variants: {a: k<0>}
"""
WAITING = "Watching for changes"


class Watch:
    def __init__(self, project, process):
        self.project, self.process, self.runs = project, process, 0

    def next_run(self):
        self.runs += 1
        deadline = time.monotonic() + 120
        while (log := (self.project.folder / "log").read_text()).count(WAITING) < self.runs:
            assert self.process.poll() is None and time.monotonic() < deadline, log
            time.sleep(0.01)
        lines = self.project.results("r.json")
        assert len(lines) == self.runs
        return lines[-1]

    def assert_idle(self):
        """Nothing that a run writes may start another."""
        time.sleep(1)
        assert len(self.project.results("r.json")) == self.runs

    def after_saving(self, name, text):
        self.project.write(name, text)
        line = self.next_run()
        return [row["status"] for row in line["rows"]] or line["summary"]["failures"][0]


@contextlib.contextmanager
def watching(project, *options):
    command = [PROGRAM, "run", "e.yaml", "--watch", "--json=r.json", *options]
    with (project.folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=project.folder, stdout=log, stderr=log)
    try:
        watch = Watch(project, process)
        watch.next_run()
        yield watch
        watch.assert_idle()
    finally:
        process.send_signal(signal.SIGTERM)
        exit_code = process.wait(60)
    assert exit_code == 130


@pytest.fixture
def kernel(project):
    project.write("k.cu", SOURCE)
    project.write("value.h", "#define VALUE 1")
    project.write("e.yaml", EXPERIMENT)
    return project


@pytest.mark.parametrize("options", [[], ["--out=r.jsonl"]])
def test_every_input_is_watched_and_no_mistake_ends_it(kernel, options):
    with watching(kernel, *options) as watch:
        assert watch.after_saving("value.h", "#define VALUE 2") == ["wrong"]
        assert watch.after_saving("more.h", "oops") == ["compile_error"]
        assert watch.after_saving("more.h", "#undef VALUE\n#define VALUE 1") == ["ok"]
        assert "e.yaml:" in watch.after_saving("e.yaml", EXPERIMENT + "oops: [")
        assert "no file 'new.cu'" in watch.after_saving(
            "e.yaml", EXPERIMENT.replace("k.cu", "new.cu")
        )
        assert watch.after_saving("new.cu", SOURCE.replace("= VALUE", "= 3")) == ["wrong"]
    assert (kernel.folder / "log").read_text().count("Since the last run:") == 4


def test_a_header_that_only_a_late_member_of_a_family_includes_is_watched(kernel):
    kernel.write("k.cu", SOURCE.replace('__has_include("more.h")', "M == 1"))
    kernel.write("more.h", "")
    family = "{kernel: k<0>, defines: {M: m}, params: {m: [0, 1], c: {from: 1, to: 20, step: 1}}}"
    kernel.write("e.yaml", EXPERIMENT.replace("k<0>", family))
    with watching(kernel) as watch:
        statuses = watch.after_saving("more.h", "#undef VALUE\n#define VALUE 2")
        assert (statuses.count("ok"), statuses.count("wrong")) == (20, 20)


def test_the_revision_is_looked_up_for_each_run(kernel):
    def commit():
        who = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        for words in ["init"], ["add", "k.cu", "value.h"], [*who, "commit", "-m", "m"]:
            subprocess.run(["git", *words], cwd=kernel.folder, check=True, capture_output=True)

    kernel.write("value.h", f"#define VALUE 1  // {kernel.folder}")  # no cache has this revision
    commit()
    with watching(kernel, "--against=HEAD") as watch:
        watch.assert_idle()
        assert watch.after_saving("value.h", "#define VALUE 2") == ["ok", "wrong"]
        commit()
        assert watch.after_saving("e.yaml", EXPERIMENT) == ["wrong", "wrong"]


@pytest.mark.torch
def test_python_keeps_nothing_of_an_earlier_run(project):
    project.write("helper.py", "import torch\ntorch.factor = 2")
    project.write(
        "mine.py", "import helper, torch\ndef f(x): return x * getattr(torch, 'factor', 3)"
    )
    experiment = {
        "source": "mine.py",
        "buffers": {
            "x": {"type": "float", "size": 64, "init": "randn()"},
            "y": {"type": "float", "size": 64},
        },
        "check": {"y": {"equals": "2 * x[i]"}},
        "variants": {"mine": {"python": "f(x)", "returns": "y"}},
    }
    project.write("e.yaml", json.dumps(experiment))
    with watching(project) as watch:
        assert project.results("r.json")[0]["rows"][0]["check"] == "passed"
        assert watch.after_saving("helper.py", "") == ["wrong"]


@pytest.mark.torch
def test_a_file_that_the_run_rewrites_does_not_start_runs_without_end(project):
    project.write("tuned", "")
    project.write(
        "mine.py", "import pathlib\np = pathlib.Path('tuned')\np.write_text(p.read_text() + '1')"
    )
    buffers = "buffers: {y: {type: int, size: 1}}\ncheck: skip\n"
    project.write("e.yaml", buffers + "source: mine.py\nvariants: {a: {python: y.fill_(1)}}")
    with watching(project) as watch:
        watch.next_run()
        watch.next_run()
        assert "tuned changes during every run" in (project.folder / "log").read_text()


@pytest.mark.gpu
@pytest.mark.torch
def test_the_compilers_modules_are_imported_during_the_wait(project):
    source = "import sys  # torch.compile\nwas_warm = 'torch._inductor.compile_fx' in sys.modules\n"
    project.write("k.py", source)
    project.write(
        "e.yaml",
        """
        source: k.py
        buffers: {y: {type: int, size: 1}}
        check: {y: {equals: 1}}
        variants: {a: {python: y.fill_(int(was_warm))}}
        """,
    )
    with watching(project) as watch:
        assert project.results("r.json")[0]["rows"][0]["status"] == "wrong"
        assert watch.after_saving("k.py", source + "\n") == ["ok"]
