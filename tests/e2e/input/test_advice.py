"""A common mistake gets the advice that mends it."""

import pytest

CLEAN = """\
source: k.cu
params: {n: 1024}
buffers:
  x: {type: float, size: n, init: rand()}
  y: {type: float, size: n}
launch: {threads: n, block: 256}
args: [x, y, n]
variants: [twice]
"""
KERNEL = "__global__ void twice(const float* x, float* y, int n) {}"


def adding(lines):
    return "variants:", lines + "\nvariants:"


MISTAKES = [
    ("rand()", '"uniform(-1, 1)"', "2 * rand() - 1"),
    ("rand()", "np.random.rand(n)", "a function's name alone"),
    ("rand()", "zeros(n)", "`init: 0`"),
    ("rand()", "1.0f", "leave out the suffix"),
    ("rand()", "1 / i", "i starts at 0"),
    ("rand()", "pi", "3.14159"),
    ("rand()", "[5, 7, 9]", "an expression of the index `i`"),
    ("rand()", "make.py", "is code, not data"),
    ("init: rand()", "file: x.npy", "init: {file: PATH}"),
    ("init: rand()", "equals: 1", "check: {BUFFER: {equals: VALUE}}"),
    ("x: {type: float", "x: {type: np.float32", "did you mean 'float32'?"),
    ("x: {type: float", "x: {type: real", "For a typedef"),
    ("  x: {", "  float* x: {", "write the name alone"),
    ("block: 256", "block: BLOCK_SIZE", "macros and constants are not visible"),
    ("block: 256", "block: (16, 16)", "[16, 16]"),
    ("block: 256", "block: dim3(16, 16)", "[16, 16]"),
    ("block: 256", "block: [[16, 16], [32, 8]]", "to sweep shapes"),
    ("threads: n", 'grid: "divUp(n, 256)"', "ceil("),
    ("threads: n, block: 256", "grid: 4", "the threads per block to `launch`"),
    ("{n: 1024}", "{n = 1024}", "n: 1024"),
    ("{n: 1024}", "{n: {from: 2, to: 2^30, step: 2}}", "times: 2"),
    ("{n: 1024}", "{n: 1024, x: 1}", "already names a buffer"),
    ("[x, y, n]", "[x, y, {n: 4}]", "a parameter's name alone"),
    ("[x, y, n]", "[x, y, {count: 4}]", "arguments have no names"),
    ("[x, y, n]", "[x, {type: float, size: n}, n]", "move this under `buffers`"),
    ("[x, y, n]", "[x, y, {float2: [1, 2, 3]}]", "takes 2 numbers, but this list has 3"),
    ("[x, y, n]", "[{float4: x}, y, n]", "write just `x`"),
    ("k.cu", "[]", "leave `source` out"),
    ("[twice]", "{t: {python: x.max(0), returns: [y, y]}}", '"f(x)[0]", returns: y}'),
    ("[x, y, n]", "[x, y, i]", "here are: n"),
    ("[twice]", "[k.cu]", "its file under `source`"),
    ("[twice]", "[my-kernel]", "a name of your own"),
    ("[twice]", "{t: {kernel: twice, search: {members: 4}}}", "beside `search`"),
    ("k.cu", "~/k.cu", "not expanded"),
    ("k.cu", "k.cu, util.cu", "[main.cu, util.cu]"),
    ("variants: [twice]", "", "the kernels to run"),
    (*adding("arch: sm_90"), "compiled for the GPU in use"),
    (*adding("includes: [inc]"), "flags: [-IFOLDER]"),
    (*adding("tile: 32"), "goes under `params`"),
    (*adding("check: {cpu: right}"), "reference: {cpu: FUNCTION}"),
    (*adding("check: {tolerance: 0.1}"), "{BUFFER: {rtol: VALUE}}"),
    (*adding("check: {y: {equals: sum(x)}}"), "reference: {cpu: FUNCTION}"),
    (*adding("check_at: [{m: 3}]"), "params: {m: VALUE}"),
    (*adding("baseline: reference"), "add that to `variants`"),
    (*adding("defines: {-DFAST: 1}"), "leave out the -D"),
    (*adding("flags: [nvcc, -O3]"), "Leave out `nvcc`"),
    (*adding("flags: [$(CFLAGS)]"), "variables are not expanded"),
    (*adding("flags: [-ptx]"), "--listing"),
    (*adding("bytes: x + y"), "is a buffer, not a number"),
    (*adding("budget: 1/2"), "1.0 / 2"),
    (*adding("loop: &loop [*loop]"), "this alias contains itself"),
    (*adding("// a comment"), "starts with '#'"),
]


@pytest.mark.parametrize(("right", "wrong", "advice"), MISTAKES)
def test_a_mistake_in_an_experiment(project, right, wrong, advice):
    project.write("k.cu", KERNEL)
    project.write("e.yaml", CLEAN.replace(right, wrong))
    assert advice in project.gpuexp("plan", "e.yaml", exit_code=2).stderr


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("--device cpu run e.yaml", "write `run` before '--device'"),
        ("run e.yaml -O3", "--flags=-O3"),
        ("run e.yaml --n=64", "--set NAME=VALUE"),
        ("run e.yaml n=64", "write --set n=64"),
        ("run e.yaml --set n=64 128", "with commas and no spaces"),
        ("run e.yaml twice", "write --only twice"),
        ("run e.yaml --only a,b", "--only A --only B"),
        ("run e", "did you mean 'e.yaml'?"),
        ("init k.cu -o e.yaml", "> experiment.yaml"),
        ("init k.cu --run --program main", "keep --program if"),
        ("compare a.jsonl b.jsonl c.jsonl", "the old and the new"),
    ],
)
def test_a_mistake_in_a_command(project, command, advice):
    project.write("k.cu", KERNEL)
    project.write("e.yaml", CLEAN)
    assert advice in project.gpuexp(*command.split(), exit_code=2).stderr
