"""A worker process for points with Python in them: worker.py LIBRARY PROGRAM_DIRECTORY.

LIBRARY is gpuexp's own worker. It runs on this thread, and calls back with the requests that
src/backend/python/expression.cpp makes; each names a method of `Point`.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import gc
import importlib.machinery
import importlib.util
import json
import os
import re
import signal
import sys
import threading
import traceback
import types
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import torch

Json = dict[str, Any]

CHANNEL = 3  # to the supervisor
PER_THREAD_STREAM = 2  # cudaStreamPerThread, where gpuexp does all its work
EXPRESSION = "<expression>"
CACHES_AND_PACKAGES = r"-packages(/|$)|/torchinductor_|/torch_extensions/|/__pycache__/"
# These modules open files on their caller's behalf.
FILE_READERS = (
    "<frozen",
    "/pathlib",
    "/importlib/",
    "/numpy/",
    "/torch/serialization",
    "/cpp_ext",
    "/_cpp_extension",
)
DTYPES = {"float": "float32", "fp8_e4m3": "float8_e4m3fn", "fp8_e5m2": "float8_e5m2"}


class Wrong(Exception):
    """A returned value does not fit its buffer."""


class OutOfTime(BaseException):
    """Users' `except Exception` lets it pass."""


def import_torch() -> None:
    global torch
    import torch


def dtype_of(name: str) -> torch.dtype:
    return getattr(torch, DTYPES.get(name, name))


def bytes_at(address: int, size: int, on_gpu: bool) -> torch.Tensor:
    """A tensor over memory that it does not own."""
    if not on_gpu:
        return torch.frombuffer((ctypes.c_char * size).from_address(address), dtype=torch.uint8)
    array = {"shape": (size,), "typestr": "|u1", "data": (address, False), "version": 2}
    return torch.as_tensor(types.SimpleNamespace(__cuda_array_interface__=array), device="cuda")


def alias_of(tensor: torch.Tensor) -> torch.Tensor:
    """The same elements, without keeping PyTorch from using their memory again."""
    storage = tensor.untyped_storage()
    whole = bytes_at(storage.data_ptr(), storage.nbytes(), on_gpu=True).view(tensor.dtype)
    return whole.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def is_users(file: str) -> bool:
    """Whether the path is the user's own, and not Python's, a package's or a cache's."""
    others = (
        sys.prefix + "/lib",
        sys.base_prefix + "/lib",
        __file__,
        "<",
        "/proc/",
        "/sys/",
        "/dev/",
    )
    return not file.startswith(others) and not re.search(CACHES_AND_PACKAGES, file)


class FileLog:
    """The users' paths that their code reads, or that their imports look for."""

    def __init__(self) -> None:
        self.paths: dict[str, None] = {}  # an ordered set
        sys.meta_path.insert(0, self)
        sys.addaudithook(self.audit)

    def note(self, path: str) -> None:
        if is_users(path := os.path.abspath(path)):
            self.paths[path] = None

    def find_spec(self, name: str, folders: Any, target: object = None) -> None:
        if not is_users(first_caller(besides=("<frozen", importlib.__file__, __file__))):
            return
        for folder in folders or sys.path:
            stem = os.path.join(folder, name.rpartition(".")[2])
            for ending in ("", "/__init__.py", *importlib.machinery.all_suffixes()):
                self.note(stem + ending)

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int) or arguments[2] & os.O_ACCMODE:
            return
        if is_users(first_caller(besides=(*FILE_READERS, __file__))):
            self.note(os.fsdecode(arguments[0]))


def first_caller(besides: tuple[str, ...]) -> str:
    """The file of the innermost frame whose name has none of those parts."""
    frame: types.FrameType | None = sys._getframe()
    while frame is not None and any(part in frame.f_code.co_filename for part in besides):
        frame = frame.f_back
    file = frame.f_code.co_filename if frame is not None else "<none>"
    return "expression" if file == EXPRESSION else file


