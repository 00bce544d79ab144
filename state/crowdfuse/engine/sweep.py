"""A sweep: workers and items take turns to explain the window."""

import numpy as np

from crowdfuse.engine.calibration import learn_softening
from crowdfuse.engine.gold_regression import fit_gold
from crowdfuse.engine.gold_sample import gold_sample
from crowdfuse.engine.mirror import face_the_right_way
from crowdfuse.engine.publishing import settle_items
from crowdfuse.engine.ratings import rate_workers
from crowdfuse.engine.resets import drop_false_resets
from crowdfuse.engine.runs import chain_priors, persistence, sorted_by_vote
from crowdfuse.engine.state import LOG_PRIOR
from crowdfuse.engine.store import FIRST_SWEEP, Store
from crowdfuse.engine.training import Training, finish_messages, likelihood_of
from crowdfuse.engine.weighing import weigh
from crowdfuse.engine.window import View, evidence_of, gather, scatter
from crowdfuse.jit import Floats

SCHEDULED_PASSES = 2
FINAL_PASSES = 10
BUSY_SPACING, IDLE_SPACING = 7 / 8, 1 / 2  # of the window; the rest is swept again
SOFTEN_EVERY = 4  # windows, while busy: how errors are shared changes slowly
IF_SORTED = 0.2  # the most persistence, where an item's neighbours only repeat its own vote
MORE_GOLD = 1.25  # times as much, before items outside the window are corrected again


def sweep(store: Store, passes: int, busy: bool = False) -> View:
    """`busy` says that only the count of responses called for it, so that time may be short."""
    state, head = store.state, store.head
    # Spacing grows with the count, up to a share of the window: a constant cost per response.
    longest = int(store.window * (BUSY_SPACING if busy else IDLE_SPACING))
    spacing = max(1, min(max(head["entries"], FIRST_SWEEP) // 2, longest))
    staying_from = max(head["window_start"], head["entries"] + spacing - store.window)
    view = gather(store, staying_from)
    beliefs = _explain(store, view, passes, busy)

    everything = False
    if store.model.policy.robust and len(view.items):
        gold = gold_sample(store, view)
        if everything := face_the_right_way(store, view, beliefs, gold):
            # Responses that leave the window are in the filters already, and must not count twice.
            head["window_start"] = staying_from
            view = gather(store, staying_from)
            beliefs, gold = _explain(store, view, passes, busy), gold_sample(store, view)
        corrected = bool(head["fair_gold"])
        fit_gold(state, gold)
        grown = head["gold_items"] > MORE_GOLD * head["gold_settled"]
        if (corrected or head["fair_gold"]) and (grown or passes == FINAL_PASSES):
            everything, head["gold_settled"] = True, head["gold_items"]
    slots = store.items.held() if everything else view.items
    settle_items(state, slots, state.items.vectors[slots, LOG_PRIOR])
    rate_workers(store, view, beliefs)
    head["window_start"], head["next_sweep"] = staying_from, head["entries"] + spacing
    head["unswept"], head["sweep_time"] = 0, head["clock"]
    return view


def _explain(store: Store, view: View, passes: int, busy: bool) -> Floats:
    """Trains the workers, stores the items' evidence and priors, and returns their beliefs."""
    state, head, model, window = store.state, store.head, store.model, view.window
    typical = weigh(store, view) if model.policy.robust else window
    training = Training(store, view)
    for done in range(1, passes + 1):
        beliefs = training.learn(evidence_of(view), afresh=done == 1)
        if model.policy.robust and done == 2:
            drop_false_resets(view, beliefs)
        state.shares[:] = training.overall
        model.crowd_step(typical, beliefs)
        training.match_messages()
        model.smooth(window, beliefs, fold=done == passes)
        finish_messages(state, store.filters, view)

    evidence, priors = scatter(state, view), training.shares
    if model.policy.robust and len(evidence):
        state.items.shares[view.items], state.recent[:] = priors, training.recent
        if not busy or head["entries"] // store.window % SOFTEN_EVERY == 0:
            learn_softening(state, view, np.log(priors) + evidence, model.policy.softening)
        likelihood = likelihood_of(view, evidence, model.policy.anchor)
        head["persistence"] = keep = persistence(likelihood, priors)
        if keep:
            keep = min(keep, IF_SORTED) if sorted_by_vote(view, likelihood) else keep
            priors = chain_priors(likelihood, priors, keep)
    state.items.vectors[view.items, LOG_PRIOR] = np.log(priors)
    return beliefs
