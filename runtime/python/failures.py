"""Turns an exception, or a call that hangs, into a row's status and note."""

from __future__ import annotations

import contextlib
import signal
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path

from triton_kernels import explain_compilation_error
from user_files import EXPRESSION, is_users


class Wrong(Exception):
    """A call has not left a finished result that fits its buffers."""


class CannotRun(Exception):
    """The expression is not at fault, and is skipped."""


class DoesNotCompile(RuntimeError):
    """The compiler rejects an extension. PyTorch raises a RuntimeError for that."""


class OutOfTime(BaseException):
    """Users' `except Exception` does not catch this."""


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Finds the line where Python hangs. The supervisor ends any other hang a little later."""

    def stop(*_: object) -> None:
        raise OutOfTime(
            f"still running after {seconds:.3g} s; if it needs longer, raise `timeout` "
            "(in seconds) in the experiment, or else look for an endless loop"
        )

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def failure_of(error: BaseException) -> dict[str, str]:
    """The place is the innermost line of the user's files, or empty if there is none."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if type(error).__name__ == "InterpreterError" and error.__cause__:  # Triton's, on the CPU
        return failure_of(error.__cause__)
    if isinstance(error, SyntaxError):
        places.append((error.filename or EXPRESSION, error.lineno))
    kind = type(error).__name__
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    is_tritons = any(each.__name__ == "CompilationError" for each in type(error).__mro__)
    if is_tritons:
        inside_kernels, text = explain_compilation_error(error)
        places += inside_kernels
    own = [f"{Path(file).name}:{line}" for file, line in places if is_users(file)]
    status = "crashed"
    if isinstance(error, (Wrong, OutOfTime)):
        status = "wrong" if isinstance(error, Wrong) else "timeout"
    elif isinstance(error, CannotRun):
        status = "skipped"
    elif is_tritons or isinstance(error, DoesNotCompile):
        status = "compile_error"
    elif isinstance(error, ModuleNotFoundError) and error.name == "triton":
        status = "skipped"
        text = f"needs Triton, which {sys.executable} does not have; pip install triton there"
    else:
        text = f"{kind}: {text}"
        if kind in ("OutOfMemoryError", "OutOfResources"):
            status = "skipped"
        elif isinstance(error, SyntaxError):
            status = "compile_error"
    lines = [line for line in text.splitlines() if line.strip()]
    shown = lines[:12] if status == "compile_error" else lines[:1]
    return {"status": status, "place": own[-1] if own else "", "reason": "\n".join(shown)}
