"""Drives the built program. Tests use a GPU where there is one, and the CPU device elsewhere."""

import csv
import fcntl
import functools
import io
import json
import os
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("GPUEXP", ROOT / "build/gpuexp")).resolve()
os.environ.setdefault("XDG_CACHE_HOME", str(PROGRAM.parent / "cache"))


@functools.cache
def devices():
    return subprocess.run([PROGRAM, "devices"], capture_output=True, text=True, check=True).stdout


def has_gpu():
    return "GPU 0" in devices()


@functools.cache
def has_torch():
    python = shutil.which(os.environ.get("GPUEXP_PYTHON") or "python3")
    probe = [python, ROOT / "runtime/python/describe.py", "versions"]
    return python and subprocess.run(probe, capture_output=True, check=False).returncode == 0


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("needs a GPU")
    if item.get_closest_marker("nvcc") and "nvcc 1" not in devices():
        pytest.skip("needs nvcc")
    if item.get_closest_marker("torch") and not has_torch():
        pytest.skip("needs PyTorch")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("alone") is not None)


@pytest.fixture(autouse=True)
def share_the_gpu(request):
    """Tests may run in parallel, but one that is marked `alone` waits for the GPU to be free."""
    with PROGRAM.open() as lock:
        if has_gpu():
            is_alone = request.node.get_closest_marker("alone")
            fcntl.flock(lock, fcntl.LOCK_EX if is_alone else fcntl.LOCK_SH)
        yield


def pytest_sessionfinish(session):
    """Tells ctest of a file whose tests all skipped."""
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if session.exitstatus == 0 and "skipped" in outcomes and "passed" not in outcomes:
        session.exitstatus = 77


class Project:
    """A user's folder."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def gpuexp(self, *arguments, exit_code=0, **options):
        done = subprocess.run(
            [PROGRAM, *map(str, arguments)],
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
            **options,
        )
        assert done.returncode in ({0, 1} if exit_code is None else {exit_code}), (
            done.stdout + done.stderr
        )
        return done

    def rows(self, *arguments, exit_code=0):
        """The CSV of `gpuexp run`, as a list of dicts. With None for `exit_code`, the code must be
        the one that the rows' statuses call for."""
        done = self.gpuexp("run", *arguments, "--csv", "-", exit_code=exit_code)
        rows = list(csv.DictReader(io.StringIO(done.stdout)))
        if exit_code is None:
            ran = {row["status"] for row in rows} - {"skipped"}
            assert done.returncode == (0 if ran == {"ok"} else 1), done.stdout + done.stderr
        return rows

    def run(self, source, experiment, *arguments, exit_code=0):
        """Writes k.cu and e.yaml, runs them, and gives the last row of each variant by name."""
        self.write("k.cu", source)
        self.write("e.yaml", experiment)
        rows = self.rows("e.yaml", *arguments, exit_code=exit_code)
        assert rows
        return {row["variant"]: row for row in rows}

    def refusal(self, source, experiment, *arguments):
        """As `run`, for input that must be refused; gives the message."""
        self.write("k.cu", source)
        self.write("e.yaml", experiment)
        return self.gpuexp("run", "e.yaml", *arguments, exit_code=2).stderr

    def results(self, name):
        """The lines of a results file."""
        return [json.loads(line) for line in (self.folder / name).read_text().splitlines()]

    def eligible_for_best(self, name):
        """The variants of a results file that `report` calls `best` if all take the same GPU time.

        The CPU device names no best, so this shows on any device which checks gpuexp trusts.
        """
        header, *points = self.results(name)
        header["device"]["traits"]["times_count"] = True
        for row in (row for point in points for row in point["variants"] if row["samples_ns"]):
            row["samples_ns"] = [100_000] * 16
        self.write("tied.jsonl", "".join(json.dumps(line) + "\n" for line in [header, *points]))
        table = self.gpuexp("report", "tied.jsonl", "--csv", "-", exit_code=None).stdout
        rows = list(csv.DictReader(io.StringIO(table)))
        assert rows and all(row["best"] for row in rows if row["status"] == "ok")
        return {row["variant"] for row in rows if row["best"] == "1"}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
