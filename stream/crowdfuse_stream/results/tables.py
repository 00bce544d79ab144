"""labels.csv and workers.csv. Their columns depend on every row, so rows wait in a spool."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice, repeat
from operator import attrgetter
from typing import IO, TypeVar

import msgspec
import numpy as np

from crowdfuse.columns import LabelColumns
from crowdfuse.outputs import Label, WorkerProfile
from crowdfuse_stream.results.cells import escaped, text_cells
from crowdfuse_stream.results.decimals import decimal, decimal_rows

Record = TypeVar("Record", Label, WorkerProfile)
MOST_CONFUSION_COLUMNS = 1024  # past this, a question gets only its diagonal
_FRAME_RECORDS = 512
_LABEL_COLUMNS = ("question", "item", "label", "confidence", "responses", "status")


def confusion_column(true_class: str, value: str) -> str:
    return f"p({value}|{true_class})"


class _Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._frames: list[tuple[str, int, int]] = []  # question, start and length

    def drop(self, question: str) -> None:
        self._frames = [frame for frame in self._frames if frame[0] != question]

    def _keep(self, question: str, frame: bytes) -> None:
        self._frames.append((question, self._file.tell(), self._file.write(frame)))

    def _questions(self) -> list[str]:
        return list(dict.fromkeys(question for question, _, _ in self._frames))

    def _read(self) -> Iterator[tuple[str, bytes]]:
        for question, start, length in self._frames:
            self._file.seek(start)
            yield question, self._file.read(length)


class LabelTable(_Spool):
    """Rows wait as text, each with the columns of its own question's classes."""

    def __init__(self, spool: IO[bytes]) -> None:
        super().__init__(spool)
        self._classes: dict[str, list[str]] = {}

    def add(self, labels: Iterable[Label]) -> None:
        for _, some in _frames(labels):
            self.add_columns(LabelColumns.of(some))

    def add_columns(self, labels: LabelColumns) -> None:
        self._classes[labels.question] = labels.classes
        index = {name: j for j, name in enumerate(labels.classes)}
        winners = np.fromiter(map(index.__getitem__, labels.labels), np.int64)
        counts = {count: str(count) for count in set(labels.responses)}
        rows = zip(
            repeat(*text_cells([labels.question])),
            text_cells(labels.items),
            np.array(text_cells(labels.classes), object)[winners].tolist(),
            decimal_rows(np.take_along_axis(labels.probabilities, winners[:, None], 1)),
            map(counts.__getitem__, labels.responses),
            labels.statuses,
            decimal_rows(labels.probabilities),
        )
        self._keep(labels.question, ("\r\n".join(map(",".join, rows)) + "\r\n").encode())

    def write(self, file: IO[str]) -> None:
        classes = list(dict.fromkeys(chain(*(self._classes[each] for each in self._questions()))))
        writer = csv.writer(file)
        writer.writerow([*_LABEL_COLUMNS, *(f"p_{name}" for name in classes)])
        for question, frame in self._read():
            if self._classes[question] == classes:
                file.write(frame.decode())
                continue
            for row in csv.reader(io.StringIO(frame.decode(), newline="")):
                own = dict(zip(self._classes[question], row[len(_LABEL_COLUMNS) :], strict=True))
                writer.writerow([*row[: len(_LABEL_COLUMNS)], *map(own.get, classes)])


class WorkerTable(_Spool):
    def __init__(self, spool: IO[bytes]) -> None:
        super().__init__(spool)
        self._examples: dict[str, WorkerProfile] = {}

    def add(self, profiles: Iterable[WorkerProfile]) -> None:
        for question, some in _frames(profiles):
            self._examples[question] = some[0]
            self._keep(question, msgspec.msgpack.encode(some))

    def write(self, file: IO[str]) -> None:
        examples = [self._examples[question] for question in self._questions()]
        pairs = list(dict.fromkeys(chain(*map(_pairs, examples))))
        writer = csv.writer(file)
        writer.writerow(
            [
                *("question", "worker", "responses", "accuracy", "community"),
                *("accuracy_low", "accuracy_high", "information"),
                *("alert", "barred", "copies", "advice", "advice_reason"),
                *(confusion_column(*pair) for pair in pairs),
            ]
        )
        decode = msgspec.msgpack.Decoder(list[WorkerProfile]).decode
        for profile in chain.from_iterable(decode(frame) for _, frame in self._read()):
            shares = (profile.confusion.get(row, {}).get(value) for row, value in pairs)
            writer.writerow(
                [
                    escaped(profile.question),
                    escaped(profile.worker),
                    profile.responses,
                    decimal(profile.accuracy),
                    profile.community,
                    *map(decimal, (*profile.accuracy_interval, profile.information)),
                    profile.alert,
                    "true" if profile.barred else "false",
                    msgspec.json.encode(profile.copies).decode() if profile.copies else "",
                    profile.advice,
                    escaped(profile.advice_reason or ""),
                    *(None if share is None else decimal(share) for share in shares),
                ]
            )


def _frames(records: Iterable[Record]) -> Iterator[tuple[str, list[Record]]]:
    for question, group in groupby(records, attrgetter("question")):
        while some := list(islice(group, _FRAME_RECORDS)):  # it goes on each time
            yield question, some


def _pairs(profile: WorkerProfile) -> list[tuple[str, str]]:
    pairs = [(row, value) for row, shares in profile.confusion.items() for value in shares]
    if len(pairs) > MOST_CONFUSION_COLUMNS:
        return [(row, value) for row, value in pairs if row == value]
    return pairs
