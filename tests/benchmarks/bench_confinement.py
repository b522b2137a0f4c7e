"""What the kernel's confinement adds to a cold `invar guard` on the contract cases."""

import sys
import tempfile
from pathlib import Path

from bench_guard import STALLING, our_guard, our_project
from harness import RUNS, Row, median_seconds, progress, report

WITHOUT_SECCOMP = "without seccomp"


def cold_run(folder, *, uses_kernel):
    project = our_project(folder, without=STALLING)
    (project / "invar.toml").write_text(f"[guard]\nkernel_confinement = {str(uses_kernel).lower()}", encoding="utf-8")
    done = our_guard(project)
    if (WITHOUT_SECCOMP in done.stdout) == uses_kernel:
        sys.exit("the run did not have the protection that was to be timed")
    return done


def main():
    runs = {False: [], True: []}
    with tempfile.TemporaryDirectory() as scratch:
        progress("an untimed run, which compiles our bytecode")
        cold_run(Path(scratch, "untimed"), uses_kernel=True)
        for turn in range(RUNS):
            progress(f"round {turn + 1} of {RUNS}")
            for uses_kernel, done in runs.items():
                done.append(cold_run(Path(scratch, f"{uses_kernel}-{turn}"), uses_kernel=uses_kernel))
    hooks, kernel = map(median_seconds, runs.values())
    figures = f"{hooks:.2f} s", f"{kernel:.2f} s", f"{kernel / hooks - 1:+.1%}"
    row = Row("Cold run under seccomp, against audit hooks alone", *figures, "+10% at most", kernel <= 1.1 * hooks)
    return report(f"The cost of confinement (median of {RUNS})", [row])


if __name__ == "__main__":
    sys.exit(main())
