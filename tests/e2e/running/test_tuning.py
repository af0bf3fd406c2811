"""Large families are screened in batches, and are saved, resumed and sharded by member."""

import csv
import io
import json
import os
import shutil

import pytest
from conftest import has_gpu

SOURCE = """
#include "value.h"
__global__ void k(int* out, int n, int a, int b) {
  if (a == 7 && b == 2) out = nullptr;
  const bool errs = (a == 9 && b == 1) || (n == 3 && a % 2 == 0 && b == 0);
  if (threadIdx.x < n) out[threadIdx.x] = VALUE + errs;
}
"""
EXPERIMENT = """
source: k.cu
params: {n: 32}
buffers: {out: {type: int, size: n}}
launch: {grid: 1, block: 32}
check: {out: {equals: 1}}
variants:
  plain: {kernel: k, args: [out, n, 0, 3]}
  t:
    kernel: k
    params: {a: {from: 1, to: 20, step: 1}, b: [3, 4, 5]}
    args: [out, n, a, b]
"""
RESUME = ["e.yaml", "--out", "r.jsonl", "--resume"]


@pytest.fixture
def family(project):
    project.write("k.cu", SOURCE)
    project.write("value.h", "#define VALUE 1")
    project.write("e.yaml", EXPERIMENT)
    return project


def batches(project, name="r.jsonl"):
    return [line["heat"]["members"] for line in project.results(name) if "heat" in line]


def entries(project, name="r.jsonl"):
    """The members' rows from the screening batches. No member may have been screened twice.

    On a GPU, more than 16 tied members meet again in the last batch before the final comparison.
    That batch is left out, provided that it holds only members that were already screened.
    """
    found = batches(project, name)
    earlier = [row for batch in found[:-1] for row in batch]
    has_final = "heat" not in project.results(name)[-1]
    is_tie_break = len(found[-1]) > 16 and set(names(found[-1])) <= set(names(earlier))
    rows = earlier if has_gpu() and has_final and is_tie_break else earlier + found[-1]
    assert len(set(names(rows))) == len(rows)
    return rows


def latest(project):
    """The rows that resuming keeps, in which a member's tie-break replaces its screening."""
    last = {row["name"]: row for batch in batches(project) for row in batch}
    return [last[row["name"]] for row in entries(project)]


def names(rows):
    return sorted(row.get("variant") or row["name"] for row in rows)


def test_every_member_has_a_row_and_a_broken_one_costs_only_that(family):
    family.write("e.yaml", EXPERIMENT + "check_at: [{n: 3}]\nrepetitions: 3")
    rows = family.rows("e.yaml", "--set", "b=0,1,2", exit_code=1)
    assert len(set(names(rows))) == len(rows) == 61
    failed = {row["variant"]: row["status"] for row in rows if row["status"] != "ok"}
    at_check = {f"t.a={a}.b=0": "wrong" for a in range(2, 21, 2)}
    assert failed == {"t.a=7.b=2": "crashed", "t.a=9.b=1": "wrong"} | at_check


def test_resuming_keeps_each_member_until_what_it_depends_on_changes(family):
    whole = family.rows(*RESUME)
    saved = latest(family)
    header, first_heat = (family.folder / "r.jsonl").read_text().splitlines()[:2]
    assert len(saved) == 60
    assert family.rows(*RESUME) == whole and batches(family) == [saved]

    family.write("r.jsonl", f"{header}\n{first_heat}\n")
    kept = entries(family)
    assert "names the winner, has not run" in family.gpuexp("report", "r.jsonl", exit_code=1).stdout
    assert names(family.rows(*RESUME)) == names(whole)
    assert 0 < len(kept) < len(saved) and entries(family)[: len(kept)] == kept

    saved = latest(family)
    assert len(family.rows(*RESUME, "--set", "b=6,3,4,5")) == 81
    assert len(entries(family)) == 80 and entries(family)[:60] == saved

    family.write("value.h", "#define VALUE (2 - 1)")
    family.rows(*RESUME)
    assert not {row["entry"]["identity"] for row in saved} & {
        row["entry"]["identity"] for row in entries(family)
    }


def test_a_skipped_baseline_has_one_stand_in_for_all_heats(project):
    source = "__global__ void k(int* out, int u) { if (threadIdx.x == 0) *out = u; }"
    text = """
    source: k.cu
    buffers: {out: {type: int, size: 1}}
    variants:
      t:
        kernel: k
        params: {u: [1, 2], block: [2048, 64], m: {from: 1, to: 40, step: 1}}
        launch: {grid: 1, block: block}
        args: [out, u]
    """
    rows = project.run(source, text, exit_code=1).values()
    ran = {(row["u"], row["status"]) for row in rows if row["block"] == "64"}
    assert len(rows) == 160 and ran == {("1", "ok"), ("2", "wrong")}


