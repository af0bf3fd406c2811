"""Host functions as people write them: their kernels' facts, their globals, and reading back."""

import pytest

pytestmark = pytest.mark.gpu

COPIES = """
#include <cublas_v2.h>
template <class T> __global__ void copy(const T* a, T* b) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  b[i] = a[i];
}
#define LAUNCHER(name, ...) void name(const float* a, float* b, int n, ##__VA_ARGS__)
LAUNCHER(narrow) { copy<<<n / 256, 256>>>(a, b); }
LAUNCHER(wide) { copy<<<n / 1024, 256>>>((const float4*)a, (float4*)b); }
LAUNCHER(wide_sync) { wide(a, b, n); cudaDeviceSynchronize(); }
LAUNCHER(times_itself) {
  cudaEvent_t begin, end;
  float ms;
  cudaEventCreate(&begin), cudaEventCreate(&end);
  cudaEventRecord(begin), wide(a, b, n), cudaEventRecord(end);
  cudaEventSynchronize(end), cudaEventElapsedTime(&ms, begin, end);
  cudaEventDestroy(begin), cudaEventDestroy(end), cudaDeviceReset();
}
LAUNCHER(in_pieces) { for (int i = 0; i < n; i += n / 16) narrow(a + i, b + i, n / 16); }
LAUNCHER(library, cublasHandle_t blas) { cublasScopy(blas, n, a, 1, b, 1); }
"""
COPYING = """
source: k.cu
params: {n: 2^24}
buffers: {a: {type: float, size: n, init: rand()}, b: {type: float, size: n}}
check: {b: {equals: "a[i]"}}
args: [a, b, n]
variants:
  narrow: {host: narrow}
  wide: {host: wide}
  wide_sync: {host: wide_sync}
  times_itself: {host: times_itself}
  named: {kernel: copy<float>, launch: {threads: n, block: 256}, args: [a, b]}
  in_pieces: {host: in_pieces}
  library: {host: library}
"""


def test_a_launchers_kernels_get_what_named_ones_get(project):
    rows = project.run(COPIES, COPYING, "--out", "r.jsonl")
    kernels = {row["name"]: row["kernels"] for row in project.results("r.jsonl")[1]["variants"]}
    (launched,), (named,) = kernels["narrow"], kernels["named"]
    for fact in ("name", "grid", "block", "code", "occupancy"):
        assert launched[fact] == named[fact]
    assert "identical machine code to narrow" in rows["named"]["note"]
    for name in ("wide_sync", "times_itself"):
        assert rows[name]["note"].split(" | ")[0] == "identical machine code to wide"
    assert [kernel["repeats"] for kernel in kernels["in_pieces"]] == [15]
    (library,) = kernels["library"]
    assert library["code"]["registers"] > 0 and library["occupancy"] and not library["code"]["hash"]
    assert "128-bit global loads, against 32-bit" in project.gpuexp("report", "r.jsonl").stdout
    assert "LDG.E.128" in project.gpuexp("explain", "e.yaml", "--listing").stdout


def test_launchers_are_identical_only_if_nothing_can_tell_them_apart(project):
    source = """
    __global__ void spin(const int* steps, int more, float* y) {
      float v = 0;
      for (int k = 0; k < *steps + more; ++k) v = v * 0.5f + 1;
      *y = v;
    }
    void by_argument(const int* steps, float* y, int more) { spin<<<1, 1>>>(steps, more, y); }
    void again(const int* steps, float* y) { by_argument(steps, y, 0); }
    void by_own_memory(float* y, int steps) {
      static int* own[2];
      int*& at = own[steps > 1000];
      if (!at) cudaMalloc(&at, 4), cudaMemcpy(at, &steps, 4, cudaMemcpyHostToDevice);
      spin<<<1, 1>>>(at, 0, y);
    }
    """
    text = """
    source: k.cu
    buffers: {steps: {type: int, size: 1, init: 1000}, y: {type: float, size: 1}}
    check: {y: {equals: 2}}
    variants:
      first: {host: by_argument, args: [steps, y, 0]}
      again: {host: again, args: [steps, y]}
      longer: {host: by_argument, args: [steps, y, 5000]}
      hidden: {host: by_own_memory, args: [y, 5000]}
    """
    rows = project.run(source, text)
    assert [row["verdict"] for row in rows.values()][1:] == ["same", "slower", "slower"]
    assert "identical machine code to first" in rows["again"]["note"].split(" | ")


