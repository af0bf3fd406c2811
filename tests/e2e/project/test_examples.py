"""The examples run as they are, and the tutorial tells the truth about the one that it follows."""

import os
import re
import shutil
import subprocess

import pytest
from conftest import PROGRAM, ROOT, devices, has_gpu

EXAMPLES = ROOT / "configs/examples"
MATMUL = EXAMPLES / "matmul"
TUTORIAL = (ROOT / "docs/tutorial.md").read_text()


def blocks(language):
    found = re.findall(rf"^```{language}\n(.*?)^```", TUTORIAL, re.DOTALL | re.MULTILINE)
    assert found
    return found


def variants_in(table):
    return set(re.findall(r"^  (\S+) +(?:[\d.]+ [nµm]?s|wrong|skipped)\b", table, re.MULTILINE))


@pytest.mark.parametrize("file", sorted(EXAMPLES.glob("*/*.yaml")), ids=lambda file: file.stem)
def test_an_example_agrees_with_its_own_cpu_function(project, file):
    rows = project.rows(file, "--repetitions", 1)
    ran = [row for row in rows if has_gpu() or "needs a GPU" not in row["note"]]
    assert len(ran) >= 2
    assert {row["status"] for row in ran} == {"ok"}
    assert not [row for row in ran if "unchecked" in row["note"] or "reference" in row["note"]]


def test_the_tutorial_quotes_the_files_as_they_are():
    assert blocks("yaml") == [(MATMUL / "matmul.yaml").read_text()]
    for quoted in blocks("cuda"):
        assert quoted in (MATMUL / "matmul.cu").read_text()


def test_the_tutorial_s_commands_give_what_it_shows(tmp_path):
    shutil.copytree(MATMUL, tmp_path, dirs_exist_ok=True)
    environment = os.environ | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    for role in ("AUTHOR", "COMMITTER"):
        environment |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.invalid"}

    for step in re.split(r"^\$ ", "".join(blocks("console")), flags=re.MULTILINE)[1:]:
        command, shown = step.split("\n", 1)
        if command.startswith("gpuexp explain") and "nvcc 1" not in devices():
            continue
        if "recorded.yaml" in command and not has_gpu():
            continue
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == (1 if " wrong\n" in shown else 0), command + done.stderr
        assert variants_in(done.stdout) == variants_in(shown), command
        if command.startswith("gpuexp init") or "--device cpu" in command:
            # Only the times change from one machine to the next.
            untimed = {line for line in shown.splitlines() if not line.endswith((" ms", " µs"))}
            assert {" ".join(line.split()) for line in untimed} <= {
                " ".join(line.split()) for line in done.stdout.splitlines()
            }
    assert (tmp_path / "matmul.cu").read_text() != (MATMUL / "matmul.cu").read_text()
