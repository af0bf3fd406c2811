"""A worker process for points with Python in them: worker.py LIBRARY PROGRAM_DIRECTORY.

LIBRARY is gpuexp's own worker. It runs on this thread, and calls back with the requests that
src/backend/python/expression.cpp makes; most name a method of `Point`.
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib
import json
import os
import sys
import threading
from typing import TYPE_CHECKING, Any

sys.dont_write_bytecode, WRITES_NO_BYTECODE = True, sys.dont_write_bytecode  # none in this folder
from failures import failure_of  # noqa: E402
from user_files import RUNTIME  # noqa: E402

sys.dont_write_bytecode = WRITES_NO_BYTECODE

if TYPE_CHECKING:
    from point import Point, Session

CHANNEL = 3  # to the supervisor


def import_runtime() -> Any:
    """Imports the modules that need PyTorch, and frees their names for the user's modules."""
    for name in ["torch", *os.environ.pop("GPUEXP_IMPORT_AHEAD", "").split()]:
        importlib.import_module(name)
    sys.dont_write_bytecode = True
    sys.path.insert(0, RUNTIME)
    try:
        module = importlib.import_module("point")
    finally:
        sys.path.remove(RUNTIME)
        sys.dont_write_bytecode = WRITES_NO_BYTECODE
    for file in os.listdir(RUNTIME):
        if (name := file.removesuffix(".py")) in sys.modules:
            own = sys.modules.pop(name)
            own.__name__ = f"gpuexp_{name}"
            sys.modules[own.__name__] = own
    return module


class Server:
    def __init__(self) -> None:
        self.runtime: Any = None
        self.session: Session | None = None
        self.point: Point | None = None
        self.reply = ctypes.create_string_buffer(0)
        self.importing = threading.Thread(target=self.import_quietly, daemon=True)
        self.importing.start()  # while the device opens and the supervisor compiles

    def import_quietly(self) -> None:
        with contextlib.suppress(Exception):  # the first request meets the exception again
            self.runtime = import_runtime()

    def answer(self, request: bytes) -> int | None:
        reply: object
        try:
            if request.isdigit() and self.point is not None:
                self.point.call_directly(int(request))
                return None
            reply = {"value": self.handle(*json.loads(request))}
        except BaseException as error:
            reply = failure_of(error)
        self.reply = ctypes.create_string_buffer(json.dumps(reply).encode())
        return ctypes.addressof(self.reply)

    def handle(self, method: str, *arguments: Any) -> object:
        if method == "files":
            return list(self.session.files.paths) if self.session else []
        if method == "triton_kernel":
            return self.session.triton_kernels.files_of(*arguments) if self.session else None
        if method == "reset":
            if self.session is not None and self.point is not None:
                self.point = None
                self.session.end_point()
            return None
        if self.session is None:
            self.importing.join()
            self.runtime = self.runtime or import_runtime()
            self.session = self.runtime.Session(arguments[0]["on_gpu"])
        self.point = self.point or self.runtime.Point(self.session)
        return getattr(self.point, method)(*arguments)


def main(library: str, program_directory: str) -> None:
    del sys.path[0]  # this folder
    os.set_inheritable(CHANNEL, False)
    gc.set_threshold(100_000)  # by default, importing PyTorch spends half a second collecting
    # Its helper processes would outlive this one, and keep the cores busy during the rounds.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    for name in ("PYTORCH_ALLOC_CONF", "PYTORCH_CUDA_ALLOC_CONF"):  # some rule out pools
        os.environ.pop(name, None)
    worker = ctypes.CDLL(library, ctypes.RTLD_GLOBAL)  # users' libraries call back into it
    answer = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(Server().answer)
    worker.gpuexp_serve(answer, os.fsencode(program_directory))


if __name__ == "__main__":
    main(*sys.argv[1:])
