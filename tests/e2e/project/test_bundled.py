"""The bundled experiments give right answers, and their checks would notice wrong ones."""

import shutil

import pytest
from conftest import ROOT

EXPERIMENTS = {
    "atomics": [
        "shared_vs_global",
        "uncontended",
        "two_writers",
        "lanes",
        "atomic_throughput",
        "atomic_latency",
        "write_back_share",
    ],
    "redundant-writes": ["redundant_writes", "block_sum"],
    "staging": ["staging", "scalar", "transpose", "reuse"],
    "shared-memory": ["write_loop", "dead_code", "bank_conflicts", "clock_vs_events", "latency"],
    "histogram": ["histogram"],
    "clusters": ["large_histogram"],
    "gemv": ["gemv"],
}
NEED_A_GPU = {"cub", "cublas", "dead_in_ptx", "cluster"}
SKIP_THE_CHECK = {"copy", "empty", "dead", "dead_in_ptx", "no_writes"}
TUNED = ["block_sum", "staging", "transpose", "histogram"]
ONE_RUN = ["--warmup", 0, "--repetitions", 1]


def config_of(experiment, root=ROOT):
    (name,) = (name for name, held in EXPERIMENTS.items() if experiment in held)
    return root / "configs" / f"{name}.yaml"


def statuses(rows, variant):
    return {row["status"] for row in rows if row["variant"] == variant}


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_variant_is_checked_and_right(project, name):
    rows = project.rows(ROOT / "configs" / f"{name}.yaml", *ONE_RUN)

    assert list(dict.fromkeys(row["experiment"] for row in rows)) == EXPERIMENTS[name]
    for row in rows:
        skipped = row["device"] == "cpu" and row["variant"].split(".")[0] in NEED_A_GPU
        assert row["status"] == ("skipped" if skipped else "ok"), row
        expected = "" if skipped else "none" if row["variant"] in SKIP_THE_CHECK else "passed"
        assert row["check"] == expected, row


@pytest.mark.parametrize("n", [1, 1000, 2**20 + 3])
@pytest.mark.parametrize("experiment", TUNED)
def test_tuned_kernels_are_right_at_awkward_sizes(project, experiment, n):
    only = f"{experiment}/tuned"
    rows = project.rows(config_of(experiment), "--only", only, "--set", f"n={n}", *ONE_RUN)

    assert {row["n"] for row in rows} == {str(n)}
    assert statuses(rows, "tuned") == {"ok"}


# The slips that tuning invites. Three lose only the three elements after the last whole vector.
@pytest.mark.parametrize(
    ("experiment", "source", "right", "broken"),
    [
        ("block_sum", "block_sum.cu", "first < n % 4", "false"),
        ("staging", "staging.cu", "q < n % 4", "false"),
        ("transpose", "transpose.cu", "x * 64, blockIdx.y * 64", "x * 64, blockIdx.y * 65"),
        ("histogram", "histogram.cu", "first < n % 16", "false"),
    ],
)
def test_a_slip_in_a_tuned_kernel_fails_its_check(project, experiment, source, right, broken):
    for folder in ("configs", "kernels"):
        shutil.copytree(ROOT / folder, project.folder / folder)
    kernel = project.folder / "kernels" / source
    assert kernel.read_text().count(right) == 1
    kernel.write_text(kernel.read_text().replace(right, broken))

    config = config_of(experiment, project.folder)
    only = f"{experiment}/tuned"
    rows = project.rows(config, "--only", only, "--set", "n=10003", *ONE_RUN, exit_code=1)

    assert statuses(rows, "tuned") == {"wrong"}
