"""Saved results, as spreadsheets and scripts meet them."""

import csv
import functools
import io
import json
import os
import re
import shutil
import signal
import subprocess
import zipfile
from xml.etree import ElementTree

import pytest
from conftest import PROGRAM, ROOT

RECIPES = dict(
    re.findall(r"### ([^\n]+)\n\n```sh\n(.*?)```", (ROOT / "docs/outputs.md").read_text(), re.S)
)
AWKWARD = ["=1+1", "@SUM(1;2)", 'reduce<float, 256>; "µ"']


def need(program):
    if shutil.which(program) is None:
        pytest.skip(f"needs {program}")


@functools.cache
def python_with_pandas():
    for python in filter(None, map(shutil.which, ["python3", "/usr/bin/python3"])):
        if subprocess.run([python, "-c", "import pandas"], capture_output=True).returncode == 0:
            return python
    pytest.skip("needs pandas")


def shell(project, script):
    """Runs a script with gpuexp on PATH, and a home of its own for LibreOffice's profile."""
    if "pandas" in script:
        script = script.replace("python3", python_with_pandas())
    for program in re.findall(r"^(jq|soffice) ", script, re.M):
        need(program)
    home = {"HOME": str(project.folder), "XDG_CONFIG_HOME": str(project.folder)}
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=project.folder,
        env={**os.environ, **home, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def save(project, name, lines):
    project.write(name, "".join(json.dumps(line) + "\n" for line in lines))


@pytest.fixture
def lines(project):
    """results.jsonl, and its lines: two points of three variants that all ran."""
    text = (ROOT / "tests/fixtures/format-1.jsonl").read_text()
    header, *points = map(json.loads, text.splitlines())
    for point in points:
        point["variants"] = [row for row in point["variants"] if row["status"] == "ok"]
    save(project, "results.jsonl", [header, *points])
    return [header, *points]


@pytest.fixture
def awkward(project, lines):
    """Gives the variants in results.jsonl names that trouble spreadsheets."""
    for point in lines[1:]:
        for row, name in zip(point["variants"], AWKWARD, strict=True):
            row["name"] = name
    save(project, "results.jsonl", lines)


def workbook_rows(path):
    """An .xlsx file's rows, by column title: numbers as floats, and text as it is."""
    with zipfile.ZipFile(path) as book:
        strings, sheet = (
            ElementTree.fromstring(book.read(f"xl/{name}.xml"))
            for name in ("sharedStrings", "worksheets/sheet1")
        )
    assert sheet.find(".//{*}f") is None, "a cell became a formula"
    texts = ["".join(item.itertext()) for item in strings]

    def value(cell):
        text = cell.findtext("{*}v")
        return texts[int(text)] if cell.get("t") == "s" else float(text)

    titles, *rows = (
        {cell.get("r").rstrip("0123456789"): value(cell) for cell in row if len(cell)}
        for row in sheet.findall(".//{*}row")
    )
    return [{titles[column]: held for column, held in row.items()} for row in rows]


def assert_read_rightly(rows):
    assert [row["variant"].lstrip("'") for row in rows] == AWKWARD * 2
    assert [row["n"] for row in rows] == [2**20] * 3 + [2**26] * 3
    assert [row["median_us"] for row in rows[:3]] == pytest.approx([16, 16.032, 4.0005])
    assert (rows[2]["alpha"], rows[2]["launch_block"], rows[2]["cycles"]) == (0.5, "256x1x1", 12.5)


def test_libreoffice_opens_the_comma_style(project, awkward):
    shell(
        project,
        "gpuexp report results.jsonl --csv results.csv\n"
        "soffice --headless --infilter=CSV:44,34,76,1,,1033 --convert-to xlsx results.csv",
    )
    assert_read_rightly(workbook_rows(project.folder / "results.xlsx"))


def test_libreoffice_opens_the_semicolon_style_by_the_recipe(project, awkward):
    shell(project, RECIPES["A workbook, where the decimal mark is a comma"])
    assert_read_rightly(workbook_rows(project.folder / "results.xlsx"))


@pytest.mark.parametrize(
    ("style", "options"), [("comma", ""), ("semicolon", "sep=';', decimal=','")]
)
def test_pandas_opens_the_csv(project, awkward, style, options):
    code = f"import pandas; print(pandas.read_csv('r.csv', {options}).to_json(orient='records'))"
    project.gpuexp("report", "results.jsonl", "--csv", "r.csv", "--csv-style", style)
    assert_read_rightly(json.loads(shell(project, f'python3 -c "{code}"')))


PRINTED = {
    "The best variant at each point": "1048576 tiled.tile=16 4.0005 67108864 tiled.tile=16",
    "Every sample, in pandas": "1048576 tiled.tile=16 4000.5 67108864 plain 800000.0",
    "Each row's shortest time, in jq": "67108864 plain ok 799936 67108864 plain@HEAD ok 799968",
}


@pytest.mark.parametrize("title", [title for title in RECIPES if "workbook" not in title])
def test_a_recipe_prints_what_it_promises(project, lines, title):
    assert PRINTED[title] in " ".join(shell(project, RECIPES[title]).split())


def test_the_docs_name_every_fixed_column(project, lines):
    titles = next(
        csv.reader(io.StringIO(project.gpuexp("report", "results.jsonl", "--csv", "-").stdout))
    )
    docs = (ROOT / "docs/outputs.md").read_text()
    fixed = titles[titles.index("status") : titles.index("note") + 1]
    assert [title for title in fixed if f"`{title}`" not in docs] == []


@pytest.mark.parametrize("options", [[], ["--csv", "-"]])
def test_a_closed_pipe_ends_it_quietly(project, lines, options):
    reader, writer = os.pipe()
    os.close(reader)
    command = [PROGRAM, "report", project.folder / "results.jsonl", *options]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, timeout=60)
    os.close(writer)
    assert done.stderr == b""
    assert done.returncode in (0, -signal.SIGPIPE, 128 + signal.SIGPIPE)


