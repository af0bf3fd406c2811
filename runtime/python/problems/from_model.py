"""Reads a problem in KernelBench's form: `Model`, `get_init_inputs` and `get_inputs`."""

from __future__ import annotations

import ast
import contextlib
import inspect
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from starter import Map, Refusal, Starter, unused_name

# The first of these that the problem takes give its inputs both signs, and other sizes.
SIGNED = [{"shift": 0.5, "scale": 4}, {"shift": 0.5, "scale": 0.01}]
UNSIGNED = [{"scale": 0.01}]
CASTS = "to", "half", "bfloat16", "float", "double", "cuda", "contiguous"
MAX_TRIED_ELEMENTS = 2**28
BY_CUDNN = "conv", "lstm", "gru", "rnn"  # the starts of the names of functions that use TF32
TF32_RTOL = 0.01
SMOKE_BATCH = 2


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


def error_from_tf32(small: Traced, places: list[Map]) -> float:
    """Gives the largest error that TF32 causes, as a share of what `rtol` multiplies: an
    element's magnitude plus the median one."""
    largest = 0.0
    for place in [{}, *places]:
        torch.manual_seed(0)
        exact = outputs_at(place, small)
        torch.manual_seed(0)
        with InTf32():
            for ours, answer in zip(outputs_at(place, small), exact, strict=True):
                size = answer.double().abs()
                errors = (ours.double() - answer.double()).abs() / (size + size[size > 0].median())
                if errors.numel() > 0:
                    largest = max(largest, float(errors.nan_to_num(0).max()))
    return largest


def allow_for_tf32(starter: Starter, small: Traced | None, returns: list[str]) -> None:
    floats = [name for name in returns if starter.buffers[name]["type"] == "float"]
    if not floats:
        return
    starter.check |= {name: {"rtol": TF32_RTOL} for name in floats}
    starter.comments["check"] = (
        "cuDNN may compute in TF32, so solutions may too. If `eager` passes without this, remove it."
    )
    # The full size has more elements, and so a larger worst one.
    if small and error_from_tf32(small, starter.check_at) > TF32_RTOL / 2:
        starter.setup.append({"python": "setattr(torch.backends.cudnn, 'allow_tf32', False)"})
        starter.comments["check"] = "This model magnifies rounding errors."
        starter.comments["setup"] = (
            "With cuDNN's default, TF32, the model would miss its own answer, so TF32 is off."
        )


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
    if any(name.startswith(BY_CUDNN) for name in traced.functions):
        allow_for_tf32(starter, small, returns)

    starter.modules = {"model": "Model" + made_with}
    starter.add_baselines("model", arguments, returns)
    for solution in solutions:
        own = {"source": str(solution), "modules": {"model": "ModelNew" + made_with}}
        starter.add_solution(solution.stem, own | starter.reference)
    return starter
