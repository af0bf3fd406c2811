"""The man page and the completion keep up with `--help`."""

import re
import subprocess

import pytest
from conftest import PROGRAM, ROOT

COMMANDS = ["run", "plan", "explain", "report", "compare", "init", "list", "devices"]
MAN_PAGE = (ROOT / "packaging/gpuexp.1").read_text().replace("\\-", "-")


def flags_in(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


def flags_of(project, *command):
    """Those that start a line of the help, not those that its text mentions."""
    text = project.gpuexp(*command, "--help").stdout
    return set(re.findall(r"^ {1,10}(?:-\w, *)?(--[a-z-]+)", text, re.MULTILINE))


def completions(project, *words):
    script = """
        source "$1"; shift
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _gpuexp "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        printf '%s\\n' "${COMPREPLY[@]}"
    """
    command = ["bash", "-c", script, "-", ROOT / "packaging/gpuexp.bash", PROGRAM, *words]
    return set(subprocess.check_output(command, cwd=project.folder, text=True).splitlines())


def test_every_command_is_completed_and_described(project):
    listed = project.gpuexp("--help").stdout.lower().split("commands:")[1]
    assert set(re.findall(r"^  (\w+)", listed, re.MULTILINE)) == set(COMMANDS)
    assert completions(project, "") == set(COMMANDS)
    section = MAN_PAGE.split(".SH COMMANDS")[1].split(".SH")[0]
    assert re.findall(r'^\.TP\n\.BI? "?(\w+)', section, re.MULTILINE) == COMMANDS


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=str)
def test_exactly_a_commands_flags_are_completed(project, command):
    assert completions(project, *command, "--") == flags_of(project, *command)


def test_the_man_page_has_exactly_the_flags_that_exist(project):
    flags = flags_of(project).union(*(flags_of(project, command) for command in COMMANDS))
    assert flags_in(MAN_PAGE) == flags


def test_files_values_and_bundled_names_are_completed(project):
    for name in ["at work.yaml", "at.cu", "at.jsonl"]:
        project.write(name, "")
    assert completions(project, "run", "at") >= {"atomics", "atomic_latency", "at work.yaml"}
    assert completions(project, "run", "at.") == {""}
    assert completions(project, "report", "at") == {"at.jsonl"}
    assert completions(project, "init", "at") == {"at.cu"}
    assert completions(project, "run", "--device", "c") == {"cpu"}
