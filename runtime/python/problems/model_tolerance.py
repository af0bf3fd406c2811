"""Loosens a problem's tolerance where its own code could not be relied on to meet it."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import torch
from model_trace import Traced, outputs_at
from starter import Map, Starter

BY_CUDNN = "conv", "lstm", "gru", "rnn"  # the starts of the names of functions that use TF32
LOOSE_RTOL = 0.01
ILL_CONDITIONED_ERROR = 1e-5  # a tenth of the default `rtol`, and a hundred roundings
Outputs = Callable[[Map], list[torch.Tensor]]


class InTf32(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Rounds the operands of cuDNN's functions on the CPU, as a GPU does by default."""

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        def rounded(value: Any) -> Any:
            if type(value) in (list, tuple):
                return type(value)(map(rounded, value))
            if not isinstance(value, torch.Tensor) or value.dtype != torch.float:
                return value
            return ((value.view(torch.int32) + 0x1000) & ~0x1FFF).view(torch.float)

        is_by_cudnn = getattr(function, "__name__", "").startswith(BY_CUDNN)
        return function(*(rounded(args) if is_by_cudnn else args), **(kwargs or {}))


def in_tf32(place: Map, small: Traced) -> list[torch.Tensor]:
    with InTf32():
        return outputs_at(place, small)


def in_double(small: Traced) -> Traced:
    inputs = [
        each.double() if getattr(each, "dtype", None) == torch.float else each
        for each in small.inputs
    ]
    return dataclasses.replace(small, model=copy.deepcopy(small.model).double(), inputs=inputs)


def errors_between(rounded: Outputs, exact: Outputs, places: list[Map]) -> Iterator[torch.Tensor]:
    """Gives each output's errors at each place, as shares of what `rtol` multiplies: an element's
    magnitude plus the median one."""
    for place in [{}, *places]:
        torch.manual_seed(0)
        answers = exact(place)
        torch.manual_seed(0)
        for ours, answer in zip(rounded(place), answers, strict=True):
            size = answer.double().abs()
            errors = (ours.double() - answer.double()).abs() / (size + size[size > 0].median())
            if errors.numel() > 0:
                yield errors.nan_to_num(0)


def is_within_loose_rtol(errors: torch.Tensor) -> bool:
    return bool(errors.max() <= LOOSE_RTOL / 2)  # the full size has a larger worst error


def magnifies_tf32(small: Traced, places: list[Map]) -> bool:
    found = errors_between(lambda at: in_tf32(at, small), lambda at: outputs_at(at, small), places)
    return not all(map(is_within_loose_rtol, found))


def needs_loose_rtol(small: Traced, places: list[Map]) -> bool:
    """Whether the model's own error in float would make a more exact solution differ from it."""
    with contextlib.suppress(Exception):  # not every model runs in double
        wide = in_double(small)
        found = list(
            errors_between(
                lambda at: outputs_at(at, small), lambda at: outputs_at(at, wide), places
            )
        )
        is_large = any(errors.mean() > ILL_CONDITIONED_ERROR for errors in found)
        return is_large and all(map(is_within_loose_rtol, found))
    return False


def add_tolerance(
    starter: Starter, traced: Traced, small: Traced | None, outputs: list[str]
) -> None:
    floats = [name for name in outputs if starter.buffers[name]["type"] == "float"]
    if not floats:
        return
    if any(name.startswith(BY_CUDNN) for name in traced.functions):
        why = "cuDNN may use TF32, so solutions may too. Remove this if `eager` passes without it."
        if small and magnifies_tf32(small, starter.check_at):
            why = "This model magnifies rounding errors."
            starter.setup.append({"python": "setattr(torch.backends.cudnn, 'allow_tf32', False)"})
            starter.comments["setup"] = (
                "With cuDNN's default, TF32, the model would miss its own answer, so TF32 is off."
            )
    elif small and needs_loose_rtol(small, starter.check_at):
        why = "In float, the model itself is too far from the exact answer for a tighter check."
    else:
        return
    starter.check |= {name: {"rtol": LOOSE_RTOL} for name in floats}
    starter.comments["check"] = why
