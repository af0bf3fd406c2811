"""The manual's examples and links hold."""

import re
import shlex
import shutil
import subprocess

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.mark.torch
def test_the_readmes_experiment_runs(project):
    (project.folder / "kernels").symlink_to(ROOT / "kernels")
    project.write("e.yaml", blocks(PAGES[0], "yaml")[0])
    rows = {row["variant"]: row["status"] for row in project.rows("e.yaml", "--set", "rows=4")}
    assert rows["mine"] == rows["eager"] == rows["compiled"] == "ok"


def test_the_readmes_output_is_that_of_a_recorded_run(project):
    table = project.gpuexp("report", ROOT / "tests/fixtures/readme.jsonl").stdout
    atomics = project.gpuexp("report", ROOT / "output/h100/atomics.jsonl").stdout
    first, _, last = blocks(PAGES[0], "text")
    assert atomics.startswith(first) and last == table


def test_the_what_ifs_that_the_manual_shows_are_those_of_a_recorded_run(project):
    table = project.gpuexp("report", ROOT / "tests/fixtures/what-if.jsonl").stdout
    assert blocks(ROOT / "docs/what-if.md", "text") == [table]
    answers = project.gpuexp("report", ROOT / "tests/fixtures/questions.jsonl").stdout
    write_back, block_sums = blocks(ROOT / "docs/tutorial.md", "text")
    assert write_back in answers and block_sums in answers
    assert blocks(PAGES[0], "text")[1] == write_back


@pytest.mark.gpu
@pytest.mark.alone
def test_two_commands_answer_the_readmes_questions(project):
    shutil.copy(ROOT / "configs/examples/questions/questions.cu", project.folder)
    commands = blocks(PAGES[0], "sh")[1]
    assert commands in blocks(ROOT / "docs/tutorial.md", "sh")
    record, measure = (shlex.split(line)[1:] for line in commands.splitlines())
    project.write(record[-1], project.gpuexp(*record[:-2]).stdout)
    rows = {row["what_if"]: row for row in project.rows(*measure[1:])}
    assert 1.1 < float(rows["questions.cu:7 plain store"]["speedup"]) < 1.7
    assert 0.9 < float(rows["questions.cu:20 one thread"]["speedup"]) < 1.15


@pytest.mark.torch
def test_the_recipes_run(project):
    shutil.copytree(ROOT / "configs/examples/matmul", project.folder, dirs_exist_ok=True)
    for words in (
        "init",
        "add .",
        "-c user.name=a -c user.email=a commit -m first",
        "tag origin/main",
    ):
        subprocess.run(["git", *words.split()], cwd=project.folder, check=True, capture_output=True)
    page = ROOT / "docs/recipes.md"
    for command in blocks(page, "sh"):  # the gate fails, since the CPU device gives no verdict
        done = project.gpuexp(
            *shlex.split(command)[1:], "--device=cpu", exit_code=int("--strict" in command)
        )
        assert "naive" in done.stdout and "wrong" not in done.stdout
    kernel = "template <class T> __global__ void scale(const T* x, T* y, int n) {"
    project.write(
        "scale.cu", kernel + "if (threadIdx.x < n) y[threadIdx.x] = x[threadIdx.x] / 3; }"
    )
    for experiment in blocks(page, "yaml")[:2]:
        project.write("e.yaml", experiment)
        assert [row["check"] for row in project.rows("e.yaml", "--set=n=40")] == ["passed"] * 2


@pytest.mark.nvcc
def test_the_commands_for_explaining_run(project):
    project.gpuexp("run", "uncontended", "--out", "results.jsonl")
    script = "".join(blocks(ROOT / "docs/explaining.md", "sh")).replace("n=2^24", "n=2^10")
    commands = re.findall(r"gpuexp (.*)", script)
    assert len(commands) > 5
    for command in commands:
        smoke = ["--device", "cpu"] if command.startswith("run") else []
        project.gpuexp(*shlex.split(command), *smoke)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "code", page.read_text(), flags=re.S)
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose)
    assert links
    for file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
