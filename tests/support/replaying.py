"""Recording and replaying a test in this process."""

import json
from contextlib import ExitStack

from invar_agents import AgentResult, agent_test, expect
from invar_agents.protection import Protection, prepare_protections
from invar_agents.running import prepare_watchers, run_once
from invar_core import Context, Kernel


class Deck:
    """`action` is the agent: it gives the reply, or an `AgentResult`. A run passes if the reply holds `wanted`."""

    def __init__(self, root):
        self.root, self.file = root, root / ".invar/replays/test_agent/test_it.json"
        self.configure("")

    def configure(self, settings):
        (self.root / "invar.toml").write_text(f"[agents-replay]\n{settings}\n")

    @property
    def exchanges(self):
        return json.loads(self.file.read_text())["exchanges"]

    def record(self, action, wanted="Done"):
        return self._run("record", action, wanted)

    def replay(self, action, wanted="Done"):
        return self._run("replay", action, wanted)

    def _run(self, mode, action, wanted):
        @agent_test()
        def test_it():
            result = action()
            result = result if isinstance(result, AgentResult) else AgentResult("Go.", result)
            return expect(result).final_output_contains(wanted).verify()

        context = Context(kernel=Kernel(self.root), base=self.root)
        with ExitStack() as stack:
            stack.enter_context(Protection()).start(prepare_protections(context, mode))
            watchers = prepare_watchers(context, mode)
            return run_once(test_it, watchers=watchers, test_id="test_agent.py::test_it", mode=mode)
