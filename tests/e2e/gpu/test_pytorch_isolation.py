"""No Python variant gains by a rival's settings, or by work that its graph does not hold."""

import pytest

pytestmark = [pytest.mark.gpu, pytest.mark.torch]

FAST = """
import torch

torch.backends.cuda.matmul.allow_tf32 = True

def product(a, b):
    return a @ b
"""


def test_tf32_stays_with_its_source_in_either_order(project):
    project.write("fast.py", FAST)
    project.write(
        "e.yaml",
        """
        params: {n: 2048, order: [0, 1, 2]}
        buffers:
          a: {type: float, shape: [n, n], init: randn()}
          b: {type: float, shape: [n, n], init: randn()}
          c: {type: float, shape: [n, n]}
        reference: {source: fast.py, python: "product(a, b)", returns: c}
        check: {c: {rtol: 1e-5, atol: 2e-3}}
        repetitions: 30
        variants:
          before: {source: fast.py, python: "product(a, b)", returns: c, where: order == 1,
                   check: {c: {atol: 0.5}}}
          eager: {python: a @ b, returns: c}
          after: {source: fast.py, python: "product(a, b)", returns: c, where: order == 2,
                  check: {c: {atol: 0.5}}}
        baseline: eager
        """,
    )
    rows = project.rows("e.yaml")

    assert [row["status"] for row in rows] == ["ok"] * 5
    eager = [row for row in rows if row["variant"] == "eager"]
    times = [float(row["median_us"]) for row in eager]
    assert max(times) < 1.03 * min(times), times
    for row in rows:  # TF32 errs by about 0.06 here, and float by under 0.001
        assert (float(row["max_error"]) < 2e-3) == (row in eager), row


MINE = """
import torch

side = torch.cuda.Stream()
WORKSPACE = torch.empty(4096, 4096, device="cuda")

def through_workspace(x):
    return torch.mul(x.t(), 2, out=WORKSPACE).clone()

def outside_the_graph(x):
    with torch.cuda.stream(side):
        torch.mul(x.t(), 2, out=WORKSPACE)
    if not torch.cuda.is_current_stream_capturing():
        side.synchronize()
    return WORKSPACE.clone()
"""


@pytest.mark.alone
def test_references_are_exact_and_all_of_a_variants_work_is_timed(project):
    project.write("mine.py", MINE)
    project.write(
        "e.yaml",
        """
        source: mine.py
        buffers:
          x: {type: float, shape: [4096, 4096]}
          y: {type: float, size: (1 - convolves) * 4096^2 + convolves * 2 * 64 * 14^2}
          image: {type: float, shape: [2, 64, 16, 16], init: randn()}
          w: {type: float, shape: [64, 64, 3, 3], init: randn()}
        params: {convolves: [0, 1], is_direct: [0, 1]}
        where: convolves + is_direct < 2
        setup: [{python: "torch.randn_like(x)", returns: x}]
        reference: {python: "torch.conv2d(image, w) if convolves else 2 * x.t()", returns: y}
        repetitions: 30
        variants:
          laid_out: {python: (2 * x).t().contiguous(), returns: y, where: convolves == 0}
          strided: {python: 2 * x.t(), returns: y, where: convolves == 0}
          workspace: {python: through_workspace(x), returns: y, where: convolves == 0}
          outside: {python: outside_the_graph(x), returns: y, where: convolves == 0 && is_direct}
          exact:
            python: torch.conv2d(image.double(), w.double()).float()
            returns: y
            where: convolves == 1
        """,
    )
    all_rows = project.rows("e.yaml")
    assert {row["status"] for row in all_rows} == {"ok"}

    direct = {row["variant"]: row for row in all_rows if "timed directly" in row["note"]}
    assert "not captured" in direct["outside"]["note"]
    assert float(direct["outside"]["median_us"]) > 0.9 * float(direct["workspace"]["median_us"])
    assert float(direct["strided"]["median_us"]) > 0.9 * float(direct["laid_out"]["median_us"])
    rows = {row["variant"]: row for row in all_rows if "timed directly" not in row["note"]}
    assert float(rows["strided"]["median_us"]) > 0.9 * float(rows["laid_out"]["median_us"])
