"""From a response sent to its label received, at a steady rate, with sweeps and checkpoints."""

import asyncio
import gc
import time

import msgspec
import numpy as np
from aiokafka import AIOKafkaProducer, TopicPartition

from bench.on_kafka import workload
from bench.on_kafka.rig import Prefix, until
from bench.on_kafka.workload import Records
from bench.table import print_table
from crowdfuse_stream import wire
from crowdfuse_stream.kafka.reader import reading
from crowdfuse_stream.kafka.topics import Topic
from tools.kafka import Broker

RATE = 2000
EARLIER = 1_000_000  # ten windows
TIMED = 180_000  # at least two sweeps
ECHOED = 10_000


class _Label(msgspec.Struct, gc=False):
    item: str
    responses: int = 1  # an echoed response has no count, and stands for one more


def measure(broker: Broker) -> None:
    stream = workload.records(EARLIER + TIMED)
    question, timed = stream[0][0], stream[EARLIER:]
    with Prefix(broker) as prefix:
        echoes = asyncio.run(_waits(prefix, timed[:ECHOED], prefix.topics["responses"]))
    with Prefix(broker) as prefix:
        (server,) = prefix.serve()
        prefix.send(workload.write_table(prefix.folder / "responses.csv", stream[:EARLIER]))
        last = f"/v1/questions/{question}/items/{stream[EARLIER - 1][1].item}"
        until(lambda: (server.get(last) or {}).get("responses") == workload.PER_ITEM)
        began = time.time()
        waits = asyncio.run(_waits(prefix, timed, prefix.topics["labels"]))
        manifests = [each for each in prefix.records("state") if each.key.startswith(b"manifest")]
        checkpoints = sum(bool(each.value) and each.timestamp > 1000 * began for each in manifests)
        workers = [each for each in prefix.records("workers") if each.timestamp > 1000 * began]
        sweeps = len({msgspec.json.decode(each.value)["seq"] for each in workers})
    served = f"`serve`: {TIMED:,} responses, {sweeps} sweeps, {checkpoints} checkpoints"
    print_table(
        [f"{RATE:,} a second, after 1M; ms", "p50", "p99", "p99.9", "most", "p99 must be within"],
        [
            ["Kafka alone: the message read back", *_quantiles(echoes), ""],
            [served, *_quantiles(waits), 250],
        ],
        digits=0,
    )


def _quantiles(waits: np.ndarray) -> list[float]:
    return (1000 * np.quantile(waits, [0.5, 0.99, 0.999, 1])).tolist()


async def _waits(prefix: Prefix, sent: Records, answers: Topic) -> np.ndarray:
    """Each wait runs from when the response was due, so a sender that is held up hides nothing."""
    texts = [wire.encode(*each) for each in sent]
    key, echo = sent[0][0].encode(), answers == prefix.topics["responses"]
    rows: dict[str, list[int]] = {}
    for row, (_, response) in enumerate(sent):
        rows.setdefault(response.item, []).append(row)
    counted, received = dict.fromkeys(rows, 0), np.full(len(sent), np.nan)
    decode, left = msgspec.json.Decoder(_Label).decode, len(sent)
    producer = AIOKafkaProducer(**prefix.settings.client_options(), acks="all", linger_ms=2)

    async def send(began: float) -> None:
        for row, text in enumerate(texts):
            if (early := began + row / RATE - time.monotonic()) > 0:
                await asyncio.sleep(max(early, 0.002))
            await producer.send(prefix.topics["responses"].name, text, key)

    gc.freeze()  # or collecting the workload would pause this client
    async with producer, reading(prefix.settings) as consumer:
        places = [TopicPartition(answers.name, each) for each in range(answers.partitions)]
        consumer.assign(places)
        for place, end in (await consumer.end_offsets(places)).items():
            consumer.seek(place, end)
        began = time.monotonic()
        sending = asyncio.create_task(send(began))
        async with asyncio.timeout(len(sent) / RATE + 120):
            while left:
                for records in (await consumer.getmany(timeout_ms=500)).values():
                    now = time.monotonic()
                    for label in (decode(each.value) for each in records):
                        if (before := counted.get(label.item)) is not None:
                            count = before + 1 if echo else max(before, label.responses)
                            received[rows[label.item][before:count]] = now
                            counted[label.item], left = count, left - (count - before)
        await sending
    return received - began - np.arange(len(sent)) / RATE
