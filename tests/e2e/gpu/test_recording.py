"""`gpuexp init --run` prints what the program really launches, and that runs as it is."""

import subprocess

import pytest

pytestmark = pytest.mark.gpu

PROGRAM = """
#include <cstdlib>
#include <vector>
#include <sizes.h>
namespace filter { __constant__ float weights[2]; }
struct View { const float* data; int n; };
enum Mode { once, twice };
#define INDEX const int t = blockIdx.x * blockDim.x + threadIdx.x
__device__ float weighed(float x) { return filter::weights[0] * x + filter::weights[1] * BIAS; }
__global__ void plain(const float* x, float* y, int n) { INDEX; if (t < n) y[t] = weighed(x[t]); }
namespace {
template <int Per, Mode> __global__ void strided(float* y, View x) {
  extern __shared__ float staged[];
  INDEX;
  for (int i = t; i < x.n; i += gridDim.x * blockDim.x)
    y[i] = weighed(staged[threadIdx.x] = x.data[i]);
}
}
extern "C" __global__ void total(const float* y, double* sum, Mode mode) {
  INDEX;
  atomicAdd(sum, (mode + 1.0) * y[t]);
}
int main(int, char** argv) {
  const int n = atoi(argv[1]);
  std::vector<float> host(n);
  for (float& value : host) value = rand() % 1000 / 7.f;
  float *x, *y;
  double* sum;
  cudaMalloc(&x, 4 * n), cudaMalloc(&y, 4 * n), cudaMallocManaged(&sum, 8);
  cudaMemcpy(x, host.data(), 4 * n, cudaMemcpyHostToDevice);
  cudaMemcpyToSymbol(filter::weights, host.data(), 8);
  for (int k = 0; k < 50; ++k) plain<<<(n + BLOCK - 1) / BLOCK, BLOCK>>>(x, y, n);
  strided<4, twice><<<8, 64, 256>>>(y, {x, n});
  *sum = 0;
  total<<<4, 32>>>(y + 16, sum, twice);
  return cudaDeviceSynchronize();
}
"""


def test_one_command_gives_variants_that_run_and_are_checked(project):
    project.write("k.cu", PROGRAM)
    project.write("lib/sizes.h", "#define BLOCK 128")
    options = ["k.cu", "-I", "lib", "-D", "BIAS=0.5f"]
    text = project.gpuexp("init", *options, "--run", "--", 100_000).stdout
    for part in [
        "n: 100000",
        "threads: n, block: 128",
        "launched 50 times",
        "y + 16",
        "own output",
    ]:
        assert part in text
    project.write("e.yaml", text)
    rows = project.rows("e.yaml")
    assert [(row["experiment"], row["variant"], row["status"]) for row in rows] == [
        ("plain", "plain", "ok"),
        ("plain", "strided", "ok"),
        ("total", "total", "ok"),
    ]
    assert rows[1]["verdict"] == "slower" and all(row["max_error"] for row in rows)

    build = ["nvcc", "-arch=native", "-Ilib", "-DBIAS=0.5f", "k.cu", "-o", "built"]
    subprocess.run(build, cwd=project.folder, check=True)
    assert project.gpuexp("init", *options, "--program", "built", "--", 100_000).stdout == text

    project.write("k.cu", PROGRAM.replace("i < x.n", "i < x.n - 1"))
    assert project.rows("e.yaml", exit_code=1)[1]["status"] == "wrong"


TROUBLED = """
#include <cstdio>
#include <cstdlib>
#include <unistd.h>
__global__ void fill(int* y) { y[threadIdx.x] = 7; }
__global__ void other(int* y) { *y = 1; }
int main() {
  int* y;
  cudaMalloc(&y, 128);
  cudaStream_t s;
  cudaGraph_t graph;
  %s;
}
"""
FILL = "fill<<<1, 32>>>(y); "


@pytest.mark.parametrize(
    ("body", "exit_code", "message"),
    [
        ('puts("usage: k SIZE")', 1, "no kernel was launched"),
        (FILL + "abort()", 1, "the program crashed (Aborted)"),
        (FILL + "sleep(60)", 1, "still running after 5 s"),
        (FILL + "other<<<1, 1>>>(nullptr)", 1, "other is left out: it or an earlier kernel failed"),
        (FILL + "return 3", 0, "ended with exit code 3"),
        (
            FILL + "cudaStreamCreate(&s); cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal); "
            "other<<<1, 1, 0, s>>>(y); if (cudaStreamEndCapture(s, &graph)) abort()",
            0,
            "other is left out: it is launched only into a graph",
        ),
        ("undeclared()", 2, "the program does not build"),
    ],
)
def test_a_program_in_trouble_gets_a_clear_message(project, body, exit_code, message):
    project.write("k.cu", TROUBLED % body)
    done = project.gpuexp("init", "k.cu", "--run", "--timeout", 5, exit_code=exit_code)
    assert message in done.stderr
    assert ("y: {equals: 7}" in done.stdout) == body.startswith(FILL)


def test_an_output_in_a_device_variable_is_recorded_and_checked(project):
    source = """
    __constant__ float gain[256];
    __device__ float result[256];
    __global__ void apply() { result[threadIdx.x] = gain[threadIdx.x] * 3 + 1; }
    int main() {
      float host[256];
      for (int i = 0; i < 256; ++i) host[i] = i % 7;
      cudaMemcpyToSymbol(gain, host, sizeof host);
      apply<<<1, 256>>>();
      return cudaDeviceSynchronize();
    }
    """
    project.write("k.cu", source)
    experiment = project.gpuexp("init", "k.cu", "--run").stdout
    assert "symbol: result" in experiment
    assert project.run(source, experiment)["apply"]["check"] == "passed"
    assert (
        project.run(source.replace("+ 1", "+ 2"), experiment, exit_code=1)["apply"]["status"]
        == "wrong"
    )
