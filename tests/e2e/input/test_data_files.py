"""Data files as people save them: read rightly, or refused by name."""

import bz2
import gzip
import io
import itertools
import json
import lzma
import math
import pickle
import random
import struct
import tarfile
import zipfile

import pytest

SOURCE = """
#include <cuda_bf16.h>
#include <cuda_fp16.h>
__constant__ float table[6];
template <class T> __global__ void copy(const T* x, T* y, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = x[i];
}
__global__ void from_table(const float* x, float* y, int n) {
  if (threadIdx.x < n) y[threadIdx.x] = table[threadIdx.x];
}
"""
CODES = {"f2": "e", "f4": "f", "f8": "d", "i2": "h", "u2": "H", "i4": "i", "i8": "q", "u1": "B"}


def packed(code, values):
    return struct.pack(f"<{len(values)}{CODES[code]}", *values)


def npy(code, values, shape=None, fortran=False):
    """`values` are in the file's order."""
    header = {"descr": "<" + code, "fortran_order": fortran, "shape": shape or (len(values),)}
    text = repr(header).encode().ljust(117) + b"\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text + packed(code, values)


def safetensors(**tensors):
    """Each is its dtype, shape and bytes."""
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, (dtype, shape, raw) in tensors.items():
        span = [len(data), len(data) + len(raw)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": span}
        data += raw
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def copying(element, size, init, rule, more="variants: [copy<T>]"):
    return f"""
    source: k.cu
    params: {{T: {element}, n: {size}}}
    buffers: {{x: {{type: T, init: {init}}}, y: {{type: T, size: n}}}}
    launch: {{grid: 1, block: 32}}
    args: [x, y, n]
    check: {{y: {rule}}}
    {more}
    """


def save(project, name, data):
    (project.folder / name).write_bytes(data)


def status(project, experiment):
    (row,) = project.run(SOURCE, experiment, exit_code=None).values()
    return row["status"]


def plan(project, name, data, element="float", exit_code=2, more=""):
    """The message, or the plan."""
    save(project, name, data)
    project.write("k.cu", "")
    project.write("e.yaml", copying(element, 1, f"{{file: {name}{more}}}", "skip"))
    done = project.gpuexp("plan", "e.yaml", exit_code=exit_code)
    return done.stderr or done.stdout


@pytest.mark.parametrize(
    ("code", "element"),
    [("f4", "bfloat16"), ("f8", "half"), ("f2", "float"), ("i8", "int"), ("f8", "int")],
)
def test_elements_convert_by_value(project, code, element):
    save(project, "a.npy", npy(code, list(range(-20, 20))))
    rule = "{equals: i - 20, exact: true}"
    assert status(project, copying(element, 40, "{file: a.npy}", rule)) == "ok"


def test_floats_round_to_the_nearest_and_keep_nan_and_infinity(project):
    save(project, "a.npy", npy("f4", [1 + 2**-8, 1 + 3 * 2**-8, 1.005, -math.inf, math.nan]))
    save(project, "b.bin", packed("u2", [0x3F80, 0x3F82, 0x3F81, 0xFF80, 0x7FC0]))
    rule = "{file: b.bin, exact: true, nan: ok}"
    assert status(project, copying("bfloat16", 5, "{file: a.npy}", rule)) == "ok"


@pytest.mark.parametrize(
    ("code", "value", "element"),
    [("f4", 70000, "half"), ("f8", 0.5, "int32"), ("i8", 2**31, "int32"), ("i2", -1, "uint8")],
)
def test_a_value_that_does_not_fit_is_an_error(project, code, value, element):
    save(project, "a.npy", npy(code, [1, 2, value]))
    message = project.refusal(SOURCE, copying(element, 3, "{file: a.npy}", "exact"))
    assert f"element 2 of 'a.npy' is {value}, which does not fit {element}" in message


def test_integers_that_may_be_bits_are_refused(project):
    message = plan(project, "bits.npy", npy("u2", [0x3F80]), "bfloat16")
    assert "could be the values of the bfloat16 'x' or its bits" in message


# The last is read in more than one piece.
@pytest.mark.parametrize(
    ("shape", "code"), [((2, 3), "f4"), ((3, 1, 4, 5), "f8"), ((2,) * 9, "f4"), ((701, 751), "f8")]
)
def test_fortran_order_is_read_in_logical_order(project, shape, code):
    strides = [math.prod(shape[k + 1 :]) for k in range(len(shape))]
    steps = [
        range(0, extent * stride, stride) for extent, stride in zip(shape, strides, strict=True)
    ]
    values = [sum(offsets) for offsets in itertools.product(*reversed(steps))]
    assert values != sorted(values)
    save(project, "a.npy", npy(code, values, shape, fortran=True))
    rule = "{equals: i, exact: true}"
    assert status(project, copying("float", len(values), "{file: a.npy}", rule)) == "ok"


def test_a_lone_tensor_needs_no_name_and_gives_its_type_and_size(project):
    save(project, "w.bin", safetensors(x=("BF16", [2, 2], packed("u2", [0x3FC0] * 4))))
    text = copying("bfloat16", 4, "{file: w.bin}", "{equals: 1.5, exact: true}")
    assert status(project, text.replace("x: {type: T, ", "x: {")) == "ok"


TWO = safetensors(
    **{"layer.0.up": ("F32", [2, 3], packed("f4", range(6)))},
    down=("F64", [6], packed("f8", range(5, -1, -1))),
)


def test_two_tensors_of_a_file_are_two_answers(project):
    save(project, "w.safetensors", TWO)
    variants = """variants:
      right: copy<T>
      wrong: {kernel: copy<T>, check: {y: {file: w.safetensors, tensor: down}}}"""
    up = "{file: w.safetensors, tensor: layer.0.up}"
    rows = project.run(SOURCE, copying("float", 6, up, up, variants), exit_code=1)
    assert (rows["right"]["status"], rows["wrong"]["status"]) == ("ok", "wrong")
    assert "y[0] is 0, but w.safetensors gives 5" in rows["wrong"]["note"]


def test_a_symbol_takes_a_tensor_that_a_parameter_names(project):
    save(project, "w.safetensors", TWO)
    more = "variants: [from_table]\n    symbols: {table: {file: w.safetensors, tensor: which}}"
    text = copying("float", "6, which: down", "0, size: n", "{equals: 5 - i, exact: true}", more)
    assert status(project, text) == "ok"
    save(project, "w.safetensors", safetensors(down=("F32", [5], bytes(20))))
    assert "has 5 elements of float, but 'table' has 6" in project.refusal(SOURCE, text)


def test_a_symbol_of_floats_takes_no_text(project):
    save(project, "t.raw", b"1.5 2.5 3.5 4.5 5.5 6.5\n")
    more = "variants: [from_table]\n    symbols: {table: {file: t.raw}}"
    assert "it is text" in project.refusal(SOURCE, copying("float", 6, "0, size: n", "skip", more))


@pytest.mark.parametrize(
    ("data", "more", "expected"),
    [
        (TWO, "", "it has 2 tensors; name one beside `file`, as in `tensor: down`"),
        (TWO, ", tensor: layer.0.upp", "no tensor 'layer.0.upp'; did you mean 'layer.0.up'?"),
        (TWO[:-1], ", tensor: down", "promises 48 bytes of data, but it has 47"),
        (TWO[:40], "", "header is damaged or cut short"),
        (safetensors(x=("F32", [3], bytes(8))), "", "header is damaged"),
        (safetensors(x=("F4", [2], bytes(1))), "", "its elements are F4"),
        (safetensors(), "", "it has no tensors"),
        (struct.pack("<Q", 1 << 30) + TWO[8:], "", "over the limit of 16 MiB"),
        (npy("f4", [1]), ", tensor: x", "it is not a safetensors file"),
    ],
    ids=range(9),
)
def test_a_tensor_that_cannot_be_had_is_refused(project, data, more, expected):
    assert expected in plan(project, "w.safetensors", data, more=more)


def zipped():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("data.pkl", "x")
    return file.getvalue()


def tarred():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("a"))
    return file.getvalue()


