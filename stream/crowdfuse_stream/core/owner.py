"""The owner of one journal's questions: applies its records and prepares checkpoints.

It has no clock and does no I/O, so recovery is a checkpoint and a replay. Not thread-safe.
"""

import logging
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

import msgspec
from msgspec import Struct

from crowdfuse.checkpoints import Checkpoint, Checkpoints, Groups, Rows
from crowdfuse.errors import InputError
from crowdfuse.inputs import Revise
from crowdfuse.limits import Limits
from crowdfuse_stream import wire
from crowdfuse_stream.core import journal
from crowdfuse_stream.core.drops import between_drops
from crowdfuse_stream.core.founding import new_engine
from crowdfuse_stream.core.journal import Record
from crowdfuse_stream.core.published import Applied, Progress, published_rejection
from crowdfuse_stream.core.question import Question, Watermarks

log = logging.getLogger(__name__)

_OWN_GROUP = ""  # no question has this name
_REMEMBERED_DROPS = 10_000

_Refusals = list[tuple[int, str, str]]  # index in the record, code, reason


class _Notes(Struct):
    behind: dict[str, int] = {}  # a halted question's stored rows need the journal from here
    dropped: dict[str, Watermarks] = {}  # so that repeated input cannot bring a question back
    seeds: dict[int, bytes] = {}


