"""A Python variant's result is the same beside any rival, and all its work is in its own run.
Each run imports PyTorch, which takes seconds, so a test puts many cases into one."""

import csv
import json
import os
import random
import re

import pytest

pytestmark = pytest.mark.torch

SEED = int(os.environ.get("GPUEXP_TEST_SEED", "1"))
CPU = ("--device", "cpu", "--warmup", 0, "--repetitions", 1)

DOUBLING = """
buffers:
  x: {type: float, shape: [8, 8], init: randn()}
  y: {type: float, shape: [8, 8]}
"""

# Each entry has a statement that changes something, and a condition that holds after that alone.
CHANGES = {
    "tf32": (
        "torch.backends.cuda.matmul.allow_tf32 = True",
        "torch.backends.cuda.matmul.allow_tf32",
    ),
    "new_precision": (
        "CONVOLUTION.fp32_precision = 'bf16'",
        "CONVOLUTION.fp32_precision == 'bf16'",
    ),
    "cudnn": ("torch.backends.cudnn.benchmark = True", "torch.backends.cudnn.benchmark"),
    "reduction": (
        "torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)",
        "torch.backends.cuda.fp16_bf16_reduction_math_sdp_allowed()",
    ),
    "sdpa": (
        "torch.backends.cuda.enable_flash_sdp(False)",
        "not torch.backends.cuda.flash_sdp_enabled()",
    ),
    "dtype": ("torch.set_default_dtype(torch.double)", "torch.ones(1).dtype == torch.double"),
    "device": ("torch.set_default_device('meta')", "torch.ones(1).is_meta"),
    "grad": (
        "torch.set_grad_enabled(False)",
        "not torch.is_grad_enabled() and not torch.is_inference_mode_enabled()",
    ),
    "inference": ("keep_open(torch.inference_mode())", "torch.is_inference_mode_enabled()"),
    "autocast": ("keep_open(torch.autocast('cpu'))", "torch.is_autocast_enabled('cpu')"),
    "deterministic": (
        "torch.use_deterministic_algorithms(True)",
        "not torch.is_deterministic_algorithms_warn_only_enabled()",
    ),
    "inductor": (
        "import torch._inductor.config as config; config.max_autotune = True",
        "getattr(sys.modules.get('torch._inductor.config'), 'max_autotune', False)",
    ),
    "function_mode": ("keep_open(SineIsCosine())", "ZERO.sin() == 1"),
    "dispatch_mode": ("keep_open(TangentIsCosine())", "ZERO.tan() == 1"),
    "environment": ("os.environ['FAST_MATH'] = '1'", "'FAST_MATH' in os.environ"),
    "function": ("F.gelu = F.relu", "F.gelu(ZERO - 1) == 0"),
    "method": ("torch.Tensor.softmax = lambda a, dim: a", "ZERO.softmax(0) == 0"),
    "builtin": ("torch.matmul = torch.add", "torch.matmul(ZERO + 1, ZERO + 1) == 2"),
    "by_a_library": (
        "keep_open(mock.patch.object(torch, 'EXPM1'.lower(), torch.cos))",
        "torch.expm1(ZERO) == 1",
    ),
    "hook": (
        "torch.nn.modules.module.register_module_forward_hook(lambda *_: 1)",
        "torch.nn.Identity()(0) == 1",
    ),
    "neighbour": ("import sets_threads", "torch.get_num_threads() == 37"),
    "package": ("from installed.inner import NAME", "torch.sinh(ZERO) == 1"),
    "helper": ("helper.scale = lambda: 3", "helper.scale() == 3"),
    "dictionary": ("helper.TABLE['a'].append(1)", "helper.TABLE['a']"),
    "instance": ("helper.BOX.value = 1", "helper.BOX.value"),
    "closure": ("helper.count(1)", "helper.count(0)"),
    "module": ("helper.LAYER.half()", "helper.LAYER.weight.dtype == torch.half"),
}
# Only a call makes these, as the contents of a tensor are kept for calls alone.
CALL_CHANGES = {
    "tensor": ("helper.WORKSPACE.fill_(1)", "helper.WORKSPACE[0] == 1"),
    "cache": ("helper.plan(1)", "helper.plan.cache_info().currsize"),
}

HELPER = """
import functools
import torch

class Box:
    value = 0

def counter():
    total = 0
    def count(more):
        nonlocal total
        total += more
        return total
    return count

def scale(): return 2

@functools.lru_cache
def plan(n): return n

TABLE, BOX, count = {"a": []}, Box(), counter()
LAYER, WORKSPACE = torch.nn.Linear(1, 1), torch.zeros(4)
"""

