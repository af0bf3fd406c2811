"""Runs each named kernel in a plain loop of 5 s, and prints its name, µs and joules for one run.

The times are the host's, and the energy is NVML's counter from before the loop to after it.
"""

import ctypes
import sys
import time

import torch

import kernels

nvml = ctypes.CDLL("libnvidia-ml.so.1")
gpu = ctypes.c_void_p()


def joules_at_next_move() -> float:
    """The counter moves only every 100 ms."""
    first, now = ctypes.c_ulonglong(), ctypes.c_ulonglong()
    if nvml.nvmlDeviceGetTotalEnergyConsumption(gpu, ctypes.byref(first)) != 0:
        sys.exit("NVML has no energy counter for GPU 0")
    while now.value <= first.value:
        nvml.nvmlDeviceGetTotalEnergyConsumption(gpu, ctypes.byref(now))
    return now.value / 1000


def main() -> None:
    nvml.nvmlInit_v2()
    nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(gpu))
    x = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
    for name in sys.argv[1:]:
        kernel = getattr(kernels, name)
        kernel(x)
        runs_in_graph = 100 if name in kernels.LONG else 500
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(runs_in_graph):
                kernel(x)
        before, start, runs = joules_at_next_move(), time.perf_counter(), runs_in_graph
        graph.replay()
        while time.perf_counter() - start < 5:
            done = torch.cuda.current_stream().record_event()
            graph.replay()  # one graph is always queued, so the GPU never waits for the host
            done.synchronize()
            runs += runs_in_graph
        torch.cuda.synchronize()
        seconds = time.perf_counter() - start
        print(name, 1e6 * seconds / runs, (joules_at_next_move() - before) / runs, flush=True)


if __name__ == "__main__":
    main()
