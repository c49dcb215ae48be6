"""The back end with namespaces: only what is mounted exists, and the warden is process 1."""

import os
import shutil
import stat
from pathlib import Path

from skillratchet.errors import BadInputError
from worker.sandbox import files
from worker.sandbox.backend import Backend, start_warden
from worker.sandbox.view import PACKAGE, PYTHON_MOUNT, View

_WARDEN_ROOT = Path("/run/sandbox")
_ISOLATION = (
    "--unshare-net --unshare-pid --unshare-ipc --unshare-uts --unshare-cgroup-try "
    "--hostname sandbox --die-with-parent --as-pid-1 --cap-drop ALL --chdir /"
)
# The kernel never caps root's processes, even in a user namespace, so the warden changes user.
_AS_ROOT = "--cap-add CAP_SETUID --cap-add CAP_SETGID"
_NO_FILE = ["--ro-bind", os.devnull]

Mount = tuple[Path, list[str]]  # the path inside, and the options that come before it


class Bubblewrap(Backend):
    name = "bubblewrap"
    advice = (
        "install bubblewrap (apt install bubblewrap, or dnf install bubblewrap) and allow it "
        "user namespaces"
    )
    has_namespaces = True

    def missing(self) -> str | None:
        return None if shutil.which("bwrap") else "bwrap is not installed"

    def warden_command(self, view: View) -> list[str]:
        identity = "--unshare-user" if view.user is None else _AS_ROOT
        shown = _readable(view)
        masks = _masks(shown, view.hidden)
        mounts = [*shown, *masks, *_writable(view), *_own_files(view)]
        sealed = [Path("/"), Path("/dev"), *(path for path, _ in masks)]
        return [
            shutil.which("bwrap") or "bwrap",
            *f"{_ISOLATION} {identity} --proc /proc --dev /dev".split(),
            *_in_order(mounts, view),
            *(word for path in sealed for word in ("--remount-ro", str(path))),
            *start_warden(_WARDEN_ROOT),
        ]


def _readable(view: View) -> list[Mount]:
    mounts: list[Mount] = []
    for path in dict.fromkeys(view.readable):
        target = path.resolve()
        if target != path and any(target.is_relative_to(other) for other in view.readable):
            if not any(other in path.parents for other in view.readable):
                mounts.append((path, ["--symlink", str(target)]))
        else:
            _check_open_to_user(target, view)
            mounts.append((path, ["--ro-bind", str(target)]))
    return mounts


def _check_open_to_user(path: Path, view: View) -> None:
    if view.user is not None and not path.stat().st_mode & stat.S_IROTH:
        raise BadInputError(
            f"Sandboxed code runs as another user, who may not read {path}. "
            f"Run: chmod -R a+rX {path}"
        )


def _masks(shown: list[Mount], hidden_paths: list[Path]) -> list[Mount]:
    """Cover each hidden path wherever a readable folder would show it."""
    masks = {
        inside / hidden.relative_to(source): ["--tmpfs"] if hidden.is_dir() else _NO_FILE
        for inside, (option, source) in shown
        for hidden in hidden_paths
        if option == "--ro-bind" and hidden.is_relative_to(source) and hidden.exists()
    }
    return list(masks.items())


def _writable(view: View) -> list[Mount]:
    return [(inside, ["--bind", str(folder)]) for inside, folder in view.writable.items()]


def _own_files(view: View) -> list[Mount]:
    """The warden's code, Python's environment, and the names that programs look up."""
    uid, gid = (os.getuid(), os.getgid()) if view.user is None else (view.user, view.user)
    settings = {
        "passwd": f"sandbox:x:{uid}:{gid}::/home/sandbox:/bin/sh\n",
        "group": f"sandbox:x:{gid}:\n",
        "hosts": "127.0.0.1 localhost sandbox\n",
    }
    mounts = [
        (_WARDEN_ROOT / "worker/sandbox", ["--ro-bind", str(PACKAGE)]),
        (PYTHON_MOUNT, ["--ro-bind", str(view.python)]),
    ]
    for name, text in settings.items():
        source = view.private / name
        if not source.exists():
            source.write_text(text)
            source.chmod(0o644)
        mounts.append((Path("/etc", name), ["--ro-bind", str(source)]))
    return mounts


def _in_order(mounts: list[Mount], view: View) -> list[str]:
    words: list[str] = []
    made = {Path("/")}
    for path, options in sorted(mounts, key=lambda mount: len(mount[0].parts)):
        _clear_the_way(path, view)
        # Left to itself, bwrap may make these folders for their owner alone.
        for parent in reversed(path.parents):
            if parent not in made:
                words += ["--dir", str(parent)]
        made.update([path, *path.parents])
        words += [*options, str(path)]
    return words


def _clear_the_way(mount_point: Path, view: View) -> None:
    """An earlier command may have left a link there, for bwrap to follow while it mounts."""
    for inside, folder in view.writable.items():
        if inside in mount_point.parents:
            files.make_room(folder, mount_point.relative_to(inside).parts, view.user)
