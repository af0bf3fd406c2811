"""Finds the mutable objects that the user's modules hold, and makes a holder for each.

The search does not enter the libraries' own objects, such as a Triton kernel with its compiled
code, so all variants share those.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import gc
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from libraries import Attributes, Names
from state import MISSING, Dictionary, Holder, Values, are_identical
from user_files import is_users, is_users_class, is_users_code

CACHED_FUNCTION = type(functools.cache(len))
COLLECTIONS = (list, set, collections.deque, bytearray)
CONTAINERS = {dict, collections.OrderedDict, collections.defaultdict, *COLLECTIONS}
ATOMS = {int, float, str, bytes, bool, type(None)}


class UserAttributes(Attributes):
    def __init__(self, owner: Any, names: Names) -> None:
        self.names = names
        super().__init__(owner)

    def is_librarys_change(self, key: str, old: Any, new: Any) -> bool:
        # torch.compile keeps its compiled functions among the globals of the function's module.
        return key.startswith("_") and key not in self.names.used


class Collection(Holder):
    def __init__(self, items: Any) -> None:
        self.items = items
        super().__init__()

    def read(self) -> Values:
        return {"items": tuple(self.items)}

    def is_same(self, a: Any, b: Any) -> bool:
        return are_identical(a, b)

    def write(self, key: str, value: Any) -> None:
        self.items.clear()
        (self.items.update if isinstance(self.items, set) else self.items.extend)(value)


class Fields(Holder):
    """Attributes that are not in a __dict__: an object's slots, or a closure's variable."""

    def __init__(self, owner: object, names: list[str]) -> None:
        self.owner, self.names = owner, names
        super().__init__()

    def read(self) -> Values:
        values = {}
        for name in self.names:
            with contextlib.suppress(AttributeError, ValueError):  # the field is not set
                values[name] = object.__getattribute__(self.owner, name)
        return values

    def write(self, key: str, value: Any) -> None:
        if value is MISSING:
            object.__delattr__(self.owner, key)
        else:
            object.__setattr__(self.owner, key, value)


class TensorHeader(Holder):
    """Which memory a tensor views, and how. `Module.half()` changes that in place."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.tensor = tensor
        super().__init__()

    def read(self) -> Values:
        tensor = self.tensor
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            view = (tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride())
            values: Values = {"data": (view, tensor.data)}
            if tensor.is_leaf:
                values |= {"requires_grad": tensor.requires_grad, "grad": tensor.grad}
        return values

    def is_same(self, a: Any, b: Any) -> bool:
        return bool(a[0] == b[0]) if isinstance(a, tuple) else a is b

    def write(self, key: str, value: Any) -> None:
        if value is not MISSING:
            setattr(self.tensor, key, value[1] if key == "data" else value)


def is_plain_tensor(value: Any) -> bool:
    """Whether the value is a tensor whose elements are all in its own memory."""
    return (
        type(value) in (torch.Tensor, torch.nn.Parameter)
        and value.layout == torch.strided
        and not value.is_nested
        and not value._is_zerotensor()
        and not torch._is_functional_tensor(value)
        and torch._C._has_storage(value)
    )


def make_users_caches_unbounded() -> None:
    """An unbounded lru_cache is a plain dictionary, so each variant can have its own entries."""
    bounded: Any = functools.lru_cache

    @functools.wraps(bounded)
    def lru_cache(maxsize: Any = 128, typed: bool = False) -> Any:
        if maxsize == 0 or not is_users_code(sys._getframe(1).f_code):
            return bounded(maxsize, typed)
        return bounded(None, typed)(maxsize) if callable(maxsize) else bounded(None, typed)

    functools.lru_cache = lru_cache


class Found:
    """The results of searches. It keeps each object alive, so that the object's id stays valid."""

    def __init__(self) -> None:
        self.objects: dict[int, object] = {}
        self.holders: dict[int, Holder] = {}  # by the id of the object
        self.arrays: list[Any] = []  # tensors and NumPy arrays


