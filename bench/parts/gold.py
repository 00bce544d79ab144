"""What gold does for the other labels, when it is drawn at random and when it is chosen."""

import random
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from bench.datasets import DataSet, load, load_all
from bench.streams import Gold, final_score, probabilities_in, swept, through_run
from bench.table import print_table
from crowdfuse import Aggregator

GOLD_ITEMS = 100
SET_DRAWS, JUDGE_DRAWS = range(3), range(20)
JUDGES = {"llmbar-6-models": 50, "judgebench": 100}  # in the folder `more`, beside the sets


def main(data: Path) -> None:
    sets = load_all(data)
    found = [
        through_run(each, data / each.name, each.random_gold(GOLD_ITEMS, seed))
        for each in sets
        for seed in SET_DRAWS
    ]
    rows = [["the public sets", GOLD_ITEMS, *np.mean(found, axis=0), *_plain(sets)]]
    for name, count in JUDGES.items():
        if (folder := data.parent / "more" / name).is_dir():
            panel = load(folder)
            found = [final_score(panel, gold=panel.random_gold(count, s)) for s in JUDGE_DRAWS]
            rows.append([f"`{name}`", count, *np.mean(found, axis=0), *_plain([panel])])
    print_table(["random gold", "items", "accuracy", "NLPD", "with no gold", "NLPD"], rows)

    gains = defaultdict(list)
    for each in sets:
        plain = swept(each)
        for name, gold in _choices(each, plain).items():
            before = each.without(gold).score(probabilities_in(plain))
            gains[name].append(np.subtract(final_score(each, gold=gold), before))
    rows = [[name, *np.mean(found, axis=0), np.min(found, 0)[0]] for name, found in gains.items()]
    print_table(["chosen gold", "gain in accuracy", "in NLPD", "worst set's gain"], rows)


def _plain(sets: list[DataSet]) -> list[float]:
    return np.mean([final_score(each) for each in sets], axis=0).tolist()


def _choices(data: DataSet, plain: Aggregator) -> dict[str, Gold]:
    items = random.Random(0).sample(list(data.truth), len(data.truth))
    labels, counts = {item: plain.posterior(item) for item in items}, Counter(data.truth.values())
    (commonest, _), *_, (rarest, _) = counts.most_common()
    by_doubt = sorted(items, key=lambda item: max(labels[item].probabilities.values()))

    def of_class(name: str) -> list[str]:
        return [item for item in items if data.truth[item] == name][: counts[name] // 2]

    wrong = [item for item in items if labels[item].label != data.truth[item]]
    chosen = {
        "all of the commonest class": of_class(commonest),
        "all of the rarest class": of_class(rarest),
        "the most doubtful items": by_doubt,
        "the surest items": by_doubt[::-1],
        "30 labels that were wrong": wrong[:30],
        "100 labels that were wrong": wrong,
    }
    most = min(GOLD_ITEMS, len(items) // 2)
    return {name: {i: data.truth[i] for i in some[:most]} for name, some in chosen.items()}
