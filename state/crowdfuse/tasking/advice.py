"""Whether a worker is worth more than a newcomer (thesis 5.5), once that can be told (6.4)."""

from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from crowdfuse.engine.store import Store
from crowdfuse.jit import Floats, Ints
from crowdfuse.tasking.utility import item_gains
from crowdfuse.workers.steps import ANONYMOUS

Measure = Literal["information", "accuracy"]
CONFIDENCE = 0.95
FEWEST_RESPONSES = 20


class Advice(NamedTuple):
    advice: Literal["keep", "trial", "fire"]
    reason: str


def advise(
    store: Store,
    slots: Ints,
    counts: Floats | None = None,
    *,
    measure: Measure = "information",
    confidence: float = CONFIDENCE,
    fewest_responses: int = FEWEST_RESPONSES,
) -> list[Advice]:
    """Advice on each worker. `counts` is their `confusion_counts`, if the caller has them.

    By information, this is hiring and firing; by accuracy, online screening (5.5.1).
    """
    counts = store.model.confusion_counts(slots) if counts is None else counts
    newcomer = store.model.confusion_counts(np.array([ANONYMOUS]))
    rate = _information if measure == "information" else _accuracy
    values, scores, spreads = rate(store, counts)
    (usual,), (bar,), _ = rate(store, newcomer)
    margins = NormalDist().inv_cdf(confidence) * spreads
    verdicts = (scores - margins >= bar).astype(int) - (scores + margins < bar)
    words = "gives {:.3f} nats a response" if measure == "information" else "is {:.0%} right"
    against = f"; a newcomer {words.format(usual)}"

    def one(responses: int, value: float, verdict: int) -> Advice:
        if responses < fewest_responses:
            return Advice("trial", f"has given {responses} of {fewest_responses} responses needed")
        reason = words.format(value) + against
        if verdict == 0:
            return Advice("trial", f"{reason}, which is too close to call")
        return Advice("keep" if verdict > 0 else "fire", reason)

    responses = store.state.workers["responses"][slots]
    return list(map(one, responses.tolist(), values.tolist(), verdicts.tolist()))


def _information(store: Store, counts: Floats) -> tuple[Floats, Floats, Floats]:
    """Nats, then their value and error on the scale sqrt(2 nats), where the error is steady."""
    shares, sizes = store.state.shares, counts.sum(axis=2)
    confusion, correct = counts / sizes[..., None], store.meanings.correct
    # A matrix learned from few responses looks informative by chance (Miller and Madow), so it is
    # believed only as far as it beats that. Accuracy alone is one number, and needs no such care.
    luck = (correct.shape[0] - 1) * (correct.shape[1] - 1) / (2 * sizes.sum(axis=1))
    right = ((confusion * correct).sum(axis=2) @ shares).clip(0, 1)[:, None, None]
    plain = np.where(
        correct,
        right / np.maximum(correct.sum(axis=1, keepdims=True), 1),
        (1 - right) / np.maximum((1 - correct).sum(axis=1, keepdims=True), 1),
    )
    plain /= np.maximum(plain.sum(axis=2, keepdims=True), 1e-300)
    whole, by_accuracy = (item_gains(each, shares[None])[:, 0] for each in (confusion, plain))
    nats = np.maximum(whole - luck, by_accuracy)
    variance = 1 / (sizes + 1) @ (shares * (1 - shares)) / max(len(shares) - 1, 1)
    return nats, np.sqrt(2 * nats), np.sqrt(variance)


def _accuracy(store: Store, counts: Floats) -> tuple[Floats, Floats, Floats]:
    shares, sizes = store.state.shares, counts.sum(axis=2)
    right = np.clip((counts * store.meanings.correct).sum(axis=2) / sizes, 0, 1)
    return right @ shares, right @ shares, np.sqrt((right * (1 - right) / (sizes + 1)) @ shares**2)
