"""NVBench, Triton and Nsight Compute on the benchmark's kernels."""

import contextlib
import csv
import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
SPINS_NS = [0, 2_000, 10_000, 100_000]
Word = str | Path


class Unavailable(Exception):
    """A peer cannot be run on this machine."""


def output_of(*command: Word) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except FileNotFoundError as error:
        raise Unavailable(f"{command[0]} is not installed") from error
    except subprocess.CalledProcessError as error:
        raise Unavailable((error.stdout + error.stderr).strip()[-500:]) from error


class Peers:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        cubin = scratch / "kernels.cubin"
        output_of("nvcc", "-cubin", "-arch=native", HERE / "timing/kernels.cu", "-o", cubin)
        self.launcher: list[Word] = [sys.executable, HERE / "timing/launcher.py", cubin]

    def nvbench(self) -> list[Word]:
        """The command, built against the C++ library in the cuda-bench package."""
        program = self.scratch / "nvbench"
        if not program.exists():
            roots = [Path(folder) / "cuda/bench/cu13/nvbench" for folder in sys.path]
            root = next((root for root in roots if root.exists()), None)
            if root is None:
                raise Unavailable("pip install cuda-bench")
            output_of(
                *(
                    "nvcc",
                    "-O2",
                    "-std=c++17",
                    "-arch=native",
                    HERE / "timing/nvbench.cu",
                    "-o",
                    program,
                ),
                *(f"-I{root}/include", f"-L{root}/lib", f"-Xlinker=-rpath,{root}/lib"),
                *("-lnvbench_main", "-lnvbench", "-lcuda", "-Xlinker=--allow-shlib-undefined"),
            )
        return [program, "--devices", "0", "--stopping-criterion", "entropy"]

    def nvbench_spins_us(self) -> list[float]:
        report = self.scratch / "nvbench.json"
        output_of(*self.nvbench(), "--json", report, "--benchmark", "spins")
        return [
            1e6 * float(summary["data"][0]["value"])
            for state in json.loads(report.read_text())["benchmarks"][0]["states"]
            for summary in state["summaries"]
            if summary["tag"] == "nv/cold/time/gpu/median"
        ]

    def triton_spins_us(self) -> list[float]:
        printed = output_of(*self.launcher, "triton", *map(str, SPINS_NS))
        return [float(line) for line in printed.split()]

    def ncu_spins_us(self) -> list[float]:
        printed = output_of(
            *("ncu", "--clock-control=none", "--metrics=gpu__time_duration.sum", "--csv"),
            *("--print-units=base", *self.launcher, "plain", *map(str, SPINS_NS)),
        )
        rows = csv.DictReader(line for line in printed.splitlines() if line.startswith('"'))
        times_us = [float(row["Metric Value"].replace(",", "")) / 1000 for row in rows]
        each = len(times_us) // len(SPINS_NS)
        return [statistics.median(times_us[i : i + each]) for i in range(0, len(times_us), each)]

    @contextlib.contextmanager
    def busy_neighbour(self) -> Iterator[None]:
        with subprocess.Popen([*self.launcher, "busy"], stdout=subprocess.PIPE) as process:
            try:
                if not (process.stdout and process.stdout.readline()):
                    raise Unavailable("the busy process needs CuPy")
                yield
                if process.poll() is not None:
                    raise Unavailable("the busy process ended too early")
            finally:
                process.kill()
