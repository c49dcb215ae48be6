"""From a file's bytes to tables, whichever format it is in."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from skillratchet.datasets.columns import Columns, names_files
from skillratchet.datasets.delimited import read_delimited
from skillratchet.datasets.drafts import Draft
from skillratchet.datasets.files import Attachments
from skillratchet.datasets.harbor import harbor_drafts
from skillratchet.datasets.problems import check_problem, meant_as_problem
from skillratchet.datasets.records import read_json, read_yaml
from skillratchet.datasets.splits import names_a_split
from skillratchet.datasets.table import DATASET_LIMITS, Table, check_task_count
from skillratchet.datasets.workbook import is_workbook, read_workbook
from skillratchet.errors import BadInputError
from skillratchet.skills.packing import PackedFile, is_zip, read_zip
from skillratchet.skills.text import decode

_JSON = (".json", ".jsonl", ".ndjson")
_YAML = (".yaml", ".yml")
_SUFFIXES = (".csv", ".tsv", ".xlsx", *_JSON, *_YAML)
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_YAML_START = re.compile(r"(\s*#.*\n)*\s*(---\s|(\w+:\s+)?- +\w+:\s)")
_INDEX = re.compile(r"(^|/)(tasks|evals)\.\w+$", re.IGNORECASE)
_NOT_READ = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as plain .xlsx",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"PAR1": "a Parquet file. Save it as CSV or JSON Lines",
}


class Reader:
    """Reads one upload. All that it unpacks counts against one limit."""

    def __init__(self, columns: Columns, warnings: list[str]) -> None:
        self._columns = columns
        self._warnings = warnings
        self._unpacked = 0
        self.attachments = Attachments({})
        self.ready_made: list[Draft] = []  # tasks that are folders, not rows

    def tables(self, name: str, data: bytes, *, nested: bool = False) -> list[Table]:
        tables = self._tables(name, data, nested)
        for table in tables:
            table.path = table.path or name
        return tables

    def _tables(self, name: str, data: bytes, nested: bool) -> list[Table]:
        DATASET_LIMITS.check(len(data))
        for start, what in _NOT_READ.items():
            if data.startswith(start):
                raise BadInputError(f"{name} is {what}.")
        if name.lower().endswith(".py"):
            return [_problem_table(name, PurePosixPath(name).stem, decode(name, data)[0])]
        if not is_zip(data):
            return self._from_text(name, data)
        files = read_zip(name, data, DATASET_LIMITS)
        self._unpacked += sum(len(file.content) for file in files.values())
        DATASET_LIMITS.check(self._unpacked)
        if is_workbook(files):
            return read_workbook(name, files, self._columns, self._warnings)
        if "content.xml" in files and "mimetype" in files:
            raise BadInputError(f"{name} is an OpenDocument file. Save it as .xlsx or CSV.")
        if nested:
            raise BadInputError(f"{name} is a zip inside a zip. Unpack it first.")
        self.attachments = Attachments(files)
        self.ready_made = harbor_drafts(name, self.attachments, self._warnings)
        if self.ready_made:
            return []
        return self._from_index(files) or self._from_problems() or self._from_folder(name, files)

    def _from_problems(self) -> list[Table]:
        """Kernel problems, named by their paths, unless a file there lists tasks."""
        files = self.attachments.files
        if any(
            _INDEX.search(path) or _split_in(PurePosixPath(path))
            for path in files
            if path.lower().endswith(_SUFFIXES)
        ):
            return []
        sources = {
            path: self.attachments.text(path) for path in files if path.lower().endswith(".py")
        }
        paths = sorted(path for path in sources if meant_as_problem(sources[path]))
        wrapper = posixpath.commonpath([posixpath.dirname(path) for path in paths] or [""])
        ids = (PurePosixPath(path).relative_to(wrapper).with_suffix("") for path in paths)
        return [
            _problem_table(
                path, str(id), sources[path], next(filter(names_a_split, id.parent.parts), "")
            )
            for path, id in zip(paths, ids, strict=True)
        ]

    def _from_index(self, files: Mapping[str, PackedFile]) -> list[Table]:
        """An evals.json, or a tasks file that names others, is the only list of tasks."""
        indexes = [
            path for path in files if _INDEX.search(path) and path.lower().endswith(_SUFFIXES)
        ]
        if not indexes:
            return []
        path = min(indexes, key=lambda path: (path.count("/"), path))
        tables = self.tables(path, files[path].content, nested=True)
        alone = path.lower().endswith("evals.json") or any(names_files(t.header) for t in tables)
        return tables if alone else []

    def _from_text(self, name: str, data: bytes) -> list[Table]:
        text, encoding = decode(name, data)
        text = text.replace("\n\ufeff", "\n")  # files that were joined end to end
        if not text.isascii() and not encoding.lower().startswith("utf"):
            self._warnings.append(
                f"{name} was read as {encoding}. If its letters look wrong, save it as UTF-8."
            )
        suffix = PurePosixPath(name).suffix.lower()
        if suffix in _YAML or (suffix not in _SUFFIXES and _YAML_START.match(text[:1000])):
            return read_yaml(name, text, self._columns)
        if suffix in _JSON or _JSON_START.match(text[:1000]):
            return read_json(name, text, self._columns)
        return [read_delimited(name, text, self._columns)]

    def _from_folder(self, name: str, files: Mapping[str, PackedFile]) -> list[Table]:
        """The files whose name or folder gives a split, or else all the data files."""
        wrapper = posixpath.commonpath([posixpath.dirname(path) for path in files] or [""])
        splits = {
            path: _split_in(PurePosixPath(path).relative_to(wrapper))
            for path in sorted(files)
            if path.lower().endswith(_SUFFIXES)
            and "files" not in PurePosixPath(path).relative_to(wrapper).parts[:-1]
        }
        if not splits:
            raise BadInputError(
                f"{name} holds no file ending in {', '.join(_SUFFIXES)}, and no kernel problem."
            )
        chosen = {path: split for path, split in splits.items() if split} or splits
        if left := [path for path in splits if path not in chosen]:
            self._warnings.append(f"These files name no split and were not read: {left[:10]}.")
        tables: list[Table] = []
        count = 0
        for path, split in chosen.items():
            for table in self.tables(path, files[path].content, nested=True):
                table.split = table.split or (split if len(chosen) > 1 else "")
                tables.append(table)
                check_task_count(count := count + len(table.rows))
        return tables


def _problem_table(path: str, id: str, source: str, split: str = "") -> Table:
    check_problem(path, source)
    return Table(path, "line", ["id", "input"], [(1, {"id": id, "input": source})], split)


def _split_in(file: PurePosixPath) -> str:
    """The split named by the file's folder, or else by a word of the file's own name."""
    if names_a_split(file.parent.name):
        return file.parent.name
    return next(filter(names_a_split, reversed(re.split(r"[\W_]+", file.stem))), "")
