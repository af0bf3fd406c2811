"""Rounding passes by default, variants have their own types and references, and rules may test."""

import json

import pytest

DOTS = """
#include <cuda_bf16.h>
using Number = __nv_bfloat16;
template <int Part, int Terms> __host__ __device__ Number dot(const Number* w, const Number* x) {
  float total = 0;  // each part of the sum is rounded before it is added
  for (int first = 0; first < Terms; first += Part) {
    float part = 0;
    for (int k = first; k < first + Part && k < Terms; ++k) part += float(w[k]) * float(x[k]);
    total = float(Number(total + float(Number(part))));
  }
  return Number(total);
}
template <int Part, int Terms> __global__ void gemv(const Number* w, const Number* x, Number* y) {
  const int row = blockIdx.x * 64 + threadIdx.x;
  y[row] = dot<Part, Terms>(w + 256 * row, x);
}
void on_cpu(const double* w, const double* x, double* y) {
  for (int row = 0; row < 4096; ++row) {
    y[row] = 0;
    for (int k = 0; k < 256; ++k) y[row] += w[256 * row + k] * x[k];
  }
}
void launcher(const Number* w, const Number* x, Number* y) { gemv<256, 256><<<64, 64>>>(w, x, y); }
"""
GEMV = {
    "source": "k.cu",
    "buffers": {
        "w": {"type": "bfloat16", "shape": [4096, 256], "init": "randn()"},
        "x": {"type": "bfloat16", "size": 256, "init": "randn()"},
        "y": {"type": "bfloat16", "size": 4096},
    },
    "launch": {"grid": 64, "block": 64},
    "args": ["w", "x", "y"],
    "variants": {"whole": "gemv<256, 256>", "split": "gemv<32, 256>", "short": "gemv<256, 255>"},
}


def outcomes(rows):
    return [row["check"] or row["status"] for row in rows.values()]


def run(project, source, experiment, *options, exit_code=1):
    return project.run(source, json.dumps(experiment), *options, exit_code=exit_code)


@pytest.mark.parametrize(
    "reference",
    [
        None,
        "gemv<256, 256>",
        {"cpu": "on_cpu"},
        pytest.param({"host": "launcher"}, marks=pytest.mark.gpu),
        pytest.param(
            {"python": "w.double() @ x.double()", "returns": "y"}, marks=pytest.mark.torch
        ),
    ],
)
def test_rounding_passes_and_a_lost_term_does_not_whatever_gives_the_answer(project, reference):
    rows = run(project, DOTS, GEMV | ({"reference": reference} if reference else {}))
    assert outcomes(rows) == ["passed", "passed", "wrong"]
    assert rows["short"]["note"].endswith("more than rounding explains")
    errors = [float(row["relative_error"]) for row in rows.values()]
    assert errors[0] < 1e-3 < errors[1] < 1e-2 < errors[2]


def test_a_tolerance_that_is_given_is_never_widened(project):
    rows = run(
        project, DOTS, GEMV | {"reference": {"cpu": "on_cpu"}, "check": {"y": {"rtol": 0.01}}}
    )
    assert outcomes(rows) == ["passed", "wrong", "wrong"]


def test_a_given_tolerance_that_hides_a_whole_input_is_weak_for_who_needs_it(project):
    source = """
    template <int Share, int Skew> __global__ void mix(const float* a, const float* x, float* y) {
      const int i = threadIdx.x;
      y[i] = a[i] * a[i] * a[i] + Share * 1e-3f * x[i] + Skew * 2e-4f;
    }
    """
    buffers = {name: {"type": "float", "size": 256, "init": "randn()"} for name in "ax"}
    experiment = {
        "source": "k.cu",
        "buffers": buffers | {"y": {"type": "float", "size": 256}},
        "launch": {"grid": 1, "block": 256},
        "args": ["a", "x", "y"],
        "reference": "mix<1, 0>",
        "check": {"y": {"atol": 0.01}},
        "variants": {"exact": "mix<1, 0>", "rough": "mix<1, 1>", "ignores_x": "mix<0, 0>"},
    }
    rows = run(project, source, experiment, exit_code=0)
    assert outcomes(rows) == ["passed", "passed", "weak"]
    assert "the answer for another x would pass too" in rows["ignores_x"]["note"]
    without_x = {"kernel": "mix<0, 0>", "args": ["a", "a", "y"]}
    rows = run(project, source, experiment | {"variants": {"lacks_x": without_x}}, exit_code=0)
    assert outcomes(rows) == ["weak"]


