"""The online step: predict the worker, update the item, update the worker."""

from collections.abc import Callable
from typing import Any

from crowdfuse.alerts.raising import report_silences, review_suspect
from crowdfuse.alerts.silence import hear
from crowdfuse.alerts.statistic import score_due_entries
from crowdfuse.alerts.watch import Watch
from crowdfuse.engine.beliefs import online_prior, training_belief
from crowdfuse.engine.log import (
    NOT_FOUND,
    append,
    expect_entry,
    find_response,
    given_value,
    row_of,
)
from crowdfuse.engine.publishing import settle
from crowdfuse.engine.retirement import watch_deadline
from crowdfuse.engine.runs import track_persistence
from crowdfuse.engine.shares import open_shares
from crowdfuse.engine.state import (
    ABSTAINED,
    DROPPED,
    KEEP_ALL,
    KEEP_FIRST,
    OPEN,
    RETIRED,
    UNDECIDED,
    State,
)
from crowdfuse.engine.store import Store
from crowdfuse.engine.weights import speaks_as, weigh_new, withdraw
from crowdfuse.jit import Array, Floats, Ints, entry_point, inline, kernel, prefetch
from crowdfuse.workers.steps import (
    ANONYMOUS,
    SOFT,
    cavity_of,
    condition,
    predict_response,
    soft_row,
)

LOOK_AHEAD = 2  # responses; about the time that main memory takes to answer
_ENTRY_POINTS: dict[type, Callable[..., tuple[int, int, bool]]] = {}  # by the model's filters


def take_responses(
    store: Store, items: Ints, workers: Ints, values: Ints, arrivals: Floats, soft: Array
) -> None:
    """Applies each response, and leaves its log number, or NOT_FOUND, in place of its item.

    `soft` has a row for each response whose value is SOFT.
    """
    store.reserve_log(len(arrivals))
    checks_silence = not store.waits_for_ticks
    responses = items, workers, values, arrivals, soft
    given = store.state, store.filters, store.watch, checks_silence, *responses
    done = softs = 0
    while done < len(arrivals):
        if (take := _ENTRY_POINTS.get(type(store.filters))) is None:
            take = entry_point(_take_until_alarm, *given, done, softs)
            _ENTRY_POINTS[type(store.filters)] = take
        done, softs, alarmed = take(*given, done, softs)
        if alarmed:
            review_suspect(store)
        if alarmed and checks_silence:
            report_silences(store)


@kernel
def _take_until_alarm(
    state: State,
    filters: Any,
    watch: Watch,
    checks_silence: bool,
    items: Ints,
    workers: Ints,
    values: Ints,
    arrivals: Floats,
    soft: Array,
    done: int,
    softs: int,
) -> tuple[int, int, bool]:
    """Goes on after `done` responses, `softs` of them soft, and returns how far it got."""
    head, shared = state.head[0], watch.shared[0]
    for n in range(done, len(arrivals)):
        item, worker, value = items[n], workers[n], values[n]
        if n + LOOK_AHEAD < len(arrivals):
            _expect(state, filters, watch, items[n + LOOK_AHEAD], workers[n + LOOK_AHEAD])
        head["version"] += 1
        now = max(head["clock"], arrivals[n])
        if shared["silent_after"]:
            hear(watch, worker, head["clock"], now)
        head["clock"] = head["input_time"] = now
        number = NOT_FOUND
        if value != DROPPED:
            number, changed = _take(state, filters, item, worker, value, soft_row(soft, softs))
            if changed and not _settled_by_next(state, items, workers, values, n):
                settle(state, item, state.scratch[0])
        softs += value == SOFT
        items[n] = number
        if watch.detects:
            score_due_entries(state, watch)
        if shared["suspect"] or (checks_silence and 0 < shared["next_silence"] < now):
            return n + 1, softs, True
    return len(arrivals), softs, False


