"""A row has `passed` only when the evidence is all there."""

import json
import os
import random
import struct
import subprocess

import pytest
from conftest import ROOT, has_gpu

SEED = int(os.environ.get("GPUEXP_TEST_SEED", "1"))

SOURCE = """
#define KERNEL(name, value) \\
  __global__ void name(const float* in, float* out) { const int i = threadIdx.x; value; }
KERNEL(right, out[i] = 2 * in[i])
KERNEL(right_too, out[i] = in[i] + in[i])
KERNEL(thrice, out[i] = 3 * in[i])
KERNEL(thrice_too, out[i] = in[i] * 3)
KERNEL(last_zero, out[i] = i < 63 ? 2 * in[i] : 0)
KERNEL(lazy, if (i < 8) out[i] = 2 * in[i])
KERNEL(idle, if (i > 99) out[i] = 0)
KERNEL(swaps, out[i] = in[i ^ 1])
KERNEL(offset, out[i] = 4096 + in[i])
KERNEL(offset_alone, out[i] = 4096)
KERNEL(offset_roughly, out[i] = 4096 + 0.95f * in[i])
void twice(const float* in, float* out) { for (int i = 0; i < 64; ++i) out[i] = 2 * in[i]; }
void incomplete(const float* in, float* out) { for (int i = 0; i < 63; ++i) out[i] = 2 * in[i]; }
void only_once(const float* in, float* out) {
  static const float first = in[0];
  if (in[0] == first) twice(in, out);
}
"""


def experiment(variants, init="randn()", out=None, **settings):
    output = {"type": "float", "size": 64} | ({"init": out} if out else {})
    return {
        "source": "k.cu",
        "buffers": {"in": {"type": "float", "size": 64, "init": init}, "out": output},
        "launch": {"grid": 1, "block": 64},
        "args": ["in", "out"],
        "variants": variants,
    } | settings


def run(project, *arguments, exit_code=0, options=(), **settings):
    text = json.dumps(experiment(*arguments, **settings))
    return project.run(SOURCE, text, *options, exit_code=exit_code)


def outcomes(rows):
    return [row["check"] or row["status"] for row in rows.values()]


# Each way of giving the answer, and whether it is enough for a right kernel to pass.
ANSWERS = {
    "equals": ({"check": {"out": {"equals": "2 * in[i]"}}}, True),
    "reference": ({"reference": {"cpu": "twice"}}, True),
    "failing reference": ({"reference": {"cpu": "incomplete"}}, False),
    "skipped reference": ({"reference": {"kernel": "right", "launch": {"block": 2048}}}, False),
    "skip": ({"check": {"out": "skip"}}, False),
}
RIGHT = ["right", "right_too"]
WRONG = ["thrice", "thrice_too", "last_zero", "lazy", "idle"]


def test_whatever_the_rivals_and_the_data_only_right_kernels_with_full_evidence_pass(project):
    generator = random.Random(SEED)
    cases = {}
    for k in range(60):
        answer = generator.choice(sorted(ANSWERS))
        variants = generator.sample(RIGHT + WRONG, generator.randint(1, 5))
        init = generator.choice(["randn()", "rand()", "i + 1"])
        out = generator.choice([None, "2 * in[i]"]) if answer == "equals" else None
        settings = ANSWERS[answer][0] | {"name": f"e{k}"}
        cases[f"e{k}"] = answer, experiment(variants, init, out, **settings)
    project.write("k.cu", SOURCE)
    project.write("e.yaml", json.dumps({"experiments": [each for _, each in cases.values()]}))
    rows = project.rows("e.yaml", exit_code=1)
    assert len(rows) == sum(len(each["variants"]) for _, each in cases.values())
    for row in rows:
        answer, given = cases[row["experiment"]]
        is_earned = row["variant"] in RIGHT and ANSWERS[answer][1]
        assert (row["check"] == "passed") == is_earned, (SEED, given, row)
        assert (row["check"] == "") == (row["status"] != "ok"), row