class Owner:
    """Starts from the newest checkpoint in `store`; give it the journal from `position` on.

    Raises `StateError` for a store that is damaged or from a later release.
    """

    def __init__(
        self, store: Mapping[str, bytes], limits: Limits, writer: str = "local", start: int = 0
    ) -> None:
        self.checkpoints = Checkpoints(writer)
        groups = self.checkpoints.load(store)
        for fault in self.checkpoints.faults:
            log.warning("passed over a checkpoint that does not verify (%s)", fault)
        notes = groups.pop(_OWN_GROUP, {}).get("notes")
        self._notes = msgspec.msgpack.decode(notes, type=_Notes) if notes else _Notes()
        self._limits = limits
        self.questions = {name: Question.from_rows(rows, limits) for name, rows in groups.items()}
        manifest = self.checkpoints.manifest
        self._stored = self._loaded = manifest.offset if manifest else start
        self._behind_prepared: dict[str, int] = {}
        self._needed = min([self._stored, *self._notes.behind.values()])
        self.position = self._needed  # the next journal offset
        self.needed_from = 0  # neither kept checkpoint needs journal records before this offset
        self.others: Callable[[int], int] = lambda offset: 0  # questions held beside these

    @property
    def dirty(self) -> bool:
        return self.position > self._stored

    def apply(self, records: Iterable[tuple[int, bytes]]) -> Applied:
        """Applies `(offset, journal record)` pairs, skipping what has been seen."""
        applied = Applied()
        for offset, sealed in records:
            if offset < self.position:
                continue
            record = journal.decode(sealed)
            if offset >= self._notes.behind.get(record.question, self._loaded):
                self._apply(record, offset, applied)
            self.position = offset + 1
        for name, progress in applied.questions.items():
            if question := self.questions.get(name):
                self._pop_outputs(name, applied)
                progress.exists, progress.halted = True, question.halted
        return applied

    def wanting_ticks(self, now: float) -> list[str]:
        wanting = []
        for name, question in self._running():
            with self._halting(name):
                if question.engine.wants_tick(now):
                    wanting.append(name)
        return wanting

    def export(self) -> Groups:
        """The rows of every running question, for a backup."""
        return {name: dict(question.rows()) for name, question in self._running()}

    def prepare(self, origin: Mapping[str, str] | None = None) -> Checkpoint:
        """Call only when `dirty`, and when every output so far is published."""
        groups: dict[str, Rows | None] = dict.fromkeys(self.questions)
        behind = self._notes.behind
        for name, question in self._running():
            if question.changed_at >= self._stored or name in behind:
                with self._halting(name):
                    groups[name] = list(question.row_views())
        behind = {name: behind[name] for name, each in self.questions.items() if each.halted}
        notes = msgspec.structs.replace(self._notes, behind=behind)
        groups[_OWN_GROUP] = [("notes", msgspec.msgpack.encode(notes))]
        self._behind_prepared = behind
        return self.checkpoints.prepare(groups, self.position, origin)

    def confirm(self, checkpoint: Checkpoint) -> None:
        """Says that the last prepared checkpoint is durable."""
        self.checkpoints.confirm(checkpoint)
        self._stored, behind = checkpoint.manifest.offset, self._behind_prepared
        self.needed_from, self._needed = self._needed, min([self._stored, *behind.values()])
        halted = [name for name, each in self.questions.items() if each.halted]
        self._notes.behind = {name: behind.get(name, self._stored) for name in halted}

    def _running(self) -> list[tuple[str, Question]]:
        return [(name, each) for name, each in self.questions.items() if not each.halted]

    def _apply(self, record: Record, offset: int, applied: Applied) -> None:
        name, source, inputs = record.question, record.source, record.inputs
        progress = applied.questions.setdefault(name, Progress())
        question = self.questions.get(name)
        if source is None:
            if question is not None:
                self._feed(record, 0, 1, offset, progress)
            return
        if record.seed_digest is not None and record.seed is not None:
            self._notes.seeds[record.seed_digest] = record.seed
        progress.reached[source] = record.offsets[-1]
        marks = question.watermarks if question else dict(self._notes.dropped.get(name, {}))
        start = bisect_right(record.offsets, marks.get(source, -1))
        if start == len(inputs):
            return
        marks[source] = record.offsets[-1]
        progress.arrivals += record.arrivals[start:]
        refusals: _Refusals = []
        for first, end in between_drops(inputs, start):
            while first < end and name not in self.questions:
                first = self._create(record, first, offset, marks, refusals)
            if first < end:
                refusals += self._feed(record, first, end, offset, progress)
            if end < len(inputs) and not self._drop(name, applied):
                refusals.append((end, "unknown_question", f"there is no question {name!r:.80}"))
        texts = journal.unpack_texts(record) if refusals else []
        for index, code, reason in refusals:
            at = record.offsets[index]
            rejection = wire.rejected(source.at(at), code, reason, texts[index], name)
            progress.rejected.append((source, at, rejection))
            applied.outputs.append(published_rejection(rejection))

    def _create(
        self, record: Record, index: int, offset: int, marks: Watermarks, refusals: _Refusals
    ) -> int:
        """Starts the question for its input at `index`; returns the first input left to apply."""
        name, first = record.question, record.inputs[index]
        seed = self._notes.seeds.get(record.seed_digest or 0)
        try:
            self._require_room(offset)
            engine = new_engine(name, seed, first, self._limits)
        except InputError as error:
            refusals.append((index, error.code, str(error)))
            return index + 1
        except Exception as error:
            log.exception("question %r could not start", name)
            refusals.append((index, "settings", f"the question could not start: {error!r}"))
            return index + 1
        self.questions[name] = Question(engine, marks)
        self.questions[name].changed_at = offset
        return index + 1 if isinstance(first, Revise) else index

    def _require_room(self, offset: int) -> None:
        if len(self.questions) + self.others(offset) >= self._limits.questions:
            raise InputError(
                f"this process is at its limit of {self._limits.questions} questions; "
                "drop one, or raise limits.questions",
                "limit",
            )

    def _feed(
        self, record: Record, start: int, end: int, offset: int, progress: Progress
    ) -> _Refusals:
        question = self.questions[record.question]
        if question.halted:
            return []
        question.changed_at, question.engine.around_sweep = offset, progress.timing_sweep
        with self._halting(record.question):
            refused = question.apply(record.inputs[start:end], record.arrivals[start:end])
            return [(start + each.index, each.code, each.reason) for each in refused]
        return []

    def _pop_outputs(self, name: str, applied: Applied) -> None:
        question = self.questions[name]
        if not question.halted:
            with self._halting(name):
                applied.outputs += question.pop_outputs(applied.questions[name])

    def _drop(self, name: str, applied: Applied) -> bool:
        question = self.questions.pop(name, None)
        if question is None:
            return False
        applied.outputs += question.tombstones()
        applied.questions[name].labels.clear()
        dropped = self._notes.dropped
        dropped[name] = question.watermarks
        if len(dropped) > _REMEMBERED_DROPS:
            del dropped[next(iter(dropped))]
        return True

    @contextmanager
    def _halting(self, name: str) -> Iterator[None]:
        """A crash keeps the question's last checkpoint and its journal, for a mended release."""
        try:
            yield
        except Exception as error:
            self.questions[name].halted = f"{type(error).__name__}: {error}"
            self._notes.behind.setdefault(name, self._stored)
            log.exception(
                "question %r is halted near journal offset %d, and its input is kept; "
                "upgrade and restart, or drop the question",
                name,
                self.position,
            )
