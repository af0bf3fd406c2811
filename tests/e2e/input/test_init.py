"""`gpuexp init` prints an experiment that runs as it is."""

import re

import pytest
from conftest import has_gpu

INDEX = "int t = blockIdx.x * blockDim.x + threadIdx.x;"


def start(project, source, *options, name="k.cu"):
    """The experiment without its comments, and the rows of its run."""
    project.write(name, source)
    text = project.gpuexp("init", name, *options).stdout
    project.write("e.yaml", text)
    rows = project.rows("e.yaml")
    assert {row["status"] for row in rows} == {"ok"}
    return re.sub(" +#.*", "", text), rows


def test_kernels_with_one_signature_are_variants_of_one_experiment(project):
    text, rows = start(
        project,
        f"""
        __global__ void saxpy(int n, float a, const float* x, float* y) {{
          {INDEX} if (t < n) y[t] += a * x[t];
        }}
        namespace fast {{
        static __global__ void __launch_bounds__(256)
        saxpy(int count, float alpha, const float* __restrict__ in, float* __restrict__ out) {{
          {INDEX} if (t < count) out[t] = fmaf(alpha, in[t], out[t]);
        }}
        }}
        extern "C" __global__ void widen(const unsigned char* in, double* out, size_t items) {{
          {INDEX} if (t < items) out[t] = in[3 * t + 2];
        }}
        """,
    )
    assert [(row["experiment"], row["variant"]) for row in rows] == [
        ("saxpy", "saxpy"),
        ("saxpy", "fast_saxpy"),
        ("widen", "widen"),
    ]
    assert "y: {type: float, size: n, init: randn()}" in text
    assert "in: {type: uint8, size: 3 * items, init: floor(rand() * 100)}" in text
    assert "out: {type: double, size: items}" in text


def test_a_template_reduction_gets_parameters_and_shared_memory(project):
    text, _ = start(
        project,
        """
        template <class T, unsigned BLOCK_SIZE>
        __global__ void block_sum(const T* in, T* sums, T* total, unsigned len) {
          extern __shared__ T part[];
          unsigned t = threadIdx.x, i = blockIdx.x * BLOCK_SIZE + t;
          part[t] = i < len ? in[i] : 0;
          for (unsigned s = BLOCK_SIZE / 2; s > 0; s /= 2) {
            __syncthreads();
            if (t < s) part[t] += part[t + s];
          }
          if (t == 0) sums[blockIdx.x] = part[0];
          if (t == 0) atomicAdd(&(total[0]), 1);
        }
        """,
    )
    assert "block_sum<T, BLOCK_SIZE>" in text
    assert "BLOCK_SIZE: block" in text
    assert "shared: block * sizeof(T)" in text
    assert "sums: {type: T, size: ceil(len / block)}" in text
    assert "total: {type: T, size: 1, init: 0}" in text


def test_a_tiled_kernel_gets_a_2d_launch_of_its_tile(project):
    text, rows = start(
        project,
        """
        #define TILE 8
        typedef float real;
        __constant__ real gain[1];
        __global__ void plain(const real* in, real* out, int rows, int cols) {
          int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
          if (x < cols && y < rows) out[y * cols + x] = in[y * cols + x] * gain[0];
        }
        __global__ void shade(const real* in, real* out, int rows, int cols) {
          __shared__ real tile[TILE][TILE];
          int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
          if (x >= cols || y >= rows) return;
          tile[threadIdx.y][threadIdx.x] = in[y * cols + x];
          out[y * cols + x] = tile[threadIdx.y][threadIdx.x] * gain[0];
        }
        """,
    )
    assert "threads: [cols, rows]" in text
    assert "gain: randn()" in text
    assert rows[0]["launch_block"] == "8x8x1"


