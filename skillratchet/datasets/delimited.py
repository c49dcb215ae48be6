"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from skillratchet.datasets.columns import Columns
from skillratchet.datasets.table import DATASET_LIMITS, HEADER_SEARCH_ROWS, Table, table_from_grid
from skillratchet.errors import BadInputError
from skillratchet.skills.packing import MB

# In order of preference: a header that holds a tab or a semicolon is separated by it.
_SEPARATORS = "\t;,|"
_MAX_HEADER_LENGTH = 1_000
_LINE = re.compile(r".*\n|.+")

csv.field_size_limit(DATASET_LIMITS.megabytes * MB)


def read_delimited(source: str, text: str, columns: Columns) -> Table:
    separator = _separator(text, columns)
    try:
        return table_from_grid(source, _grid(source, text, separator, quoted=True), columns)
    except _QuoteError:
        if separator != "\t":
            raise
        # Many programs write TSV with no quoting, where a quote mark is just text.
        return table_from_grid(source, _grid(source, text, separator, quoted=False), columns)


class _QuoteError(BadInputError):
    pass


def _separator(text: str, columns: Columns) -> str:
    """Sniffed from the line most like a header, since prose below it misleads the sniffer."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    best, best_score = ",", -1
    for line in islice(filter(str.strip, io.StringIO(text[:MB])), HEADER_SEARCH_ROWS):
        line = line[:_MAX_HEADER_LENGTH].strip("\n").replace('"', "").replace("'", "")
        try:
            separator = sniffer.sniff(line, _SEPARATORS).delimiter
        except csv.Error:
            continue
        if (score := columns.header_score(line.split(separator))) > best_score:
            best, best_score = separator, score
        if score >= 2:
            break
    return best


def _grid(source: str, text: str, separator: str, *, quoted: bool) -> Iterator[list[str]]:
    reader = csv.reader(
        (line[0] for line in _LINE.finditer(text)),  # a StringIO takes four bytes a character
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    done = 0
    try:
        for cells in reader:
            done += 1
            yield cells
    except csv.Error as error:
        raise _QuoteError(
            f"{source}, row {done + 1}: a cell opens with a double quote, but does not end with "
            'one. Quote the whole cell, and write each quote inside it as "".'
        ) from error
