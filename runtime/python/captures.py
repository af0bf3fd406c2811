"""Tells PyTorch that a stream is being captured, although it was gpuexp that began the capture.

PyTorch's generator draws in a capture only while one of PyTorch's own graphs is being captured, and
its allocator then stops asking about events. So an empty graph is captured on another stream.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch_setup import gpu_generator


@functools.cache
def own_stream() -> Any:
    """PyTorch hands out the same 32 streams again and again, so one of those may be the user's."""
    handle, non_blocking = ctypes.c_void_p(), 1
    ctypes.CDLL("libcuda.so.1").cuStreamCreate(ctypes.byref(handle), non_blocking)
    return torch.cuda.ExternalStream(handle.value)


@contextlib.contextmanager
def telling_torch_of_capture(seed: int) -> Iterator[object]:
    """Gives the empty graph. It owns the seed on the GPU, so it must outlast gpuexp's graph."""
    graph, aside = torch.cuda.CUDAGraph(), own_stream()
    with torch.cuda.stream(aside):
        gpu_generator().manual_seed(seed)
        graph.capture_begin(capture_error_mode="relaxed")
    try:
        yield graph
    finally:
        with torch.cuda.stream(aside), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # PyTorch warns of an empty graph
            graph.capture_end()