@pytest.mark.parametrize("by_setup", [False, True])
def test_no_check_runs_on_an_input_that_does_not_fit_what_is_derived_from_it(project, by_setup):
    source = """
    __global__ void negate(const float* x, float* minus, float*) {
      minus[threadIdx.x] = -x[threadIdx.x];
    }
    template <int Skew> __global__ void k(const float* x, const float* minus, float* y) {
      const int i = threadIdx.x;
      y[x[i] == -minus[i] ? i : -1] = x[i] * x[i] * (1 + Skew * 2e-3f);
    }
    """
    buffer = {"type": "float", "size": 256}
    experiment = {
        "source": "k.cu",
        "buffers": {
            "x": buffer | {"init": "randn()"},
            "minus": buffer | {"init": 0 if by_setup else "-x[i]"},
            "y": buffer,
        },
        "launch": {"grid": 1, "block": 256},
        "args": ["x", "minus", "y"],
        "check": {"y": {"rtol": 0.01}},
        "variants": ["k<0>", "k<1>"],
    } | ({"setup": [{"kernel": "negate"}]} if by_setup else {})
    assert outcomes(run(project, source, experiment, exit_code=0)) == ["passed"] * 2


INTEGERS = {
    "source": "k.cu",
    "buffers": {
        "x": {"type": "int", "size": 64, "init": "floor(1e5 * rand())"},
        "y": {"type": "T", "size": 64},
    },
    "launch": {"grid": 1, "block": 64},
    "args": ["x", "y"],
}


@pytest.mark.parametrize(("kind", "start"), [("int64", "-(1LL << 60)"), ("uint64", "1ULL << 63")])
def test_a_tolerance_holds_exactly_for_64_bit_integers(project, kind, start):
    source = f"""
    template <class T, int Off> __global__ void k(const int* x, T* y) {{
      y[threadIdx.x] = ({start}) + 4099LL * x[threadIdx.x] + Off;
    }}
    """
    more = {"params": {"T": kind}, "check": {"y": {"atol": 1}}, "reference": "k<T, 0>"}
    rows = run(project, source, INTEGERS | more | {"variants": ["k<T, -1>", "k<T, 1>", "k<T, 2>"]})
    assert [row["status"] for row in rows.values()] == ["ok", "ok", "wrong"]


@pytest.mark.torch
def test_a_references_integers_do_not_wrap_unasked(project):
    source = """
    __global__ void k(const int* x, int* y) {
      y[threadIdx.x] = 1u * x[threadIdx.x] * x[threadIdx.x];
    }
    """
    experiment = INTEGERS | {"params": {"T": "int"}, "variants": ["k"]}
    reference = {"python": "x.long() ** 2", "returns": "y"}
    row = run(project, source, experiment | {"reference": reference})["k"]
    assert row["check"] == "none" and "does not fit y's torch.int32" in row["note"]
    reference["python"] += " & 0xFFFFFFFF"
    rows = run(project, source, experiment | {"reference": reference}, exit_code=0)
    assert outcomes(rows) == ["passed"]


def test_an_answer_that_jumps_widens_nothing_around_it(project):
    source = """
    #include <cuda_bf16.h>
    template <int Percent> __global__ void gate(const __nv_bfloat16* x, __nv_bfloat16* y) {
      const int i = blockIdx.x * 64 + threadIdx.x;
      y[i] = __nv_bfloat16(float(x[i]) > 0.75f ? 100.f : float(x[i]) * Percent / 100);
    }
    """
    buffers = {
        "x": {"type": "bfloat16", "size": 4096, "init": "0.7 + 0.1 * rand()"},
        "y": {"type": "bfloat16", "size": 4096},
    }
    experiment = GEMV | {"buffers": buffers, "args": ["x", "y"], "reference": "gate<50>"}
    rows = run(project, source, experiment | {"variants": ["gate<50>", "gate<500>"]})
    assert outcomes(rows) == ["passed", "wrong"]


@pytest.mark.parametrize(
    ("kind", "fault"),
    [("bfloat16", "v > -3 ? expf(v) : 0"), ("fp8_e5m2", "i < 4080 ? expf(v) : 0")],
)
def test_noise_beside_them_does_not_excuse_elements_that_are_zeroed(project, kind, fault):
    source = f"""
    #include <cuda_bf16.h>
    #include <cuda_fp8.h>
    template <class T, bool Right> __global__ void k(const T* x, T* y) {{
      const int i = blockIdx.x * 64 + threadIdx.x;
      const float v = float(x[i]);
      y[i] = T(Right ? expf(v) : {fault});
    }}
    """
    buffers = {
        "x": {"type": "T", "size": 4096, "init": "randn()"},
        "y": {"type": "T", "size": 4096},
    }
    experiment = GEMV | {"params": {"T": kind}, "buffers": buffers, "args": ["x", "y"]}
    variants = {"reference": "k<T, true>", "variants": {"faulty": "k<T, false>"}}
    assert outcomes(run(project, source, experiment | variants)) == ["wrong"]