def test_a_failed_reference_fails_the_run_and_a_skipped_one_fails_strict(project):
    rows = run(project, ["thrice", "thrice_too"], exit_code=1, **ANSWERS["failing reference"][0])
    assert outcomes(rows) == ["weak", "weak"]
    skipped = ANSWERS["skipped reference"][0]
    assert outcomes(run(project, RIGHT, **skipped)) == ["weak", "weak"]
    run(project, RIGHT, exit_code=1, options=["--strict"], **skipped)


@pytest.mark.parametrize(
    ("variants", "settings", "check", "exit_code"),
    [
        (RIGHT, {}, "passed", 0),
        (["right"], {}, "none", 1),
        (["idle"], {"out": "1"}, "none", 1),
        (["right"], ANSWERS["skip"][0], "none", 0),
        (RIGHT, {"init": 0}, "weak", 1),
    ],
)
def test_strict_needs_passed_or_an_explicit_skip(project, variants, settings, check, exit_code):
    rows = run(project, variants, exit_code=exit_code, options=["--strict"], **settings)
    assert set(outcomes(rows)) == {check}


def test_a_check_that_cannot_run_is_said(project):
    row = run(project, ["right"], reference={"cpu": "only_once"})["right"]
    assert row["check"] == "weak"
    assert "the check on new inputs could not run: the reference failed" in row["note"]


def test_an_output_that_starts_as_its_answer_helps_no_kernel(project):
    rows = run(
        project,
        ["right", "lazy", "idle"],
        "i + 1",
        "2 * in[i]",
        exit_code=1,
        **ANSWERS["equals"][0],
    )
    assert outcomes(rows) == ["passed", "wrong", "weak"]
    assert "leaves out[8] unwritten, and 56 of 64" in rows["lazy"]["note"]


def test_an_answer_far_from_zero_is_judged_by_its_spread(project):
    rows = run(project, ["offset", "offset_roughly"], check={"out": {"equals": "4096 + in[i]"}})
    assert outcomes(rows) == ["passed", "weak"]
    assert "its own mean" in rows["offset_roughly"]["note"]


def test_no_tolerance_is_offered_that_rounding_cannot_explain(project):
    for row in run(project, ["thrice", "last_zero"], exit_code=1, **ANSWERS["equals"][0]).values():
        assert row["note"].endswith("which is more than rounding explains")
    rows = run(project, ["offset_alone"], exit_code=1, check={"out": {"equals": "4096 + in[i]"}})
    assert rows["offset_alone"]["note"].endswith("which is more than rounding explains")


def test_variants_that_agree_against_the_baseline_point_to_it(project):
    rows = run(project, ["thrice", "last_zero", "right", "right_too"], exit_code=1)
    blame = "right and right_too agree with each other, so thrice is the likelier fault"
    assert [blame in row["note"] for row in rows.values()] == [False, False, True, True]
    assert rows["thrice"]["check"] == "none"


def test_a_place_in_check_at_that_has_no_answer_is_said(project):
    (project.folder / "out.bin").write_bytes(struct.pack("64f", *range(2, 130, 2)))
    settings = {"check": {"out": {"file": "out.bin"}}, "params": {"unused": 0}}
    assert outcomes(run(project, ["right"], "i + 1", **settings)) == ["passed"]
    row = run(project, ["right"], "i + 1", check_at=[{"unused": 1}], **settings)["right"]
    assert row["note"].startswith("weak check: at unused = 1: nothing gives the answer")


