"""The arrays that the engine's kernels work on."""

from typing import NamedTuple

import numpy as np

from crowdfuse.jit import Array, Floats, Ints

OPEN, RETIRED, UNDECIDED, GOLD = range(4)
NO_REASON, BY_THRESHOLD, BY_CAP, BY_DEADLINE = range(4)
KEEP_FIRST, KEEP_LAST, KEEP_ALL = range(3)

# In place of a response's value; SOFT is -2.
ABSTAINED = -1
DROPPED = -3  # an input that only moves the version and the clock

# An entry's flags.
WITHDRAWN = 1
RESET = 2  # the worker changed just before this response
ECHO = 4  # it repeats a copy's answer, so its item does not count it as evidence

HEAD = np.dtype(
    [
        ("seq", "i8"),
        ("version", "i8"),
        ("clock", "f8"),
        ("entries", "i8"),  # ever logged; an entry's number is its place in this count
        ("oldest", "i8"),  # number of the oldest entry still held
        ("window_start", "i8"),
        ("next_sweep", "i8"),  # in entries
        ("unswept", "i8"),  # inputs since the last sweep
        ("input_time", "f8"),
        ("sweep_time", "f8"),
        ("next_deadline", "f8"),  # no open item's deadline is earlier; 0 if there is none
        ("newest_item", "i8"),  # slot + 1 of the last item to get its first response
        ("softening", "f8"),  # as learned; 0 until the first sweep
        ("persistence", "f8"),  # how often an item keeps the last one's class, beyond chance
        ("repeats", "i8"),
        ("ids", "i8"),
        ("abstentions", "i8"),
        ("barred", "i8"),
        ("skipped", "i8"),
        ("retracted", "i8"),
    ]
)

# What a label record shows of an item, beside its probabilities.
_SHOWN = [
    ("responses", "i4"),
    ("abstentions", "i4"),
    ("label", "i2"),
    ("status", "u1"),
    ("reason", "u1"),
    ("contested", "?"),
    ("tie", "?"),
]

# A slot is reused, so log entries numbered below `born` are about its earlier holders.
ITEM = np.dtype(
    [
        ("born", "i8"),
        ("first", "i8"),  # number + 1 of its first response
        ("last", "i8"),  # number + 1 of its newest entry
        ("touched", "i8"),  # version
        ("opened", "f8"),
        ("follows", "i4"),  # slot + 1 of the item that was first answered just before it
        ("reopened_at", "i4"),  # responses; retirement counts from here
        *_SHOWN,
    ],
    align=True,
)

PUBLISHED = np.dtype([("seq", "i8"), ("version", "i8"), *_SHOWN], align=True)

WORKER = np.dtype(
    [
        ("born", "i8"),
        ("touched", "i8"),  # version
        ("responses", "i8"),
        ("group", "i4"),  # shared by workers that copy each other; 0 for none
        ("barred", "?"),
    ],
    align=True,
)

PUBLISHED_WORKER = np.dtype([("responses", "i8"), ("accuracy", "f8"), ("group", "i8")])

ENTRY = np.dtype(
    [
        ("item", "i4"),
        ("worker", "i4"),
        ("back", "u4"),  # distance to the item's previous entry; 0 for none
        ("value", "i2"),
        ("flags", "u2"),
    ]
)

# Derived from the settings and the model, and so not stored.
RULES = np.dtype(
    [
        ("repeats", "i8"),
        ("min_change", "f8"),
        ("response_horizon", "i8"),
        ("retires", "i8"),
        ("skip_retired", "i8"),
        ("min_responses", "i8"),
        ("max_responses", "i8"),  # 0 for none
        ("deadline", "f8"),  # 0 for none
        ("anchor", "f8"),
        ("softening", "f8"),  # 0 for off
        ("learns_softening", "i8"),
        ("votes_only", "i8"),
        ("dependence", "i8"),
    ]
)

# Rows of `Items.vectors`.
EVIDENCE, VOTES, PROBABILITIES, LAST_PUBLISHED, LOG_PRIOR = range(5)


class Items(NamedTuple):
    records: Array  # of ITEM
    vectors: Floats  # (items, 5, classes); EVIDENCE is the sum of the log messages
    features: Floats  # (items, classes) their part of EVIDENCE; no rows until an item has any
    published: Array  # of PUBLISHED
    pending: Array  # bool: published, and not yet collected
    outbox: Ints  # the count of pending items, then their slots


class Log(NamedTuple):
    """A ring: entry n is in row n modulo the length, which is a power of two."""

    entries: Array  # of ENTRY
    likelihood: Array  # (entries, classes) float32: each response's last message to its item
    soft: Array  # (entries, values) float32, or one row until a response is soft
    buckets: Ints  # by hash of item and worker: number + 1 of the newest entry
    chain: Array  # distance to the previous entry in the same bucket


class State(NamedTuple):
    head: Array  # (1,) of HEAD
    rules: Array  # (1,) of RULES
    shares: Floats  # (classes,) as learned
    thresholds: Floats  # (classes,) probabilities at which an item retires
    votes_for: Ints  # (values,)
    items: Items
    workers: Array  # of WORKER
    log: Log
    scratch: Floats  # (5, classes)
