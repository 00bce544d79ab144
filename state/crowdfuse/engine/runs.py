"""Classes that come in runs, as a monitored room's do: an item's neighbours are part of its prior.

Items, in the order of their first responses, form a Markov chain. Each keeps the last one's class
with probability φ, the persistence, and is otherwise drawn from the class shares.
"""

import numpy as np

from crowdfuse.engine.state import EVIDENCE, PROBABILITIES, State
from crowdfuse.jit import Floats, inline, kernel

MOST_PERSISTENCE = 0.9  # so that strong evidence can still show an event of a single item
SHRINKAGE = 10.0
LEAST_PERSISTENCE = 0.01  # between sweeps, so that a first run can be noticed
RECENT_ITEMS = 30.0


@inline
def item_before(state: State, item: int) -> int:
    """The slot of the item that was first answered just before this one, or -1."""
    records = state.items.records
    before: int = records[item]["follows"] - 1
    held = before >= 0 and 0 < records[before]["first"] < records[item]["first"]
    return before if held else -1


@inline
def track_persistence(state: State, item: int) -> None:
    """Online EM for φ, as `item` opens: did the item before it keep its own predecessor's class?"""
    last = item_before(state, item)
    if last < 0 or not state.rules[0]["dependence"] or item_before(state, last) < 0:
        return
    evidence = state.items.vectors[last, EVIDENCE]
    earlier = state.items.vectors[item_before(state, last), PROBABILITIES]
    top = evidence[0]
    for j in range(len(evidence)):
        top = max(top, evidence[j])
    head = state.head[0]
    keep = max(head["persistence"], LEAST_PERSISTENCE)
    kept = drawn = 0.0
    for j in range(len(evidence)):
        likelihood = np.exp(evidence[j] - top)
        kept += keep * earlier[j] * likelihood
        drawn += (1 - keep) * state.shares[j] * likelihood
    head["persistence"] = min(
        keep + (kept / (kept + drawn) - keep) / RECENT_ITEMS, MOST_PERSISTENCE
    )


def persistence(beliefs: Floats) -> float:
    """How often an item keeps the last one's class, beyond chance and beyond sampling noise.

    `beliefs` must owe nothing to the chain, or it would confirm itself.
    """
    if len(beliefs) < 2:
        return 0.0
    centred = beliefs - np.einsum("ij->j", beliefs) / len(beliefs)
    kept = np.einsum("ij,ij->", centred[1:], centred[:-1])
    correlation = kept / (np.einsum("ij,ij->", centred, centred) + SHRINKAGE)
    return float(np.clip(correlation - 2 / np.sqrt(len(beliefs)), 0, MOST_PERSISTENCE))


def chain_priors(beliefs: Floats, shares: Floats, keep: float) -> Floats:
    """(items, classes) each item's prior given all the others, from beliefs under `shares`."""
    priors = np.ones_like(beliefs)
    _forward_backward(beliefs / shares, shares, keep, np.empty_like(shares), priors)
    priors /= np.einsum("ij->i", priors)[:, None]
    return priors


@kernel
def _forward_backward(
    likelihood: Floats, shares: Floats, keep: float, carried: Floats, priors: Floats
) -> None:
    items = len(priors)
    # The chain is reversible, so one filter serves both directions.
    for backward in range(2):
        for j in range(len(shares)):
            carried[j] = shares[j]
        for n in range(items):
            item = items - 1 - n if backward else n
            total = 0.0
            for j in range(len(shares)):
                priors[item, j] *= carried[j] / shares[j] if backward else carried[j]
                carried[j] *= likelihood[item, j]
                total += carried[j]
            for j in range(len(shares)):
                carried[j] = keep * carried[j] / total + (1 - keep) * shares[j]
