"""A wheel is built from the last commit's git URL with the oldest tools, and installed elsewhere.

GPUEXP_WHEEL names one to test instead.
"""

import os
import re
import sys
from pathlib import Path

import pytest
from conftest import ROOT, assert_runs_a_bundled_experiment, broken_links, run


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    wheel = os.environ.get("GPUEXP_WHEEL")
    if wheel is None:
        unoptimised = "--config-settings=cmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0"
        cached = os.environ | {"TMPDIR": str(folder), "CCACHE_BASEDIR": str(folder)}
        run(ROOT / ".ci/wheel", f"git+{ROOT.as_uri()}", unoptimised, cwd=folder, env=cached)
        (wheel,) = folder.glob("*-manylinux_2_34_*.whl")
    run(sys.executable, "-m", "venv", folder / "env")
    run(folder / "env/bin/pip", "install", "--no-index", wheel)
    return folder / "env"


def test_it_runs_a_bundled_experiment(prefix):
    assert_runs_a_bundled_experiment(prefix / "bin/gpuexp")


def test_it_needs_only_the_c_library_and_exports_only_its_observer(prefix):
    dynamic = run("readelf", "--dynamic", prefix / "bin/gpuexp").stdout
    needed = set(re.findall(r"NEEDED.*\[(\w+)", dynamic))
    assert {"libc"} <= needed <= {"libc", "libm", "ld", "libgcc_s"}
    assert not re.search("RPATH|RUNPATH", dynamic)
    exported = run("nm", "--dynamic", "--defined-only", prefix / "bin/gpuexp").stdout
    assert re.findall(r" [TW] (\w+)$", exported, re.M) == ["gpuexp_observer"]


def test_it_catches_what_the_systems_cpp_library_throws(prefix):
    Path("k.cu").write_text("""
        #include <vector>
        __global__ void k(int* out) { *out = 1; }
        void answer(int* out) { *out = std::vector<int>(1).at(7); }
    """)
    Path("e.yaml").write_text("""
        source: k.cu
        buffers: {out: {type: int, size: 1}}
        launch: {grid: 1, block: 1}
        args: [out]
        reference: {cpu: answer}
        variants: [k]
    """)
    done = run(prefix / "bin/gpuexp", "run", "e.yaml", exit_code=1)
    assert "threw an exception: vector::_M_range_check" in " ".join(done.stdout.split())


def test_it_has_the_cuda_device_of_the_oldest_toolkit(prefix):
    """These tests give it mock drivers."""
    tests = [ROOT / "tests/e2e/running/test_machines.py", "-k", "misfit or peak"]
    program = {"GPUEXP": str(prefix / "bin/gpuexp")}
    assert "CPU device only" not in run(program["GPUEXP"], "devices").stdout
    if "nvcc 1" not in run(program["GPUEXP"], "devices").stdout:
        pytest.skip("the rest needs nvcc")
    run(sys.executable, "-m", "pytest", *tests, env=os.environ | program)


def test_its_manual_has_no_broken_link(prefix):
    assert broken_links(prefix) == []