class Sources:
    """Users' files, each of which is run once."""

    def __init__(self) -> None:
        self.modules: dict[str, types.ModuleType] = {}
        self.folder: Path | None = None

    def names_in(self, file: str) -> Json:
        if file not in self.modules:
            load = self.run_script if is_script(file) else self.load_extension
            self.modules[file] = load(Path(file), f"gpuexp_source_{len(self.modules)}")
        return {k: v for k, v in vars(self.modules[file]).items() if not k.startswith("__")}

    def run_script(self, file: Path, name: str) -> types.ModuleType:
        self.import_from(file.parent)
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = str(file)
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
        return module

    def import_from(self, folder: Path) -> None:
        """Another folder, or revision, may have other modules of the same names."""
        if self.folder is not None and self.folder != folder:
            sys.path.remove(str(self.folder))
            for name, module in list(sys.modules.items()):
                file = getattr(module, "__dict__", {}).get("__file__") or ""
                if file.startswith(tuple(f"{self.folder / name.split('.')[0]}{c}" for c in "./")):
                    del sys.modules[name]
        if self.folder != folder:
            sys.path.insert(0, str(folder))
            sys.dont_write_bytecode = True  # a cached module can miss an edit within its second
        self.folder = folder

    def load_extension(self, file: Path, package: str) -> types.ModuleType:
        # It is not linked with PyTorch, whose folder may have any name, and nvcc uses a shell.
        ctypes.CDLL(torch._C.__file__, ctypes.RTLD_GLOBAL)
        take_error = ctypes.CDLL(str(file), os.RTLD_LAZY).gpuexp_take_error
        take_error.restype = ctypes.c_char_p
        module = types.ModuleType(package)  # TORCH_LIBRARY has put its names under torch.ops
        if entry := re.search(rb"\0PyInit_(\w+)\0", file.read_bytes()):
            loader = importlib.machinery.ExtensionFileLoader(
                f"{package}.{entry[1].decode()}", str(file)
            )
            spec = importlib.machinery.ModuleSpec(loader.name, loader, origin=loader.path)
            module = importlib.util.module_from_spec(spec)
            loader.exec_module(module)
        vars(module)["__take_error__"] = take_error
        return module

    def raise_launch_errors(self, file: str) -> None:
        """An extension has a CUDA runtime of its own, so only it knows of a launch that failed."""
        if file and not is_script(file) and (error := self.modules[file].__take_error__()):
            raise RuntimeError(error.decode())


def is_script(file: str) -> bool:
    return file.lower().endswith(".py")


@functools.cache  # torch.compile knows a lambda by its code
def compiled(text: str) -> types.CodeType:
    return compile(f"({text}\n)", EXPRESSION, "eval", dont_inherit=True)


