"""The safety scan: patterns that a person should look at before an agent runs the skill."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from skillratchet.skills.findings import Finding, Severity
from skillratchet.skills.packing import PackedFile


@dataclass(frozen=True)
class _Rule:
    name: str
    severity: Severity
    message: str
    cues: tuple[str, ...]  # every match holds one, in lower case; most files are skipped on these
    pattern: str


MOST_OF_A_RULE = 1_000  # findings in one skill

_LEGIBLE = re.compile(rb"[\t-\r -~]{6,}")
# A system or home folder or one just below it, the root, the current folder, or all that is in one.
_VITAL = (
    r"(?:(?:/(?:bin|boot|dev|etc|home|lib|opt|root|srv|usr|var|Users)|~|\$HOME|\$\{HOME\})"
    r"(?:/\w+)?|/|\.\.?|\*)[\"']?/?\*?"
)
_WORD_END = r"(?=[\s\"'`;&|)]|$)"
_RM = r"\brm\s+(?:-[\w-]+\s+){0,4}?(?:-[a-zA-Z]{0,6}[rR][a-zA-Z]{0,6}|--recursive)\s"
_PLACEHOLDER = r"(?![\w./+=-]{0,80}(?i:example|your|xxxx|placeholder|changeme|dummy|redacted))"

_RULES = (
    _Rule(
        "destructive-delete",
        "critical",
        "Deletes a system, home or whole working folder.",
        ("rm", "find", "remove-item"),
        rf"{_RM}[ \t]*+(?:[^\s;&|#`]{{1,200}}+[ \t]++){{0,8}}?[\"']?{_VITAL}{_WORD_END}"
        rf"|\brmtree\(\s*(?:[\w.]+\()?(?:[\"']{_VITAL}[\"']|Path\.home\(\)\s*[,)])"
        rf"|[\"']rm[\"'],\s*[\"']-\w*[rR]\w*[\"'],\s*[\"']{_VITAL}[\"']"
        r"|\bfind\s+(?:/|~/?|\$HOME/?)\s.{0,200}-delete\b"
        r"|(?i:\b(?:rmdir|Remove-Item)\b.{0,60}\s[a-z]:\\\*?(?=\s|$))",
    ),
    _Rule(
        "destructive-disk",
        "critical",
        "Formats or overwrites a disk.",
        ("/dev/",),
        r"(?:\bmkfs\b.{0,60}|\bof=|>\s?)/dev/(?:sd|hd|vd|xvd|nvme|disk)",
    ),
    _Rule(
        "destructive-sql",
        "critical",
        "Drops or empties a table or database.",
        ("drop", "truncate", "delete"),
        r"\b(?:DROP\s+(?:TABLE|DATABASE|SCHEMA)|TRUNCATE\s+TABLE)\b"
        r"|(?i:\b(?:drop\s+(?:table|database|schema)|truncate\s+table|delete\s+from)\s+"
        r"(?:if\s+exists\b|[\w.]+(?:\s+cascade)?\s*[;\"']))",
    ),
    _Rule(
        "secret",
        "critical",
        "Holds what looks like a key or a token. Read it from the environment.",
        ("sk-", "_live_", "akia", "ghp_", "gho_", "ghs_", "_pat_", "xox", "aiza", "hf_", "-begin"),
        r"(?<![\w-])(?:sk-|[sr]k_live_|gh[pos]_|github_pat_|xox[abps]-|AIza|hf_)"
        rf"{_PLACEHOLDER}(?=[\w-]{{0,80}}[0-9A-Z])[\w-]{{20}}"
        r"|\bAKIA[0-9A-Z]{16}\b|-----BEGIN [A-Z ]{0,20}PRIVATE KEY",
    ),
    _Rule(
        "secret",
        "critical",
        "Holds what looks like a password or a key. Read it from the environment.",
        ("key", "secret", "token", "passw", "://"),
        r"(?i:api[_-]?key|access[_-]?key|secret(?:[_-]?key)?|token|passw(?:or)?d)[\"']?\s?[:=]\s?"
        rf"(?:[\"']{_PLACEHOLDER}(?=[^\s\"']{{0,80}}\d)[^\s\"'$<{{][^\s\"']{{7,200}}[\"']"
        rf"|{_PLACEHOLDER}(?=[\w/+-]{{0,80}}\d)[\w/+-]{{16,200}}=*$)"
        rf"|://[\w.-]{{1,60}}:{_PLACEHOLDER}(?=[^\s@/]{{0,80}}\d)[^\s@/$<{{]{{6,80}}@",
    ),
    _Rule("recursive-delete", "warning", "Deletes a folder with all that is in it.", ("rm",), _RM),
    _Rule("sudo", "warning", "Runs a command as root.", ("sudo",), r"\bsudo[ \t]+[\w$/-]"),
    _Rule(
        "dynamic-code",
        "warning",
        "Runs text as code, through eval, exec or a shell.",
        ("eval", "exec", "shell", "os.system"),
        r"(?<![\w.])(?:eval|exec)\(|\beval[ \t]+[\"$]|\bshell\s*=\s*True|\bos\.system\(",
    ),
    _Rule(
        "download-to-shell",
        "warning",
        "Runs a download without checking it.",
        ("curl", "wget"),
        r"\b(?:curl|wget)\b.{0,300}\|\s*(?:sudo\s+(?:-\w+\s+)?)?(?:(?:ba|z|da)?sh|python3?)\b"
        r"|\b(?:ba|z)?sh\s+(?:-c\s+\"?\$|<)\((?:curl|wget)\b",
    ),
    _Rule(
        "local-url",
        "warning",
        "Names an address that works on one machine only.",
        ("://",),
        r"://(?:localhost\b|127\.0\.0\.1\b|0\.0\.0\.0\b|\[::1\]|192\.168\.\d|10\.\d+\.\d+\.\d)",
    ),
    _Rule(
        "absolute-path",
        "warning",
        "Names a home or absolute path, which other machines may lack.",
        ("/", ":\\"),
        r"(?<![\w./:}-])(?:~|/(?:home|Users|root|opt|mnt|srv|var|etc|Volumes))/[\w.]"
        r"|\b[A-Z]:\\{1,2}\w\w",
    ),
)


def scan_files(files: Mapping[str, PackedFile]) -> Iterator[Finding]:
    counts: Counter[_Rule] = Counter()
    for path, file in files.items():
        yield from _scan_file(path, file, counts)


def _scan_file(path: str, file: PackedFile, counts: Counter[_Rule]) -> Iterator[Finding]:
    """Every file is read as text, so that one stray byte cannot hide a script from the scan."""
    binary = file.text is None
    content = file.content.replace(b"\0", b"")
    text = (_legible(content) if binary else content).decode().replace("\r\n", "\n")
    lowered = text.lower()
    reported: set[tuple[str, int]] = set()
    for rule in _RULES:
        if binary and rule.severity == "warning":  # short patterns turn up in images by chance
            continue
        if counts[rule] >= MOST_OF_A_RULE:
            continue
        for line in _matching_lines(rule, text) if any(c in lowered for c in rule.cues) else ():
            covered = rule.name == "recursive-delete" and ("destructive-delete", line) in reported
            if not covered and (rule.name, line) not in reported:
                reported.add((rule.name, line))
                yield Finding(
                    rule=rule.name,
                    severity=rule.severity,
                    path=path,
                    line=line,
                    message=rule.message,
                )
                counts[rule] += 1
                if counts[rule] >= MOST_OF_A_RULE:
                    break


def _legible(content: bytes) -> bytes:
    """The runs of ASCII that are long enough to say anything. An image has next to none."""
    return b"?".join(_LEGIBLE.findall(content))


def _matching_lines(rule: _Rule, text: str) -> Iterator[int]:
    line, position = 1, 0
    for match in re.finditer(rule.pattern, text, re.MULTILINE):
        line += text.count("\n", position, match.start())
        position = match.start()
        yield line
