"""The peer of `serve`: a Faust agent, with Faust's defaults, that only decodes each message.

Arguments: the broker, the topic, how many messages to time after the first thousand, and a folder.
"""

import asyncio
import json
import logging
import os
import sys
import time

import faust

UNTIMED = 1000


async def main(broker: str, topic: str, count: int, folder: str) -> None:
    app = faust.App(
        f"{topic}.plain",
        broker=f"kafka://{broker}",
        store="memory://",
        web_enabled=False,
        datadir=folder,
        topic_allow_declare=False,
        topic_disable_leader=True,
        loop=asyncio.get_running_loop(),
    )

    @app.agent(app.topic(topic, key_serializer="raw", value_serializer="json"))
    async def decode(stream):
        seen = 0
        async for _ in stream:
            seen += 1
            if seen == UNTIMED:
                began, cpu = time.perf_counter(), time.process_time()
            elif seen == UNTIMED + count:
                spent = {"seconds": time.perf_counter() - began, "cpu": time.process_time() - cpu}
                print(json.dumps(spent), flush=True)
                os._exit(0)  # Faust takes long to stop

    await app.start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    asyncio.run(main(sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4]))