READING_BACK = """
#include <cstdlib>
#include <thread>
__global__ void halve(int* x, int* again) {
  const long long start = clock64();
  while (clock64() - start < 100'000) continue;
  *x /= 2;
  if (again) *again = *x > 1;
}
int* on_device() { static int* p; if (!p) cudaMalloc(&p, 4); return p; }
void counted(int* x) { for (int k = 0; k < 4; ++k) halve<<<1, 1>>>(x, nullptr); }
void copied(int* x) {
  for (int again = 1; again;) {
    halve<<<1, 1>>>(x, on_device());
    if (cudaMemcpy(&again, on_device(), 4, cudaMemcpyDeviceToHost) != cudaSuccess) exit(1);
  }
}
void mapped(int* x) {
  static int* again;
  if (!again) cudaMallocHost(&again, 4);
  do {
    *again = 0;
    halve<<<1, 1>>>(x, again);
    cudaDeviceSynchronize();
  } while (*again);
}
void legacy(int* x) {
  for (int k = 0; k < 4; ++k) halve<<<1, 1, 0, cudaStreamLegacy>>>(x, nullptr);
  if (cudaGetLastError() != cudaSuccess) abort();
}
void threaded(int* x) {
  std::thread([=] { for (int k = 0; k < 3; ++k) halve<<<1, 1>>>(x, nullptr); }).join();
  halve<<<1, 1>>>(x, nullptr);
}
void destroys(int* x) {
  const cudaResourceDesc resource{cudaResourceTypeLinear, {.linear = {on_device(), {32}, 4}}};
  const cudaTextureDesc reading{};
  cudaTextureObject_t texture;
  cudaCreateTextureObject(&texture, &resource, &reading, nullptr);
  counted(x), cudaDeviceSynchronize(), cudaDestroyTextureObject(texture);
}
void stops_early(int* x) {
  int again;
  halve<<<1, 1>>>(x, on_device());
  cudaMemcpy(&again, on_device(), 4, cudaMemcpyDeviceToHost);
}
void idle(int*) {}
"""
HALVING = """
source: k.cu
buffers: {x: {type: int, size: 1, init: 16}}
check: {x: {equals: 1}}
args: [x]
variants:
  counted: {host: counted}
  named:
    steps: [{for: {k: [1, 1, 1, 1]}, steps: [halve]}]
    launch: {grid: 1, block: 1}
    args: [x, null]
"""


@pytest.mark.parametrize(
    ("name", "why", "cache"),
    [
        ("copied", "reads a result back", "cold"),
        ("copied", "reads a result back", "loop"),
        ("mapped", "waits while it has pinned", "warm"),
        ("legacy", "fails when it is captured", "cold"),
        ("destroys", "destroys a handle", "cold"),
        ("threaded", "launches from another thread", "cold"),
    ],
)
@pytest.mark.alone
def test_what_cannot_be_captured_is_timed_directly_with_its_rivals(project, name, why, cache):
    text = f"{HALVING}  {name}: {{host: {name}}}\ncache: {cache}\n"
    rows = project.run(READING_BACK, text)
    for row in rows.values():
        assert row["status"] == "ok" and f"because {name} {why}" in row["note"]
        assert int(row["registers"]) > 0
    times = {variant: float(row["median_us"]) for variant, row in rows.items()}
    assert 0.95 < times["named"] / times["counted"] < 1.05
    assert times[name] > 0.98 * times["counted"]


def test_rivals_of_a_wrong_one_keep_their_graphs(project):
    text = HALVING + "  stops_early: {host: stops_early}\n  idle: {host: idle}\n"
    rows = project.run(READING_BACK, text, exit_code=1)
    assert [row["status"] for row in rows.values()] == ["ok", "ok", "wrong", "crashed"]
    assert "enqueues nothing to time" in rows["idle"]["note"]
    assert "directly" not in rows["counted"]["note"]


def test_several_sources_link_and_a_missing_function_is_named(project):
    project.write("util.cpp", "int blocks_for(int n) { return (n + BLOCK - 1) / BLOCK; }")
    project.write("step.cu", "__device__ int step(int x) { return x + 1; }")
    source = """
    #include <iostream>
    int blocks_for(int n), only_for_main();
    __device__ int step(int x);
    __global__ void fill(int* y) { y[threadIdx.x] = step(threadIdx.x); }
    __global__ void parent(int* y) { fill<<<1, 32>>>(y); }
    void launch(int* y, int n) { fill<<<n ? blocks_for(n) : 1, 32>>>(y); std::cout.flush(); }
    void launch_parent(int* y) { parent<<<1, 1>>>(y); }
    int main() { return only_for_main(); }
    """
    text = """
    source: [k.cu, util.cpp, step.cu]
    defines: {BLOCK: 32}
    buffers: {y: {type: int, size: 32}}
    check: {y: {equals: i + 1}}
    launch: {grid: 1, block: 32}
    args: [y]
    variants:
      fill: fill
      parent: {kernel: parent, launch: {block: 1}}
      launch: {host: launch, args: [y, 32]}
      launch_parent: {host: launch_parent}
      pie: {host: launch, args: [y, 32], flags: [-Xcompiler=-fPIE]}
      not_called: {host: launch, args: [y, 0], source: [k.cu, step.cu]}
      missing: {host: launch, args: [y, 32], source: [k.cu, step.cu]}
    """
    *right, missing = project.run(source, text, exit_code=1).values()
    assert [row["status"] for row in right] == ["ok"] * 6
    assert missing["status"] == "compile_error"
    assert missing["note"].startswith("undefined reference to blocks_for(int);")


