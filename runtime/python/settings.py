"""The global settings of PyTorch and of the process, as holders."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import os
import sys
import warnings
from collections.abc import Callable
from typing import Any

import torch
import torch.utils._device
import torch.utils._python_dispatch
from state import MISSING, Holder, Layer, Values

Accessors = dict[str, tuple[Callable[[], Any], Callable[[Any], object]]]  # getters and setters

C: Any = torch._C
OLD_PRECISION_FLAGS = ("float32_matmul_precision", "cudnn_allow_tf32")
# Each of these inherits from an earlier one while it is "none". PyTorch has had them since 2.9.
PRECISION_PARENTS = (("generic", "all"), ("cuda", "all"), ("mkldnn", "all"))
PRECISION_LEAVES = tuple((b, op) for b in ("cuda", "mkldnn") for op in ("matmul", "conv", "rnn"))
# A flag with one of these in its name lets an operation round more than its type demands.
INEXACT = ("reduced_precision", "fp16_bf16_reduction", "fp16_accumulation", "autocast_enabled")


class Setting(Holder):
    """A holder whose values are made anew by each read."""

    holds_objects = False

    def is_same(self, a: Any, b: Any) -> bool:
        return a is b or bool(a == b)


class Flags(Setting):
    def __init__(self, accessors: Accessors) -> None:
        self.accessors = accessors
        super().__init__()

    def read(self) -> Values:
        return {name: get() for name, (get, _) in self.accessors.items()}

    def assign(self, values: Values) -> None:
        # Setting a flag may change later ones, so each is read just before it is set.
        for name, (get, put) in self.accessors.items():
            if not self.is_same(get(), values[name]):
                put(values[name])


class Precision(Setting):
    """TF32 and its kin. The old flags also set the new ones, and cannot be read if they differ."""

    def __init__(self) -> None:
        self.has_new_flags = hasattr(C, "_get_fp32_precision_getter")
        super().__init__()
        self.assign(self.base)  # so that restoring `base` later gives the very same state

    def read(self) -> Values:
        values: Values = {}
        for name in OLD_PRECISION_FLAGS:
            try:
                values[name] = getattr(C, f"_get_{name}")()
            except RuntimeError:
                values[name] = None
        if self.has_new_flags:
            for key in PRECISION_PARENTS + PRECISION_LEAVES:
                values[key] = C._get_fp32_precision_getter(*key)
                if key in PRECISION_PARENTS:  # its children must show their own values
                    C._set_fp32_precision_setter(*key, "none")
            for key in PRECISION_PARENTS:
                C._set_fp32_precision_setter(*key, values[key])
        return values

    def assign(self, values: Values) -> None:
        for key, value in values.items():
            if isinstance(key, tuple):
                C._set_fp32_precision_setter(*key, value)
            elif value is not None:
                getattr(C, f"_set_{key}")(value)

    def full(self) -> Values:
        new = {key: "ieee" for key in self.base if isinstance(key, tuple)}
        return {"float32_matmul_precision": "highest", "cudnn_allow_tf32": False} | new


class Environment(Setting):
    def read(self) -> Values:
        return dict(os.environ)

    def write(self, key: str, value: Any) -> None:
        if value is MISSING:
            del os.environ[key]
        else:
            os.environ[key] = value


class Config(Holder):
    """A module such as torch._inductor.config, which keeps a record for each of its options."""

    holds_objects = False

    def __init__(self, module: Any) -> None:
        self.module = module
        self.records = vars(module)["_config"]
        first = next(iter(self.records.values()), None)
        self.is_per_thread = isinstance(getattr(first, "user_override", 0), contextvars.ContextVar)
        super().__init__()

    def read(self) -> Values:
        if self.is_per_thread:
            return {name: record.user_override.get() for name, record in self.records.items()}
        return {name: record.user_override for name, record in self.records.items()}

    def write(self, key: str, value: Any) -> None:
        setattr(self.module, key, value)


def is_config(module: object) -> bool:
    return any(kind.__name__ == "ConfigModule" for kind in type(module).__mro__)


def paired_flags() -> Accessors:
    """Every flag that torch._C reads with `_get_NAME()` and sets with `_set_NAME(value)`."""

    def call_with(setter: Any, value: Any) -> None:
        setter(*value) if isinstance(value, tuple) else setter(value)

    handled_elsewhere = ("tf32", "float32_matmul_precision", "deterministic_algorithms")
    accessors: Accessors = {}
    for name in dir(C):
        if not name.startswith(("_get_", "_cuda_get_")) or any(
            part in name for part in handled_elsewhere
        ):
            continue
        getter, setter = getattr(C, name), getattr(C, name.replace("get", "set", 1), None)
        with contextlib.suppress(Exception):  # the getter takes arguments, or needs other hardware
            if setter is not None and getter() == getter():
                accessors[name] = getter, functools.partial(call_with, setter)
    return accessors


def attribute(owner: object, name: str) -> tuple[Callable[[], Any], Callable[[Any], None]]:
    return lambda: getattr(owner, name, None), lambda value: setattr(owner, name, value)


def mode_flags() -> Accessors:
    """The stacks of function and dispatch modes. The default device is a function mode."""

    def stack(size: Any, at: Any, pop: Any, push: Any) -> Any:
        def put(modes: list[Any]) -> None:
            for _ in range(size()):
                pop()
            for mode in modes:
                push(mode)

        return lambda: [at(i) for i in range(size())], put

    dispatch: Any = torch.utils._python_dispatch
    accessors: Accessors = {
        "function_modes": stack(
            C._len_torch_function_stack,
            C._get_function_stack_at,
            C._pop_torch_function_stack,
            C._push_on_torch_function_stack,
        ),
        "dispatch_modes": stack(
            C._len_torch_dispatch_stack,
            C._get_dispatch_stack_at,
            lambda: C._pop_torch_dispatch_stack(None),
            C._push_on_torch_dispatch_stack,
        ),
        "device_context": attribute(torch._GLOBAL_DEVICE_CONTEXT, "device_context"),
        "current_device": attribute(torch.utils._device, "CURRENT_DEVICE"),
    }

    def put_summary(name: str, value: bool) -> None:
        setattr(dispatch, name, value)
        if "compile_internals" in name:  # newer versions keep a copy of this one in C++
            getattr(dispatch, "set_is_in_mode_without_ignore_compile_internals", bool)(value)

    for name, value in vars(dispatch).items():
        if name.startswith("_is_in_") and isinstance(value, bool):
            getter = attribute(dispatch, name)[0]
            accessors[f"dispatch_modes{name}"] = getter, functools.partial(put_summary, name)
    return accessors


def named_flags(on_gpu: bool) -> Accessors:
    guards = []

    def set_inference_mode(enabled: bool) -> None:
        guards.append(C._InferenceMode(enabled))  # destroying a guard would undo it
        guards[-1].__enter__()

    def set_autocast_depth(depth: int) -> None:
        while (now := autocast_depth()) != depth:
            C.autocast_increment_nesting() if now < depth else C.autocast_decrement_nesting()
        C.clear_autocast_cache()  # which holds converted weights while the depth is above 0

    def autocast_depth() -> int:
        C.autocast_increment_nesting()
        return int(C.autocast_decrement_nesting())

    def set_default_tensor_type(name: str) -> None:
        dtype = C.get_default_dtype()
        C._set_default_tensor_type(f"torch{'.cuda' * (name == 'cuda')}.FloatTensor")
        C._set_default_dtype(dtype)

    accessors: Accessors = {
        "inference_mode": (C.is_inference_mode_enabled, set_inference_mode),
        "grad": (C.is_grad_enabled, C._set_grad_enabled),
        "forward_grad": (C._is_fwd_grad_enabled, C._set_fwd_grad_enabled),
        "backward_threads": (C._is_multithreading_enabled, C._set_multithreading_enabled),
        "anomaly": (C.is_anomaly_enabled, C.set_anomaly_enabled),
        "default_tensor_type": (C._get_default_device, set_default_tensor_type),
        "default_dtype": (C.get_default_dtype, C._set_default_dtype),
        "deterministic": (
            lambda: (
                C._get_deterministic_algorithms(),
                C._get_deterministic_algorithms_warn_only(),
            ),
            lambda value: C._set_deterministic_algorithms(value[0], warn_only=value[1]),
        ),
        "threads": (C.get_num_threads, C.set_num_threads),
        "autocast_cache": (C.is_autocast_cache_enabled, C.set_autocast_cache_enabled),
        "autocast_depth": (autocast_depth, set_autocast_depth),
        "folder": (os.getcwd, os.chdir),
        "import_path": (
            lambda: list(sys.path),
            lambda path: sys.path.__setitem__(slice(None), path),
        ),
    }
    for device in ("cpu", "cuda"):
        for name, get, put in (
            ("enabled", C.is_autocast_enabled, C.set_autocast_enabled),
            ("dtype", C.get_autocast_dtype, C.set_autocast_dtype),
        ):
            pair = functools.partial(get, device), functools.partial(put, device)
            accessors[f"autocast_{name}_{device}"] = pair
    for backend in ("flash", "mem_efficient", "math", "cudnn", "overrideable", "fa3"):
        if hasattr(C, getter := f"_get_{backend}_sdp_enabled"):
            accessors[getter] = getattr(C, getter), getattr(C, f"_set_sdp_use_{backend}")
    if on_gpu:
        accessors["stream"] = torch.cuda.current_stream, torch.cuda.set_stream
    return accessors


class Settings:
    def __init__(self, on_gpu: bool) -> None:
        with warnings.catch_warnings():  # some flags warn, once, that they are deprecated
            warnings.simplefilter("ignore")
            self.flags = Flags(mode_flags() | named_flags(on_gpu) | paired_flags())
            self.precision = Precision()
        self.holders = [self.flags, self.precision, Environment()]

    def full_precision(self) -> Layer:
        def off(value: Any) -> Any:
            return (False, *value[1:]) if isinstance(value, tuple) else False

        flags = {
            name: off(value)
            for name, value in self.flags.base.items()
            if any(part in name for part in INEXACT)
        }
        return {self.flags: flags, self.precision: self.precision.full()}

    def for_helpers(self, layer: Layer) -> Layer:
        """What `setup` and references get of a source's settings: no precision, mode or stream."""
        flags = {
            name: value
            for name, value in layer.get(self.flags, {}).items()
            if not any(part in name for part in (*INEXACT, "dispatch_modes", "stream"))
        }
        if modes := flags.get("function_modes"):
            default_device = torch.utils._device.DeviceContext
            flags["function_modes"] = [mode for mode in modes if type(mode) is default_device]
        return layer | {self.flags: flags, self.precision: {}}
