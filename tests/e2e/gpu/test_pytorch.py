"""What Python does only on a GPU: captures, Triton and extensions."""

import pytest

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


def test_captured_python_is_timed_whole_or_refused(project):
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
  unjoined: {python: "on_two_streams(x, y, False)"}
  reads_back: {python: reads_back(x), returns: y}
"""
    rows = project.run(
        "", DOUBLING + variants, "--repetitions", 100, "--out", "r.jsonl", exit_code=1
    )

    failures = {
        "triton.block=1000": ("compile_error", "power of 2"),
        "leftovers": ("wrong", "NaN"),
        "unjoined": ("crashed", "not captured"),
        "reads_back": ("crashed", "rivals.py:34: "),
    }
    assert len(rows) == 11 and failures.keys() <= rows.keys()
    for name, row in rows.items():
        status, words = failures.get(name, ("ok", ""))
        assert row["status"] == status and words in row["note"], row
    assert "cannot be captured" in rows["reads_back"]["note"]
    variants = project.results("r.jsonl")[1]["variants"]
    assert [kernel["name"] for kernel in variants[0]["kernels"]] == ["twice"]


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


def test_an_extension_runs_as_it_is(project):
    variants = """source: k.cu
defines: {FACTOR: 2, BY_LIBRARY: 0}
variants:
  kernel: {kernel: scale, launch: {threads: n, block: 256}, args: [x, y]}
  bound: {python: "scaled(x, 256)", returns: y}
  library: {python: "torch.ops.mine.scaled(x, 256)", returns: y, defines: {BY_LIBRARY: 1}}
  other_build: {python: "scaled(x, 256)", returns: y, defines: {FACTOR: 3}}
  bad_launch: {python: "scaled(x, 2048)", returns: y}
"""
    rows = project.run(EXTENSION, DOUBLING + variants, exit_code=1)
    assert [row["status"] for row in rows.values()] == ["ok", "ok", "ok", "wrong", "crashed"]
    assert "invalid" in rows["bad_launch"]["note"]


def test_python_is_never_timed_directly(project):
    launcher = """
        __global__ void twice(const float* x, float* y) { y[blockIdx.x] = 2 * x[blockIdx.x]; }
        void reads_back(const float* x, float* y, int n) {
          twice<<<n, 1>>>(x, y);
          float first;
          cudaMemcpy(&first, y, sizeof first, cudaMemcpyDeviceToHost);
        }
        """
    variants = """variants:
  launcher: {source: k.cu, host: reads_back, args: [x, y, n]}
  eager: {python: 2 * x, returns: y}
"""
    rows = project.run(launcher, DOUBLING + variants)
    assert [row["status"] for row in rows.values()] == ["ok", "skipped"]
    assert "only in a graph" in rows["eager"]["note"]
