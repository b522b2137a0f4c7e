"""The cost of a call with one precondition and one postcondition, against deal."""

import statistics
import sys

from harness import OUR_BIN, RUNS, peer_bin, report, run, speedup

DEAL = "deal==4.24.6"
PROGRAM = """
import statistics, sys, timeit
from {library} import post, pre

@pre(lambda stock, sold: sold >= 0)
@post(lambda result: result >= 0)
def remaining(stock, sold):
    return stock - sold

for broken in [(5, -1), (1, 2)]:
    try:
        remaining(*broken)
    except AssertionError:
        continue
    sys.exit("the contracts are not being checked")

CALLS = 100_000
print(statistics.median(timeit.repeat("remaining(5, 2)", globals=globals(), number=CALLS, repeat=9)) / CALLS * 1e9)
"""


def nanoseconds_per_call(bin_folder, library):
    return float(run(bin_folder, "python", "-c", PROGRAM.format(library=library)).stdout)


def main():
    deal = peer_bin(DEAL)
    # The two take turns, so that a busy moment on the machine falls on both.
    pairs = [(nanoseconds_per_call(deal, "deal"), nanoseconds_per_call(OUR_BIN, "invar_runtime")) for _ in range(RUNS)]
    theirs, ours = map(statistics.median, zip(*pairs, strict=True))
    row = speedup("Call with one pre and one post", theirs, ours, at_least=4, unit="ns")
    return report(f"The runtime against {DEAL} (median of {RUNS})", [row])


if __name__ == "__main__":
    sys.exit(main())
