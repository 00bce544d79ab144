"""Users' text in CSV cells that a spreadsheet will not take for formulas."""

import csv
import io
import re

_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?", re.ASCII)
_PLAIN = re.compile(r'\w[^",\r\n]*')  # needs neither an apostrophe nor quotes
_ALL_PLAIN = re.compile(rf"{_PLAIN.pattern}+(?:\n{_PLAIN.pattern}+)*+")


def escaped(text: str) -> str:
    """An apostrophe goes before what could start a formula. A plain number needs none."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescaped(cell: str) -> str:
    return cell[1:] if escaped(cell[1:]) == cell else cell


def text_cells(texts: list[str]) -> list[str]:
    """Each as it stands between the commas of a row."""
    lines = "\n".join(texts)
    if _ALL_PLAIN.fullmatch(lines) and lines.count("\n") < len(texts):
        return texts
    is_plain = _PLAIN.fullmatch
    return [text if is_plain(text) else quoted(escaped(text)) for text in texts]


def quoted(text: str) -> str:
    row = io.StringIO()
    csv.writer(row).writerow([text, ""])  # alone, an empty cell would get quotes
    return row.getvalue().removesuffix(",\r\n")
