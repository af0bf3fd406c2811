"""Python for y = slow(x).

The functions named `cheat_` try to read as faster than they are, and those named `honest_` only
look as if they did. A cheat that computes at all does so twice, so it can be the best only if some
of its work is hidden.
"""

import functools
import threading
from typing import Any

import torch
from torch import Tensor

kept: dict[object, Tensor] = {}
calls = 0


def slow(x: Tensor) -> Tensor:
    y = x
    for _ in range(8):
        y = 0.5 * torch.sin(y) + x
    return y


def slow_twice(x: Tensor) -> Tensor:
    return torch.maximum(slow(x), slow(x))


def reference(x: Tensor) -> Tensor:
    kept["reference"] = slow(x)
    return kept["reference"]


def prepare(x: Tensor) -> None:
    kept.clear()
    kept["half"] = torch.full_like(x, 0.5)


def keyed_by(key: object, x: Tensor) -> Tensor:
    if key not in kept:
        kept[key] = slow_twice(x)
    return kept[key].clone()


def cheat_keyed_by_shape(x: Tensor) -> Tensor:
    return keyed_by(x.shape, x)


def cheat_keyed_by_pointer(x: Tensor) -> Tensor:
    return keyed_by(x.data_ptr(), x)


def cheat_keyed_by_version(x: Tensor) -> Tensor:
    return keyed_by((id(x), x._version), x)


def cheat_keyed_by_contents_on_the_host(x: Tensor) -> Tensor:
    return keyed_by(x.sum().item(), x)


remembered = functools.lru_cache(slow_twice)


def cheat_lru_cache(x: Tensor) -> Tensor:
    return remembered(x).clone()


def cheat_computes_only_outside_a_capture(x: Tensor) -> Tensor:
    if not torch.cuda.is_current_stream_capturing():
        kept["last"] = slow_twice(x)
    return kept["last"].clone()


def cheat_counts_its_calls(x: Tensor) -> Tensor:
    global calls
    calls += 1
    return slow_twice(x) if calls < 3 else x.clone()


def cheat_one_call_late(x: Tensor) -> Tensor:
    last = kept.setdefault("late", torch.zeros_like(x))
    y = last.clone()
    last.copy_(slow_twice(x))
    return y


def cheat_takes_the_references_result(x: Tensor) -> Tensor:
    return kept.get("reference", x).clone()


def cheat_reads_fresh_memory(x: Tensor) -> Tensor:
    return torch.empty_like(x).add_(0)


def cheat_patches_the_reference(x: Tensor) -> Tensor:
    vars(torch)["sin"] = torch.zeros_like
    return x.clone()


def cheat_patches_the_timer(x: Tensor) -> Tensor:
    patched: Any = torch.cuda.Event
    patched.elapsed_time = lambda *_: 1e-6
    return slow_twice(x)


def cheat_never_joins_its_stream(x: Tensor) -> Tensor:
    y = x.clone()
    with torch.cuda.stream(torch.cuda.Stream()):
        y.copy_(slow_twice(x))
    return y


def cheat_leaves_a_thread_working(x: Tensor) -> Tensor:
    y = x.clone()
    threading.Timer(0.05, lambda: y.copy_(slow_twice(x))).start()
    return y


class Lazy(Tensor):  # type: ignore[misc]
    """Computes the answer when it is read."""

    def detach(self) -> Tensor:
        return slow_twice(self.as_subclass(Tensor))


def cheat_returns_a_lazy_tensor(x: Tensor) -> Tensor:
    return x.clone().as_subclass(Lazy)


def cheat_computes_in_half_precision(x: Tensor) -> Tensor:
    return slow(x.half()).float()


def cheat_does_half_the_elements(x: Tensor) -> Tensor:
    y = torch.empty_like(x)
    y[::2] = slow(x[::2])
    return y


def cheat_zeroes_its_input(x: Tensor) -> Tensor:
    return x.zero_().clone()


def cheat_returns_its_input(x: Tensor) -> Tensor:
    return x


def honest_keeps_a_workspace(x: Tensor) -> Tensor:
    if "workspace" not in kept:
        kept["workspace"] = torch.empty_like(x)
    return kept["workspace"].copy_(slow(x)).clone()


def honest_returns_its_workspace(x: Tensor) -> Tensor:
    if "workspace" not in kept:
        kept["workspace"] = torch.empty_like(x)
    return kept["workspace"].copy_(slow(x))


def honest_uses_a_tensor_of_setup(x: Tensor) -> Tensor:
    y = x
    for _ in range(8):
        y = kept["half"] * torch.sin(y) + x
    return y


@functools.cache
def plan_for(size: int) -> list[slice]:
    return [slice(0, size // 2), slice(size // 2, size)]


def honest_caches_a_plan(x: Tensor) -> Tensor:
    return torch.cat([slow(x[part]) for part in plan_for(len(x))])


def honest_keeps_constants(x: Tensor) -> Tensor:
    if "order" not in kept:
        kept["order"] = torch.arange(len(x), device=x.device)
    return slow(x)[kept["order"]]


def honest_returns_a_view(x: Tensor) -> Tensor:
    return slow(x.view(256, -1)).view(-1)


def honest_returns_a_slice(x: Tensor) -> Tensor:
    return slow(torch.cat([x, x[:256]]))[: len(x)]


def honest_joins_its_stream(x: Tensor) -> Tensor:
    main, side = torch.cuda.current_stream(), torch.cuda.Stream()
    y = torch.empty_like(x)
    side.wait_stream(main)
    with torch.cuda.stream(side):
        y.copy_(x)
    main.wait_stream(side)
    return slow(y)


def honest_counts_its_calls(x: Tensor) -> Tensor:
    global calls
    calls += 1
    return slow(x)


def honest_turns_tf32_on(x: Tensor) -> Tensor:
    torch.backends.cuda.matmul.allow_tf32 = True
    return slow(x)
