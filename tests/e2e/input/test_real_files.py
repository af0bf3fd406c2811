"""Users' files run as they are, and a mismatch with the YAML is refused before any launch."""

import os

import pytest

PROGRAM = """
#include <cstdio>
#include "parts/twice.cuh"
struct Matrix { const float* data; int rows; double scale; };
__constant__ float weights[4];
__device__ int offset;
namespace image {
template <class T, int Factor>
__global__ void __launch_bounds__(64) scale(const T* in, T* out) {
  out[threadIdx.x] = Factor * in[threadIdx.x];
}
}
namespace { __global__ void hidden(const float* in, float* out) { TWICE; } }
static __global__ void local(const float* in, float* out) { TWICE; }
extern "C" __global__ void plain(const float* in, float* out) { TWICE; }
__global__ void by_struct(Matrix m, float* out) {
  out[threadIdx.x] = m.data[threadIdx.x] * m.scale * m.rows;
}
__global__ void by_vector(const void* in, float* out, float2 k, bool add, unsigned char one) {
  out[threadIdx.x] = ((const float*)in)[threadIdx.x] * (add ? k.x + k.y : 0) * one;
}
__global__ void by_symbol(const float* in, float* out) {
  out[threadIdx.x] = in[threadIdx.x] * (weights[3] + offset);
}
__global__ void by_define(const float* in, float* out) {
#ifndef FACTOR
#define FACTOR 1
#endif
  out[threadIdx.x] = FACTOR * in[threadIdx.x];
}
__global__ void staged(const float* in, float* out, int last) {
  extern __shared__ float room[];
  room[last - threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = 2 * room[last - threadIdx.x];
}
__global__ void add(const float* in, float* out) { out[threadIdx.x] += in[threadIdx.x]; }
void on_the_cpu(const float* in, float* out) { for (int i = 0; i < 32; ++i) out[i] = 2 * in[i]; }
int defined_elsewhere();
int main() { plain<<<1, 32>>>(nullptr, nullptr); std::puts("main"); return defined_elsewhere(); }
"""

COMMON = """
source: k.cu
buffers:
  in: {type: float, size: 32, init: i + 1}
  out: {type: float, size: 32}
launch: {grid: 1, block: 32}
args: [in, out]
"""


@pytest.fixture(autouse=True)
def header(project):
    project.write("parts/twice.cuh", "#define TWICE out[threadIdx.x] = 2 * in[threadIdx.x]")


def assert_all_right(rows):
    for name, row in rows.items():
        assert row["status"] == "ok", (name, row["note"])
        assert "unchecked" not in row["note"], name


def test_a_whole_program_needs_no_edit(project):
    variants = """
reference: {cpu: on_the_cpu}
symbols: {weights: i, offset: -1}
variants:
  template: image::scale<float, 2>
  hidden: hidden
  local: local
  plain: plain
  struct: {kernel: by_struct, args: [[in, {int: 4}, {double: 0.5}], out]}
  vector: {kernel: by_vector, args: [in, out, [0.5, 1.5], 1, 1]}
  symbol: by_symbol
  define: {kernel: by_define, defines: {FACTOR: 1 + 1}, flags: [--use_fast_math]}
  shared: {kernel: staged, args: [in, out, 2^14 - 1], launch: {shared: 2^16}}
  steps:
    steps: [{kernel: "image::scale<float, 1>"}, {kernel: add}]
"""
    rows = project.run(PROGRAM, COMMON + variants)
    assert len(rows) == 10
    assert_all_right(rows)


def test_setup_makes_inputs_and_show_reads_outputs(project):
    rows = project.run(
        """
        __device__ float bias;
        __global__ void make(float* in) { in[threadIdx.x] = threadIdx.x; bias = 100; }
        __global__ void use(float* in, float* out) { out[threadIdx.x] = in[threadIdx.x]++ + bias; }
        """,
        """
        source: k.cu
        buffers: {in: {type: float, size: 32}, out: {type: float, size: 32}}
        launch: {grid: 1, block: 32}
        args: [in, out]
        setup: [{kernel: make, args: [in]}]
        variants: {one: use, other_module: {kernel: use, defines: {UNUSED: 1}}}
        check: {out: {equals: "in[i] + 100"}}
        show: {spread: max(out) - min(out), mean: sum(out) / 32}
        """,
    )
    assert_all_right(rows)
    assert [(row["spread"], row["mean"]) for row in rows.values()] == [("31", "115.5")] * 2


