"""What was written for a release, and what it wrote, works in every later one."""

import csv
import io
import re
import shlex
import shutil

import pytest
from conftest import ROOT

FIXTURES = ROOT / "tests/fixtures"


def each(pattern, marks=()):
    """A test case for each of the releases' files that match."""
    files = sorted(FIXTURES.glob(f"release-*/{pattern}"))
    assert files
    return [pytest.param(file, id=str(file.relative_to(FIXTURES)), marks=marks) for file in files]


@pytest.fixture
def release(project, file):
    """A copy of the release that `file` belongs to."""
    shutil.copytree(file.parent, project.folder, dirs_exist_ok=True)
    return project


def table(text):
    return list(csv.reader(io.StringIO(text)))


def recorded_table(file):
    """The CSV that the release gave for one of its results files."""
    return table(file.with_suffix(".csv").read_text())


def without_advice(row):
    """The notes on a clock that moved and on screening have been reworded."""
    row = [
        re.sub(r"(timed in a heat|it was timed only in screening)[^|]*[^| ]", "screened", c)
        for c in row
    ]
    return [re.sub(r"(the SM clock moved between \d+ and \d+ MHz)[^|]*", r"\1", c) for c in row]


def assert_reports_the_recorded_table(release, name, file):
    then = recorded_table(file)
    now = table(release.gpuexp("report", name, "--csv", "-").stdout)
    assert len(then) > 1
    assert [without_advice(row[: len(then[0])]) for row in now] == [*map(without_advice, then)]


def assert_measures_the_recorded_rows(release, file, *options):
    """Repeats the run that wrote `file`, and compares every field that no time decides."""
    header = release.results(file.name)[0]
    arguments = [header["command"][2], "--device", "cpu", "--csv", "-", *options]
    titles, *then = recorded_table(file)
    new_titles, *now = table(release.gpuexp("run", *arguments).stdout)
    assert new_titles[: len(titles)] == titles
    # Times choose the members of a large family's final comparison. Those come first in the CSV,
    # and the rest get a note.
    is_tuned = header["format"] == 2
    timed = ("_us", "note") if is_tuned else "_us"
    fixed = [k for k, title in enumerate(titles) if not title.endswith(timed)]
    order = sorted if is_tuned else list
    then, now = (order([row[k] for k in fixed] for row in rows) for rows in (then, now))
    assert then and now == then


def identities(lines):
    """The hashes by which `--resume` knows the points and members of a results file."""
    members = [row["entry"] for line in lines if "heat" in line for row in line["heat"]["members"]]
    return {saved.get("identity") for saved in lines[1:] + members} - {None, ""}


@pytest.mark.parametrize(
    "file",
    each("commands.txt")
    + each("commands-nvcc.txt", pytest.mark.nvcc)
    + each("commands-torch.txt", pytest.mark.torch),
)
def test_its_commands_give_their_exit_codes(release, file):
    lines = file.read_text().splitlines()
    assert lines
    for line in lines:
        code, *arguments = shlex.split(line)
        release.gpuexp(*arguments, exit_code=int(code))


@pytest.mark.parametrize("file", each("cpu*.jsonl"))
def test_its_experiments_give_the_same_columns_rows_and_figures(release, file):
    assert_measures_the_recorded_rows(release, file)


@pytest.mark.parametrize("file", each("*.jsonl"))
def test_its_results_give_every_field_that_they_gave(release, file):
    assert_reports_the_recorded_table(release, file.name, file)


@pytest.mark.parametrize("file", each("cpu*.jsonl"))
def test_resuming_its_results_keeps_a_copy_and_measures_every_row_again(release, file):
    before = identities(release.results(file.name))
    assert_measures_the_recorded_rows(release, file, "--out", file.name, "--resume")
    after = identities(release.results(file.name))
    assert len(after) == len(before) > 0 and not after & before

    copy = release.folder / f"{file.name}.1.old"
    assert copy.read_bytes() == file.read_bytes()
    assert_reports_the_recorded_table(release, copy.name, file)

    measured = release.gpuexp("report", file.name, "--csv", "-").stdout
    experiment = release.results(file.name)[0]["command"][2]
    again = ["run", experiment, "--device", "cpu", "--out", file.name, "--resume", "--csv", "-"]
    assert release.gpuexp(*again).stdout == measured
    assert list(release.folder.glob("*.old")) == [copy]
