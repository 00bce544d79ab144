"""Seeded crowds on which a model that trains on its own labels is apt to go wrong.

There are two classes, and honest workers are 75 to 90% right unless a crowd says otherwise.
"""

import numpy as np
from numpy.typing import NDArray

from bench.datasets import DataSet

Ints = NDArray[np.int64]
BEFORE_SHIFT, AFTER_SHIFT = 9000, 3000  # items


def shifting(before: float, after: float, seed: int) -> tuple[DataSet, dict[str, float]]:
    """30 steady workers, and their accuracies. Class 1 changes its share; the truth is of after."""
    random = np.random.default_rng(seed)
    share = np.repeat([before, after], [BEFORE_SHIFT, AFTER_SHIFT])
    truth, skill = (random.random(len(share)) < share).astype(int), random.uniform(0.75, 0.9, 30)
    data = _data("shifting", _answers(random, truth, skill, 5), truth)
    later = dict(list(data.truth.items())[BEFORE_SHIFT:])
    return data._replace(truth=later), {f"w{n}": each for n, each in enumerate(skill.tolist())}


def in_runs(seed: int) -> DataSet:
    """Three workers answer 3,000 items, each of which keeps the last one's class 19 times in 20."""
    random = np.random.default_rng(seed)
    truth = np.cumsum(random.random(3000) < 0.05) % 2
    return _data("in runs", _answers(random, truth, random.uniform(0.75, 0.9, 3), 3), truth)


def mostly_reversed(seed: int) -> DataSet:
    """7 of 10 workers give the other class, with 5 responses on each of 3,000 items."""
    random = np.random.default_rng(seed)
    truth, skill = random.integers(2, size=3000), random.uniform(0.75, 0.9, 10)
    skill[:7] = 1 - skill[:7]
    return _data("mostly reversed", _answers(random, truth, skill, 5), truth)


def always_wrong(seed: int) -> DataSet:
    """12 of 30 workers are never right, with 7 responses on each of 3,000 items."""
    random = np.random.default_rng(seed)
    truth, skill = random.integers(2, size=3000), random.uniform(0.75, 0.9, 30)
    skill[:12] = 0
    return _data("always wrong", _answers(random, truth, skill, 7), truth)


def flooded(seed: int, share_of_ones: float = 1.0) -> DataSet:
    """1,000 items of 5 responses; then 1,000 newcomers each say 1 about five of them."""
    random = np.random.default_rng(seed)
    truth = random.integers(2, size=1000)
    rows = _answers(random, truth, random.uniform(0.75, 0.9, 30), 5)
    for newcomer in range(1000):
        for item in random.choice(len(truth), 5, replace=False):
            rows.append((str(item), f"new{newcomer}", str(int(random.random() < share_of_ones))))
    return _data("flooded", rows, truth)


def with_accounts(seed: int, accounts: int, if_zero: float, if_one: float) -> DataSet:
    """1,000 items of 3 responses; then each account answers all, and says 1 with these chances."""
    random = np.random.default_rng(seed)
    truth = random.integers(2, size=1000)
    rows = _answers(random, truth, random.uniform(0.75, 0.9, 30), 3)
    ones = random.random((accounts, len(truth))) < np.where(truth, if_one, if_zero)
    rows += [(str(item), f"late{n}", str(int(one))) for (n, item), one in np.ndenumerate(ones)]
    return _data("with accounts", rows, truth)


def one_class_sources(seed: int, share: float = 0.25, people: int = 0) -> DataSet:
    """Three sources for each class, which fire on half of its items and on a tenth of the others.

    Each of the `people` answers every item.
    """
    random = np.random.default_rng(seed)
    truth, says = (random.random(1000) < share).astype(int), np.arange(6) % 2
    fires = random.random((len(truth), 6)) < np.where(truth[:, None] == says, 0.5, 0.1)
    rows = [(str(item), f"source{n}", str(says[n])) for item, n in np.argwhere(fires)]
    if people:
        rows += _answers(random, truth, random.uniform(0.75, 0.9, people), people)
    return _data("one-class sources", sorted(rows, key=lambda row: int(row[0])), truth)


def with_bloc(
    seed: int, members: int, accuracy: float, loyalty: float, others: list[float], every: int = 1
) -> DataSet:
    """Members of a bloc repeat its opinion with the chance `loyalty`, or else form their own.

    The `others`, given by their accuracies, answer one item in `every`.
    """
    random = np.random.default_rng(seed)
    truth = random.integers(2, size=1500)
    opinions = truth[:, None] ^ (random.random((len(truth), 1 + members)) >= accuracy)
    loyal = random.random((len(truth), members)) < loyalty
    answers = np.where(loyal, opinions[:, :1], opinions[:, 1:])
    rows = [(str(item), f"member{n}", str(said)) for (item, n), said in np.ndenumerate(answers)]
    theirs = _answers(random, truth, np.array(others), len(others))
    rows += [row for row in theirs if int(row[0]) % every == 0]
    return _data("bloc", sorted(rows, key=lambda row: int(row[0])), truth)


def _answers(
    random: np.random.Generator, truth: Ints, skill: NDArray[np.float64], per_item: int
) -> list[tuple[str, str, str]]:
    asked = np.argsort(random.random((len(truth), len(skill))), axis=1)[:, :per_item]
    said = truth[:, None] ^ (random.random(asked.shape) >= skill[asked])
    return [(str(i), f"w{asked[i, n]}", str(value)) for (i, n), value in np.ndenumerate(said)]


def _data(name: str, rows: list[tuple[str, str, str]], truth: Ints) -> DataSet:
    answered = {item for item, _, _ in rows}
    known = {str(item): str(label) for item, label in enumerate(truth) if str(item) in answered}
    return DataSet(name, rows, ["0", "1"], known)
