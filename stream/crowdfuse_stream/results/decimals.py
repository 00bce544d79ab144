"""Probabilities as they are written in CSV files."""

import numpy as np
from numpy.typing import NDArray

_PLACES = 8


def decimal(number: float) -> str:
    return f"{number:.{_PLACES}f}"


def decimal_rows(probabilities: NDArray[np.float64]) -> list[str]:
    """Each row's `decimal`s with commas between, several times as fast."""
    left = np.rint(probabilities * 10**_PLACES).astype(np.uint32)
    characters = np.full((*left.shape, _PLACES + 3), ord("."), np.uint8)
    for place in [*range(_PLACES + 1, 1, -1), 0]:
        tens = left // 10
        characters[..., place], left = left - 10 * tens + ord("0"), tens
    characters[:, :, -1], characters[:, -1, -1] = ord(","), ord("\n")
    return characters.tobytes().decode().splitlines()
