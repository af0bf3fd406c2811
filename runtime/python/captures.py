"""Tells PyTorch that a stream is being captured, although it was gpuexp that began the capture.

PyTorch's generator draws in a capture only while one of PyTorch's own graphs is being captured, and
its allocator then stops asking about events. So an empty graph is captured on another stream.
"""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator

import torch
from torch_setup import gpu_generator


@contextlib.contextmanager
def telling_torch_of_capture(seed: int) -> Iterator[object]:
    """Gives the empty graph. It owns the seed on the GPU, so it must outlast gpuexp's graph."""
    graph, aside = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with torch.cuda.stream(aside):
        gpu_generator().manual_seed(seed)
        graph.capture_begin(capture_error_mode="relaxed")
    try:
        yield graph
    finally:
        with torch.cuda.stream(aside), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # PyTorch warns of an empty graph
            graph.capture_end()
