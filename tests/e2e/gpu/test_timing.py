"""What only a GPU can show: the timer's truth, host functions, limits and counters."""

import ctypes
import os
import shutil
import subprocess

import pytest
from conftest import PROGRAM, ROOT

pytestmark = pytest.mark.gpu

BENCHMARK = ROOT / "tools/benchmark/timing"

ONE_WARP = """
source: k.cu
buffers: {out: {type: float, size: 32}}
launch: {grid: 1, block: 32}
args: [out]
check: {out: {equals: 1}}
"""


def spin_errors_us(project, *arguments):
    rows = project.rows(BENCHMARK / "spins.yaml", *arguments)
    assert [row["ns"] for row in rows] == ["0", "2000", "10000", "100000"]
    return [float(row["median_us"]) - int(row["ns"]) / 1000 for row in rows]


@pytest.mark.parametrize("arguments", [[], ["--counters"]])
@pytest.mark.alone
def test_spins_read_at_most_a_microsecond_too_long(project, arguments):
    errors = spin_errors_us(project, *arguments)
    assert all(0 < error <= 1.0 for error in errors), errors


@pytest.mark.alone
def test_events_can_time_in_place_of_the_clock(project, monkeypatch):
    monkeypatch.setenv("GPUEXP_TIMER", "events")
    errors = spin_errors_us(project, "--out", "r.jsonl")
    assert all(0 < error <= 3 for error in errors), errors
    assert "events" in project.results("r.jsonl")[0]["device"].values()


@pytest.mark.alone
def test_a_vernier_times_a_gpu_whose_clock_is_coarse(project, monkeypatch):
    monkeypatch.setenv("GPUEXP_TIMER", "coarse")
    project.write(
        "k.cu",
        """
        __global__ void wait(int cycles) {
          for (const long long start = clock64(); clock64() - start < cycles;) {}
        }
        """,
    )
    text = "source: k.cu\nlaunch: {grid: 1, block: 1}\nvariants:\n"
    variants = "  a: {kernel: wait, args: [7200]}\n  b: {kernel: wait, args: [7900]}"
    project.write("e.yaml", text + variants)
    assert project.rows("e.yaml")[1]["verdict"] == "slower"
    errors = spin_errors_us(project, "--out", "r.jsonl")
    assert all(0 < error <= 1.0 for error in errors), errors
    assert project.results("r.jsonl")[0]["device"]["timer"] == "vernier"


@pytest.mark.parametrize("timer", ["", "coarse"])
@pytest.mark.alone
def test_a_kernel_never_differs_from_its_own_copy(project, monkeypatch, timer):
    monkeypatch.setenv("GPUEXP_VERDICTS", "samples")
    monkeypatch.setenv("GPUEXP_TIMER", timer)
    rows = project.rows(BENCHMARK / "itself.yaml", "--set", "points=200", "--device", "all")
    verdicts = [row["verdict"] for row in rows if row["variant"] == "again"]
    assert len(verdicts) == 200
    assert set(verdicts) <= {"same", "unclear"}
    assert verdicts.count("same") > 180


@pytest.mark.alone
def test_a_library_leaves_later_points_as_fast_as_they_were(project):
    before = spin_errors_us(project)
    rows = project.rows("histogram", BENCHMARK / "spins.yaml", "--set", "n=2^24")
    assert float(rows[-4]["median_us"]) == pytest.approx(before[0], abs=0.15)


@pytest.mark.alone
def test_a_warm_cache_does_not_depend_on_the_variant_before(project):
    rows = project.run(
        """
        __global__ void chase(const int* next, int* out) {
          int at = 0;
          for (int hop = 0; hop < 200; ++hop) at = __ldcg(next + at);
          *out = at;
        }
        """,
        """
        source: k.cu
        buffers:
          next: {type: int, size: 2^20, init: (i + 4096) % 2^20}
          out: {type: int, size: 1}
        launch: {grid: 1, block: 1}
        args: [next, out]
        variants: {cold: chase, warm: {kernel: chase, cache: warm}, cold_again: chase}
        """,
        "--out=r.jsonl",
    )
    assert float(rows["warm"]["speedup"]) > 1.5
    # Identical code has the verdict `same` whatever its samples, so the times must show this.
    assert float(rows["cold_again"]["speedup"]) < 1.1
    # No warm sample may look like a cold one. One that is far longer is a stall of the GPU.
    cold, warm, _ = (row["samples_ns"] for row in project.results("r.jsonl")[1]["variants"])
    assert [ns for ns in warm if min(cold) <= ns < 2 * min(cold)] == []