def test_only_a_comparison_of_what_a_variant_writes_confirms_it(project):
    about_input = {"in": {"equals": "in[i]"}, "out": "skip"}
    assert outcomes(run(project, ["thrice"], check=about_input)) == ["none"]
    source = (
        SOURCE
        + """
    __global__ void both(float* y, float* z) { y[threadIdx.x] = z[threadIdx.x] = threadIdx.x; }
    __global__ void only_y(float* y) { y[threadIdx.x] = threadIdx.x; }
    """
    )
    text = """
    source: k.cu
    buffers: {y: {type: float, size: 64}, z: {type: float, size: 64, init: 0}}
    launch: {grid: 1, block: 64}
    args: [y, z]
    """
    rival = "variants: {both: both, only_y: {kernel: only_y, args: [y], check: {z: skip}}}"
    assert outcomes(project.run(source, text + rival)) == ["none", "passed"]
    reference = "reference: {kernel: only_y, args: [y]}\n    variants: [both]"
    assert outcomes(project.run(source, text + reference)) == ["none"]


@pytest.mark.parametrize(
    ("variant", "init", "rule", "note"),
    [
        ("swaps", "randn()", {"as": "sorted"}, "a copy of in would pass"),
        ("right", "rand()", {"as": "sum", "atol": 1000}, "a buffer of zeros would pass"),
        ("right", "3e38", {}, "infinite or NaN"),
    ],
)
def test_a_rule_or_an_answer_that_hides_any_fault_is_weak(project, variant, init, rule, note):
    row = run(project, [variant], init, reference=variant, check={"out": rule})[variant]
    assert row["check"] == "weak" and note in row["note"]


def test_a_caret_in_an_index_is_refused_and_xor_works(project):
    text = json.dumps(experiment(["swaps"], check={"out": {"equals": "in[i ^ 1]"}}))
    assert "write xor(a, b) or a ** b" in project.refusal(SOURCE, text)
    rows = run(project, ["swaps"], check={"out": {"equals": "in[xor(i % 2^6, 1)]"}})
    assert outcomes(rows) == ["passed"]


@pytest.mark.parametrize("total", ["2^61 + 2", None])
def test_integers_are_summed_exactly(project, total):
    source = """
    template <int Extra> __global__ void k(long long* out) {
      out[threadIdx.x] = (1LL << 60) + (threadIdx.x == 0 ? Extra : 0);
    }
    """
    rule = {"as": "sum"} | ({"equals": total} if total else {})
    text = {
        "source": "k.cu",
        "buffers": {"out": {"type": "int64", "size": 2}},
        "launch": {"grid": 1, "block": 2},
        "args": ["out"],
        "check": {"out": rule},
        "variants": {"a": "k<2>", "b": "k<2>", "c": "k<3>"},
    }
    rows = project.run(source, json.dumps(text), exit_code=1)
    assert outcomes(rows) == ["passed", "passed", "wrong"]
    assert f"is {2**61 + 3}, but" in rows["c"]["note"]


@pytest.mark.torch
def test_host_code_whose_inputs_cannot_differ_is_weak(project):
    project.write(
        "e.yaml",
        """
        params: {random: [0, 1]}
        buffers:
          x: {type: int, size: 64, init: "random ? floor(100 * rand()) : i"}
          y: {type: int, size: 64}
        reference: {python: 2 * x, returns: y}
        variants: {sum: {python: x + x, returns: y}}
        """,
    )
    fixed, random_inputs = project.rows("e.yaml")
    assert (fixed["check"], random_inputs["check"]) == ("weak", "passed")
    assert "its inputs cannot be made to differ" in fixed["note"]


@pytest.mark.torch
def test_a_kept_result_is_confirmed_neither_by_itself_nor_by_another(project):
    project.write(
        "mine.py",
        """
        kept = []
        def keeps(x):
            kept.append(kept[0] if kept else (x < 2).float())
            return kept[0] + 0
        """,
    )
    project.write(
        "e.yaml",
        """
        source: mine.py
        params: {rival: [0, 1]}
        cache: warm
        buffers: {x: {type: float, size: 64, init: rand()}, y: {type: float, size: 64}}
        check: {y: {equals: 1}}
        variants:
          keeps: {python: keeps(x), returns: y}
          other: {python: "keeps(x) if rival else x", returns: y}
        """,
    )
    rows = project.rows("e.yaml", exit_code=1)
    assert [row["check"] or row["status"] for row in rows] == ["weak", "wrong", "weak", "weak"]


