"""Checks the value that an expression returns, and copies it to the buffers that `returns` names.

That copy is untimed, so for a variant it must be a plain copy of bytes that the variant wrote.
"""

from __future__ import annotations

from typing import Any

import torch
from failures import Wrong
from tensors import addresses_of, overlap
from user_objects import is_plain_tensor


class Targets:
    """The buffers that `returns` names."""

    def __init__(
        self, tensors: dict[str, torch.Tensor], converts: bool, in_scope: set[str]
    ) -> None:
        self.tensors = tensors
        self.converts = converts  # true for `setup` and references, which are not timed
        self.in_scope = in_scope  # the names of the buffers that the expression is given
        self.has_copied = False  # whether `take` has ever had to copy a value

    def take(self, value: Any, buffers: list[range]) -> list[torch.Tensor]:
        """Gives one tensor for each target. It is part of the run, so what it copies is timed."""
        if not self.tensors:
            return []
        values = list(value) if isinstance(value, (tuple, list)) else [value]
        if len(values) != len(self.tensors):
            raise Wrong(
                f"returns {len(values)} values, but `returns` names {len(self.tensors)}; name one "
                "buffer for each, as in `returns: [A, B]`, or pick one value, as in `f(...)[0]`"
            )
        for name, each in zip(self.tensors, values, strict=True):
            self.refuse_misfit(name, each)
        if self.converts:
            return values
        taken = list(buffers)
        for i, target in enumerate(self.tensors.values()):
            if needs_timed_copy(values[i], target, taken):
                self.has_copied = True
                values[i] = values[i].detach().clone(memory_format=torch.contiguous_format)
            taken.append(addresses_of(values[i]))
        return values

    def refuse_misfit(self, name: str, value: Any) -> None:
        target = self.tensors[name]
        if not isinstance(value, torch.Tensor):
            what = "None" if value is None else f"a {type(value).__name__}"
            hint = ", or if it writes there itself, leave out `returns`" * (name in self.in_scope)
            raise Wrong(f"returns {what}, not a tensor for {name}; return one{hint}")
        if not self.converts and not is_plain_tensor(value):
            raise Wrong(
                f"returns {kind_of(value)}, whose elements could be computed after the timed run; "
                f"return a plain dense torch.Tensor for {name}"
            )
        flat = target.dim() == 1 and value.numel() == target.numel()
        extents = [[n for n in each.shape if n != 1] for each in (value, target)]
        if not flat and extents[0] != extents[1]:
            raise Wrong(
                f"returns shape {list(value.shape)}, but {name} has {list(target.shape)}; "
                f"correct the expression, or the `shape` of {name} under `buffers`"
            )
        if self.converts:
            fits = torch.can_cast(value.dtype, target.dtype)
        else:
            as_bytes = value.dtype == torch.bool and target.dtype in (torch.int8, torch.uint8)
            fits = value.dtype == target.dtype or as_bytes
            if value.device != target.device:
                raise Wrong(
                    f"returns a tensor on {value.device}, but {name} is on {target.device}; "
                    f"make its tensors with device='{target.device}'"
                )
        if not fits:
            raise Wrong(
                f"returns {value.dtype}, but {name} is {target.dtype}; convert the value with "
                f".to({target.dtype}), or change the `type` of {name} under `buffers`"
            )
        if self.converts and (beyond := first_too_wide(value, target)) is not None:
            raise Wrong(
                f"returns {beyond}, which does not fit {name}'s {target.dtype}; give {name} a "
                f"wider `type`, or if it is meant to wrap, convert it with .to({target.dtype})"
            )

    def copy_to(self, values: list[torch.Tensor]) -> None:
        """Makes what a run leaves unwritten in its value show, as it would in the buffer."""
        for target, value in zip(self.tensors.values(), values, strict=True):
            if value.data_ptr() != target.data_ptr():
                value.view(target.dtype).copy_(target.view(value.shape))

    def copy_from(self, values: list[torch.Tensor]) -> None:
        if self.converts:  # a value may view a target that an earlier copy overwrites
            given = {target.data_ptr() for target in self.tensors.values()}
            values = [v.clone() if v.untyped_storage().data_ptr() in given else v for v in values]
        for target, value in zip(self.tensors.values(), values, strict=True):
            plain = value.detach() if self.converts else value.detach().view(target.dtype)
            target.view(value.shape).copy_(plain)


def first_too_wide(value: torch.Tensor, target: torch.Tensor) -> int | None:
    """An integer fits if its bits do, since PyTorch has few operations on unsigned types."""
    bits = 8 * target.element_size()
    is_narrowed = value.dtype.is_signed and value.element_size() > target.element_size()
    if target.is_floating_point() or not is_narrowed or value.numel() == 0:
        return None
    ends = (int(end) for end in value.aminmax())
    return next((end for end in ends if not -(2 ** (bits - 1)) <= end < 2**bits), None)


def truth_of(value: Any) -> bool | None:
    """A number is no answer, since a residual of 0.5 would count as true. Nor is an empty mask."""
    if isinstance(value, bool):
        return value
    is_mask = str(getattr(value, "dtype", "")) in ("torch.bool", "bool")  # NumPy's too
    return bool(value.all()) if is_mask and 0 not in value.shape else None


def needs_timed_copy(value: torch.Tensor, target: torch.Tensor, taken: list[range]) -> bool:
    """`taken` is the memory of the buffers and of earlier values. A kernel that wanted those bytes
    in the target would have to copy them too."""
    if not value.is_contiguous() or value.is_conj() or value.is_neg():
        return True
    addresses = addresses_of(value)
    return addresses != addresses_of(target) and any(overlap(addresses, each) for each in taken)


def kind_of(value: torch.Tensor) -> str:
    if value.is_nested:
        return "a nested tensor"
    if value.layout != torch.strided:
        return f"a tensor of layout {value.layout}"
    return "a lazy tensor" if type(value) is torch.Tensor else f"a {type(value).__name__}"
