"""tools/gpuexp, in a checkout whose program is a few lines, so that it builds in a moment."""

import os
import shutil
import subprocess

import pytest
from conftest import ROOT

PROGRAM = """
#include <cstdio>
#include <unistd.h>
int main(int, char** words) {
  std::printf("VERSION %s %s %d\\n", getcwd(nullptr, 0), words[1], std::getchar());
  return 7;
}
"""
CMAKE = """
cmake_minimum_required(VERSION 3.25)
project(small CXX)
find_program(NVCC nvcc)
message(STATUS "Found ${NVCC}, tests ${GPUEXP_TESTS}")
add_executable(gpuexp main.cpp)
"""


@pytest.fixture
def script(project):
    project.write("check out/main.cpp", PROGRAM)
    project.write("check out/CMakeLists.txt", CMAKE)
    return shutil.copytree(ROOT / "tools", project.folder / "check out/tools") / "gpuexp"


def start(script, **environment):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(
        [script, "a b"], cwd="/", env=os.environ | environment, text=True, **pipes
    )


def finish(process, exit_code=7):
    output, chatter = process.communicate("x")
    assert process.returncode == exit_code, chatter
    return output, chatter


def test_it_builds_once_and_only_what_is_stale(script):
    together = [finish(process) for process in [start(script), start(script)]]
    assert [output for output, _ in together] == ["VERSION / a b 120\n"] * 2
    assert sum("Linking" in chatter for _, chatter in together) == 1
    assert finish(start(script))[1] == ""

    source = script.parents[1] / "main.cpp"
    source.write_text(PROGRAM.replace("VERSION", "edited"))
    assert finish(start(script))[0].startswith("edited")
    source.write_text("broken")
    assert finish(start(script), exit_code=3)[0] == ""


def test_it_notices_a_new_toolkit_and_a_moved_checkout(project, script):
    finish(start(script))
    nvcc = project.write("cuda/bin/nvcc", "")
    nvcc.chmod(0o755)
    path = f"{nvcc.parent}:{os.environ['PATH']}"
    assert f"Found {nvcc}" in finish(start(script, PATH=path))[1]
    moved = script.parents[1].rename(project.folder / "moved")
    assert finish(start(moved / "tools/gpuexp", PATH=path))[0].startswith("VERSION")


def test_without_apt_it_lists_what_is_missing(project, script):
    bare = project.folder / "bin"
    bare.mkdir()
    for name in ["bash", "dirname", "readlink", "mkdir", "flock", "g++"]:
        (bare / name).symlink_to(shutil.which(name))
    assert finish(start(script, PATH=str(bare)), exit_code=3)[1].endswith(": cmake ninja-build\n")
