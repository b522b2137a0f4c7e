"""What is installed on a machine, and how a worker's differs from this one's."""

import platform
import re
import sys
from collections.abc import Iterable
from importlib.metadata import distributions, entry_points
from importlib.util import find_spec

from attrs import frozen

from invar_core import code_fingerprint

_MAX_NAMED = 3


@frozen(kw_only=True)
class Installation:
    """`invar` has a fingerprint of the source of the host and of each plugin."""

    python: str
    system: str
    packages: dict[str, str]
    invar: dict[str, str]

    @classmethod
    def here(cls) -> "Installation":
        ours = {
            "invar_core",
            "invar_runtime",
            *(entry_point.module.partition(".")[0] for entry_point in entry_points(group="invar")),
        }
        # Reversed, since the first on the path is the one that gets imported.
        found = reversed([distribution.metadata for distribution in distributions()])
        return cls(
            python=f"{platform.python_implementation()} {platform.python_version()}",
            system=f"{sys.platform} {platform.machine()}",
            packages={
                re.sub(r"[-_.]+", "-", metadata["Name"]).lower(): metadata["Version"]
                for metadata in found
                if "Name" in metadata
            },
            invar={name: code_fingerprint(name) for name in ours if find_spec(name)},
        )

    def obstacle(self, theirs: "Installation", *, allow_other_versions: bool) -> str:
        """Why a worker that has `theirs` gets no job, or ""."""
        if other := [name for name, code in self.invar.items() if theirs.invar.get(name) != code]:
            return f"it lacks, or has another version of, {_some(other)}. Install the same Invar and plugins there"
        if self.python.rpartition(".")[0] != theirs.python.rpartition(".")[0]:
            return f"it has {theirs.python}, not {self.python}. Install the same Python there"
        if (conflicts := self._conflicts(theirs)) and not allow_other_versions:
            advice = "Install the same there, or set allow_other_versions = true in [tool.invar.dask]"
            return f"it has {_some(conflicts)}. {advice}"
        return ""

    def difference(self, theirs: "Installation") -> str:
        """Why its results may not be this machine's, or ""."""
        return _some(
            [
                *self._conflicts(theirs),
                *([f"{theirs.system} for {self.system}"] if theirs.system != self.system else []),
                *(f"no {name}" for name in sorted(self.packages.keys() - theirs.packages.keys())),
                *(f"also {name}" for name in sorted(theirs.packages.keys() - self.packages.keys())),
            ]
        )

    def _conflicts(self, theirs: "Installation") -> list[str]:
        return [f"{theirs.python} for {self.python}"] * (theirs.python != self.python) + [
            f"{name} {theirs.packages[name]} for {version}"
            for name, version in sorted(self.packages.items())
            if theirs.packages.get(name, version) != version
        ]


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    return ", ".join(listed[:_MAX_NAMED]) + f" and {len(listed) - _MAX_NAMED} more" * (len(listed) > _MAX_NAMED)
