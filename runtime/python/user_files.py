"""Tells the user's files from the libraries', and logs which of them the user's code looks at."""

from __future__ import annotations

import functools
import importlib.machinery
import os
import re
import sys
import types
from typing import Any

EXPRESSION = "<expression>"  # the file name of an expression's code
RUNTIME = os.path.dirname(__file__) + "/"
WORKER = sys.argv[0]  # unlike RUNTIME, this path may hold a link
CACHES_AND_PACKAGES = r"-packages(/|$)|/torchinductor_|torch_extensions/|/__pycache__/"
IMPORT_SYSTEM = ("<frozen", "/importlib/", RUNTIME)
# These modules open files on their caller's behalf.
FILE_READERS = (
    *IMPORT_SYSTEM,
    "/pathlib",
    "/numpy/",
    "/torch/serialization",
    "/cpp_ext",
    "/_cpp_extension",
)


@functools.cache
def is_users(file: str) -> bool:
    """Whether the path is the user's own, and not Python's, a package's or a cache's."""
    others = (
        sys.prefix + "/lib",
        sys.base_prefix + "/lib",
        RUNTIME,
        WORKER,
        "<",
        "/proc/",
        "/sys/",
        "/dev/",
    )
    return not file.startswith(others) and not re.search(CACHES_AND_PACKAGES, file)


def is_users_code(code: types.CodeType) -> bool:
    return code.co_filename == EXPRESSION or is_users(code.co_filename)


def is_users_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    file = getattr(module, "__dict__", {}).get("__file__")
    return isinstance(file, str) and is_users(file)


def first_caller(besides: tuple[str, ...]) -> str:
    """The file of the innermost frame whose name contains none of `besides`."""
    frame: types.FrameType | None = sys._getframe()
    while frame is not None and any(part in frame.f_code.co_filename for part in besides):
        frame = frame.f_back
    file = frame.f_code.co_filename if frame is not None else "<none>"
    return "expression" if file == EXPRESSION else file


class FileLog:
    """The user's paths that the user's code reads, or that its imports look for."""

    def __init__(self) -> None:
        self.paths: dict[str, None] = {}  # an ordered set
        sys.meta_path.insert(0, self)
        sys.addaudithook(self.audit)

    def note(self, path: str) -> None:
        if is_users(path := os.path.abspath(path)):
            self.paths[path] = None

    def find_spec(self, name: str, folders: Any, target: object = None) -> None:
        if not is_users(first_caller(besides=IMPORT_SYSTEM)):
            return
        for folder in folders or sys.path:
            stem = os.path.join(folder, name.rpartition(".")[2])
            for ending in ("", "/__init__.py", *importlib.machinery.all_suffixes()):
                self.note(stem + ending)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int) or arguments[2] & os.O_ACCMODE:
            return
        if is_users(first_caller(besides=FILE_READERS)):
            self.note(os.fsdecode(arguments[0]))
