"""The engine: puts one question's inputs, sweeps and housekeeping in their one order."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import groupby
from typing import Any, NamedTuple, Self

import numpy as np

from crowdfuse.alerts.raising import report_silences
from crowdfuse.alerts.silence import silence_due
from crowdfuse.columns import LabelColumns, ResponseColumns
from crowdfuse.engine import corrections, horizons, snapshot
from crowdfuse.engine.explanation import Explanation, explain
from crowdfuse.engine.label_warnings import label_warnings
from crowdfuse.engine.labels import collect_published, current_label, current_labels
from crowdfuse.engine.profiles import changed_workers, in_batches, profiles
from crowdfuse.engine.publishing import decide_items
from crowdfuse.engine.responses import apply_responses
from crowdfuse.engine.schedule import (
    CHORES_EVERY,
    deadline_due,
    idle_passes,
    longest_run,
    sweep_due,
)
from crowdfuse.engine.state import OPEN
from crowdfuse.engine.store import Store
from crowdfuse.engine.sweep import FINAL_PASSES, SCHEDULED_PASSES, sweep
from crowdfuse.engine.trajectories import Trajectory, trajectory
from crowdfuse.errors import InputError, SettingsError
from crowdfuse.features import step as features
from crowdfuse.inputs import Gold, Input, Item, Reinstate, Reopen, Response, Retract, Revise, Tick
from crowdfuse.jit import Ints
from crowdfuse.limits import Limits
from crowdfuse.outputs import Alert, Label, Refusal, WorkerProfile
from crowdfuse.settings import Settings, revised
from crowdfuse.tasking.suggestions import Suggestion, suggest_items

DEFAULT_LIMITS = Limits()
READ_BATCH = 4096
FEWEST_FOR_COLUMNS = 16  # responses; fewer are quicker one by one


class Counts(NamedTuple):
    responses: int
    repeats: int
    ids: int
    abstentions: int
    barred: int
    skipped: int
    retracted: int


class Engine:
    """A deterministic function of its inputs, however they are batched. Not thread-safe."""

    def __init__(
        self, question: str, settings: Settings, limits: Limits = DEFAULT_LIMITS, revision: int = 1
    ) -> None:
        self._attach(Store(question, settings, limits, revision))

    @classmethod
    def from_rows(cls, rows: Mapping[str, bytes], limits: Limits = DEFAULT_LIMITS) -> Self:
        engine = cls.__new__(cls)
        engine._attach(snapshot.from_rows(rows, limits))
        return engine

    def _attach(self, store: Store) -> None:
        self.store = store
        self.question = store.question
        self.publishes = True  # turn off if labels and workers are never popped
        self.publishes_workers = True  # turn off if only labels are
        self.on_forget: Callable[[LabelColumns], None] | None = None
        self.on_forget_workers: Callable[[list[WorkerProfile]], None] | None = None
        self.around_sweep: Callable[[], AbstractContextManager[object]] = nullcontext  # to time it
        self._labels: list[Label] = []
        self._workers: dict[str, WorkerProfile] = {}

    @property
    def settings(self) -> Settings:
        return self.store.settings

    @property
    def revision(self) -> int:
        return self.store.revision

    @property
    def seq(self) -> int:
        return int(self.store.head["seq"])

    @property
    def version(self) -> int:
        return int(self.store.head["version"])

    @property
    def clock(self) -> float:
        return float(self.store.head["clock"])

    @property
    def counts(self) -> Counts:
        return Counts(self.seq, *(int(self.store.head[name]) for name in Counts._fields[1:]))

    @property
    def skip_retired(self) -> bool:
        return bool(self.store.rules["skip_retired"][0])

    @skip_retired.setter
    def skip_retired(self, skip: bool) -> None:
        self.store.rules["skip_retired"] = skip

    def wait_for_ticks(self) -> None:
        """For a service, where a backlog can move the clock unevenly: only ticks find silence."""
        self.store.waits_for_ticks = True

    def apply(
        self, inputs: Sequence[Input], arrivals: Sequence[float] | float | None = None
    ) -> list[Refusal]:
        """Applies the inputs in order. A refused one changes nothing."""
        if arrivals is None or isinstance(arrivals, int | float):
            arrivals = [arrivals or 0.0] * len(inputs)
        if isinstance(inputs, ResponseColumns):
            return self._apply_responses(inputs, arrivals, 0)
        refusals: list[Refusal] = []
        index = 0
        for kind, group in groupby(inputs, type):
            alike: Any = list(group)
            if kind is Response:
                columns = len(alike) >= FEWEST_FOR_COLUMNS and ResponseColumns.of(alike)
                times = arrivals[index : index + len(alike)]
                refusals += self._apply_responses(columns or alike, times, index)
            else:
                for at, record in enumerate(alike, index):
                    try:
                        self._apply_other(record, arrivals[at])
                    except InputError as error:
                        refusals.append(Refusal(at, error.code, str(error)))
            index += len(alike)
        return refusals

    def apply_one(self, response: Response, arrival: float) -> list[Refusal]:
        """`apply`, without what only a batch needs."""
        refusals = apply_responses(self.store, [response], [arrival], 0)
        if not refusals:
            self._after_input()
        return refusals

    def sweep(self, final: bool = False) -> None:
        """A sweep on request, which counts as an input."""
        self.store.head["version"] += 1
        self._sweep(FINAL_PASSES if final else idle_passes(self.store), final)
        self._expire()
        self._after_input()

    def wants_tick(self, now: float) -> bool:
        store = self.store
        return sweep_due(store, now) or deadline_due(store, now) or silence_due(store.watch, now)

    def pop_labels(self) -> list[Label]:
        labels, self._labels = self._labels, []
        return labels + collect_published(self.store)

    def pop_workers(self) -> list[WorkerProfile]:
        workers, self._workers = self._workers, {}
        return list(workers.values())

    def pop_alerts(self) -> list[Alert]:
        alerts = list(self.store.alerts)
        self.store.alerts.clear()
        return alerts

    def label(self, item: str) -> Label | None:
        return current_label(self.store, item)

    def labels(self) -> Iterator[Label]:
        for columns in self.label_columns():
            yield from columns.records()

    def label_columns(self) -> Iterator[LabelColumns]:
        return (current_labels(self.store, some) for some in _batches(self.store.items.held()))

    def worker(self, name: str) -> WorkerProfile | None:
        slot = self.store.workers.slots.get(name)
        return None if slot is None else profiles(self.store, np.array([slot]))[0]

    def workers(self) -> Iterator[WorkerProfile]:
        for some in in_batches(self.store, self.store.workers.held()):
            yield from profiles(self.store, some)

    def explain(self, item: str) -> Explanation | None:
        return explain(self.store, item)

    def suggest(self, worker: str, n: int = 1, exclude: Iterable[str] = ()) -> list[Suggestion]:
        return suggest_items(self.store, worker, n, exclude)

    def trajectory(self, name: str, points: int | None = None) -> Trajectory | None:
        return trajectory(self.store, name, points)

    def warnings(self) -> dict[str, str]:
        return label_warnings(self.store)

    def item_names(self) -> Iterable[str]:
        return self.store.items.slots.keys()

    def worker_names(self) -> Iterable[str]:
        return self.store.workers.slots.keys()

    def rows(self) -> Iterator[tuple[str, bytes]]:
        return ((name, bytes(row)) for name, row in snapshot.row_views(self.store))

    def _apply_responses(
        self, responses: Sequence[Response], arrivals: Sequence[float], first: int
    ) -> list[Refusal]:
        store, head = self.store, self.store.head
        refusals, start = [], 0
        while start < len(responses):
            version, run = int(head["version"]), slice(start, start + longest_run(store))
            refusals += apply_responses(store, responses[run], arrivals[run], first + start)
            if head["version"] > version:
                self._after_input()
            start = run.stop
        return refusals

    def _apply_other(self, record: Input, arrival: float) -> None:
        if isinstance(record, Revise) and record.revision == 1:
            return  # two processes may both seed a question; the first wins
        head = self.store.head
        version, clock = head["version"], head["clock"]
        head["version"], head["clock"] = version + 1, max(clock, arrival)
        try:
            self._dispatch(record, arrival)
        except InputError:
            head["version"], head["clock"] = version, clock
            raise
        if not isinstance(record, Tick):
            head["unswept"] += 1
            head["input_time"] = head["clock"]
        self._after_input()

    def _dispatch(self, record: Input, arrival: float) -> None:
        store = self.store
        match record:
            case Gold():
                corrections.set_gold(store, record.item, store.classes.index(record.label))
                features.note_lesson(store, record.item)
            case Item():
                features.describe(store, record.item, record.features)
            case Retract():
                corrections.retract(store, record)
            case Reinstate():
                corrections.reinstate(store, record.worker)
            case Reopen():
                corrections.reopen(store, record.item)
            case Revise():
                self._revise(record)
            case Tick():
                report_silences(store)
                if sweep_due(store, arrival):
                    self._sweep(idle_passes(store))
                self._expire()
            case _:
                raise TypeError(f"an engine cannot apply {record!r}")

    def _revise(self, record: Revise) -> None:
        store = self.store
        settings = revised(store.settings, record.changes)
        if record.revision <= store.revision:
            raise SettingsError(
                f"revision {record.revision} is not above the current {store.revision}; "
                "raise it to change the settings"
            )
        resized = settings.window != store.settings.window
        store.revision = record.revision
        store.configure(settings)
        if resized:
            self._sweep(SCHEDULED_PASSES)
        store.head["next_deadline"] = 0
        decide_items(store.state, store.items.held())

    def _after_input(self) -> None:
        head = self.store.plain_head
        if head.entries >= head.next_sweep:
            self._sweep(SCHEDULED_PASSES, busy=True)
        if head.version % CHORES_EVERY == 0:
            self._expire()
            self._forget()

    def _sweep(self, passes: int, final: bool = False, busy: bool = False) -> None:
        features.before_sweep(self.store, final)
        with self.around_sweep():
            view = sweep(self.store, passes, busy)
        changed = changed_workers(self.store, view.window.workers, final)
        if self.publishes and self.publishes_workers:
            for profile in profiles(self.store, changed):
                self._workers[profile.worker] = profile

    def _expire(self) -> None:
        store = self.store
        if deadline_due(store, self.clock):
            store.head["next_deadline"] = 0
            held = store.items.held()
            decide_items(store.state, held[store.state.items.records["status"][held] == OPEN])

    def _forget(self) -> None:
        store = self.store
        items, workers = horizons.items_past_horizon(store), horizons.workers_past_horizon(store)
        if len(items):
            if self.publishes:
                self._labels += collect_published(store)
            if self.on_forget:
                for some in _batches(items):
                    self.on_forget(current_labels(store, some))
            horizons.release(store, store.items, store.tables.items, items)
        if len(workers):
            if self.on_forget_workers:
                self.on_forget_workers(profiles(store, workers))
            horizons.release(store, store.workers, store.tables.workers, workers)


def _batches(slots: Ints) -> Iterator[Ints]:
    return (slots[start : start + READ_BATCH] for start in range(0, len(slots), READ_BATCH))
