"""Answers the requests of src/backend/python/expression.cpp, each of which names a method."""

from __future__ import annotations

import contextlib
import zlib
from collections.abc import Iterator
from typing import Any

import torch
from captures import telling_torch_of_capture
from draws import Fills
from extensions import Builder, raise_launch_errors
from failures import CannotRun, time_limit
from isolation import Isolation, Party
from libraries import Names
from modules import Modules
from returned import Targets, truth_of
from sources import Source, Sources
from stray_work import refusing_running_threads, refusing_uncaptured_streams
from tensors import addresses_of, alias_of, bytes_at, dtype_of, tensor_of
from torch_setup import (
    FIXED_SEED,
    compile_anew_for_other_options,
    gpu_generator,
    seed_generators,
    set_up_torch,
    specialise_every_shape,
)
from triton_kernels import TritonKernels
from user_files import EXPRESSION, FileLog

Json = dict[str, Any]


class Session:
    """What the points of one interpreter share."""

    def __init__(self, on_gpu: bool) -> None:
        set_up_torch(on_gpu)
        self.on_gpu = on_gpu
        self.files = FileLog()
        names = Names()
        compile_anew_for_other_options(names.assigned)
        self.isolation = Isolation(names, on_gpu)
        self.sources = Sources(self.isolation, on_gpu)
        self.triton_kernels = TritonKernels()
        self.fills: dict[str, Fills] = {}
        self.names = names
        imports = self.isolation.imports
        imports.after_import("torch.utils.cpp_extension", Builder(self.files, on_gpu).take_over)
        if on_gpu:
            imports.after_import("triton.compiler.compiler", self.triton_kernels.watch)

    def end_point(self) -> None:
        self.isolation.end_point()
        if self.on_gpu:
            torch.cuda.empty_cache()


class Expression:
    def __init__(self, call: Json, source: Source, party: Party, on_gpu: bool) -> None:
        self.source = source
        self.party = party
        # torch.compile knows a lambda by its code, and keeps what it compiles in `scope`. So both
        # last as long as the expression, and no other expression shares them.
        self.code = compile(f"({call['text']}\n)", EXPRESSION, "eval", dont_inherit=True)
        self.makers: dict[str, str] = call["modules"]
        self.draws_weights = call["draws_weights"]
        self.limit_s = call["limit_s"]
        self.is_test = call["is_test"]
        self.buffers = {each["name"]: tensor_of(each, on_gpu) for each in call["buffers"]}
        targets = {each["name"]: tensor_of(each, on_gpu) for each in call["returns"]}
        self.targets = Targets(targets, call["converts"], set(self.buffers))
        dtypes = {name: dtype_of(word) for name, word in call["types"].items()}
        self.given = call["params"] | dtypes | self.buffers
        self.scope: Json = {"torch": torch}
        self.identity = f"{call['text']} {list(targets)}"
        self.seed = FIXED_SEED
        self.values: list[torch.Tensor] = []  # of the latest run, one for each target
        self.is_captured = False  # whether that run was captured
        self.noted: list[list[torch.Tensor] | None] = []  # each graph's values; None if no graph
        self.follows_a_step = False
        self.draws_numbers = False  # from the GPU's generator
        self.direct_value: list[Any] = []  # what a direct call returned, until it is taken

    def fill_scope(self, modules: Modules) -> None:
        self.values, self.direct_value = [], []  # so that every run of a loop gets the same memory
        self.scope |= self.source.names() | self.given
        for name, maker in self.makers.items():
            if self.draws_weights:
                return modules.draw_weights(name, maker, self.scope)
            self.scope[name] = modules.of(self.party, name, maker, self.scope)
        return None

    def run(self, buffers: list[range], modules: Modules) -> bool | None:
        self.fill_scope(modules)
        if self.draws_weights and self.makers:
            return None
        value = eval(self.code, self.scope)
        self.values = self.targets.take(value, buffers)
        return truth_of(value) if self.is_test else None


