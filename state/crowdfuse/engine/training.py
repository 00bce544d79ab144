"""What a sweep trains the workers on: the items' beliefs, and the class shares."""

import numpy as np
import scipy

from crowdfuse.engine.beliefs import training_belief
from crowdfuse.engine.store import Store
from crowdfuse.engine.window import View, evidence_of
from crowdfuse.jit import Floats, Ints, inline, kernel
from crowdfuse.scoring import TIE_TOLERANCE
from crowdfuse.workers.protocol import Window
from crowdfuse.workers.steps import SOFT

ENOUGH_CHECKED = 20  # items, or one in a hundred
TELLING_FEATURES = 1.0  # nats between the classes that an item's features favour most and least
MOST_OVER_VOTE = 1.25  # a class's learned share is at most this multiple of the share that it wins


class Training:
    """For one view, once its votes are final."""

    def __init__(self, store: Store, view: View) -> None:
        self._store, self._view, self._policy = store, view, store.model.policy
        given, usual = store.settings.class_prior or {}, self._policy.class_count
        self._class_prior = np.array([given.get(name, usual) for name in store.settings.classes])
        self._cast = np.einsum("ij->i", view.votes)  # `sum` is slow along so short an axis
        # If hardly a response can be held against another, gold or features, nothing can be
        # learned of workers. Trying would put their rare answers down to error.
        checked = (self._cast > 1.5) | (view.gold >= 0)
        if store.features.index:
            checked |= np.ptp(store.features.evidence(view.items), axis=1) > TELLING_FEATURES
        enough = min(ENOUGH_CHECKED, len(view.items) / 100)
        self._unchecked = self._policy.anchor and np.count_nonzero(checked) < enough

    def beliefs(self, evidence: Floats) -> Floats:
        """(items, classes) the probabilities that train the workers.

        They owe nothing to an item's neighbours, or a sluggish sensor would pass for the truth.
        """
        view, shares = self._view, self._store.state.shares
        if self._unchecked:
            by_prior = view.window._replace(likelihood=_prior_messages(self._store, view.window))
            shares, evidence = self._class_prior, evidence_of(view._replace(window=by_prior))
        beliefs = np.empty_like(evidence)
        _beliefs(np.log(shares), evidence, view.votes, self._policy.anchor, view.gold, beliefs)
        return beliefs

    def match_messages(self) -> None:
        """Models divide a response's message out of the beliefs: it must be the one in them."""
        if self._unchecked:
            self._view.window.likelihood[:] = _prior_messages(self._store, self._view.window)

    def first_beliefs(self, evidence: Floats) -> Floats:
        """Half from the votes: a start that cannot be locked into what earlier sweeps concluded."""
        beliefs = self.beliefs(evidence)
        if self._policy.anchor:
            _mix_in_votes(self._view.votes, self._cast, self._view.gold, beliefs)
        return beliefs

    def class_shares(self, beliefs: Floats) -> Floats:
        view, capped = self._view, self._policy.anchor and not self._unchecked
        found = capped_counts(beliefs, view.votes, view.gold) if capped else beliefs.sum(axis=0)
        weights: Floats = self._class_prior + found
        if self._policy.mean_field:
            weights = np.exp(scipy.special.digamma(weights)) + 1e-300
        weights /= weights.sum()
        return weights


def current_beliefs(store: Store, view: View) -> Floats:
    """For a read between sweeps."""
    training = Training(store, view)
    training.match_messages()
    return training.beliefs(evidence_of(view))


def capped_counts(beliefs: Floats, votes: Floats, gold: Ints) -> Floats:
    """How many items each class has, but never far more than it wins votes on."""
    # In a long calm, one worker's slips would explain an absent class as well as its absence.
    believed, won = np.zeros((2, beliefs.shape[1]))
    _count_classes(np.ascontiguousarray(beliefs), votes, gold, believed, won)
    counts: Floats = np.minimum(believed, MOST_OVER_VOTE * won)
    return counts


def _prior_messages(store: Store, window: Window) -> Floats:
    """The messages if every worker were just what its prior says."""
    priors = store.meanings.priors
    own = np.zeros(len(window.item), np.int64)
    named = np.repeat(store.tables.workers["prior"][window.workers], np.diff(window.starts))
    own[: len(named)] = named
    matrices = priors / priors.sum(axis=2, keepdims=True)
    likelihood: Floats = matrices[own, :, np.maximum(window.value, 0)]
    if len(soft := np.flatnonzero(window.value == SOFT)):
        likelihood[soft] = np.einsum("njl,nl->nj", matrices[own[soft]], window.soft[soft])
    return likelihood


@kernel
def _beliefs(
    log_prior: Floats, evidence: Floats, votes: Floats, anchor: float, gold: Ints, beliefs: Floats
) -> None:
    for m in range(len(beliefs)):
        training_belief(log_prior, evidence[m], votes[m], anchor, gold[m], beliefs[m])


@kernel
def _mix_in_votes(votes: Floats, cast: Floats, gold: Ints, beliefs: Floats) -> None:
    for m in range(len(beliefs)):
        if gold[m] < 0 and cast[m] > 1.5:
            for j in range(beliefs.shape[1]):
                beliefs[m, j] = (beliefs[m, j] + max(votes[m, j], 0.0) / cast[m]) / 2


@kernel
def _count_classes(
    beliefs: Floats, votes: Floats, gold: Ints, believed: Floats, won: Floats
) -> None:
    for m in range(len(beliefs)):
        bar, winners = _winning_vote(votes[m])
        for j in range(len(won)):
            believed[j] += beliefs[m, j]
            won[j] += (votes[m, j] >= bar) / winners if gold[m] < 0 else beliefs[m, j]


@inline
def _winning_vote(votes: Floats) -> tuple[float, int]:
    """The least that a class needs to win or tie, and how many have it."""
    bar, winners = -np.inf, 0
    for count in votes:
        bar = max(bar, count - TIE_TOLERANCE)
    for count in votes:
        winners += count >= bar
    return bar, winners
