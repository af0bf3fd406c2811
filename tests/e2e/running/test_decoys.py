"""A wrong kernel that a tolerance lets through is `wrong` elsewhere, or its check is weak."""

import re
import struct

import pytest

SOURCE = """
#include <cmath>
#define EACH const int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n)
#define KERNEL(name) __global__ void name(const float* x, float* y, int n)
KERNEL(step) { EACH y[i] -= 2e-5f * x[i]; }
KERNEL(step_too) { EACH y[i] = fmaf(-2e-5f, x[i], y[i]); }
KERNEL(half_step) { EACH if (i < n / 2) y[i] -= 2e-5f * x[i]; }
KERNEL(uphill) { EACH y[i] += 2e-5f * x[i]; }
KERNEL(decays) { EACH y[i] -= 1e-3f * (x[i] + 0.01f * y[i]); }
KERNEL(never_decays) { EACH y[i] -= 1e-3f * x[i]; }
KERNEL(inclusive) { float s = 0; EACH if (i == 0) for (int k = 0; k < n; ++k) y[k] = s += x[k]; }
KERNEL(exclusive) { float s = 0; EACH if (i == 0) for (int k = 0; k < n; s += x[k++]) y[k] = s; }
KERNEL(masked) { EACH y[i] = i % 4 ? -1e9f : x[i]; }
KERNEL(masked_too) { EACH y[i] = i % 4 ? -1e9f : x[i] * 1.000001f; }
KERNEL(off_by_100) { EACH y[i] = i % 4 ? -1e9f : x[i] + 100; }
KERNEL(relu) { EACH y[i] = fmaxf(x[i], 0); }
KERNEL(relu_too) { EACH y[i] = x[i] > 0 ? x[i] : 0; }
KERNEL(copy) { EACH y[i] = x[i]; }
KERNEL(max_into) { EACH y[i] = fmaxf(y[i], x[i]); }
KERNEL(min_into) { EACH y[i] = fminf(y[i], x[i]); }
KERNEL(by_fours) { EACH if (i < n / 4 * 4) y[i] = fmaxf(x[i], 0); }
KERNEL(traps_if_odd) { if (n % 2) __trap(); EACH y[i] = fmaxf(x[i], 0); }
KERNEL(clamps) { EACH y[i] = fminf(fmaxf(x[i], 0), 10); }
KERNEL(roughly) { EACH y[i] = 1.003f * fmaxf(x[i], 0); }
KERNEL(logarithm) { EACH y[i] = logf(x[i]); }
KERNEL(peeks) { EACH y[i] = fmaxf(x[i], i == n - 1 ? fmaxf(x[n], 0) : 0); }
__constant__ float gain, bias;
KERNEL(affine) { EACH y[i] = gain * x[i] + bias; }
KERNEL(reads_nothing) { EACH y[i] = gain - bias; }
__device__ int __calls;
KERNEL(counts) { EACH y[i] = fmaxf(x[i], 0) + (i == 0 ? __calls++ : 0); }
__device__ float kept[64];
KERNEL(keep) { EACH kept[i] = fmaxf(x[i], 0); }
KERNEL(hand_out) { EACH y[i] = kept[i]; }
KERNEL(synced) {
  __shared__ float s;
  if (threadIdx.x == 0) s = x[blockIdx.x];
  __syncthreads();
  EACH y[i] = x[i] * s;
}
KERNEL(unsynced) {
  __shared__ float s;
  if (threadIdx.x == 0) s = x[blockIdx.x];
  EACH y[i] = x[i] * s;
}
void crashes(const float*, float*, int) { *(volatile int*)0 = 1; }
"""


def experiment(variants, more="", x="spread * randn()", y="", n=1024):
    return f"""
source: k.cu
params: {{n: {n}, spread: 1}}
buffers:
  x: {{type: float, size: n, init: {x}}}
  y: {{type: float, size: n{y and ", init: " + y}}}
launch: {{threads: n, block: 128}}
args: [x, y, n]
variants: [{variants}]
{more}
"""


