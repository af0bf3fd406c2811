"""Loads extensions, and has gpuexp build those that `load` and `load_inline` ask for.

Built by gpuexp, an extension launches on the stream that is captured, is cached by its contents,
and keeps its host code when only a kernel's body changes.
"""

from __future__ import annotations

import contextlib
import ctypes
import importlib.machinery
import importlib.util
import inspect
import json
import os
import re
import shlex
import subprocess
import tempfile
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from failures import CannotRun, DoesNotCompile
from user_files import FileLog

LINKED_ANYWAY = re.compile(r"-l(cudart|cuda|torch\w*|c10\w*)$")
error_takers: dict[Path, Callable[[], bytes | None]] = {}


def raise_launch_errors() -> None:
    """An extension has a CUDA runtime of its own, so only it knows of a launch that failed."""
    errors = [error for take_error in error_takers.values() if (error := take_error())]
    if errors:
        raise RuntimeError(errors[0].decode())


def load_extension(file: Path, package: str) -> types.ModuleType:
    # The file is not linked with PyTorch, whose folder may have any name, and nvcc uses a shell.
    ctypes.CDLL(torch._C.__file__, ctypes.RTLD_GLOBAL)
    take_error = ctypes.CDLL(str(file), os.RTLD_LAZY).gpuexp_take_error
    take_error.restype = ctypes.c_char_p
    error_takers[file] = take_error
    entry = re.search(rb"\0PyInit_(\w+)\0", file.read_bytes())
    if entry is None:
        return types.ModuleType(package)  # TORCH_LIBRARY has put its names under torch.ops
    loader = importlib.machinery.ExtensionFileLoader(f"{package}.{entry[1].decode()}", str(file))
    spec = importlib.machinery.ModuleSpec(loader.name, loader, origin=loader.path)
    module = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def nvcc_options(asked: dict[str, Any]) -> list[str]:
    """PyTorch gives its three lists of options to a shell, for nvcc, g++ and the linker."""
    device, host, linker = (
        shlex.split(" ".join(asked.get(f"extra_{kind}") or []))
        for kind in ("cuda_cflags", "cflags", "ldflags")
    )
    options = [f"-DTORCH_EXTENSION_NAME={asked['name']}", *device]
    for word in host:
        if not word.startswith("-std="):
            options.append(word if word.startswith(("-D", "-I")) else f"-Xcompiler={word}")
    for word in linker:
        if not LINKED_ANYWAY.match(word):
            options.append(
                re.sub("^(-f|-pthread)", r"-Xcompiler=\1", word.replace("-Wl,", "-Xlinker="))
            )
    return options


class Builder:
    def __init__(self, files: FileLog, on_gpu: bool) -> None:
        self.on_gpu = on_gpu
        self.files = files
        self.loaded: dict[str, types.ModuleType] = {}  # by file
        self.scratch: dict[str, Any] = {}  # by path

    def take_over(self, cpp_extension: Any) -> None:
        torchs_compile = cpp_extension._jit_compile

        def jit_compile(*arguments: Any, **named: Any) -> object:
            asked = inspect.signature(torchs_compile).bind(*arguments, **named).arguments
            has_cuda = asked["with_cuda"] or any(
                f.endswith(".cu") for f in map(str, asked["sources"])
            )
            if has_cuda and not self.on_gpu:
                raise CannotRun("needs a GPU: it builds a CUDA extension")
            if asked["is_standalone"] or not self.on_gpu:
                return torchs_compile(*arguments, **named)
            with self.scratch.pop(asked["build_directory"], contextlib.nullcontext()) as scratch:
                return self.load(asked, scratch)

        cpp_extension._jit_compile = jit_compile
        # By default, all solutions of one name write their sources into one folder.
        if self.on_gpu:
            cpp_extension._get_build_directory = self.new_folder

    def new_folder(self, *_: object, **__: object) -> str:
        folder = tempfile.TemporaryDirectory(suffix="-torch_extensions")
        self.scratch[folder.name] = folder
        return folder.name

    def load(self, asked: dict[str, Any], scratch: str | None) -> object:
        options = nvcc_options(asked)
        folders = [each[2:] for each in options if each.startswith("-I")]
        sources = sorted(
            map(os.path.abspath, asked["sources"]), key=lambda f: not f.endswith(".cu")
        )
        request = {
            "arch": "sm_{}{}".format(*torch.cuda.get_device_capability()),
            "sources": sources,
            "are_generated": os.path.dirname(sources[0]) == scratch,
            "includes": [*map(os.path.abspath, [*(asked["extra_include_paths"] or []), *folders])],
            "flags": [each for each in options if not each.startswith("-I")],
        }
        built = ask_gpuexp(request)
        for path in built["inputs"]:
            self.files.note(path)
        if built["error"]:
            raise DoesNotCompile(built["error"])
        file = built["module"]
        if file not in self.loaded:
            self.loaded[file] = load_extension(Path(file), f"gpuexp_extension_{len(self.loaded)}")
        return self.loaded[file] if asked["is_python_module"] else file


def ask_gpuexp(request: object) -> Any:
    program = f"/proc/{os.getppid()}/exe"
    done = subprocess.run(
        [program, "--build-extension", json.dumps(request)],
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout)
