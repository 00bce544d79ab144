"""The Faust driver on its own, with a member that only records what it is given."""

import asyncio
from collections import defaultdict
from types import SimpleNamespace

import pytest
from faust.types import TP

from crowdfuse_stream.kafka.driver import App, Batch
from crowdfuse_stream.kafka.failures import quiet_libraries
from crowdfuse_stream.kafka.scope import Scope
from crowdfuse_stream.kafka.writer import Writer
from tests.stream.kafka.cluster import PATIENCE

pytestmark = pytest.mark.kafka


class Recorder:
    def __init__(self):
        self.recovered = False
        self.positions = defaultdict(int)
        self.batches = []
        self.may_finish = asyncio.Event()

    def position(self, topic, partition):
        return self.positions[partition] if self.recovered else None

    async def on_revoked(self, lost):
        self.recovered = False

    def on_assigned(self, partitions, generation):
        pass

    def on_recovered(self):
        self.recovered = True

    async def handle(self, batch):
        self.batches.append(batch)
        await self.may_finish.wait()
        if batch is not self.batches[0]:  # as if the first event had been lost
            self.positions[batch.partition] = batch.end


async def eventually(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.02)


def test_tables_recover_batches_are_events_and_a_lost_one_is_fetched_again(cluster):
    topics = cluster.topics()
    quiet_libraries()

    async def scenario():
        writer, member, scope = Writer(cluster.settings, topics), Recorder(), Scope()
        await writer.start()
        await writer.write(("state", 1), [(b"a", b"1"), (b"b", b"2"), (b"a", None)])
        await writer.write(("responses", 0), [(None, b"x")] * 1000)
        app = App(cluster.settings, "http://here", member)
        app.handle("responses", member.handle)
        scope.spawn(app.start())
        await eventually(lambda: member.batches)
        assert app.checkpoint_table.rows == {1: {"b": b"2"}}
        assert app.owners() == {0: "http://here", 1: "http://here"}

        member.recovered = False
        app.recover_again()
        await eventually(lambda: member.recovered)
        assert app.checkpoint_table.rows == {1: {"b": b"2"}}

        await writer.write(("responses", 0), [(None, b"held back")])
        await writer.write(("responses", 1), [(None, b"y")])
        await eventually(lambda: len(member.batches) > 1)
        await asyncio.sleep(1.5)
        in_hand = [(each.partition, len(each.records)) for each in member.batches]
        assert in_hand == [(0, 1000), (1, 1)], "one batch a partition"
        member.may_finish.set()
        await eventually(lambda: member.positions == {0: 1001, 1: 1})
        assert [each.start for each in member.batches if each.partition == 0] == [0, 0]
        assert await app.committed(list(app.client.assignment()), "") == {}

        await app.leave()
        await scope.cancel()
        await app.disconnect()
        await writer.close()
        assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(scenario())


def test_a_stale_changelog_batch_does_not_count_as_recovered(cluster):
    """One from before a rebalance can reach the table after its partition was forgotten."""

    async def scenario():
        app = App(cluster.settings, "http://here", Recorder())
        place = TP(cluster.settings.topic("state"), 0)
        stale = Batch(0, 5, 9, 9, [SimpleNamespace(key=b"row", value=b"1")])
        app.recovery.active_highwaters[place] = app.recovery.active_offsets[place] = 8
        event = SimpleNamespace(value=stale, message=SimpleNamespace(tp=place))
        app.checkpoint_table.apply_changelog_batch([event])
        assert app.checkpoint_table.rows == {}
        assert app.recovery.active_remaining() == {place: 9}

    asyncio.run(scenario())
