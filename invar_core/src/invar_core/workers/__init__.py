"""Running jobs in processes that can be killed."""

from typing import TYPE_CHECKING

from invar_core.lazy import lazy_exports

if TYPE_CHECKING:
    from invar_core.workers.guardian import fork_guardian, stay_to_clean_up
    from invar_core.workers.pool import LocalPool
    from invar_core.workers.worker import confine_worker, leave_note, private_folder, retire_worker
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "guardian": ["fork_guardian", "stay_to_clean_up"],
            "pool": ["LocalPool"],
            "worker": ["confine_worker", "leave_note", "private_folder", "retire_worker"],
        },
    )

__all__ = [
    "LocalPool",
    "confine_worker",
    "fork_guardian",
    "leave_note",
    "private_folder",
    "retire_worker",
    "stay_to_clean_up",
]
