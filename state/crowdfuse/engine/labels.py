"""Label records, from the items' arrays."""

import numpy as np

from crowdfuse.engine.state import LAST_PUBLISHED, PROBABILITIES
from crowdfuse.engine.store import Store
from crowdfuse.jit import Ints
from crowdfuse.outputs import Label, Status
from crowdfuse.scoring import TIE_TOLERANCE

STATUSES: tuple[Status, ...] = ("open", "retired", "undecided", "gold")
REASONS = (None, "threshold", "max_responses", "deadline")
_FIELDS = ["responses", "abstentions", "label", "status", "reason", "contested", "tie"]


def current_label(store: Store, item: str) -> Label | None:
    slot = store.items.slots.get(item)
    if slot is None:
        return None
    items = store.state.items
    # The fields that a label shows are the last of an item's record.
    *_, responses, abstentions, label, status, reason, contested, tie = items.records.item(slot)
    classes = store.classes.names
    return Label(
        store.question,
        item,
        classes[label],
        dict(zip(classes, items.vectors[slot, PROBABILITIES].tolist(), strict=True)),
        responses,
        STATUSES[status],
        tie,
        int(store.head["seq"]),
        int(store.head["version"]),
        abstentions,
        REASONS[reason],
        contested,
    )


def unseen_label(store: Store, item: str) -> Label:
    shares, classes = store.state.shares, store.classes.names
    winners = np.flatnonzero(shares >= shares.max() - TIE_TOLERANCE)
    probabilities = dict(zip(classes, shares.tolist(), strict=True))
    made = int(store.head["seq"]), int(store.head["version"])
    return Label(
        store.question, item, classes[winners[0]], probabilities, 0, "open", len(winners) > 1, *made
    )


def current_labels(store: Store, slots: Ints) -> list[Label]:
    made = [(int(store.head["seq"]), int(store.head["version"]))] * len(slots)
    return _labels(store, slots, "record", PROBABILITIES, made)


def collect_published(store: Store) -> list[Label]:
    """Empties the outbox; the labels come in the order in which they were last published."""
    items = store.state.items
    slots = items.outbox[1 : items.outbox[0] + 1]
    slots = slots[np.lexsort((slots, items.published["version"][slots]))]
    items.pending[slots], items.outbox[0] = False, 0
    made = items.published[slots][["seq", "version"]].tolist()
    return _labels(store, slots, "published", LAST_PUBLISHED, made)


def _labels(
    store: Store, slots: Ints, column: str, vector: int, made: list[tuple[int, int]]
) -> list[Label]:
    question, classes = store.question, store.classes.names
    rows = zip(
        store.items.names_of(slots),
        store.state.items.vectors[slots, vector].tolist(),
        store.tables.items[column][slots][_FIELDS].tolist(),
        made,
        strict=True,
    )
    return [
        Label(
            question,
            item,
            classes[label],
            dict(zip(classes, probabilities)),  # noqa: B905  # a keyword doubles its cost
            responses,
            STATUSES[status],
            tie,
            seq,
            version,
            abstentions,
            REASONS[reason],
            contested,
        )
        for item, probabilities, fields, (seq, version) in rows
        for responses, abstentions, label, status, reason, contested, tie in [fields]
    ]
