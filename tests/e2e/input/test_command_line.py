"""Options and exit codes."""

import contextlib
import os
import pty
import subprocess
import termios

import pytest
from conftest import PROGRAM, ROOT, has_gpu

SOURCE = """
#include <cstdio>
__global__ void a(int* out, int n) { *out = n; }
__global__ void b(int* out, int n) { *out = n; }
__global__ void loud(int* out, int n) { printf("from the kernel\\n"); *out = n; }
"""
EXPERIMENT = """
source: k.cu
params: {n: [1, 2, 3]}
buffers: {out: {type: int, size: 1}}
launch: {grid: 1, block: 1}
args: [out, n]
variants: [a, b]
"""


@pytest.fixture
def small(project):
    project.write("k.cu", SOURCE)
    project.write("e.yaml", EXPERIMENT)
    return project


def test_set_only_and_repetitions(small):
    rows = small.rows("--set", "n=5,6", "e.yaml", "--only", "e/a", "--repetitions", "010")
    assert [(r["variant"], r["n"], r["samples"]) for r in rows] == [
        ("a", "5", "10"),
        ("a", "6", "10"),
    ]


def test_shards_split_the_points_and_an_empty_one_is_fine(small):
    parts = [small.rows("e.yaml", "--shard", f"{i}/4") for i in range(4)]
    assert [{row["n"] for row in part} for part in parts] == [{"1"}, {"2"}, {"3"}, set()]


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "frobnicate",
        "run",
        "run missing.yaml",
        "run e.yaml --shard 2/2",
        "run e.yaml --device gpu",
        "run e.yaml --repetitions 0",
        "run e.yaml --resume",
        "run e.yaml --set m=1",
        "run e.yaml --only nothing",
        "run e.yaml --once",
        "run e.yaml --out k.cu",
        "run e.yaml --csv e.yaml",
        "run --csv other.yaml e.yaml",
        "run e.yaml --html ./k.cu",
        "run e.yaml --csv r --out r",
        "run e.yaml --csv r --html r",
        "explain e.yaml --arch sm_90;x",
    ],
)
def test_bad_arguments_exit_2_and_change_nothing(small, arguments):
    def files():
        return {file: file.read_text() for file in small.folder.rglob("*") if file.is_file()}

    before = files()
    done = small.gpuexp(*arguments.split(), exit_code=2)
    assert done.stderr
    assert not done.stdout
    assert files() == before


def test_a_report_never_replaces_a_results_file(small):
    small.gpuexp("run", "e.yaml", "--out", "r.jsonl")
    small.gpuexp("run", "e.yaml", "--csv", "r.jsonl", exit_code=2)
    small.gpuexp("run", "e.yaml", "--out", "r.jsonl", exit_code=2)
    assert len(small.results("r.jsonl")) == 4


def test_what_the_machine_lacks_exits_3(small):
    assert "no GPU" in small.gpuexp("run", "e.yaml", "--device", "99", exit_code=3).stderr
    done = small.gpuexp("run", "e.yaml", "--csv", "/dev/full", exit_code=3)
    assert "cannot write /dev/full" in done.stderr
    assert done.stdout


def test_what_a_kernel_prints_stays_out_of_the_results(small):
    small.write("e.yaml", EXPERIMENT.replace("[a, b]", "[a, loud]"))
    done = small.gpuexp("run", "e.yaml", "--set", "n=1", "--csv", "-")
    assert "from the kernel" in done.stderr
    assert len(done.stdout.splitlines()) == 3


def test_once_runs_the_chosen_variant_exactly_once(small):
    small.write("e.yaml", EXPERIMENT.replace("[a, b]", "[a, loud]"))
    done = small.gpuexp("run", "e.yaml", "--once", "--set", "n=1", "--only", "e/loud")
    assert done.stdout == "from the kernel\n"


def test_times_are_given_where_counters_are_not(small):
    rows = small.rows("e.yaml", "--device", "cpu", "--counters")
    assert len(rows) == 6
    assert all(row["median_us"] and "no counters: " in row["note"] for row in rows)


