"""Runs a problem's model, for its shapes and, at cut-down sizes, for its values."""

from __future__ import annotations

import ast
import contextlib
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from starter import Map, Refusal

CASTS = "to", "half", "bfloat16", "float", "double", "cuda", "contiguous"
MAX_TRIED_ELEMENTS = 2**28


class Calls(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Notes which functions are called, and the `init` of each tensor that is simply drawn."""

    def __init__(self) -> None:
        super().__init__()
        self.names: set[str] = set()
        self.drawn: list[tuple[torch.Tensor, str | None]] = []

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        name = getattr(function, "__name__", "")
        self.names.add(name)
        if function is torch.rand:
            self.drawn.append((result, "scale * (rand() - shift)"))
        elif function is torch.randn:
            self.drawn.append((result, "scale * randn()"))
        elif function is torch.randint and len(args) == 3:
            self.drawn.append((result, f"{args[0]} + floor({args[1] - args[0]} * rand())"))
        elif name in CASTS and result.is_floating_point() == args[0].is_floating_point():
            self.drawn.append((result, self.init_of(args[0])))
        return result

    def init_of(self, tensor: torch.Tensor) -> str | None:
        found = [init for each, init in self.drawn if each is tensor and tensor._version == 0]
        return found[0] if found else None


@dataclass
class Traced:
    model: torch.nn.Module
    inputs: list[Any]
    inits: list[str | None]
    outputs: list[Any]
    functions: set[str]
    overwritten: list[bool]  # for each tensor among the inputs

    def elements(self) -> int:
        all_of = [*self.inputs, *self.outputs, *self.model.parameters()]
        return sum(each.numel() for each in all_of if isinstance(each, torch.Tensor))


def names_in(file: Path, needed: list[str], what: str) -> ast.Module:
    """Importing a solution may compile it, so a file is only parsed here."""
    try:
        tree = ast.parse(file.read_bytes(), str(file))
    except (SyntaxError, ValueError) as error:
        raise Refusal(f"{file} is not Python ({error}); {what}") from None
    keys = "name", "asname", "id"
    names = {getattr(node, key, None) for node in ast.walk(tree) for key in keys}
    if missing := [name for name in needed if name not in names]:
        raise Refusal(f"{file} has no {' and no '.join(missing)}; {what}")
    return tree


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, tuple | list) else [value]


def trace(problem: Map, device: str) -> Traced:
    with torch.device(device), torch.no_grad():
        model = problem["Model"](*problem["get_init_inputs"]())
        with Calls() as drawing:
            inputs = list(problem["get_inputs"]())
        inits = [drawing.init_of(each) for each in inputs]
        copies = [each.clone() if isinstance(each, torch.Tensor) else each for each in inputs]
        with Calls() as running:
            outputs = as_list(model(*copies))
    overwritten = [each._version > 0 for each in copies if isinstance(each, torch.Tensor)]
    return Traced(model, inputs, inits, outputs, running.names, overwritten)


def load_and_trace(file: Path) -> tuple[Map, Traced]:
    """The meta device gives the shapes without memory or time, unless they depend on values."""
    needed = ["Model", "get_init_inputs", "get_inputs"]
    tree = names_in(file, needed, "a problem defines " + ", ".join(needed) + ", and comes first")
    problem: Map = {"__name__": "problem", "__file__": str(file)}
    sys.path.insert(0, str(file.parent))
    try:
        exec(compile(tree, file, "exec", dont_inherit=True), problem)
        with contextlib.suppress(Exception):
            return problem, trace(problem, "meta")
        return problem, trace(problem, "cuda" if torch.cuda.is_available() else "cpu")
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f":{frame.lineno}" for frame in frames if frame.filename == str(file)]
        place = f"{file}{lines[-1] if lines else ''}"
        raise Refusal(
            f"{place}: the problem fails: {type(error).__name__}: {error}; "
            "Model(*get_init_inputs())(*get_inputs()) must run"
        ) from None


def small_trace(problem: Map, traced: Traced) -> Traced | None:
    """Runs the problem on the CPU, with its sizes cut down. This changes the problem's globals."""

    def cut(value: Any) -> Any:
        if type(value) is tuple:
            return tuple(map(cut, value))
        return min(value, 32) if type(value) is int else value

    whole, batch = dict(problem), {"batch_size": 2}
    small = {name: cut(value) for name, value in whole.items()}
    for sizes in small | batch, whole | batch, small:
        problem |= sizes
        elements = traced.elements()  # the meta device cannot run code that reads a value
        with contextlib.suppress(Exception):
            elements = trace(problem, "meta").elements()
        with contextlib.suppress(Exception):
            if elements <= MAX_TRIED_ELEMENTS:
                return trace(problem, "cpu")
    return None


def outputs_at(place: Map, small: Traced) -> list[torch.Tensor]:
    def moved(value: Any, init: str | None) -> Any:
        if "scale" not in (init or ""):
            return value.clone() if isinstance(value, torch.Tensor) else value
        shift = place.get("shift", 0) if "shift" in (init or "") else 0
        return place.get("scale", 1) * (value - shift)

    with torch.no_grad():
        return as_list(small.model(*map(moved, small.inputs, small.inits)))


def takes(places: list[Map], small: Traced) -> bool:
    try:
        return all(out.isfinite().all() for place in places for out in outputs_at(place, small))
    except Exception:
        return False


def is_random(small: Traced) -> bool:
    before = torch.get_rng_state()
    outputs_at({}, small)
    return not torch.equal(before, torch.get_rng_state())
