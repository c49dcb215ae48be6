"""Bytes to text, and text to a token estimate."""

import io
import math
import re

import chardet

from skillratchet.errors import BadInputError

# Scripts written without spaces, where a character counts as a word: kana, Han and Hangul.
CJK = "\u3000-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef"

_CJK_RUN = re.compile(f"[{CJK}]+")
# What editors and Excel write. On short files, a wider choice gives more wrong guesses.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "gb18030"),
)


def decode(name: str, data: bytes) -> tuple[str, str]:
    """A file's text, with LF line ends and no byte-order mark, and the encoding it was in."""
    guess = chardet.detect(
        data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS, no_match_encoding=None
    )
    encoding = guess["encoding"] or "utf-8-sig"  # it names none for text full of colour codes
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding).read(), encoding
    except UnicodeError as error:
        raise BadInputError(f"{name} is not text in a known encoding. Save it as UTF-8.") from error


def estimate_tokens(text: str) -> int:
    """One token for each CJK character, and one for every four bytes of the rest."""
    rest = text if text.isascii() else _CJK_RUN.sub("", text)
    return len(text) - len(rest) + math.ceil(len(rest.encode(errors="replace")) / 4)
