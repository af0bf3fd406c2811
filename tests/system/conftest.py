"""Tests that need root and change the machine. CI runs them; tools/test does not."""

import csv
import io
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("GPUEXP", ROOT / "build/gpuexp")).resolve()


def run(*command, exit_code=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == exit_code, done.stdout + done.stderr
    return done


def assert_runs_a_bundled_experiment(program):
    rows = list(csv.DictReader(io.StringIO(run(program, "run", "atomics", "--csv", "-").stdout)))
    assert {"shared_vs_global", "uncontended"} <= {row["experiment"] for row in rows}
    assert {row["status"] for row in rows} == {"ok"}


def broken_links(prefix):
    """Of the manual that is installed there."""
    manual = prefix / "share/doc/gpuexp"
    links = []
    for page in [manual / "README.md", *manual.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "code", page.read_text(), flags=re.S)
        links += [page.parent / file for file in re.findall(r"\]\((?!http)([^)#]+)", prose)]
    assert links
    return [link for link in links if not link.exists()]


@pytest.fixture(autouse=True)
def _own_folder_and_cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