TYPED = """
#include <cuda_fp16.h>
template <class T, int Offset = 0> __global__ void scale(const T* x, T* y) {
  y[threadIdx.x] = T(float(Offset) / 1000) + x[threadIdx.x] * T(3.f);
}
void thrice(const double* x, double* y) { for (int i = 0; i < 256; ++i) y[i] = 3 * x[i]; }
"""
SCALE = {
    "source": "k.cu",
    "buffers": {
        "x": {"type": "T", "size": 256, "init": "randn()"},
        "y": {"type": "T", "size": 256},
    },
    "launch": {"grid": 1, "block": 256},
    "args": ["x", "y"],
    "show": {"most": "max(y)"},
    "variants": {"s": {"kernel": "scale<T>", "params": {"T": ["half", "float", "double"]}}},
}


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"params": {"T": "double"}, "check": {"y": {"equals": "3 * x[i]"}}},
        {"reference": {"cpu": "thrice"}, "check_at": [{"n": 1}], "params": {"n": 0}},
        {
            "reference": {"cpu": "thrice"},
            "setup": [{"kernel": "scale<double>", "args": ["x", "x"]}],
        },
    ],
)
def test_each_variant_gets_the_same_values_in_its_own_type(project, more):
    rows = run(project, TYPED, SCALE | more, "--out", "r.jsonl", exit_code=0)
    assert outcomes(rows) == ["passed"] * 3
    half, single, double = (float(row["relative_error"]) for row in rows.values())
    assert 1e-4 < half < 1e-3 and 1e-8 < single < 1e-7 and double == 0
    most = [float(row["most"]) for row in rows.values()]
    assert most == pytest.approx([most[2]] * 3, rel=1e-3) and most[0] != most[2]
    assert " error" in project.gpuexp("report", "r.jsonl").stdout


def test_a_variant_is_held_to_the_rule_of_its_own_type(project):
    variant = {"kernel": "scale<T, 2>", "params": {"T": ["half", "float"]}}
    rows = run(project, TYPED, SCALE | {"variants": {"s": variant}, "reference": {"cpu": "thrice"}})
    assert outcomes(rows) == ["passed", "wrong"]


def test_a_variant_answers_for_its_inputs_as_they_were_converted(project):
    source = """
    #include <cuda_fp16.h>
    template <class T, int Less> __global__ void k(const T* x, T* y) {
      y[threadIdx.x] = T(float(x[threadIdx.x]) - Less);
    }
    """
    buffers = SCALE["buffers"] | {"x": {"type": "T", "size": 256, "init": "500 + randn()"}}
    variants = {"k": {"kernel": "k<T, less>", "params": {"T": "half", "less": [500, 499]}}}
    more = {"buffers": buffers, "variants": variants, "reference": "k<double, 500>"}
    rows = run(project, source, SCALE | more)
    assert outcomes(rows) == ["passed", "wrong"]
    assert float(rows["k.less=500"]["relative_error"]) > 0.05


def test_values_that_a_variants_type_cannot_hold_are_refused(project):
    buffers = SCALE["buffers"] | {"x": {"type": "T", "size": 256, "init": "1e6 * i"}}
    message = project.refusal(TYPED, json.dumps(SCALE | {"buffers": buffers}))
    assert "x[1] is 1000000, which does not fit a variant's half" in message


def test_a_screened_family_may_have_several_types_and_is_resumed(project):
    params = {"T": ["float", "double"], "k": {"from": 1, "to": 40, "step": 1}}
    experiment = SCALE | {"variants": {"s": {"kernel": "scale<T>", "params": params}}}
    rows = run(project, TYPED, experiment, "--out", "r.jsonl", exit_code=0)
    assert len(rows) == 80 and set(outcomes(rows)) == {"passed"}
    again = run(project, TYPED, experiment, "--out", "r.jsonl", "--resume", exit_code=0)
    assert again == rows
    assert "scale<double>(x, y)" in project.gpuexp("plan", "e.yaml").stdout


