"""The back end for macOS: `sandbox-exec` with a profile made from the view."""

import json
from pathlib import Path

from worker.sandbox.backend import Backend
from worker.sandbox.view import View

_PROGRAM = Path("/usr/bin/sandbox-exec")
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.")
  (sysctl-name-prefix "kern.os") (sysctl-name "kern.version" "kern.hostname" "kern.argmax"
  "kern.maxfilesperproc" "kern.usrstack64"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"""


class Seatbelt(Backend):
    name = "seatbelt"
    advice = "use macOS, which includes it"

    def missing(self) -> str | None:
        return None if _PROGRAM.exists() else "this system has no sandbox-exec"

    def command_prefix(self, view: View) -> list[str]:
        return [str(_PROGRAM), "-p", profile(view)]


def profile(view: View) -> str:
    """The last rule that matches decides, so deeper paths come later."""
    rules = [(path.resolve(), "allow file-read* file-map-executable") for path in view.readable]
    rules += [(path, "deny file-read* file-map-executable") for path in view.hidden]
    rules += [(path, "allow file-read* file-map-executable file-write*") for path in view.writable]
    rules.sort(key=lambda rule: len(rule[0].parts))
    return _BASE + "".join(
        f"({action} (subpath {json.dumps(str(path), ensure_ascii=False)}))\n"
        for path, action in rules
    )
