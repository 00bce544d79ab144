"""Moves responses from the input topic to the journal."""

import logging
from typing import Any

from crowdfuse_stream.config import Config
from crowdfuse_stream.core.activity import Activity
from crowdfuse_stream.core.intake import Intake, Messages
from crowdfuse_stream.core.journal import Source
from crowdfuse_stream.core.published import published_rejection
from crowdfuse_stream.kafka.driver import Batch
from crowdfuse_stream.kafka.topics import Topic
from crowdfuse_stream.kafka.writer import Writer

log = logging.getLogger(__name__)


def source_of(topic: Topic, partition: int) -> Source:
    return Source(f"{topic.name}[{partition}]", topic.id)


def messages_of(records: list[Any]) -> Messages:
    return Messages(
        [each.offset for each in records],
        [each.timestamp / 1000 for each in records],
        [each.value or b"" for each in records],
    )


class IntakeAgent:
    def __init__(self, config: Config, topic: Topic, writer: Writer, activity: Activity) -> None:
        self.positions: dict[int, int] = {}  # everything before these is in the journal
        self._ends: dict[int, int] = {}
        self._intake = Intake(config)
        self._topic = topic
        self._writer = writer
        self._activity = activity

    @property
    def lag(self) -> int:
        return sum(max(0, self._ends.get(each, 0) - at) for each, at in self.positions.items())

    def resume(self, earliest: dict[int, int], committed: dict[int, int]) -> None:
        self.positions = earliest | committed
        for partition, offset in earliest.items():
            if offset and partition not in committed:
                log.warning(
                    "%s has no committed offset, and its records before offset %d have expired; "
                    "any that were not read before are not counted",
                    source_of(self._topic, partition).name,
                    offset,
                )

    async def handle(self, batch: Batch) -> None:
        self._ends[batch.partition] = batch.stable_end
        packed = self._intake.pack(
            source_of(self._topic, batch.partition), messages_of(batch.records)
        )
        await self._writer.write_by_question("journal", packed.records)
        await self._writer.publish([published_rejection(each) for each in packed.rejected])
        self._intake.confirm(packed)
        self._activity.count_malformed(packed.rejected)
        self.positions[batch.partition] = batch.end

    def skip_expired(self, partition: int, earliest: int) -> None:
        """Says what is lost, and goes on from the earliest record that is left."""
        log.error(
            "%s: offsets %d to %d expired before they were read, and are not counted; "
            "send them again, and raise the topic's retention",
            source_of(self._topic, partition).name,
            self.positions[partition],
            earliest - 1,
        )
        self.positions[partition] = earliest