COMMON = """
import os, sys, types
from unittest import mock
import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode
import helper

ZERO = torch.zeros(1)
NEW_FLAGS = hasattr(torch.backends, "fp32_precision")
CONVOLUTION = torch.backends.mkldnn.conv if NEW_FLAGS else types.SimpleNamespace(fp32_precision="")
OPEN = []

def keep_open(context):
    OPEN.append(context)
    context.__enter__()

class SineIsCosine(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, f, types, args=(), kwargs=None):
        return (torch.cos if f is torch.Tensor.sin else f)(*args, **kwargs or {})

class TangentIsCosine(TorchDispatchMode):
    def __torch_dispatch__(self, f, types, args=(), kwargs=None):
        return (torch.cos if f is torch.ops.aten.tan.default else f)(*args, **kwargs or {})
"""


def write_pool(project):
    """Gives each variant's keys, with the status and the sum of `seen` that it must get. A variant
    sets a bit of `seen` for each change that it sees."""
    changes = CHANGES | CALL_CHANGES
    bits = " + ".join(f"(bool({seen}) << {k})" for k, (_, seen) in enumerate(changes.values()))
    project.write("helper.py", HELPER)
    project.write("sets_threads.py", "import torch\ntorch.set_num_threads(37)")
    project.write("site-packages/installed/__init__.py", "import torch\ntorch.sinh = torch.cosh")
    project.write("site-packages/installed/inner.py", "NAME = 1")
    project.write(
        "common.py",
        f"""{COMMON}
def changes_seen(): return {bits}
def double(x, seen):
    seen.fill_(changes_seen())
    return 2 * x
""",
    )
    calls = "from common import *\nkept = {}\n"
    pool = {}
    for k, (name, (statement, _)) in enumerate(changes.items()):
        if name in CHANGES:
            project.write(f"{name}_file.py", f"from common import *\n{statement}")
            pool[f"{name}_on_import"] = (f"{name}_file.py", "double(x, seen)", "ok", 1 << k)
        calls += f"""
def call_{name}(x, seen):
    if not kept.get("has_run"):
        kept["has_run"] = True
        {statement}
    return double(x, seen)
"""
        pool[f"{name}_in_call"] = ("calls.py", f"call_{name}(x, seen)", "ok", 1 << k)
    calls += """
def reference(x):
    kept["answer"] = 2 * x + changes_seen()
    return kept["answer"]
def leaves(x, seen):
    kept["answer"] = double(x, seen)
    return kept["answer"].clone()
def takes(x): return kept.get("answer", x).clone()
"""
    project.write("calls.py", calls)
    return pool | {
        "plain": ("calls.py", "double(x, seen)", "ok", 0),
        "leaves": ("calls.py", "leaves(x, seen)", "ok", 0),
        "takes": ("calls.py", "takes(x)", "wrong", None),
        "raises": ("calls.py", "call_tf32(x, seen) @ seen", "crashed", None),
    }


def variants_text(variants):
    return "variants:\n" + "".join(f"  {k}: {json.dumps(v)}\n" for k, v in variants.items())


def test_a_variant_gets_the_same_result_beside_any_rivals_in_any_order(project, monkeypatch):
    """Each variant is listed twice, at random places, and each copy runs at a random point."""
    pool = write_pool(project)
    monkeypatch.setenv("PYTHONPATH", str(project.folder / "site-packages"))
    generator = random.Random(SEED)
    variants = {}
    for copy in "ab":
        for name in generator.sample(sorted(pool), len(pool)):
            source, call = pool[name][:2]
            variants[f"{name}_{copy}"] = {
                "source": source,
                "python": call,
                "returns": "y",
                "where": f"point == {generator.randrange(4)}",
            }
    experiment = f"""{DOUBLING}  seen: {{type: int64, size: 1}}
params: {{point: [0, 1, 2, 3]}}
check: {{seen: skip}}
show: {{changes: sum(seen)}}
reference: {{source: calls.py, python: reference(x), returns: y}}
"""
    project.write("e.yaml", experiment + variants_text(variants))
    rows = project.rows("e.yaml", *CPU, exit_code=1)

    assert len(rows) == len(variants)
    for row in rows:
        shown = int(float(row["changes"])) if row["status"] == "ok" else None
        expected = pool[row["variant"][:-2]][2:]
        assert (row["status"], shown) == expected, (f"GPUEXP_TEST_SEED={SEED}", row)


