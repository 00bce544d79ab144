"""The Faust table that holds checkpoints."""

from collections.abc import Iterable
from typing import Any

import faust
from faust.types import TP


class StateTable(faust.Table):  # type: ignore[type-arg]
    """Checkpoint rows by partition. Faust recovers them; an owner then takes them out."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.rows: dict[int, dict[str, bytes]] = {}
        self.positions: dict[int, int] = {}  # the next changelog offset to read

    def forget(self, partition: int) -> None:
        self.rows.pop(partition, None)
        self.positions.pop(partition, None)

    def persisted_offset(self, tp: TP) -> int | None:
        return self.positions.get(tp.partition, 0) - 1

    def apply_changelog_batch(self, batch: Iterable[Any]) -> None:
        for event in batch:
            fetched, tp = event.value, event.message.tp
            if fetched.start == self.positions.get(fetched.partition, 0):
                apply_changelog(self.rows.setdefault(fetched.partition, {}), fetched.records)
                self.positions[fetched.partition] = fetched.end
            # Faust counts a stale batch as read, and would then ignore what the table still lacks.
            recovery = self.app.tables.recovery  # type: ignore[attr-defined]
            recovery.active_offsets[tp] = self.persisted_offset(tp)
            fetched.done.set_result(None)


def apply_changelog(rows: dict[str, bytes], records: Iterable[Any]) -> None:
    for record in records:
        key = (record.key or b"").decode(errors="replace")
        if record.value is None:
            rows.pop(key, None)
        else:
            rows[key] = record.value
