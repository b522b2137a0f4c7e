import anyio
import pytest

from invar_core import UsageError
from invar_mcp.runs import MAX_RUNS, Runs


def code_of(runs, run_id):
    with pytest.raises(UsageError) as raised:
        runs.find(run_id)
    return raised.value.code


def test_a_finished_run_expires():
    async def finish(on_progress):
        return {"is_blocked": False}

    async def main():
        async with anyio.create_task_group() as tasks:
            runs = Runs(tasks, keep_seconds=0)
            runs.keep(run := runs.start("tool", {}, finish))
            assert runs.find(run.run_id).state()["status"] == "running"
            await run.ended.wait()
            assert (code_of(runs, run.run_id), code_of(runs, f"{run.run_id}0")) == ("run_expired", "run_not_found")

    anyio.run(main)


def test_a_full_store_gives_up_its_oldest_run():
    async def main():
        async with anyio.create_task_group() as tasks:
            runs, started = Runs(tasks), []
            for seed in range(MAX_RUNS + 1):
                started.append(runs.start("tool", {"seed": seed}, lambda _: anyio.sleep_forever()))
                runs.keep(started[-1])
            assert [each.state()["status"] for each in started] == ["cancelled", *["running"] * MAX_RUNS]
            assert code_of(runs, started[0].run_id) == "run_expired"
            tasks.cancel_scope.cancel()

    anyio.run(main)
