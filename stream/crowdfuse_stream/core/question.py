"""One question as its owner holds it: the engine, and the ledger of what has reached it."""

import logging
from collections.abc import Iterator, Mapping, Sequence

import msgspec
from msgspec import Struct

from crowdfuse.engine import Engine
from crowdfuse.engine.snapshot import row_views
from crowdfuse.inputs import Input
from crowdfuse.limits import Limits
from crowdfuse.outputs import Alert, Refusal
from crowdfuse.tasking.thresholds import threshold_warnings
from crowdfuse_stream.core.journal import Source
from crowdfuse_stream.core.published import Progress, Published, published, tombstones

log = logging.getLogger(__name__)

RECENT_ALERTS = 200
LEDGER_ROW = "ledger"
_FEW_REPEATS = 100  # as a sender that retries might give

Watermarks = dict[Source, int]  # the last offset applied from each source


class _Ledger(Struct):
    watermarks: Watermarks = {}
    alerts: list[Alert] = []


class Question:
    def __init__(self, engine: Engine, watermarks: Watermarks) -> None:
        engine.wait_for_ticks()  # a backlog must not make workers look silent
        self.engine = engine
        self.watermarks = watermarks
        self.alerts: list[Alert] = []  # the most recent, oldest first
        self.halted: str | None = None  # what crashed the engine
        self.changed_at = -1  # the journal offset of its last input
        self._warned_of_repeats = False
        self._warned: set[str] = set()  # the kinds of warning that have been logged

    @classmethod
    def from_rows(cls, rows: Mapping[str, bytes], limits: Limits) -> "Question":
        own = {name: value for name, value in rows.items() if name != LEDGER_ROW}
        question = cls(Engine.from_rows(own, limits), {})
        if LEDGER_ROW in rows:
            ledger = msgspec.msgpack.decode(rows[LEDGER_ROW], type=_Ledger)
            question.watermarks, question.alerts = ledger.watermarks, ledger.alerts
        return question

    def rows(self) -> Iterator[tuple[str, bytes]]:
        return ((name, bytes(row)) for name, row in self.row_views())

    def row_views(self) -> Iterator[tuple[str, bytes | memoryview]]:
        """For a checkpoint that is prepared before the next input."""
        yield from row_views(self.engine.store)
        yield LEDGER_ROW, msgspec.msgpack.encode(_Ledger(self.watermarks, self.alerts))

    def apply(self, inputs: Sequence[Input], arrivals: Sequence[float]) -> list[Refusal]:
        engine, revision = self.engine, self.engine.revision
        refused = engine.apply(inputs, arrivals)
        if engine.revision != revision:
            warn_of_thresholds(engine)
        if not self._warned_of_repeats and engine.counts.repeats > max(engine.seq, _FEW_REPEATS):
            self._warned_of_repeats = True
            log.warning(
                "question %r: most responses are dropped as a worker's repeats on an item; "
                'set repeats = "all" or "last" to use them, or check the items\' ids',
                engine.question,
            )
        return refused

    def pop_outputs(self, progress: Progress) -> list[Published]:
        engine, name = self.engine, self.engine.question
        labels, workers, alerts = engine.pop_labels(), engine.pop_workers(), engine.pop_alerts()
        if workers:  # only a sweep publishes them, and only a sweep changes the warnings
            self._log_new_warnings()
        progress.labels += labels
        progress.alerts += alerts
        if alerts:
            self.alerts = (self.alerts + alerts)[-RECENT_ALERTS:]
        return [
            *published("labels", name, labels),
            *published("workers", name, workers),
            *published("alerts", name, alerts),
        ]

    def _log_new_warnings(self) -> None:
        for kind, message in self.engine.warnings().items():
            if kind not in self._warned:
                self._warned.add(kind)
                log.warning("question %r: %s", self.engine.question, message)

    def tombstones(self) -> list[Published]:
        engine, name = self.engine, self.engine.question
        return [
            *tombstones("labels", name, engine.item_names()),
            *tombstones("workers", name, engine.worker_names()),
        ]


def warn_of_thresholds(engine: Engine) -> None:
    for warning in threshold_warnings(engine.settings):
        log.warning("question %r: %s", engine.question, warning)
