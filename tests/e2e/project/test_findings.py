"""The findings say what the recorded results say."""

import json
import os
import re
import shutil
import subprocess

import pytest
from conftest import PROGRAM, ROOT

PAGE = (ROOT / "docs/findings.md").read_text()


def findings(root, *arguments):
    return subprocess.run(
        [root / "tools/findings", *arguments],
        env=os.environ | {"GPUEXP": str(PROGRAM)},
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.fixture
def copy(tmp_path):
    """The part of the project that the tool reads and writes."""
    for folder in ("tools", "docs", "output/h100"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "README.md", tmp_path)
    return tmp_path


def test_the_findings_agree_with_the_recorded_results():
    done = findings(ROOT, "--check")
    assert done.returncode == 0, done.stderr


def test_altered_figures_fail_the_check_until_they_are_written_again(copy):
    figures = {
        "docs/findings.md": rb"(\d)x slower",
        "README.md": rb"(?s)<!-- findings -->.*?(\d)x",
        "docs/plots/reuse-speedup.svg": rb"(\d)x<",
        "output/h100/staging.csv": rb"HBM3,(\d)",
    }
    for name, figure in figures.items():
        text = (copy / name).read_bytes()
        digit = re.search(figure, text).start(1)
        (copy / name).write_bytes(text[:digit] + b"9" + text[digit:])
    (copy / "docs/plots/unused.svg").write_text("<svg/>")

    done = findings(copy, "--check")
    assert done.returncode == 1
    assert set(re.findall(r"(\S+) disagrees", done.stderr)) == {*figures, "docs/plots/unused.svg"}

    assert findings(copy).returncode == 0
    assert not (copy / "docs/plots/unused.svg").exists()
    for name in figures:
        assert (copy / name).read_bytes() == (ROOT / name).read_bytes()


def test_results_that_contradict_the_prose_are_refused_and_nothing_is_written(copy):
    results = copy / "output/h100/staging.jsonl"
    lines = [json.loads(line) for line in results.read_text().splitlines()]
    for point in lines[1:]:
        for variant in point["variants"]:
            if (point["experiment"], variant["name"]) in {
                ("staging", "staged"),
                ("transpose", "cublas"),
            }:
                variant["samples_ns"] = [ns // 2 for ns in variant["samples_ns"]]
    results.write_text("".join(json.dumps(line) + "\n" for line in lines))

    done = findings(copy)
    assert done.returncode == 1
    assert re.search(r"staging.md.in:\d+: against direct, staged is \S+ faster", done.stderr)
    assert re.search(r"tuned may have only 0\.\d+ of cublas's rate", done.stderr)
    assert (copy / "docs/findings.md").read_text() == PAGE


def test_every_bundled_experiment_has_an_index_line_a_section_and_a_command():
    files = list((ROOT / "configs").glob("*.yaml"))
    assert files
    for file in files:
        names = re.findall(r"^  - name: (\w+)", file.read_text(), re.MULTILINE) or [file.stem]
        for name in names:
            assert f"](#{name}) |" in PAGE
            assert f"\n### {name}\n" in PAGE
            assert f"\ngpuexp run {file.stem} --only {name}\n" in PAGE


@pytest.mark.parametrize("name", ["atomics", "histogram", "shared-memory", "staging"])
def test_a_recorded_run_passes_the_gate_against_itself(project, name):
    file = ROOT / f"output/h100/{name}.jsonl"
    project.gpuexp("compare", file, file, "--strict")
