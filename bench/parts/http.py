"""The CPU time of a read over HTTP, client included, as a question grows, beside /healthz."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp

from bench.table import print_table
from crowdfuse.engine import warm_up
from crowdfuse.simulation import Crowd, simulate
from crowdfuse_stream.config import Config
from crowdfuse_stream.embedded.service import EmbeddedService
from crowdfuse_stream.embedded.settings import ServiceSettings
from crowdfuse_stream.web.address import bind, url_of
from crowdfuse_stream.web.server import listening
from crowdfuse_stream.web.settings import HttpSettings

SIZES = (10_000, 1_000_000)  # items, with two responses each
REPEATS = 15
BODY_RECORDS = 20_000
QUESTION = "/v1/questions/default"
READS = (
    "/healthz",
    "/v1/questions",
    QUESTION,
    f"{QUESTION}/items/item-77",
    f"{QUESTION}/items/item-77/explanation",
    f"{QUESTION}/items?after=item-5000",
    f"{QUESTION}/items?status=open&label=yes",
    f"{QUESTION}/items?order=least_certain",
    f"{QUESTION}/workers?order=least_accurate",
    f"{QUESTION}/workers/worker-7/trajectory",
    f"{QUESTION}/communities",
    f"{QUESTION}/suggestions?worker=worker-7&lease=false",
)


def main() -> None:
    warm_up()
    columns = [asyncio.run(_measure(items)) for items in SIZES]
    rows = [
        [path.replace(QUESTION, "…") if path != QUESTION else path]
        + [f"{1000 * each[path]:.1f} ms ({each[path] / each['/healthz']:.0f}x)" for each in columns]
        for path in READS
    ]
    print_table(["GET, median (times /healthz)", *(f"{n:,} items" for n in SIZES)], rows)


async def _measure(items: int) -> dict[str, float]:
    made = simulate(Crowd(items=items, workers=1000, responses_per_item=2))
    rows = zip(made.items, made.workers, made.labels, strict=True)
    lines = [f'{{"item":"{i}","worker":"{w}","label":"{a}"}}' for i, w, a in rows]
    config, settings = Config({"classes": ["no", "yes"]}), HttpSettings(port=0, wait_timeout="5m")
    with tempfile.TemporaryDirectory() as folder, bind(settings) as listener:
        service = EmbeddedService(config, ServiceSettings(state=Path(folder)))
        running = asyncio.create_task(service.run())
        async with (
            listening(service, config, settings, listener),
            aiohttp.ClientSession(url_of(listener), raise_for_status=True) as session,
        ):
            while service.not_ready():
                await asyncio.sleep(0.05)
            for start in range(0, len(lines), BODY_RECORDS):
                body = "\n".join(lines[start : start + BODY_RECORDS])
                async with session.post("/v1/responses?wait=true", data=body) as reply:
                    await reply.read()
            medians = {path: await _median_seconds(session, path) for path in READS}
        running.cancel()
        await asyncio.wait([running])
    return medians


async def _median_seconds(session: aiohttp.ClientSession, path: str) -> float:
    taken = []
    for _ in range(REPEATS):
        start = time.process_time()
        async with session.get(path) as reply:
            await reply.read()
        taken.append(time.process_time() - start)
    return statistics.median(taken)