def test_report_merges_shards_and_names_the_missing(project, lines):
    header, *points = lines
    for index, point in enumerate(points):
        save(project, f"{index}.jsonl", [{**header, "shard": {"index": index, "count": 2}}, point])
    for options in ([], ["--csv", "-"]):
        whole = project.gpuexp("report", "results.jsonl", *options).stdout
        assert project.gpuexp("report", "1.jsonl", "0.jsonl", *options).stdout == whole
    alone = project.gpuexp("report", "0.jsonl", exit_code=1).stdout
    assert "1 of 2 points; shard 1 of 2 is missing" in alone

    save(project, "1.jsonl", [{**header, "plan_hash": "another"}, points[1]])
    assert "different plans" in project.gpuexp("report", "0.jsonl", "1.jsonl", exit_code=2).stderr


def test_report_drops_a_cut_line_and_refuses_a_newer_format(project, lines):
    project.write("cut.jsonl", (project.folder / "results.jsonl").read_text()[:-40])
    done = project.gpuexp("report", "cut.jsonl", exit_code=1)
    assert "cut.jsonl:3: the last line is cut short" in done.stderr
    assert "1 of 2 points" in done.stdout

    save(project, "newer.jsonl", [{"format": 3}])
    assert "format 3" in project.gpuexp("report", "newer.jsonl", exit_code=2).stderr


def test_compare_fails_on_a_slowdown_only_when_strict(project, lines):
    row = lines[2]["variants"][0]
    row["samples_ns"] = [1.5 * sample for sample in row["samples_ns"]]
    row["kernels"][0]["code"]["hash"] = "edited"
    save(project, "slow.jsonl", lines)
    table = project.gpuexp("compare", "results.jsonl", "slow.jsonl").stdout
    assert "1.50x slower" in table
    assert "not interleaved" in table
    strict = project.gpuexp("compare", "results.jsonl", "slow.jsonl", "--strict", exit_code=1)
    assert "slower: sum/plain at n = 2^26" in strict.stderr
    project.gpuexp("compare", "slow.jsonl", "results.jsonl", "--strict")


def test_the_work_of_a_run_may_be_a_sum_over_its_inputs(project):
    source = "__global__ void clear(int* lengths) { lengths[threadIdx.x] = 0; }"
    experiment = """
        source: k.cu
        params: {cols: 8}
        buffers: {lengths: {type: int32, size: 4, init: i + 1}}
        bytes: 4 * cols * sum(lengths)
        items: max(lengths)
        flops: cols
        variants: {clear: {kernel: clear, launch: {grid: 1, block: 4}, args: [lengths]}}
        """
    project.run(source, experiment, "--out", "r.jsonl")
    row = project.results("r.jsonl")[1]["variants"][0]
    assert (row["bytes"], row["items"], row["flops"]) == (320, 4, 8)


def test_the_first_sentence_gives_the_winners_price_in_accuracy(project):
    report = project.gpuexp("report", ROOT / "output/h100/gemv.jsonl").stdout
    answer = " ".join(report.split("\n\n")[1].split())
    assert re.match(r"int4_tuned is the fastest .*, but it has a relative error of 1\.", answer)
