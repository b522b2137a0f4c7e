import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from invar_core import Context, InvarError, Job, JobEnd, Kernel
from projects import INVAR

JOBS = Path(__file__).parent / "samples/jobs.py"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, and memory is limited on Linux only")


@pytest.fixture(params=["fork", "forkserver", "spawn"])
def context(request, sandbox):
    settings = f"start_method = '{request.param}'\nworker_memory_mb = 1024\nlocal_plugins = ['{JOBS}']"
    sandbox.write({"invar.toml": settings})
    return Context(kernel=Kernel(sandbox.root), base=sandbox.root)


def job(name, payload=None, **options):
    return Job(run=f"{JOBS}:{name}", payload=payload, **options)


def run(context, jobs, workers=2):
    with context.executor(workers) as executor:
        for each in jobs:
            executor.submit(each)
        results = {result.job: result for result in executor.results()}
    return [results[each] for each in jobs]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def soon(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def test_a_job_that_misbehaves_harms_no_other(context, capfd):
    expected = {
        job("spin", timeout=0.3): (JobEnd.TIMED_OUT, "0.3 s"),
        job("stall"): (JobEnd.TIMED_OUT, "step two"),
        job("leave", group="a"): (JobEnd.DIED, "code 0"),
        job("kill_itself"): (JobEnd.DIED, "signal 9"),
        job("hoard"): (JobEnd.RAISED, "out of memory"),
        job("give_a_set"): (JobEnd.RAISED, "TypeError"),
        job("echo", "é" * 10**6, group="a"): (JobEnd.DONE, ""),
    }
    results = run(context, list(expected))
    for result, (end, words) in zip(results, expected.values(), strict=True):
        assert result.end == end and words in result.error + result.note
    assert results[-1].value[::2] == ["é" * 10**6, str(context.root)]
    assert capfd.readouterr() == ("", "")


def test_a_worker_serves_one_group(context):
    results = run(context, [job("echo", group=group) for group in ("a", "b", "a", "", "")], workers=1)
    first, other, second, *lone = (result.value[1] for result in results)
    assert first == second and len({first, other, *lone}) == 4


def test_a_job_that_forks_answers_once(context):
    results = run(context, [job("fork", number, group="a", timeout=20) for number in range(3)], workers=1)
    assert [result.value for result in results] == [0, 1, 2]


def test_what_a_job_started_ends_with_it(context):
    (result,) = run(context, [job("start_a_child", False)])
    assert result.end == JobEnd.DONE and soon(lambda: not is_running(result.value))


def test_cancelling_ends_the_run(context):
    context.is_cancelled = lambda: True
    with pytest.raises(InvarError, match="Interrupted"):
        run(context, [job("spin")])


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda sent: sent.name)
def test_no_process_outlives_the_command(context, sent):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([INVAR, "hang", "--json"], cwd=context.root, start_new_session=True, **pipes) as command:
        has_started = soon(lambda: len(list(context.root.glob("*.pids"))) == 2)
        (os.killpg if sent == signal.SIGINT else os.kill)(command.pid, sent)  # Ctrl-C goes to the whole group
        started = [int(pid) for file in context.root.glob("*.pids") for pid in file.stem.split("-")]
        soon(lambda: not any(map(is_running, started)))
        left = set(filter(is_running, started))
        for pid in left:
            os.kill(pid, signal.SIGKILL)
        printed, logged = command.communicate()
    assert has_started and not left and b"Traceback" not in logged
    if sent != signal.SIGKILL:
        assert command.returncode == 130 and b'"interrupted"' in printed


def test_the_work_for_each_job_does_not_grow_with_the_queue(tmp_path):
    context = Context(kernel=Kernel(tmp_path), base=tmp_path)

    def calls_for_each(count):
        calls = 0

        def tally(*_):
            nonlocal calls
            calls += 1

        jobs = [Job(run="builtins:abs", payload=-number, group=str(number % 4)) for number in range(count)]
        sys.setprofile(tally)
        try:
            results = run(context, jobs, workers=1)
        finally:
            sys.setprofile(None)
        assert [result.value for result in results] == list(range(count))
        return calls / count

    assert calls_for_each(3000) < 2 * calls_for_each(300)