def test_compare_lists_the_screened_members_that_have_become_wrong(project):
    lines = [json.loads(line) for line in (ROOT / "tests/fixtures/format-2.jsonl").open()]
    project.write("old.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    finalists = {row["name"] for row in lines[-1]["variants"]}
    members = [row for line in lines[1:] for row in line.get("heat", {}).get("members", [])]
    member = next(row for row in members if row["status"] == "ok" and row["name"] not in finalists)
    member.update(status="wrong", samples_ns=[])
    project.write("new.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    project.gpuexp("compare", "old.jsonl", "old.jsonl", "--strict")
    done = project.gpuexp("compare", "old.jsonl", "new.jsonl", "--strict", exit_code=1)
    assert f"wrong in the new run: e/{member['name']}" in done.stderr
    assert member["name"] in done.stdout


@pytest.mark.parametrize("option", ["--csv", "--markdown", "--html"])
def test_a_report_replaces_only_its_own_kind_or_an_empty_file(project, option):
    results = ROOT / "output/h100/softmax.jsonl"
    path = project.write("report", "")
    for _ in range(2):
        project.gpuexp("report", results, option, "report")
    other = "--csv" if option != "--csv" else "--html"
    project.gpuexp("report", results, other, "report", exit_code=2)
    for text in ["def rival(): pass\n", "**My notes**\n\nKeep these.\n", "<!doctype html>\n"]:
        path.write_text(text)
        project.gpuexp("report", results, option, "report", exit_code=2)
        assert path.read_text() == text


def test_out_refuses_the_name_of_a_report(project):
    assert "--csv x.csv" in project.refusal(SOURCE, json.dumps(experiment(RIGHT)), "--out", "x.csv")


def test_an_update_without_an_atomic_is_wrong_on_the_cpu_device_too(project):
    source = """
    #include <atomic>
    #include <memory>
    __global__ void atomic(int* sum) { atomicAdd(sum, threadIdx.x); }
    __global__ void racy(int* sum) { *sum += threadIdx.x; }
    __global__ void racy_in_shared(int* sum) {
      __shared__ int total;
      if (threadIdx.x == 0) total = 0;
      __syncthreads();
      total += threadIdx.x;
      __syncthreads();
      if (threadIdx.x == 0) *sum = total;
    }
    __global__ void racy_between_warps(int* sum) {
      if (threadIdx.x % 32 == 0) *sum += 32 * threadIdx.x + 496;
    }
    __global__ void one_at_a_time(int* sum) {
      for (int k = 0; k < 64; ++k) {
        if (threadIdx.x == k) *sum += k;
        __syncthreads();
      }
    }
    void total(int* sum) {
      const auto shared = std::make_shared<std::atomic<int>>(0);
      for (int k = 0; k < 64; ++k) *shared += k;
      *sum = *shared;
    }
    """
    text = """
    source: k.cu
    buffers: {sum: {type: int, size: 1, init: 0}}
    launch: {grid: 1, block: 64}
    args: [sum]
    reference: {cpu: total}
    variants: [atomic, one_at_a_time, racy, racy_in_shared, racy_between_warps]
    """
    rows = project.run(source, text, "--device", "cpu", exit_code=1)
    assert outcomes(rows) == ["passed", "passed", "wrong", "wrong", "wrong"]


IN_A_VARIABLE = """
    __constant__ float gain[256];
    namespace out { __device__ float result[256]; }
    __global__ void right() { out::result[threadIdx.x] = gain[threadIdx.x] * 3 + 1; }
    __global__ void by_pointer(float* y) { y[threadIdx.x] = gain[threadIdx.x] * 3 + 1; }
    __global__ void zeros() { out::result[threadIdx.x] = 0; }
    __global__ void first_half() {
      if (threadIdx.x < 128) out::result[threadIdx.x] = gain[threadIdx.x] * 3 + 1;
    }
    __global__ void adds() { out::result[threadIdx.x] += gain[threadIdx.x]; }
    void launcher() { right<<<1, 256>>>(); }
"""


@pytest.mark.parametrize("cache", ["cold", "loop"])
def test_an_output_in_a_device_variable_is_checked_as_a_buffer_is(project, cache):
    experiment = """
    source: k.cu
    symbols: {gain: randn()}
    buffers: {y: {type: float, size: 256, symbol: "out::result"}}
    launch: {grid: 1, block: 256}
    variants:
      right: right
      by_pointer: {kernel: by_pointer, args: [y]}
      zeros: zeros
      half: first_half
      adds: adds
    """
    if has_gpu():
        experiment += "  launcher: {host: launcher}\n"
    rows = project.run(IN_A_VARIABLE, experiment, "--cache", cache, exit_code=1)
    wrong = {"zeros", "half", "adds"}
    assert {name for name, row in rows.items() if row["status"] == "wrong"} == wrong
    assert all(row["check"] == "passed" for name, row in rows.items() if name not in wrong)
    assert "leaves y[128] unwritten" in rows["half"]["note"]


def test_a_device_variable_starts_every_run_as_its_buffer_does(project):
    experiment = """
    source: k.cu
    symbols: {gain: 2}
    buffers: {y: {type: float, size: 256, init: 100 * randn(), symbol: "out::result"}}
    check: {y: {equals: "y[i] + 2"}}
    launch: {grid: 1, block: 256}
    variants: {adds: adds}
    """
    assert project.run(IN_A_VARIABLE, experiment, "--cache=loop")["adds"]["check"] == "passed"
    message = project.refusal(IN_A_VARIABLE, experiment.replace("size: 256", "size: 128"))
    assert "but its buffer has 128 elements of float" in message


def test_a_baseline_is_not_confirmed_against_a_rival_by_itself_at_a_revision(project):
    project.write("k.cu", SOURCE)
    for words in "init", "add .", "-c user.name=a -c user.email=a commit -m first":
        subprocess.run(["git", *words.split()], cwd=project.folder, capture_output=True, check=True)
    rows = run(project, ["thrice", "right"], exit_code=1, options=["--against", "HEAD"])
    assert outcomes(rows) == ["none", "none", "wrong", "wrong"]


def test_a_baseline_that_leaves_out_an_output_which_a_rival_writes_is_unchecked(project):
    source = """
    template <bool Adds> __global__ void k(const float* in, float* out, float* total) {
      out[threadIdx.x] = 2 * in[threadIdx.x];
      if (Adds) total[threadIdx.x] += in[threadIdx.x];
    }
    """
    given = experiment(["k<false>", "k<true>"], args=["in", "out", "total"], **ANSWERS["equals"][0])
    given["buffers"]["total"] = {"type": "float", "size": 64, "init": 0}
    assert outcomes(project.run(source, json.dumps(given), exit_code=1)) == ["none", "wrong"]


def test_a_place_in_check_at_where_a_variant_cannot_run_makes_it_weak(project):
    variants = {"right": "right", "there": {"kernel": "right", "where": "n < 100"}}
    sizes = {"params": {"n": 64}, "check_at": [{"n": 2048}], "launch": {"grid": 1, "block": "n"}}
    rows = run(project, variants, **sizes, **ANSWERS["equals"][0])
    assert outcomes(rows) == ["weak", "passed"]
    assert "at n = 2048: it could not run" in rows["right"]["note"]


def test_a_mask_of_infinities_is_not_taken_for_a_copy(project):
    source = """
    __global__ void mask(const float* in, float* out) {
      out[threadIdx.x] = threadIdx.x < 20 ? in[threadIdx.x] : -INFINITY;
    }
    """
    rows = project.run(source, json.dumps(experiment(["mask"], reference="mask")))
    assert outcomes(rows) == ["passed"]
