"""Loops of steps, shapes, fp8, tables and several sources, and the rules of what needs a GPU."""

import subprocess

import pytest

PASS = """
__global__ void pass(const int* from, int* to, int n, int d) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) to[i] = from[i] + (i >= d ? from[i - d] : 0);
}
"""
DOUBLING = """
source: k.cu
params: {passes: 10, n: 2^passes}
buffers: {a: {type: int, size: n, init: 1}, b: {type: int, size: n}}
launch: {threads: n, block: 256}
check: {a: {equals: i + 1}, b: skip}
variants:
  doubling:
    steps:
      - for: {k: {from: 0, to: passes - 1, step: 1}}
        steps:
          - {kernel: pass, args: ["k % 2 ? b : a", "k % 2 ? a : b", n, 2^k]}
"""


def plan(project, text, exit_code=0):
    project.write("k.cu", PASS)
    project.write("e.yaml", text)
    done = project.gpuexp("plan", "e.yaml", exit_code=exit_code)
    return done.stdout + done.stderr


def test_steps_repeat_with_a_choice_of_buffer(project):
    short = DOUBLING.split("variants:")[1].replace("doubling", "short").replace("- 1,", "- 3,")
    rows = project.run(PASS, DOUBLING + short, "--out", "r.jsonl", exit_code=1)
    assert [row["status"] for row in rows.values()] == ["ok", "wrong"]
    (kernel,) = project.results("r.jsonl")[1]["variants"][0]["kernels"]
    assert kernel["repeats"] == 9


def test_loops_nest_and_may_have_no_turns(project):
    text = """
    source: k.cu
    params: {most: [1, 4]}
    variants:
      network:
        steps:
          - for: {size: {from: 2, to: most, times: 2}}
            launch: {grid: 1, block: size}
            steps:
              - for: {stride: {from: size, to: 1, times: 0.5}}
                where: stride < size
                steps: [{kernel: pass, args: [null, null, size, stride]}]
    """
    lines = plan(project, text)
    assert "network  skipped: its `for` has no iterations" in lines
    calls = [line.split("null, null, ")[1][:4] for line in lines.splitlines() if "pass(" in line]
    assert calls == ["2, 1", "4, 2", "4, 1"]


@pytest.mark.parametrize(
    ("to", "limit"), [("10^5", "10,000 steps"), ("10^12", "1,000,000 iterations")]
)
def test_too_many_steps_are_refused(project, to, limit):
    text = DOUBLING.replace("passes - 1", to).replace("2^k", "k")
    assert limit in plan(project, text, exit_code=2)


def test_a_table_of_pointers(project):
    source = """
    struct Rows { int n; const float* const* at; };
    __global__ void plain(const float* const* rows, float* y) {
      y[threadIdx.x] = rows[0][threadIdx.x] - rows[2][threadIdx.x] + (rows[1] != nullptr);
    }
    __global__ void in_struct(float* y, Rows rows) {
      y[threadIdx.x] = rows.at[0][threadIdx.x] - rows.at[rows.n][threadIdx.x];
    }
    """
    text = """
    source: k.cu
    buffers:
      a: {type: float, size: 32, init: rand()}
      b: {type: float, size: 33, init: rand()}
      y: {type: float, size: 32}
    launch: {grid: 1, block: 32}
    check: {y: {equals: "a[i] - b[i + 1]"}}
    variants:
      plain: {kernel: plain, args: [&table {pointers: [a, null, b + 1]}, y]}
      in_struct: {kernel: in_struct, args: [y, [{int: 2}, *table]]}
    """
    assert [row["status"] for row in project.run(source, text).values()] == ["ok", "ok"]
    other_type = text.replace("b: {type: float", "b: {type: double")
    assert "'b' holds double, not float" in project.refusal(source, other_type)


