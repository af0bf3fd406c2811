"""Each kind of wrong kernel is caught before it is timed, and each right one is let through."""

import struct

import pytest

SOURCE = """
#include <cmath>
#define EACH const int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n)
#define KERNEL(name) __global__ void name(float* in, float* out, int n)
KERNEL(right) { EACH out[i] = 2 * in[i]; }
KERNEL(also_right) { EACH out[i] = in[i] + in[i]; }
KERNEL(nearly) { EACH out[i] = 2.00001f * in[i]; }
KERNEL(one_off) { EACH out[i] = i == 7 ? 1 : 2 * in[i]; }
KERNEL(not_a_number) { EACH out[i] = i == 9 ? NAN : 2 * in[i]; }
KERNEL(idle) {}
KERNEL(short_by_one) { EACH if (i > 0) out[i] = 2 * in[i]; }
KERNEL(past_the_end) { EACH { out[i] = 2 * in[i]; if (i == 0) out[n] = in[n]; } }
KERNEL(before_the_start) { EACH { out[i] = 2 * in[i]; if (i == 0) out[-1] = 0; } }
KERNEL(far_past_the_end) { EACH for (int k = 0; k < 14; ++k) in[k * n + i] = 0; }
KERNEL(spoils_input) { EACH { out[i] = 2 * in[i]; in[i] = 0; } }
KERNEL(accumulates) { EACH out[i] += 2 * in[i]; }
KERNEL(reversed) { EACH out[n - 1 - i] = 2 * in[i]; }
KERNEL(infinite) { EACH out[i] = i == 0 ? INFINITY : 2 * in[i]; }
KERNEL(infinite_and_off) { EACH out[i] = i == 0 ? INFINITY : 3 * in[i]; }
KERNEL(centred) { EACH out[i] = in[i] - 500; }
KERNEL(centred_roughly) { EACH out[i] = in[i] - 500.001f; }
KERNEL(in_place) { EACH in[i] *= 2; }
__device__ int runs;
KERNEL(counts_its_runs) { EACH out[i] = 2 * in[i] + (i == 0 ? runs++ : 0); }
"""


def experiment(variants, more=""):
    return f"""
source: k.cu
params: {{n: 1000}}
buffers:
  in: {{type: float, size: n, init: i}}
  out: {{type: float, size: n}}
launch: {{threads: n, block: 128}}
args: [in, out, n]
variants: [{variants}]
{more}
"""


def statuses(rows):
    return {name: row["status"] for name, row in rows.items()}


def test_every_kind_of_wrong_kernel_says_why_and_gets_no_time(project):
    reasons = {
        "one_off": "out[7] is 1, but right gives 14; 1 of 1000 elements differ (either may be",
        "not_a_number": "out[9] is NaN",
        "idle": "leaves out[0] unwritten, and 1000 of 1000",
        "short_by_one": "leaves out[0] unwritten, and 1 of 1000",
        "past_the_end": "writes outside out, which has 1000 elements: first at out[1000]",
        "before_the_start": "first at out[-1]",
        "spoils_input": "in[1] is 0, but right gives 1; 999 of 1000",
        "accumulates": "`init`",
        "reversed": "out[0] is 1998",
    }
    names = ["right", *reasons, "also_right", "nearly", "counts_its_runs"]
    rows = project.run(SOURCE, experiment(", ".join(names)), exit_code=1)
    for name, row in rows.items():
        assert row["status"] == ("wrong" if name in reasons else "ok"), row["note"]
        assert reasons.get(name, "") in row["note"]
        assert (row["median_us"] == "") == (name in reasons)
        assert "unchecked" not in row["note"]
    assert list(rows) == names


def test_an_in_place_kernel_always_starts_from_its_input(project):
    rules = 'check: {in: {equals: "2 * in[i]"}, out: skip}'
    row = project.run(SOURCE, experiment("in_place", rules))["in_place"]
    assert row["status"] == "ok"
    assert "unchecked" not in row["note"]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("", {"centred": "ok", "centred_roughly": "ok"}),  # near zero, by the typical magnitude
        ("{atol: 0}", {"centred": "ok", "centred_roughly": "wrong"}),
        ("", {"infinite": "ok", "infinite_and_off": "wrong", "right": "wrong"}),
        ("exact", {"right": "ok", "also_right": "ok", "nearly": "wrong"}),
        ("{rtol: 1e-7}", {"right": "ok", "nearly": "wrong"}),
        ("{as: sorted}", {"right": "ok", "reversed": "ok", "one_off": "wrong"}),
        ("{as: sum, rtol: 0}", {"right": "ok", "reversed": "ok", "one_off": "wrong"}),
        ("{as: sum, equals: n * (n - 1), rtol: 0}", {"one_off": "wrong", "reversed": "ok"}),
        ("{equals: 2 * i}", {"one_off": "wrong", "right": "ok"}),
        ("{nan: ok}", {"not_a_number": "ok", "right": "wrong"}),
    ],
)
def test_rules(project, rule, expected):
    text = experiment(", ".join(expected), f"check: {{out: {rule}}}" if rule else "")
    rows = project.run(SOURCE, text, exit_code=int("wrong" in expected.values()))
    assert statuses(rows) == expected


