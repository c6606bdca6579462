"""CSV that a spreadsheet opens with its text intact."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_NOT_TEXT = re.compile(
    rf"""[=+\-@'].*  # A formula, or the mark itself.
    | true | false | \#[\w/]+[!?]?
    | [($€£.,]* \d [\d\s.,:/%)-]* (e[+-]?\d+ | [ap]m)?  # A number, a date or a time.
    | (\d+[\s./-]*)? {_MONTH} [\s.,/-]* \d [\d\s.,/-]* | \d+ [\s./-]* {_MONTH}""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


def encoded(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """A string that would be taken for anything but text gets a leading apostrophe.

    It is UTF-8. Excel needs a byte-order mark to know that, so there is one unless all is ASCII.
    """
    text = io.StringIO()
    csv.writer(text).writerow(header)
    # Quoted, since some spreadsheets split at semicolons too.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows([*map(_cell, row)] for row in rows)
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")


def _cell(value: object) -> object:
    misread = isinstance(value, str) and _NOT_TEXT.fullmatch(unicodedata.normalize("NFKC", value).strip())
    return f"'{value}" if misread else value
