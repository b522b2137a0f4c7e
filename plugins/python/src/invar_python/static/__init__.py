"""What can be learnt of a project without running it: its files, zones, imports, contracts and rule findings."""

from invar_python.static.reporting import check_rules
from invar_python.static.scan import Scan, scan_project

__all__ = ["Scan", "check_rules", "scan_project"]
