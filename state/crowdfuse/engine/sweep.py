"""A sweep: workers and items take turns to explain the window."""

import numpy as np

from crowdfuse.engine.calibration import learned_softening
from crowdfuse.engine.copies import mark_copies
from crowdfuse.engine.publishing import settle_items
from crowdfuse.engine.runs import chain_priors, persistence
from crowdfuse.engine.state import EVIDENCE
from crowdfuse.engine.store import FIRST_SWEEP, Store
from crowdfuse.engine.training import Training
from crowdfuse.engine.window import View, evidence_of, gather, predict_anonymous, scatter
from crowdfuse.jit import Floats

SCHEDULED_PASSES = 2
FINAL_PASSES = 10
BUSY_SPACING, IDLE_SPACING = 7 / 8, 1 / 2  # of the window; the rest is swept again


def sweep(store: Store, passes: int, busy: bool = False) -> View:
    """`busy` says that only the count of responses called for it, so that time may be short."""
    state, head, model = store.state, store.head, store.model
    # Spacing grows with the count, up to a share of the window: a constant cost a response.
    longest = int(store.window * (BUSY_SPACING if busy else IDLE_SPACING))
    spacing = max(1, min(max(head["entries"], FIRST_SWEEP) // 2, longest))
    staying_from = max(head["window_start"], head["entries"] + spacing - store.window)
    view = gather(store, staying_from)
    window = view.window

    evidence = state.items.vectors[view.items, EVIDENCE]
    if model.policy.dependence and mark_copies(state, view, evidence):
        evidence = evidence_of(view)
    training = Training(store, view)
    beliefs = training.first_beliefs(evidence)
    for done in range(1, passes + 1):
        state.shares[:] = training.class_shares(beliefs)
        model.crowd_step(window, beliefs)
        training.match_messages()
        model.smooth(window, beliefs, fold=done == passes)
        predict_anonymous(store.filters, window, state.scratch[0])
        if done < passes:
            beliefs = training.beliefs(evidence_of(view))

    evidence = scatter(state, view)
    log_priors = _log_priors(store, training, evidence)
    if store.rules[0]["learns_softening"]:
        usual = model.policy.softening
        head["softening"] = learned_softening(state, view, log_priors, evidence, usual)
    settle_items(state, view.items, log_priors)
    head["window_start"], head["next_sweep"] = staying_from, head["entries"] + spacing
    head["unswept"], head["sweep_time"] = 0, head["clock"]
    return view


def _log_priors(store: Store, training: Training, evidence: Floats) -> Floats:
    shares = store.state.shares
    if store.model.policy.dependence:
        beliefs = training.beliefs(evidence)
        store.head["persistence"] = keep = persistence(beliefs)
        if keep:
            return np.log(chain_priors(beliefs, shares, keep))
    return np.tile(np.log(shares), (len(evidence), 1))
