"""What Python does only on a GPU: captures, Triton and extensions."""

import re

import pytest
from conftest import Project, devices

pytestmark = [pytest.mark.gpu, pytest.mark.torch]

DOUBLING = """
params: {n: 2^16}
buffers:
  x: {type: float, size: n, init: randn()}
  y: {type: float, size: n}
reference: {python: x.double() * 2, returns: y}
"""

RIVALS = """
import torch
import triton
import triton.language as tl

side = torch.cuda.Stream()
calls = 0

@triton.jit
def twice(x, y, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, 2 * tl.load(x + i))

def on_two_streams(x, y, join):
    half = len(x) // 2
    if join:
        side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        torch.mul(x[:half], 2, out=y[:half])
    torch.mul(x[half:], 2, out=y[half:])
    if join:
        torch.cuda.current_stream().wait_stream(side)

def by_gradient(x):
    x = x.detach().requires_grad_()
    return torch.autograd.grad((x * x).sum(), x)[0]

def through_scratch(x, share):
    scratch = torch.empty_like(x)
    part = int(share * len(x))
    torch.mul(x[:part], 2, out=scratch[:part])
    return scratch.clone()

def reads_back(x):
    return x * (2 + 0 * x[0].item())

def counted(x):
    global calls
    calls += 1
    assert calls < 20
    return 2 * x
"""


def test_captured_python_is_timed_whole(project):
    project.write("rivals.py", RIVALS)
    variants = """source: rivals.py
variants:
  triton:
    python: twice[(n // block,)](x, y, BLOCK=block)
    params: {block: [256, 1000]}
  joined: {python: "on_two_streams(x, y, True)"}
  gradient: {python: by_gradient(x), returns: y}
  product: {python: "x.view(-1, 8) @ (2 * torch.eye(8, device='cuda'))", returns: y}
  attention:
    python: torch.nn.functional.scaled_dot_product_attention(*[x.half().view(1, 4, -1, 64)] * 3)
    check: skip
  scratch: {python: "through_scratch(x, 1)", returns: y}
  leftovers: {python: "through_scratch(x, 0.5)", returns: y}
  counted: {python: counted(x), returns: y}
  random: {python: "torch.multinomial(x.softmax(0), 1)", check: skip}
  dropped:
    python: "(lambda kept: 2 * x * kept + 2 * x * ~kept)(torch.rand_like(x) < 0.5)"
    returns: y
"""
    rows = project.run(
        "", DOUBLING + variants, "--repetitions", 100, "--out", "r.jsonl", exit_code=1
    )

    failures = {
        "triton.block=1000": ("compile_error", "rivals.py:10: arange's range must be a power of 2"),
        "leftovers": ("wrong", "NaN"),
    }
    assert len(rows) == 11 and failures.keys() <= rows.keys()
    for name, row in rows.items():
        status, words = failures.get(name, ("ok", ""))
        assert row["status"] == status and words in row["note"], row
        assert "timed directly" not in row["note"]
    variants = project.results("r.jsonl")[1]["variants"]
    assert [kernel["name"] for kernel in variants[0]["kernels"]] == ["twice"]
    assert "global load" in str(variants[0]["kernels"])


EXTENSION = """
#include <torch/extension.h>
__global__ void scale(const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = FACTOR * x[i];
}
torch::Tensor scaled(torch::Tensor x, int64_t block) {
  torch::Tensor y = torch::empty_like(x);
  scale<<<x.numel() / block, block>>>(x.data_ptr<float>(), y.data_ptr<float>());
  return y;
}
#if BY_LIBRARY
TORCH_LIBRARY(mine, m) { m.def("scaled", &scaled); }
#else
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("scaled", &scaled); }
#endif
"""


