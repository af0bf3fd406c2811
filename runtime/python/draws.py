"""Watches the random numbers that a module's constructor draws, and repeats known draws quickly."""

from __future__ import annotations

from typing import Any

import torch

FILLING = "kaiming_uniform_", "uniform_", "normal_"  # these overwrite their first argument
Fills = dict[object, tuple[torch.Tensor, torch.Tensor]]  # the numbers, and the generator's state


class Draws(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Notes the sum of each tensor that is drawn at random, and the order in which all are made.

    PyTorch draws on one core, which takes half a second for a layer of 8192 by 8192, and every
    instance at every place draws the same. So a fill that is among `known` is copied from there.
    """

    def __init__(self, known: Fills, keeps_fills: bool) -> None:
        super().__init__()
        self.known = known
        self.keeps_fills = keeps_fills
        self.fills: Fills = {}
        self.sums: list[float | None] = []
        self.storages: dict[int, object] = {}  # by address; they are held, so that none recurs

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        before = torch.get_rng_state()
        result = self.call(function, args, kwargs or {})
        if not torch.equal(before, torch.get_rng_state()):
            self.sums.append(result.sum().item() if isinstance(result, torch.Tensor) else None)
        if type(result) is torch.Tensor and result.layout == torch.strided:
            self.storages.setdefault(result.untyped_storage().data_ptr(), result.untyped_storage())
        return result

    def call(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        key = key_of_fill(function, args, kwargs)
        if key in self.known:
            numbers, state = self.fills[key] = self.known[key]
            result = [*args, *kwargs.values()][0]
            result.detach().copy_(numbers)
            torch.set_rng_state(state)
            return result
        result = function(*args, **kwargs)
        if key is not None and self.keeps_fills:
            self.fills[key] = result.detach().clone(), torch.get_rng_state()
        return result


def key_of_fill(function: Any, args: Any, kwargs: dict[str, Any]) -> object:
    """Gives all that decides the numbers, or None if this is no fill from the CPU's generator."""
    if getattr(function, "__name__", "") not in FILLING:
        return None
    values = [*args, *kwargs.values()]
    tensor, options = values[0], values[1:]
    is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.is_cpu
    if not is_plain or not all(isinstance(each, int | float | str | None) for each in options):
        return None
    state = bytes(torch.get_rng_state().tolist())
    return function, tensor.shape, tensor.stride(), tensor.dtype, *kwargs, *options, state
