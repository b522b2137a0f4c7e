"""What can be learnt of a project without running it: its files, zones, imports, contracts and rule findings."""

from typing import TYPE_CHECKING

from invar_core import lazy_exports

if TYPE_CHECKING:
    from invar_python.static.findings.reporting import check_rules
    from invar_python.static.scanning.scan import Scan, scan_project
else:
    __getattr__ = lazy_exports(
        __name__, {"findings.reporting": ["check_rules"], "scanning.scan": ["Scan", "scan_project"]}
    )

__all__ = ["Scan", "check_rules", "scan_project"]
