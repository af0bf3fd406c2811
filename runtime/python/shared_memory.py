"""Gives each party its own contents of the tensors that an import or `setup` made.

Captured graphs hold those tensors' addresses, so the memory stays where it is. A party's contents
are copied in before its untimed and checked runs, and saved afterwards.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch

MAX_BYTES = 128 << 20  # a larger tensor would cost too much to copy for each variant


class Block:
    def __init__(self, memory: torch.Tensor) -> None:
        self.memory = memory
        self.imported = self.common = memory.clone()  # the contents before and after `setup`
        self.own: dict[object, torch.Tensor] = {}  # by party, the latest writer last
        self.is_written = False  # whether a graph may write to it at any time

    def load(self, party: object) -> None:
        if self.is_written:
            self.memory.copy_(self.own.get(party, self.common))

    def save(self, party: object, for_all: bool) -> None:
        self.own.pop(party, None)
        if torch.equal(self.memory, self.common):
            if self.own:  # a writer's timed runs may need what its first call wrote
                self.memory.copy_(next(reversed(self.own.values())))
        elif for_all:
            self.common, self.own = self.memory.clone(), {}
        else:
            self.own[party], self.is_written = self.memory.clone(), True

    def reset(self) -> None:
        if self.is_written or self.common is not self.imported:
            self.memory.copy_(self.imported)
        self.common, self.own, self.is_written = self.imported, {}, False


def memory_of(array: Any) -> torch.Tensor | None:
    """The bytes under a tensor or a NumPy array."""
    if not isinstance(array, torch.Tensor):
        if not (array.flags.c_contiguous and array.flags.writeable) or array.dtype.hasobject:
            return None
        return torch.from_numpy(array.reshape(-1).view("uint8")) if array.nbytes else None
    if array.device.type not in ("cpu", "cuda"):
        return None
    return torch.empty(0, dtype=torch.uint8, device=array.device).set_(array.untyped_storage())


class SharedMemory:
    def __init__(self) -> None:
        self.blocks: dict[int, Block] = {}  # by address
        self.party: object = None  # whose contents are in the blocks, not yet saved
        self.is_for_all = False  # whether that party is `setup`

    def track(self, arrays: Iterable[Any], buffers: list[range]) -> None:
        """Takes the memory of just these arrays, apart from views of the experiment's buffers."""
        blocks = {}
        for memory in map(memory_of, arrays):
            if memory is None or not 0 < len(memory) <= MAX_BYTES:
                continue
            address = memory.data_ptr()
            if address not in blocks and not any(address in buffer for buffer in buffers):
                blocks[address] = self.blocks.get(address) or Block(memory)
        self.blocks = blocks

    def load(self, party: object, for_all: bool) -> None:
        if party is self.party:
            return
        self.save()
        self.party, self.is_for_all = party, for_all
        for block in self.blocks.values():
            block.load(party)
        self.wait()  # the party may use another stream

    def save(self) -> None:
        party, self.party = self.party, None
        if party is not None:
            self.wait()
            for block in self.blocks.values():
                block.save(party, self.is_for_all)

    def reset(self) -> None:
        self.party = None
        for block in self.blocks.values():
            block.reset()

    def wait(self) -> None:
        if any(block.memory.is_cuda for block in self.blocks.values()):
            torch.cuda.synchronize()

    def copies(self) -> set[int]:
        """The addresses of the saved contents, which no graph touches."""
        return {
            copy.data_ptr()
            for block in self.blocks.values()
            for copy in (block.imported, block.common, *block.own.values())
        }
