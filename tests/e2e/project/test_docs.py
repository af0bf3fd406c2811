"""The manual's examples and links hold."""

import re
import shlex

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
    assert blocks(PAGES[0], "text")[0] == table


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