class Expression:
    def __init__(self, call: Json, names: Json, on_gpu: bool) -> None:
        def tensor_of(buffer: Json) -> torch.Tensor:
            dtype, shape = dtype_of(buffer["type"]), torch.Size(buffer["shape"])
            whole = bytes_at(buffer["address"], shape.numel() * dtype.itemsize, on_gpu)
            return whole.view(dtype).view(shape)

        self.call = call
        self.code = compiled(call["text"])
        self.buffers = {buffer["name"]: tensor_of(buffer) for buffer in call["buffers"]}
        self.targets = {buffer["name"]: tensor_of(buffer) for buffer in call["returns"]}
        dtypes = {name: dtype_of(word) for name, word in call["types"].items()}
        self.scope = {"torch": torch} | names | call["params"] | dtypes | self.buffers
        self.values: list[torch.Tensor] = []  # of the latest run, one for each target
        self.captured = False  # whether that run was
        self.bracketed: list[list[torch.Tensor] | None] = []  # each bracket's, if it is a graph

    def run(self) -> None:
        self.values = []  # so that every run of a loop gets the same memory
        value = eval(self.code, self.scope)
        if not self.targets:
            return
        values = list(value) if isinstance(value, (tuple, list)) else [value]
        if len(values) != len(self.targets):
            raise Wrong(f"returns {len(values)} values, but `returns` names {len(self.targets)}")
        for name, each in zip(self.targets, values, strict=True):
            self.refuse_misfit(name, each)
        self.values = values

    def refuse_misfit(self, name: str, value: object) -> None:
        target = self.targets[name]
        if not isinstance(value, torch.Tensor):
            what = "None" if value is None else f"a {type(value).__name__}"
            hint = "; if it writes there itself, leave out `returns`" * (name in self.buffers)
            raise Wrong(f"returns {what}, not a tensor for {name}{hint}")
        flat = target.dim() == 1 and value.numel() == target.numel()
        if not flat and value.squeeze().shape != target.squeeze().shape:
            raise Wrong(f"returns shape {list(value.shape)}, but {name} has {list(target.shape)}")
        if self.call["converts"]:
            fits = torch.can_cast(value.dtype, target.dtype)
        else:
            as_bytes = value.dtype == torch.bool and target.dtype in (torch.int8, torch.uint8)
            fits = value.dtype == target.dtype or as_bytes
            if value.device != target.device:
                raise Wrong(f"returns a tensor on {value.device}, but {name} is on {target.device}")
        if not fits:
            raise Wrong(f"returns {value.dtype}, but {name} is {target.dtype}")

    def copy_from_targets(self, values: list[torch.Tensor]) -> None:
        """So that what a run leaves unwritten in its value shows, as it would in the buffer."""
        given = {buffer.data_ptr() for buffer in self.buffers.values()}
        for target, value in zip(self.targets.values(), values, strict=True):
            if value.untyped_storage().data_ptr() not in given and 0 not in value.stride():
                value.copy_(target.view(value.shape))

    def copy_to_targets(self, values: list[torch.Tensor]) -> None:
        given = {target.data_ptr() for target in self.targets.values()}
        values = [v.clone() if v.untyped_storage().data_ptr() in given else v for v in values]
        for target, value in zip(self.targets.values(), values, strict=True):
            target.view(value.shape).copy_(value.detach())


class Point:
    """The expressions of one point, by the numbers that `load` gives them."""

    def __init__(self, sources: Sources, on_gpu: bool) -> None:
        self.sources = sources
        self.on_gpu = on_gpu
        self.expressions: list[Expression] = []
        # A graph goes on using what was allocated while it was captured, so nothing else may.
        self.pool = torch.cuda.MemPool() if on_gpu else None

    def load(self, call: Json) -> int:
        with time_limit(call["limit_s"]):
            names = self.sources.names_in(call["source"]) if call["source"] else {}
        self.expressions.append(Expression(call, names, self.on_gpu))
        return len(self.expressions) - 1

    def run(self, number: int) -> None:
        expression = self.expressions[number]
        expression.captured = is_capturing(self.on_gpu)
        specialise_every_shape()
        with contextlib.ExitStack() as stack:
            stack.enter_context(time_limit(expression.call["limit_s"]))
            if expression.captured:
                stack.enter_context(torch.cuda.use_mem_pool(self.pool))
            expression.run()
        self.sources.raise_launch_errors(expression.call["source"])

    def note_values(self, number: int) -> int:
        """Numbers what the latest run returns: for a graph, that is the same memory every time."""
        expression = self.expressions[number]
        expression.bracketed.append(None)
        if expression.captured:
            expression.bracketed[-1] = [alias_of(value) for value in expression.values]
            expression.values = []
        return len(expression.bracketed) - 1

    def before_check(self, number: int, bracket: int) -> None:
        """Takes away what rivals and earlier runs left where the graph keeps its temporaries."""
        expression = self.expressions[number]
        if (values := expression.bracketed[bracket]) is None:
            return
        for block in self.blocks():
            if block["state"] == "inactive":
                bytes_at(block["address"], block["size"], on_gpu=True).fill_(0xFF)  # NaN
        expression.copy_from_targets(values)

    def after_check(self, number: int, bracket: int) -> None:
        expression = self.expressions[number]
        expression.copy_to_targets(expression.bracketed[bracket] or expression.values)
        expression.values = []

    def memory(self) -> list[tuple[int, int]]:
        return [(block["address"], block["size"]) for block in self.blocks()]

    def blocks(self) -> Iterator[Json]:
        """All that a graph may touch besides the buffers: the pool, and tensors that live on."""
        for segment in torch.cuda.memory_snapshot():
            in_pool = self.pool is not None and segment["segment_pool_id"] == self.pool.id
            for block in segment["blocks"]:
                if in_pool or block["state"] == "active_allocated":
                    yield block


