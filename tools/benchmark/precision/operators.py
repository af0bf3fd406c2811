"""Operators in 16 bits, each written once in plain PyTorch. tools/benchmark/rounding derives the
reference, most right variants and all the faults from these functions."""

import torch
import torch.nn.functional as F
from torch import Tensor


def masked_attention(q: Tensor, k: Tensor, v: Tensor, seen: Tensor) -> Tensor:
    scores = q @ k.mT * q.shape[-1] ** -0.5
    return scores.masked_fill(~seen, -torch.inf).softmax(-1) @ v


def distances(q: Tensor) -> Tensor:
    """How far each key lies behind each query."""
    places = torch.arange(q.shape[-2], device=q.device)
    return places[:, None] - places


def causal_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return masked_attention(q * 1.0, k, v, distances(q) >= 0)


def windowed_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return masked_attention(q * 1.0, k, v, (distances(q) >= 0) & (distances(q) <= 64))


def paged_attention(q: Tensor, k: Tensor, v: Tensor, pages: Tensor) -> Tensor:
    """One query for each head of each sequence, whose keys and values lie in pages of 16."""
    keys, values = k[pages].flatten(1, 2), v[pages].flatten(1, 2)
    seen = torch.arange(keys.shape[1], device=q.device) <= 200
    return masked_attention(q * 1.0, keys, values, seen)


def attention_backward(q: Tensor, k: Tensor, v: Tensor, upstream: Tensor) -> Tensor:
    """The gradient of causal attention with respect to the queries."""
    scale = q.shape[-1] ** -0.5
    weights = (q @ k.mT * scale).masked_fill(~(distances(q) >= 0), -torch.inf).softmax(-1)
    by_weight = upstream @ v.mT
    by_score = weights * (by_weight - (weights * by_weight).sum(-1, keepdim=True) * 1.0)
    return by_score @ k * scale


def convolution(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
    return F.relu(F.conv2d(x, w, padding=1) + bias[:, None, None] * 1.0)


def separable_convolution(x: Tensor, depthwise: Tensor, pointwise: Tensor) -> Tensor:
    filtered = F.conv1d(F.pad(x, (6, 0)), depthwise, groups=x.shape[1])
    return F.conv1d(F.silu(filtered * 1.0), pointwise)


def layer_norm_backward(x: Tensor, weight: Tensor, upstream: Tensor) -> Tensor:
    spread = (x.var(-1, correction=0, keepdim=True) + 1e-5).sqrt()
    normal, scaled = (x - x.mean(-1, keepdim=True)) / spread, upstream * weight
    along = normal * (scaled * normal).mean(-1, keepdim=True)
    return (scaled - scaled.mean(-1, keepdim=True) - along * 1.0) / spread


def decaying_scan(x: Tensor, gate: Tensor) -> Tensor:
    """h[t] = sigmoid(gate[t] + 3) * h[t - 1] + x[t], by doubling."""
    decay, step = torch.sigmoid(gate + 3.0), 1
    while step < x.shape[-1]:
        x = x + decay * F.pad(x, (step, -step))
        decay, step = decay * F.pad(decay, (step, -step)), 2 * step
    return x


def running_sum(x: Tensor, weight: Tensor) -> Tensor:
    return (x * weight + 0.25).cumsum(-1)


def gated_mlp(x: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Tensor:
    normal = x * torch.rsqrt((x * x).mean(-1, keepdim=True) + 1e-5)
    return x + (F.silu(normal @ gate * 1.0) * (normal @ up)) @ down


def transformer_block(x: Tensor, qkv: Tensor, up: Tensor, down: Tensor) -> Tensor:
    q, k, v = (F.layer_norm(x, x.shape[-1:]) @ qkv).chunk(3, -1)
    x = x + masked_attention(q, k, v, distances(q) >= 0)
    return x + F.gelu(F.layer_norm(x, x.shape[-1:]) @ up * 1.0) @ down


def logit_gradient(x: Tensor, w: Tensor, labels: Tensor) -> Tensor:
    """The gradient of cross entropy with respect to the logits, most of which is tiny."""
    chances = (x @ w * 2.0).softmax(-1)
    return chances - (labels[:, None] == torch.arange(w.shape[1], device=x.device)).to(x.dtype)
