"""Makes what `modules` names. Each variant has an instance of its own, with the same weights."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from draws import Draws, Fills
from failures import Wrong
from torch_setup import FIXED_SEED, seed_generators
from user_files import EXPRESSION


@dataclass
class Made:
    module: torch.nn.Module
    draws: list[float | None]
    weights: dict[str, torch.Tensor]  # its parameters and buffers, in the order of their making
    declared: list[str]  # their names, in the module's own order
    constants: dict[str, float]  # the value of each of those that was made as one value throughout


class Modules:
    """The modules of one point."""

    def __init__(self, on_gpu: bool, fills: dict[str, Fills]) -> None:
        self.on_gpu = on_gpu
        self.fills = fills  # what the latest original of each name drew; they outlast the point
        self.originals: dict[str, Made] = {}  # the experiment's, which no expression is given
        self.instances: dict[tuple[object, str], torch.nn.Module] = {}
        self.doubts: dict[tuple[object, str], str] = {}  # why an instance's weights may differ

    def draw_weights(self, name: str, maker: str, scope: dict[str, Any]) -> None:
        """A variant may pack its weights once, so they stay the same for every set of inputs."""
        if name not in self.originals:
            self.originals[name] = self.make(name, maker, scope, is_original=True)
            vary_constants(self.originals[name])

    def of(self, owner: object, name: str, maker: str, scope: dict[str, Any]) -> torch.nn.Module:
        if (owner, name) not in self.instances:
            made = self.make(name, maker, scope, is_original=False)
            if name in self.originals:
                self.doubts[owner, name] = take_weights(made, self.originals[name])
            self.instances[owner, name] = made.module.to("cuda" if self.on_gpu else "cpu")
        return self.instances[owner, name]

    def make(self, name: str, maker: str, scope: dict[str, Any], is_original: bool) -> Made:
        code = compile(f"({maker}\n)", EXPRESSION, "eval", dont_inherit=True)
        draws = Draws(self.fills.get(name, {}), keeps_fills=is_original)
        with torch.random.fork_rng(devices=[]), draws:
            seed_generators(FIXED_SEED, self.on_gpu)
            module = eval(code, scope)
        if is_original:
            self.fills[name] = draws.fills
        if not isinstance(module, torch.nn.Module):
            raise Wrong(
                f"{maker} makes a {type(module).__name__} for {name}, not a torch.nn.Module; "
                "under `modules`, call the class, as in `Net(64)`, and pass tensors as `buffers`"
            )
        for parameter in module.parameters():
            parameter.requires_grad = False
        rank = {address: k for k, address in enumerate(draws.storages)}
        named = [*module.named_parameters(), *module.named_buffers()]
        weights = dict(sorted(named, key=lambda x: rank.get(x[1].untyped_storage().data_ptr(), 0)))
        constants = {key: each.max().item() for key, each in weights.items() if is_constant(each)}
        return Made(module, draws.sums, weights, list(dict(named)), constants)


def is_constant(tensor: torch.Tensor) -> bool:
    is_plain_float = tensor.is_floating_point() and tensor.element_size() > 1
    return bool(is_plain_float and tensor.numel() > 1 and tensor.min() == tensor.max())


def form_of(tensor: torch.Tensor) -> object:
    return tensor.shape, tensor.is_floating_point()


def is_equal(own: torch.Tensor, given: torch.Tensor) -> bool:
    return bool(own.equal(given.to(own)))


def vary_constants(original: Made) -> None:
    """A norm starts with weights of 1 and 0, which a variant could ignore unnoticed."""
    generator = torch.Generator().manual_seed(FIXED_SEED)
    for key in original.constants:
        weight = original.weights[key]
        is_statistic = (
            key.endswith(("running_mean", "running_var")) and not original.module.training
        )
        if isinstance(weight, torch.nn.Parameter) or is_statistic:
            noise = torch.rand(weight.shape, generator=generator, device="cpu")
            weight += (noise.to(weight) - 0.5) / 2


def take_weights(made: Made, original: Made) -> str:
    """A module that drew the original's numbers, in the same order, keeps what it made of them,
    since it may have transposed or folded them. It takes all else by name, or else in order.
    Gives the reason why its weights may still differ from the original's, if there is one."""
    own = {key: weight.squeeze() for key, weight in made.weights.items()}
    given = {key: weight.squeeze() for key, weight in original.weights.items()}
    shared = [key for key in own if key in given and own[key].shape == given[key].shape]
    drawn = [key for key in made.declared if key in shared and key not in original.constants]
    has_same_draws = made.draws[: len(original.draws)] == original.draws
    has_same_draws &= drawn == [key for key in original.declared if key in drawn]
    pairs = {key: own.pop(key) for key in shared}

    def kind_of(key: str, of: Made) -> object:
        weight = of.weights[key]
        is_parameter = isinstance(weight, torch.nn.Parameter)
        return weight.squeeze().shape, of.constants.get(key), is_parameter

    for key in (key for key in given if key not in shared):
        alike = [each for each in own if kind_of(each, made) == kind_of(key, original)]
        if not alike and key not in original.constants:  # it may have been made empty, or as zeros
            alike = [each for each in own if form_of(own[each]) == form_of(given[key])]
        if alike:
            pairs[key] = own.pop(alike[0])
    to_copy = [key for key in given if key in original.constants or not has_same_draws]
    changed = [key for key in to_copy if key in pairs and not is_equal(pairs[key], given[key])]
    for key in changed:
        pairs[key].copy_(given[key])
    parameters = dict(original.module.named_parameters())
    if missing := [key for key in to_copy if key not in pairs and key in parameters]:
        return (
            f"its module has nothing of the shape of the experiment's {missing[0]}, so it lacks "
            "those weights; keep each weight in its shape, and rearrange it in the first call"
        )
    if own and changed:
        return (
            f"its {next(iter(own))} was made before the experiment's {changed[0]} was copied in; "
            "if it is derived from the weights, derive it in the first call"
        )
    return ""
