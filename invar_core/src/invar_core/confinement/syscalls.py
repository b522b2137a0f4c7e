"""The system calls that a policy is asked about, and where each keeps its arguments."""

from typing import NamedTuple

from invar_core.confinement.access import AccessKind

# The kernel's name for each architecture, and its column in `Syscall.numbers`.
ARCHITECTURES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}
SECCOMP = (317, 277)
# These would get round the filter. Their callers fall back to older calls.
IO_URING_SETUP, OPENAT2 = 425, 437
# write, pwrite64, writev, pwritev, pwritev2, sendfile, sendto, sendmsg and ftruncate take a descriptor first.
DESCRIPTOR_WRITES = ((1, 18, 20, 296, 328, 40, 44, 46, 77), (64, 68, 66, 70, 287, 71, 206, 211, 46))


class PathArgument(NamedTuple):
    """The positions of a folder's descriptor and of a name in it. With no name, the descriptor is the file."""

    folder: int | None
    name: int | None
    follows_link: bool = True


class Syscall(NamedTuple):
    """`flags` is the position of the O_ flags of an open, or of the AT_ flags of another call."""

    name: str
    numbers: tuple[int | None, int | None]
    kind: AccessKind
    paths: tuple[PathArgument, ...] = ()
    flags: int | None = None


_PATH, _AT, _DESCRIPTOR = (PathArgument(None, 0),), (PathArgument(0, 1),), (PathArgument(0, None),)
_ENTRY, _ENTRY_AT = (PathArgument(None, 0, False),), (PathArgument(0, 1, False),)
_TWO, _TWO_AT = (*_ENTRY, PathArgument(None, 1, False)), (*_ENTRY_AT, PathArgument(2, 3, False))
_LOOK, _READ, _WRITE = AccessKind.LOOK, AccessKind.READ, AccessKind.WRITE

# An open is a READ or a WRITE, by its flags.
OPENS = (Syscall("open", (2, None), _READ, _PATH, 1), Syscall("openat", (257, 56), _READ, _AT, 2))
SYSCALLS = (
    *OPENS,
    Syscall("execve", (59, 221), _READ, _PATH),
    Syscall("execveat", (322, 281), _READ, _AT),
    Syscall("stat", (4, None), _LOOK, _PATH),
    Syscall("lstat", (6, None), _LOOK, _PATH),
    Syscall("access", (21, None), _LOOK, _PATH),
    Syscall("newfstatat", (262, 79), _LOOK, _AT, 3),
    Syscall("statx", (332, 291), _LOOK, _AT, 2),
    Syscall("faccessat", (269, 48), _LOOK, _AT),
    Syscall("faccessat2", (439, 439), _LOOK, _AT, 3),
    Syscall("creat", (85, None), _WRITE, _PATH),
    Syscall("truncate", (76, 45), _WRITE, _PATH),
    Syscall("mkdir", (83, None), _WRITE, _ENTRY),
    Syscall("mkdirat", (258, 34), _WRITE, _ENTRY_AT),
    Syscall("mknod", (133, None), _WRITE, _ENTRY),
    Syscall("mknodat", (259, 33), _WRITE, _ENTRY_AT),
    Syscall("rmdir", (84, None), _WRITE, _ENTRY),
    Syscall("unlink", (87, None), _WRITE, _ENTRY),
    Syscall("unlinkat", (263, 35), _WRITE, _ENTRY_AT),
    Syscall("rename", (82, None), _WRITE, _TWO),
    Syscall("renameat", (264, 38), _WRITE, _TWO_AT),
    Syscall("renameat2", (316, 276), _WRITE, _TWO_AT),
    # A hard link is a second way to write its source, so both ends count.
    Syscall("link", (86, None), _WRITE, _TWO),
    Syscall("linkat", (265, 37), _WRITE, (*_AT, PathArgument(2, 3, False))),
    Syscall("symlink", (88, None), _WRITE, (PathArgument(None, 1, False),)),
    Syscall("symlinkat", (266, 36), _WRITE, (PathArgument(1, 2, False),)),
    Syscall("chmod", (90, None), _WRITE, _PATH),
    Syscall("fchmod", (91, 52), _WRITE, _DESCRIPTOR),
    Syscall("fchmodat", (268, 53), _WRITE, _AT),
    Syscall("fchmodat2", (452, 452), _WRITE, _AT, 3),
    Syscall("chown", (92, None), _WRITE, _PATH),
    Syscall("fchown", (93, 55), _WRITE, _DESCRIPTOR),
    Syscall("lchown", (94, None), _WRITE, _ENTRY),
    Syscall("fchownat", (260, 54), _WRITE, _AT, 4),
    Syscall("utime", (132, None), _WRITE, _PATH),
    Syscall("utimes", (235, None), _WRITE, _PATH),
    Syscall("futimesat", (261, None), _WRITE, _AT),
    Syscall("utimensat", (280, 88), _WRITE, _AT, 3),
    Syscall("setxattr", (188, 5), _WRITE, _PATH),
    Syscall("lsetxattr", (189, 6), _WRITE, _ENTRY),
    Syscall("fsetxattr", (190, 7), _WRITE, _DESCRIPTOR),
    Syscall("setxattrat", (463, 463), _WRITE, _AT, 2),
    Syscall("removexattr", (197, 14), _WRITE, _PATH),
    Syscall("lremovexattr", (198, 15), _WRITE, _ENTRY),
    Syscall("fremovexattr", (199, 16), _WRITE, _DESCRIPTOR),
    Syscall("removexattrat", (466, 466), _WRITE, _AT, 2),
    Syscall("file_setattr", (469, 469), _WRITE, _AT, 4),
    Syscall("connect", (42, 203), AccessKind.CONNECT),
    Syscall("sendto", (44, 206), AccessKind.CONNECT),
    Syscall("sendmsg", (46, 211), AccessKind.CONNECT),
    Syscall("sendmmsg", (307, 269), AccessKind.CONNECT),
    # Binding to a path makes a file, and is a WRITE.
    Syscall("bind", (49, 200), AccessKind.LISTEN),
    Syscall("kill", (62, 129), AccessKind.SIGNAL),
    Syscall("tkill", (200, 130), AccessKind.SIGNAL),
    Syscall("tgkill", (234, 131), AccessKind.SIGNAL),
    Syscall("rt_sigqueueinfo", (129, 138), AccessKind.SIGNAL),
    Syscall("rt_tgsigqueueinfo", (297, 240), AccessKind.SIGNAL),
    Syscall("pidfd_send_signal", (424, 424), AccessKind.SIGNAL),
)
