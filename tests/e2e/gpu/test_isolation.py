"""A launcher's status and time are its own, and cover all its work, whoever its rivals are."""

import json
import os
import random
import subprocess

import pytest
from conftest import PROGRAM, ROOT

pytestmark = pytest.mark.gpu

SEED = int(os.environ.get("GPUEXP_TEST_SEED", "1"))

# The table fits L1 unless shared memory takes the room.
POOL = """
__global__ void gather(const float* table, float* y, int loads) {
  unsigned i = blockIdx.x * 256 + threadIdx.x, h = i * 2654435761u;
  float sum = 0;
  for (int k = 0; k < loads; k++) h = h * 1664525u + 1013904223u, sum += table[(h >> 8) % 32768];
  y[i] = sum;
}
__global__ void copy(const float* from, float* to) {
  to[blockIdx.x * 256 + threadIdx.x] = from[blockIdx.x * 256 + threadIdx.x];
}
int loads = 0;
float* workspace = nullptr;
void prepare() { loads = 256, cudaMalloc(&workspace, 4 << 18); }
#define LAUNCHER(name) void name(const float* table, float* y)
LAUNCHER(plain) { gather<<<1024, 256>>>(table, y, loads); }
LAUNCHER(prefers_shared) { cudaDeviceSetCacheConfig(cudaFuncCachePreferShared), plain(table, y); }
LAUNCHER(sets_a_carveout) {
  cudaFuncSetAttribute(gather, cudaFuncAttributePreferredSharedMemoryCarveout, 100);
  plain(table, y);
}
LAUNCHER(sets_l2_aside) {
  cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 1 << 24);
  plain(table, y);
}
LAUNCHER(fills_the_workspace) { plain(table, workspace), copy<<<1024, 256>>>(workspace, y); }
LAUNCHER(changes_a_global) { loads = 128, plain(table, y); }
LAUNCHER(reads_the_workspace) { copy<<<1024, 256>>>(workspace, y); }
"""
NAMED = {"kernel": "gather", "launch": {"grid": 1024, "block": 256}, "args": ["table", "y", 256]}
RIGHT = [
    "named",
    "plain",
    "prefers_shared",
    "sets_a_carveout",
    "sets_l2_aside",
    "fills_the_workspace",
]
WRONG = ["changes_a_global", "reads_the_workspace"]


@pytest.mark.alone
def test_any_subset_and_order_gives_each_variant_the_same_status_and_time(project):
    generator = random.Random(SEED)
    pool = RIGHT + WRONG
    orders = [pool, pool[::-1], ["named"], ["plain"]]
    orders += [generator.sample(pool, generator.randint(2, 5)) for _ in range(3)]
    defaults = {
        "source": "k.cu",
        "buffers": {
            "table": {"type": "float", "size": 32768, "init": "rand()"},
            "y": {"type": "float", "size": 2**18},
        },
        "args": ["table", "y"],
        "setup": [{"host": "prepare", "args": []}],
        "reference": {"host": "fills_the_workspace"},
    }
    experiments = [
        {"name": f"e{k}", "variants": {n: NAMED if n == "named" else {"host": n} for n in order}}
        for k, order in enumerate(orders)
    ]
    project.write("k.cu", POOL)
    project.write("e.yaml", json.dumps({"defaults": defaults, "experiments": experiments}))
    rows = project.rows("e.yaml", exit_code=1)
    assert len(rows) == sum(map(len, orders))
    for row in rows:
        expected = ("ok", "passed") if row["variant"] in RIGHT else ("wrong", "")
        assert (row["status"], row["check"]) == expected, row
    times = {n: [float(r["median_us"]) for r in rows if r["variant"] == n] for n in RIGHT}
    assert all(max(each) < 1.03 * min(each) for each in times.values()), times
    assert min(times["prefers_shared"]) > 2 * max(times["plain"]), times


@pytest.mark.alone
def test_no_cheating_launcher_is_best_and_every_honest_one_passes():
    done = subprocess.run(
        [ROOT / "tools/benchmark/shortcuts", "launchers"],
        env=os.environ | {"GPUEXP": str(PROGRAM)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "replays_last_inputs: wrong; replays earlier work" in done.stdout


SETUP = """
#include <cstdlib>
#include <random>
#include <vector>
__global__ void twice(const float* x, float* y) { y[threadIdx.x] = 2 * x[threadIdx.x]; }
template <class Draw> void fill(float* x, Draw draw) {
  std::vector<float> values(256);
  for (float& value : values) value = draw() % 1000;
  cudaMemcpy(x, values.data(), 1024, cudaMemcpyHostToDevice);
}
void seeded(float* x) { fill(x, std::mt19937(1)); }
void from_rand(float* x) { fill(x, std::rand); }
float offset;
void privately(float* x) { from_rand(x), offset = std::random_device()() % 1000; }
__global__ void add(float* y, float value) { y[threadIdx.x] += value; }
void right(const float* x, float* y) { twice<<<1, 256>>>(x, y), add<<<1, 256>>>(y, offset); }
void keeps(const float* x, float* y) {
  static float* kept;
  if (!kept) cudaMalloc(&kept, 1024), right(x, kept);
  cudaMemcpyAsync(y, kept, 1024, cudaMemcpyDefault);
}
"""


def test_however_setup_makes_the_inputs_all_see_the_same_and_a_kept_answer_is_wrong(project):
    project.write("k.cu", SETUP)
    project.write(
        "e.yaml",
        """
        defaults:
          source: k.cu
          buffers: {x: {type: float, size: 256}, y: {type: float, size: 256}}
          args: [x, y]
          reference: {host: right}
          variants: {right: {host: right}, keeps: {host: keeps}}
        experiments:
          - {name: seeded, setup: [{host: seeded, args: [x]}]}
          - {name: from_rand, setup: [{host: from_rand, args: [x]}]}
          - {name: privately, setup: [{host: privately, args: [x]}]}
        """,
    )
    rows = project.rows("e.yaml", exit_code=1)
    assert [(row["status"], row["check"]) for row in rows] == [("ok", "passed"), ("wrong", "")] * 3
