"""Watches the attributes of the libraries' modules and classes, so that a patch can be undone.

Libraries also change their own attributes as they initialise, and those changes must stay. A change
is a patch if the user's code names the attribute as one that it assigns, or if the change replaces
a function or a class.
"""

from __future__ import annotations

import dis
import sys
import types
from collections.abc import Iterable
from typing import Any

import torch
from settings import Config, is_config
from state import MISSING, Dictionary, Holder, Layer, State, Values
from user_files import is_users, is_users_class

# PyTorch's operations are reached through these modules, even by code that does not name them.
# Its other thousand modules would take too long to compare, so each is watched once it is named.
ALWAYS_WATCHED = (
    "builtins",
    "torch",
    "torch._C._nn",
    "torch.fft",
    "torch.functional",
    "torch.linalg",
    "torch.nn",
    "torch.nn.functional",
    "torch.special",
)
IMMUTABLE_TYPE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE


class Names:
    """The names in all the user's code so far. A string counts, as `setattr` takes one."""

    def __init__(self) -> None:
        self.used = {"torch"}
        self.assigned: set[str] = set()  # as attributes

    def add(self, code: types.CodeType) -> None:
        self.used.update(part for name in code.co_names for part in name.split("."))
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                self.add(constant)
            for text in constant if isinstance(constant, tuple) else [constant]:
                if isinstance(text, str):
                    self.used.update(text.split("."))
                    self.assigned.update(text.split("."))
        for instruction in dis.get_instructions(code):
            if instruction.opname in ("STORE_ATTR", "DELETE_ATTR"):
                self.assigned.add(instruction.argval)


class Attributes(Holder):
    """The attributes of a module or a class."""

    def __init__(self, owner: Any) -> None:
        self.owner = owner
        super().__init__()

    def read(self) -> Values:
        values: Values = vars(self.owner).copy()
        return values

    def write(self, key: str, value: Any) -> None:
        if isinstance(self.owner, type):
            # A metaclass's own __setattr__ may refuse, as an enumeration's does.
            if value is MISSING:
                type.__delattr__(self.owner, key)
            else:
                type.__setattr__(self.owner, key, value)
        elif value is MISSING:
            del vars(self.owner)[key]
        else:
            vars(self.owner)[key] = value


class LibraryAttributes(Attributes):
    def __init__(self, owner: Any, names: Names) -> None:
        self.names = names
        super().__init__(owner)

    def original(self, key: str) -> Any:
        """The attribute without any patch. A class may inherit it."""
        inherited = (vars(base) for base in getattr(type_or_none(self.owner), "__mro__", ())[1:])
        return next((each[key] for each in (self.base, *inherited) if key in each), MISSING)

    def is_librarys_change(self, key: str, old: Any, new: Any) -> bool:
        if old is MISSING and isinstance(new, types.ModuleType):
            return True  # importing a submodule binds it in its package
        if key in self.names.assigned:
            return False
        if isinstance(new, types.FunctionType) and "/torch/_dynamo/" in new.__code__.co_filename:
            return True  # torch.compile wraps some of PyTorch's functions when it first runs
        original = self.original(key)
        return not callable(original) and not hasattr(type(original), "__get__")


def type_or_none(value: object) -> type | None:
    """Unlike isinstance, this reads no attribute of the value, which a lazy proxy would act on."""
    kind: Any = value
    return kind if issubclass(type(value), type) else None


class Hooks(Dictionary):
    """One of the dictionaries in which PyTorch keeps the hooks that apply to every nn.Module."""


class Libraries:
    def __init__(self, state: State, names: Names) -> None:
        self.state = state
        self.names = names
        self.watched: set[int] = set()  # the ids of modules and classes
        self.seen: set[str] = set()  # the names of modules
        self.unnamed: dict[str, list[str]] = {}  # modules not yet watched, with their names' parts
        for name, value in vars(torch.nn.modules.module).items():
            if name.startswith("_global_") and isinstance(value, dict):
                state.library_holders.append(Hooks(value))
        self.note_imports(watch_all=False)
        self.watch(ALWAYS_WATCHED)

    def note_code(self, code: types.CodeType) -> None:
        """Watches the modules that the user's `code` names, before it runs."""
        known = len(self.names.used)
        self.names.add(code)
        if len(self.names.used) > known:
            self.watch_named(list(self.unnamed))

    def note_imports(self, watch_all: bool) -> None:
        new = sorted(sys.modules.keys() - self.seen)
        self.seen.update(new)
        self.unnamed |= {name: name.split(".") for name in new}
        self.watch_named(new)
        for name in new:
            is_public = "._" not in name and name.split(".")[0] not in sys.stdlib_module_names
            if (watch_all and is_public) or is_config(sys.modules.get(name)):
                self.watch([name])

    def watch_named(self, modules: list[str]) -> None:
        self.watch([name for name in modules if self.names.used.issuperset(self.unnamed[name])])

    def watch(self, modules: Iterable[str]) -> None:
        for name in modules:
            self.unnamed.pop(name, None)
            module = sys.modules.get(name)
            if not isinstance(module, types.ModuleType) or id(module) in self.watched:
                continue
            if isinstance(file := vars(module).get("__file__"), str) and is_users(file):
                continue
            self.watched.add(id(module))
            if is_config(module):
                self.state.library_holders.append(Config(module))
                continue
            self.state.library_holders.append(LibraryAttributes(module, self.names))
            for value in list(vars(module).values()):
                for kind in getattr(type_or_none(value), "__mro__", ()):
                    self.watch_class(kind)

    def watch_class(self, kind: type) -> None:
        if id(kind) in self.watched or kind.__flags__ & IMMUTABLE_TYPE or is_users_class(kind):
            return
        self.watched.add(id(kind))
        self.state.library_holders.append(LibraryAttributes(kind, self.names))


def without_patches(layer: Layer) -> Layer:
    """The layer without its replacements of libraries' attributes. Added attributes stay."""
    kept: Layer = {}
    for holder, changes in layer.items():
        if isinstance(holder, LibraryAttributes):
            kept[holder] = {k: v for k, v in changes.items() if holder.original(k) is MISSING}
        elif not isinstance(holder, Hooks):
            kept[holder] = changes
    return kept
