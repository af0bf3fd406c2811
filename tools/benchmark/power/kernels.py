"""Eight kernels for `tools/benchmark/run power`. The first four reach an H100's power limit."""

import torch.nn.functional as F
from torch import Tensor

LONG = {"product_8192", "product_4096", "attention", "causal_attention"}


def product_8192(x: Tensor) -> Tensor:
    return x @ x.T


def product_4096(x: Tensor) -> Tensor:
    a, b, *_ = x.view(4, 4096, 4096)
    return a @ b


def attention(x: Tensor, is_causal: bool = False) -> Tensor:
    q, k, v, _ = x.view(4, 2, 16, 4096, 128)
    return F.scaled_dot_product_attention(q, k, v, is_causal=is_causal)


def causal_attention(x: Tensor) -> Tensor:
    return attention(x, is_causal=True)


def copy(x: Tensor) -> Tensor:
    return x.clone()


def row_sums(x: Tensor) -> Tensor:
    return x.sum(1)


def small_softmax(x: Tensor) -> Tensor:
    return x[:256].softmax(1)


def product_1024(x: Tensor) -> Tensor:
    a, b, *_ = x.view(64, 1024, 1024)
    return a @ b
