"""Python as a variant, a step, `setup` and `reference`. Each run imports PyTorch, which takes
seconds, so a test puts many cases into one."""

import re
import subprocess

import pytest
from conftest import PROGRAM, ROOT, has_gpu

KERNELS = """
__global__ void twice(const float* x, float* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
__global__ void thrice(const float* x, float* y) { y[threadIdx.x] = 3 * x[threadIdx.x]; }
__global__ void stray(const float* x, float* y) { y[1LL << 40] = x[0]; }
"""

DOUBLING = """
source: k.cu
params: {factor: 2, T: float, word: "'two'"}
buffers:
  x: {type: float, shape: [4, 8], init: randn()}
  y: {type: float, shape: [4, 8]}
launch: {grid: 1, block: 32}
args: [x, y]
reference: {python: x.double() * 2, returns: y}
"""


def outcomes(rows):
    return {name: row["status"] for name, row in rows.items()}


@pytest.mark.torch
def test_python_is_checked_as_a_kernel_is(project):
    project.write("helper.py", "FACTOR = 2")
    project.write(
        "rivals.py",
        """
        import torch
        from helper import FACTOR

        kept = []

        def double(x):
            return FACTOR * x

        def half_of_it(x):
            y = torch.empty_like(x)
            torch.mul(x[:2], 2, out=y[:2])
            return y

        def remembered(x):
            if not kept:
                kept.append(2 * x)
            return kept[0].clone()

        if __name__ == "__main__":
            raise SystemExit
        """,
    )
    variants = """
variants:
  kernel: twice
  returned: {python: factor * x, returns: y}
  written: {python: "torch.mul(x, 2, out=y)"}
  typed: {python: "(x.double() * {'two': 2}[word]).to(T)", returns: y}
  strided: {python: (2 * x).t().contiguous().t(), returns: y}
  compiled: {python: "torch.compile(lambda a: factor * a)(x)", returns: y}
  sourced: {source: rivals.py, python: double(x), returns: y}
  in_steps:
    steps: [{python: x.mul_(4)}, twice, {python: x.div_(4)}, {python: y / 4, returns: y}]
  on_lines:
    python: |
      x  # a comment
      + x
    returns: y
  bad_kernel: thrice
  bad_value: {python: 3 * x, returns: y}
  bad_sign: {python: -2 * x, returns: y}
  bad_half: {source: rivals.py, python: half_of_it(x), returns: y}
  bad_memory: {source: rivals.py, python: remembered(x), returns: y}
  bad_key: {python: 2 * x}
  bad_input: {python: x.mul_(2), returns: y}
"""
    rows = project.run(KERNELS, DOUBLING + variants, exit_code=1)

    names = re.findall(r"^  (\w+):", variants, re.MULTILINE)
    assert outcomes(rows) == {name: "wrong" if name.startswith("bad") else "ok" for name in names}
    assert {row["max_error"] for row in rows.values() if row["status"] == "ok"} == {"0"}
    assert "y[16]" in rows["bad_half"]["note"]
    assert "on new inputs" in rows["bad_memory"]["note"]
    assert "add `returns: y`" in rows["bad_key"]["note"]
    assert "more than rounding explains" in rows["bad_sign"]["note"]
    assert "x[" in rows["bad_input"]["note"]
    assert not list(project.folder.glob("__pycache__/rivals*"))


@pytest.mark.torch
def test_setup_and_several_values_follow_each_point(project):
    experiment = """
        params: {n: [5, 9], mode: [cold, warm, loop]}
        check_at: [{n: 2}]
        cache: mode
        buffers:
          raw: {type: bfloat16, shape: [3, n], init: randn()}
          x: {type: float, shape: [3, n]}
          top: {type: float, size: 3}
          place: {type: int64, size: 3}
        setup: [{python: raw.double().exp() + torch.arange(n).to(raw.device), returns: x}]
        reference: {python: "(x.amax(1), x.argmax(1))", returns: [top, place]}
        variants:
          both: {python: x.max(1), returns: [top, place]}
          least: {python: x.min(1), returns: [top, place]}
        """
    project.write("e.yaml", experiment)
    rows = project.rows("e.yaml", "--out", "r.jsonl", "--html", "r.html", exit_code=1)

    assert [row["status"] for row in rows] == ["ok", "wrong"] * 6
    assert "PyTorch" in project.results("r.jsonl")[0]["compiler"]