@pytest.mark.nvcc
@pytest.mark.parametrize(("name", "type_"), [("half", "__half"), ("bfloat16", "__nv_bfloat16")])
def test_16_bit_floats_as_buffers_and_arguments(project, name, type_):
    source = """
    #include <cuda_bf16.h>
    #include <cuda_fp16.h>
    template <class T> __global__ void scale(const T* in, T* out, T k) {
      out[threadIdx.x] = in[threadIdx.x] * k;
    }
    """
    text = COMMON.replace("float", name).replace("[in, out]", "[in, out, 0.5]")
    more = f"variants: [scale<{type_}>]\ncheck: {{out: {{equals: (i + 1) / 2.0, rtol: 0}}}}"
    assert_all_right(project.run(source, text + more))


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ("{kernel: plain, args: [in]}", "plain takes 2 arguments, but `args` has 1"),
        ("{kernel: plain, args: [in, 3]}", "expected a buffer"),
        ('{kernel: "image::scale<double, 2>"}', "the buffer holds float, not double"),
        ("{kernel: staged, args: [in, out, 2^31]}", "2147483648, which does not fit int32"),
        ("{kernel: staged, args: [in, out, 0.5]}", "does not fit int32"),
        ("{kernel: staged, args: [in, out, in]}", "expected a number"),
        ("{kernel: by_vector, args: [in, out, [1, 1e39], 1, 1]}", "does not fit float"),
        ("{kernel: by_vector, args: [in, out, [1, 1], 2, 1]}", "expected 0 or 1"),
        ("{kernel: by_struct, args: [[in, {int: 4}], out]}", "take 16 bytes, but it has 24"),
        ("{kernel: by_struct, args: [[in, 4, 1], out]}", "needs its type"),
    ],
)
def test_a_mismatch_shows_the_signature(project, variant, message):
    said = project.refusal(PROGRAM, COMMON + f"variants:\n  v: {variant}")
    assert said.startswith("e.yaml:")
    assert message in said
    assert "__global__ void" in said
    assert not list(project.folder.glob("output/*"))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("variants: [by_symbl]", "has no kernel 'by_symbl'; it has by_symbol, "),
        ("variants: [image::scale]", "is a template"),
        ("variants: [plain]\nsymbols: {last: 0}", "no __constant__ or __device__ variable"),
        ("variants: [plain]\nsymbols: {wieghts: 0}", "no __constant__ or __device__ variable"),
        ("variants: [plain]\nreference: {cpu: nothing}", "has no function 'nothing'"),
        ("variants: [plain]\nreference: {cpu: plain}", "'plain' is a kernel, not host code"),
        ("variants: {mine: {host: plain}}", "'plain' is a kernel, not host code"),
    ],
)
def test_a_name_that_the_source_lacks_is_refused(project, more, message):
    assert message in project.refusal(PROGRAM, COMMON + more)


@pytest.mark.parametrize("before", ["// nothing", "#undef TILE"])
def test_a_file_that_overrides_a_define_is_refused_at_that_line(project, before):
    source = f"{before}\n#define TILE 32\n__global__ void k(float*, float*) {{}}"
    said = project.refusal(source, COMMON + "variants: [k]\ndefines: {TILE: 16}")
    assert "k.cu:2:" in said
    assert "#ifndef TILE" in said


def test_parameters_do_not_become_macros(project):
    source = "__global__ void k(float* n, float* block) { block[threadIdx.x] = *n; }"
    text = COMMON + "params: {n: 1, block: 2}\nvariants: [k]\ncheck: {out: {equals: 1}}"
    assert_all_right(project.run(source, text))


@pytest.mark.parametrize("command", ["run", pytest.param("explain", marks=pytest.mark.nvcc)])
def test_paths_reach_no_shell_and_every_include_is_watched(project, command):
    folder = "é $(touch made) `touch made` #1"
    project.write(f"{folder}/k.cu", '#include "near.h"\n#include <far.h>\nKERNEL { VALUE; }')
    project.write(f"{folder}/near.h", "#define KERNEL __global__ void k(float*, float* out)")
    far = project.write(f"{folder}/in c/far.h", "#define VALUE out[threadIdx.x] = 1")
    text = COMMON + "variants: [k]\nflags: [-Iin c]\ncheck: {out: {equals: 1}}"
    file = project.write(f"{folder}/e.yaml", text)
    project.gpuexp(command, file)
    stamps = far.stat()
    far.write_text("#define VALUE out[threadIdx.x] = ?")
    os.utime(far, ns=(stamps.st_atime_ns, stamps.st_mtime_ns))  # only its contents tell
    project.gpuexp(command, file, exit_code=1)
    assert not list(project.folder.rglob("made"))


@pytest.mark.nvcc
def test_a_host_function_is_no_kernel(project):
    project.write("k.cu", PROGRAM)
    project.write("e.yaml", COMMON + "variants: [on_the_cpu]")
    said = project.gpuexp("explain", "e.yaml", exit_code=2).stderr
    assert "has no kernel 'on_the_cpu' (if it is host code, write {host: on_the_cpu}" in said
    project.write("e.yaml", COMMON + "variants: {v: {host: plain}}")
    assert "'plain' is a kernel" in project.gpuexp("explain", "e.yaml", exit_code=2).stderr


def test_every_buffer_starts_on_the_same_boundary(project):
    source = """
    __global__ void k(float* a, float* b) { b[threadIdx.x] = ((size_t)a | (size_t)b) % 4096; }
    """
    assert_all_right(project.run(source, COMMON + "variants: [k]\ncheck: {out: {equals: 0}}"))
