"""Finding a file's classes, and matching other spellings to them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from unicodedata import normalize

import numpy as np

from crowdfuse.columns import Coded, ResponseColumns, values_in
from crowdfuse.errors import InputError
from crowdfuse.inputs import Gold, Input, Response
from crowdfuse.limits import Limits
from crowdfuse_stream.formats.batch import Batch
from crowdfuse_stream.formats.cells import with_point

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d{1,30})?(e[-+]?\d{1,3})?", re.ASCII)
_USUALLY_MISSING = {"na", "n/a", "#n/a", "nan", "null", "#value!", "#ref!", "#div/0!"}
_SPELLINGS_A_CLASS = 8


def likeness(label: str) -> object:
    """Equal for `Red Fox` and `red  fox.`, or `1.0` and `1`, but not for `01` and `1`."""
    text = with_point(" ".join(normalize("NFKC", label).casefold().split()).removesuffix("."))
    return Decimal(text) if _NUMBER.fullmatch(text) else text


class Spellings:
    """Declared names, under any spelling that is like only one of them."""

    def __init__(self, names: Sequence[str]) -> None:
        self.exact = set(names)
        alike = Counter(map(likeness, names))
        self._names = {likeness(name): name for name in names if alike[likeness(name)] == 1}

    def declared(self, label: str) -> str:
        """The label itself if nothing matches: refusing it is the engine's job."""
        return label if label in self.exact else self._names.get(likeness(label), label)


def respell(inputs: Iterable[Input], classes: Spellings, values: Spellings) -> None:
    exact = values.exact
    if isinstance(inputs, ResponseColumns):
        if not exact.issuperset(values_in(inputs.labels)):
            inputs.labels = [label and values.declared(label) for label in inputs.labels]
        return
    for entry in inputs:
        if type(entry) is Response:
            if entry.label in exact:
                continue
            if entry.label is not None:
                entry.label = values.declared(entry.label)
            elif entry.probabilities:
                shares: dict[str, float] = defaultdict(float)
                for name, share in entry.probabilities.items():
                    shares[values.declared(name)] += share
                entry.probabilities = dict(shares)
        elif type(entry) is Gold:
            entry.label = classes.declared(entry.label)


class ClassFinder:
    """Counts each question's labels, as they are spelled."""

    def __init__(self, limits: Limits, wanted: Callable[[str], bool]) -> None:
        self._limits, self._wanted = limits, wanted
        self._seen: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def see(self, batch: Batch) -> bool:
        """Says whether the batch has a question or a spelling that no earlier one had."""
        news = not self._seen.keys() >= batch.by_question.keys()
        for question, (_, inputs) in batch.by_question.items():
            seen = self._seen[question]
            if not self._wanted(question):
                continue
            spellings = len(seen)
            for label, count in _label_counts(inputs):
                if label:
                    seen[label] += count
            news |= len(seen) > spellings
            if len(seen) > _SPELLINGS_A_CLASS * self._limits.classes:
                raise self._too_many(question, list(seen))
        if len(self._seen) > self._limits.questions:
            raise InputError(
                f"the file has more than the limit of {self._limits.questions:,} questions; raise "
                "limits.questions, or give --question-column '' if that column means something else"
            )
        return news

    def recount(self) -> None:
        """Starts the counts again, and remembers what has been seen."""
        for seen in self._seen.values():
            seen.subtract(seen.copy())

    def unlike_any(self, question: str, others: list[str], labels: Iterable[str]) -> list[str]:
        known = set(map(likeness, [*self._seen.get(question, ()), *others]))
        return sorted(label for label in set(labels) if likeness(label) not in known)

    @property
    def questions(self) -> list[str]:
        return list(self._seen)

    def classes(self, question: str, others: list[str], warnings: list[str]) -> list[str]:
        """Sorted, each in its commonest spelling. `others` may be in no response."""
        seen = dict.fromkeys(others, 0) | self._seen.get(question, {})
        groups: defaultdict[object, list[str]] = defaultdict(list)
        for name in sorted(seen, key=lambda name: (-seen[name], len(name), name)):
            groups[likeness(name)].append(name)
        classes = sorted(group[0] for group in groups.values())
        if len(classes) > self._limits.classes:
            raise self._too_many(question, classes)
        about = f"question {question!r}:"
        for name, *alike in groups.values():
            if alike:
                warnings.append(f"{about} {alike} read as {name!r}; --classes keeps them apart")
            if likeness(name) in _USUALLY_MISSING:
                warnings.append(
                    f"{about} {name!r} is taken for a class; if it means no answer, "
                    f"give --missing {name!r}"
                )
        if len(classes) == 1:
            warnings.append(
                f"{about} every label is {classes[0]!r}, so every item gets it; "
                "name the other classes with --classes"
            )
        return classes

    def _too_many(self, question: str, labels: list[str]) -> InputError:
        return InputError(
            f"question {question!r} has more than the limit of {self._limits.classes} classes, "
            f"such as {labels[:3]!s:.200}; name the right column with --label-column, "
            "declare the classes with --classes, or raise limits.classes"
        )


def _label_counts(inputs: Sequence[Input]) -> Iterable[tuple[str | None, int]]:
    if isinstance(inputs, ResponseColumns) and isinstance(column := inputs.labels, Coded):
        return zip(column.values, np.bincount(column.codes).tolist(), strict=True)
    labels = [getattr(entry, "label", None) for entry in inputs]
    if None in labels:
        for entry in inputs:
            labels += getattr(entry, "probabilities", None) or ()
    return Counter(labels).items()
