"""Tells gpuexp about this interpreter, in a last line of JSON.

describe.py versions      is quick, since it does not import PyTorch
describe.py extensions    says how PyTorch compiles an extension
"""

import importlib.util
import inspect
import json
import os
import shlex
import sys
import sysconfig
from typing import Any


def versions() -> dict[str, object]:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        sys.exit(f"{sys.executable} has no torch")
    torch: dict[str, object] = {}
    with open(os.path.join(os.path.dirname(spec.origin), "version.py")) as file:
        exec(file.read(), torch)
    return {
        "executable": sys.executable,
        "version": f"Python {sys.version.split()[0]}, PyTorch {torch['__version__']}",
        "cuda": torch["cuda"] or "",
    }


def extensions() -> dict[str, object]:
    """Takes the standard and the macros from the ninja file that PyTorch would write."""
    from torch.utils import cpp_extension

    host_flags: list[str] = []
    builder: Any = cpp_extension
    builder._write_ninja_file = lambda **given: host_flags.extend(given["cflags"])
    write = builder._write_ninja_file_to_build_library
    names = inspect.signature(write).parameters
    write(**{name: [] for name in names} | {"name": "extension"})
    words = shlex.split(" ".join(flag for flag in host_flags if flag.startswith(("-D", "-std="))))
    return {
        "includes": [*cpp_extension.include_paths(), sysconfig.get_path("include")],
        "flags": [*cpp_extension.COMMON_NVCC_FLAGS, *words],
    }


if __name__ == "__main__":
    print(json.dumps({"versions": versions, "extensions": extensions}[sys.argv[1]]()))