@pytest.mark.parametrize(
    "pointers", ["float* a, float* b, float* c", "float* c, float* a, float* b"]
)
def test_a_matrix_product_gets_sizes_that_show_a_wrong_stride(project, pointers):
    kernels = [
        f"""__global__ void by_{stride}({pointers}, int m, int n, int k) {{
          int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
          if (y >= m || x >= n) return;
          float sum = 0;
          for (int j = 0; j < k; ++j) sum += a[y * {stride} + j] * b[j * n + x];
          c[y * n + x] = sum;
        }}"""
        for stride in "kn"
    ]
    project.write("k.cu", "\n".join(kernels))
    project.write("e.yaml", project.gpuexp("init", "k.cu").stdout)
    assert [row["status"] for row in project.rows("e.yaml", exit_code=1)] == ["ok", "wrong"]


def test_kernels_over_rows_get_sizes_that_show_a_wrong_stride_or_loop(project):
    kernel = """
        __global__ void NAME(const float* in, float* out, int rows, int cols) {
          int row = blockIdx.x, t = threadIdx.x;
          float sum = 0;
          for (int c = t; c < cols; c += blockDim.x) sum += in[row * cols + c];
          for (int c = t; c < cols; c += blockDim.x) out[row * cols + c] = sum;
        }"""
    kernels = {
        "right": kernel,
        "same": kernel,
        "stride": kernel.replace("in[row * cols", "in[row * rows"),
        "last_only": kernel.replace("sum +=", "sum ="),
    }
    project.write("k.cu", "".join(text.replace("NAME", name) for name, text in kernels.items()))
    project.write("e.yaml", project.gpuexp("init", "k.cu").stdout)
    rows = project.rows("e.yaml", exit_code=1)
    assert [row["status"] for row in rows] == ["ok", "ok", "wrong", "wrong"]


def test_a_2d_grid_of_1d_blocks_has_a_block_for_each_row(project):
    text, _ = start(
        project,
        """__global__ void twice(const float* in, float* out, int rows, int cols) {
          int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
          if (x < cols) out[y * cols + x] = 2 * in[y * cols + x];
        }""",
    )
    assert "threads: [cols, rows], block: [block, 1]" in text


def test_a_matrix_product_with_a_thread_for_each_term_has_one_k(project):
    text, _ = start(
        project,
        """__global__ void terms(const float* a, const float* b, float* c, int m, int n, int k) {
          int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
          int z = blockIdx.z * blockDim.z + threadIdx.z;
          if (x < n && y < m && z < k) atomicAdd(&c[y * n + x], a[y * k + z] * b[z * n + x]);
        }""",
    )
    assert "smoke: {n: 16, m: 16, k: 16}" in text


def test_a_tensor_map_and_a_texture_are_gaps_with_their_own_form(project):
    project.write("k.cu", "__global__ void k(const CUtensorMap m, cudaTextureObject_t t) {}")
    text = project.gpuexp("init", "k.cu").stdout
    assert "{tensor_map: BUFFER" in text and "{texture: BUFFER}" in text


def test_a_source_in_place_of_an_experiment_is_sent_to_init(project):
    project.write("k.cu", "__global__ void k() {}")
    assert "gpuexp init" in project.gpuexp("run", "k.cu", exit_code=2).stderr


def test_an_output_stays_one_when_the_kernel_moves_its_pointer(project):
    text, _ = start(
        project,
        f"""
        __global__ void twice(float* out, float* acc, const float* in, int n) {{
          {INDEX} if (t >= n) return;
          out += t, acc += t;
          *out = 2 * in[t];
          *acc += in[t];
        }}
        """,
    )
    assert "out: {type: float, size: n}" in text
    assert "acc: {type: float, size: n, init: randn()}" in text


def test_names_that_mean_something_else_and_odd_paths_come_out_right(project):
    text, _ = start(
        project,
        f"""
        __global__ void scale(const float4* null, float* y, float* block, int i, float min,
                              float scale, bool on, float2 half, int, int n) {{
          {INDEX} if (t < n) y[t] = block[t] = null[t].w * scale + min + i + on + half.y;
        }}
        """,
        name="it's #1: [été].cu",
    )
    assert "args: [null_, y, block, i_, min_, scale2, on_, [half_, half_], arg, n]" in text
    assert "null_: {type: float, size: 4 * n" in text


