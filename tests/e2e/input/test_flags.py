"""nvcc options come from the experiment, the variant, parameters and the command line."""

import json

import pytest

SOURCE = '#include "value.h"\n__global__ void k(int* y) { *y = VALUE; }'
BASE = {
    "source": "k.cu",
    "flags": ["-Ishared"],
    "buffers": {"y": {"type": "int", "size": 1}},
    "launch": {"grid": 1, "block": 1},
    "args": ["y"],
    "check": "skip",
    "show": {"value": "max(y)"},
}


@pytest.fixture(autouse=True)
def headers(project):
    project.write("k.cu", SOURCE)
    for value, folder in enumerate(["shared", "own", "given"], 1):
        project.write(f"{folder}/value.h", f"#ifndef VALUE\n#define VALUE {value}\n#endif")


def values(project, experiment, *options):
    rows = project.run(SOURCE, json.dumps(BASE | experiment), *options)
    return [int(row["value"]) for row in rows.values()]


def test_a_variants_flags_keep_the_experiments_folders_after_its_own(project):
    variants = {
        "plain": "k",
        "regs": {"kernel": "k", "flags": ["-maxrregcount=32"]},
        "own": {"kernel": "k", "flags": ["-Iown"]},
    }
    assert values(project, {"variants": variants}) == [1, 1, 2]
    assert values(project, {"variants": variants}, "--flags=-Igiven") == [3, 3, 3]


def test_flags_from_the_command_line_spare_the_reference_and_are_seen_by_resume(project):
    text = json.dumps(BASE | {"variants": ["k"], "reference": "k", "check": "exact"})
    assert project.run(SOURCE, text, "--out=r.jsonl")["k"]["status"] == "ok"
    rows = project.run(SOURCE, text, "--out=r.jsonl", "--resume", "--flags=-DVALUE=9", exit_code=1)
    assert rows["k"]["status"] == "wrong"


def test_a_parameter_may_be_a_whole_option(project):
    family = {"kernel": "k", "params": {"f": ["''", "'-Iown'", "-DVALUE=7", "--use_fast_math"]}}
    experiment = {"flags": ["-Ishared"], "variants": {"k": family | {"flags": ["f"]}}}
    assert values(project, experiment) == [1, 2, 7, 1]


def test_a_parameter_may_be_an_options_value_and_other_variants_go_without_it(project):
    variants = {"plain": "k", "capped": {"kernel": "k", "params": {"m": [24, 32]}}}
    flags = ["-maxrregcount=m", "-DM=m", "-l", "m"]
    project.write("e.yaml", json.dumps(BASE | {"flags": flags, "variants": variants}))
    lines = [
        line for line in project.gpuexp("plan", "e.yaml").stdout.splitlines() if "k(y)" in line
    ]
    assert [line.split("1x1x1, ")[-1] for line in lines] == [
        "M=m -l m",
        "M=m -maxrregcount=24 -l m",
        "M=m -maxrregcount=32 -l m",
    ]


@pytest.mark.parametrize(("value", "why"), [("'-o'", "what nvcc writes"), ("'-a;b'", "shell")])
def test_a_parameters_value_is_held_to_the_rules_for_flags(project, value, why):
    experiment = BASE | {"params": {"f": value}, "flags": ["f"], "variants": ["k"]}
    assert why in project.refusal(SOURCE, json.dumps(experiment))
