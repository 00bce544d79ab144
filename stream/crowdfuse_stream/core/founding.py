"""A new question's engine, from its seed and its first input."""

import msgspec

from crowdfuse.engine import Engine
from crowdfuse.errors import InputError
from crowdfuse.inputs import Input, Revise
from crowdfuse.limits import Limits
from crowdfuse.settings import make_settings
from crowdfuse_stream.core.question import warn_of_thresholds


def new_engine(name: str, seed: bytes | None, first: Input, limits: Limits) -> Engine:
    """If `first` is a settings record, the engine has taken it already."""
    changes = first.changes if isinstance(first, Revise) else {}
    # A record that declares its own classes owes nothing to a seed made for other ones.
    given = {} if seed is None or "classes" in changes else msgspec.json.decode(seed)
    if not given and "classes" not in changes:
        raise InputError(
            f"question {name!r:.80} is not declared; give it classes with --classes, in the "
            "config file or in a settings record",
            "unknown_question",
        )
    revision = first.revision if isinstance(first, Revise) else 1
    engine = Engine(name, make_settings(given | changes), limits, revision)
    if changes:
        warn_of_thresholds(engine)
    return engine
