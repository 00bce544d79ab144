"""Learns how far published probabilities should be softened: from shared errors, then from gold."""

import numpy as np

from crowdfuse.engine.beliefs import soften, softmax
from crowdfuse.engine.state import State
from crowdfuse.engine.window import View
from crowdfuse.jit import Floats, Ints, allocating_kernel, inline, kernel
from crowdfuse.workers.protocol import Window
from crowdfuse.workers.steps import SOFT

USUAL_CORRELATION = 0.05  # of two workers' errors on one item, in crowds of people
CORRELATION_SPREAD = 0.025
MOST_SHARPENING = 3.0
LEAST_SHARPENING = 0.8
FEWEST_RESPONSES = 5  # on an item; with fewer, its class soaks up any correlation

FEWEST_GOLD = 30
MOST_GOLD = 1000
LOG_STEPS = np.linspace(-2.5, 3.0, 23)  # candidates, as ln(softening / first guess)
LOG_SPREAD = 0.75  # of the normal prior on that


def learned_softening(
    state: State, view: View, log_priors: Floats, evidence: Floats, usual: float
) -> float:
    shares = state.shares
    correlation = error_correlation(view, np.log(shares) + evidence, state.votes_for)
    ratio = USUAL_CORRELATION / max(correlation, 1e-6)
    guess = usual * min(max(ratio, LEAST_SHARPENING), MOST_SHARPENING)
    known = np.flatnonzero(view.gold >= 0)[-MOST_GOLD:]
    if len(known) < FEWEST_GOLD:
        return guess
    fit = -0.5 * (LOG_STEPS / LOG_SPREAD) ** 2
    candidates = guess * np.exp(LOG_STEPS)
    _add_fit(view, shares, log_priors, evidence, known, candidates, np.empty_like(shares), fit)
    return float(guess * np.exp(np.average(LOG_STEPS, weights=np.exp(fit - fit.max()))))


def error_correlation(view: View, logits: Floats, votes_for: Ints) -> float:
    """How much two workers' errors on one item go together, shrunk toward what is usual.

    It is 0 where the model's independence holds.
    """
    products, scale = _error_products(view, logits, votes_for)
    noise = float(np.sum(products**2)) + 1
    precision = scale**2 / noise + CORRELATION_SPREAD**-2
    return (
        float(products.sum() * scale / noise + USUAL_CORRELATION / CORRELATION_SPREAD**2)
        / precision
    )


@allocating_kernel
def _error_products(view: View, logits: Floats, votes_for: Ints) -> tuple[Floats, float]:
    """Each item's sum over pairs of workers of their centred errors' product; and that sum's
    total if the errors always went together. `logits` becomes the beliefs."""
    window, (items, classes) = view.window, logits.shape
    for item in range(items):
        softmax(logits[item])
    sums, responses = np.zeros((items, classes, 4)), np.zeros(items)
    rate, seen, spread = np.zeros(classes), np.zeros(classes), np.zeros(classes)
    for k in range(len(window.workers)):
        for j in range(classes):
            rate[j], seen[j] = 0.0, 1e-12
        for n in range(window.starts[k], window.starts[k + 1]):
            for j in range(0 if view.echo[n] else classes):
                rate[j] += logits[window.item[n], j] * _vote(window, votes_for, n, j)
                seen[j] += logits[window.item[n], j]
        for j in range(classes):
            rate[j] /= seen[j]
            spread[j] = np.sqrt(max(rate[j] * (1 - rate[j]), 0.0))
        for n in range(window.starts[k], window.starts[k + 1]):
            item = window.item[n]
            responses[item] += not view.echo[n]
            for j in range(0 if view.echo[n] else classes):
                residual = _vote(window, votes_for, n, j) - rate[j]
                sums[item, j, 0] += residual
                sums[item, j, 1] += residual**2
                sums[item, j, 2] += spread[j]
                sums[item, j, 3] += spread[j] ** 2
    products, scale = np.zeros(items), 0.0
    for item in range(items):
        for j in range(classes if responses[item] >= FEWEST_RESPONSES else 0):
            products[item] += logits[item, j] * (sums[item, j, 0] ** 2 - sums[item, j, 1])
            scale += logits[item, j] * (sums[item, j, 2] ** 2 - sums[item, j, 3])
    return products, scale


@inline
def _vote(window: Window, votes_for: Ints, n: int, j: int) -> float:
    """How much of response n is a vote for class j."""
    if window.value[n] != SOFT:
        return 1.0 * bool(votes_for[window.value[n]] == j)
    vote = 0.0
    for each in range(len(votes_for)):
        vote += window.soft[n, each] * (votes_for[each] == j)
    return vote


@kernel
def _add_fit(
    view: View,
    shares: Floats,
    log_priors: Floats,
    evidence: Floats,
    known: Ints,
    candidates: Floats,
    shown: Floats,
    fit: Floats,
) -> None:
    """Adds each candidate's log likelihood of the gold items, as they would have been judged."""
    for n in range(len(candidates)):
        for item in known:
            soften(shares, log_priors[item], evidence[item], view.votes[item], candidates[n], shown)
            fit[n] += np.log(shown[view.gold[item]] + 1e-6)