ROWS = "1.5\t2.5\t3.5\t4.5\n"
OTHERS = [
    ("d.tsv", ROWS.encode(), "text"),
    ("d.bin", ROWS.encode(), "text"),
    ("titled", "größe;b\r\n1,5;2\r\n".encode("latin-1"), "text"),
    ("marked.dat", ROWS.encode("utf-8-sig"), "text"),
    ("wide.out", ROWS.encode("utf-16"), "text"),
    ("d.json", b'{"a": [1, 2]}', "JSON"),
    ("list.dat", b"[1.5, 2.5]", "JSON"),
    ("w.safetensors", b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"),
    ("pytorch_model.bin", zipped(), "a zip archive"),
    ("a.npz", zipped(), "a zip archive"),
    ("a.dat", pickle.dumps([1.5, 2.5], 4), "a Python pickle"),
    ("a.pkl", pickle.dumps([1.5, 2.5], 2), "a Python pickle"),
    ("a.npy", gzip.compress(b"1234"), "a gzip file"),
    ("a.bz2", bz2.compress(b"1234"), "a compressed file"),
    ("a.xz", lzma.compress(b"1234"), "a compressed file"),
    ("a.tar", tarred(), "a tar archive"),
    ("a.png", b"\x89PNG\r\n\x1a\n" + bytes(8), "an image"),
    ("photo", b"\xff\xd8\xff\xe0\0\x10JFIF\0\1", "an image"),
    ("a.PGM", b"P5\n2 2\n255\n" + bytes(5), "an image"),
    ("a.wav", b"RIFF\x24\0\0\0WAVE", "a sound or video file"),
    ("a.mat", b"\x89HDF\r\n\x1a\n", "an HDF5 file"),
]


REFUSED = [
    pytest.param(*case, element, id=f"{element}-{case[0]}")
    for case in OTHERS
    for element in ("float", "uint8")
    if element == "float" or not case[0].lower().endswith((".json", ".pgm"))  # those are bytes
]


@pytest.mark.parametrize(("name", "data", "kind", "element"), REFUSED)
def test_other_formats_are_refused_by_name(project, name, data, kind, element):
    assert f"cannot use '{name}': it is {kind}" in plan(project, name, data, element)


PROSE = b"It was the best of times, it was the worst of times, it was the age of wisdom, it"[:80]
RAW = [
    *((name, "float", packed("f4", [1, 2, 3])) for name in ("a.tsv", "a.png", "a.pt", "a")),
    ("a.safetensors", "float", random.Random(1).randbytes(4000)),
    ("tens.dat", "bfloat16", packed("u2", [0x4120] * 100)),  # " A A A"
    ("brace.dat", "int64", packed("i8", [2, 0x7D7B, 7])),  # a length, and "{}"
    ("bm.dat", "int32", packed("i4", [0x4D42, 0, 0])),
    ("negative.dat", "int32", packed("i4", [-9985, 1])),  # starts as a JPEG does
    ("corpus.dat", "uint8", PROSE),
    ("picture.raw", "uint8", b"\x89PNG\r\n\x1a\n"),
]


@pytest.mark.parametrize(("name", "element", "data"), RAW, ids=[case[0] for case in RAW])
def test_raw_files_are_read_whatever_they_are_called(project, name, element, data):
    size = len(data) // {"uint8": 1, "bfloat16": 2, "int64": 8}.get(element, 4)
    assert f"{element}[{size}]" in plan(project, name, data, element, exit_code=0)


def test_prose_is_no_array_of_floats(project):
    assert "it is text" in plan(project, "corpus.dat", PROSE)


@pytest.mark.parametrize(
    ("code", "data", "kind", "answer"),
    [
        (">f4", struct.pack(">4f", 0, 1, 2, 3), "float", "i"),
        (">i2", struct.pack(">4h", 0, 1, 2, 3), "float", "i"),
        ("<c8", struct.pack("<8f", *range(8)), "float", "i"),
        ("<V1", bytes([0x38, 0x40, 0x48, 0x50]), "fp8_e4m3", "2^i"),
        (None, b"0123", "uint8", "48 + i"),
    ],
)
def test_other_byte_orders_complex_numbers_fp8_and_bytes_are_read(
    project, code, data, kind, answer
):
    header = f"{{'descr': '{code}', 'fortran_order': False, 'shape': (4,), }}".ljust(118).encode()
    name = "a.npy" if code else "a.json"
    (project.folder / name).write_bytes((b"\x93NUMPY\1\0v\0" + header if code else b"") + data)
    count = 8 if code == "<c8" else 4
    experiment = f"""
        source: k.cu
        buffers: {{x: {{type: {kind}, init: {{file: {name}}}}}, y: {{type: float, size: {count}}}}}
        check: {{y: {{equals: "x[i] == {answer}"}}}}
        variants: {{k: {{kernel: ones, launch: {{grid: 1, block: {count}}}, args: [y]}}}}
        """
    source = "__global__ void ones(float* y) { y[threadIdx.x] = 1; }"
    assert project.run(source, experiment)["k"]["status"] == "ok"
