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
        "block: 128",
        "[x, {int: 100000}]",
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
    of_built = project.gpuexp("init", *options, "--program", "built", "--", 100_000).stdout
    assert of_built.replace(", program: built", "") == text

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
        (
            "cudaStreamCreate(&s); cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal); "
            "cudaStreamSynchronize(s); cudaStreamEndCapture(s, &graph); cudaGetLastError(); "
            + FILL,
            0,
            "",
        ),
        ("undeclared()", 2, "the program does not build"),
    ],
)
def test_a_program_in_trouble_gets_a_clear_message(project, body, exit_code, message):
    project.write("k.cu", TROUBLED % body)
    done = project.gpuexp("init", "k.cu", "--run", "--timeout", 5, exit_code=exit_code)
    assert message in done.stderr
    assert ("y: {equals: 7}" in done.stdout) == (FILL in body)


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


STENCIL = """
__global__ void smooth(const float* a, float* b) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  if (i > 0 && i < 1023) b[i] = (a[i - 1] + a[i + 1]) / 2;
}
int main() {
  float *a, *b;
  cudaMallocManaged(&a, 4096), cudaMallocManaged(&b, 4096);
  for (int i = 0; i < 1024; ++i) a[i] = b[i] = i < 4 ? i * i + 1 : 0;
  smooth<<<4, 256>>>(a, b);
  return cudaDeviceSynchronize();
}
"""


def test_a_kernel_must_write_the_elements_that_held_their_answer_already(project):
    project.write("k.cu", STENCIL)
    experiment = project.gpuexp("init", "k.cu", "--run").stdout
    saved = {file.name for file in (project.folder / "k-data").iterdir()}
    assert saved == {"a.npy", "b.npy", "b-after.npy"}
    row = project.run(STENCIL.replace("cudaDeviceS", "0 + cudaDeviceS"), experiment)["smooth"]
    assert row["check"] == "passed" and "recorded inputs" not in row["note"]
    lazy = project.run(STENCIL.replace("i < 1023", "i < 512"), experiment, exit_code=1)
    assert lazy["smooth"]["status"] == "wrong"


LAUNCHER = """
template <int Per> __global__ void scale(const float* x, float* y) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * Per;
  for (int i = first; i < first + Per; ++i) y[i] = 2 * x[i] + 1;
}
constexpr int per = 32;
int main() {
  const int n = 1 << 22;
  float *x, *y;
  cudaMallocManaged(&x, 4 * n), cudaMalloc(&y, 4 * n);
  for (int i = 0; i < n; ++i) x[i] = i % 97;
  scale<per><<<n / per / 256, 256>>>(x, y);
  return cudaDeviceSynchronize();
}
"""


def test_each_side_of_an_edit_is_launched_as_its_own_program_launches_it(project):
    project.write("k.cu", LAUNCHER)
    for words in "init", "add .", "-c user.name=a -c user.email=a commit -m first":
        subprocess.run(["git", *words.split()], cwd=project.folder, check=True, capture_output=True)
    experiment = project.gpuexp("init", "k.cu", "--run").stdout
    faster = LAUNCHER.replace("per = 32", "per = 1")
    row = project.run(faster, experiment, "--against=HEAD")["scale"]
    assert (row["verdict"], row["check"], row["launch_grid"]) == ("faster", "passed", "16384x1x1")
    broken = LAUNCHER.replace("/ 256,", "/ 512,")
    assert project.run(broken, experiment, exit_code=1)["scale"]["status"] == "wrong"


REAL = """
struct Particles { float *x, *v; int n; };
struct Pair { float a, b; };
#define INDEX const int i = blockIdx.x * blockDim.x + threadIdx.x
__global__ void step(Particles* p) { INDEX; if (i < p->n) p->x[i] += p->v[i]; }
__global__ void apart(const float* a, const float* b, float* y) { INDEX; y[i] = a[i] * b[i]; }
__global__ void paired(const Pair* p, float* y) { INDEX; y[i] = p[i].a * p[i].b; }
template <class F> __global__ void for_each(int n, F f) { INDEX; if (i < n) f(i); }
__global__ void make(float** p) { *p = new float(3); }
__global__ void use(float** p, float* y) { y[threadIdx.x] = **p * threadIdx.x; }
static void halves(float* y, int n) {
  for_each<<<n / 256, 256>>>(n, [=] __device__(int i) { y[i] = i * 0.5f; });
}
template <class T> T* managed(int n) { T* p; cudaMallocManaged(&p, n * sizeof(T)); return p; }
int main() {
  const int n = 1 << 14;
  auto* p = managed<Particles>(1);
  *p = {managed<float>(n), managed<float>(n), n};
  auto* pairs = managed<Pair>(n);
  float *x = p->x, *v = p->v, **heap = managed<float*>(1);
  for (int i = 0; i < n; ++i) pairs[i] = {x[i] = i % 97, v[i] = i % 13};
  apart<<<n / 256, 256>>>(x, v, managed<float>(n));
  paired<<<n / 256, 256>>>(pairs, managed<float>(n));
  step<<<n / 256, 256>>>(p);
  halves(managed<float>(n), n);
  make<<<1, 1>>>(heap);
  use<<<1, 256>>>(heap, managed<float>(256));
  return cudaDeviceSynchronize();
}
"""


def test_what_real_programs_have_is_replayed_or_is_a_gap(project):
    project.write("k.cu", REAL)
    experiment = project.gpuexp("init", "k.cu", "--run", "--flags=--extended-lambda").stdout
    rows = project.run(REAL, experiment)
    assert {rows[name]["check"] for name in ("apart", "paired", "step", "for_each")} == {"passed"}
    assert rows["paired"]["experiment"] == "apart"
    assert "use is left out" in experiment or rows["use"]["check"] == "none"