def standings(project, text, *arguments):
    """Gives each variant's status, or the doubt about its check, and the rows."""
    (project.folder / "r.jsonl").unlink(missing_ok=True)
    rows = project.run(SOURCE, text, "--out", "r.jsonl", *arguments, exit_code=None)
    found = {}
    for name, row in rows.items():
        doubts = [word for word in ("weak check:", "unchecked") if word in row["note"]]
        found[name] = row["status"] if row["status"] != "ok" else doubts[0] if doubts else "ok"
    assert project.eligible_for_best("r.jsonl") == {name for name in found if found[name] == "ok"}
    return found, rows


WEAK = "weak check:"
UNIT = "2 * rand() - 1"


@pytest.mark.parametrize(
    ("expected", "options"),
    [
        (
            {"step_too": "ok", "half_step": WEAK, "uphill": WEAK},
            {"more": "reference: step", "x": UNIT, "y": UNIT},
        ),
        ({"half_step": WEAK, "step": WEAK}, {"x": UNIT, "y": UNIT}),
        ({"decays": "ok", "never_decays": WEAK}, {"more": "reference: decays", "y": "randn()"}),
        ({"inclusive": WEAK, "exclusive": WEAK}, {"x": "rand()", "n": 65536}),
        ({"masked": "ok", "masked_too": "ok", "off_by_100": WEAK}, {}),
        ({"relu": WEAK, "copy": WEAK}, {"x": "rand()"}),
        ({"relu": WEAK}, {"x": "rand()", "more": 'check: {y: {equals: "max(x[i], 0)"}}'}),
        ({"copy": "ok"}, {"more": 'check: {y: {equals: "x[i]"}}'}),
        ({"relu": "ok", "copy": "ok"}, {"x": "rand()", "more": "check: exact"}),
        ({"relu": "ok", "relu_too": "ok", "copy": "wrong", "counts": "ok"}, {}),
        ({"relu": "ok", "relu_too": "ok", "peeks": "wrong"}, {}),
        ({"max_into": "wrong", "min_into": "wrong"}, {"more": 'check: {y: {equals: "x[i]"}}'}),
        ({"min_into": "wrong"}, {}),
        ({"affine": "ok"}, {"more": "symbols: {gain: 2, bias: randn()}\nreference: affine"}),
    ],
)
def test_a_check_knows_its_strength(project, expected, options):
    assert standings(project, experiment(", ".join(expected), **options))[0] == expected


def test_constants_left_at_zero_are_named(project):
    found, rows = standings(project, experiment("affine, reads_nothing"))
    assert found == {"affine": WEAK, "reads_nothing": WEAK}
    assert "gain" in rows["reads_nothing"]["note"]
    assert "bias" in rows["affine"]["note"]


def test_check_at_finds_tails_ranges_and_crashes_and_says_where(project):
    more = "check_at: [{n: n - 23}, {spread: 100}]\nreference: relu"
    found, rows = standings(project, experiment("relu, by_fours, traps_if_odd, clamps", more))
    assert list(found.values()) == ["ok", "wrong", "wrong", "wrong"]
    assert rows["by_fours"]["note"].startswith("at n = 1001: leaves y[1000] unwritten")
    assert rows["traps_if_odd"]["note"].startswith("at n = 1001: ")
    assert rows["clamps"]["note"].startswith("at spread = 100: y[")
    assert rows["clamps"]["median_us"] == ""


def test_check_at_makes_up_for_trivial_data(project):
    text = experiment("relu, relu_too, copy", "check_at: {spread: -1}", x="spread * rand() + 0.5")
    assert standings(project, text)[0] == {"relu": "ok", "relu_too": "ok", "copy": "wrong"}


def test_a_baseline_that_is_disputed_at_another_place_is_unchecked(project):
    found, _ = standings(project, experiment("clamps, relu", "check_at: [{spread: 100}]"))
    assert found == {"clamps": "unchecked", "relu": "wrong"}


@pytest.mark.parametrize(
    ("check_at", "message"), [("{m: 1}", "not a parameter"), ("{n: [1, 2]}", "its own map")]
)
def test_a_bad_check_at_is_refused(project, check_at, message):
    assert message in project.refusal(SOURCE, experiment("relu", f"check_at: [{check_at}]"))


def test_setup_runs_again_for_the_second_draw(project):
    text = experiment("relu, hand_out", "setup: [keep]", n=64)
    assert standings(project, text)[0] == {"relu": "ok", "hand_out": "ok"}