@pytest.mark.torch
def test_an_error_names_the_users_line_and_costs_its_own_row(project):
    project.write(
        "rivals.py",
        """
        def raises(x):
            return x @ x

        def exits(x):
            raise SystemExit(3)
        """,
    )
    project.write("broken.py", "\nimport torch\ndef f(:\n")
    project.write("lacking.py", "import no_such_module")
    variants = """
variants:
  raises: {source: rivals.py, python: raises(x), returns: y}
  exits: {source: rivals.py, python: exits(x), returns: y}
  broken: {source: broken.py, python: f(x)}
  lacking: {source: lacking.py, python: f(x)}
  unparsed: {python: "2 * * x"}
  unnamed: {python: F.relu(x), returns: y}
  shape: {python: 2 * x.t(), returns: y}
  type: {python: 2 * x.half(), returns: y}
  nothing: {python: None, returns: y}
  pair: {python: "x, x", returns: y}
  stray: stray
  right: {python: 2 * x, returns: y}
"""
    rows = project.run(KERNELS, DOUBLING + variants, exit_code=1)

    expected = {
        "raises": ("crashed", "rivals.py:2: RuntimeError: mat1 and mat2"),
        "exits": ("crashed", "rivals.py:5: SystemExit: 3"),
        "broken": ("compile_error", "broken.py:2: SyntaxError"),
        "lacking": ("crashed", "lacking.py:1: ModuleNotFoundError"),
        "unparsed": ("compile_error", "e.yaml:15: SyntaxError"),
        "unnamed": ("crashed", "e.yaml:16: NameError: name 'F' is not defined"),
        "shape": ("wrong", "e.yaml:17: returns shape [8, 4], but y has [4, 8]"),
        "type": ("wrong", "e.yaml:18: returns torch.float16, but y is torch.float32"),
        "nothing": ("wrong", "e.yaml:19: returns None, not a tensor for y"),
        "pair": ("wrong", "e.yaml:20: returns 2 values, but `returns` names 1"),
        "stray": ("crashed", "illegal memory access"),
        "right": ("ok", ""),
    }
    for name, (status, words) in expected.items():
        assert rows[name]["status"] == status and words in rows[name]["note"], rows[name]


@pytest.mark.torch
def test_a_hang_names_the_users_line(project):
    project.write("rivals.py", "def hangs():\n    while True: pass")
    variants = """timeout: 0.2
variants:
  hangs: {source: rivals.py, python: hangs()}
  right: {python: 2 * x, returns: y}
"""
    rows = project.run(KERNELS, DOUBLING + variants, exit_code=1)
    assert outcomes(rows) == {"hangs": "timeout", "right": "ok"}
    assert "rivals.py:2: still running after 6 s" in rows["hangs"]["note"]


@pytest.mark.parametrize(
    ("interpreter", "cause"),
    [
        ("./none", "cannot run ./none"),
        ("/usr", "which is a folder"),
        ("true", "does not work as Python"),
        ("./bare", "no torch"),
    ],
)
def test_without_pytorch_only_python_is_skipped(project, monkeypatch, interpreter, cause):
    project.write("bare", '#!/bin/sh\nexec python3 -I -S "$@"').chmod(0o755)
    monkeypatch.setenv("GPUEXP_PYTHON", interpreter)
    variants = "variants: {eager: {python: 2 * x, returns: y}, one: twice, other: twice}"
    rows = project.run(KERNELS, DOUBLING + variants)

    assert outcomes(rows) == {"eager": "skipped", "one": "ok", "other": "ok"}
    assert cause in rows["eager"]["note"] and "GPUEXP_PYTHON" in rows["eager"]["note"]
    assert "unchecked against the reference" in rows["one"]["note"]


def test_an_experiment_without_python_starts_none(project, monkeypatch):
    project.write("spy", "#!/bin/sh\ntouch started").chmod(0o755)
    monkeypatch.setenv("GPUEXP_PYTHON", "./spy")
    project.run(KERNELS, DOUBLING.split("reference")[0] + "variants: [twice]")
    assert not (project.folder / "started").exists()
    project.run(KERNELS, DOUBLING + "variants: [twice]")
    assert (project.folder / "started").exists()


@pytest.mark.parametrize(
    ("variant", "words"),
    [
        ("{python: 2 * x, returns: z}", "unknown buffer 'z' in `returns`"),
        ("{python: 2 * x, returns: [y, y]}", "given twice"),
        ("{kernel: twice, returns: y}", "`returns` is for the value of `python`"),
        ("{python: torch.mul(x, 2), returns: y}", "quote it"),
        ("{steps: [{python: x, returns: y}, twice]}", "only a variant's last step"),
        ("{source: r.py, kernel: twice}", "its source is a Python file"),
        ("{source: gone.py, python: f(x)}", "gone.py"),
    ],
)
def test_a_mistake_is_refused_with_its_place(project, variant, words):
    project.write("r.py", "")
    message = project.refusal(KERNELS, DOUBLING + f"variants:\n  v: {variant}")
    assert message.startswith("e.yaml:10:") and words in message


