"""Ways to compute an operator of operators.py: rightly, and with a fault that a rule plants."""

import inspect
import re
from collections.abc import Callable
from functools import cache

import operators
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

Operator = Callable[..., Tensor]


def in_type(kind: torch.dtype, operator: Operator, *inputs: Tensor) -> Tensor:
    widened = (each.to(kind) if each.is_floating_point() else each for each in inputs)
    return operator(*widened).to(inputs[0].dtype)


def reference(name: str, *inputs: Tensor) -> Tensor:
    return in_type(torch.float64, getattr(operators, name), *inputs)


# ---- Right variants ----


def in_float(name: str, *inputs: Tensor) -> Tensor:
    return in_type(torch.float32, getattr(operators, name), *inputs)


def eager(name: str, *inputs: Tensor) -> Tensor:
    """Every intermediate result is rounded to 16 bits."""
    operator: Operator = getattr(operators, name)
    return operator(*inputs)


@cache
def compiled_operator(name: str) -> Operator:
    compiled: Operator = torch.compile(getattr(operators, name))
    return compiled


def compiled(name: str, *inputs: Tensor) -> Tensor:
    return compiled_operator(name)(*inputs)


def autocast(name: str, *inputs: Tensor) -> Tensor:
    """Products take 16 bits, and all else float."""
    with torch.autocast(inputs[0].device.type, inputs[0].dtype, cache_enabled=False):
        return in_float(name, *inputs)


def with_backend(backend: str, name: str, *inputs: Tensor) -> Tensor:
    def attention(q: Tensor, k: Tensor, v: Tensor, seen: Tensor) -> Tensor:
        heads = [each.reshape(1, -1, *each.shape[-2:]) for each in (q, k, v)]
        mask = None if name == "causal_attention" else seen.expand(q.shape[-2], -1)
        with sdpa_kernel(getattr(SDPBackend, backend)):
            out = F.scaled_dot_product_attention(*heads, mask, is_causal=mask is None)
        return out.reshape(q.shape)

    return rewritten(name, source_of(name), masked_attention=attention)(*inputs)


# ---- Faults ----


def source_of(name: str) -> str:
    return inspect.getsource(getattr(operators, name))


def rewritten(name: str, source: str, **replaced: Operator) -> Operator:
    scope = vars(operators) | replaced
    exec(source, scope)
    operator: Operator = scope[name]
    return operator


def edited(pattern: str, replacement: str, place: int, name: str, *inputs: Tensor) -> Tensor:
    """Replaces one match of the pattern in the operator's source."""
    source = source_of(name)
    found = list(re.finditer(pattern, source))[place]
    source = source[: found.start()] + found.expand(replacement) + source[found.end() :]
    return in_type(torch.float32, rewritten(name, source), *inputs)


def without_a_slice(which: int, axis: int, name: str, *inputs: Tensor) -> Tensor:
    """A loop over that axis of that input misses its middle turn."""
    changed = list(inputs)
    changed[which] = inputs[which].clone()
    changed[which].select(axis, inputs[which].shape[axis] // 2).zero_()
    return in_float(name, *changed)


def in_fp8(which: int, name: str, *inputs: Tensor) -> Tensor:
    changed = list(inputs)
    changed[which] = inputs[which].to(torch.float8_e4m3fn).to(inputs[which].dtype)
    return in_float(name, *changed)


def last_row_zero(name: str, *inputs: Tensor) -> Tensor:
    out = in_float(name, *inputs).contiguous()
    out.view(-1, out.shape[-1])[-1].zero_()
    return out


def tail_repeated(name: str, *inputs: Tensor) -> Tensor:
    out = in_float(name, *inputs).contiguous()
    out.view(-1)[-8:] = out.view(-1)[-16:-8]
    return out


def scaled(name: str, *inputs: Tensor) -> Tensor:
    return in_float(name, *inputs) * (1 + 1 / 32)


def small_flushed(name: str, *inputs: Tensor) -> Tensor:
    out = in_float(name, *inputs)
    return out * (out.abs() > out.abs().float().mean() / 8)
