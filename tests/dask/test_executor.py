import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import psutil
import pytest

from clusters import WITHOUT_INVAR, package, until
from projects import INVAR, Sandbox

PROBE = (Path(__file__).parent / "cases/probe.py").read_text()


@pytest.fixture
def project(tmp_path):
    """Its plugin lies outside it."""
    (tmp_path / "probe.py").write_text(PROBE)
    return with_settings(Sandbox(tmp_path / "project"), "")


def with_settings(project, table):
    return project.write({"invar.toml": f'local_plugins = ["../probe.py"]\n[dask]\n{table}\n'})


def probe(project, jobs, *flags, **variables):
    return project.invar("probe", json.dumps(jobs), "--json", *flags, **variables)


def results(ran):
    return [json.loads(note) for note in ran.json["notes"] if note.startswith("[")]


def start(project, jobs, *flags):
    command = [INVAR, "probe", json.dumps(jobs), "--json", *flags]
    return subprocess.Popen(
        command,
        cwd=project.root,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a test run in the background ignores it
    )


def lingering(file):
    until(lambda: file.exists() and file.read_text().endswith("\n"))
    return [psutil.Process(int(each)) for each in file.read_text().split()]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_jobs_end_as_they_do_locally_and_groups_stay_warm_and_apart(project, cluster):
    endings = [
        {"run": "hang", "payload": 0.2},
        {"run": "hang", "payload": None, "timeout": 2},
        {"run": "die"},
        {"run": "fail"},
    ]
    grouped = [{"run": "process", "group": group} for group in "aaaabbbb"]
    remote = results(probe(project, endings + grouped, *cluster.flags))
    assert remote[:4] == results(probe(project, endings))
    assert [each[0] for each in remote[:4]] == ["timed_out", "timed_out", "died", "raised"]
    first, second = ({each[1] for each in group} for group in (remote[4:8], remote[8:]))
    assert len(first) <= 2 and len(second) <= 2 and first.isdisjoint(second)


def test_a_worker_gets_a_copy_of_the_project_and_only_the_named_variables(project, cluster):
    with_settings(project, 'environment = ["MODEL_KEY"]').write({"data/rates.csv": "1", ".env": "KEY=1"})
    jobs = [{"run": "look", "payload": {"shouted": str(project.root).upper()}}]
    variables = {"MODEL_KEY": "for-workers", "OTHER_KEY": "ours", "DASK_SCHEDULER_ADDRESS": cluster.address}
    [[_, seen, _, _]] = results(probe(project, jobs, "--executor", "dask", **variables))
    assert seen["is_a_copy"] and seen["cwd"] == str(project.root)
    assert seen["files"] == [".invar/plugins/0/probe.py", "data/rates.csv", "invar.toml"]
    # The report masks the key, which shows that the worker had this very value.
    assert [seen["variables"].get(name) for name in ("MODEL_KEY", "OTHER_KEY", "WHERE")] == ["***", None, "worker"]
    until(lambda: not cluster.copies())
    assert not any("for-workers" in log.read_text() for log in cluster.folder.glob("*/log"))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_on_the_workers_however_the_client_ends(project, cluster, tmp_path, ending):
    client = start(project, [{"run": "linger", "payload": str(tmp_path / "ids")}], *cluster.flags)
    processes = lingering(tmp_path / "ids")
    os.killpg(client.pid, ending)
    _, errors = client.communicate(timeout=60)
    assert (client.returncode, errors.strip()) == (130 if ending == signal.SIGINT else -ending, "")
    until(lambda: all(map(has_ended, processes)) and not cluster.copies())


def test_a_local_cluster_listens_only_on_loopback_and_ends_with_ctrl_c(project, tmp_path):
    client = start(project, [{"run": "linger", "payload": str(tmp_path / "ids")}], "--executor", "dask")
    processes = lingering(tmp_path / "ids")
    sockets = psutil.Process(client.pid).net_connections()
    os.killpg(client.pid, signal.SIGINT)
    _, errors = client.communicate(timeout=60)
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    assert 8787 not in {each.laddr.port for each in sockets}
    assert (client.returncode, errors.strip()) == (130, "")
    until(lambda: all(map(has_ended, processes)))


def test_a_job_that_keeps_killing_workers_is_given_up_and_the_rest_are_done(project, own_cluster):
    workers = [own_cluster.add_worker().pid for _ in range(4)]
    jobs = [{"run": "kill_worker", "payload": workers}, *[{"run": "process"}] * 3]
    killer, *others = results(probe(project, jobs, *own_cluster.flags))
    assert killer == ["died", None, "its Dask worker was lost 3 times as it ran", ""]
    assert [each[0] for each in others] == ["done"] * 3


@pytest.mark.parametrize(
    ("victim", "ending", "cause"),
    [
        ("worker", signal.SIGKILL, "no usable worker"),
        ("scheduler", signal.SIGSTOP, "has not answered"),
        ("scheduler", signal.SIGKILL, "was lost"),
    ],
)
def test_losing_the_cluster_ends_the_run(project, own_cluster, tmp_path, victim, ending, cause):
    with_settings(project, "timeout = 5")
    parts = {"worker": own_cluster.add_worker(), "scheduler": own_cluster.scheduler}
    client = start(project, [{"run": "linger", "payload": str(tmp_path / "ids")}], *own_cluster.flags)
    processes = lingering(tmp_path / "ids")
    parts[victim].send_signal(ending)
    output, errors = client.communicate(timeout=120)
    [[end, _, error, _]] = map(json.loads, json.loads(output)["notes"])
    assert end == "died" and cause in error and "Traceback" not in errors
    parts["worker"].kill()
    until(lambda: all(map(has_ended, processes)))


def test_a_cluster_with_no_fit_worker_is_refused_with_the_reason(project, own_cluster):
    def refusal():
        ran = probe(project, [{"run": "process"}], *own_cluster.flags)
        assert (ran.exit_code, ran.json["error"]["code"]) == (3, "no_cluster")
        return ran.json["error"]["message"] + ran.stderr

    with_settings(project, "timeout = 3")
    assert "no usable worker for 3 s" in refusal()
    with_settings(project, "")
    own_cluster.add_worker(WITHOUT_INVAR)
    own_cluster.add_worker(package("attrs", "1.0"))
    said = refusal()
    assert "cannot load Invar" in said and "attrs 1.0 for" in said


def test_an_unreachable_scheduler_is_named(project):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        ran = probe(with_settings(project, f'timeout = 1\nscheduler = "{address}"'), [], "--executor", "dask")
    assert ran.exit_code == 3 and f"{address} cannot be reached" in ran.json["error"]["message"]
