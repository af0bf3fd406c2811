"""Reads a problem in KernelBench's form: `Model`, `get_init_inputs` and `get_inputs`."""

from __future__ import annotations

import ast
import inspect
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from model_tolerance import add_tolerance
from model_trace import (
    Traced,
    as_list,
    is_random,
    load_and_trace,
    names_in,
    outputs_at,
    small_trace,
    takes,
)
from starter import Map, Refusal, Starter, unused_name

# The first of these that the problem takes give its inputs both signs, and other sizes.
SIGNED = [{"shift": 0.5, "scale": 4}, {"shift": 0.5, "scale": 0.01}]
UNSIGNED = [{"scale": 0.01}]
SMOKE_BATCH = 2


def is_constant(output: torch.Tensor) -> bool:
    values = output.double()
    return bool(values.numel() > 1 and torch.allclose(values, values.mean(), rtol=1e-4, atol=1e-7))


def add_inputs(starter: Starter, traced: Traced) -> str:
    """Gives the arguments of `forward`."""
    tensors = [k for k, each in enumerate(traced.inputs) if isinstance(each, torch.Tensor)]
    are_drawn = all(traced.inits[k] for k in tensors)
    declared = list(inspect.signature(traced.model.forward).parameters)
    arguments = []
    for k, each in enumerate(traced.inputs):
        if k not in tensors:
            arguments.append(literal_of(each) or f"get_inputs()[{k}]")
            continue
        name = declared[k] if k < len(declared) else f"input{k}"
        name = unused_name(name, [*starter.buffers, "model", "scale", "shift", "batch_size"])
        init = traced.inits[k] if are_drawn else None
        arguments.append(starter.add_buffer(name, dtype_of(each), list(each.shape), init))
    if not are_drawn:
        moved = [k for k in tensors if "scale" in (traced.inits[k] or "")]
        item = f"scale * (each - shift) if at in {moved} else each" if moved else "each"
        made = f"[{item} for at, each in enumerate(get_inputs()) if torch.is_tensor(each)]"
        starter.setup = [{"python": made, "returns": list(starter.buffers)}]
    for name, is_overwritten in zip(starter.buffers, traced.overwritten, strict=True):
        if is_overwritten:  # a solution need not work in place too
            starter.check[name] = "skip"
    return ", ".join(arguments)


def add_outputs(starter: Starter, traced: Traced) -> list[str]:
    names = []
    for k, each in enumerate(traced.outputs):
        if not isinstance(each, torch.Tensor):
            raise Refusal(f"`forward` returns a {type(each).__name__}; it must return tensors")
        names.append(unused_name("out" if len(traced.outputs) == 1 else f"out{k}", starter.buffers))
        starter.add_buffer(names[-1], dtype_of(each), list(each.shape))
    return names


def add_batch_size(starter: Starter, problem: Map, traced: Traced) -> None:
    """Makes `batch_size` a parameter, if it changes nothing but extents that equal it."""
    size = problem.get("batch_size")
    if type(size) is not int or size <= SMOKE_BATCH or starter.setup:
        return
    try:
        with torch.device("meta"), torch.no_grad():
            with mock.patch.dict(problem, batch_size=SMOKE_BATCH):
                inputs = list(problem["get_inputs"]())
            values = [*inputs, *as_list(traced.model(*inputs))]
        changes = []
        for value, whole in zip(values, [*traced.inputs, *traced.outputs], strict=True):
            if isinstance(whole, torch.Tensor):
                changes.append(list(zip(whole.shape or [1], value.shape or [1], strict=True)))
            elif value != whole:
                return
    except Exception:  # the model is made for one batch size
        return
    if {(a, b) for shape in changes for a, b in shape if a != b} == {(size, SMOKE_BATCH)}:
        for buffer, shape in zip(starter.buffers.values(), changes, strict=True):
            buffer["shape"] = [a if a == b else "batch_size" for a, b in shape]
        starter.params["batch_size"], starter.smoke["batch_size"] = size, SMOKE_BATCH


def add_check_at(starter: Starter, small: Traced | None) -> None:
    inits = " ".join(buffer.get("init", "") for buffer in starter.buffers.values())
    inits += "".join(step["python"] for step in starter.setup)
    moving = {name: value for name, value in [("scale", 1), ("shift", 0)] if name in inits}
    starter.params |= moving
    if not moving:
        starter.comments["check_at"] = (
            "No input is plainly random, so none is tried signed or scaled."
        )
        return
    places = next((each for each in (SIGNED, UNSIGNED) if small and takes(each, small)), [])
    starter.check_at = [{k: v for k, v in at.items() if k in moving} for at in places]
    if places is not SIGNED:
        why = "has no finite answer for" if small else "could not be cut down, to try it on"
        starter.comments["check_at"] = f"The problem {why} inputs of both signs."


def dtype_of(tensor: torch.Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def literal_of(value: Any) -> str | None:
    try:
        ast.literal_eval(repr(value))
    except (ValueError, SyntaxError):
        return None
    return repr(value)


def starter_for_model(file: Path, solutions: list[Path]) -> Starter:
    for solution in solutions:
        names_in(solution, ["ModelNew"], "a solution defines that class, as its problem does Model")
    problem, traced = load_and_trace(file)
    starter = Starter(file.stem, str(file))
    arguments = add_inputs(starter, traced)
    returns = add_outputs(starter, traced)
    add_batch_size(starter, problem, traced)
    literal = literal_of(list(problem["get_init_inputs"]()))
    made_with = f"({literal[1:-1] if literal else '*get_init_inputs()'})"

    small = small_trace(problem, traced)
    has_dropout = any(isinstance(m, torch.nn.Dropout) and m.p > 0 for m in traced.model.modules())
    if is_random(small) if small else has_dropout:
        made_with += ".eval()"
        starter.comments["modules"] = "In training mode the answer is random, so eval() is called."
        if small:
            small.model.eval()
            if is_random(small):
                starter.comments["modules"] = (
                    "The answer is random even after eval(), so a right solution may not match it."
                )
    add_check_at(starter, small)
    if small and any(map(is_constant, outputs_at({}, small))):
        starter.comments["buffers"] = "At cut-down sizes, a constant would pass as the answer."
    add_tolerance(starter, traced, small, returns)

    starter.modules = {"model": "Model" + made_with}
    starter.add_baselines("model", arguments, returns)
    for solution in solutions:
        own = {"source": str(solution), "modules": {"model": "ModelNew" + made_with}}
        starter.add_solution(solution.stem, own | starter.reference)
    return starter
