"""Everything that one question holds, and the arrays over it that kernels are given."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from crowdfuse.alerts.watch import Watch, watch_over
from crowdfuse.communities.centres import Centres, centres_in
from crowdfuse.engine.ids import RecentIds
from crowdfuse.engine.log import index_entries
from crowdfuse.engine.registry import Registry
from crowdfuse.engine.state import (
    ENTRY,
    HEAD,
    ITEM,
    POOLS,
    PUBLISHED,
    PUBLISHED_WORKER,
    RATING,
    RULES,
    TERMS,
    WORKER,
    Items,
    Log,
    State,
)
from crowdfuse.errors import SettingsError
from crowdfuse.features.readings import Readings
from crowdfuse.jit import Ints
from crowdfuse.limits import Limits, check_class_count
from crowdfuse.meanings import meanings_of
from crowdfuse.outputs import Alert
from crowdfuse.settings import Settings, seconds
from crowdfuse.tables import Tables
from crowdfuse.text import Vocabulary
from crowdfuse.workers import model_class

FIRST_SWEEP = 50
UNPOPPED_ALERTS = 100_000  # past this the oldest are dropped
_PLAIN_HEAD: Any = np.ctypeslib.as_ctypes_type(HEAD)  # type: ignore[arg-type]


class Store:
    state: State
    filters: Any
    watch: Watch
    centres: Centres

    def __init__(self, question: str, settings: Settings, limits: Limits, revision: int) -> None:
        check_class_count(settings, limits)
        self.question, self.revision = question, revision
        self.classes = Vocabulary(settings.classes, "class")
        self.values = Vocabulary(settings.values, "response value")
        self.items, self.workers, self.ids = Registry(), Registry(reserved=1), RecentIds()
        self.barred: set[str] = set()
        self.alerts: deque[Alert] = deque(maxlen=UNPOPPED_ALERTS)
        self.waits_for_ticks = False

        classes = len(settings.classes)
        self.tables = tables = Tables.empty()
        tables.shared.add("head", (), HEAD)
        tables.shared.add("shares", (classes,))
        tables.shared.add("recent", (classes,))
        tables.shared.add("doubts", (POOLS, classes))
        tables.shared.add("gold_amounts", (TERMS + classes,))
        tables.items.add("record", (), ITEM)
        tables.items.add("shares", (classes,), np.float32)
        tables.items.add("vectors", (5, classes))
        tables.items.add("published", (), PUBLISHED)
        tables.workers.add("record", (), WORKER)
        tables.workers.add("gold_weights", (2,), np.float32)
        tables.workers.add("rating", (), RATING)
        tables.workers.add("prior", (), np.int32)
        tables.workers.add("published", (), PUBLISHED_WORKER)
        tables.log.add("entry", (), ENTRY)
        tables.log.add("likelihood", (classes,), np.float32)
        self.features = Readings(tables.items, classes)
        self.head = tables.shared["head"][0]
        # The same bytes as plain numbers, for what is read at every response: numpy's are slow.
        self.plain_head = _PLAIN_HEAD.from_buffer(tables.shared["head"])
        self.head["next_sweep"] = min(FIRST_SWEEP, settings.window or 1)
        counts = np.array([(settings.class_prior or {}).get(name, 1) for name in settings.classes])
        tables.shared["shares"][0] = counts / counts.sum()

        self.rules = np.zeros(1, RULES)
        self._pending, self._outbox = np.zeros(0, bool), np.zeros(1, np.int64)
        self._index_log()
        self.configure(settings)
        if tables.workers.row_bytes > limits.worker_state_bytes:
            raise SettingsError(
                f"model {settings.model!r} needs {tables.workers.row_bytes} bytes a worker for "
                f"these classes, past the limit of {limits.worker_state_bytes}; choose another "
                "model, split the question, or raise limits.worker_state_bytes",
                "limit",
            )

    def configure(self, settings: Settings) -> None:
        """Derives the model and the rules from the settings and from what is in the tables."""
        self.settings = settings
        self.window = settings.window or 1
        self.meanings = meanings_of(settings)
        self.model = model_class(settings.model)(settings, self.meanings, self.tables)
        self._prior_index = {name: n for n, name in enumerate(settings.worker_priors, 1)}
        self.tables.workers["prior"][:] = 0
        for name in self._prior_index.keys() & self.workers.slots.keys():
            self.tables.workers["prior"][self.workers.slots[name]] = self._prior_index[name]

        policy, rules = self.model.policy, self.rules[0]
        rules["repeats"] = ("first", "last", "all").index(settings.repeats)
        rules["min_change"] = settings.min_change
        rules["response_horizon"] = settings.response_horizon
        rules["retires"] = any((settings.retire_at, settings.max_responses, settings.deadline))
        rules["min_responses"] = settings.min_responses
        rules["max_responses"] = settings.max_responses or 0
        rules["deadline"] = seconds(settings.deadline) if settings.deadline else 0
        rules["anchor"] = policy.anchor
        named: dict[object, float] = {"auto": policy.softening, "off": 0.0}
        rules["softening"] = named.get(settings.softening, settings.softening)
        rules["learns_softening"] = settings.softening == "auto" and policy.softening > 0
        rules["votes_only"], rules["robust"] = policy.votes_only, policy.robust
        at = settings.retire_at
        levels = [at.get(name) if isinstance(at, dict) else at for name in settings.classes]
        self._thresholds = np.array([level or np.inf for level in levels])
        self.bind()

    def bind(self) -> None:
        """Gathers the arrays for the kernels; needed whenever a table has grown."""
        shared, items, workers, log = self.tables
        if len(self._pending) < items.capacity:
            extra = (0, items.capacity - len(self._pending))
            self._pending, self._outbox = np.pad(self._pending, extra), np.pad(self._outbox, extra)
        no_soft = np.zeros((1, len(self.settings.values)), np.float32)
        soft = log.columns.get("soft", no_soft)
        features = items.columns.get("features.message", np.zeros((0, len(self.settings.classes))))
        self.state = State(
            shared["head"],
            self.rules,
            shared["shares"][0],
            shared["recent"][0],
            shared["doubts"][0],
            shared["gold_amounts"][0],
            self._thresholds,
            self.meanings.votes_for,
            Items(
                items["record"],
                items["vectors"],
                items["shares"],
                features,
                items["published"],
                self._pending,
                self._outbox,
            ),
            workers["record"],
            workers["gold_weights"],
            Log(log["entry"], log["likelihood"], soft, self._buckets, self._chain),
            np.zeros((5, len(self.settings.classes))),
        )
        self.filters = self.model.filters()
        self.watch = watch_over(self.settings, self.meanings, self.tables)
        self.centres = centres_in(self.tables, *self.meanings.correct.shape)

    def add_item(self, name: str) -> int:
        slot = self.items.add(name)
        if slot >= len(self._pending) and self.tables.items.reserve(slot + 1):
            self.bind()
        return slot

    def item_slots(self, names: Sequence[str]) -> Ints:
        """Adds those that are new."""
        slots = self.items.slots_of(names)
        if self.tables.items.reserve(len(self.items.names)):
            self.bind()
        return slots

    def worker_slots(self, names: Sequence[str]) -> Ints:
        """Adds those that are new."""
        slots = self.workers.slots_of(names)
        if self.tables.workers.reserve(len(self.workers.names)):
            self.bind()
        for name in self._prior_index.keys() & names if self._prior_index else ():
            self.tables.workers["prior"][self.workers.slots[name]] = self._prior_index[name]
        return slots

    def add_worker(self, name: str) -> int:
        slot = self.workers.add(name)
        if self.tables.workers.reserve(slot + 1):
            self.bind()
        if name in self._prior_index:
            self.tables.workers["prior"][slot] = self._prior_index[name]
        return slot

    def allow_soft(self) -> None:
        if "soft" not in self.tables.log.columns:
            self.tables.log.add("soft", (len(self.settings.values),), np.float32)
            self.bind()

    def reserve_log(self, more: int) -> None:
        log, oldest, end = self.tables.log, self.plain_head.oldest, self.plain_head.entries
        if end - oldest + more <= log.capacity:
            return
        lap = log.capacity
        log.capacity = 1 << (log.grown_for(end - oldest + more) - 1).bit_length()
        turn = min(end, (oldest // lap + 1) * lap)  # neither ring wraps before this, or after it
        for name, old in log.columns.items():
            log.columns[name] = np.zeros((log.capacity, *old.shape[1:]), old.dtype)
            for first, count in ((oldest, turn - oldest), (turn, end - turn)):
                log.columns[name][first % log.capacity :][:count] = old[first % lap :][:count]
        self.reindex()

    def reindex(self) -> None:
        self._index_log()
        self.bind()
        index_entries(self.state.log, self.head["oldest"], self.head["entries"])

    def _index_log(self) -> None:
        self._buckets = np.zeros(self.tables.log.capacity // 2, np.int64)
        self._chain = np.zeros(self.tables.log.capacity, np.uint32)