class ObjectSearch:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.libraries_own: dict[int, object] = {}  # containers, by their ids
        self.modules_seen: set[str] = set()

    def search(self, roots: Iterable[object], found: Found, besides: Found | None = None) -> None:
        pending = list(roots)
        while pending:
            value = pending.pop()
            if type(value) in ATOMS or id(value) in found.objects:
                continue
            if besides is not None and id(value) in besides.objects:
                continue
            found.objects[id(value)] = value
            if type(value) is getattr(sys.modules.get("numpy"), "ndarray", None):
                found.arrays.append(value)
            elif holder := self.holder_for(value):
                found.holders[id(value)] = holder
                if isinstance(holder, TensorHeader):
                    found.arrays.append(value)
                elif isinstance(holder, UserAttributes):
                    pending += (v for k, v in holder.base.items() if not is_bookkeeping(k, v))
                else:
                    pending += holder.base.values()
            pending += parts_of(value)

    def holder_for(self, value: Any) -> Holder | None:
        kind = type(value)
        if issubclass(kind, types.ModuleType):
            file = vars(value).get("__file__") or next(iter(vars(value).get("__path__", ())), "<")
            return UserAttributes(value, self.names) if is_users(file) else None
        if issubclass(kind, type):
            return UserAttributes(value, self.names) if is_users_class(value) else None
        if issubclass(kind, (dict, *COLLECTIONS)):
            if self.is_librarys(value):
                return None
            return Dictionary(value) if issubclass(kind, dict) else Collection(value)
        if kind is types.CellType:
            return Fields(value, ["cell_contents"])
        if is_plain_tensor(value):
            return TensorHeader(value)
        slots = [
            name
            for base in filter(is_users_class, kind.__mro__)
            for name, field in vars(base).items()
            if isinstance(field, types.MemberDescriptorType)
        ]
        return Fields(value, slots) if slots else None

    def is_librarys(self, container: object) -> bool:
        """Whether a library's module holds the container too, as with `from sys import path`."""
        if len(sys.modules) != len(self.modules_seen):
            for name in sys.modules.keys() - self.modules_seen:
                attributes = getattr(sys.modules[name], "__dict__", {})
                if not is_users(attributes.get("__file__") or "<"):
                    containers = (v for v in attributes.values() if type(v) in CONTAINERS)
                    self.libraries_own |= {id(each): each for each in containers}
            self.modules_seen = set(sys.modules)
        return id(container) in self.libraries_own


def is_bookkeeping(name: str, value: object) -> bool:
    """Whether the attribute is Python's own, as __builtins__ is. A special method is not."""
    return name.startswith("__") and not isinstance(value, types.FunctionType)


def parts_of(value: Any) -> Iterator[object]:
    """The objects that `value` holds, besides those that its holder reads."""
    kind = type(value)
    if issubclass(kind, (tuple, frozenset)):
        yield from value
    elif kind is types.FunctionType and is_users_code(value.__code__):
        yield from (vars(value), value.__defaults__, value.__kwdefaults__, value.__closure__)
    elif kind in (types.FunctionType, staticmethod, classmethod):
        yield getattr(value, "__wrapped__", None)
    elif kind is types.MethodType:
        yield from (value.__self__, value.__func__)
    elif kind is functools.partial:
        yield from (value.func, value.args, value.keywords)
    elif kind is CACHED_FUNCTION:
        function = value.__wrapped__
        if isinstance(function, types.FunctionType) and is_users_code(function.__code__):
            yield function
            if value.cache_info().maxsize is None:
                yield from (each for each in gc.get_referents(value) if type(each) is dict)
    if issubclass(kind, (type, types.ModuleType)):
        return
    open_kinds = (torch.nn.Module, torch.Tensor, types.SimpleNamespace)
    if issubclass(kind, open_kinds) or is_users_class(kind):
        yield from (kind, getattr(value, "__dict__", None))
