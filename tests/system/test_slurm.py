"""tools/slurm-run against a real Slurm of one node, which listens on loopback only."""

import csv
import io
import shlex
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from conftest import PROGRAM, ROOT, run

SOURCE = "__global__ void count(int* out) { out[threadIdx.x] = threadIdx.x; }"
EXPERIMENT = """
source: k.cu
params: {n: [1, 2, 3, 4, 5, 6]}
buffers: {out: {type: int, size: n}}
launch: {grid: 1, block: n}
args: [out]
check: {out: {equals: i}}
variants: [count]
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def settings(folder):
    return f"""
        ClusterName=gpuexp
        SlurmUser=root
        SlurmctldHost=localhost
        SlurmctldPort={free_port()}
        SlurmdPort={free_port()}
        CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
        AuthInfo=socket={folder}/munge.socket
        SlurmctldPidFile={folder}/controller.pid
        SlurmdPidFile={folder}/node.pid
        StateSaveLocation={folder}/state
        SlurmdSpoolDir={folder}/spool
        ProctrackType=proctrack/linuxproc
        SelectType=select/cons_tres
        SchedulerParameters=batch_sched_delay=0,sched_interval=1
        SlurmdParameters=config_overrides
        NodeName=localhost CPUs=3
        PartitionName=only Nodes=ALL Default=YES
    """


@pytest.fixture(scope="module", autouse=True)
def _slurm():
    with ExitStack() as stack:
        # munged wants its socket where anyone can reach it, which pytest's folders are not.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        (folder / "slurm.conf").write_text(settings(folder))
        (folder / "spool").mkdir()
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))

        def start(*command):
            stack.callback(stack.enter_context(subprocess.Popen(command)).terminate)

        run("mungekey", "--create", f"--keyfile={folder}/munge.key-file")
        files = ["key-file", "socket", "pid-file", "seed-file"]
        start("munged", "--foreground", *(f"--{name}={folder}/munge.{name}" for name in files))
        wait_until((folder / "munge.socket").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "localhost")
        wait_until(lambda: subprocess.getoutput("sinfo --noheader --format=%t") == "idle")
        yield


@pytest.fixture(autouse=True)
def _experiment(_own_folder_and_cache):
    Path("k.cu").write_text(SOURCE)
    Path("e.yaml").write_text(EXPERIMENT)


def slurm_run(*arguments, program=PROGRAM, out="sweep"):
    options = ["--program", program, "--device", "cpu", "--shards", "3", "--out", out]
    return [ROOT / "tools/slurm-run", *options, *arguments]


def gpuexp_after(shell_code):
    """A gpuexp that first runs this code in each task."""
    script = Path("flaky").absolute()
    script.write_text(
        f'#!/bin/sh\nif [ "$1" = run ]; then {shell_code}; fi\n'
        f'exec {shlex.quote(str(PROGRAM))} "$@"\n'
    )
    script.chmod(0o755)
    return script


def sizes_measured(done):
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert {row["status"] for row in rows} == {"ok"}
    return [int(row["n"]) for row in rows]


def test_shards_are_merged_in_plan_order_and_text_stays_text():
    name = "it's 100%a $(touch ran) `touch ran`; x"
    Path("e.yaml").rename(f"{name}.yaml")
    done = run(*slurm_run(f"{name}.yaml", "--set", "n=9,8,7,6", "--csv", "-", out=name))
    assert sizes_measured(done) == [9, 8, 7, 6]
    assert len(list(Path(name).glob("*.log"))) == 3
    assert not Path("ran").exists()


def test_shards_split_a_family_and_one_more_job_holds_its_final():
    family = "variants: {t: {kernel: count, params: {p: {from: 1, to: 60, step: 1}}}}"
    Path("e.yaml").write_text(EXPERIMENT.replace("variants: [count]", family))
    done = run(*slurm_run("e.yaml", "--set", "n=4", "--csv", "-", "--strict"))
    assert sizes_measured(done) == [4] * 60
    assert Path("sweep/shard-1-of-3.jsonl").read_text().count('"entry"') == 20
    assert Path("sweep/final/shard-0-of-1.jsonl").read_text().count('"entry"') == 60


def test_only_a_killed_shard_is_submitted_again():
    program = gpuexp_after(
        'echo "$SLURM_ARRAY_TASK_ID $SLURM_JOB_NAME" >>started; '
        '[ "$SLURM_ARRAY_TASK_ID" = 1 ] && mkdir once && kill -KILL $PPID $$'
    )
    done = run(*slurm_run("e.yaml", "--csv", "-", "--sbatch=--job-name=mine", program=program))
    assert sizes_measured(done) == [1, 2, 3, 4, 5, 6]
    started = sorted(Path("started").read_text().splitlines())
    assert started == ["0 mine", "1 mine", "1 mine", "2 mine"]


def test_a_shard_that_never_finishes_is_named_and_a_second_run_completes_it():
    program = gpuexp_after('[ "$SLURM_ARRAY_TASK_ID" = 2 ] && exit 3')
    done = run(*slurm_run("e.yaml", "--tries", "1", program=program), exit_code=1)
    assert "shard 2 did not finish" in done.stderr
    points = Path("sweep/shard-0-of-3.jsonl").read_text().splitlines()[1:]
    assert len(points) == 2
    assert sizes_measured(run(*slurm_run("e.yaml", "--csv", "-"))) == [1, 2, 3, 4, 5, 6]
    assert Path("sweep/shard-0-of-3.jsonl").read_text().splitlines()[1:] == points


def test_a_bad_file_is_shown_and_not_tried_again():
    Path("e.yaml").write_text(EXPERIMENT + "repetition: 5\n")
    done = run(*slurm_run("e.yaml"), exit_code=2)
    assert "repetitions" in done.stderr
    assert done.stderr.count("of 3 shards") == 1


def test_refusals_come_before_any_job():
    assert "--sbatch" in run(*slurm_run("e.yaml", "--sbatch=-pmissing"), exit_code=3).stderr
    assert "0, all or cpu" in run(*slurm_run("e.yaml", "--device", "auto"), exit_code=2).stderr


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_cancels_even_a_background_job(interrupt):
    def as_in_the_background():
        signal.signal(signal.SIGINT, signal.SIG_IGN)

    command = slurm_run("e.yaml", "--sbatch=--hold")
    options = {"stderr": subprocess.PIPE, "text": True, "preexec_fn": as_in_the_background}
    with subprocess.Popen(command, **options) as process:
        try:
            assert "3 of 3 shards" in process.stderr.readline()
            process.send_signal(interrupt)
            assert process.wait(60) == 130
        finally:
            process.kill()
    wait_until(lambda: run("squeue", "--noheader").stdout == "")
