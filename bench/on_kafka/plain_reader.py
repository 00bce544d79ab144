"""The peer of recovery: aiokafka alone reads one partition to its end, into a dict.

It takes the quickest fetch size that was found, and its time starts once it is connected.
Arguments: the broker, the topic and the partition.
"""

import asyncio
import json
import sys
import time

from aiokafka import AIOKafkaConsumer, TopicPartition

FETCH_BYTES = 4 * 1024 * 1024


async def main(broker: str, place: TopicPartition) -> None:
    options = {"max_partition_fetch_bytes": FETCH_BYTES, "auto_offset_reset": "earliest"}
    async with AIOKafkaConsumer(bootstrap_servers=broker, **options) as consumer:
        end = (await consumer.end_offsets([place]))[place]
        began, cpu, rows = time.perf_counter(), time.process_time(), {}
        consumer.assign([place])
        while await consumer.position(place) < end:
            for records in (await consumer.getmany(timeout_ms=1000)).values():
                rows.update((each.key, each.value) for each in records)
        spent = {"seconds": time.perf_counter() - began, "cpu": time.process_time() - cpu}
        print(json.dumps(spent | {"rows": len(rows), "bytes": sum(map(len, rows.values()))}))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], TopicPartition(sys.argv[2], int(sys.argv[3]))))
