"""Whether each format's cost grows no faster than the report."""

import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

from harness import ROOT, RUNS, Row, report

sys.path.append(str(ROOT / "tests/support"))

from sample_reports import STATS, large

MAX_GROWTH = 15


def cpu_seconds(render, findings, root):
    sample, times = large(findings), []
    for _ in range(RUNS):
        start = time.process_time()
        render(sample, root)
        times.append(time.process_time() - start)
    return min(times)


def growth(name, root):
    render = import_module(f"invar_reports.{name}").render
    few, many = (cpu_seconds(render, findings, root) for findings in (1000, 10_000))
    ratio = many / few
    return Row(name, f"{few:.2f} s", f"{many:.2f} s", f"{ratio:.1f}x", f"at most {MAX_GROWTH}x", ratio <= MAX_GROWTH)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "src").mkdir()
        (root / "src/stats.py").write_text(STATS)
        rows = [growth(name, root) for name in ("sarif", "junit", "github", "markdown", "html")]
    sys.exit(report("CPU time to write 10,000 findings, with 1,000 as the baseline", rows))
