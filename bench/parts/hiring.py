"""Thesis 5.6.4: five ways to choose tasks and workers, on documents with synthetic features.

The thesis leaves open the Beta distributions and the topics' sizes. A topic's features are drawn
here from Beta(2, 1) for its documents, and all else from Beta(1, 1); each topic has a sixth of the
documents.
"""

from collections import deque
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

from bench.table import print_table
from crowdfuse import Aggregator, Pool

DOCUMENTS, TOPICS, TELLING, FEATURES = 600, 3, 15, 250
POOL, FIRST_RESPONSES, RESPONSES, RUNS = 5, 10, 600, 10
ACCURACIES = (0.95, 0.8, 1 / (TOPICS + 1))  # the last is uninformative, as the thesis's 0.5 is
NAMES = [f"feature-{n}" for n in range(FEATURES)]
SWEEP_EVERY = 50
SWEPT_AT = range(POOL * FIRST_RESPONSES, RESPONSES + 1, SWEEP_EVERY)
DYNAMIC = "dynibcc"
POLICIES: dict[str, tuple[str, dict[str, Any]]] = {
    "HF": (DYNAMIC, {}),
    "HFStatic": ("ibcc", {}),
    "AS": (DYNAMIC, {"fire_by": None}),
    "OS": (DYNAMIC, {"tasks": "random", "fire_by": "accuracy"}),
    "Random": (DYNAMIC, {"tasks": "random", "fire_by": None}),
}
PRIORS = {"the default prior": False, "a prior matched to the crowd": True}
PLOT = Path(__file__).parents[2] / "docs" / "images" / "hiring.png"


class Crowd:
    """Workers who take the accuracies in turn, and guess after 10 to 25 responses."""

    def __init__(self, truth: np.ndarray, random: np.random.Generator) -> None:
        self._truth, self._random = truth, random
        self._effort = random.integers(10, 26, RESPONSES)

    def answer(self, worker: int, item: int, counted: bool = True) -> int:
        self._effort[worker] -= counted
        accuracy = ACCURACIES[worker % len(ACCURACIES)]
        if self._effort[worker] < 0:
            return int(self._random.integers(TOPICS + 1))
        slip = self._random.integers(1, TOPICS + 1) * (self._random.random() > accuracy)
        return int(self._truth[item] + slip) % (TOPICS + 1)


def newcomer_prior() -> dict[int, dict[int, float]]:
    """As in thesis 5.5: it has the mean and the variance of the accuracy of those who turn up."""
    mean, classes = np.mean(ACCURACIES), range(TOPICS + 1)
    strength = mean * (1 - mean) / np.var(ACCURACIES) - 1
    right, wrong = float(strength * mean), float(strength * (1 - mean) / TOPICS)
    return {true: {said: right if said == true else wrong for said in classes} for true in classes}


def run(policy: str, matched: bool, seed: int) -> tuple[list[float], int]:
    """The mean AUC over the topics after each sweep, and how many workers were fired."""
    random = np.random.default_rng(seed)
    truth = random.permutation(np.minimum(np.arange(DOCUMENTS) % (2 * TOPICS), TOPICS))
    telling = (np.arange(FEATURES) // TELLING == truth[:, None]) & (truth[:, None] < TOPICS)
    features = random.beta(1 + telling, 1)
    crowd = Crowd(truth, random)
    model, options = POLICIES[policy]
    prior = newcomer_prior() if matched else None
    agg = Aggregator(classes=range(TOPICS + 1), model=model, prior=prior)
    agg.add_items(
        range(DOCUMENTS), [dict(zip(NAMES, row, strict=True)) for row in features.tolist()]
    )
    for item, worker in enumerate(list(range(POOL)) * FIRST_RESPONSES):
        agg.update(item, worker, crowd.answer(worker, item, counted=False))

    def swept_auc() -> float:
        agg.sweep()
        found = np.array([list(label.probabilities.values()) for label in agg.posteriors()])
        return float(np.mean([roc_auc_score(truth == j, found[:, j]) for j in range(TOPICS)]))

    curve = [swept_auc()]
    # The thesis fires as soon as a newcomer looks the better bet.
    pool = Pool(agg, POOL, confidence=0.5, fewest_responses=5, seed=seed, **options)
    recruits = count()
    working = deque(pool.hire(next(recruits)) for _ in range(POOL))
    for given in range(POOL * FIRST_RESPONSES + 1, RESPONSES + 1):
        while (task := working.popleft()).item is None:
            pool.release(task.worker)
            working.append(pool.hire(next(recruits)))
        agg.update(task.item, task.worker, crowd.answer(int(task.worker), int(task.item)))
        if given % SWEEP_EVERY == 0:
            curve.append(swept_auc())
        working.append(pool.assign(task.worker))
    return curve, len(pool.fired)


def main() -> None:
    figure, rows = Figure(figsize=(10, 4), layout="constrained"), []
    panels = figure.subplots(1, len(PRIORS), sharey=True)
    for (prior, matched), axes in zip(PRIORS.items(), panels, strict=True):
        for policy, marker in zip(POLICIES, "osD^v", strict=True):
            curves, fired = zip(*(run(policy, matched, seed) for seed in range(RUNS)), strict=True)
            mean, error = np.mean(curves, axis=0), np.std(curves, axis=0, ddof=1) / np.sqrt(RUNS)
            rows.append([prior, policy, mean[-1], error[-1], f"{np.mean(fired):.0f}"])
            axes.plot(SWEPT_AT, mean, marker=marker, markersize=3, label=policy)
            axes.fill_between(SWEPT_AT, mean - error, mean + error, alpha=0.15)
        axes.set(title=f"With {prior}", xlabel="responses")
    print_table(["with", "policy", "final AUC", "standard error", "fired"], rows)
    panels[0].set(ylabel=f"AUC, mean and standard error of {RUNS} runs")
    panels[0].legend()
    figure.savefig(PLOT, dpi=100)
