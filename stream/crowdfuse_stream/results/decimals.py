"""Probabilities as they are written in CSV files."""

import numpy as np
from numpy.typing import NDArray

_PLACES = 8


def decimal_rows(numbers: NDArray[np.float64]) -> list[str]:
    """Each row with commas between. For numbers from 0 to 9, it is far quicker than `format`."""
    left = np.rint(numbers * 10**_PLACES).astype(np.uint32)
    characters = np.full((*left.shape, _PLACES + 3), ord("."), np.uint8)
    for place in [*range(_PLACES + 1, 1, -1), 0]:
        tens = left // 10
        characters[..., place], left = left - 10 * tens + ord("0"), tens
    characters[:, :, -1], characters[:, -1, -1] = ord(","), ord("\n")
    return characters.tobytes().decode().splitlines()
