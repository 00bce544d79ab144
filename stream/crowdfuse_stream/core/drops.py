"""Where `drop` records cut one question's inputs, since no engine may be given one."""

from collections.abc import Sequence

from crowdfuse.columns import ResponseColumns
from crowdfuse.inputs import Drop, Input


def between_drops(inputs: Sequence[Input], start: int = 0) -> list[tuple[int, int]]:
    """The stretches from `start` on. Each ends at a drop, and the last at the end."""
    if isinstance(inputs, ResponseColumns) or Drop not in map(type, inputs):
        return [(start, len(inputs))]
    drops = [at for at in range(start, len(inputs)) if type(inputs[at]) is Drop]
    return list(zip([start, *(at + 1 for at in drops)], [*drops, len(inputs)], strict=True))
