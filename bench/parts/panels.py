"""Small panels of real sensors beside their vote, in this process and through Kafka."""

import json
import time
from pathlib import Path

import numpy as np

from bench.datasets import DataSet, load
from bench.on_kafka.rig import Prefix, running_broker, until
from bench.streams import live_probabilities, probabilities_in, swept, write_table
from bench.table import print_table
from tools.kafka import missing_programs

SETS = ("sensor_room", "sensor_occupancy")
PANELS = 60
SWEPT_WITHIN = 5  # seconds of quiet


def main(data: Path) -> None:
    sets = [load(data / name) for name in SETS if (data / name).is_dir()]
    rows = []
    for each in sets:
        gaps = np.array(
            [np.subtract(found[:2], found[2]) for found in map(_scores, each.panels(PANELS))]
        )
        rows.append([f"`{each.name}`", len(gaps), *np.array([gaps.mean(0), gaps.min(0)]).T.ravel()])
    print_table(["less the vote's", "panels", "mean", "worst", "live: mean", "worst"], rows)
    if problem := missing_programs():
        print(problem)
    elif sets:
        panel = sets[0].panels(PANELS)[0]
        row = [panel.name, *_through_kafka(panel), *_scores(panel)]
        print_table(["panel", "on Kafka", "counted", "in process", "live", "vote"], [row])


def _scores(panel: DataSet) -> list[float]:
    """Balanced accuracy after the last sweep, live, and by vote."""
    live = live_probabilities(panel.classes, panel.rows, panel.truth)
    ways = probabilities_in(swept(panel)), live.get, panel.votes().get
    return [panel.balanced_accuracy(each) for each in ways]


def _through_kafka(panel: DataSet) -> tuple[float, str]:
    with running_broker() as broker, Prefix(broker) as prefix:
        table = broker.folder / "panel.csv"
        write_table(table, ("item", "worker", "label"), panel.rows)
        prefix.serve(classes=panel.classes)
        prefix.send(table)

        def labels() -> dict[str, dict]:
            records = [json.loads(each.value) for each in prefix.records("labels")]
            return {each["item"]: each for each in sorted(records, key=lambda r: r["version"])}

        def counted() -> int:
            return sum(each["responses"] for each in labels().values())

        until(lambda: counted() >= len(panel.rows), pause=1)
        time.sleep(SWEPT_WITHIN)
        latest = labels()
        accuracy = panel.balanced_accuracy(lambda item: latest[item]["probabilities"])
        return accuracy, f"{counted():,} of {len(panel.rows):,}"