def is_capturing(on_gpu: bool) -> bool:
    return on_gpu and torch.cuda.is_current_stream_capturing()


def specialise_every_shape() -> None:
    """Otherwise torch.compile makes slower code for a second shape, and none for a ninth."""
    if dynamo := sys.modules.get("torch._dynamo"):
        dynamo.config.automatic_dynamic_shapes = False
        dynamo.config.cache_size_limit = dynamo.config.accumulated_cache_size_limit = 1 << 20


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Finds the line where Python hangs. The supervisor ends any other hang a little later."""

    def stop(*_: object) -> None:
        raise OutOfTime(f"still running after {seconds:.3g} s; if it needs longer, raise `timeout`")

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


@functools.cache
def set_up_torch(on_gpu: bool) -> None:
    import_torch()
    torch.autograd.set_multithreading_enabled(False)  # another thread has another stream
    if on_gpu:
        torch.cuda.set_stream(torch.cuda.ExternalStream(PER_THREAD_STREAM))
    else:
        torch._C._set_deterministic_algorithms(True, warn_only=True)  # `empty` then gives NaN
        os.environ.setdefault("TORCHDYNAMO_DISABLE", "1")  # its CPU code says nothing of a GPU's
        os.environ["TRITON_INTERPRET"] = "1"
        with contextlib.suppress(ModuleNotFoundError):
            triton: Any = importlib.import_module("triton")
            tune = triton.autotune  # which times on a GPU, unless it has no choice
            triton.autotune = lambda configs, *rest, **named: tune(configs[:1], *rest, **named)


def failure_of(error: BaseException) -> Json:
    """With the innermost line that is the user's own; if that is the expression, with none."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or EXPRESSION, error.lineno))
    own = [f"{Path(file).name}:{line}" for file, line in places if is_users(file)]
    kind = type(error).__name__
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    status = "crashed"
    if isinstance(error, (Wrong, OutOfTime)):
        status = "wrong" if isinstance(error, Wrong) else "timeout"
    elif isinstance(error, ModuleNotFoundError) and error.name == "triton":
        status, text = "skipped", f"needs Triton, which {sys.executable} does not have"
    else:
        text = f"{kind}: {text}"
        if kind in ("OutOfMemoryError", "OutOfResources"):
            status = "skipped"
        elif isinstance(error, SyntaxError) or kind == "CompilationError":
            status = "compile_error"
    lines = [line for line in text.splitlines() if line.strip()]
    shown = lines[:12] if status == "compile_error" else lines[:1]
    return {"status": status, "place": own[-1] if own else "", "reason": "\n".join(shown)}


class Server:
    def __init__(self) -> None:
        self.sources = Sources()
        self.point: Point | None = None
        self.files: FileLog | None = None
        self.reply = ctypes.create_string_buffer(0)
        self.importing = threading.Thread(target=self.import_quietly, daemon=True)
        self.importing.start()  # while the device opens and the supervisor compiles

    @staticmethod
    def import_quietly() -> None:
        with contextlib.suppress(Exception):  # the first request meets it again
            import_torch()

    def answer(self, request: bytes) -> int:
        try:
            reply = {"value": self.handle(*json.loads(request))}
        except BaseException as error:
            reply = failure_of(error)
        self.reply = ctypes.create_string_buffer(json.dumps(reply).encode())
        return ctypes.addressof(self.reply)

    def handle(self, method: str, *arguments: Any) -> object:
        if method == "files":
            return list(self.files.paths) if self.files else []
        if method == "reset":
            ended, self.point = self.point, None
            if ended is not None and ended.on_gpu:
                del ended
                torch.cuda.empty_cache()
            return None
        if self.point is None:
            self.importing.join()
            set_up_torch(arguments[0]["on_gpu"])
            self.files = self.files or FileLog()
            self.point = Point(self.sources, arguments[0]["on_gpu"])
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