@pytest.mark.nvcc
@pytest.mark.parametrize("kind", ["e4m3", "e5m2"])
def test_fp8_is_filled_and_compared_by_value(project, kind):
    source = f"""
    #include <cuda_fp8.h>
    using fp8 = __nv_fp8_{kind};
    __global__ void right(const float* x, fp8* q) {{ q[threadIdx.x] = fp8(x[threadIdx.x]); }}
    __global__ void scaled(const float* x, fp8* q) {{
      q[threadIdx.x] = fp8(1.6f * x[threadIdx.x]);
    }}
    """
    text = f"""
    source: k.cu
    buffers:
      x: {{type: float, size: 512, init: 20 * randn()}}
      q: {{type: fp8_{kind}, size: 512}}
    launch: {{grid: 1, block: 512}}
    args: [x, q]
    variants:
      right: {{kernel: right, check: {{q: {{equals: "x[i]", exact: true}}}}}}
      scaled: scaled
    """
    rows = project.run(source, text, exit_code=1)
    assert [row["status"] for row in rows.values()] == ["ok", "wrong"]
    as_bytes = text.replace(f"fp8_{kind}", "uint8").replace(
        ', check: {q: {equals: "x[i]", exact: true}}', ""
    )
    assert project.run(source, as_bytes, exit_code=1)["right"]["status"] == "ok"


def test_a_kernel_may_call_into_another_source(project):
    project.write("step.cu", "__device__ int step(int x) { return x + BY; }")
    source = """
    __device__ int step(int x);
    __global__ void fill(int* y) { y[threadIdx.x] = step(threadIdx.x); }
    """
    text = """
    source: [k.cu, step.cu]
    defines: {BY: 2}
    buffers: {y: {type: int, size: 32}}
    check: {y: {equals: i + 2}}
    variants: {fill: {kernel: fill, launch: {grid: 1, block: 32}, args: [y]}}
    """
    assert project.run(source, text)["fill"]["status"] == "ok"
    project.write("step.cu", "__device__ int step(int x) { return x; }")
    assert project.run(source, text, exit_code=1)["fill"]["status"] == "wrong"


def test_a_reference_may_call_into_a_compiled_library(project):
    def archive(value):
        project.write("table.cpp", f"int entry(int i) {{ return {value}; }}")
        for command in "g++ -c -fPIC table.cpp", "ar rc table.a table.o":
            subprocess.run(command.split(), cwd=project.folder, check=True)

    source = """
    int entry(int i);
    __global__ void fill(int* y) { y[threadIdx.x] = 3 * threadIdx.x; }
    void look_up(int* y) { for (int i = 0; i < 32; ++i) y[i] = entry(i); }
    """
    text = """
    source: [k.cu, table.a]
    buffers: {y: {type: int, size: 32}}
    args: [y]
    reference: {cpu: look_up}
    variants: {fill: {kernel: fill, launch: {grid: 1, block: 32}}}
    """
    archive("3 * i")
    assert project.run(source, text)["fill"]["check"] == "passed"
    archive("4 * i")
    assert project.rows("e.yaml", exit_code=1)[0]["status"] == "wrong"


@pytest.mark.nvcc
def test_a_link_error_shows_its_cause(project):
    project.write(
        "k.cu",
        """
        #include <iostream>
        __global__ void child(int* y) { *y = 1; }
        __global__ void parent(int* y) { child<<<1, 1>>>(y); }
        void launch() { std::cout << "launched"; }
        """,
    )
    project.write(
        "e.yaml",
        """
        source: k.cu
        variants:
          parent: {kernel: parent, launch: {grid: 1, block: 1}, args: [null]}
          pie: {host: launch, flags: [-Xcompiler=-fPIE, -rdc=true]}
          lacking: {host: launch, flags: [-lnosuchlib, -rdc=true]}
        """,
    )
    text = project.gpuexp("explain", "e.yaml", "--device", "cpu", exit_code=1).stdout
    assert text.count("compile_error") == 1 and "cannot find -lnosuchlib" in text


def with_argument(argument, launch=""):
    return f"""
    source: k.cu
    buffers: {{a: {{type: half, shape: [64, 128]}}, d: {{type: double, size: 64}}}}
    launch: {{grid: 6, block: 32{launch}}}
    variants: {{v: {{kernel: pass, args: [{argument}]}}}}
    """


