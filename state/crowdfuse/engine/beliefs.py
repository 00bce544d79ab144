"""The item side: class priors, the beliefs that train workers, and what is shown to users."""

import numpy as np

from crowdfuse.engine.runs import item_before
from crowdfuse.engine.state import (
    EVIDENCE,
    GOLD,
    LOG_PRIOR,
    PROBABILITIES,
    VOTES,
    State,
)
from crowdfuse.jit import Floats, inline

USUAL_LEAD = 0.75


@inline
def softmax(logits: Floats) -> None:
    top = logits[0]
    for j in range(1, len(logits)):
        top = max(top, logits[j])
    total = 0.0
    for j in range(len(logits)):
        logits[j] = np.exp(logits[j] - top)
        total += logits[j]
    for j in range(len(logits)):
        logits[j] /= total


@inline
def online_prior(state: State, item: int, log_prior: Floats) -> None:
    """The learned class shares, and the item before as far as classes come in runs."""
    before = item_before(state, item)
    keep = state.head[0]["persistence"] if before >= 0 else 0.0
    for j in range(len(log_prior)):
        share = state.shares[j]
        if keep > 0:
            share += keep * (state.items.vectors[before, PROBABILITIES, j] - share)
        log_prior[j] = np.log(share)


@inline
def training_belief(
    log_prior: Floats, evidence: Floats, votes: Floats, anchor: float, gold: int, belief: Floats
) -> None:
    """Class probabilities pulled toward the vote, so that workers cannot be learned upside down.

    `gold` is the known class, or -1.
    """
    cast = 1e-9
    for j in range(len(belief)):
        cast += votes[j]
    anchor *= min(max(cast - 1, 0.0), 1.0)  # a lone vote would only confirm its own worker
    for j in range(len(belief)):
        if gold >= 0:
            belief[j] = 0.0 if j == gold else -np.inf
        else:
            belief[j] = log_prior[j] + evidence[j] + anchor * votes[j] / cast
    softmax(belief)


@inline
def gold_class(state: State, item: int) -> int:
    record = state.items.records[item]
    return int(record["label"]) if record["status"] == GOLD else -1


@inline
def soften(
    shares: Floats,
    log_prior: Floats,
    evidence: Floats,
    votes: Floats,
    softening: float,
    shown: Floats,
) -> None:
    """Class probabilities that allow for shared errors. The winner never changes.

    Of each class's logit gap g to the winner, the part g0 that the class shares alone give is
    kept, and the rest grows only as its logarithm: g0 + s ln(1 + (g - g0) / s). A split vote
    marks a hard item, where errors are shared most, so s scales with the winner's lead in votes.
    """
    best = 0
    for j in range(len(shown)):
        if log_prior[j] + evidence[j] > log_prior[best] + evidence[best]:
            best = j
    for j in range(len(shown)):
        gap = log_prior[best] + evidence[best] - log_prior[j] - evidence[j]
        if softening > 0 and j != best:
            given = min(max(np.log(shares[best] / shares[j]), 0.0), gap)
            lead = (votes[best] + 0.5) / (votes[best] + votes[j] + 1)
            scale = softening * lead / USUAL_LEAD
            gap = given + scale * np.log1p((gap - given) / scale)
        shown[j] = -gap
    softmax(shown)


@inline
def show(state: State, item: int, log_prior: Floats) -> None:
    """Works out the item's probabilities as users see them."""
    rules, vectors = state.rules[0], state.items.vectors[item]
    shown = vectors[PROBABILITIES]
    for j in range(len(shown)):
        vectors[LOG_PRIOR, j] = log_prior[j]
    gold = gold_class(state, item)
    if gold >= 0:
        for j in range(len(shown)):
            shown[j] = 1.0 if j == gold else 0.0
    elif rules["votes_only"]:
        for j in range(len(shown)):
            shown[j] = np.log(vectors[VOTES, j] + 0.5)
        softmax(shown)
    else:
        learned = state.head[0]["softening"] if rules["learns_softening"] else 0.0
        softening = learned if learned else rules["softening"]
        # Features are calibrated on held-out items, so like the shares they are not softened.
        shares = state.scratch[4]
        for j in range(len(shares)):
            shares[j] = state.shares[j]
            if len(state.items.features):
                shares[j] *= np.exp(min(max(state.items.features[item, j], -300.0), 300.0))
        soften(shares, log_prior, vectors[EVIDENCE], vectors[VOTES], softening, shown)
