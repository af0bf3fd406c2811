"""Prepares PyTorch, Triton and the random generators for expressions."""

from __future__ import annotations

import contextlib
import importlib
import os
import random
import sys
from typing import Any

import torch

PER_THREAD_STREAM = 2  # cudaStreamPerThread, where gpuexp does all its work
FIXED_SEED = 0  # for imports and variants, so that no rival affects what they draw


def set_up_torch(on_gpu: bool) -> None:
    torch.autograd.set_multithreading_enabled(False)  # another thread has another stream
    with contextlib.suppress(ImportError):
        importlib.import_module("numpy.random")  # NumPy would import it only after the seeding
    if on_gpu:
        torch.cuda.set_stream(torch.cuda.ExternalStream(PER_THREAD_STREAM))
        # The first attention call reorders the backends to suit the GPU, for everyone.
        with contextlib.suppress(Exception):
            query = torch.empty(1, 1, 8, 64, dtype=torch.half, device="cuda")
            torch._fused_sdp_choice(query, query, query)
    else:
        torch._C._set_deterministic_algorithms(True, warn_only=True)  # `empty` then gives NaN
        os.environ.setdefault("TORCHDYNAMO_DISABLE", "1")  # its CPU code says nothing of a GPU's
        os.environ["TRITON_INTERPRET"] = "1"
        with contextlib.suppress(ModuleNotFoundError):
            triton: Any = importlib.import_module("triton")
            tune = triton.autotune  # which times on a GPU, unless it has no choice
            triton.autotune = lambda configs, *rest, **named: tune(configs[:1], *rest, **named)


def gpu_generator() -> Any:
    return torch.cuda.default_generators[torch.cuda.current_device()]


def seed_generators(seed: int, on_gpu: bool) -> None:
    """Must not be called in a capture. It does no work on the GPU."""
    random.seed(seed)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(seed)
    torch.default_generator.manual_seed(seed)
    if on_gpu:
        gpu_generator().manual_seed(seed)


def specialise_every_shape() -> None:
    """Otherwise torch.compile makes slower code for a second shape, and none for a ninth."""
    if dynamo := sys.modules.get("torch._dynamo"):
        dynamo.config.automatic_dynamic_shapes = False
        dynamo.config.cache_size_limit = dynamo.config.accumulated_cache_size_limit = 1 << 20


def compile_anew_for_other_options(assigned: set[str]) -> None:
    """torch.compile would reuse code that a rival compiled under another torch._inductor.config.

    It reuses code where the backends compare equal, so each backend is made to remember the options
    that were changed when it was made. `assigned` has the attribute names that users assign to.
    """

    def changed_options() -> dict[str, object]:
        config = sys.modules.get("torch._inductor.config")
        records = vars(config)["_config"] if config else {}
        named = (name for name in records if name.rpartition(".")[2] in assigned)
        values = {name: getattr(config, name) for name in named}
        return {name: value for name, value in values.items() if value != records[name].default}

    def init(self: Any, *arguments: Any, **named: Any) -> None:
        torchs_init(self, *arguments, **named)
        self.gpuexp_options = changed_options()

    def equal(self: Any, other: Any) -> bool:
        options = [getattr(each, "gpuexp_options", None) for each in (self, other)]
        return bool(torchs_equal(self, other)) and options[0] == options[1]

    backend: Any = getattr(torch, "_TorchCompileInductorWrapper", None)
    if backend is not None:
        torchs_init, torchs_equal = backend.__init__, backend.__eq__
        backend.__init__, backend.__eq__ = init, equal
