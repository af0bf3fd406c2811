"""Drivers, toolkits, GPUs and environments other than this machine's."""

import json
import os
import re
import shutil
import subprocess

import pytest
from conftest import PROGRAM, ROOT, devices

EXPERIMENT = """
source: k.cu
buffers: {out: {type: int, size: 1}}
launch: {grid: 1, block: 1}
args: [out]
check: {out: {equals: 1}}
variants: [k]
"""
ON_CPU = ["run", "e.yaml", "--device", "cpu"]


@pytest.fixture(autouse=True)
def _experiment(project):
    project.write("k.cu", "__global__ void k(int* out) { *out = 1; }")
    project.write("e.yaml", EXPERIMENT)


def real_nvcc():
    return re.search(r"toolkit +nvcc .*, at (.*)", devices())[1]


def script(project, name, text):
    path = project.write(name, f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def machine(project, monkeypatch):
    """Gives gpuexp a mock driver, and an nvcc that claims a version and knows those GPUs."""
    if "CPU device only" in devices():
        pytest.skip("needs a build with the CUDA device")
    source = ROOT / "tests/e2e/running/mock_driver.cpp"
    subprocess.run(
        ["g++", "-shared", "-fPIC", source, "-o", project.folder / "libcuda.so.1"], check=True
    )

    def become(driver=13000, gpu=75, nvcc="12.4.131", knows=(75, 90), init=0, integrated=0):
        cases = f"""case $1 in
          --version) echo "Cuda compilation tools, V{nvcc}";;
          --list-gpu-code) printf 'sm_%s\\n' {" ".join(map(str, knows))};;
          *) exec {real_nvcc()} "$@";;
        esac"""
        monkeypatch.setenv("PATH", str(script(project, "bin/nvcc", cases).parent), prepend=":")
        monkeypatch.setenv("LD_LIBRARY_PATH", str(project.folder))
        monkeypatch.setenv("XDG_CACHE_HOME", str(project.folder / "cache"))
        settings = {"DRIVER": driver, "GPU": gpu, "INIT": init, "INTEGRATED": integrated}
        for name, value in settings.items():
            monkeypatch.setenv(f"MOCK_{name}", str(value))

    return become


MISFITS = {
    "old driver": (
        {"driver": 11080},
        r"CUDA 11\.8, nvcc 12\.4\.131 .* built with CUDA 1\d\.\d: install",
    ),
    "new nvcc": (
        {"driver": 12020, "nvcc": "13.1.80"},
        r"CUDA 12\.2, nvcc 13\.1\.80 .* driver for CUDA 13 or newer, or .* nvcc of CUDA 12",
    ),
    "new GPU": ({"gpu": 120}, r"nvcc 12\.4\.131 .* sm_120 needs the nvcc of CUDA 12\.8 or newer"),
    "old GPU": (
        {"gpu": 60, "nvcc": "13.0.88"},
        r"nvcc 13\.0\.88 .* sm_60 needs the nvcc of CUDA 12;",
    ),
    "no code": ({"gpu": 52, "knows": [52]}, r"build it afresh with CUDAARCHS=52"),
    "broken driver": (
        {"init": 803},
        r"driver for CUDA 13\.0 fails: a mock's failure; .*nvidia-smi",
    ),
}


@pytest.mark.nvcc
@pytest.mark.parametrize("name", MISFITS)
def test_a_misfit_stops_only_what_needs_the_gpu(project, machine, name):
    settings, message = MISFITS[name]
    machine(**settings)
    (line,) = project.gpuexp("run", "e.yaml", exit_code=3).stderr.splitlines()
    assert re.search(message, line)
    assert line.removeprefix("gpuexp: ") in project.gpuexp("devices").stdout
    assert "H100" in project.gpuexp("plan", "e.yaml").stdout
    assert "registers" in project.gpuexp("explain", "e.yaml").stdout
    project.gpuexp(*ON_CPU, "--out", "r.jsonl")
    project.gpuexp("report", "r.jsonl")


@pytest.mark.nvcc
def test_a_newer_toolkit_of_the_drivers_major_version_fits(project, machine):
    machine(driver=13000, nvcc="13.1.80", gpu=90)
    assert "Mock GPU" in project.gpuexp("plan", "e.yaml").stdout


@pytest.mark.nvcc
def test_a_model_that_is_not_known_has_only_its_architectures_peak_flops(project, machine):
    machine()  # 1,024 SMs of 64 lanes
    assert re.search(r"TFLOP/s +at 1500 MHz: fp32 196.6\n", project.gpuexp("devices").stdout)


@pytest.mark.nvcc
def test_an_integrated_gpu_has_no_peak(project, machine):
    machine()
    assert re.search(r"Mock GPU, sm_75, .* at 320 GB/s\n", project.gpuexp("devices").stdout)
    machine(integrated=1)
    assert re.search(r"Mock GPU, sm_75, .* GiB\n", project.gpuexp("devices").stdout)


@pytest.mark.nvcc
def test_an_architecture_that_nvcc_lacks_is_explained(project):
    message = project.gpuexp("explain", "e.yaml", "--arch", "sm_999", exit_code=3).stderr
    assert re.search(r"nvcc 1\d\.\d.*sm_999 needs", message, re.S)


@pytest.mark.nvcc
@pytest.mark.parametrize(
    ("gpu", "flags", "chosen"),
    [
        ("90", "-arch=compute_90a", "90a"),
        ("90", "-gencode, 'arch=compute_90a,code=compute_90a', -arch=sm_80", "90a"),
        ("121", "-arch=sm_120f", "120f"),
        ("103", "-arch, sm_100f", "100f"),
        ("103", "-arch=sm_103a, -arch=sm_100f", "103a"),
        ("120", "-arch=sm_121f, -arch=sm_100f, -arch=sm_90a", "120"),
    ],
)
def test_flags_choose_a_variant_of_the_gpus_architecture(project, gpu, flags, chosen):
    if f"sm_{gpu}\n" not in subprocess.check_output([real_nvcc(), "--list-gpu-code"], text=True):
        pytest.skip("needs a newer nvcc")
    number = f"{chosen.rstrip('af')}0"
    asked = {
        "a": f"defined(__CUDA_ARCH_FEAT_SM{chosen[:-1]}_ALL)",
        "f": f"__CUDA_ARCH_FAMILY_SPECIFIC__ == {number}",
    }.get(chosen[-1], f"__CUDA_ARCH__ == {number} && !__CUDA_ARCH_FAMILY_SPECIFIC__")
    kernel = "__global__ void k(int* out) { *out = 1; }"
    project.write("k.cu", f"#if defined(__CUDA_ARCH__) && !({asked})\n#error\n#endif\n{kernel}")
    project.write("e.yaml", f"{EXPERIMENT}flags: [{flags}]")
    assert "registers" in project.gpuexp("explain", "e.yaml", "--arch", f"sm_{gpu}").stdout


def test_dram_traffic_is_reported_under_either_name(project):
    def with_names(read, write):
        lines = (ROOT / "tests/fixtures/readme.jsonl").read_text().splitlines()
        point = json.loads(lines[1])
        for row, size in zip(point["variants"][:2], [2**30, 2**20], strict=True):
            row["counters"] = {f"dram__bytes_{read}.sum": size, f"dram__bytes_{write}.sum": size}
        project.write("r.jsonl", f"{lines[0]}\n{json.dumps(point)}\n")
        return project.gpuexp("report", "r.jsonl").stdout

    usual = with_names("read", "write")
    assert "DRAM B read" in usual
    assert "of DRAM traffic" in usual
    assert with_names("op_read", "op_write") == usual


@pytest.mark.parametrize(
    "folder", ["cuda/bin", "env/bin", "env/lib/python3.12/site-packages/nvidia/cu13/bin"]
)
def test_a_toolkit_outside_path_is_found_with_its_disassembler(project, folder):
    nvcc = script(project, f"{folder}/nvcc", "echo 'Cuda compilation tools, V13.9.1'")
    nvdisasm = script(project, f"{folder}/nvdisasm", "")
    (project.folder / "env/bin").mkdir(parents=True, exist_ok=True)
    program = shutil.copy(PROGRAM, project.folder / "env/bin")
    environment = {"PATH": "/nowhere", "CUDA_HOME": str(project.folder / "cuda")}
    listed = subprocess.check_output([program, "devices"], env=environment, text=True)
    assert f"nvcc 13.9.1, at {nvcc}\n" in listed
    assert f" {nvdisasm}\n" in listed


@pytest.mark.parametrize("given", [{}, {"GIT_WORK_TREE": "."}])
def test_against_works_in_a_subfolder_with_git_dir_set(project, given):
    (project.folder / "sub").mkdir()
    for name in ["k.cu", "e.yaml"]:
        (project.folder / name).rename(project.folder / "sub" / name)
    commit = "git init -q && git add . && git -c user.name=t -c user.email=t@t.invalid commit -qm 1"
    subprocess.run(commit, shell=True, cwd=project.folder, check=True)
    for git_dir in [".git", str(project.folder / ".git")]:
        arguments = ["run", "sub/e.yaml", "--device", "cpu", "--against", "HEAD", "--csv", "-"]
        done = project.gpuexp(*arguments, env=os.environ | given | {"GIT_DIR": git_dir})
        assert done.stdout.count(",ok,") == 2


def test_without_a_home_the_cache_is_a_private_temporary_folder(project):
    environment = {"PATH": os.environ["PATH"], "TMPDIR": str(project.folder)}
    project.gpuexp(*ON_CPU, env=environment)
    (module,) = project.folder.glob("gpuexp-cache-*/*.module")
    module.parent.chmod(0o777)
    assert "set HOME" in project.gpuexp(*ON_CPU, env=environment, exit_code=3).stderr


@pytest.mark.parametrize("variable", ["CPATH", "CPLUS_INCLUDE_PATH"])
def test_a_new_include_path_compiles_again(project, variable):
    project.write("k.cu", "#include <value.h>\n__global__ void k(int* out) { *out = VALUE; }")
    headers = [project.write(f"{value}/value.h", f"#define VALUE {value}") for value in [1, 2]]
    project.gpuexp(*ON_CPU, env=os.environ | {variable: str(headers[0].parent)})
    second = project.gpuexp(
        *ON_CPU, env=os.environ | {variable: str(headers[1].parent)}, exit_code=1
    )
    assert "wrong" in second.stdout


@pytest.mark.nvcc
@pytest.mark.parametrize("variable", ["XDG_CACHE_HOME", "TMPDIR"])
def test_backticks_in_a_folders_name_stay_text(project, variable):
    mark = project.folder / "ran"
    folder = project.folder / 'a`touch $MARK`$(touch $MARK)"b'
    folder.mkdir()
    given = {"XDG_CACHE_HOME": str(project.folder), variable: str(folder), "MARK": str(mark)}
    assert "registers" in project.gpuexp("explain", "e.yaml", env=os.environ | given).stdout
    assert not mark.exists()


def test_a_cache_that_is_deleted_during_a_compile_is_filled_again(project):
    """The second source waits for the first one's module, and then deletes it."""
    project.write("late.cu", "__global__ void late(int* out) { *out = 1; }")
    project.write(
        "e.yaml", EXPERIMENT.replace("[k]", "{k: k, late: {kernel: late, source: late.cu}}")
    )
    cache, mark = project.folder / "cache", project.folder / "deleted"
    compiler = f"""
      if grep -qs late.cu wrapper.cu && [ ! -e {mark} ]; then
        until ls {cache}/gpuexp/*.entry >/dev/null 2>&1; do sleep 0.05; done
        rm -r {cache} && touch {mark}
      fi
      exec {shutil.which("g++")} "$@"
    """
    path = f"{script(project, 'bin/g++', compiler).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "XDG_CACHE_HOME": str(cache)}
    assert project.gpuexp(*ON_CPU, "--csv", "-", env=environment).stdout.count(",ok,") == 2
    assert mark.exists()


def test_a_cache_that_loses_code_in_every_compile_stops_the_run(project):
    """Each source's compile deletes the other's module."""
    project.write("late.cu", "__global__ void late(int* out) { *out = 1; }")
    project.write(
        "e.yaml", EXPERIMENT.replace("[k]", "{k: k, late: {kernel: late, source: late.cu}}")
    )
    cache = project.folder / "cache"
    compiler = f"""
      case "$*" in *-shared*)
        for _ in $(grep -qs late.cu wrapper.cu && seq 600); do
          ls {cache}/gpuexp/*.entry >/dev/null 2>&1 && break
          sleep 0.05
        done
        rm -f {cache}/gpuexp/*.module {cache}/gpuexp/*.entry
      esac
      exec {shutil.which("g++")} "$@"
    """
    path = f"{script(project, 'bin/g++', compiler).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "XDG_CACHE_HOME": str(cache)}
    assert "keeps disappearing" in project.gpuexp(*ON_CPU, env=environment, exit_code=3).stderr


@pytest.mark.parametrize(
    ("mount", "option", "cause"),
    [
        ("ro", "--out=disk/new/r.jsonl", "Read-only file system"),
        ("ro", "--out=r.jsonl", "Read-only file system"),
        ("noexec", "--out=r.jsonl", "mounted noexec; set XDG_CACHE_HOME"),
    ],
)
def test_a_folder_that_cannot_be_used_is_named_as_the_cause(project, mount, option, cause):
    (project.folder / "disk").mkdir()
    inside = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        f'mount -t tmpfs -o {mount} none disk && exec "$@"',
        "-",
    ]
    if subprocess.run([*inside, "true"], cwd=project.folder, check=False).returncode != 0:
        pytest.skip("needs a mount namespace")
    command = [*inside, "env", f"XDG_CACHE_HOME={project.folder}/disk", PROGRAM, *ON_CPU, option]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True, check=False)
    assert done.returncode == 3 and cause in done.stderr, done.stderr