def test_the_cpu_device_says_that_it_cannot_inspect(small):
    rows = small.rows("e.yaml", "--device", "cpu", "--inspect")
    assert len(rows) == 6
    assert all(row["median_us"] and "not inspected: " in row["note"] for row in rows)


def test_progress_shows_only_on_a_terminal(small):
    assert "] 0 of 3" not in small.gpuexp("run", "e.yaml").stderr
    ours, theirs = pty.openpty()
    subprocess.run([PROGRAM, "run", "e.yaml"], cwd=small.folder, stderr=theirs, check=True)
    assert "] 0 of 3" in os.read(ours, 1 << 16).decode()


def test_bundled_files_and_experiments_go_by_name(project):
    listed = project.gpuexp("list").stdout
    assert "atomics\n  shared_vs_global" in listed
    assert "shared_vs_global" in project.gpuexp("plan", "atomics").stdout
    assert "shared_vs_global" not in project.gpuexp("plan", "uncontended").stdout
    assert "did you mean 'atomics'" in project.gpuexp("plan", "atomic", exit_code=2).stderr


def test_the_results_file_names_the_version_and_the_device(small):
    small.gpuexp("run", "e.yaml")
    (file,) = small.folder.glob("output/e-*.jsonl")
    header = small.results(file)[0]
    assert small.gpuexp("--version").stdout == f"gpuexp {header['version']}\n"
    assert header["device"]["kind"] == ("cuda" if has_gpu() else "cpu")


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("rnu e.yaml", "did you mean 'run'?"),
        ("e.yaml plan --set n=1", "write: gpuexp plan e.yaml --set n=1"),
        ("e.yaml", "write: gpuexp run e.yaml"),
        ("k.cu", "write: gpuexp init k.cu"),
        ("run e.yml", "did you mean 'e.yaml'?"),
        ("run ./e.yml", "did you mean './e.yaml'?"),
        ("run absent/e.yaml", "check the path"),
        ("run r.jsonl", "write: gpuexp report r.jsonl"),
        ("run e.yaml --counters default", "write --counters=default"),
        ("run e.yaml --stirct", "did you mean '--strict'?"),
        ("list everything", "`list` does not take 'everything'"),
        ("run e.yaml --out . --resume", "give --out the .jsonl file"),
    ],
)
def test_a_slip_is_named_with_the_likely_command(small, command, advice):
    small.write("r.jsonl", '{"format":1}')
    message = small.gpuexp(*command.split(), exit_code=2).stderr
    assert advice in message and len(message) < 120


def test_help_is_a_command_too(small):
    assert small.gpuexp("help", "run").stdout == small.gpuexp("run", "--help").stdout != ""


def test_only_takes_a_variant_unless_an_experiment_has_that_name(small):
    def variants(pattern):
        return {row["variant"] for row in small.rows("e.yaml", "--only", pattern)}

    assert variants("a") == {"a"}
    small.write("e.yaml", EXPERIMENT + "name: a")
    assert variants("a") == {"a", "b"}


def test_repetitions_may_be_auto_and_out_a_folder(small):
    small.write("e.yaml", EXPERIMENT + "repetitions: 3")
    rows = small.rows("e.yaml", "--repetitions=auto", "--out=results/")
    assert min(int(row["samples"]) for row in rows) >= 10
    small.rows("e.yaml", "--out=results")
    assert len(list((small.folder / "results").glob("e-*.jsonl"))) == 2


@pytest.mark.parametrize("width", [60, 80])
def test_tables_fit_the_terminal(width):
    for file in (ROOT / "output/h100").glob("*.jsonl"):
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, width))
        command = ["env", "NO_COLOR=1", PROGRAM, "report", file]
        with subprocess.Popen(command, stdout=theirs), os.fdopen(ours) as screen:
            os.close(theirs)
            widths = []
            with contextlib.suppress(OSError):  # a terminal ends in an error
                widths.extend(len(line.rstrip()) for line in screen)
        assert 40 < max(widths) <= width, file