@pytest.mark.alone
def test_what_a_kernel_shows_is_of_its_own_cache_mode(project):
    cycles = {row["variant"]: float(row["cycles_per_load"]) for row in project.rows("latency")}
    assert cycles["dram"] > 1.5 * cycles["l2"]


def test_limits_that_depend_on_the_kernel(project):
    source = """
    #include <cooperative_groups.h>
    __global__ void __launch_bounds__(64) bounded(float* out) { out[threadIdx.x] = 1; }
    __global__ void roomy(float* out) {
      __shared__ volatile float fixed[10000];
      fixed[threadIdx.x] = 1;
      out[threadIdx.x] = fixed[threadIdx.x];
    }
    __global__ void together(float* out) {
      if (blockIdx.x == 1) out[threadIdx.x] = 0.5f;
      cooperative_groups::this_grid().sync();
      if (blockIdx.x == 0) out[threadIdx.x] *= 2;
    }
    """
    variants = """
variants:
  opts_in: {kernel: roomy, launch: {shared: 20000}}
  together: {kernel: together, launch: {grid: 8, cooperative: true}}
  too_many_threads: {kernel: bounded, launch: {block: 128}}
  too_much_shared: {kernel: roomy, launch: {shared: 200000}}
  too_many_blocks: {kernel: together, launch: {grid: 100000, cooperative: true}}
"""
    rows = project.run(source, ONE_WARP + variants)
    assert len(rows) == 5
    for name, row in rows.items():
        assert row["status"] == ("skipped" if name.startswith("too_") else "ok"), row["note"]
        assert ("limit of" in row["note"]) == name.startswith("too_")


def test_host_functions(project):
    source = """
    #include <cstdlib>
    #include <cublas_v2.h>
    __constant__ float one;
    __global__ void fill(float* out) { out[threadIdx.x] = one; }
    void plain(float* out) { fill<<<1, 32>>>(out); }
    void streamed(float* out, cudaStream_t s) { fill<<<1, 32, 0, s>>>(out); }
    void clears(float* out) { cudaMemset(out, 0, 128); plain(out); }
    void copies(float* out) { plain(out); cudaMemcpy(out, out + 16, 64, cudaMemcpyDeviceToDevice); }
    void given_handle(cublasHandle_t handle, float* out) {
      const float alpha = 1;
      plain(out);
      cublasSswap(handle, 16, out, 1, out + 16, 1);
      cublasSscal(handle, 32, &alpha, out, 1);
    }
    void own_handle(float* out) {
      static cublasHandle_t handle;
      if (!handle) cublasCreate(&handle);
      given_handle(handle, out);
    }
    void frees(float* out) {
      float* room;
      cudaMalloc(&room, 1 << 26);
      plain(room);
      cudaMemcpy(out, room, 128, cudaMemcpyDeviceToDevice);
      cudaFree(room);
    }
    void changes_mode(cublasHandle_t handle, float* out) {
      plain(out);
      cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
    }
    void from_stack(float* out) {
      const float local = 1;
      plain(out);
      cudaMemcpyAsync(out, &local, 4, cudaMemcpyHostToDevice);
    }
    void synchronises(float* out) { plain(out); cudaDeviceSynchronize(); }
    void reads_back(float* out) {
      float first;
      plain(out);
      if (cudaMemcpy(&first, out, 4, cudaMemcpyDeviceToHost) != cudaSuccess) exit(1);
    }
    void polls(float* out) {
      static float* seen;
      if (!seen) cudaMallocHost(&seen, 4);
      for (*seen = 0; *seen == 0;) {
        plain(out);
        cudaMemcpyAsync(seen, out, 4, cudaMemcpyDeviceToHost);
        if (cudaDeviceSynchronize() != cudaSuccess) return;
      }
    }
    void bad_launch(float* out) { fill<<<1, 4096>>>(out); }
    void nothing(float*) {}
    """
    reasons = {
        "bad_launch": "invalid",
        "nothing": "enqueues nothing",
    }
    names = [
        "plain",
        "streamed",
        "clears",
        "copies",
        "frees",
        "synchronises",
        "changes_mode",
        "given_handle",
        "own_handle",
    ]
    for directly, more in (False, reasons), (True, ["from_stack", "reads_back", "polls"]):
        variants = "".join(f"  {name}: {{host: {name}}}\n" for name in [*names, *more])
        text = ONE_WARP + "symbols: {one: 1}\nvariants:\n  kernel: fill\n" + variants
        rows = project.run(source, text, exit_code=0 if directly else 1)
        assert list(rows) == ["kernel", *names, *more]
        for name, row in rows.items():
            assert row["status"] == ("crashed" if name in reasons else "ok"), row["note"]
            assert reasons.get(name, "") in row["note"]
            assert ("timed directly" in row["note"]) == directly