def test_an_answer_from_a_file_holds_for_the_first_draw_only(project):
    _, rows = standings(project, experiment("relu", "show: {first: max(y)}", x="rand()", n=1))
    (project.folder / "y.bin").write_bytes(struct.pack("<f", float(rows["relu"]["first"])))
    more = "check: {y: {file: y.bin, exact: true}}\ncheck_at: [{n: 9}]"
    text = experiment("relu, relu_too", more, x="rand()", n=1)
    assert standings(project, text)[0] == {"relu": "ok", "relu_too": "ok"}


def test_a_kernel_that_knows_only_the_first_answer_is_wrong(project):
    _, rows = standings(project, experiment("relu", "show: {first: max(y)}", x="rand()", n=1))
    source = SOURCE + f"KERNEL(by_heart) {{ *y = {rows['relu']['first']}; }}"
    rows = project.run(source, experiment("relu, by_heart", x="rand()", n=1), exit_code=1)
    assert "on new inputs" in rows["by_heart"]["note"]


def test_a_failure_gives_the_error_and_a_tolerance_that_passes(project):
    _, rows = standings(project, experiment("relu, relu_too, roughly"))
    assert float(rows["relu_too"]["max_error"]) == 0
    assert 0.006 < float(rows["roughly"]["max_error"]) < 0.015
    (tolerance,) = re.findall(r"`([ar]tol: [^`]*)`", rows["roughly"]["note"])
    text = experiment("relu, roughly", f"check: {{y: {{{tolerance}}}}}")
    assert standings(project, text)[1]["roughly"]["status"] == "ok"


def test_nan_from_the_inputs_is_told_from_nan_from_the_output(project):
    note = standings(project, experiment("logarithm"))[1]["logarithm"]["note"]
    assert "{nan: ok}" in note
    assert "`init`" not in note


def test_variants_check_each_other_when_the_reference_crashes(project):
    found, _ = standings(project, experiment("relu, copy", "reference: {cpu: crashes}"))
    assert found == {"relu": "unchecked", "copy": "wrong"}


def test_the_cpu_device_finds_a_missing_barrier(project):
    found, _ = standings(project, experiment("synced, unsynced"), "--device", "cpu")
    assert found == {"synced": "ok", "unsynced": "wrong"}


@pytest.mark.nvcc
@pytest.mark.parametrize("reference", ["{cpu: on_cpu}", "square<float>", "square<double>"])
def test_a_wider_reference_serves_16_bit_buffers(project, reference):
    source = """
    #include <cuda_bf16.h>
    template <class T, int Power = 2> __global__ void square(T* y, const T* x, int n) {
      const float value = x[threadIdx.x];
      y[threadIdx.x] = T(Power == 2 ? value * value : value);
    }
    void on_cpu(float* y, const float* x, int n) { while (n--) y[n] = x[n] * x[n]; }
    """
    text = f"""
    source: k.cu
    buffers: {{x: {{type: bfloat16, size: 99, init: randn()}}, y: {{type: bfloat16, size: 96}}}}
    launch: {{grid: 1, block: 96}}
    args: [y, x + 3, 96]
    reference: {reference}
    variants: {{wrong: "square<__nv_bfloat16, 1>", right: square<__nv_bfloat16>}}
    """
    rows = project.run(source, text, exit_code=1)
    assert (rows["wrong"]["status"], rows["right"]["status"]) == ("wrong", "ok")
    assert "check" not in rows["right"]["note"] and rows["right"]["max_error"] == "0"


def test_each_run_in_a_loop_starts_from_the_same_inputs(project):
    text = experiment("decays", "reference: decays", y="100 * randn()")
    assert standings(project, text, "--cache", "loop")[0] == {"decays": "ok"}


def test_strict_fails_where_a_missing_gpu_leaves_a_kernel_unchecked(project, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    source = SOURCE + 'KERNEL(in_ptx) { asm("exit;"); }'
    project.run(source, experiment("relu, relu_too, in_ptx"))
    assert "no GPU" in project.gpuexp("run", "e.yaml", "--strict", exit_code=1).stderr
    project.gpuexp("run", "e.yaml", "--strict", "--device", "cpu")
