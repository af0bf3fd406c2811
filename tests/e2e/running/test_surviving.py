"""However a run ends, its finished points are kept, and `--resume` completes it."""

import contextlib
import json
import os
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import PROGRAM

SOURCE = """
#include "value.h"
__global__ void k(int* out, int cycles) {
  const long long start = clock64();
  while (clock64() - start < cycles) {}
  *out = VALUE;
}
"""
POINTS = 30
EXPERIMENT = f"""
source: k.cu
params: {{p: {{from: 1, to: {POINTS}, step: 1}}, cycles: 300000}}
buffers: {{out: {{type: int, size: 1}}}}
launch: {{grid: 1, block: 1}}
args: [out, cycles]
variants: {{a: k, b: k}}
"""
RUN = ["run", "e.yaml", "--device", "cpu", "--out", "r.jsonl", "--resume"]


@pytest.fixture
def sweep(project):
    project.write("k.cu", SOURCE)
    project.write("value.h", "#define VALUE 1")
    project.write("e.yaml", EXPERIMENT)
    return project


def start(project, *arguments, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([PROGRAM, *arguments], cwd=project.folder, **quiet, **options)


def finished_points(project):
    file = project.folder / "r.jsonl"
    lines = file.read_text().split("\n")[1:-1] if file.exists() else []
    return [json.loads(line) for line in lines]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def processes_in(project):
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (entry / "cwd").readlink() == project.folder:
                found.append(int(entry.name))
    return found


def assert_complete(project, kept=()):
    points = finished_points(project)
    assert sorted(point["params"]["p"] for point in points) == list(range(1, POINTS + 1))
    assert all(row["status"] == "ok" for point in points for row in point["variants"])
    assert all(point in points for point in kept)


def test_killed_at_100_seeded_moments_nothing_is_lost_doubled_or_left_running(sweep):
    sweep.gpuexp(*RUN)  # fills the cache
    moments = random.Random(1)
    cut_short = 0
    for _ in range(100):
        (sweep.folder / "r.jsonl").unlink()
        victim, blow = moments.choice(
            [("parent", signal.SIGKILL), ("worker", signal.SIGKILL), ("parent", signal.SIGINT)]
        )
        lines, delay_s = max(0, moments.randrange(-8, POINTS)), moments.random() * 0.01
        process = start(sweep, *RUN)
        wait_until(lambda n=lines: len(finished_points(sweep)) >= n)
        time.sleep(delay_s)
        seen = finished_points(sweep)
        others = [pid for pid in processes_in(sweep) if pid != process.pid]
        with contextlib.suppress(ProcessLookupError):
            os.kill(min(others) if victim == "worker" and others else process.pid, blow)
        assert process.wait() in {0, 3, 130, -blow}
        wait_until(lambda: not processes_in(sweep))

        kept = finished_points(sweep)
        assert kept[: len(seen)] == seen
        cut_short += len(kept) < POINTS
        if (sweep.folder / "r.jsonl").exists():
            sweep.gpuexp("report", "r.jsonl", exit_code=int(len(kept) < POINTS))
        sweep.gpuexp(*RUN)
        assert_complete(sweep, kept)
    assert cut_short > 30


def test_ctrl_c_exits_130_and_a_second_writer_is_refused(sweep):
    process = start(sweep, *RUN, "--set", "cycles=2e7", start_new_session=True)
    wait_until(lambda: finished_points(sweep))
    assert "another" in sweep.gpuexp(*RUN, exit_code=2).stderr
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait() == 130
    assert not processes_in(sweep)
    assert f"of {POINTS} points" in sweep.gpuexp("report", "r.jsonl", exit_code=1).stdout


def test_a_full_disk_exits_3_and_keeps_what_fitted(sweep):
    sweep.gpuexp("run", "e.yaml", "--device", "cpu")  # fills the cache

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    assert "cannot write r.jsonl" in sweep.gpuexp(*RUN, exit_code=3, preexec_fn=limit).stderr
    kept = finished_points(sweep)
    assert 0 < len(kept) < POINTS
    sweep.gpuexp(*RUN)
    assert_complete(sweep, kept)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("value.h", "1", "2"),
        ("k.cu", "start <", "start <="),
        ("e.yaml", "variants:", "flags: [--use_fast_math]\nvariants:"),
        ("e.yaml", "variants:", "warmup: 1\nvariants:"),
        ("in.bin", "a", "b"),
    ],
)
def test_resume_measures_again_what_changed(sweep, file, old, new):
    sweep.write("in.bin", "aaaa")
    sweep.write("e.yaml", EXPERIMENT.replace("size: 1", "size: 1, init: {file: in.bin}"))
    sweep.gpuexp(*RUN)
    before = finished_points(sweep)
    sweep.gpuexp(*RUN)
    assert finished_points(sweep) == before
    sweep.write(file, (sweep.folder / file).read_text().replace(old, new))
    sweep.gpuexp(*RUN)
    assert_complete(sweep)
    assert not any(point in before for point in finished_points(sweep))
    assert sweep.results("r.jsonl.1.old")[1:] == before