def test_a_search_keeps_its_members_when_a_range_or_a_limit_moves(family):
    family.write("e.yaml", EXPERIMENT + "    search: {members: 20}")
    family.rows(*RESUME)
    saved = latest(family)
    wider = EXPERIMENT.replace("from: 1,", "from: -5,").replace("[3, 4, 5]", "[6, 5, 4, 3]")
    family.write("e.yaml", wider + "    search: {members: 24}\ntimeout: 5\nmargin: 3%")
    assert len(family.rows(*RESUME)) == 25
    assert len(entries(family)) == 24 and entries(family)[:20] == saved


def test_resuming_notices_a_header_that_a_define_names(family):
    family.write("own.cu", SOURCE.replace('"value.h"', "HEADER"))
    family.write("own.h", "#define VALUE 1")
    more = """    source: own.cu\n    defines: {HEADER: "'\\"own.h\\"'"}"""
    family.write("e.yaml", EXPERIMENT + more)
    family.rows(*RESUME)
    family.write("own.h", "#define VALUE 2")
    assert [row["status"] for row in family.rows(*RESUME, exit_code=1)].count("wrong") == 60


def test_a_space_too_thin_to_search_is_refused(family):
    params = "{a: &r {from: 1, to: 10^5, step: 1}, b: *r}\n    where: a * b == 1024"
    thin = EXPERIMENT.replace("{a: {from: 1, to: 20, step: 1}, b: [3, 4, 5]}", params)
    assert "keeps too few" in family.refusal(SOURCE, thin + "    search: {members: 9}")


@pytest.mark.parametrize(("search", "members"), [("", 60), ("    search: {members: 21}", 21)])
def test_shards_split_the_members_and_one_more_run_holds_the_final(family, search, members):
    family.write("e.yaml", EXPERIMENT + search)
    files = [f"{shard}.jsonl" for shard in range(3)]
    for shard, file in enumerate(files):
        family.gpuexp("run", "e.yaml", "--shard", f"{shard}/3", "--out", file)
        assert len(entries(family, file)) == members // 3
    assert "shard 1 of 3 is missing" in family.gpuexp("report", *files[::2], exit_code=1).stderr
    assert (
        "names the winner, has not run"
        in family.gpuexp("report", *files, "--html", "p.html").stdout
    )
    family.gpuexp("report", *files, "--strict", exit_code=1)

    family.write("r.jsonl", "".join((family.folder / file).read_text() for file in files))
    saved = latest(family)
    assert len(family.rows(*RESUME, "--strict")) == members + 1
    assert len(saved) == members and entries(family) == saved


def test_a_search_tries_so_many_of_a_space_past_every_limit(family):
    wide = EXPERIMENT.replace("to: 20", "to: 10^6").replace(
        "[3, 4, 5]", "{from: 3, to: 9999, step: 1}"
    )
    assert "`search: {members" in family.refusal(SOURCE, wide)
    family.write("e.yaml", wide + "    search: {members: 24}\nbaseline: t")
    assert "about 9997000000 members" in family.gpuexp("plan", "e.yaml").stdout
    assert "24 of about 10.0 G members were tried" in family.gpuexp("run", *RESUME).stdout
    saved = latest(family)
    family.write("e.yaml", wide + "    search: {members: 30}\nbaseline: t")
    assert len(family.rows(*RESUME)) == 31
    assert len(entries(family)) == 30 and entries(family)[:24] == saved


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ("5", "{members: 100} or {seconds: 60}"),
        ("{members: 0}", "`members`"),
        ("{seconds: -1}", "more than 0"),
    ],
)
def test_a_bad_search_is_refused(family, search, message):
    assert message in family.refusal(SOURCE, f"{EXPERIMENT}    search: {search}")


def test_the_baseline_and_what_a_claim_names_are_in_the_final(family):
    more = "baseline: t.a=20.b=5\nclaims: [{says: x, variant: t.a=19.b=4, is: same}]"
    family.write("e.yaml", EXPERIMENT + more)
    family.gpuexp("run", *RESUME)
    final = family.results("r.jsonl")[-1]
    assert {"plain", "t.a=20.b=5", "t.a=19.b=4"} <= set(names(final["variants"]))
    assert len(final["variants"]) <= 19 and len(final["claims"]) == 1