def counters_or_skip(rows):
    if "no counters" in rows[0]["note"]:
        pytest.skip(rows[0]["note"])
    return {row["variant"]: row for row in rows}


@pytest.mark.alone
def test_stride_32_has_31_conflicts_for_each_warp_store(project):
    conflicts = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum"
    stores = "smsp__inst_executed_op_shared_st.sum"
    rows = counters_or_skip(project.rows("bank_conflicts", f"--counters={conflicts},{stores}"))
    per_store = {name: float(row[conflicts]) / float(row[stores]) for name, row in rows.items()}
    assert round(per_store["stride_32"], 3) == 31
    assert round(per_store["stride_33"], 3) == 0


@pytest.mark.alone
def test_an_unknown_metric_is_refused(project):
    counters_or_skip(project.rows(BENCHMARK / "spins.yaml", "--counters"))
    done = project.gpuexp("run", BENCHMARK / "spins.yaml", "--counters=nope.sum", exit_code=2)
    assert "no metric 'nope.sum'" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("bank_conflicts", "31 bank conflicts per shared store, against 0"),
        ("shared_vs_global --set T=float", "compare-and-swap loop"),
        ("transpose --set n=2^24 --only transpose/padded", "sectors per"),
        ("dead_code", "removed"),
    ],
)
@pytest.mark.alone
def test_the_evidence_gives_the_cause(project, arguments, cause):
    table = project.gpuexp("run", *arguments.split(), "--counters").stdout
    if "no counters" in table:
        pytest.skip("counters are denied")
    assert cause in table


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="needs compute-sanitizer")
def test_once_hides_no_stray_access_from_the_sanitizer(project):
    project.write("k.cu", "__global__ void k(float* out) { out[threadIdx.x + 1] = 1; }")
    project.write("e.yaml", ONE_WARP + "variants: [k]")
    command = ["compute-sanitizer", PROGRAM, "run", "e.yaml", "--once"]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True, check=False)
    assert "Invalid __global__ write of size 4" in done.stdout


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="needs compute-sanitizer")
def test_warming_the_cache_reads_nothing_past_a_buffer(project):
    project.write("k.cu", "__global__ void k(float* out) { out[threadIdx.x] = 1; }")
    project.write("e.yaml", ONE_WARP.replace("32", "33") + "cache: warm\nvariants: [k]")
    command = ["compute-sanitizer", PROGRAM, "run", "e.yaml", "--once"]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ERROR SUMMARY: 0 errors" in done.stdout


@pytest.mark.alone
def test_a_point_that_a_display_leaves_no_room_for_is_skipped(project):
    cuda = ctypes.CDLL("libcuda.so.1")
    context, held = ctypes.c_void_p(), ctypes.c_void_p()
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    cuda.cuInit(0)
    cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    try:
        cuda.cuCtxSetCurrent(context)
        assert cuda.cuMemAlloc_v2(ctypes.byref(held), ctypes.c_size_t(256 << 20)) == 0
        cuda.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
        text = ONE_WARP.replace("size: 32", f"size: {free.value // 4}") + "variants: [k]"
        text = text.replace("{equals: 1}", "skip")  # with an answer's copy, `plan` would skip it
        project.write("k.cu", "__global__ void k(float* out) { out[threadIdx.x] = 1; }")
        project.write("e.yaml", text)
        project.write("small.yaml", ONE_WARP + "variants: [k]")
        large, small = project.rows("e.yaml", "small.yaml", exit_code=1)
    finally:
        cuda.cuDevicePrimaryCtxRelease_v2(0)
    assert (large["status"], small["status"]) == ("skipped", "ok")
    assert "is free" in large["note"]


@pytest.mark.parametrize("timer", ["", "coarse"])
@pytest.mark.alone
def test_the_device_passes_its_own_test(project, monkeypatch, timer):
    monkeypatch.setenv("GPUEXP_TIMER", timer)
    report = project.gpuexp("devices", "--test").stdout
    assert report.count("confirmed") == 5
    assert ("vernier" if timer else "The timer is") in report
    assert not list(project.folder.iterdir())


def test_hidden_gpus_leave_the_cpu(project):
    project.write("k.cu", "__global__ void k(float* out) { out[threadIdx.x] = 1; }")
    project.write("e.yaml", ONE_WARP + "variants: [k]")
    env = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    assert "CPU" in project.gpuexp("run", "e.yaml", env=env).stdout
    project.gpuexp("run", "e.yaml", "--device", "0", env=env, exit_code=3)
    project.gpuexp("devices", "--test", env=env, exit_code=3)
