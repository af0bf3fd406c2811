"""Builds extensions as the Python worker asks for them, with a stand-in for PyTorch's headers."""

import json
import os
from pathlib import Path

import pytest

pytestmark = pytest.mark.nvcc

HEADER = """
#include <cfloat>
#include <cuda_fp16.h>
#include <thrust/complex.h>
namespace torch {
struct Tensor { template <class T> T* data_ptr() const { return nullptr; } };
__device__ inline float helper(float v) { return v + 1; }
}
#define PYBIND11_MODULE(name, m) extern "C" __attribute__((visibility("default"))) const char* m()
"""
KERNELS = """
template <class T> __device__ T scaled(T v) { return 2 * v; }
__host__ __device__ inline int both() { return 1; }
"""
SOURCE = """
#include <torch/extension.h>
#include "kernels.cuh"
using namespace torch;
constexpr int block = 256;
__constant__ float table[2] = {1, 2};
namespace {
template <class T, int Count> __global__ void __launch_bounds__(block) scale(T* x) {
#pragma unroll
  for (int k = 0; k < Count; ++k) x[k] = scaled(x[k]) + table[threadIdx.x] + FLT_MIN + 5;
}
}
__device__ int count;
static __global__ void fill(half* x) { *x = __float2half(both() + count++); }
Tensor run(Tensor x) {
  scale<float, 2><<<1, block>>>(x.data_ptr<float>());
  scale<double, 4><<<1, block>>>(x.data_ptr<double>());
  fill<<<1, 1>>>(x.data_ptr<half>());
  return x;
}
PYBIND11_MODULE(TORCH_EXTENSION_NAME, built) { run({}); return "built at " __TIME__; }
"""


class Builds:
    def __init__(self, project):
        self.project = project
        self.count = 0
        self.use_pytorch_for(project.gpuexp("devices").stdout.split("nvcc ")[1][:4])
        project.write("include/torch/extension.h", HEADER)
        project.write("src/kernels.cuh", KERNELS)
        project.write("src/k.cu", SOURCE)

    def use_pytorch_for(self, cuda):
        python = self.project.folder / "python"
        answer = {"executable": str(python), "version": "2", "cuda": cuda}
        answer |= {"includes": [str(self.project.folder / "include")], "flags": []}
        self.project.write("python", f"#!/bin/sh\necho '{json.dumps(answer)}'\n").chmod(0o755)

    def edit(self, name, old, new):
        file = self.project.folder / name
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def ask(self, cache="cache", are_generated=False, exit_code=0):
        """Each build has another __TIME__, which tells when its host code was compiled."""
        self.count += 1
        folder = self.project.folder
        request = {"arch": "sm_80", "sources": [f"{folder}/src/k.cu"], "flags": []}
        request |= {"includes": [f"{folder}/src"], "are_generated": are_generated}
        settings = {"GPUEXP_PYTHON": f"{folder}/python", "XDG_CACHE_HOME": f"{folder}/{cache}"}
        return self.project.gpuexp(
            "--build-extension",
            json.dumps(request),
            env=os.environ | settings | {"SOURCE_DATE_EPOCH": str(self.count)},
            exit_code=exit_code,
        )

    def build(self, **options):
        """Gives the number of the build that made the host code, and the kernels' PTX."""
        module = Path(json.loads(self.ask(**options).stdout)["module"])
        library = module.read_bytes()
        assert module.with_suffix(".cubin0").read_bytes() in library
        lines = module.with_suffix(".ptx").read_text().splitlines()
        arithmetic = sorted(line for line in lines if ".f32" in line or ".f64" in line)
        return int(library.split(b"built at 00:00:")[1][:2]), arithmetic


@pytest.mark.parametrize("are_generated", [False, True])
def test_an_edit_to_device_code_keeps_the_host_code_and_gives_what_a_full_build_does(
    project, are_generated
):
    builds = Builds(project)
    _, before = builds.build(are_generated=are_generated)
    builds.edit("src/k.cu", "FLT_MIN + 5;", "FLT_MIN\n + 7;")
    builds.edit("src/kernels.cuh", "2 * v", "3 * v")
    host_code, after = builds.build(are_generated=are_generated)
    assert host_code == 1 and after != before
    assert builds.build(cache="empty") == (3, after)


def test_any_other_edit_builds_it_all(project):
    builds = Builds(project)
    builds.build()
    for edit in [
        ("src/k.cu", "block = 256", "block = 128"),
        ("src/kernels.cuh", "return 1", "return 2"),
        ("include/torch/extension.h", "v + 1", "v + 2"),
        ("src/k.cu", "+ 5;", "+ torch::helper(x[0]);"),
    ]:
        builds.edit(*edit)
        assert builds.build()[0] == builds.count, edit


def test_an_nvcc_of_another_major_version_than_pytorchs_cuda_is_refused(project):
    builds = Builds(project)
    builds.use_pytorch_for("11.8")
    assert "built with CUDA 11.8, but found nvcc 1" in builds.ask(exit_code=3).stderr