@pytest.mark.parametrize(
    ("argument", "rule"),
    [
        ("{tensor_map: a}", "needs `box`"),
        ("{tensor_map: a, box: [64]}", "an extent for each of the shape's, [64, 128]"),
        ("{tensor_map: a, box: [257, 64]}", "at most 256, not 257"),
        ("{tensor_map: a, box: [8, 4]}", "multiple of 16 bytes, not 8"),
        ("{tensor_map: a, box: [8, 128], swizzle: 128}", "fit the `swizzle` of 128 bytes"),
        ("{tensor_map: a, box: [8, 8], swizzle: 16}", "0, 32, 64 or 128"),
        ("{tensor_map: a, box: [8, 8], shape: [8, 100]}", "16 bytes apart, not 200"),
        ("{tensor_map: a + 8, box: [8, 8]}", "reaches over 8200 elements"),
        ("{tensor_map: a + 1, box: 8, shape: 8}", "a multiple of 16 bytes into 'a'"),
        ("{tensor_map: 3, box: 8}", "is not a buffer"),
        ("{texture: d}", "not double"),
        ("{texture: a, channels: 3}", "1, 2 or 4"),
        ("{texture: a, shape: [8, 8]}", "multiple of 32 bytes, not 16"),
        ("{texture: a, shape: 64, filter: linear}", "needs two dimensions"),
        ("{pointers: [a, 3]}", "is not a buffer"),
    ],
)
def test_a_bad_argument_is_refused_with_its_rule(project, argument, rule):
    assert rule in plan(project, with_argument(argument), exit_code=2)


def test_a_habit_from_c_is_refused_with_what_to_write(project):
    source = "__global__ void first(float** rows) { rows[0][0] = 1; }"
    text = """
    source: k.cu
    buffers: {a: {type: float, size: 8, init: "INIT"}}
    variants: {first: {kernel: first, launch: {grid: 1, block: 1}, args: [a]}}
    """
    assert "{pointers: [a]}" in project.refusal(source, text.replace("INIT", "rand() % 0.5"))
    assert "floor(N * rand())" in project.refusal(source, text.replace("INIT", "rand() % 10"))


def test_a_grid_is_whole_clusters(project):
    rule = "6 blocks in x are no multiple of the cluster's 4"
    assert rule in plan(project, with_argument("a", ", cluster: 4"), exit_code=2)
    family = with_argument("a", ", cluster: c").replace("kernel:", "params: {c: [2, 4]}, kernel:")
    assert plan(project, family).count(rule) == 1
    covering = with_argument("a", ", cluster: 4").replace("grid: 6", "threads: 130")
    assert "grid 8x1x1, block 32x1x1, cluster 4x1x1" in plan(project, covering)


@pytest.mark.parametrize("what", ["{texture: a}", "{tensor_map: a, box: [8, 8]}"])
def test_the_cpu_device_skips_what_only_a_gpu_has(project, what):
    row = project.run(PASS, with_argument(what), "--device", "cpu", exit_code=1)["v"]
    assert row["status"] == "skipped" and "needs a GPU" in row["note"]


def test_a_struct_or_a_number_may_be_given_by_its_address(project):
    source = """
        struct Job { const float* x; int n; double gain; };
        __global__ void run(const Job* job, const float* bias, float* y) {
          if (threadIdx.x < job->n) y[threadIdx.x] = job->gain * job->x[threadIdx.x] + *bias;
        }
        """
    experiment = """
        source: k.cu
        buffers: {x: {type: float, size: 30, init: randn()}, y: {type: float, size: 30}}
        check: {y: {equals: "0.5 * x[i] + 3"}}
        launch: {grid: 1, block: 32}
        args: [{pointer_to: [x, {int: 30}, {double: 0.5}]}, {pointer_to: 3}, y]
        variants: [run]
        """
    assert project.run(source, experiment)["run"]["check"] == "passed"