@pytest.mark.parametrize(
    ("variants", "more", "exit_code", "best"),
    [
        ("right", "", 0, set()),
        ("idle, right", "", 1, set()),
        ("right, also_right", "check: {out: skip}", 0, set()),
        ("right, also_right", "reference: idle", 1, set()),
    ],
)
def test_a_variant_with_nothing_to_meet_is_timed_but_unchecked(
    project, variants, more, exit_code, best
):
    text = experiment(variants, more)
    row = project.run(SOURCE, text, "--out", "r.jsonl", exit_code=exit_code)["right"]
    assert row["median_us"] != ""
    assert "unchecked" in row["note"]
    assert project.eligible_for_best("r.jsonl") == best


def test_a_reference_judges_the_baseline_too(project):
    rows = project.run(SOURCE, experiment("one_off, right", "reference: also_right"), exit_code=1)
    assert statuses(rows) == {"one_off": "wrong", "right": "ok"}
    assert "but the reference gives 14" in rows["one_off"]["note"]
    assert "either" not in rows["one_off"]["note"]


def test_inputs_and_answers_come_from_files(project):
    header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (1000,), }".ljust(117) + b"\n"
    npy = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header
    (project.folder / "in.npy").write_bytes(npy + struct.pack("<1000f", *range(5, 1005)))
    (project.folder / "out.bin").write_bytes(struct.pack("<1000f", *range(10, 2010, 2)))
    text = experiment("right, one_off", "check: {out: {file: out.bin}}")
    rows = project.run(SOURCE, text.replace("init: i", "init: {file: in.npy}"), exit_code=1)
    assert statuses(rows) == {"right": "ok", "one_off": "wrong"}
    assert "out[7] is 1, but out.bin gives 24" in rows["one_off"]["note"]


def test_bytes_that_equal_the_poison_are_not_taken_for_unwritten(project):
    rows = project.run(
        """
        __global__ void every(unsigned char* out) { out[threadIdx.x] = threadIdx.x / 2; }
        __global__ void most(unsigned char* out) { if (threadIdx.x != 3) out[threadIdx.x] = 0; }
        """,
        """
        source: k.cu
        buffers: {out: {type: uint8, size: 512}}
        launch: {grid: 1, block: 512}
        args: [out]
        variants: [every, most]
        check: {out: {equals: i / 2}}
        """,
        exit_code=1,
    )
    assert statuses(rows) == {"every": "ok", "most": "wrong"}
    assert "leaves out[3] unwritten, and 1 of 512" in rows["most"]["note"]


def test_large_integers_are_compared_exactly(project):
    rows = project.run(
        "template <int K> __global__ void big(long long* out) { *out = (1LL << 60) + K; }",
        """
        source: k.cu
        buffers: {out: {type: int64, size: 1}}
        launch: {grid: 1, block: 1}
        args: [out]
        variants: {zero: big<0>, one: big<1>}
        """,
        exit_code=1,
    )
    assert f"is {2**60 + 1}, but zero gives {2**60}" in rows["one"]["note"]


def test_a_fault_deep_in_an_init_names_its_index(project):
    text = experiment("right").replace("init: i", "init: 1 / (i - 777)")
    message = project.refusal(SOURCE, text)
    assert "e.yaml:4:" in message
    assert "i = 777" in message
    assert not list(project.folder.glob("output/*"))


def test_a_total_that_depends_on_the_index_is_refused(project):
    text = experiment("right", 'check: {out: {as: sum, equals: "2 * in[i]"}}')
    assert "cannot use i" in project.refusal(SOURCE, text)


def test_a_write_far_past_the_end_spoils_no_other_variant(project):
    rows = project.run(SOURCE, experiment("right, far_past_the_end, also_right"), exit_code=1)
    assert rows["far_past_the_end"]["status"] in {"wrong", "crashed"}
    assert (rows["right"]["status"], rows["also_right"]["status"]) == ("ok", "ok")


@pytest.mark.parametrize("operation", ["atomicMax", "atomicMin", "atomicAdd"])
def test_an_integer_output_that_is_read_needs_init(project, operation):
    source = f"__global__ void k(int* out) {{ {operation}(out, 5); }}"
    text = """
    source: k.cu
    buffers: {out: {type: int, size: 1}}
    launch: {grid: 1, block: 1}
    args: [out]
    variants: {a: k, b: k}
    """
    for row in project.run(source, text, exit_code=1).values():
        assert row["status"] == "wrong"
        assert "`init`" in row["note"]


def test_a_cpu_reference_keeps_its_own_statics_between_points(project):
    project.write(
        "k.cu",
        SOURCE
        + """
#include <vector>
void twice(float* in, float* out, int n) {
  static const std::vector<float> factors{2};
  for (int i = 0; i < n; ++i) out[i] = factors[0] * in[i];
}""",
    )
    project.write("e.yaml", experiment("right", "reference: {cpu: twice}"))
    rows = project.rows("e.yaml", "--set", "n=10,20")
    assert [(row["status"], "unchecked" in row["note"]) for row in rows] == [("ok", False)] * 2
