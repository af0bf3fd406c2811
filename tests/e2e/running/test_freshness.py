"""A run from the cache, or from a resumed file, says what a run from nothing would."""

import csv
import io
import os
import random
import shutil
import signal
import subprocess
import time

import pytest
from conftest import PROGRAM

SEED = int(os.environ.get("GPUEXP_TEST_SEED", "1"))

# Each term comes from another kind of file, so every edit below changes some row's `total`.
KERNEL = """
#include "direct.h"
#include <searched.h>
#define NAMED "named.h"
#include NAMED
#if __has_include("optional/late.h")
#include "optional/late.h"
#else
#define OPTIONAL 0
#endif
#if ODD
#include "odd.h"
#elif __has_include("even.h")
#include "even.h"
#else
#define MEMBER 0
#endif
__global__ void k(const int* in, int* out) {
  *out = SOURCE + DIRECT + SEARCHED + NAMED_TERM + OPTIONAL + MEMBER + DEFINED + *in;
}
"""
EXPERIMENTS = """
defaults:
  source: k.cu
  flags: [-Ifirst, -Isecond]
  buffers: {in: {type: int, size: 1, init: {file: in.bin}}, out: {type: int, size: 1}}
  launch: {grid: 1, block: 1}
  args: [in, out]
  check: {out: skip}
  show: {total: sum(out)}
  repetitions: 4
experiments:
  - {name: plain, defines: {ODD: 0, DEFINED: TERM}, variants: [k]}
  - name: tuned
    variants:
      k:
        kernel: k
        params: {odd: [0, 1], b: {from: 1, to: 17, step: 1}}
        defines: {ODD: odd, DEFINED: TERM}
        launch: {block: b}
"""


def define(file, name):
    return lambda project, term: project.write(file, f"#define {name} {term}\n")


