"""Incremental, atomic checkpoints of named rows, in any store that maps text to bytes."""

from crowdfuse.checkpoints.manifest import Manifest
from crowdfuse.checkpoints.series import Checkpoint, Checkpoints, Groups
from crowdfuse.checkpoints.tree import Rows

__all__ = ["Checkpoint", "Checkpoints", "Groups", "Manifest", "Rows"]
