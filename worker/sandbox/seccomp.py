"""Deny the calling thread, and all that it starts, the system calls that reach past Landlock."""

import ctypes
import errno
import os
import struct

from worker.sandbox import libc, syscalls

Test = tuple[int, int, int, bool]  # argument, mask, value, whether they must be equal
Rule = tuple[str, int, tuple[Test, ...]]  # call, action, tests that must all hold

_ALLOW, _KILL, _ERRNO, ASK_LISTENER = 0x7FFF0000, 0x80000000, 0x00050000, 0x7FC00000
_DENY, _ABSENT, _SKIP = _ERRNO | errno.EPERM, _ERRNO | errno.ENOSYS, _ERRNO | 0
_UNSUPPORTED = _ERRNO | errno.EOPNOTSUPP
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER_AT, _ARCH_AT, _ARGUMENTS_AT = 0, 4, 16
_SET_MODE_FILTER, _NEW_LISTENER = 1, 8
_X32_CALLS, _WORD = 0x40000000, 0xFFFFFFFF

_AF_UNIX, _SOCK_STREAM, _SOCK_SEQPACKET = 1, 1, 5
_CLONE_NEWUSER = 0x10000000
_F_SETOWN, _F_SETOWN_EX, _FIOSETOWN, _SIOCSPGRP = 8, 15, 0x8901, 0x8902
_TIOCSTI, _FS_IOC_SETFLAGS, _FS_IOC_FSSETXATTR = 0x5412, 0x40086602, 0x401C5820


def rules(calls: str, action: int, *tests: Test) -> list[Rule]:
    return [(call, action, tests) for call in calls.split()]


def _is(argument: int, value: int, mask: int = _WORD) -> Test:
    return argument, mask, value, True


def _is_not(argument: int, value: int, mask: int = _WORD) -> Test:
    return argument, mask, value, False


# What no untrusted code needs, with or without namespaces around it.
KERNEL = [
    *rules("ptrace process_vm_readv process_vm_writev pidfd_getfd open_by_handle_at", _DENY),
    *rules("add_key keyctl request_key bpf perf_event_open userfaultfd setns", _DENY),
    *rules("clone unshare", _DENY, _is_not(0, 0, _CLONE_NEWUSER)),
    # A filter cannot see these calls' arguments. Told they are absent, programs use older ones.
    *rules("io_uring_setup clone3", _ABSENT),
    # These objects outlive their process and count towards nobody's memory.
    *rules("shmget shmat shmctl msgget msgsnd msgrcv msgctl mq_open mq_unlink", _ABSENT),
    *rules("semget semop semtimedop semctl", _ABSENT),
    # With any flag, this can take disk space past the limit on a file's size.
    *rules("fallocate", _UNSUPPORTED, _is_not(1, 0)),
    *rules("prlimit64 sched_setattr sched_setscheduler", _DENY, _is_not(0, 0)),
    *rules("setpriority", _DENY, _is_not(0, 0)),
    *rules("setpriority", _DENY, _is_not(1, 0)),
    *rules("ioprio_set", _DENY),
    *rules("ioctl", _DENY, _is(1, _TIOCSTI)),
]

# Unix sockets may be made and bound, as CUDA does, but reach nobody: a stream cannot connect,
# and a datagram, which needs no connection, cannot be made.
_SOCKETS = [
    *rules("socket socketpair", _DENY, _is_not(0, _AF_UNIX)),
    *rules(
        "socket socketpair", _DENY, _is_not(1, _SOCK_STREAM, 0xF), _is_not(1, _SOCK_SEQPACKET, 0xF)
    ),
    *rules("connect", _DENY),
]

# Copying or unpacking files sets these in passing, so the calls succeed and change nothing.
_METADATA = [
    *rules("chmod fchmod fchmodat chown fchown lchown fchownat", _SKIP),
    *rules("utime utimes futimesat utimensat", _SKIP),
    *rules("fchmodat2 file_setattr setxattrat removexattrat", _ABSENT),
    *rules("setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr", _UNSUPPORTED),
    *rules("ioctl", _DENY, _is(1, _FS_IOC_SETFLAGS)),
    *rules("ioctl", _DENY, _is(1, _FS_IOC_FSSETXATTR)),
]

_TRUNCATION = [
    *rules("truncate", _DENY),
    *rules("open", _DENY, _is(1, os.O_TRUNC, os.O_TRUNC | os.O_WRONLY | os.O_RDWR)),
    *rules("openat", _DENY, _is(2, os.O_TRUNC, os.O_TRUNC | os.O_WRONLY | os.O_RDWR)),
    *rules("open", _DENY, _is(1, os.O_ACCMODE, os.O_ACCMODE)),
    *rules("openat", _DENY, _is(2, os.O_ACCMODE, os.O_ACCMODE)),
    *rules("openat2", _ABSENT),
]


def _signals() -> list[Rule]:
    others = _is_not(0, os.getpid())
    return [
        *rules("kill tgkill rt_sigqueueinfo rt_tgsigqueueinfo", _DENY, others),
        *rules("tkill pidfd_send_signal", _DENY),
        *rules("fcntl", _DENY, _is(1, _F_SETOWN)),
        *rules("fcntl", _DENY, _is(1, _F_SETOWN_EX)),
        *rules("ioctl", _DENY, _is(1, _FIOSETOWN)),
        *rules("ioctl", _DENY, _is(1, _SIOCSPGRP)),
    ]


def beside_landlock(abi: int) -> list[Rule]:
    """The rules that close what this version of Landlock leaves open."""
    older = (_TRUNCATION if abi < 3 else []) + (_signals() if abi < 6 else [])
    return KERNEL + _SOCKETS + _METADATA + older


def confine(landlock_abi: int) -> None:
    """Install the filter, for good. Raises OSError where that cannot be done."""
    install(beside_landlock(landlock_abi))


def install(wanted: list[Rule]) -> int:
    """The first rule that matches decides. Returns the listener, where a rule asks for one."""
    code = _compile(wanted)
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))
    flags = _NEW_LISTENER if any(action == ASK_LISTENER for _, action, _ in wanted) else 0
    libc.forbid_new_privileges()
    return libc.call("syscall", syscalls.number("seccomp"), _SET_MODE_FILTER, flags, program)


def _compile(wanted: list[Rule]) -> bytes:
    # The 32-bit conventions number their calls differently, and would slip past every rule.
    native_only = [
        _step(_LOAD, _ARCH_AT),
        _step(_IF_EQUAL, syscalls.audit_arch(), 1, 0),
        _step(_RETURN, _KILL),
        _step(_LOAD, _NUMBER_AT),
        _step(_IF_AT_LEAST, _X32_CALLS, 0, 1),
        _step(_RETURN, _ABSENT),
    ]
    body = [step for rule in wanted for step in _compile_rule(*rule)]
    return b"".join([*native_only, *body, _step(_RETURN, _ALLOW)])


def _compile_rule(call: str, action: int, tests: tuple[Test, ...]) -> list[bytes]:
    """Built from the end, so that a test that fails can jump over all that follows it."""
    number = syscalls.number(call)
    if number is None:
        return []
    steps = [_step(_RETURN, action)]
    for argument, mask, value, equal in tests:
        jumps = (0, len(steps)) if equal else (len(steps), 0)
        load = _step(_LOAD, _ARGUMENTS_AT + 8 * argument)
        steps = [load, _step(_AND, mask), _step(_IF_EQUAL, value, *jumps), *steps]
    return [_step(_LOAD, _NUMBER_AT), _step(_IF_EQUAL, number, 0, len(steps)), *steps]


def _step(operation: int, operand: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, if_true, if_false, operand)
