"""Sorts out what each import changes, so that it does not matter who imports a module first.

- What PyTorch and the standard library change as they import their own modules is permanent.
- A module of the user's is run once. It is in sys.modules only for those who have imported it, and
  each of them gets the changes that running it made.
  So two folders may also have modules of the same name.
- An installed package is treated in that way too, if importing it changes anything outside it.
"""

from __future__ import annotations

import contextlib
import importlib.util
import os
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from libraries import Attributes, Libraries
from state import MISSING, Holder, Layer, State, Values, merged, snapshot
from user_files import IMPORT_SYSTEM, first_caller, is_users

TORCH_FOLDER = os.path.dirname(torch.__file__) + "/"


class PrivateModules(Holder):
    """The entries of sys.modules that only their importers see."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        super().__init__()

    def read(self) -> Values:
        return {name: sys.modules[name] for name in self.names if name in sys.modules}

    def write(self, key: str, value: Any) -> None:
        if value is MISSING:
            del sys.modules[key]
        else:
            sys.modules[key] = value


def users_file_for(name: str) -> str | None:
    """The file, or for a namespace package the folder, if the module is the user's."""
    try:
        spec = importlib.util.find_spec(name)
    except (ModuleNotFoundError, ValueError):
        return None
    if spec is None:
        return None
    file = (
        spec.origin if spec.has_location else next(iter(spec.submodule_search_locations or ()), "")
    )
    return file if file and is_users(file) else None


class Imports:
    def __init__(self, state: State, libraries: Libraries, adopt: Callable[[object], None]) -> None:
        self.state = state
        self.libraries = libraries
        self.adopt = adopt  # is given each module of the user's once it has run
        self.private_modules = PrivateModules()
        state.library_holders.append(self.private_modules)
        self.module_changes: dict[tuple[str, str], Layer] = {}  # by name and file
        self.package_changes: dict[str, Layer] = {}
        self.importing = ""  # the installed package that is being imported
        self.adapters: dict[str, Callable[[Any], None]] = {}
        # Every import of a module that is not in sys.modules goes through this function.
        bootstrap: Any = sys.modules["_frozen_importlib"]
        self.pythons_load = bootstrap._find_and_load
        bootstrap._find_and_load = self.load

    def after_import(self, name: str, adapt: Callable[[Any], None]) -> None:
        """Lets `adapt` change a library's module, for everyone, before anyone uses it."""
        if name in sys.modules:
            self.load_permanently(lambda: adapt(sys.modules[name]))
        else:
            self.adapters[name] = adapt

    def load(self, name: str, *rest: Any) -> Any:
        def run() -> Any:
            is_new = name not in sys.modules
            module = self.pythons_load(name, *rest)
            if is_new and name in self.adapters:
                self.adapters[name](module)
            return module

        package = name.partition(".")[0]
        if package in self.package_changes and package not in sys.modules:
            self.state.apply(self.package_changes[package])
        is_main_thread = threading.current_thread() is threading.main_thread()
        if self.importing == "torch" or name in sys.modules or not is_main_thread:
            return run()
        is_for_torch = package == "torch" or (
            first_caller(besides=IMPORT_SYSTEM).startswith(TORCH_FOLDER)
            and name not in self.private_modules.names
        )
        if is_for_torch:
            return self.load_permanently(run)
        if self.importing == package:
            return run()
        if not self.importing and package != "triton" and (file := users_file_for(name)):
            return run() if name in sys.modules else self.load_users(name, file, run)
        if package in sys.stdlib_module_names:
            return run() if self.importing else self.load_permanently(run)
        return self.load_package(package, run)

    @contextlib.contextmanager
    def inside(self, package: str) -> Iterator[None]:
        outer, self.importing = self.importing, package
        try:
            yield
        finally:
            self.importing = outer

    def load_permanently(self, run: Callable[[], Any]) -> Any:
        if self.importing:
            self.libraries.note_imports(watch_all=True)
        before = snapshot(self.state.library_holders)
        try:
            with self.inside("torch"):
                return run()
        finally:
            for holder, values in before.items():
                self.state.make_permanent(holder, holder.changes_since(values))
            self.libraries.note_imports(watch_all=False)

    def load_package(self, package: str, run: Callable[[], Any]) -> Any:
        before = snapshot(self.state.library_holders)
        with self.inside(package):
            module = run()
        for holder in self.state.library_holders:
            if holder not in before and isinstance(holder, Attributes):  # it was still being filled
                self.state.make_permanent(holder, holder.changes_since(holder.base))
        self.libraries.note_imports(watch_all=True)
        changes = self.changes_since(before, self.state.library_holders)
        if changes or package in self.package_changes:
            modules = {k: v for k, v in sys.modules.items() if k.partition(".")[0] == package}
            self.private_modules.names.update(modules)
            earlier = self.package_changes.get(package, {})
            self.package_changes[package] = merged(
                earlier, changes, {self.private_modules: modules}
            )
        return module

    def load_users(self, name: str, file: str, run: Callable[[], Any]) -> Any:
        if (name, file) in self.module_changes:
            self.state.apply(self.module_changes[name, file])
            return sys.modules[name]
        self.private_modules.names.add(name)
        before = snapshot(self.state.holders())
        if file.endswith(".py"):
            self.libraries.note_code(
                compile(Path(file).read_bytes(), file, "exec", dont_inherit=True)
            )
        module = run()
        self.adopt(module)
        self.module_changes[name, file] = self.changes_since(before, self.state.holders())
        return module

    def changes_since(self, before: dict[Holder, Values], holders: list[Holder]) -> Layer:
        layer: Layer = {}
        for holder in holders:
            changes = self.state.users_changes(holder, before.get(holder, holder.base))
            # A nested import of PyTorch's has made its own changes permanent already.
            kept = {k: v for k, v in changes.items() if v is not holder.base.get(k, MISSING)}
            if kept:
                layer[holder] = kept
        return layer
