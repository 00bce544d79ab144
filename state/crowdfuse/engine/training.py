"""What a sweep trains the workers on: the items' beliefs, and the class shares."""

import numpy as np
from scipy.special import digamma

from crowdfuse.engine.beliefs import training_belief
from crowdfuse.engine.store import Store
from crowdfuse.engine.window import View, window_evidence
from crowdfuse.jit import Floats, Ints, kernel
from crowdfuse.scoring import TIE_TOLERANCE
from crowdfuse.workers.steps import SOFT

ENOUGH_CHECKED = 20  # items, or one in a hundred
MOST_OVER_VOTE = 1.25  # a class's learned share is at most this multiple of the share that it wins


def current_beliefs(store: Store, view: View) -> Floats:
    """(items, classes) the probabilities that train the workers, given the view's messages.

    They owe nothing to an item's neighbours, or a sluggish sensor would pass for the truth.
    """
    log_shares, anchor = np.log(store.state.shares), store.model.policy.anchor
    if _unchecked(store, view):
        log_shares, evidence = np.log(_class_prior(store)), _prior_evidence(store, view)
    else:
        evidence = evidence_of(view)
    beliefs = np.empty_like(evidence)
    _training_beliefs(log_shares, evidence, view.votes, anchor, view.gold, beliefs)
    return beliefs


def _votes_cast(view: View) -> Floats:
    cast: Floats = np.einsum("ij->i", view.votes)  # `sum` is slow along so short an axis
    return cast


def _unchecked(store: Store, view: View) -> bool:
    """Whether hardly a response can be held against another, or against gold.

    Nothing can then be learned of workers. Trying would put their rare answers down to error.
    """
    checked = (_votes_cast(view) > 1.5) | (view.gold >= 0)
    return bool(
        store.model.policy.anchor and checked.sum() < min(ENOUGH_CHECKED, len(checked) / 100)
    )


def _prior_evidence(store: Store, view: View) -> Floats:
    """The evidence if every worker were just what its prior says."""
    window, priors = view.window, store.meanings.priors
    own = np.zeros(len(window.item), np.int64)
    named = np.repeat(store.tables.workers["prior"][window.workers], np.diff(window.starts))
    own[: len(named)] = named
    matrices = priors / priors.sum(axis=2, keepdims=True)
    likelihood = matrices[own, :, np.maximum(window.value, 0)]
    if len(soft := np.flatnonzero(window.value == SOFT)):
        likelihood[soft] = np.einsum("njl,nl->nj", matrices[own[soft]], window.soft[soft])
    return evidence_of(view._replace(window=window._replace(likelihood=likelihood)))


def evidence_of(view: View) -> Floats:
    return view.settled + window_evidence(view.window, view.echo, len(view.items))


def half_from_votes(view: View, beliefs: Floats) -> Floats:
    """A start that cannot be locked into what earlier sweeps concluded."""
    cast = _votes_cast(view)[:, None]
    free = (view.gold[:, None] < 0) & (cast > 1.5)
    return np.where(
        free, (beliefs + np.maximum(view.votes, 0) / np.maximum(cast, 1e-6)) / 2, beliefs
    )


def _class_prior(store: Store) -> Floats:
    given, usual = store.settings.class_prior or {}, store.model.policy.class_count
    return np.array([given.get(name, usual) for name in store.settings.classes])


def class_shares(store: Store, view: View, beliefs: Floats) -> Floats:
    policy = store.model.policy
    capped = policy.anchor and not _unchecked(store, view)
    found = capped_counts(beliefs, view.votes, view.gold) if capped else beliefs.sum(axis=0)
    counts = _class_prior(store) + found
    weights: Floats = np.exp(digamma(counts)) + 1e-300 if policy.mean_field else counts
    weights /= weights.sum()
    return weights


def capped_counts(beliefs: Floats, votes: Floats, gold: Ints) -> Floats:
    """How many items each class has, but never far more than it wins votes on."""
    # In a long calm, one worker's slips would explain an absent class as well as its absence.
    winners = votes >= votes.max(axis=1, keepdims=True) - TIE_TOLERANCE
    won = np.where(gold[:, None] < 0, winners / winners.sum(axis=1, keepdims=True), beliefs)
    counts: Floats = np.minimum(beliefs.sum(axis=0), MOST_OVER_VOTE * won.sum(axis=0))
    return counts


@kernel
def _training_beliefs(
    log_prior: Floats, evidence: Floats, votes: Floats, anchor: float, gold: Ints, beliefs: Floats
) -> None:
    for m in range(len(beliefs)):
        training_belief(log_prior, evidence[m], votes[m], anchor, gold[m], beliefs[m])