@pytest.mark.torch
def test_against_runs_each_revisions_own_imports(project):
    project.write("rivals.py", "from helper import f")
    project.write("helper.py", "def f(x): return 2 * x")
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@t.invalid commit -qm t"):
        subprocess.run(["git", *command.split()], cwd=project.folder, check=True)
    project.write("helper.py", "def f(x): return x * 2.5")
    variants = "variants: {v: {source: rivals.py, python: f(x), returns: y}}"
    rows = project.run(KERNELS, DOUBLING + variants, "--against", "HEAD", exit_code=1)
    assert outcomes(rows) == {"v@HEAD": "ok", "v": "wrong"}


@pytest.mark.torch
def test_once_runs_python(project):
    project.write("k.cu", KERNELS)
    project.write("e.yaml", DOUBLING + "variants: {v: {python: \"print('sum', x.shape[1] + 1)\"}}")
    assert "sum 9" in project.gpuexp("run", "e.yaml", "--once").stderr


@pytest.mark.torch
@pytest.mark.parametrize("name", ["rmsnorm", "softmax"])
def test_the_bundled_kernels_agree_with_pytorch(project, name):
    rows = project.rows(ROOT / f"configs/{name}.yaml", "--warmup", 0, "--repetitions", 1)
    ran = [row for row in rows if "needs Triton" not in row["note"]]
    assert {row["variant"] for row in ran} >= {"eager", "compiled", "plain", "wide", "tuned"}
    for row in ran:
        assert row["status"] == "ok" and row["max_error"] and "weak" not in row["note"], row


@pytest.mark.torch
def test_an_input_that_only_a_timed_run_changes_makes_its_variant_wrong(project):
    if has_gpu():
        pytest.skip("needs Python to run in every round")
    source = """
    calls = []
    def late(x):
        calls.append(1)
        y = 2 * x
        if len(calls) == 5:
            x.zero_()
        return y
    """
    project.write("k.cu", KERNELS)
    project.write("late.py", source)
    late = "{source: late.py, python: late(x), returns: y"
    variants = f"variants: {{right: twice, late: {late}}}, scratch: {late}, check: {{x: skip}}}}}}"
    project.write("e.yaml", DOUBLING + variants)
    rows = project.rows("e.yaml", exit_code=1)
    assert [row["status"] for row in rows] == ["ok", "wrong", "ok"]
    assert "changed x in a timed run" in rows[1]["note"]
    rows = project.rows("e.yaml", "--only", "scratch")
    assert [(row["check"], row["note"]) for row in rows] == [("passed", "")] * 2


@pytest.mark.torch
def test_an_installation_finds_its_worker_from_any_folder(project):
    prefix = project.folder / "a `b` c"
    subprocess.run(["cmake", "--install", PROGRAM.parent, "--prefix", prefix], check=True)
    project.write("k.cu", KERNELS)
    project.write("e.yaml", DOUBLING + "variants: {v: {python: 3 * x, returns: y}}")
    done = subprocess.run(
        [prefix / "bin/gpuexp", "run", "e.yaml"], cwd=project.folder, capture_output=True, text=True
    )
    assert "wrong" in done.stdout, done.stderr


@pytest.mark.torch
def test_an_extension_needs_a_gpu_but_its_rivals_do_not(project):
    if has_gpu():
        pytest.skip("is about the CPU device")
    variants = """
variants:
  eager: {python: "torch.div(x, 0.5, rounding_mode=None) * 'ab'.count('a')", returns: y}
  kernel: twice
  extension: {python: f(x), returns: y}
"""
    source = "#include <torch/extension.h>\n" + KERNELS + "PYBIND11_MODULE(m, m) {}"
    rows = project.run(source, DOUBLING + variants)
    assert outcomes(rows) == {"eager": "ok", "kernel": "skipped", "extension": "skipped"}
    assert "needs a GPU" in rows["extension"]["note"]


@pytest.mark.torch
def test_load_inline_of_cuda_is_skipped_on_the_cpu(project):
    project.write(
        "mine.py", "from torch.utils.cpp_extension import load_inline\nload_inline('m', '', 'k')"
    )
    experiment = """
        buffers: {x: {type: float, size: 8, init: randn()}, y: {type: float, size: 8}}
        variants:
          eager: {python: 2 * x, returns: y}
          mine: {source: mine.py, python: 2 * x, returns: y}
        """
    row = project.run("", experiment, "--device=cpu")["mine"]
    assert (row["status"], row["note"]) == (
        "skipped",
        "mine.py:2: needs a GPU: it builds a CUDA extension",
    )