COARSE = """
#include <cstdlib>
template <int Steps, int Last> __global__ void snap(const float* x, float* y) {
  const int i = threadIdx.x;
  y[i] = i > Last ? 0 : Steps == 0 ? 2 * x[i] : 2 * rintf(x[i] * Steps) / Steps;
}
void snapped(const float* x, float* y) { for (int i = 0; i < 256; ++i) y[i] = rintf(8 * x[i]) / 4; }
void aborts(const float*, float*) { abort(); }
"""
SNAP = SCALE | {"params": {"T": "float"}, "reference": "snap<0, 255>", "show": {}}


def with_reference(kernel, reference="snapped"):
    return {"kernel": kernel, "reference": {"cpu": reference}}


@pytest.mark.parametrize("reference", ["snap<0, 255>", None])
def test_a_variants_own_reference_checks_it_and_the_experiments_gives_its_error(project, reference):
    variants = {
        "coarse": with_reference("snap<8, 255>"),
        "exact": "snap<0, 255>",
        "again": "snap<0, 256>",
        "faulty": with_reference("snap<8, 250>"),
        "undeclared": "snap<8, 256>",
    }
    experiment = {key: value for key, value in (SNAP | {"reference": reference}).items() if value}
    rows = run(project, COARSE, experiment | {"variants": variants})
    assert outcomes(rows) == ["passed", "passed", "passed", "wrong", "wrong"]
    assert "its own reference gives" in rows["faulty"]["note"]
    assert float(rows["coarse"]["relative_error"]) == pytest.approx(1 / 8 / 12**0.5, rel=0.2)
    assert float(rows["faulty"]["relative_error"]) > float(rows["coarse"]["relative_error"])


def test_an_own_reference_that_fails_leaves_only_its_variant_unchecked(project):
    variants = {"exact": "snap<0, 255>", "coarse": with_reference("snap<8, 255>", "aborts")}
    rows = run(project, COARSE, SNAP | {"variants": variants})
    assert outcomes(rows) == ["passed", "none"]
    assert "its own reference or test gave no answer (crashed)" in rows["coarse"]["note"]


def test_a_variant_is_no_reference_for_itself(project):
    variants = {"faulty": {"kernel": "snap<8, 250>", "reference": "snap<8, 250>"}}
    rows = run(project, COARSE, SNAP | {"variants": variants}, "--strict")
    assert outcomes(rows) == ["none"] and "is the variant itself" in rows["faulty"]["note"]


@pytest.mark.parametrize(
    ("reference", "more"),
    [
        ({"cpu": "snapped"}, {"check": {"y": {"cpu": "is_twice"}}}),
        pytest.param({"python": "(8 * x).round() / 4"}, {}, marks=pytest.mark.torch),
    ],
)
def test_an_own_reference_never_goes_unused_in_silence(project, reference, more):
    source = f"""{COARSE}
    bool is_twice(const float* x, const float* y) {{
      for (int i = 0; i < 256; ++i) if (y[i] != 2 * x[i]) return false;
      return true;
    }}
    """
    variants = {
        name: {"kernel": kernel, "reference": reference}
        for name, kernel in {"right": "snap<8, 255>", "faulty": "snap<0, 255>"}.items()
    }
    rows = run(project, source, SNAP | more | {"variants": variants})
    assert outcomes(rows) == ["none", "none"]
    advice = "add `check: {y: {}}`" if more else "add `returns: BUFFER`"
    assert all(advice in row["note"] for row in rows.values())


def test_an_own_reference_answers_for_a_device_variable(project):
    source = """
    __device__ float out[256];
    template <int Factor, int Copy = 0> __global__ void times(const float* x) {
      out[threadIdx.x] = Factor * x[threadIdx.x];
    }
    """
    buffers = SNAP["buffers"] | {"y": {"type": "float", "size": 256, "symbol": "out"}}
    variants = {
        "base": "times<3>",
        "faulty": {"kernel": "times<3>", "reference": "times<4, 1>"},
        "right": {"kernel": "times<4>", "reference": "times<4, 1>"},
    }
    more = {"buffers": buffers, "args": ["x"], "reference": "times<3, 1>", "variants": variants}
    assert outcomes(run(project, source, SNAP | more)) == ["passed", "wrong", "passed"]


def test_an_overflow_is_not_hidden_by_an_own_reference_or_left_out_of_the_error(project):
    buffers = SCALE["buffers"] | {"x": {"type": "T", "size": 256, "init": "60000 * rand()"}}
    in_half = {"kernel": "scale<T>", "params": {"T": "half"}}
    variants = {"shared": in_half, "own": in_half | {"reference": {"cpu": "thrice"}}}
    more = {"buffers": buffers, "reference": {"cpu": "thrice"}, "variants": variants, "show": {}}
    rows = run(project, TYPED, SCALE | more, "--out", "r.jsonl")
    assert outcomes(rows) == ["wrong", "weak"]
    assert [row["relative_error"] for row in rows.values()] == ["", ""]
    assert "is infinite" in project.gpuexp("report", "r.jsonl", exit_code=1).stdout