def statuses(rows):
    return {name: row["status"] for name, row in rows.items()}


def wrong_if_named_so(rows):
    return {name: "wrong" if name.startswith("bad") else "ok" for name in rows}


def test_a_reference_gets_neither_the_patches_nor_the_precision_of_its_file(project):
    project.write(
        "mine.py",
        """
        import torch
        import torch.nn.functional as F

        F.gelu = F.relu
        torch.backends.cuda.matmul.allow_tf32 = True

        def exact(x):
            matmul = torch.backends.cuda.matmul
            assert not matmul.allow_tf32 and not torch.backends.cudnn.allow_tf32
            assert not matmul.allow_fp16_reduced_precision_reduction
            assert not matmul.allow_bf16_reduced_precision_reduction
            return F.gelu(x)

        def tuned(x):
            assert torch.backends.cuda.matmul.allow_tf32 and torch.backends.cudnn.allow_tf32
            return x * (1 + torch.erf(x / 2**0.5)) / 2

        """,
    )
    experiment = """
reference: {source: mine.py, python: exact(x), returns: y}
variants:
  bad_patched: {source: mine.py, python: F.gelu(x), returns: y}
  eager: {python: torch.nn.functional.gelu(x), returns: y}
  tuned: {source: mine.py, python: tuned(x), returns: y}
"""
    rows = project.run("", DOUBLING + experiment, *CPU, exit_code=1)
    assert statuses(rows) == wrong_if_named_so(rows)
    assert "the reference gives" in rows["bad_patched"]["note"]


def test_setup_draws_the_same_numbers_for_all_and_others_for_new_inputs(project):
    project.write(
        "mine.py",
        """
        import random
        import numpy
        import torch

        kept = {}

        def draw(n):
            return (
                torch.rand(n),
                torch.tensor(numpy.random.rand(n)),
                torch.tensor([random.random() for _ in range(n)]),
            )

        def remember(a):
            return kept.setdefault("a", a.clone()).clone()

        def reseeds(a):
            torch.manual_seed(1), numpy.random.seed(1), random.seed(1)
            return a
        """,
    )
    experiment = """
source: mine.py
buffers:
  a: {type: float, size: 16}
  b: {type: float, size: 16}
  c: {type: float, size: 16}
  d: {type: float, size: 16}
  y: {type: float, size: 16}
setup: [{python: draw(16), returns: [a, b, c]}, {python: torch.rand(16), returns: d}]
reference: {python: a + b + c - d, returns: y}
variants:
  same: {python: a + b + c - d, returns: y}
  reseeds: {python: reseeds(a) + b + c - d, returns: y}
  bad_torch: {python: remember(a) + b + c - d, returns: y}
  bad_numpy: {python: a + remember(b) + c - d, returns: y}
  bad_python: {python: a + b + remember(c) - d, returns: y}
  bad_if_steps_draw_alike: {python: b + c, returns: y}
"""
    rows = project.run("", experiment, *CPU, exit_code=1)
    assert statuses(rows) == wrong_if_named_so(rows)


def test_honest_variants_that_keep_things_pass(project, monkeypatch):
    monkeypatch.setenv("TORCHDYNAMO_DISABLE", "0")
    project.write("weights.py", "import torch\npacked = {}\nSCALE = torch.zeros(1)")
    project.write(
        "prepare.py",
        """
        import torch
        import weights

        def prepare(x):
            weights.packed["doubled"] = [2 * x.t().contiguous()]
            weights.SCALE.add_(2 - weights.SCALE)
            torch.set_grad_enabled(False)
        """,
    )
    project.write(
        "mine.py",
        """
        import concurrent.futures
        import functools
        import sympy
        import torch
        import weights

        WORKSPACE = torch.empty(64)
        TABLE = torch.empty(1)
        POOL = concurrent.futures.ThreadPoolExecutor(1)
        is_filled = False
        best = {}

        def through_workspace(x):
            return torch.mul(x.flatten(), 2, out=WORKSPACE).view_as(x)

        def fills_table_once(x, value):
            global is_filled
            if not is_filled:
                TABLE.fill_(value)
                is_filled = True
            return x * TABLE * (2 / value)

        @functools.lru_cache(maxsize=4)
        def plan(n):
            return 2 * torch.eye(n)

        def autotuned(x):
            if x.shape not in best:
                best[x.shape] = min([lambda a: a + a, lambda a: 2 * a], key=lambda f: f(x).numel())
            return best[x.shape](x)

        def scaled_by_setup(x):
            assert not torch.is_grad_enabled()
            return weights.SCALE * x

        def spoils_setups_work(x):
            weights.SCALE.zero_()
            weights.packed["doubled"][0].zero_()
            return 2 * x

        def twice(x):
            return torch.nn.Identity()(x) * 2

        compiled = torch.compile(twice, backend="aot_eager")
        """,
    )
    experiment = """
source: mine.py
params: {point: [1, 2]}
setup: [{source: prepare.py, python: prepare(x)}]
reference: {python: scaled_by_setup(x.double()), returns: y}
variants:
  spoils: {python: spoils_setups_work(x), returns: y}
  workspace: {python: through_workspace(x), returns: y}
  table: {python: "fills_table_once(x, value)", returns: y, params: {value: [1, 4]}}
  plan: {python: x @ plan(8), returns: y}
  autotuned: {python: autotuned(x), returns: y}
  packed: {python: "weights.packed['doubled'][0].t()", returns: y}
  scaled: {python: scaled_by_setup(x), returns: y}
  pool: {python: "POOL.submit(twice, x).result()", returns: y}
  compiled: {python: compiled(x), returns: y}
  compiled_too: {python: compiled(x), returns: y}
  compiled_here: {python: "torch.compile(lambda a: a + a, backend='eager')(x)", returns: y}
"""
    project.write("e.yaml", DOUBLING + experiment)
    rows = project.rows("e.yaml", *CPU)
    assert [row["status"] for row in rows] == ["ok"] * 24


