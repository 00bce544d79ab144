"""Finds workers that answer as one, so that their agreement is counted once (thesis 2.5.6).

Agreement alone proves nothing: flawless workers agree too. A group is taken for copies only if
the rest of the crowd, or gold, also shows that its members are wrong together.
"""

from typing import NamedTuple

import numpy as np

from crowdfuse.engine.state import State
from crowdfuse.engine.window import View
from crowdfuse.jit import Array, Floats, Ints, allocating_kernel, inline
from crowdfuse.workers.protocol import Window

FEWEST_SHARED = 50
COMPARISONS = 8192  # a worker, roughly: a sample of its responses against its co-workers'
MOST_NEIGHBOURS = 256
DISAGREEMENT = 0.05  # at most this share of what chance would give
FEWEST_CHANCES = 20.0  # to disagree; workers who only ever give one value are not copies
ERROR_RATES = np.array([0.03, 0.1, 0.3])  # at which a group might be wrong together
LOG_ODDS_TO_JOIN = np.log(10_000)
LOG_LARGEST_RATIO = np.log(100)  # so that no one item decides


class ByItem(NamedTuple):
    """The named workers' hard responses, each item's together."""

    starts: Ints  # (items + 1,)
    response: Ints  # index in the window
    worker: Ints  # index in the window's workers


