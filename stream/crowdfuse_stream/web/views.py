"""Pages and totals straight from an engine's arrays, quick however many items it holds."""

import re
from typing import Literal

import numpy as np

from crowdfuse.engine import Engine
from crowdfuse.engine.labels import STATUSES, current_labels
from crowdfuse.engine.profiles import profiles
from crowdfuse.engine.registry import Registry
from crowdfuse.engine.retirement import NO_LABEL
from crowdfuse.engine.state import PROBABILITIES
from crowdfuse.errors import InputError
from crowdfuse.jit import Array, Floats, Ints
from crowdfuse.outputs import Status
from crowdfuse_stream.web.replies import Items, Spread, Totals, Workers

ItemOrder = Literal["least_certain"]
WorkerOrder = Literal["busiest", "least_accurate", "most_accurate"]

_CONFIDENCE_STEPS = 20
PAGE_CELLS = 100_000  # probabilities; with many classes, pages get shorter
_CURSOR = re.compile(r"~at-(\d{1,12})")


def totals(engine: Engine) -> Totals:
    store = engine.store
    records = store.state.items.records[: len(store.items.names)]
    statuses = records["status"].copy()
    counts = {name: int(np.count_nonzero(statuses == n)) for n, name in enumerate(STATUSES)}
    counts["open"] -= len(records) - len(store.items.slots)  # a free slot is all zeros
    return Totals(
        engine.settings.model,
        engine.settings.classes,
        engine.counts._asdict(),
        counts,
        int(np.count_nonzero(records["responses"] | statuses)),
        bool(store.rules["retires"][0]),
        len(store.workers.slots),
        engine.version,
    )


def spread(engine: Engine) -> Spread:
    classes, held = engine.settings.classes, engine.store.items.held()
    labels = engine.store.state.items.records["label"][held]
    held, labels = held[labels != NO_LABEL], labels[labels != NO_LABEL]
    steps = (_confidence(engine, held, labels) * _CONFIDENCE_STEPS).astype(np.intp)
    return Spread(
        dict(zip(classes, np.bincount(labels, minlength=len(classes)).tolist(), strict=True)),
        np.bincount(steps.clip(0, _CONFIDENCE_STEPS - 1), minlength=_CONFIDENCE_STEPS).tolist(),
    )


def items(
    engine: Engine,
    limit: int,
    after: str | None = None,
    status: Status | None = None,
    label: str | None = None,
    min_responses: int = 0,
    order: ItemOrder | None = None,
) -> Items:
    store = engine.store
    records, slots = store.state.items.records, _held_after(store.items, after, order)
    if status is not None:
        slots = slots[records["status"][slots] == STATUSES.index(status)]
    if label is not None:
        slots = slots[records["label"][slots] == store.classes.index(label)]
    if min_responses:
        slots = slots[records["responses"][slots] >= min_responses]
    limit = min(limit, max(1, PAGE_CELLS // len(engine.settings.classes)))
    if order:
        slots = slots[records["label"][slots] != NO_LABEL]  # they have no confidence to rank by
        slots = _lowest(slots, _confidence(engine, slots, records["label"][slots]), limit)
    return Items(current_labels(store, slots[:limit]).records(), _next(slots, limit))


def workers(
    engine: Engine, limit: int, after: str | None = None, order: WorkerOrder | None = None
) -> Workers:
    store = engine.store
    slots = _held_after(store.workers, after, order)
    limit = min(limit, max(1, PAGE_CELLS // store.meanings.correct.size))
    if order is None:
        return Workers(profiles(store, slots[:limit]), _next(slots, limit))
    if order == "busiest":
        busiest = _lowest(slots, -store.state.workers["responses"][slots], limit)
        return Workers(profiles(store, busiest), None)
    # Chosen by what the last sweep found, since a profile of every worker would take too long.
    swept, sign = store.tables.workers["published"][slots], 1 if order == "least_accurate" else -1
    keys = np.where(swept["responses"] > 0, sign * swept["accuracy"], np.inf)
    chosen = profiles(store, _lowest(slots, keys, limit))
    return Workers(sorted(chosen, key=lambda each: sign * each.accuracy), None)


def _confidence(engine: Engine, slots: Ints, labels: Array) -> Floats:
    confidence: Floats = engine.store.state.items.vectors[slots, PROBABILITIES, labels]
    return confidence


def _lowest(slots: Ints, keys: Array, count: int) -> Ints:
    """Ties go to the earlier slot, so that a list does not shuffle between two reads."""
    if len(slots) > count:
        bar = np.partition(keys, count - 1)[count - 1]
        near = np.concatenate([np.flatnonzero(keys < bar), np.flatnonzero(keys == bar)[:count]])
        slots, keys = slots[near], keys[near]
    return slots[np.argsort(keys, kind="stable")[:count]]


def _held_after(registry: Registry, after: str | None, order: str | None) -> Ints:
    held = registry.held()
    if after is None:
        return held
    if order:
        raise InputError("an order gives one page; leave out `after` or `order`", "bad_parameter")
    # A cursor outlives the id that it stands after, which may pass its horizon between pages.
    cursor = _CURSOR.fullmatch(after)
    slot = int(cursor[1]) if cursor else registry.slots.get(after)
    if slot is None:
        raise InputError(
            f"`after` is {after!r:.80}, which is not held; give the last page's `next`",
            "bad_parameter",
        )
    return held[np.searchsorted(held, slot, "right") :]


def _next(slots: Ints, limit: int) -> str | None:
    return f"~at-{slots[limit - 1]}" if len(slots) > limit else None
