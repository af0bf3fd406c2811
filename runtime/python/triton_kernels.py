"""Finds the code of Triton's kernels, and the user's line in Triton's errors."""

from __future__ import annotations

import linecache
import weakref
from typing import Any

from user_files import is_users


class TritonKernels:
    def __init__(self) -> None:
        self.compiled: list[tuple[weakref.ref[Any], dict[str, str]]] = []  # each with its files

    def watch(self, compiler: Any) -> None:
        """Takes Triton's module `compiler`, and notes each kernel that it makes from now on."""
        tritons_init = compiler.CompiledKernel.__init__

        def init(kernel: Any, source: Any, metadata_group: dict[str, str], *rest: Any) -> None:
            tritons_init(kernel, source, metadata_group, *rest)
            files = {name.rpartition(".")[2]: str(path) for name, path in metadata_group.items()}
            self.compiled.append((weakref.ref(kernel), files))

        compiler.CompiledKernel.__init__ = init

    def files_of(self, function: int) -> dict[str, str] | None:
        """Gives the files that were compiled for a CUfunction, by their extensions."""
        found = (files for kernel, files in self.compiled if handle_of(kernel()) == function)
        return next((files for files in found if {"cubin", "ptx"} <= files.keys()), None)


def handle_of(kernel: Any) -> int | None:
    return getattr(kernel, "function", None)


def explain_compilation_error(error: Any) -> tuple[list[tuple[str, int]], str]:
    """Gives the user's places, from the outermost, and the innermost reason.

    Triton's error holds a function's text and a node in it. Its cause is the error in the function
    that the node calls.
    """
    places, reason, line = [], "", ""
    while error is not None:
        if not hasattr(error, "error_message"):
            reason = reason or f"{type(error).__name__}: {error}"
            break
        reason = error.error_message or ""
        if error.src and hasattr(error.node, "lineno"):
            lines = [each.strip() for each in error.src.strip().splitlines()]
            for file, start in find_in_users_files(lines):
                places.append((file, start + error.node.lineno))
                line = lines[error.node.lineno - 1]
        error = error.__cause__
    return places, f"{reason or 'this fails at compile time'}\n{line}"


def find_in_users_files(lines: list[str]) -> list[tuple[str, int]]:
    """Gives the file that has these lines, if one does, and the number of lines before them."""
    for file in filter(is_users, list(linecache.cache)):  # Triton has read its kernels' files
        text = [each.strip() for each in linecache.getlines(file)]
        for start in range(len(text)):
            if text[start : start + len(lines)] == lines:
                return [(file, start)]
    return []
