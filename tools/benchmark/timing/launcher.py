"""Launches the spin kernel from Python, for the peers that watch a whole process.

launcher.py CUBIN triton NS...   prints the median of Triton's do_bench for each, in µs
launcher.py CUBIN plain NS...    launches each eleven times, for Nsight Compute
launcher.py CUBIN busy           bursts on the GPU for at most five minutes
"""

import importlib
import random
import sys
import time
from functools import partial

cupy = importlib.import_module("cupy")
cubin, mode, *spins = sys.argv[1:]
kernel = cupy.RawModule(path=cubin).get_function("_Z4spiny")


def spin(ns: int, blocks: int = 1) -> None:
    kernel((blocks,), (1,), (cupy.uint64(ns),))


if mode == "busy":
    data = cupy.zeros(1 << 24, "float32")
    print("ready", flush=True)
    end = time.monotonic() + 300
    while time.monotonic() < end:
        for _ in range(random.randrange(1, 20)):
            data += 1
            spin(20_000, 132)
        cupy.cuda.Device().synchronize()
        time.sleep(random.random() * 0.002)
for ns in map(int, spins):
    if mode == "triton":
        do_bench = importlib.import_module("triton.testing").do_bench
        print(1000 * do_bench(partial(spin, ns), return_mode="median"))
    else:
        for _ in range(11):
            spin(ns)
        cupy.cuda.Device().synchronize()
