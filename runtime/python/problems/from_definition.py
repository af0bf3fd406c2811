"""Reads a problem in the JSON form of SOL-ExecBench and FlashInfer Trace."""

from __future__ import annotations

import contextlib
import glob
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from starter import Map, Refusal, Starter, unused_name

CPP_ENDINGS = ".cu", ".cpp", ".cc", ".cxx", ".c"
ORDER = "add that key, or check the order: gpuexp init DEFINITION.json SOLUTION.json"


@contextlib.contextmanager
def reading(file: Path, what: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise Refusal(f"{file} is not {what}: it lacks {error}; {ORDER}") from None
    except (ValueError, TypeError, AttributeError, NameError, SyntaxError) as error:
        raise Refusal(f"{file} is not {what}: {error}") from None


def find_workloads(definition: Path, name: str) -> list[Path]:
    if (beside := definition.with_name("workload.jsonl")).is_file():
        return [beside]
    roots = [each.parent for each in definition.resolve().parents if each.name == "definitions"]
    return [each for root in roots for each in root.glob(f"workloads/**/{glob.escape(name)}.jsonl")]


def find_data(path: str, workloads: Path) -> str:
    """The path starts at the root of the data set, which is some folder above its workloads."""
    for folder in workloads.resolve().parents:
        if (folder / path).is_file():
            found = (folder / path).resolve()
            return str(found.relative_to(Path.cwd()) if found.is_relative_to(Path.cwd()) else found)
    raise Refusal(f"{workloads} reads {path}, which is in no folder above it; download that file")


def values_of(workload: Map, definition: Map, file: Path) -> Map:
    """Gives the axes, the scalars and the data files of one workload, by their parameters."""
    values = {}
    for name, axis in definition["axes"].items():
        if axis["type"] != "expr":
            values[name] = axis["value"] if axis["type"] == "const" else workload["axes"][name]
    for name, axis in definition["axes"].items():
        if axis["type"] == "expr":
            if not re.fullmatch(r"[\w\s()+*/%-]+", axis["expression"]):
                raise ValueError(f"the axis {name} is not arithmetic")
            values[name] = int(eval(axis["expression"], {"__builtins__": {}}, values))
    for name, given in workload["inputs"].items():
        if given["type"] == "scalar":
            is_real = "float" in definition["inputs"][name]["dtype"]
            values[name] = float(given["value"]) if is_real else int(given["value"])
        elif given["type"] == "safetensors":
            values[f"{name}_file"] = f"'{find_data(given['path'], file)}'"
            values[f"{name}_tensor"] = f"'{given['tensor_key']}'"
    return values


def read_workloads(definition: Map, files: list[Path]) -> tuple[list[Map], dict[str, str]]:
    """Gives the values of each workload, and where each input comes from."""
    points: list[Map] = []
    origins: dict[str, str] = {}
    for file in files:
        with reading(file, "a list of this problem's workloads"):
            for line in filter(bytes.strip, file.read_bytes().splitlines()):
                workload = json.loads(line)
                workload = workload.get("workload", workload)
                own = {name: workload["inputs"][name]["type"] for name in definition["inputs"]}
                if origins and own != origins:
                    raise ValueError(
                        "an input's `type` differs between workloads; split them into one .jsonl "
                        "file for each, and run init on one at a time"
                    )
                origins = own
                if (values := values_of(workload, definition, file)) not in points:
                    points.append(values)
    return points, origins


def random_init(dtype: str) -> str:
    if dtype.startswith("float8"):
        return "max(-2, min(2, randn()))"
    whole = {"bool": "rand() < 0.5", "int8": "floor(256 * rand()) - 128"}
    return (
        "scale * randn()" if "float" in dtype else whole.get(dtype, "floor(2048 * rand()) - 1024")
    )


def add_buffers(
    starter: Starter, definition: Map, origins: dict[str, str], names: dict[str, str]
) -> tuple[list[str], list[str]]:
    """Gives the expressions for the inputs and for the outputs."""
    lists: tuple[list[str], list[str]] = [], []
    for expressions, key in zip(lists, ("inputs", "outputs"), strict=True):
        for name, spec in definition[key].items():
            origin = origins[name] if key == "inputs" else None
            if origin == "scalar":
                expressions.append(
                    f"bool({names[name]})" if spec["dtype"] == "bool" else names[name]
                )
                continue
            if spec["shape"] is None:
                raise Refusal(f"the scalar {name} has no value in the workloads; give it one there")
            init: Any = random_init(spec["dtype"]) if origin == "random" else None
            if origin == "safetensors":
                init = {"file": names[f"{name}_file"], "tensor": names[f"{name}_tensor"]}
            own = unused_name(name, [*names.values(), *starter.buffers, "run", "scale"])
            shape = [int(each) if str(each).isdigit() else names[each] for each in spec["shape"]]
            expressions.append(starter.add_buffer(own, spec["dtype"], shape, init))
    return lists


def buffer_in(expression: str) -> str:
    return expression.split(".")[0]


def read_solution(
    file: Path, folder: Path, inputs: list[str], outputs: list[str], sources: dict[Path, str]
) -> Map:
    solution = json.loads(file.read_bytes())
    spec = solution["spec"]
    entry, function = spec["entry_point"].split("::")
    paths = []
    for source in solution["sources"]:
        if (path := Path(source["path"])).is_absolute() or ".." in path.parts:
            raise ValueError(f"its source {path} lies outside its folder")
        sources[folder / path] = source["content"]
        paths.append(path)
    variant: Map = {"source": str(folder / entry)}
    if not entry.endswith(".py"):
        if (spec.get("binding") or ("torch" if "languages" in spec else "tvm-ffi")) != "torch":
            raise Refusal(
                f"{file} binds its C++ through tvm-ffi; bind it as a PyTorch extension, and put "
                '"binding": "torch" in its "spec"'
            )
        compiled = sorted(paths, key=lambda path: (path.suffix != ".cu", path != Path(entry)))
        options = spec.get("compile_options") or {}
        variant = {
            "source": [str(folder / path) for path in compiled if path.suffix in CPP_ENDINGS],
            "flags": [
                *options.get("cuda_cflags", ["-O3", "--use_fast_math"]),
                *options.get("ld_flags", []),
            ],
        }
    if spec.get("destination_passing_style", True):
        return variant | {"python": f"{function}({', '.join(inputs + outputs)})"}
    return variant | {
        "python": f"{function}({', '.join(inputs)})",
        "returns": [*map(buffer_in, outputs)],
    }


def save(sources: dict[Path, str]) -> None:
    """A file that differs may have the user's edits, so it is never replaced."""
    for path, text in sources.items():
        if path.exists() and path.read_bytes() != text.encode():
            raise Refusal(f"{path} exists, and differs; move it, or give --data another folder")
    for path, text in sources.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


def add_params(starter: Starter, points: list[Map], names: dict[str, str]) -> None:
    varying = [key for key in names if any(point[key] != points[0][key] for point in points)]
    starter.params = {names[key]: points[0][key] for key in names if key not in varying}
    if varying:
        rows = [{names[key]: point[key] for key in varying} for point in points]
        starter.params[unused_name("workload", names.values())] = rows


def starter_for_definition(file: Path, others: list[Path], data: str) -> Starter:
    with reading(file, "a problem's definition"):
        definition = json.loads(file.read_bytes())
        name, code, *_ = (
            definition[key] for key in ("name", "reference", "axes", "inputs", "outputs")
        )
        folder = Path(data or re.sub(r"[^\w-]", "_", name) + "-data")
        given = [each for each in others if each.suffix == ".jsonl"]
        points, origins = read_workloads(definition, given or find_workloads(file, name))
        if not points:
            raise Refusal(
                f"{file} has no workloads beside it; give their file too: "
                f"gpuexp init {file} WORKLOADS.jsonl"
            )
        names: dict[str, str] = {}
        for key in points[0]:
            names[key] = unused_name(key, [*names.values(), "run", "scale"])
        sources = {folder / "reference.py": code}
        starter = Starter(name, str(folder / "reference.py"))
        add_params(starter, points, names)
        inputs, outputs = add_buffers(starter, definition, origins, names)
        custom = {
            k: buffer_in(e) for k, e in zip(origins, inputs, strict=True) if origins[k] == "custom"
        }
        if custom:
            known = ", ".join(f"{key!r}: {own}" for key, own in names.items())
            device = f"{next(iter(custom.values()))}.device"
            made = f"{definition['custom_inputs_entrypoint']}({{{known}}}, {device})"
            starter.setup = [
                {"python": f"[*map({made}.get, {list(custom)})]", "returns": list(custom.values())}
            ]
    buffers = starter.buffers.values()
    if any("scale" in str(each.get("init")).split() for each in buffers):
        starter.params["scale"] = 1
        if not any(each["type"].startswith(("half", "fp8")) for each in buffers):  # they underflow
            starter.check_at = [{"scale": 0.01}]
    starter.add_baselines("run", ", ".join(inputs), [*map(buffer_in, outputs)])
    for k, other in enumerate(each for each in others if each not in given):
        own = folder / (other.stem if other.stem not in starter.variants else f"{other.stem}-{k}")
        with reading(other, "a solution"):
            starter.add_solution(other.stem, read_solution(other, own, inputs, outputs, sources))
    save(sources)
    return starter