class Point:
    """The expressions of one point, by the numbers that `load` gives them."""

    def __init__(self, session: Session) -> None:
        self.sources = session.sources
        self.isolation = session.isolation
        self.on_gpu = session.on_gpu
        self.expressions: list[Expression] = []
        self.modules = Modules(self.on_gpu, session.fills)
        # A graph goes on using what was allocated while it was captured, so nothing else may.
        self.pool = torch.cuda.MemPool() if self.on_gpu else None
        self.names = session.names
        self.empty_graphs: list[object] = []

    def load(self, call: Json) -> int:
        self.isolation.leave()
        with time_limit(call["limit_s"]):
            source = self.sources.load(call["source"])
        party = self.isolation.party(call["role"], call["owner"])
        expression = Expression(call, source, party, self.on_gpu)
        self.isolation.libraries.note_code(expression.code)
        for tensor in (expression.buffers | expression.targets.tensors).values():
            if addresses_of(tensor) not in self.isolation.buffers:
                self.isolation.buffers.append(addresses_of(tensor))
        self.expressions.append(expression)
        return len(self.expressions) - 1

    def seed(self, number: int, seed: int) -> None:
        """Two steps of `setup` must not draw the same numbers, so each gets a seed of its own."""
        expression = self.expressions[number]
        expression.seed = zlib.crc32(f"{seed} {expression.identity}".encode())

    def doubt(self, number: int) -> str:
        expression = self.expressions[number]
        doubts = (self.modules.doubts.get((expression.party, name)) for name in expression.makers)
        return "; ".join(filter(None, doubts))

    def enter(self, expression: Expression) -> None:
        if not self.isolation.is_in_force(expression.party, expression.source.changes):
            self.isolation.leave()  # another party's stream may be the current one
        expression.is_captured = self.on_gpu and torch.cuda.is_current_stream_capturing()
        if not expression.is_captured:
            seed_generators(expression.seed, self.on_gpu)
        self.isolation.enter(expression.party, expression.source.changes, expression.is_captured)
        specialise_every_shape()

    def run(self, number: int) -> bool | None:
        """Gives the result of a test, and otherwise None."""
        expression = self.expressions[number]
        self.enter(expression)
        try:
            with contextlib.ExitStack() as stack:
                stack.enter_context(time_limit(expression.limit_s))
                if expression.party.role == "variant":
                    stack.enter_context(refusing_running_threads())
                if expression.is_captured:
                    if expression.draws_numbers or "record_stream" in self.names.used:
                        told = telling_torch_of_capture(expression.seed)
                        self.empty_graphs.append(stack.enter_context(told))
                    stack.enter_context(torch.cuda.use_mem_pool(self.pool))
                    stack.enter_context(refusing_uncaptured_streams())
                truth = expression.run(self.isolation.buffers, self.modules)
        except BaseException:
            self.isolation.leave()
            raise
        if self.on_gpu and not expression.is_captured:
            expression.draws_numbers |= gpu_generator().get_offset() > 0
        raise_launch_errors()
        return truth

    def prepare_direct_call(self, number: int) -> None:
        expression = self.expressions[number]
        earlier = [each for each in self.expressions[:number] if each.party is expression.party]
        if any(each.source is not expression.source for each in earlier):
            raise CannotRun(
                "it is timed without a CUDA graph, which needs all its Python in one source; "
                "give its `python` steps the same `source` file"
            )
        expression.follows_a_step = bool(earlier)
        self.enter(expression)
        expression.fill_scope(self.modules)

    def call_directly(self, number: int) -> None:
        """The host's time counts here, so the value is looked at later, unless it needs a copy."""
        expression = self.expressions[number]
        if expression.follows_a_step:  # that step may have assigned to a global
            expression.fill_scope(self.modules)
        expression.direct_value = [eval(expression.code, expression.scope)]
        if expression.targets.has_copied:
            self.take_direct_value(expression)

    def take_direct_value(self, expression: Expression) -> None:
        if expression.direct_value:
            value = expression.direct_value.pop()
            expression.values = expression.targets.take(value, self.isolation.buffers)

    def note_values(self, number: int) -> int:
        """Numbers what the latest run returns: for a graph, that is the same memory every time."""
        self.isolation.leave()
        expression = self.expressions[number]
        expression.noted.append(None)
        if expression.is_captured:
            expression.noted[-1] = [alias_of(value) for value in expression.values]
            expression.values = []
        return len(expression.noted) - 1

    def before_check(self, number: int, noted: int) -> None:
        """Takes away what rivals and earlier runs left where the graph keeps its temporaries."""
        self.isolation.leave()
        expression = self.expressions[number]
        self.isolation.load_memory(expression.party)
        if (values := expression.noted[noted]) is None:
            return
        for block in self.blocks():
            if block["state"] == "inactive":
                bytes_at(block["address"], block["size"], on_gpu=True).fill_(0xFF)  # NaN
        expression.targets.copy_to(values)

    def after_check(self, number: int, noted: int) -> None:
        self.isolation.leave()
        expression = self.expressions[number]
        self.take_direct_value(expression)
        raise_launch_errors()
        expression.targets.copy_from(expression.noted[noted] or expression.values)
        expression.values = []
        self.isolation.save_memory()

    def memory(self) -> list[tuple[int, int]]:
        """A capture may ask for this, so it must not leave the party or use the GPU."""
        copies = self.isolation.memory.copies()
        return [(b["address"], b["size"]) for b in self.blocks() if b["address"] not in copies]

    def blocks(self) -> Iterator[Json]:
        """All that a graph may touch besides the buffers: the pool, and tensors that live on."""
        for segment in torch.cuda.memory_snapshot():
            in_pool = self.pool is not None and segment["segment_pool_id"] == self.pool.id
            for block in segment["blocks"]:
                if in_pool or block["state"] == "active_allocated":
                    yield block