def edit_keeping_size_and_date(project, term):
    before = (project.folder / "direct.h").stat()
    path = project.write("direct.h", f"#define DIRECT {term}\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def toggle(file, name):
    def edit(project, term):
        path = project.folder / file
        path.unlink() if path.exists() else define(file, name)(project, term)

    return edit


REQUIRED = {
    "the source": lambda project, term: project.write("k.cu", KERNEL.replace("SOURCE", str(term))),
    "a define": lambda project, term: project.write(
        "e.yaml", EXPERIMENTS.replace("TERM", str(term))
    ),
    "a data file": lambda project, term: (project.folder / "in.bin").write_bytes(
        term.to_bytes(4, "little")
    ),
    "a header": define("direct.h", "DIRECT"),
    "a header that a macro names": define("named.h", "NAMED_TERM"),
    "a header of the later members": define("odd.h", "MEMBER"),
}
EDITS = REQUIRED | {
    "a header, keeping its size and date": edit_keeping_size_and_date,
    "a header that hides another": toggle("first/searched.h", "SEARCHED"),
    "a header for __has_include": toggle("optional/late.h", "OPTIONAL"),
    "a header for the first members' __has_include": toggle("even.h", "MEMBER"),
}

SCRIPT = """
from package.inner import deep
try:
    from late import OPTIONAL
except ImportError:
    OPTIONAL = 0
def fill(out):
    from lazy import LAZY
    out.fill_(deep.DEEP + OPTIONAL + LAZY + int(open("term.txt").read()))
"""
PYTHON_EXPERIMENTS = """
defaults:
  source: mine.py
  buffers: {out: {type: int, size: 1}}
  check: {out: skip}
  show: {total: sum(out)}
  repetitions: 4
experiments:
  - {name: plain, variants: {f: {python: fill(out)}}}
  - {name: tuned, variants: {f: {python: fill(out), params: {b: {from: 1, to: 33, step: 1}}}}}
"""


def assign(file, name):
    return lambda project, term: project.write(file, f"{name} = {term}\n")


PYTHON_REQUIRED = {
    "a package's subfolder": assign("package/inner/deep.py", "DEEP"),
    "a module that a call imports": assign("lazy.py", "LAZY"),
    "a file that a call reads": lambda project, term: project.write("term.txt", str(term)),
}
PYTHON_EDITS = PYTHON_REQUIRED | {"a module that was missing": assign("late.py", "OPTIONAL")}


def outcome(project, *arguments, cache="cache", program=PROGRAM):
    done = subprocess.run(
        [program, "run", "e.yaml", "--csv", "-", *arguments],
        cwd=project.folder,
        env=os.environ | {"XDG_CACHE_HOME": str(project.folder / cache)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    rows = csv.DictReader(io.StringIO(done.stdout))
    return {(row["experiment"], row["variant"]): (row["status"], row["total"]) for row in rows}


def hold_the_law(project, required, edits, *arguments):
    """Makes every edit once, in a seeded order. Each term is larger than all the earlier ones."""
    for edit in required.values():
        edit(project, 100_000)
    resume = [*arguments, "--out", "r.jsonl", "--resume"]
    before = outcome(project, *resume)
    for step, name in enumerate(random.Random(SEED).sample(sorted(edits), len(edits))):
        edits[name](project, 100_000 + 2**step)
        resumed = outcome(project, *resume)
        from_nothing = outcome(project, *arguments, cache=f"empty-{step}")
        assert from_nothing != before, f"editing {name} should change a row"
        assert resumed == from_nothing, f"after editing {name}, with GPUEXP_TEST_SEED={SEED}"
        before = from_nothing
    saved = project.results("r.jsonl")
    outcome(project, *resume)
    assert samples_in(project.results("r.jsonl")) == samples_in(saved), "nothing had changed"


def samples_in(lines):
    rows = [
        (line["experiment"], "heat" in line, row)
        for line in lines[1:]
        for row in line["variants"] + line.get("heat", {}).get("members", [])
    ]
    return {(name, screened, row["name"]): row["samples_ns"] for name, screened, row in rows}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_after_any_edit_a_cached_and_resumed_run_equals_one_from_nothing(project, device):
    project.write("first/other.h", "")
    project.write("second/searched.h", "#define SEARCHED 0\n")
    hold_the_law(project, REQUIRED, EDITS, "--device", device)


@pytest.mark.torch
def test_that_holds_for_what_python_reads_too(project):
    project.write("mine.py", SCRIPT)
    project.write("e.yaml", PYTHON_EXPERIMENTS)
    hold_the_law(project, PYTHON_REQUIRED, PYTHON_EDITS, "--device", "cpu")


SIMPLE = """
source: k.cu
buffers: {out: {type: int, size: 1}}
launch: {grid: 1, block: 1}
args: [out]
check: {out: {equals: 1}}
show: {total: sum(out)}
repetitions: 4
"""
TEMPLATE = "template <int U> __global__ void k(int* out) { *out = 1; }"


def test_another_build_of_gpuexp_compiles_and_measures_again(project):
    project.write("k.cu", TEMPLATE)
    project.write("e.yaml", SIMPLE + "variants: {a: k<1>}")
    program = project.folder / "prefix/gpuexp"
    program.parent.mkdir()
    shutil.copy(PROGRAM, program)
    for folder in ["lib", "share"]:
        (program.parent / folder).symlink_to(PROGRAM.parent / folder)

    def run():
        outcome(project, "--device", "cpu", "--out", "r.jsonl", "--resume", program=program)
        (entry,) = project.folder.glob("cache/gpuexp/*.entry")
        return entry.stat().st_ino, project.results("r.jsonl")[1]["identity"]

    entry, identity = run()
    assert run() == (entry, identity)
    code = bytearray(program.read_bytes())
    code[code.index(b"\x03\0\0\0GNU\0") + 8] ^= 1  # the first byte of the build ID
    program.write_bytes(code)
    new_entry, new_identity = run()
    assert new_entry != entry and new_identity != identity


def start(project, *arguments, **variables):
    return subprocess.Popen(
        [PROGRAM, "run", "e.yaml", "--out", "r.jsonl", *arguments],
        cwd=project.folder,
        env=os.environ | {"XDG_CACHE_HOME": str(project.folder / "cache")} | variables,
        stdout=subprocess.DEVNULL,
    )


@pytest.mark.parametrize(
    "sweep",
    [
        "variants: {t: {kernel: k<u>, params: {u: {from: 1, to: 40, step: 1}}}}",
        "params: {u: {from: 1, to: 40, step: 1}}\nvariants: {t: k<u>}",
    ],
    ids=["members", "points"],
)
def test_a_cache_that_is_deleted_during_a_run_is_no_variants_fault(project, sweep):
    """The second kernel deletes the cache, which only the CPU device lets it do."""
    marker, cache = project.folder / "deleted", project.folder / "cache"
    project.write(
        "k.cu",
        f"""
        #include <cstdlib>
        template <int U> __global__ void k(int* out) {{
          *out = U != 2 || std::system("test -e {marker} || (touch {marker}; rm -r {cache})") >= 0;
        }}
        """,
    )
    project.write("e.yaml", SIMPLE + sweep)
    assert start(project, "--device", "cpu").wait() == 0
    assert marker.exists()
    rows = list(
        csv.DictReader(io.StringIO(project.gpuexp("report", "r.jsonl", "--csv", "-").stdout))
    )
    assert [row["status"] for row in rows] == ["ok"] * 40


def test_a_killed_compiler_is_the_machines_fault(project):
    project.write("k.cu", TEMPLATE)
    project.write("e.yaml", SIMPLE + "variants: {a: k<1>}")
    script = (
        f'#!/bin/sh\ncase "$*" in *-shared*) kill -9 $$;; esac\nexec {shutil.which("g++")} "$@"\n'
    )
    compiler = project.write("bin/g++", script)
    compiler.chmod(0o755)
    assert (
        start(project, "--device", "cpu", PATH=f"{compiler.parent}:{os.environ['PATH']}").wait()
        == 3
    )
    assert not (project.folder / "r.jsonl").exists()


@pytest.mark.gpu
def test_points_that_await_the_disassembler_survive_ctrl_c_and_get_their_counts_later(project):
    """The second point prints when it runs, by when the first has been reported."""
    project.write(
        "k.cu",
        """
        #include <cstdio>
        template <int U> __global__ void k(int* out) { *out = 1; if (U == 2) printf("second"); }
        """,
    )
    project.write("e.yaml", SIMPLE + "params: {u: [1, 2]}\nvariants: {a: k<u>}")
    slow = project.write("bin/nvdisasm", "#!/bin/sh\nsleep 60\n")
    slow.chmod(0o755)
    log = project.folder / "log"
    with log.open("w") as stderr:
        run = subprocess.Popen(
            [PROGRAM, "run", "e.yaml", "--out", "r.jsonl"],
            cwd=project.folder,
            env=os.environ
            | {
                "PATH": f"{slow.parent}:{os.environ['PATH']}",
                "XDG_CACHE_HOME": str(project.folder / "cache"),
            },
            stderr=stderr,
        )
        while "second" not in log.read_text() and run.poll() is None:
            time.sleep(0.02)
        run.send_signal(signal.SIGINT)
        assert run.wait() == 130
    saved = project.results("r.jsonl")[1]["variants"][0]
    assert "instructions" not in saved["kernels"][0]["code"]
    outcome(project, "--out", "r.jsonl", "--resume")
    resumed = project.results("r.jsonl")[1]["variants"][0]
    assert resumed["samples_ns"] == saved["samples_ns"]
    assert resumed["kernels"][0]["code"]["instructions"]["instructions"] > 0
