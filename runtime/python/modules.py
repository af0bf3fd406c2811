"""Makes what `modules` names. Each variant has an instance of its own, with the same weights."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from failures import Wrong
from torch_setup import FIXED_SEED, seed_generators
from user_files import EXPRESSION


class Draws(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Notes the sum of each tensor that is drawn at random."""

    def __init__(self) -> None:
        super().__init__()
        self.sums: list[float | None] = []

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        before = torch.get_rng_state()
        result = function(*args, **(kwargs or {}))
        if not torch.equal(before, torch.get_rng_state()):
            self.sums.append(result.sum().item() if isinstance(result, torch.Tensor) else None)
        return result


@dataclass
class Made:
    module: torch.nn.Module
    draws: list[float | None]


class Modules:
    """The modules of one point."""

    def __init__(self, on_gpu: bool) -> None:
        self.on_gpu = on_gpu
        self.originals: dict[str, Made] = {}  # the experiment's, which no expression is given
        self.instances: dict[tuple[object, str], torch.nn.Module] = {}

    def draw_weights(self, name: str, maker: str, scope: dict[str, Any]) -> None:
        """A variant may pack its weights once, so they stay the same for every set of inputs."""
        if name not in self.originals:
            self.originals[name] = self.make(name, maker, scope)

    def of(self, owner: object, name: str, maker: str, scope: dict[str, Any]) -> torch.nn.Module:
        if (owner, name) not in self.instances:
            made = self.make(name, maker, scope)
            if name in self.originals:
                take_weights(made, self.originals[name])
            self.instances[owner, name] = made.module.to("cuda" if self.on_gpu else "cpu")
        return self.instances[owner, name]

    def make(self, name: str, maker: str, scope: dict[str, Any]) -> Made:
        code = compile(f"({maker}\n)", EXPRESSION, "eval", dont_inherit=True)
        with torch.random.fork_rng(devices=[]), Draws() as draws:
            seed_generators(FIXED_SEED, self.on_gpu)
            module = eval(code, scope)
        if not isinstance(module, torch.nn.Module):
            raise Wrong(
                f"{maker} makes a {type(module).__name__} for {name}, not a torch.nn.Module"
            )
        for parameter in module.parameters():
            parameter.requires_grad = False
        return Made(module, draws.sums)


def take_weights(made: Made, original: Made) -> None:
    """A module that drew the same numbers, in the same order, keeps what it made of them, since it
    may have transposed or folded them. Any other takes the original's by name, or else in order."""
    own, given = made.module.state_dict(), original.module.state_dict()
    shared = [key for key in own if key in given and own[key].shape == given[key].shape]
    if made.draws == original.draws and shared == [key for key in given if key in shared]:
        return
    pairs = [(own.pop(key), given.pop(key)) for key in shared]
    if [each.shape for each in own.values()] == [each.shape for each in given.values()]:
        pairs += zip(own.values(), given.values(), strict=True)
    for target, source in pairs:
        target.copy_(source)
