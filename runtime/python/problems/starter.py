"""The experiment that a problem becomes, and its YAML."""

from __future__ import annotations

import json
import keyword
import re
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

Map = dict[str, Any]
RESERVED = {"i", "null", "torch", "sm_count", "l2_bytes", "warp_size"}
TYPES = {
    "float64": "double",
    "float32": "float",
    "float16": "half",
    "bfloat16": "bfloat16",
    "float8_e4m3fn": "fp8_e4m3",
    "float8_e5m2": "fp8_e5m2",
    "bool": "uint8",
    **{name: name for name in ("int8", "int16", "int32", "int64", "uint8")},
}


class Refusal(Exception):
    """The files are not of a form that can be read."""


def unused_name(name: str, taken: Container[str]) -> str:
    """Gives an identifier that gpuexp and Python both take."""
    name = re.sub(r"[^A-Za-z0-9_]|^(?=\d)", "_", name)
    while name in taken or name in RESERVED or keyword.iskeyword(name):
        name += "_"
    return name


@dataclass
class Starter:
    name: str
    source: str
    params: Map = field(default_factory=dict)
    smoke: Map = field(default_factory=dict)
    check_at: list[Map] = field(default_factory=list)
    buffers: Map = field(default_factory=dict)
    modules: Map = field(default_factory=dict)
    setup: list[Map] = field(default_factory=list)
    reference: Map = field(default_factory=dict)
    check: Map = field(default_factory=dict)
    variants: Map = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)  # by the key that each stands before

    def add_buffer(self, name: str, dtype: str, shape: list[Any], init: Any = None) -> str:
        """Gives the expression for the tensor as the problem has it."""
        if dtype not in TYPES:
            raise Refusal(
                f"{name} has the type {dtype}, and gpuexp has no buffers of that type; "
                f"in the problem, make it one of {', '.join(TYPES)}"
            )
        self.buffers[name] = {"type": TYPES[dtype], "shape": shape or [1]}
        if init is not None:
            self.buffers[name]["init"] = init
        return name + ".view(torch.bool)" * (dtype == "bool") + ".view(())" * (not shape)

    def add_baselines(self, function: str, arguments: str, returns: list[str]) -> None:
        self.reference = {"python": f"{function}({arguments})", "returns": returns}
        self.variants["eager"] = self.reference
        compiled = f"torch.compile({function})({arguments})"
        self.variants["compiled"] = {"python": compiled, "returns": returns}

    def add_solution(self, name: str, variant: Map) -> None:
        while name in self.variants:
            name += "_"
        self.variants[name] = variant

    def text(self) -> str:
        lines = []
        for key, value in vars(self).items():
            if key in self.comments:
                lines.append(f"# {self.comments[key]}")
            if key == "comments" or not value:
                continue
            if len(whole := f"{key}: {flow(value)}") <= 100 and key not in ("buffers", "variants"):
                lines.append(whole)
            else:
                lines += block(key, value, "")
        return "\n".join(lines) + "\n"


def block(key: str, value: Any, indent: str) -> list[str]:
    """Gives each entry a line, and more where that would be long."""
    if not isinstance(value, dict | list):
        return [f"{indent}{flow(key)}: {flow(value)}"]
    lines = [f"{indent}{flow(key)}:"]
    if isinstance(value, list):
        return lines + [f"{indent}  - {flow(item)}" for item in value]
    for name, item in value.items():
        line = f"{indent}  {flow(name)}: {flow(item)}"
        lines += [line] if len(line) <= 100 else block(name, item, indent + "  ")
    return lines


def flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(k)}: {flow(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    is_plain = re.fullmatch(r"\w[\w./-]*", str(value), re.ASCII) and str(value).lower() != "null"
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)