@inline
def _expect(state: State, filters: Any, watch: Watch, item: int, worker: int) -> None:
    expect_entry(state.log, item, worker)
    prefetch(state.workers, worker)
    prefetch(filters[0], worker)
    prefetch(filters[1], worker)
    prefetch(watch.workers, worker)
    prefetch(watch.habits, worker)
    prefetch(watch.suspicions, worker)


@inline
def _take(
    state: State, filters: Any, item: int, worker: int, value: int, soft: Array
) -> tuple[int, bool]:
    """The response's number, and whether its item needs settling under the prior in scratch."""
    head, record = state.head[0], state.items.records[item]
    record["touched"] = state.workers[worker]["touched"] = head["version"]
    overdue = watch_deadline(state, item)
    admitted = _admit(state, item, worker, value)
    if not admitted and not overdue:
        return NOT_FOUND, False
    log_prior = state.scratch[0]
    number = append(state, item, worker, value) if admitted else NOT_FOUND
    if admitted and value == ABSTAINED:
        record["abstentions"] += 1
        head["abstentions"] += 1
    elif admitted:
        _count(state, number, item, worker, value, soft)
    online_prior(state, item, log_prior)
    if admitted and value != ABSTAINED:
        _exchange_messages(state, filters, number, item, worker, value, soft, log_prior)
    return number, True


@inline
def _settled_by_next(state: State, items: Ints, workers: Ints, values: Ints, n: int) -> bool:
    """Whether the next response is sure to overwrite all that settling this one would leave."""
    if n + 1 == len(items) or items[n + 1] != items[n] or values[n + 1] == DROPPED:
        return False
    if state.rules[0]["retires"] or state.items.records[items[n]]["status"] != OPEN:
        return False
    return find_response(state, items[n], workers[n + 1]) == NOT_FOUND


@inline
def _admit(state: State, item: int, worker: int, value: int) -> bool:
    head, rules = state.head[0], state.rules[0]
    repeats = value != ABSTAINED and worker != ANONYMOUS and rules["repeats"] != KEEP_ALL
    earlier = find_response(state, item, worker) if repeats else NOT_FOUND
    if earlier != NOT_FOUND and rules["repeats"] == KEEP_FIRST:
        head["repeats"] += 1
        return False
    status = state.items.records[item]["status"]
    if rules["skip_retired"] and status in (RETIRED, UNDECIDED):
        head["skipped"] += 1
        return False
    if earlier != NOT_FOUND:
        head["repeats"] += 1
        withdraw(state, earlier)
    return True


@inline
def _count(state: State, number: int, item: int, worker: int, value: int, soft: Array) -> None:
    head, record = state.head[0], state.items.records[item]
    head["seq"] += 1
    head["unswept"] += 1
    record["responses"] += 1
    state.workers[worker]["responses"] += 1
    if record["first"] == 0:
        record["first"], record["follows"] = number + 1, head["newest_item"]
        head["newest_item"] = item + 1
        open_shares(state, item)
        track_persistence(state, item)
    if value == SOFT:
        for each in range(len(soft)):
            state.log.soft[row_of(state.log, number), each] = soft[each]


@inline
def _exchange_messages(
    state: State,
    filters: Any,
    number: int,
    item: int,
    worker: int,
    value: int,
    soft: Array,
    log_prior: Floats,
) -> None:
    likelihood, belief, cavity = state.scratch[1], state.scratch[2], state.scratch[3]
    row = row_of(state.log, number)
    voted = state.votes_for[given_value(state, row)]
    predict_response(filters, speaks_as(state, worker, voted), value, soft, likelihood, belief)
    for j in range(len(likelihood)):
        state.log.likelihood[row, j] = likelihood[j]
    weigh_new(state, number, voted)

    if worker != ANONYMOUS:
        training_belief(state, item, log_prior, belief)
        cavity_of(belief, state.log.likelihood[row], cavity)
        condition(filters, worker, value, soft, belief, cavity)
