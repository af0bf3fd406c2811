"""`run --what-if` prices a line as its real fix does, or says that it cannot tell."""

import json
import subprocess

import pytest

pytestmark = pytest.mark.gpu

SOURCE = """
    template <bool Fixed> __global__ void scale(const float* x, float* y, int n) {
      int a = blockIdx.x * blockDim.x + threadIdx.x, b = blockIdx.y * blockDim.y + threadIdx.y;
      if (a >= n || b >= n) return;
      y[Fixed ? b * n + a : a * n + b] = 2 * x[b * n + a];
    }
    void launch(const float* x, float* y, int n) {
      scale<false><<<dim3((n + 31) / 32, (n + 7) / 8), dim3(32, 8)>>>(x, y, n);
    }
    __global__ void sums(const float* x, float* y, int n) {
      for (int k = 0; k < n; ++k) y[threadIdx.x] += x[k * 256 + threadIdx.x];
    }
    __global__ void steered(const float* x, float* y, int n) {
      const int i = blockIdx.x * 256 + threadIdx.x;
      const float share = x[i];
      float value = i;
      for (int k = 0; k < n * (1 - share); ++k) value = value * 0.5f + k;
      y[i] = value;
    }
    __global__ void waits(const volatile float* x, float* y, int) {
      for (const long long end = clock64() + 10'000'000'000; clock64() < end;)
        if (x[threadIdx.x] != 1.f) break;
      y[threadIdx.x] = threadIdx.x;
    }
    __global__ void gathers(const float* x, float* y, int n) {
      const int i = blockIdx.x * 256 + threadIdx.x;
      const int from = int(x[i] * n) * n + int(x[i + 1] * n);
      y[i] = x[from];
    }
"""
HEAD = """
    source: k.cu
    params: {n: 2048}
    buffers:
      x: {type: float, size: n * n, init: rand() * 0.99}
      y: {type: float, size: n * n, init: 0}
    args: [x, y, n]
    launch: {threads: [n, n], block: [32, 8]}
"""


def what_ifs(project, variants, *options, exit_code=0):
    """Gives the rows by their variant and their `what_if`."""
    project.write("k.cu", SOURCE)
    project.write("e.yaml", HEAD + f"    variants: {variants}\n")
    rows = project.rows("e.yaml", "--what-if", *options, exit_code=exit_code)
    return {(row["variant"], row["what_if"]): row for row in rows}


@pytest.mark.alone
def test_a_cure_gains_what_the_fix_does_for_a_kernel_and_a_launcher(project):
    variants = (
        "{slow: scale<false>, host: {host: launch}, fixed: {kernel: scale<true>, check: {y: skip}}}"
    )
    rows = what_ifs(project, variants, "--set=n=2000", "--strict", "--html=p.html")
    for variant in "slow", "host":
        cure = rows[variant, "k.cu:4 coalesced"]
        assert float(cure["speedup"]) == pytest.approx(
            float(rows["fixed", ""]["speedup"]), rel=0.25
        )
        assert (cure["check"], cure["best"]) == ("none", "0")
        assert float(rows[variant, "k.cu:4 removed"]["speedup"]) > float(cure["speedup"])
    assert ("fixed", "k.cu:4 coalesced") not in rows
    assert "<b>If its stores were coalesced: " in (project.folder / "p.html").read_text()


@pytest.mark.alone
def test_a_remedy_is_checked_and_comes_with_its_lines(project):
    rows = what_ifs(project, "{sums: {kernel: sums, launch: {grid: 1, block: 256}}}")
    remedy = rows["sums", "--restrict"]
    assert float(remedy["speedup"]) > 2 and remedy["check"] == "passed"
    assert remedy["note"].endswith("flags: [--restrict]")
    assert rows["sums", "block 128"]["note"].startswith("does not apply")


@pytest.mark.parametrize(
    ("variant", "what_if", "reason"),
    [
        ("{kernel: steered, launch: {grid: 64, block: 256}}", "k.cu:14 removed", "steers a branch"),
        (
            "{kernel: gathers, launch: {grid: 64, block: 256}}",
            "k.cu:26 removed",
            "steers the access",
        ),
        ("{kernel: gathers, launch: {grid: 64, block: 256}}", "k.cu:27 coalesced", "no stride"),
        ("{kernel: waits, launch: {grid: 1, block: 32}}", "k.cu:21 removed", "does not end"),
    ],
)
def test_a_what_if_that_cannot_keep_the_work_has_no_gain(project, variant, what_if, reason):
    rows = what_ifs(project, f"{{k: {variant}}}")
    row = rows["k", what_if]
    assert row["note"].startswith("cannot tell: ") and reason in row["note"]
    assert (row["status"], row["speedup"], rows["k", ""]["status"]) == ("skipped", "", "ok")


@pytest.mark.alone
def test_only_a_familys_best_gets_what_ifs_also_against_a_revision_and_resumed(project):
    launch = "launch: {threads: [n, n], block: [8, rows]}"
    family = "{k: {kernel: scale<false>, params: {rows: [1, 8]}, " + launch + "}}"
    project.write("k.cu", SOURCE)
    for words in "init", "add .", "-c user.name=a -c user.email=a commit -m first":
        subprocess.run(["git", *words.split()], cwd=project.folder, check=True, capture_output=True)
    options = "--against=HEAD", "--out=r.jsonl"
    rows = what_ifs(project, family, *options)
    assert {variant for variant, what_if in rows if what_if} == {"k.rows=8"}
    assert what_ifs(project, family, *options, "--resume") == rows
    report = json.loads(project.gpuexp("report", "r.jsonl", "--json=-").stdout)
    assert {row["what_if"] or "" for row in report["rows"]} == {what_if for _, what_if in rows}
