"""What was written for a release, and what it wrote, works in every later one."""

import csv
import io
import shlex
import shutil

import pytest
from conftest import ROOT

RELEASES = sorted((ROOT / "tests/fixtures").glob("release-*"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, project):
    shutil.copytree(request.param, project.folder, dirs_exist_ok=True)
    return project


def table(text):
    return list(csv.reader(io.StringIO(text)))


def test_its_commands_give_their_exit_codes(release):
    for line in (release.folder / "commands.txt").read_text().splitlines():
        code, *arguments = shlex.split(line)
        release.gpuexp(*arguments, exit_code=int(code))


def test_its_experiments_give_the_same_columns_rows_and_figures(release):
    then = table((release.folder / "cpu.csv").read_text())
    now = table(release.gpuexp("run", "e.yaml", "--device", "cpu", "--csv", "-").stdout)
    assert now[0][: len(then[0])] == then[0]
    fixed = [k for k, title in enumerate(then[0]) if not title.endswith("_us")]
    assert [[row[k] for k in fixed] for row in now] == [[row[k] for k in fixed] for row in then]


@pytest.mark.parametrize("name", ["cpu", "h100"])
def test_its_results_give_every_field_that_they_gave(release, name):
    then = table((release.folder / f"{name}.csv").read_text())
    now = table(release.gpuexp("report", f"{name}.jsonl", "--csv", "-").stdout)
    assert [row[: len(then[0])] for row in now] == then


def test_its_results_are_resumed_and_not_lost(release):
    then = (release.folder / "cpu.jsonl").read_bytes()
    rows = release.rows("e.yaml", "--device", "cpu", "--out", "cpu.jsonl", "--resume")
    assert [row["status"] for row in rows] == ["ok"] * 10
    assert (release.folder / "cpu.jsonl.1.old").read_bytes() == then
    assert "only in" not in release.gpuexp("compare", "cpu.jsonl.1.old", "cpu.jsonl").stdout
