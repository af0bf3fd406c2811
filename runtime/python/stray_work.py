"""Refuses a variant that leaves work on a thread or a stream where it would not be timed."""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
import traceback
from collections.abc import Iterator
from typing import Any

import torch
from failures import Wrong
from user_files import is_users_class, is_users_code


def works_for_user(thread: threading.Thread) -> bool:
    """False for a library's own thread, and for an idle thread of a pool."""
    if isinstance(thread, threading.Timer) or is_users_class(type(thread)):
        return True
    target = getattr(thread, "_target", None)
    target = target.func if isinstance(target, functools.partial) else target
    if target is not None and (not hasattr(target, "__code__") or is_users_code(target.__code__)):
        return True
    frame = sys._current_frames().get(thread.ident or 0)
    frames = traceback.walk_stack(frame) if frame is not None else ()
    return any(is_users_code(each.f_code) for each, _ in frames)


@contextlib.contextmanager
def refusing_running_threads() -> Iterator[None]:
    before = set(threading.enumerate())
    yield
    running = [each for each in set(threading.enumerate()) - before if works_for_user(each)]
    for thread in running:
        thread.join(1)  # so that it does not write during a rival's run
    if running:
        raise Wrong("returns while a thread that it started is running; join the thread first")


@contextlib.contextmanager
def refusing_uncaptured_streams() -> Iterator[None]:
    """In a capture, work on a stream that has not joined runs at once, and is not in the graph."""
    internals: Any = torch._C
    set_stream = internals._cuda_setStream
    capturing_thread = threading.current_thread()
    has_strayed = False

    def checked_set_stream(*arguments: Any, **named: Any) -> Any:
        nonlocal has_strayed
        # A new thread starts on the default stream, which it leaves without having used it.
        is_used = threading.current_thread() is capturing_thread or (
            torch.cuda.current_stream() != torch.cuda.default_stream()
        )
        has_strayed |= is_used and not torch.cuda.is_current_stream_capturing()
        return set_stream(*arguments, **named)

    internals._cuda_setStream = checked_set_stream
    try:
        yield
    finally:
        internals._cuda_setStream = set_stream
    if has_strayed or not torch.cuda.is_current_stream_capturing():
        raise RuntimeError(
            "works on a stream that is not captured; call side.wait_stream(current) before that "
            "work, and current.wait_stream(side) after it"
        )
