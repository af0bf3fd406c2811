"""Runs each of the user's sources once: a Python file, or a compiled extension."""

from __future__ import annotations

import sys
import types
from pathlib import Path
from typing import Any

from extensions import load_extension
from isolation import Isolation
from state import Layer, values_in
from torch_setup import FIXED_SEED, seed_generators


class Source:
    def __init__(self, module: types.ModuleType, changes: Layer) -> None:
        self.module = module
        self.changes = changes  # what importing it changed

    def names(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self.module).items() if not k.startswith("__")}


class Sources:
    def __init__(self, isolation: Isolation, on_gpu: bool) -> None:
        self.isolation = isolation
        self.on_gpu = on_gpu
        self.loaded = {"": Source(types.ModuleType("none"), {})}  # by file

    def load(self, file: str) -> Source:
        if file not in self.loaded:
            run = self.run_script if file.lower().endswith(".py") else load_extension
            seed_generators(FIXED_SEED, self.on_gpu)
            try:
                module = run(Path(file), f"gpuexp_source_{len(self.loaded)}")
            finally:
                changes = self.isolation.state.leave()
            self.isolation.adopt(*values_in(changes))
            self.loaded[file] = Source(module, changes)
        return self.loaded[file]

    def run_script(self, file: Path, name: str) -> types.ModuleType:
        sys.path.insert(0, str(file.parent))
        sys.dont_write_bytecode = True  # a cached module can miss an edit within its second
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = str(file)
        code = compile(file.read_bytes(), file, "exec", dont_inherit=True)
        self.isolation.libraries.note_code(code)
        exec(code, vars(module))
        self.isolation.adopt(module)
        return module
