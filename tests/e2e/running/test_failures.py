"""A variant that fails costs its own row, says why, and the rest is measured."""

import pytest

SOURCE = """
__global__ void right(int* out) { out[threadIdx.x] = threadIdx.x; }
__global__ void wrong(int* out) { out[threadIdx.x] = 0; }
__global__ void crashes(int* out) { out[threadIdx.x + (1LL << 40)] = 1; }
__global__ void hangs(int* out) {  // for some seconds
  const long long start = clock64();
  while (clock64() - start < 20'000'000'000LL) {}
  out[threadIdx.x] = threadIdx.x;
}
template <int N> __global__ void sized(int* out) {
  static_assert(N != 3, "three will not do");
  out[threadIdx.x] = threadIdx.x;
}
"""

COMMON = """
source: k.cu
buffers: {out: {type: int, size: 32}}
launch: {grid: 1, block: 32}
args: [out]
timeout: 1
"""


def test_right_wrong_crashing_and_hanging_variants_in_one_file(project):
    text = COMMON + "variants: {a: right, b: wrong, c: crashes, d: hangs, e: right}"
    rows = project.run(SOURCE, text, exit_code=1)
    assert [row["status"] for row in rows.values()] == ["ok", "wrong", "crashed", "timeout", "ok"]
    assert [row["median_us"] != "" for row in rows.values()] == [True, False, False, False, True]
    assert "illegal memory access" in rows["c"]["note"]
    assert "raise `timeout`" in rows["d"]["note"]


def test_a_crash_at_one_point_spoils_no_other(project):
    project.write("k.cu", "__global__ void at(int* out, long long i) { out[i + threadIdx.x] = 1; }")
    text = COMMON.replace("[out]", "[out, i0]") + "params: {k: [0, 1, 2], i0: k % 2 * 2^40}\n"
    project.write("e.yaml", text + "variants: [at]")
    assert [r["status"] for r in project.rows("e.yaml", exit_code=1)] == ["ok", "crashed", "ok"]


def test_one_bad_template_instance_fails_alone(project):
    text = COMMON + "variants: {s: {kernel: sized<k>, params: {k: [1, 2, 3, 4]}}}"
    rows = project.run(SOURCE, text, exit_code=1)
    assert [row["status"] for row in rows.values()] == ["ok", "ok", "compile_error", "ok"]
    assert "three will not do" in rows["s.k=3"]["note"]


def test_a_compile_error_points_at_the_users_line(project):
    project.write("bad.cu", "\n// two\n__global__ void right(int* out) { oops; }")
    text = COMMON + "variants: {good: right, bad: {kernel: right, source: bad.cu}}"
    rows = project.run(SOURCE, text, exit_code=1)
    assert (rows["good"]["status"], rows["bad"]["status"]) == ("ok", "compile_error")
    assert "bad.cu(2)" in rows["bad"]["note"] or "bad.cu:2:" in rows["bad"]["note"]


@pytest.mark.parametrize(
    ("launch", "limit"), [("{block: 2048}", "1024"), ("{shared: 2^20}", "shared memory")]
)
def test_a_launch_that_is_too_large_is_skipped_with_the_limit(project, launch, limit):
    text = COMMON + f"variants: {{good: right, big: {{kernel: right, launch: {launch}}}}}"
    rows = project.run(SOURCE, text)
    assert (rows["good"]["status"], rows["big"]["status"]) == ("ok", "skipped")
    assert limit in rows["big"]["note"]


def test_a_crashing_setup_fails_its_point(project):
    rows = project.run(
        SOURCE, COMMON + "setup: [{kernel: crashes}]\nvariants: [right]", exit_code=1
    )
    assert rows["right"]["status"] == "crashed"
    assert "setup: " in rows["right"]["note"]


def test_a_crashing_reference_leaves_the_variants_unchecked(project):
    text = COMMON + "reference: crashes\nvariants: [right]"
    row = project.run(SOURCE, text, exit_code=1)["right"]
    assert (row["status"], row["check"]) == ("ok", "none")
    assert "the reference, which gave no answer (crashed)" in row["note"]
    assert "unchecked" in row["note"]
    assert "the reference failed" in project.gpuexp("run", "e.yaml", exit_code=1).stderr


@pytest.mark.parametrize("how", ["launch: {block: 2048}", "check: skip", "where: 0"])
def test_variants_check_each_other_where_the_baseline_gives_no_answer(project, how):
    text = COMMON + f"variants: {{base: {{kernel: right, {how}}}, a: right, b: right, c: wrong}}"
    rows = project.run(SOURCE, text, exit_code=1)
    assert [rows[name]["status"] for name in "abc"] == ["ok", "ok", "wrong"]
    assert "unchecked" not in rows["a"]["note"] + rows["b"]["note"]


def test_rivals_of_a_crashed_baseline_are_told_to_fix_it(project):
    rows = project.run(SOURCE, COMMON + "variants: {base: crashes, a: right}", exit_code=1)
    assert rows["a"]["check"] == "none"
    assert "fix the baseline, base, or add a reference" in rows["a"]["note"]


def test_the_advice_for_scratch_space_leaves_the_other_buffers_checked(project):
    source = """
    template <int Step> __global__ void k(int* out, int* scratch) {
      out[threadIdx.x] = Step * threadIdx.x;
      if (threadIdx.x == 0) scratch[0] = 1;
    }
    """
    text = """
    source: k.cu
    buffers: {out: {type: int, size: 32}, scratch: {type: int, size: 32}}
    launch: {grid: 1, block: 32}
    args: [out, scratch]
    variants: {a: k<1>, b: k<1>, c: k<2>}
    """
    advice = "check: {scratch: skip}"
    assert f"add `{advice}`" in project.run(source, text, exit_code=1)["a"]["note"]
    rows = project.run(source, text + advice, exit_code=1)
    assert [row["status"] for row in rows.values()] == ["ok", "ok", "wrong"]