def mark_copies(state: State, view: View, evidence: Floats) -> bool:
    """Updates the workers' groups, and the view's echoes and votes; says if those may change."""
    window = view.window
    by_item = ByItem(*_sort_by_item(window, len(view.items)))
    sample = max(2 * FEWEST_SHARED, COMPARISONS * len(view.items) // max(len(window.item), 1))
    clusters = _alike(window, by_item, sample)
    groups = state.workers["group"][window.workers].astype(np.int64)
    judged = np.diff(window.starts) >= FEWEST_SHARED
    found = np.where(judged, 0, groups)
    sizes = np.bincount(clusters, minlength=1)
    if sizes.max() > 1:
        support = _wrong_together(view, by_item, clusters, sizes, evidence, state.votes_for)
        known = (groups > 0) & (groups == groups[clusters])
        stays = np.bincount(clusters, known, len(sizes)) == sizes
        copying = (sizes > 1) & (support > np.where(stays, 0, LOG_ODDS_TO_JOIN))
        found = np.where(copying[clusters], window.workers[clusters], found)
    state.workers["group"][window.workers] = found
    echoing = bool(found.any() or view.echo.any())
    if echoing:
        _mark_echoes(view, by_item, found, state.votes_for)
    return echoing


@allocating_kernel
def _sort_by_item(window: Window, items: int) -> tuple[Ints, Ints, Ints]:
    starts = np.zeros(items + 2, np.int64)
    for n in range(window.starts[-1]):
        starts[window.item[n] + 2] += window.value[n] >= 0
    for item in range(2, items + 2):
        starts[item] += starts[item - 1]
    response, worker = np.zeros(starts[-1], np.int64), np.zeros(starts[-1], np.int64)
    for k in range(len(window.workers)):
        for n in range(window.starts[k], window.starts[k + 1]):
            if window.value[n] >= 0:
                place = starts[window.item[n] + 1]
                response[place], worker[place] = n, k
                starts[window.item[n] + 1] += 1
    return starts[:-1], response, worker


@inline
def _root(clusters: Ints, k: int) -> int:
    while clusters[k] != k:
        clusters[k] = clusters[clusters[k]]
        k = clusters[k]
    return k


@allocating_kernel
def _alike(window: Window, by_item: ByItem, sample: int) -> Ints:
    """For each worker, the first of the workers whose answers all but match its own."""
    count = len(window.workers)
    habits = np.zeros((count, window.soft.shape[1]))
    clusters, met = np.zeros(count, np.int64), np.zeros(count, np.int64)
    comparable = np.zeros(count, np.bool_)
    for k in range(count):
        clusters[k], comparable[k] = k, window.starts[k + 1] - window.starts[k] >= FEWEST_SHARED
        share = 1 / (window.starts[k + 1] - window.starts[k])
        for n in range(window.starts[k], window.starts[k + 1]):
            if window.value[n] >= 0:
                habits[k, window.value[n]] += share
    tally = np.zeros((count, 3))  # shared items, disagreements, and those that chance would give
    for k in range(count):
        size = window.starts[k + 1] - window.starts[k]
        if not comparable[k]:
            continue
        others, most_shared, stride = 0, 0.0, 1 + (size - 1) // sample
        for n in range(window.starts[k], window.starts[k + 1], stride):
            if most_shared + 1 + (window.starts[k + 1] - 1 - n) // stride < FEWEST_SHARED:
                break  # too few responses are left for any pair to share enough
            item, value = window.item[n], window.value[n]
            first = by_item.starts[item]
            end = min(by_item.starts[item + 1], first + MOST_NEIGHBOURS) if value >= 0 else first
            for place in range(first, end):
                other = by_item.worker[place]
                if other == k or not comparable[other]:
                    continue
                if tally[other, 0] == 0:
                    met[others] = other
                    others += 1
                tally[other, 0] += 1
                most_shared = max(most_shared, tally[other, 0])
                tally[other, 1] += window.value[by_item.response[place]] != value
                tally[other, 2] += 1 - habits[other, value]
        for other in met[:others]:
            enough = tally[other, 0] >= FEWEST_SHARED and tally[other, 2] >= FEWEST_CHANCES
            if enough and tally[other, 1] <= DISAGREEMENT * tally[other, 2]:
                ours, theirs = _root(clusters, k), _root(clusters, other)
                clusters[max(ours, theirs)] = min(ours, theirs)
            tally[other, 0] = tally[other, 1] = tally[other, 2] = 0
    for k in range(count):
        clusters[k] = _root(clusters, k)
    return clusters


def _wrong_together(
    view: View, by_item: ByItem, clusters: Ints, sizes: Ints, evidence: Floats, votes_for: Ints
) -> Floats:
    """For each cluster, the log odds that it errs as one, against that it is right when it agrees.

    Each item gives the ratio of how well the outsiders' answers fit another class to how well
    they fit the cluster's. If the cluster is right, the product rarely passes any large number.
    """
    classes = evidence.shape[1]
    member = sizes[clusters[by_item.worker]] > 1
    responses, cluster = by_item.response[member], clusters[by_item.worker[member]]
    pairs, pair = np.unique(view.window.item[responses] * len(sizes) + cluster, return_inverse=True)
    item, cluster = np.divmod(pairs, len(sizes))
    own = np.log(view.window.likelihood[responses]) * ~view.echo[responses, None]
    outside = evidence[item] - np.stack([np.bincount(pair, column) for column in own.T], axis=1)
    gold = view.gold[item, None]
    outside = np.where(gold < 0, outside, LOG_LARGEST_RATIO * (gold == np.arange(classes)))

    votes, members = votes_for[view.window.value[responses]], np.bincount(pair)
    said = np.zeros(len(pairs), np.int64)
    said[pair] = votes
    agreed = (members > 1) & (said >= 0) & (np.bincount(pair, votes == said[pair]) == members)
    gaps = outside - outside[np.arange(len(pairs)), said, None]
    ratio = (np.exp(np.minimum(gaps, LOG_LARGEST_RATIO)).sum(axis=1) - 1) / max(classes - 1, 1)
    support: Floats = np.max(
        [
            np.bincount(cluster, agreed * np.log1p(rate * (ratio - 1)), len(sizes))
            for rate in ERROR_RATES
        ],
        axis=0,
    )
    return support


def _mark_echoes(view: View, by_item: ByItem, groups: Ints, votes_for: Ints) -> None:
    """Of a group's equal answers to an item, the first stays evidence and the rest are echoes."""
    window = view.window
    grouped = groups[by_item.worker] > 0
    responses, group = by_item.response[grouped], groups[by_item.worker[grouped]]
    answer = window.item[responses] * len(votes_for) + window.value[responses]
    _, firsts = np.unique(answer * (groups.max(initial=0) + 1) + group, return_index=True)
    echo: Array = np.zeros_like(view.echo)
    echo[responses] = True
    echo[responses[firsts]] = False
    changed = np.flatnonzero(echo != view.echo)
    changed = changed[votes_for[window.value[changed]] >= 0]
    cells = window.item[changed], votes_for[window.value[changed]]
    np.add.at(view.votes, cells, np.where(echo[changed], -1.0, 1.0))
    view.echo[:] = echo
