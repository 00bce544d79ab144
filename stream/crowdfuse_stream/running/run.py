"""A file through the engines of its questions."""

from collections.abc import Callable, Iterator, Sequence

from crowdfuse import __version__
from crowdfuse.engine import Engine, warm_up
from crowdfuse.errors import InputError, SettingsError
from crowdfuse.inputs import Gold, Input, Revise
from crowdfuse.outputs import Refusal
from crowdfuse.settings import DEFAULT_MODEL
from crowdfuse.tasking.thresholds import threshold_warnings
from crowdfuse_stream.cli.console import counted, note_compiling, say, warn
from crowdfuse_stream.cli.progress import with_progress
from crowdfuse_stream.core.drops import between_drops
from crowdfuse_stream.formats.batch import Batch, line_of
from crowdfuse_stream.formats.opening import is_stream
from crowdfuse_stream.formats.source import Source
from crowdfuse_stream.results.summary import Summary
from crowdfuse_stream.running.cautions import warnings_about
from crowdfuse_stream.running.job import Job
from crowdfuse_stream.running.known import read_known
from crowdfuse_stream.running.outlook import Outlook
from crowdfuse_stream.running.output import Output
from crowdfuse_stream.running.question import QuestionRun


class Run:
    def __init__(self, job: Job, output: Output) -> None:
        self.questions: dict[str, QuestionRun] = {}
        self._job, self._output = job, output
        self._config, self._limits = job.config, job.config.limits
        self._gold = read_known(job.gold, job.reading, self._limits)
        self._truth = read_known(job.truth, job.reading, self._limits)
        self._warm: set[str] = set()
        self._on_compile: Callable[[], None] = note_compiling
        if job.reader and "model" not in job.config.declared(None):
            self._warm_up(DEFAULT_MODEL)  # while the reader starts
        self._outlook = Outlook(job, self._gold)

    def complete(self) -> Summary:
        job, expected = self._job, self._outlook.questions
        self._gold = self._gold.for_questions(expected, job.reading.question)
        self._truth = self._truth.for_questions(expected, job.reading.question)
        for engine in job.resumed.values():
            self._start(engine)
        with job.open(job.reading) as source:
            say(f"Reading {source.description}")
            batches = with_progress(source, "Aggregating", self._output.prints)
            if job.state and not is_stream(job.file):
                batches = job.state.unseen(batches)
            for batch in self._outlook.checked(batches, source):
                self._apply(batch, source)
        warnings = [*source.notes, *self._outlook.warnings]
        if job.state:
            warnings += job.state.notes
            if job.state.passed_over:
                say(f"Passed over {counted(job.state.passed_over, 'record')} counted before")
        if not self.questions:
            raise InputError(f"{source.name} has no responses; check that it is the right file")
        for known in (self._gold, self._truth):
            if strays := sorted(set(known.labels) - set(self.questions)):
                warnings.append(f"{known.name} has questions with no responses: {strays}")
        summaries = [question.finish() for question in self.questions.values()]
        self._output.flush()
        for question, summary in zip(self.questions.values(), summaries, strict=True):
            warnings += warnings_about(question, summary, self._gold, self._truth)
        return Summary(__version__, source.description, source.rejected, warnings, summaries)

    def differences(self) -> Iterator[tuple[str, ...]]:
        for name, question in self.questions.items():
            for row in question.differences.found if question.differences else ():
                yield name, *row

    def _apply(self, batch: Batch, source: Source) -> None:
        refused = []
        for question, (indexes, inputs) in batch.by_question.items():
            for refusal in self._apply_to(question, inputs):
                refused.append((indexes[refusal.index], InputError(refusal.reason, refusal.code)))
        refused.sort(key=lambda pair: pair[0])
        rejected = [*batch.rejected, *(source.refuse(batch, *each) for each in refused)]
        self._output.rejected(sorted(rejected, key=line_of))
        self._output.flush()

    def _apply_to(self, question: str, inputs: Sequence[Input]) -> list[Refusal]:
        refusals = []
        for start, stop in between_drops(inputs):
            while start < stop and question not in self.questions:
                try:
                    engine = self._new_engine(question, inputs[start])
                except SettingsError as error:
                    refusals.append(Refusal(start, error.code, str(error)))
                    start += 1
                else:
                    self._start(engine)
            if start < stop:
                for each in self.questions[question].apply(inputs[start:stop]):
                    refusals.append(Refusal(start + each.index, each.code, each.reason))
            if stop < len(inputs):
                self.questions.pop(question, None)
                self._output.drop(question)
        return refusals

    def _new_engine(self, question: str, first: Input) -> Engine:
        if len(self.questions) >= self._limits.questions:
            raise SettingsError(
                f"the limit of {self._limits.questions:,} questions is reached; "
                "raise limits.questions",
                "limit",
            )
        config = self._config
        if isinstance(first, Revise) and "classes" in first.changes:  # it declares the question
            config = config.with_flags(**first.changes)
        found = self._outlook.classes.get(question, ())
        return Engine(question, config.settings(question, found), self._limits)

    def _start(self, engine: Engine) -> None:
        question, truth = engine.question, self._truth.labels.get(engine.question, {})
        for model in [engine.settings.model, *["vote"] * bool(truth)]:
            self._warm_up(model)
        for warning in threshold_warnings(engine.settings):
            warn(f"question {question!r}: {warning}")
        run = QuestionRun(engine, self._output, self._limits, truth, self._job.skip_retired)
        known = self._gold.labels.get(question, {}).items()
        gold = [Gold(item, label) for item, label in known if not _is_gold(engine, item, label)]
        for refusal in run.apply(gold):
            raise InputError(
                f"{self._gold.name}: item {gold[refusal.index].item!r}: {refusal.reason}"
            )
        self.questions[question] = run

    def _warm_up(self, model: str) -> None:
        if model not in self._warm:
            warm_up(model, self._note_compiling, serving=False)
            self._warm.add(model)

    def _note_compiling(self) -> None:
        self._on_compile()
        self._on_compile = lambda: None


def _is_gold(engine: Engine, item: str, label: str) -> bool:
    held = engine.label(item)
    return held is not None and (held.status, held.label) == ("gold", label)
