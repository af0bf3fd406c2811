"""`--against REV` runs each variant as it was, beside what it is now."""

import re
import subprocess

import pytest
from conftest import has_gpu

SOURCE = """
#include "near.h"
#include <far.h>
__global__ void k(int* out) {
  const long long start = clock64();
  while (clock64() - start < CYCLES) {}
  *out = VALUE;
}
"""

EXPERIMENT = """
source: k.cu
flags: [-Iinclude]
buffers: {out: {type: int, size: 1}}
launch: {grid: 1, block: 1}
args: [out]
check: {out: {equals: 1}}
variants: [k]
"""


def git(project, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *identity, *words], cwd=project.folder, text=True)


@pytest.fixture
def repository(project):
    project.write("k.cu", SOURCE)
    project.write("near.h", "#define CYCLES 20000")
    project.write("include/far.h", "#define VALUE 1")
    project.write("e.yaml", EXPERIMENT)
    project.write(".gitignore", "output")
    git(project, "init", "-q")
    git(project, "add", ".")
    git(project, "commit", "-qm", "first")
    return project


def against(project, *more, exit_code=0):
    rows = project.rows("e.yaml", "--against", "HEAD", *more, exit_code=exit_code)
    return {row["variant"]: row for row in rows}


def test_includes_are_as_they_were_and_the_work_tree_is_untouched(repository):
    repository.write("include/far.h", "#define VALUE 2")
    before = git(repository, "status", "--porcelain")
    rows = against(repository, exit_code=1)
    assert (rows["k@HEAD"]["status"], rows["k"]["status"]) == ("ok", "wrong")
    assert git(repository, "status", "--porcelain") == before


@pytest.mark.nvcc
def test_explain_diffs_each_variant_against_its_own_past(repository):
    repository.write(
        "e.yaml", EXPERIMENT.replace("[k]", "{a: k, b: {kernel: k, flags: [-Iinclude, -G]}}")
    )
    repository.write("include/far.h", "#define VALUE 2")
    text = repository.gpuexp("explain", "e.yaml", "--against", "HEAD", "--diff").stdout
    assert re.findall(r"^--- (\S+):.*\n\+\+\+ (\S+):", text, re.M) == [
        ("a@HEAD", "a"),
        ("b@HEAD", "b"),
    ]


def test_a_new_kernel_has_no_past_which_fails_only_the_gate(repository):
    repository.write("k.cu", SOURCE + "__global__ void fresh(int* out) { *out = 1; }")
    repository.write("e.yaml", EXPERIMENT.replace("[k]", "[k, fresh]"))
    rows = against(repository)
    assert (rows["fresh@HEAD"]["status"], rows["fresh"]["status"]) == ("skipped", "ok")
    assert "at that revision, k.cu has no kernel 'fresh'" in rows["fresh@HEAD"]["note"]
    against(repository, "--strict", exit_code=1)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("cycles", "verdict"), [(10000, "faster"), (20000, "same"), (30000, "slower")]
)
def test_strict_is_a_regression_gate(repository, cycles, verdict):
    repository.write("near.h", f"#define CYCLES {cycles}")
    rows = against(repository, "--strict", exit_code=int(verdict == "slower"))
    assert rows["k"]["verdict"] == verdict


def test_the_gate_never_passes_on_cpu_times(repository):
    against(repository, "--strict", "--device", "cpu", "--markdown", "summary.md", exit_code=1)
    last_line = (repository.folder / "summary.md").read_text().splitlines()[-1]
    assert last_line.startswith("**Failed:** ") and "gives no verdict against HEAD" in last_line
    assert against(repository)["k"]["verdict"] == ("same" if has_gpu() else "")


def test_an_unknown_revision_is_refused(repository):
    said = repository.gpuexp("run", "e.yaml", "--against", "nope", exit_code=2).stderr
    assert "no revision 'nope'" in said


def test_an_edit_that_changes_the_answer_is_the_wrong_row(repository):
    repository.write("e.yaml", EXPERIMENT.replace("check: {out: {equals: 1}}", ""))
    repository.write("include/far.h", "#define VALUE 2")
    assert "but k@HEAD gives 1" in against(repository, exit_code=1)["k"]["note"]


def test_a_commit_during_the_run_changes_nothing(repository):
    commits = """
    #include <cstdlib>
    void commits(int* out) {
      *out = system("echo // >> near.h; git -c user.name=t -c user.email=t@t commit -qam next") + 1;
    }
    __global__ void crashes(int* out) { __trap(); }
    """
    repository.write("more.cu", commits)
    git(repository, "add", ".")
    git(repository, "commit", "-qm", "second")
    variants = "variants: {k: k, c: {kernel: crashes, source: more.cu}}"
    more = f"{variants}\nreference: {{cpu: commits, source: more.cu}}\nparams: {{p: [1, 2]}}"
    repository.write("e.yaml", EXPERIMENT.replace("variants: [k]", more))
    rows = against(repository, exit_code=1)
    assert (rows["k"]["status"], rows["k@HEAD"]["status"]) == ("ok", "ok")
    assert git(repository, "log", "-1", "--format=%s") == "next\n"


@pytest.mark.parametrize("source", ["k.cu", "include/k.cu"])
def test_a_submodule_is_taken_as_it_was_at_the_revision(project, source):
    project.write("library/far.h", "#define VALUE 1")
    for folder in ["", "library/"]:
        project.write(folder + "k.cu", SOURCE)
        project.write(folder + "near.h", "#define CYCLES 20000")
    shown = "check: {out: skip}\nshow: {value: sum(out)}"
    project.write(
        "e.yaml", EXPERIMENT.replace("k.cu", source).replace("check: {out: {equals: 1}}", shown)
    )
    project.write(".gitignore", "output\nlibrary")
    for folder in ["library", "."]:
        git(project, "-C", folder, "init", "-q")
        if folder == ".":
            git(
                project,
                "-c",
                "protocol.file.allow=always",
                "submodule",
                "-q",
                "add",
                "./library",
                "include",
            )
        git(project, "-C", folder, "add", ".")
        git(project, "-C", folder, "commit", "-qm", "first")
    project.write("include/far.h", "#define VALUE 7")
    git(project, "-C", "include", "commit", "-qam", "seven")
    git(project, "commit", "-qam", "bump")
    git(project, "tag", "only-outside", "HEAD~1")
    rows = project.rows("e.yaml", "--against", "only-outside")
    assert [(row["variant"], row["value"]) for row in rows] == [("k@only-outside", "1"), ("k", "7")]


def test_a_new_wrapper_runs_around_the_sources_of_the_revision(repository):
    repository.write("wrapper.cu", '#include "k.cu"')
    repository.write("e.yaml", EXPERIMENT.replace("k.cu", "wrapper.cu"))
    repository.write("include/far.h", "#define VALUE 2")
    rows = against(repository, exit_code=1)
    assert (rows["k@HEAD"]["status"], rows["k"]["status"]) == ("ok", "wrong")


def test_the_first_run_against_a_revision_resumes(repository):
    repository.write("near.h", f"#define CYCLES 20000 // {repository.folder}")  # a new revision
    git(repository, "commit", "-qam", "second")
    first = against(repository, "--out=r.jsonl")
    assert against(repository, "--out=r.jsonl", "--resume") == first
