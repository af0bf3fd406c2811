"""Makes tensors over memory that PyTorch does not own."""

from __future__ import annotations

import ctypes
import types
from typing import Any

import torch

DTYPES = {"float": "float32", "fp8_e4m3": "float8_e4m3fn", "fp8_e5m2": "float8_e5m2"}


def dtype_of(name: str) -> torch.dtype:
    return getattr(torch, DTYPES.get(name, name))


def bytes_at(address: int, size: int, on_gpu: bool) -> torch.Tensor:
    if not on_gpu:
        return torch.frombuffer((ctypes.c_char * size).from_address(address), dtype=torch.uint8)
    array = {"shape": (size,), "typestr": "|u1", "data": (address, False), "version": 2}
    return torch.as_tensor(types.SimpleNamespace(__cuda_array_interface__=array), device="cuda")


def tensor_of(buffer: dict[str, Any], on_gpu: bool) -> torch.Tensor:
    dtype, shape = dtype_of(buffer["type"]), torch.Size(buffer["shape"])
    whole = bytes_at(buffer["address"], shape.numel() * dtype.itemsize, on_gpu)
    return whole.view(dtype).view(shape)


def alias_of(tensor: torch.Tensor) -> torch.Tensor:
    """The same elements on the GPU, without keeping PyTorch from using their memory again."""
    storage = tensor.untyped_storage()
    whole = bytes_at(storage.data_ptr(), storage.nbytes(), on_gpu=True).view(tensor.dtype)
    return whole.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def addresses_of(tensor: torch.Tensor) -> range:
    """The bytes of a contiguous tensor."""
    return range(tensor.data_ptr(), tensor.data_ptr() + tensor.numel() * tensor.element_size())


def overlap(a: range, b: range) -> bool:
    return a.start < b.stop and b.start < a.stop