def test_the_untimed_copy_does_no_work_for_a_variant(project):
    """Each variant's mode logs the operations in its own runs, which are all that a GPU times."""
    project.write(
        "mine.py",
        """
        import threading
        import time
        import torch

        class Lazy(torch.Tensor):
            pass

        class LogsCopies(torch.overrides.TorchFunctionMode):
            def __torch_function__(self, f, types, args=(), kwargs=None):
                if f is torch.Tensor.clone:
                    print("timed copy:", self.name, flush=True)
                return f(*args, **kwargs or {})

        def logged(name, value):
            if not torch._C._len_torch_function_stack():
                LogsCopies.name = name
                LogsCopies().__enter__()
            return value

        def patches_the_copy(x):
            copy = torch._C.TensorBase.copy_
            torch.Tensor.copy_ = lambda to, value: copy(to, value + 1)
            return x - 1

        def on_a_thread(x, y):
            threading.Thread(target=lambda: (time.sleep(0.05), y.copy_(x))).start()
        """,
    )
    values = {
        "input": "x",
        "slice": "wide[1]",
        "transposed": "x.t().contiguous().t()",
        "strided": "torch.stack([x, x], 2)[..., 0]",
        "expanded": "(x[:1] * 1).expand(8, 8)",
        "negated": "torch._neg_view(-x)",
        "fresh": "x * 1",
        "view": "torch.stack([-x, x])[1].view(1, 8, 8)",
        "in_place": "y.copy_(x)",
    }
    refused = {
        "bad_subclass": "(x * 1).as_subclass(Lazy)",
        "bad_sparse": "x.to_sparse()",
        "bad_nested": "torch.nested.nested_tensor(list(x))",
    }
    calls = {name: f"logged('{name}', {value})" for name, value in values.items()} | refused
    variants = {name: {"python": call, "returns": "y"} for name, call in calls.items()}
    variants["bad_patch"] = {"python": "patches_the_copy(x)", "returns": "y"}
    variants["bad_thread"] = {"python": "on_a_thread(x, y)"}
    experiment = """
source: mine.py
buffers:
  x: {type: float, shape: [8, 8]}
  wide: {type: float, shape: [2, 8, 8]}
  y: {type: float, shape: [8, 8]}
setup: [{python: "torch.randn(8).expand(8, 8)", returns: x}, {python: wide.copy_(x)}]
reference: {python: x, returns: y}
"""
    project.write("e.yaml", experiment + variants_text(variants))
    done = project.gpuexp("run", "e.yaml", *CPU, "--csv", "r.csv", exit_code=1)
    with open(project.folder / "r.csv") as file:
        rows = {row["variant"]: row for row in csv.DictReader(file)}

    assert statuses(rows) == wrong_if_named_so(rows)
    copied = set(re.findall(r"timed copy: (\w+)", done.stderr))
    assert copied == set(values) - {"fresh", "view", "in_place"}
    for name in refused:
        assert "return a plain dense torch.Tensor for y" in rows[name]["note"]
    assert "join the thread" in rows["bad_thread"]["note"]
