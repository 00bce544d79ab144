"""Probabilities as they are written in CSV files."""

import numpy as np
from numpy.typing import NDArray

_PLACES = 8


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
