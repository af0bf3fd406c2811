"""Experiment files as people type and save them, through `gpuexp plan` under caps."""

import json
import re
import resource

import pytest
from conftest import ROOT

CLEAN = """\
name: sum
source: k.cu
params:
  n: 1000000
  block: 256
buffers:
  in: {type: float, size: n, init: rand()}
launch: {threads: n, block: block}
args: [in, n]
cache: cold
variants: [k]
"""


def caps():
    resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.fixture
def plan(project, monkeypatch):
    """Plans text or bytes. Gives the plan, or the message where it must be refused."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # a GPU's driver would not fit the cap
    project.write("k.cu", "")
    project.write("mes noyaux/é.cu", "")

    def run(text, *arguments, refused=False):
        (project.folder / "e.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        done = project.gpuexp(
            "plan", "e.yaml", *arguments, exit_code=2 if refused else 0, preexec_fn=caps
        )
        assert (done.stdout == "") == refused
        return done.stderr if refused else done.stdout

    return run


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", "  # a comment\n\n"),
        ("name:", "\ufeffname:"),
        ("name:", "---\nName:"),
        ("[k]\n", "[k]\n---\n"),
        ("cold", "Cold"),
        ("float", "Float32"),
        ("k.cu", "mes noyaux/é.cu"),
        ("256", '"256"'),
        ("256", "0256"),
        ("256", "2**8"),
        ("256", "1 << 8"),
        ("1000000", "1e6"),
        ("1000000", "1_000_000"),
    ],
)
def test_plans_as_the_clean_file(plan, clean, typed):
    expected = plan(CLEAN)
    assert "k(in, 1000000)  grid 3907x1x1, block 256x1x1" in expected
    assert plan(CLEAN.replace(clean, typed)) == expected


@pytest.mark.parametrize(
    ("clean", "typed", "line", "shown"),
    [
        ("1000000", "16M", 4, "16 * 2^20"),
        ("1000000", "1,000,000", 4, "1_000_000"),
        ("1000000", "[1,000, 2,000]", 4, "[1000, 2000]"),
        ("1000000", "0,5", 4, "0.5"),
        ("1000000", "[]", 4, "empty"),
        ("256", "32, 8", 5, "[32, 8]"),
        ("size: n", "size: min(n, 64)", 7, '"min(n, 64)"'),
        ("cache: cold", "repetition: 5", 10, "'repetitions'"),
        ("cache: cold", "args: []", 10, "twice"),
        ("  block", "\tblock", 5, "tab"),
        (CLEAN, "", 1, "empty"),
    ],
)
def test_is_refused_at_the_line_with_the_cure(plan, clean, typed, line, shown):
    message = plan(CLEAN.replace(clean, typed), refused=True)
    assert re.search(rf"^e\.yaml:{line}:\d+: .*{re.escape(shown)}", message, re.MULTILINE)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_another_encoding_is_named_as_the_cause(plan, encoding):
    assert "not UTF-8" in plan((CLEAN + "question: Où?").encode(encoding), refused=True)


def test_set_refuses_grouped_digits(plan):
    assert "1_000_000" in plan(CLEAN, "--set", "n=1,000", refused=True)


def test_a_mistyped_kernel_lists_the_files_kernels_nearest_first(project):
    source = "".join(f"__global__ void {k}(float*, int) {{}}\n" for k in ("plain", "sum_shuffle"))
    message = project.refusal(source, CLEAN.replace("[k]", "[sum_shufle]"))
    assert "e.yaml:11:12:" in message
    assert message.index("sum_shuffle") < message.index("plain")


NINE_BY_NINE = "a0: &a0 x\n" + "".join(
    f"a{k + 1}: &a{k + 1} [{', '.join([f'*a{k}'] * 9)}]\n" for k in range(9)
)
PAST_A_LIMIT = {
    "file": (CLEAN + "#" * 2**20, "1 MiB"),
    "brackets": ("[" * 2**20, "64 levels"),
    "dashes": ("- " * 2**19, "64 levels"),
    "parentheses": (CLEAN.replace("256", "(" * 65 + "1" + ")" * 65), "64 levels"),
    "aliases": (NINE_BY_NINE, "100,000 nodes"),
    "nodes": ("a: [" + "1," * 500_000 + "]", "100,000 nodes"),
    "defaults": (
        f"defaults: {{args: [{'1,' * 30_000}1]}}\nexperiments:\n" + "- {}\n" * 30_000,
        "100,000 nodes",
    ),
    "expression": (CLEAN.replace("256", "1+" * 2048 + "1"), "4,096 characters"),
    "parameters": (
        CLEAN.replace("  n:", "".join(f"  p{k}: 1\n" for k in range(40_000)) + "  n:"),
        "1,000 parameters",
    ),
    "rows": (CLEAN.replace("1000000", "{from: 1, to: 2^60, step: 1}"), "1,000,000 rows"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_a_limit_is_refused_by_name(plan, case):
    text, limit = PAST_A_LIMIT[case]
    assert f"over the limit of {limit}" in plan(text, refused=True)


def test_the_examples_in_the_reference_plan(plan, project):
    for name in "argmax", "copy", "scale", "scan":
        project.write(f"{name}.cu", "")
    page = (ROOT / "docs/experiment-file.md").read_text() + (ROOT / "docs/tuning.md").read_text()
    totals = [plan(text).splitlines()[-1] for text in re.findall(r"```yaml\n(.*?)```", page, re.S)]
    assert [total.split(";")[0] for total in totals] == [
        "2 points, 4 rows",
        "2 points, 2 rows",
        "1 point, 1 row",
        "1 point, 2 rows",
        "1 point, 4 rows",
        "1 point, 1 row",
        "1 point, 6 rows",
        "1 point, 200 rows",
    ]


SCHEMA = json.loads((ROOT / "schema/experiment.schema.json").read_text())

# Where each of the schema's maps goes in a file.
PLACES = {
    "file": "experiments: []\nKEY",
    "experiment": "experiments: [{KEY}]",
    "buffer": "variants: [k]\nbuffers: {a: {KEY}}",
    "contents": "variants: [k]\nsymbols: {a: {KEY}}",
    "launch": "variants: [k]\nlaunch: {KEY}",
    "variant": "variants: {a: {KEY}}",
    "step": "variants: {a: {steps: [{KEY}]}}",
    "search": "variants: {a: {params: {p: [1]}, search: {KEY}}}",
    "range": "params: {n: {from: 1, KEY}}",
    "rule": CLEAN + "check: {in: {KEY}}",
    "reference": CLEAN + "reference: {KEY}",
    "claim": CLEAN + "claims: [{KEY}]",
}


@pytest.mark.parametrize("name", [n for n, d in SCHEMA["definitions"].items() if "properties" in d])
def test_the_schema_has_the_loaders_keys(plan, name):
    keys = set()
    for form in ["", "for: {k: 1}, "] if name == "step" else [""]:
        message = plan(PLACES[name].replace("KEY", form + "zzzzzzzzzzzz: 1"), refused=True)
        keys.update(re.search("unknown key .*; expected one of: (.*)", message)[1].split(", "))
    assert sorted(keys) == sorted(SCHEMA["definitions"][name]["properties"])


def test_the_schema_accepts_the_bundled_files_and_refuses_a_typo():
    jsonschema = pytest.importorskip("jsonschema", reason="needs python3-jsonschema")
    yaml = pytest.importorskip("yaml", reason="needs python3-yaml")
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    validator = jsonschema.Draft7Validator(SCHEMA)
    files = list((ROOT / "configs").rglob("*.yaml"))
    assert files
    for file in files:
        validator.validate(yaml.safe_load(file.read_text()))
    assert validator.is_valid(yaml.safe_load(CLEAN))
    assert not validator.is_valid(yaml.safe_load(CLEAN.replace("size:", "sise:")))
