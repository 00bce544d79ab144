"""What the metrics take from one engine. It runs between batches, so it must be quick."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from crowdfuse.alerts.watch import KINDS, standing_alerts
from crowdfuse.engine import Engine
from crowdfuse.engine.labels import STATUSES
from crowdfuse.engine.profiles import profiles
from crowdfuse.engine.question import Counts
from crowdfuse.engine.retirement import NO_LABEL
from crowdfuse.engine.state import PROBABILITIES
from crowdfuse.engine.store import Store
from crowdfuse.jit import Array, Ints

RECENT_ITEMS = 1000  # a mean over all items would hardly move once there are many


@dataclass(frozen=True)
class Reading:
    counts: Counts
    items: dict[str, int]  # by status
    entropy: float | None
    latest: dict[str, float]  # by class
    workers: int
    workers_in_alert: int
    alerts: dict[str, str]  # the kind, by worker
    accuracy: dict[str, float]  # by worker


def read(engine: Engine, alerted: Sequence[str], most_workers: int) -> Reading:
    """`alerted` are the workers of recent alerts, newest first."""
    store = engine.store
    items, workers = store.items.held(), store.workers.held()
    statuses = np.bincount(store.state.items.records["status"][items], minlength=len(STATUSES))
    slots = store.workers.slots
    recent = list(dict.fromkeys(slots[name] for name in alerted if name in slots))
    standing = standing_alerts(store.watch.workers)
    in_alert = workers[standing[workers] > 0]
    newest_first = [slot for slot in recent if standing[slot]] + in_alert[:most_workers].tolist()
    alerting = _first(newest_first, most_workers)
    busiest = _highest(workers, store.state.workers["responses"], most_workers).tolist()
    # Alerts may take half of the places, so that a storm of them cannot hide the busiest.
    shown = _first([*recent[: (most_workers + 1) // 2], *busiest], most_workers)
    return Reading(
        engine.counts,
        dict(zip(STATUSES, statuses.tolist(), strict=True)),
        _entropy(store, items),
        _latest(store),
        len(workers),
        len(in_alert),
        {
            name: str(KINDS[kind])
            for name, kind in zip(store.workers.names_of(alerting), standing[alerting], strict=True)
        },
        {each.worker: each.accuracy for each in profiles(store, shown)} if len(shown) else {},
    )


def _entropy(store: Store, items: Ints) -> float | None:
    records = store.state.items.records
    recent = _highest(items[records["responses"][items] > 0], records["last"], RECENT_ITEMS)
    if not len(recent):
        return None
    return float(entr(store.state.items.vectors[recent, PROBABILITIES]).sum(axis=1).mean())


def _latest(store: Store) -> dict[str, float]:
    slot = int(store.head["newest_item"]) - 1
    if (
        slot < 0
        or store.state.items.records["label"][slot] == NO_LABEL
        or store.items.names[slot] is None
    ):
        return {}
    probabilities = store.state.items.vectors[slot, PROBABILITIES].tolist()
    return dict(zip(store.classes.names, probabilities, strict=True))


def _highest(slots: Ints, scores: Array, count: int) -> Ints:
    """The `count` slots that score most, highest first."""
    if len(slots) > count:
        slots = slots[np.argpartition(-scores[slots], count)[:count]]
    return slots[np.lexsort((slots, -scores[slots]))]


def _first(slots: list[int], count: int) -> Ints:
    return np.array(list(dict.fromkeys(slots))[:count], np.int64)
