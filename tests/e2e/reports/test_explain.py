"""`gpuexp explain` on real nvcc output, from SASS or PTX as the machine allows."""

import re

import pytest

pytestmark = pytest.mark.nvcc

SOURCE = """
    __global__ void narrow(const float* in, float* out) { out[threadIdx.x] = in[threadIdx.x]; }
    __global__ void again(const float* in, float* out) { out[threadIdx.x] = in[threadIdx.x]; }
    __global__ void wide(const float4* in, float4* out) { out[threadIdx.x] = in[threadIdx.x]; }
    __global__ void dead(const float* in, float* out) {
      __shared__ float unread[32];
      unread[threadIdx.x] = in[threadIdx.x];
    }
    template <int N>
    __global__ void times(const float* in, float* out) {
      static_assert(N > 0, "N is positive");
      out[threadIdx.x] = N * in[threadIdx.x];
    }
"""


def explain(project, variants, *arguments, params="{n: 128}", exit_code=0):
    project.write("k.cu", SOURCE)
    project.write(
        "e.yaml",
        f"""
        source: k.cu
        params: {params}
        buffers: {{in: {{type: float, size: n, init: rand()}}, out: {{type: float, size: n}}}}
        launch: {{grid: 1, block: 32}}
        args: [in, out]
        variants: {variants}
        """,
    )
    done = project.gpuexp("explain", "e.yaml", "--arch", "sm_90", *arguments, exit_code=exit_code)
    return done.stdout


def test_facts_stand_side_by_side(project):
    text = explain(project, "[narrow, wide]")
    assert re.search(r"(SASS|PTX) +narrow +wide\n +registers +\d+ +\d+", text)
    assert re.search(r"global load 32 +1 +-\n +global load 128 +- +1\n", text)
    assert not re.search("identical|removed", text)


def test_identical_and_removed_are_said_of_the_right_variants(project):
    text = explain(project, "[narrow, again, dead]")
    assert re.search(r"\n +again\n +identical machine code to narrow\n", text)
    assert re.search(r"\n +dead\n +removed", text)
    assert text.count("identical") == text.count("removed") == 1


def test_tensor_cores_are_counted_and_named_first(project):
    source = """
    #include <mma.h>
    using namespace nvcuda::wmma;
    __global__ void by_hand(float* c, const half* a) {
      for (int e = threadIdx.x; e < 256; e += 32) c[e] = float(a[e]) * float(a[255 - e]);
    }
    __global__ void by_wmma(float* c, const half* a) {
      fragment<matrix_a, 16, 16, 16, half, row_major> left;
      fragment<matrix_b, 16, 16, 16, half, row_major> right;
      fragment<accumulator, 16, 16, 16, float> sum;
      fill_fragment(sum, 0);
      load_matrix_sync(left, a, 16);
      load_matrix_sync(right, a, 16);
      mma_sync(sum, left, right, sum);
      store_matrix_sync(c, sum, 16, mem_row_major);
    }
    """
    project.write("k.cu", source)
    text = "source: k.cu\nlaunch: {grid: 1, block: 32}\nargs: [null, null]\n"
    project.write("e.yaml", text + "variants: [by_hand, by_wmma]")
    text = project.gpuexp("explain", "e.yaml", "--arch", "sm_90").stdout
    assert re.search(r"tensor mma fp16 +- +[12]\n", text)
    assert re.search(r"\n +by_wmma\n +[12] tensor-core instructions? \(fp16 mma\)", text)
    assert "no loop or store" not in text


def test_points_with_the_same_code_are_shown_once(project):
    text = explain(project, "[narrow, times<k>]", params="{k: [2, 3], n: [128, 256, 512]}")
    assert text.count("registers") == text.count("the same at 2 more points") == 2


def test_many_variants_and_steps_fit_the_terminal(project):
    family = "{kernel: times<k>, params: {k: {from: 1, to: 30, step: 1}}}"
    text = explain(
        project, f"{{two: {{steps: [{{kernel: wide}}, {{kernel: narrow}}]}}, f: {family}}}"
    )
    assert max(map(len, text.splitlines())) <= 100
    for title in ("two #1", "two #2", "f.k=30"):
        assert re.search(rf"\n +{title} +\d", text)


def test_a_variant_that_does_not_compile_costs_only_itself(project):
    text = explain(project, "[narrow, times<0>]", exit_code=1)
    assert "compile_error" in text
    assert "N is positive" in text
    assert re.search(r"registers +\d+", text)


def test_the_listing_and_the_diff_show_the_instructions(project):
    wide_load = r"(LDG.E.128|ld.global.v4)"
    assert re.search(rf"\n  {wide_load}", explain(project, "[narrow, wide]", "--listing"))
    diff = explain(project, "[narrow, wide]", "--diff")
    assert "\n--- narrow" in diff
    assert re.search(rf"\n\+  {wide_load}", diff)
    assert re.search(r"\n-  (LDG.E |ld.global.f32)", diff)
    assert not re.search(r"\n[-+]  (EXIT|ret)", diff)


def test_a_kernel_is_named_without_device_code_taking_its_address(project, monkeypatch):
    """That can change the machine code that nvcc makes."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(project.folder / "cache"))
    source = """
    namespace { __global__ void hidden(int* p) { *p = 1; } }
    extern "C" __global__ void plain(int* p) { *p = 2; }
    namespace deep { template <class T, int N> static __global__ void k(T* p) { *p = N; } }
    """
    project.write("k.cu", source)
    text = "source: k.cu\nlaunch: {grid: 1, block: 1}\nargs: [null]\n"
    project.write("e.yaml", text + 'variants: [hidden, plain, "deep::k<int,3>", "deep::k<int,4>"]')
    assert "identical" not in project.gpuexp("explain", "e.yaml").stdout
    (ptx,) = project.folder.glob("cache/gpuexp/*.ptx")
    addresses = re.findall(r"gpuexp_entry_\d\[2\] = \{.*, (.*)\}", ptx.read_text())
    assert len(addresses) == 4
    assert all("gpuexp5named" in address for address in addresses)


def test_a_launchers_kernels_are_said_to_be_unknown(project):
    project.write(
        "k.cu", "__global__ void k(int* p) { *p = 1; }\nvoid go(int* p) { k<<<1, 1>>>(p); }"
    )
    project.write("e.yaml", "source: k.cu\nargs: [null]\nvariants: {mine: {host: go}}")
    assert "it runs host code" in project.gpuexp("explain", "e.yaml", "--arch", "sm_90").stdout
