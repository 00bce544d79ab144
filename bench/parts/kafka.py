"""The service on a real broker, each figure beside its peer.

`python -m bench.parts.kafka [MEASUREMENT ...]` runs some of them alone.
"""

import argparse

from bench.on_kafka import latency, recovery, stages, throughput
from bench.on_kafka.rig import running_broker
from tools.kafka import missing_programs

MEASUREMENTS = {
    "throughput": throughput.one_process,
    "scaling": throughput.scaling,
    "latency": latency.measure,
    "recovery": recovery.measure,
    "stages": stages.measure,
}


def main(names: list[str] | None = None) -> None:
    if problem := missing_programs():
        print(problem)
        return
    with running_broker() as broker:
        throughput.warm(broker)
        for name in names or MEASUREMENTS:
            MEASUREMENTS[name](broker)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.parts.kafka")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(MEASUREMENTS)}")
    asked = parser.parse_args().names
    for unknown in set(asked) - set(MEASUREMENTS):
        parser.error(f"there is no measurement {unknown!r}; choose from {', '.join(MEASUREMENTS)}")
    main(asked)