def test_runs_share_a_cache_and_rebuild_what_is_damaged(sweep):
    env = {**os.environ, "XDG_CACHE_HOME": str(sweep.folder / "cache")}
    both = [start(sweep, "run", "e.yaml", env=env) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    for kind in ("module", "entry"):
        (file,) = sweep.folder.glob(f"cache/gpuexp/*.{kind}")
        damaged = file.read_bytes()[:-20] + b"x" * 20
        file.write_bytes(damaged)
        sweep.gpuexp("run", "e.yaml", env=env)
        assert file.read_bytes() != damaged
    built = file.stat().st_ino
    sweep.gpuexp("run", "e.yaml", env=env)
    assert file.stat().st_ino == built


def test_time_spent_suspended_is_no_timeout(sweep):
    sweep.write("e.yaml", EXPERIMENT + "timeout: 1.5")
    process = start(sweep, *RUN, "--set", "p=1,2", "--set", "cycles=1e8", start_new_session=True)
    wait_until(lambda: finished_points(sweep))
    time.sleep(0.05)
    os.killpg(process.pid, signal.SIGSTOP)
    time.sleep(2)
    os.killpg(process.pid, signal.SIGCONT)
    assert process.wait() == 0


@pytest.mark.parametrize("fate", ["moved", "deleted"])
def test_results_outlive_what_is_done_to_their_file_meanwhile(sweep, fate):
    process = start(sweep, *RUN, "--set=cycles=3e6", "--csv=r.csv")
    wait_until(lambda: finished_points(sweep))
    process.send_signal(signal.SIGSTOP)
    assert len(finished_points(sweep)) < POINTS
    file = sweep.folder / "r.jsonl"
    file.rename(sweep.folder / "moved.jsonl") if fate == "moved" else file.unlink()
    process.send_signal(signal.SIGCONT)
    assert process.wait() == 0
    assert len((sweep.folder / "r.csv").read_text().splitlines()) == 1 + 2 * POINTS
    assert len(sweep.results("moved.jsonl" if fate == "moved" else "r.jsonl")) == 1 + POINTS


@pytest.mark.parametrize("interrupt", [signal.SIGHUP, signal.SIGINT])
def test_an_interrupt_while_compiling_leaves_no_compiler_and_no_file(sweep, interrupt):
    os.mkfifo(sweep.folder / "slow.h")
    sweep.write("value.h", '#include "slow.h"')
    scratch = sweep.folder / "scratch"
    scratch.mkdir()
    env = os.environ | {"TMPDIR": str(scratch), "XDG_CACHE_HOME": str(scratch)}
    process = start(sweep, *RUN, env=env)
    with (sweep.folder / "slow.h").open("wb", buffering=0) as header:  # the compiler now reads it
        process.send_signal(interrupt)
        assert process.wait(60) == 130
        with pytest.raises(BrokenPipeError):
            wait_until(lambda: not header.write(b" "))
    assert list(scratch.rglob("gpuexp-*")) == []
    assert [path for path in scratch.iterdir() if path.name != "gpuexp"] == []
    assert not (sweep.folder / "r.jsonl").exists()
