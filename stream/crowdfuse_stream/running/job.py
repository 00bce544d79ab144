"""What `run` was asked to do."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from crowdfuse.engine import Engine
from crowdfuse_stream.config import Config
from crowdfuse_stream.formats.options import ReadOptions

if TYPE_CHECKING:  # a run without a state folder need not import the service
    from crowdfuse_stream.embedded.resuming import Resumed


@dataclass(frozen=True)
class Job:
    file: Path
    reading: ReadOptions
    config: Config
    gold: Path | None = None
    truth: Path | None = None
    skip_retired: bool = False
    state: "Resumed | None" = None
    may_guess: bool = False  # nothing that it gives out counts until its end, so it can start again

    @property
    def resumed(self) -> Mapping[str, Engine]:
        return self.state.engines if self.state else {}
