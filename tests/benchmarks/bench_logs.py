"""The time and the memory of `invar agent check`, at 1,000 and 10,000 runs."""

import json
import random
import sys
import tempfile
from pathlib import Path
from statistics import median

from harness import OUR_BIN, RUNS, Row, report, run

SIZES = (1_000, 10_000)
CONTRACT = {
    "name": "support",
    "expected_tools": ["verify", "refund"],
    "required_tool_order": ["verify", "refund"],
    "success_conditions": ["answer provided", "no loop", "no tool failed"],
}
# In a process of its own, so that the peak is that of one command: the largest of its processes.
MEASURE = """
import json, resource, subprocess, sys
done = subprocess.run(["invar", "agent", "check", sys.argv[1], "--json"], capture_output=True)
counts = {metric["name"]: metric["value"] for metric in json.loads(done.stdout)["metrics"]}
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([counts, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024]))
"""


def tools_of(number):
    return ["search", "get_order", "get_policy", *["verify"] * bool(number % 10), "refund"]


def words(chance):
    return " ".join(chance.choices(["order", "parcel", "late", "the", "please", "today", "number"], k=80))


def conversation(number, chance):
    messages = []
    for tool in tools_of(number):
        call = {"id": tool, "function": {"name": tool, "arguments": json.dumps({"order": number})}}
        messages += [
            {"role": "user", "content": words(chance)},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": tool, "content": words(chance)},
            {"role": "assistant", "content": words(chance)},
        ]
    return [{"messages": messages}]


def spans(number, chance):
    def span(second, name, **attributes):
        return {
            "name": name,
            "context": {"trace_id": f"{number:032x}", "span_id": f"{second:016x}"},
            "parent_id": f"{1:016x}" if second > 1 else None,
            "start_time": f"2025-01-01T00:00:{second:02}Z",
            "attributes": {f"gen_ai.{key.replace('_', '.')}": value for key, value in attributes.items()},
        }

    steps = [
        span(second, f"execute_tool {tool}", tool_call_arguments="{}", tool_call_result=words(chance))
        for second, tool in enumerate(tools_of(number), 2)
    ]
    reply = span(9, "chat", input_messages=[{"role": "user", "content": "Hi"}], output_messages=[{"content": "Bye"}])
    return [span(1, "invoke_agent", agent_name="support"), *steps, reply]


def measure(folder, make, size):
    chance, log = random.Random(1), folder / "log.jsonl"
    with log.open("w") as file:
        file.writelines(f"{json.dumps(line)}\n" for number in range(size) for line in make(number, chance))
    runs = [run(OUR_BIN, "python", "-c", MEASURE, log.name, cwd=folder) for _ in range(RUNS)]
    counts, seconds, memory = zip(*(json.loads(one.stdout) for one in runs), strict=True)
    assert (counts[0]["passed_runs"], counts[0]["failed_runs"]) == (size * 0.9, size * 0.1), counts
    return median(seconds), median(memory), log.stat().st_size / 2**20


def rows(folder):
    (folder / "agent_contract.json").write_text(json.dumps(CONTRACT))
    for name, make in (("A conversation on each line", conversation), ("A span on each line", spans)):
        (*few, _), (*many, size) = (measure(folder, make, size) for size in SIZES)
        title = f"{name} ({size:.0f} MiB)"
        for unit, small, large, limit in zip(("CPU s", "MiB"), few, many, (11, 1.2), strict=True):
            shown = f"{small:.1f} {unit} at 1,000", f"{large:.1f} {unit} at 10,000"
            yield Row(title, *shown, f"{large / small:.2f}x", f"{limit}x at most", large / small <= limit)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(report("Checking logs", list(rows(Path(folder)))))