def test_setup_makes_the_globals_of_every_build(project):
    source = """
    #include <cstdlib>
    #include <cublas_v2.h>
    cublasHandle_t blas;
    void start_up() { cublasCreate(&blas); }
    void twice(float* x) {
      const float two = 2;
      if (cublasSscal(blas, 1024, &two, x, 1) != CUBLAS_STATUS_SUCCESS) exit(1);
    }
    """
    text = """
    source: k.cu
    buffers: {x: {type: float, size: 1024, init: 1}}
    check: {x: {equals: 2}}
    args: [x]
    variants: {twice: {host: twice}, rebuilt: {host: twice, defines: {OTHER: 1}}}
    """
    note = project.run(source, text, exit_code=1)["twice"]["note"]
    assert "`main` never ran" in note and "setup: [{host:" in note
    rows = project.run(source, text + "setup: [{host: start_up, args: []}]\n")
    assert [row["status"] for row in rows.values()] == ["ok", "ok"]
    assert "directly" not in rows["twice"]["note"]


def test_a_check_elsewhere_starts_with_new_statics(project):
    source = """
    __global__ void fill(int* y) { y[blockIdx.x] = 1; }
    void launch(int* y, int n) { static const int blocks = n; fill<<<blocks, 1>>>(y); }
    """
    text = """
    source: k.cu
    params: {n: 64}
    check_at: [{n: 65}, {n: 3}]
    buffers: {y: {type: int, size: n}}
    check: {y: {equals: 1}}
    variants: {launch: {host: launch, args: [y, n]}}
    """
    assert project.run(source, text)["launch"]["status"] == "ok"


LIBRARIES = """
#include <cublasLt.h>
#include <cufft.h>
#include <cusparse.h>
void transform(float* x, float* y) {
  static cufftHandle plan = [](cufftHandle made) {
    return cufftPlan1d(&made, 512, CUFFT_C2C, 1), made;
  }(0);
  cufftExecC2C(plan, (cufftComplex*)x, (cufftComplex*)y, CUFFT_FORWARD);
}
void square(const float* x, float* y) {
  static cublasLtHandle_t handle;
  static cublasLtMatmulDesc_t product;
  static cublasLtMatrixLayout_t layout;
  if (!handle) {
    cublasLtCreate(&handle);
    cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, 32, 32, 32);
  }
  const float one = 1, zero = 0;
  cublasLtMatmul(handle, product, &one, x, layout, x, layout, &zero, y, layout, y, layout,
                 nullptr, nullptr, 0, 0);
}
void compress(const int* rows, float* y) {
  static cusparseHandle_t handle;
  if (!handle) cusparseCreate(&handle), cusparseSetStream(handle, 0);
  cusparseXcoo2csr(handle, rows, 1024, 1023, (int*)y, CUSPARSE_INDEX_BASE_ZERO);
}
__global__ void twice(const float* x, float* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
void forks(const float* x, float* y) {
  static cudaStream_t side;
  static cudaEvent_t event;
  if (!side) cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking), cudaEventCreate(&event);
  float* between;
  cudaMallocAsync(&between, 4096, 0);
  cudaEventRecord(event, 0), cudaStreamWaitEvent(side, event);
  twice<<<1, 1024, 0, side>>>(x, between);
  cudaEventRecord(event, side), cudaStreamWaitEvent(0, event);
  twice<<<1, 1024>>>(between, y);
  cudaFreeAsync(between, 0);
}
"""


def test_libraries_on_stream_0_and_a_forked_stream_with_its_pool_are_captured(project):
    text = """
    source: k.cu
    buffers:
      x: {type: float, size: 1024, init: randn()}
      rows: {type: int, size: 1024, init: i / 2}
      y: {type: float, size: 1024}
    args: [x, y]
    check: {y: skip}
    variants:
      cufft: {host: transform}
      cublas_lt: {host: square}
      cusparse: {host: compress, args: [rows, y]}
      pool: {host: forks, check: {y: {equals: "4 * x[i]"}}}
    """
    for row in project.run(LIBRARIES, text).values():
        assert row["status"] == "ok" and "timed directly" not in row["note"], row
        assert int(row["registers"]) > 0, row