@pytest.mark.parametrize(
    ("name", "message"), [("k.cu", "defines no __global__"), ("gone.cu", "cannot read gone.cu")]
)
def test_a_file_without_kernels_is_refused(project, name, message):
    project.write("k.cu", "__global__ void declared(int);\n// __global__ void k() {}")
    assert message in project.gpuexp("init", name, exit_code=2).stderr


def test_headers_and_macros_go_into_the_file_or_the_error_says_how(project):
    project.write("my lib/sizes.h", "#define ONE 1.0f")
    source = """
    #include <sizes.h>
    __global__ void shift(const REAL* x, REAL* y, int n) {
      const int i = blockIdx.x * BLOCK + threadIdx.x;
      if (i < n) y[i] = x[i] + ONE * HALF;
    }
    """
    macros = ["-D", "BLOCK=256", "-DREAL=double", "-D", "HALF=(1 / 2.f)"]
    text, _ = start(project, source, "-I", "my lib", *macros)
    assert 'flags: ["-Imy lib"]' in text and "x: {type: double" in text
    for options, advice in (
        (macros, "flags: [-IFOLDER]"),
        (["-Imy lib", *macros[2:]], "{BLOCK: VALUE}"),
    ):
        project.write("e.yaml", project.gpuexp("init", "k.cu", *options).stdout)
        assert advice in project.rows("e.yaml", exit_code=1)[0]["note"]


@pytest.mark.parametrize(
    ("source", "guessed"),
    [
        (
            f"""__constant__ float gain, bias;
            __global__ void k(const float* x, float* y, int n) {{
              {INDEX} if (t < n) y[t] = gain * x[t] + bias;
            }}""",
            "symbols:\n  gain: randn()\n  bias: randn()",
        ),
        (
            f"""template <class T> __device__ T* staging() {{
              extern __shared__ unsigned char bytes[];
              return reinterpret_cast<T*>(bytes);
            }}
            __global__ void k(const float* in, float* out) {{
              {INDEX} staging<float>()[threadIdx.x] = in[t];
              __syncthreads();
              out[t] = staging<float>()[blockDim.x - 1 - threadIdx.x];
            }}""",
            "shared: block * 8",
        ),
        (
            """__global__ void k(float* out, const float* in, int N, int C) {
              for (int c = threadIdx.x; c < C; c += blockDim.x)
                out[blockIdx.x * C + c] = in[blockIdx.x * C + c];
            }""",
            "launch: {grid: N, block: block}",
        ),
        (
            f"""__global__ void k(const float* in, float* out, int gridW, int gridH) {{
              {INDEX} int u = blockIdx.y * blockDim.y + threadIdx.y;
              if (t < gridW && u < gridH) out[u * gridW + t] = 2 * in[u * gridW + t];
            }}""",
            "threads: [gridW, gridH]",
        ),
    ],
)
def test_constants_hidden_shared_memory_rows_and_sides(project, source, guessed):
    assert guessed in start(project, source)[0]


def test_a_program_with_a_main_is_better_recorded(project):
    project.write("k.cu", "__global__ void k(int* y) { *y = 1; }\nint main() {}")
    assert "add --run" in project.gpuexp("init", "k.cu").stdout.splitlines()[0]
    if not has_gpu():
        assert "needs a GPU" in project.gpuexp("init", "k.cu", "--run", exit_code=3).stderr


def test_floats_that_atomics_add_up_have_one_exact_sum(project):
    source = """
        __global__ void each(const float* x, float* total, int n) {
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i < n) atomicAdd(total, x[i]);
        }
        __global__ void backwards(const float* x, float* total, int n) {
          const int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (i < n) atomicAdd(total, x[n - 1 - i]);
        }
        """
    project.write("k.cu", source)
    rows = project.run(source, project.gpuexp("init", "k.cu").stdout, "--set=n=2^18")
    assert (rows["backwards"]["check"], rows["backwards"]["max_error"]) == ("passed", "0")
