"""Keeps each worker's count of responses to gold items, and of those that were right."""

from crowdfuse.engine.items import gold_class
from crowdfuse.engine.log import (
    NOT_FOUND,
    counts_now,
    earlier_on_item,
    given_value,
    newest_on_item,
    row_of,
)
from crowdfuse.engine.state import State
from crowdfuse.jit import inline, kernel


@inline
def count_gold(state: State, number: int, sign: int) -> None:
    """Counts one response if its item is gold, or with `sign` -1 takes it out again."""
    row = row_of(state.log, number)
    entry = state.log.entries[row]
    gold, worker = gold_class(state, entry["item"]), state.workers[entry["worker"]]
    if gold >= 0 and number >= worker["born"]:
        worker["gold_responses"] += sign
        worker["gold_right"] += sign * (state.votes_for[given_value(state, row)] == gold)


@kernel
def count_gold_on(state: State, item: int, sign: int) -> None:
    number = newest_on_item(state, item)
    while number != NOT_FOUND:
        if counts_now(state, number):
            count_gold(state, number, sign)
        number = earlier_on_item(state, number)