def test_where_may_thin_a_space_that_would_be_over_the_limit(family):
    params = {f"p{k}": {"from": 1, "to": 10, "step": 1} for k in range(7)}
    where = ["p0 == 1", "p1 == 1", "p2 == 1", "p3 <= 5"]
    variant = json.dumps({"kernel": "k", "params": params, "where": where})
    family.write(
        "e.yaml", f"source: k.cu\nlaunch: {{grid: 1, block: 1}}\nvariants: {{t: {variant}}}"
    )
    assert "1 point, 5000 rows" in family.gpuexp("plan", "e.yaml").stdout


@pytest.mark.nvcc
def test_each_instance_is_compiled_once_and_one_too_large_is_skipped(project):
    source = """
    template <int KB> __global__ void stage(float* y) {
      __shared__ float s[KB * 256];
      s[threadIdx.x] = y[0];
      __syncthreads();
      y[threadIdx.x] = s[threadIdx.x * 977 % (KB * 256)];
    }"""
    project.write("k.cu", source)
    text = """
    source: k.cu
    buffers: {y: {type: float, size: 256, init: 1}}
    launch: {grid: 1, block: 256}
    variants: {t: {kernel: stage<kb>, args: [y], params: {kb: [8, 16, 32]}}}
    """
    project.write("e.yaml", text)
    script = f'#!/bin/sh\ngrep -h FUNCTION wrapper.cu >>"{project.folder}/log" 2>/dev/null\n'
    project.write("bin/nvcc", f'{script}exec "{shutil.which("nvcc")}" "$@"\n').chmod(0o755)
    environment = os.environ | {"PATH": f"{project.folder}/bin:{os.environ['PATH']}"}

    def explain(sizes):
        project.write("log", "")
        done = project.gpuexp("explain", "e.yaml", "--set", f"kb={sizes}", env=environment)
        log = (project.folder / "log").read_text()
        return done.stdout, {kb for kb in (4, 8, 16, 32, 64) if f"stage<{kb}>" in log}

    assert explain("8,16,32")[1] == {8, 16, 32}
    assert explain("32,8")[1] == set()
    assert explain("4,8,16,32,64")[1] == {4, 64}
    table, compiled = explain("4,64")
    assert "skipped: " in table and "too much shared data" in table and not compiled


@pytest.mark.nvcc
@pytest.mark.parametrize(("arch", "skipped"), [("sm_75", 5), ("sm_90", 0), ("sm_120", 4)])
def test_a_gpu_skips_the_steps_of_the_matrix_product_that_it_lacks(project, arch, skipped):
    options = ["--only=gemm", "--set=n=1024", f"--arch={arch}"]
    assert project.gpuexp("explain", "gemm", *options).stdout.count("skipped: needs") == skipped


@pytest.mark.gpu
@pytest.mark.alone
def test_hopeless_members_leave_early_and_the_final_names_the_winner(project):
    source = """
    __global__ void spin(int* y, int us, int n) {
      const long long start = clock64();
      while (clock64() - start < 1000LL * us) {}
      *y = us == 50 && n == 1 ? 2 : 1;
    }"""
    text = """
    source: k.cu
    params: {n: 2}
    check_at: [{n: 1}]
    buffers: {y: {type: int, size: 1}}
    launch: {grid: 1, block: 1}
    check: {y: {equals: 1}}
    args: [y, us, n]
    variants:
      slow: {kernel: spin, params: {us: 9000}}
      t:
        kernel: spin
        params:
          k: {from: 0, to: 99, step: 1}
          us: "k == 3 ? 50 : k == 0 ? 100 : k % 4 == 0 ? 110 : 5000 + k"
    """
    project.write("k.cu", source)
    project.write("e.yaml", text)
    table = project.gpuexp("run", "e.yaml", "--csv", "r.csv", exit_code=1).stdout
    assert "params: {k: 0}" in table and len(table.splitlines()) < 60
    sheet = io.StringIO((project.folder / "r.csv").read_text())
    rows = {row["variant"]: row for row in csv.DictReader(sheet)}
    assert [name for name, row in rows.items() if row["best"] == "1"] == ["t.k=0"]
    assert rows["t.k=3"]["status"] == "wrong" and int(rows["slow"]["samples"]) >= 10
    assert {row["samples"] for row in rows.values() if 5000 < int(row["us"]) < 9000} == {"1"}