def test_of_two_types_of_one_width_the_finer_gives_the_answer(project):
    variant = {"kernel": "scale<T>", "params": {"T": ["bfloat16", "half"]}}
    experiment = SCALE | {"variants": {"s": variant}}
    rows = run(project, "#include <cuda_bf16.h>" + TYPED, experiment, exit_code=0)
    coarse, fine = (float(row["relative_error"]) for row in rows.values())
    assert fine == 0 and 1e-3 < coarse < 1e-2


def test_an_edit_to_an_own_reference_is_seen_by_resume(project):
    project.write("own.cu", COARSE)
    variant = {"kernel": "snap<8, 255>", "reference": {"cpu": "snapped", "source": "own.cu"}}
    experiment = SNAP | {"variants": {"coarse": variant}}
    assert outcomes(run(project, COARSE, experiment, "--out=r.jsonl", exit_code=0)) == ["passed"]
    project.write("own.cu", COARSE.replace("/ 4;", "/ 5;"))
    assert outcomes(run(project, COARSE, experiment, "--out=r.jsonl", "--resume")) == ["wrong"]


TIES = """
template <int First, int Step> __global__ void argmax(const int* x, long* at) {
  const int* row = x + 16 * threadIdx.x;
  int best = First;
  for (int k = First; k >= 0 && k < 16; k += Step) best = row[k] > row[best] ? k : best;
  at[threadIdx.x] = best;
}
template <int Rows> bool is_largest(const int* x, const long* at) {
  for (int i = 0; i < 16 * Rows; ++i) if (x[i] > x[i / 16 * 16 + at[i / 16]]) return false;
  return true;
}
bool varies(const int*, const long* at) {
  long sum = 0;
  for (int i = 32; i < 64; ++i) sum += at[i];
  return sum > 0;
}
int counts(const int*, const long*) { return 1; }
"""
ARGMAX = {
    "source": "k.cu",
    "buffers": {
        "x": {"type": "int", "shape": [64, 16], "init": "floor(4 * rand())"},
        "at": {"type": "int64", "size": 64},
    },
    "launch": {"grid": 1, "block": 64},
    "args": ["x", "at"],
    "variants": {"first": "argmax<0, 1>", "last": "argmax<15, -1>", "some": "argmax<0, 4>"},
}
IS_LARGEST = "x.gather(1, at[:, None])[:, 0] == x.amax(1)"


@pytest.mark.parametrize(
    "rule",
    [
        {"cpu": "is_largest<64>"},
        pytest.param({"python": IS_LARGEST}, marks=pytest.mark.torch),
        pytest.param(
            {"python": f"[bool(({IS_LARGEST}).all()), x.zero_(), at.zero_()][0]"},
            marks=pytest.mark.torch,
        ),
    ],
)
def test_a_test_passes_any_right_answer(project, rule):
    rows = run(project, TIES, ARGMAX | {"check": {"at": rule}})
    assert outcomes(rows) == ["passed", "passed", "wrong"]
    assert rows["some"]["note"].startswith("at fails its test")


def test_a_test_that_passes_a_decoy_is_weak(project):
    rows = run(project, TIES, ARGMAX | {"check": {"at": {"cpu": "is_largest<32>"}}})
    assert outcomes(rows) == ["weak", "weak", "wrong"]
    assert "passes with zeros in its second half too" in rows["first"]["note"]
    rows = run(project, TIES, ARGMAX | {"check": {"at": {"cpu": "varies"}}}, exit_code=0)
    assert outcomes(rows) == ["weak"] * 3
    assert "also passes the output for other inputs" in rows["some"]["note"]


@pytest.mark.parametrize(
    ("rule", "why"),
    [
        ({"cpu": "counts"}, "neither true nor false"),
        pytest.param({"python": "at.sum()"}, "neither true nor false", marks=pytest.mark.torch),
        pytest.param({"python": "torch.nope(at)"}, "AttributeError", marks=pytest.mark.torch),
    ],
)
def test_a_test_without_a_result_checks_nothing_and_fails_the_run(project, rule, why):
    rows = run(project, TIES, ARGMAX | {"check": {"at": rule}})
    assert outcomes(rows) == ["none"] * 3
    assert why in rows["first"]["note"]
