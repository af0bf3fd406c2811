"""A point meets its code, its data and its revision once, and is measured as it was then."""

import json
import struct

import pytest
from conftest import has_gpu

ONE_THREAD = """
source: k.cu
buffers: {out: {type: float, size: 1}}
launch: {grid: 1, block: 1}
check: {out: {equals: 3}}
"""


def with_struct(members, last, fields):
    source = f"struct S {{ {members} }};\n__global__ void k(S s, float* out) {{ *out = {last}; }}"
    return source, ONE_THREAD + f"variants: [k]\nargs: [{fields}, out]"


@pytest.mark.parametrize(
    ("members", "fields"),
    [
        ("int n; float2 v;", "[{int: 1}, {float: [2, 3]}]"),
        ("int n; float2 v;", "[{int: 1}, {float: 2}, {float: 3}]"),
        ("double d; int n; float2 v;", "[{double: 0}, {int: 1}, {float: [2, 3]}]"),
    ],
)
def test_numbers_that_may_be_a_misplaced_vector_are_refused(project, members, fields):
    assert "{float2: [" in project.refusal(*with_struct(members, "s.v.y", fields))


@pytest.mark.parametrize(
    ("members", "last", "fields"),
    [
        ("int n; float2 v;", "s.v.y", "[{int: 1}, {float2: [2, 3]}]"),
        ("char c; int4 v; uchar3 u;", "s.u.z", "[{int8: 1}, {int4: [0,0,0,0]}, {uchar3: [1,2,3]}]"),
        ("float2 v; int n;", "s.v.y", "[{float: [2, 3]}, {int: 1}]"),
        ("int n; float v[2];", "s.v[1]", "[{int: 1}, {float: [2, 3]}]"),
        ("float* p; int a, b, c;", "s.c", "[out, {int: 1}, {int: 2}, {int: 3}]"),
    ],
)
def test_vectors_and_arrays_lie_where_c_puts_them(project, members, last, fields):
    assert project.run(*with_struct(members, last, fields))["k"]["status"] == "ok"


def test_what_only_a_header_declares_is_left_to_the_compiler(project):
    project.write(
        "lib/k.h",
        """
        __constant__ float three;
        template <int N> __global__ void k(float* out) { static_assert(N > 0); *out = three; }
        """,
    )
    text = ONE_THREAD + "flags: [-Ilib]\nargs: [out]\nsymbols: {three: 3}\n"
    rows = project.run("#include <k.h>", text + "variants: {a: k<1>, b: k<0>}", exit_code=1)
    assert (rows["a"]["status"], rows["b"]["status"]) == ("ok", "compile_error")
    assert "has no kernel 'q'" in project.refusal("#include <k.h>", text + "variants: [q<1>]")


def test_template_arguments_for_a_plain_kernel_are_named_as_the_mistake(project):
    text = ONE_THREAD + "args: [out]\nvariants: [k<float>, k<4>]"
    rows = project.run("__global__ void k(float* out) { *out = 1; }", text, exit_code=1)
    assert ["is not a template" in row["note"] for row in rows.values()] == [True, True]


def test_a_data_file_that_is_replaced_stops_the_run(project):
    (project.folder / "in.bin").write_bytes(struct.pack("<f", 1))
    (project.folder / "new.bin").write_bytes(struct.pack("<f", 2))
    source = """
    #include <cstdio>
    __global__ void k(const float* in, float* out) { *out = *in; }
    void replaces(const float* in, float* out) { *out = *in; std::rename("new.bin", "in.bin"); }
    """
    text = """
    source: k.cu
    params: {p: [1, 2, 3]}
    buffers: {in: {type: float, init: {file: in.bin}}, out: {type: float, size: 1}}
    launch: {grid: 1, block: 1}
    args: [in, out]
    reference: {cpu: replaces}
    variants: [k]
    """
    message = project.refusal(source, text, "--out", "r.jsonl")
    assert "e.yaml:3:" in message
    assert "changed during the run" in message
    first = project.results("r.jsonl")[1:]
    assert len(first) == 1
    project.gpuexp("run", "e.yaml", "--out", "r.jsonl", "--resume")
    identities = [point["identity"] for point in project.results("r.jsonl")[1:]]
    assert len(identities) == 3 and first[0]["identity"] not in identities


@pytest.mark.skipif(not has_gpu(), reason="needs a GPU")
def test_resuming_with_another_timer_measures_again(project, monkeypatch):
    source = "__global__ void k(float* out) { *out = 3; }"
    project.run(source, ONE_THREAD + "args: [out]\nvariants: [k]", "--out", "r.jsonl")
    before = project.results("r.jsonl")[1]
    monkeypatch.setenv("GPUEXP_TIMER", "coarse")
    project.gpuexp("run", "e.yaml", "--out", "r.jsonl", "--resume")
    assert project.results("r.jsonl")[1]["identity"] != before["identity"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("uncontended --only */store", {"uncontended"}),
        ("uncontended block_sum", {"uncontended", "block_sum"}),
    ],
)
def test_bundled_experiments_are_those_named(project, arguments, named):
    assert planned(project, *arguments.split()) == named


def test_a_whole_bundled_file_adds_only_its_own_experiments(project):
    mixed = planned(project, "uncontended", "block_sum", "atomics")
    assert mixed == planned(project, "atomics") | {"block_sum"}


def planned(project, *arguments):
    lines = project.gpuexp("plan", *arguments).stdout.splitlines()[:-1]
    return {line.split(":")[0] for line in lines if line[:1].strip()}


def test_a_status_from_a_later_version_is_not_called_damage(project):
    source = "__global__ void k(float* out) { *out = 3; }"
    project.run(source, ONE_THREAD + "args: [out]\nvariants: [k]", "--out", "r.jsonl")
    header, point = project.results("r.jsonl")
    point["variants"][0]["status"] = "melted"
    project.write("r.jsonl", f"{json.dumps(header)}\n{json.dumps(point)}\n")
    message = project.gpuexp("report", "r.jsonl", exit_code=2).stderr
    assert "written by a newer gpuexp" in message
    assert "damaged" not in message