@pytest.fixture(scope="module")
def extension_project(tmp_path_factory):
    """Compiles for over a minute. With this scope, it does so before the test takes the GPU."""
    variants = """source: k.cu
defines: {FACTOR: 2, BY_LIBRARY: 0}
variants:
  kernel: {kernel: scale, launch: {threads: n, block: 256}, args: [x, y]}
  bound: {python: "scaled(x, 256)", returns: y}
  library: {python: "torch.ops.mine.scaled(x, 256)", returns: y, defines: {BY_LIBRARY: 1}}
  other_build: {python: "scaled(x, 256)", returns: y, defines: {FACTOR: 3}}
  bad_launch: {python: "scaled(x, 2048)", returns: y}
"""
    project = Project(tmp_path_factory.mktemp("extension"))
    project.write("k.cu", EXTENSION)
    project.write("e.yaml", DOUBLING + variants)
    arch = re.search(r"sm_\d+", devices())[0]
    project.gpuexp("explain", "e.yaml", "--device", "cpu", "--arch", arch, exit_code=None)
    return project


def test_an_extension_runs_as_it_is(extension_project):
    rows = {row["variant"]: row for row in extension_project.rows("e.yaml", exit_code=1)}
    assert [row["status"] for row in rows.values()] == ["ok", "ok", "ok", "wrong", "crashed"]
    assert "invalid" in rows["bad_launch"]["note"]


@pytest.mark.alone
def test_python_that_cannot_be_captured_is_timed_directly_with_its_rivals(project):
    project.write("rivals.py", RIVALS)
    launcher = """
        __global__ void twice(const float* x, float* y) { y[blockIdx.x] = 2 * x[blockIdx.x]; }
        void reads_back(const float* x, float* y, int n) {
          twice<<<n, 1>>>(x, y);
          float first;
          cudaMemcpy(&first, y, sizeof first, cudaMemcpyDeviceToHost);
        }
        """
    variants = """source: rivals.py
variants:
  reads_back: {python: reads_back(x), returns: y}
  eager: {python: 2 * x, returns: y}
  unjoined: {python: "on_two_streams(x, y, False)"}
  launcher: {source: k.cu, host: reads_back, args: [x, y, n]}
  stale: {python: "globals().setdefault('kept', 2 * x)", returns: y}
"""
    rows = project.run(launcher, DOUBLING + variants, exit_code=1)
    assert [row["status"] for row in rows.values()] == ["ok", "ok", "ok", "ok", "wrong"]
    assert "reads_back cannot be captured (rivals.py:34: " in rows["eager"]["note"]
    assert float(rows["eager"]["median_us"]) < float(rows["reads_back"]["median_us"])


INLINE = """
from torch.utils.cpp_extension import load_inline

header = "#include <pybind11/pybind11.h>\\nvoid twice(long x, long y, int n);"
ext = load_inline("same_name", header, '''
__global__ void k(const float* x, float* y) {
  int i = blockIdx.x * 256 + threadIdx.x;
  y[i] = FACTOR * x[i];
}
void twice(long x, long y, int n) {
  k<<<n / 256, 256>>>((const float*)x, (float*)y);
  cudaDeviceSynchronize();
}
''', functions=["twice"], no_implicit_headers=True, with_pytorch_error_handling=False)
"""


def test_load_inline_is_captured_and_each_solution_gets_its_own_code(project):
    variants = "variants:\n"
    for name, factor in {"right": "2", "faulty": "3", "slip": "two"}.items():
        project.write(f"{name}.py", INLINE.replace("FACTOR", factor))
        call = "ext.twice(x.data_ptr(), y.data_ptr(), n)"
        variants += f"  {name}: {{source: {name}.py, python: '{call}'}}\n"
    rows = project.run("", DOUBLING + variants, exit_code=1)
    assert [row["status"] for row in rows.values()] == ["ok", "wrong", "compile_error"]
    assert "timed directly" not in rows["right"]["note"]
    assert "slip.py:4: cuda_sources" in rows["slip"]["note"] and '"two"' in rows["slip"]["note"]
