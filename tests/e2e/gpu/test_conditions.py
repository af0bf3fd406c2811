"""Times at the power limit and beside another process, energy, and what a loop must not count."""

import contextlib
import subprocess
import time

import pytest
from conftest import PROGRAM, ROOT

pytestmark = pytest.mark.gpu

SPINS = """
__global__ void spin(float* y, int steps) {
  float v = threadIdx.x;
  for (int k = 0; k < steps; k++) v = v * 0.999f + 1;
  y[threadIdx.x] = threadIdx.x + (v < 0);
}
"""
ONE_WARP = """
source: k.cu
buffers: {y: {type: float, size: 32}}
launch: {grid: 1, block: 32}
check: {y: {equals: i}}
"""


@pytest.mark.alone
def test_a_light_kernel_reads_the_same_beside_a_matrix_product(project):
    project.write("k.cu", SPINS)
    project.write(
        "e.yaml",
        f"""
        defaults:
          params: {{n: 8192, mode: [cold, loop]}}
          cache: mode
          buffers:
            a: {{type: bfloat16, shape: [n, n], init: randn()}}
            c: {{type: bfloat16, shape: [n, n]}}
            y: {{type: float, size: 32}}
          check: {{c: skip, y: skip}}
          source: k.cu
          launch: {{grid: 1, block: 32}}
        experiments:
          - {{name: alone, variants: {{light: &light {{kernel: spin, args: [y, 20000]}}}}}}
          - name: beside
            variants:
              light: *light
              product:
                {{source: {ROOT}/kernels/gemm_cublas.cu, host: gemm_cublas, args: [a, a, c, n]}}
        """,
    )
    rows = {(r["experiment"], r["variant"], r["mode"]): r for r in project.rows("e.yaml")}
    us = {key: float(row["median_us"]) for key, row in rows.items()}
    for mode in "cold", "loop":
        assert us["beside", "light", mode] == pytest.approx(us["alone", "light", mode], rel=0.02)
    assert "at the power limit: the GPU slowed" in rows["beside", "product", "loop"]["note"]
    assert us["beside", "product", "loop"] > 1.03 * us["beside", "product", "cold"]


@pytest.mark.alone
def test_twice_the_work_takes_twice_the_energy(project):
    variants = "variants: {a: {kernel: spin, args: [y, 4e4]}, b: {kernel: spin, args: [y, 2e4]}}"
    rows = project.run(SPINS, ONE_WARP + variants, "--energy", "--repetitions", 2)
    assert float(rows["a"]["joules"]) / float(rows["b"]["joules"]) == pytest.approx(2, rel=0.1)
    for row in rows.values():
        joules = float(row["watts"]) * float(row["median_us"]) / 1e6
        assert 5 < float(row["watts"]) < 1000
        assert float(row["joules"]) == pytest.approx(joules, rel=0.05)


@contextlib.contextmanager
def busy_neighbour(project):
    """Another gpuexp times a spin for at most half a minute."""
    variants = "repetitions: 6000\nvariants: {a: {kernel: spin, args: [y, 2e6]}}"
    project.write("busy.yaml", ONE_WARP + variants)
    command = [PROGRAM, "run", "busy.yaml", "--out", "busy.jsonl"]
    with subprocess.Popen(command, cwd=project.folder, stderr=subprocess.DEVNULL) as process:
        results = project.folder / "busy.jsonl"
        while process.poll() is None and not (results.exists() and results.stat().st_size):
            time.sleep(0.05)
        try:
            yield
        finally:
            process.terminate()


@pytest.mark.alone
def test_a_time_sliced_row_gets_no_verdict_until_it_is_resumed(project):
    text = ONE_WARP + "variants:\n"
    for name, steps in ("short", 1e4), ("twice", 2e4), ("long", 2e6):
        text += f"  {name}: {{kernel: spin, args: [y, {steps}]}}\n"
    project.write("k.cu", SPINS)
    with busy_neighbour(project):
        rows = project.run(SPINS, text, "--out", "r.jsonl")
    assert [row["verdict"] for row in rows.values()] == ["baseline", "slower", ""]
    assert float(rows["twice"]["speedup"]) == pytest.approx(0.5, rel=0.06)
    assert "no verdict: the GPU was time-sliced with" in rows["long"]["note"]
    rows = project.run(SPINS, text, "--out", "r.jsonl", "--resume")
    assert rows["long"]["verdict"] == "slower"


@pytest.mark.alone
def test_restoring_a_large_buffer_does_not_show_in_a_loop(project):
    project.write(
        "k.cu",
        """
        __global__ void append(float* cache, const float* row, long stride) {
          cache[blockIdx.x * stride + threadIdx.x] += row[threadIdx.x];
        }
        """,
    )
    project.write(
        "e.yaml",
        """
        source: k.cu
        params: {n: [2^19, 2^24, 2^27]}
        cache: loop
        buffers:
          cache: {type: float, size: n, init: randn()}
          row: {type: float, size: 512, init: randn()}
        launch: {grid: 64, block: 512}
        args: [cache, row, n / 64]
        check: {cache: {equals: "cache[i] + (i % (n / 64) < 512 ? row[i % 512] : 0)"}}
        variants: [append]
        """,
    )
    rows = project.rows("e.yaml")
    times_us = [float(row["median_us"]) for row in rows]
    assert {row["check"] for row in rows} == {"passed"}
    assert min(times_us) > 0.5 and max(times_us) - min(times_us) < 0.2, times_us


def test_runs_that_overlap_in_a_loop_say_so(project):
    source = """
    __global__ void add_one(const float* x, float* y) {
      cudaTriggerProgrammaticLaunchCompletion();
      for (const long long start = clock64(); clock64() - start < 10000;) {}
      cudaGridDependencySynchronize();
      y[threadIdx.x] = x[threadIdx.x] + 1;
    }
    void launch(const float* x, float* y, int dependent, cudaStream_t stream) {
      cudaLaunchAttribute attribute{cudaLaunchAttributeProgrammaticStreamSerialization};
      attribute.val.programmaticStreamSerializationAllowed = 1;
      const cudaLaunchConfig_t config{1, 256, 0, stream, &attribute, unsigned(dependent)};
      cudaLaunchKernelEx(&config, add_one, x, y);
    }
    """
    text = """
    source: k.cu
    buffers: {x: {type: float, size: 256, init: randn()}, y: {type: float, size: 256}}
    variants:
      plain: {host: launch, args: [x, y, 0], cache: loop}
      dependent: {host: launch, args: [x, y, 1], cache: loop}
      once: {host: launch, args: [x, y, 1], cache: warm}
    """
    rows = project.run(source, text)
    assert ["its runs overlap" in row["note"] for row in rows.values()] == [False, True, False]
    assert "more work" not in rows["dependent"]["note"]
    assert float(rows["once"]["median_us"]) > 4  # the spin does not hide behind the first timestamp
