"""Users' text in CSV cells that a spreadsheet will not take for formulas."""

import csv
import io
import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?", re.ASCII)
_PLAIN = re.compile(r'\w[^",\r\n]*')  # needs neither an apostrophe nor quotes
_PLACES = 8


def escaped(text: str) -> str:
    """An apostrophe goes before what could start a formula. A plain number needs none."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescaped(cell: str) -> str:
    return cell[1:] if escaped(cell[1:]) == cell else cell


def decimal(number: float) -> str:
    return f"{number:.{_PLACES}f}"


def decimals(probabilities: NDArray[np.float64]) -> NDArray[np.str_]:
    """`decimal` of each, several times as fast."""
    left = np.rint(probabilities * 10**_PLACES).astype(np.uint32)
    characters = np.full((*left.shape, _PLACES + 2), ord("."), np.uint32)
    for place in [*range(_PLACES + 1, 1, -1), 0]:
        tens = left // 10
        characters[..., place], left = left - 10 * tens + ord("0"), tens
    return characters.view(f"U{_PLACES + 2}")[..., 0]


def text_cells(texts: Iterable[str]) -> list[str]:
    """Each as it stands between the commas of a row."""
    is_plain = _PLAIN.fullmatch
    return [text if is_plain(text) else _quoted(escaped(text)) for text in texts]


def _quoted(text: str) -> str:
    row = io.StringIO()
    csv.writer(row).writerow([text])
    return row.getvalue().removesuffix("\r\n")
