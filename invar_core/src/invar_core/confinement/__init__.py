"""Running a process and its descendants under a policy that Linux enforces, in C extensions and other programs too.

    from invar_core.confinement import Access, AccessKind, supervise

    def policy(access: Access) -> bool:
        return not (access.kind == AccessKind.CONNECT and access.port == 5432)

    is_enforced = supervise(policy, {AccessKind.CONNECT})

Call `supervise` in a worker, or in `Popen`'s `preexec_fn`, never in the host. The policy runs in another process, so
it reports what it saw through a file, which it opens itself. A call that it refuses fails with EACCES.

This prevents accidents. It is no defence against hostile code, which could change a path after the policy has read it.

No library does this job. pyseccomp needs the system's libseccomp, and sandlock needs Linux 6.7 and a compiled
supervisor of 13 MB. The Landlock bindings cannot say what was refused or read, nor stop a chmod.
"""

from typing import TYPE_CHECKING

from invar_core.lazy import lazy_exports

if TYPE_CHECKING:
    from invar_core.confinement.access import UNWATCHED, Access, AccessKind
    from invar_core.confinement.decoding import resolved_path
    from invar_core.confinement.inheritance import drop_privileges
    from invar_core.confinement.landlock import restrict_with_landlock
    from invar_core.confinement.supervisor import supervise
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "access": ["UNWATCHED", "Access", "AccessKind"],
            "decoding": ["resolved_path"],
            "inheritance": ["drop_privileges"],
            "landlock": ["restrict_with_landlock"],
            "supervisor": ["supervise"],
        },
    )

__all__ = [
    "UNWATCHED",
    "Access",
    "AccessKind",
    "drop_privileges",
    "resolved_path",
    "restrict_with_landlock",
    "supervise",
]
