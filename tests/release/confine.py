"""`confine.py PROFILE COMMAND...` runs a command under a Docker seccomp profile.

It builds the filter with libseccomp, as a container's runtime does.
"""

import ctypes
import json
import os
import sys
from pathlib import Path

ALLOW, ERRNO, EQUAL, UNKNOWN = 0x7FFF0000, 0x00050000, 4, -1


class Comparison(ctypes.Structure):
    _fields_ = (
        ("index", ctypes.c_uint),
        ("op", ctypes.c_int),
        ("value", ctypes.c_uint64),
        ("unused", ctypes.c_uint64),
    )


def load(profile):
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    assert profile["defaultAction"] == "SCMP_ACT_ERRNO"
    context = ctypes.c_void_p(library.seccomp_init(ERRNO | profile["defaultErrnoRet"]))
    for rule in profile["syscalls"]:
        args = rule.get("args", [])
        assert rule["action"] == "SCMP_ACT_ALLOW" and all(a["op"] == "SCMP_CMP_EQ" for a in args)
        tests = (Comparison * len(args))(*(Comparison(a["index"], EQUAL, a["value"]) for a in args))
        for name in rule["names"]:
            number = library.seccomp_syscall_resolve_name(name.encode())
            assert number != UNKNOWN, f"{name} is no system call"  # Docker would pass over it
            assert not library.seccomp_rule_add_array(context, ALLOW, number, len(args), tests)
    assert not library.seccomp_load(context)


if __name__ == "__main__":
    load(json.loads(Path(sys.argv[1]).read_text()))
    os.execvp(sys.argv[2], sys.argv[2:])
