"""How ids, labels and times become text, the same way at every edge."""

from collections.abc import Sequence
from datetime import UTC, datetime

from crowdfuse.errors import InputError


def as_text(value: object, what: str) -> str:
    """`1`, `1.0` and `"1"` are one id; booleans are spelled as in JSON."""
    if isinstance(value, str):
        return str(value)
    if hasattr(value, "item"):  # a numpy scalar
        value = value.item()
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float) and value - value == 0:
        return str(int(value)) if value.is_integer() else repr(value)
    raise InputError(f"{what} must be text or a finite number, not {value!r:.60}", "bad_field")


def folded(label: str) -> str:
    """The form in which labels are compared: no case, no padding."""
    return label.strip().casefold()


def iso_time(moment: float) -> str:
    try:
        return datetime.fromtimestamp(moment, UTC).isoformat().replace("+00:00", "Z")
    except (OverflowError, ValueError, OSError):
        raise InputError(
            f"time {moment!r} is out of range; give seconds since 1970 or ISO 8601", "bad_field"
        ) from None


class Vocabulary:
    """Declared names, matched whatever their case or padding unless two differ only so."""

    def __init__(self, names: Sequence[str], what: str) -> None:
        self.names = list(names)
        self.exact = {name: index for index, name in enumerate(names)}
        self._what = what
        self._loose: dict[str, list[int]] = {}
        for index, name in enumerate(names):
            self._loose.setdefault(folded(name), []).append(index)

    def index(self, label: str) -> int:
        if label in self.exact:
            return self.exact[label]
        matches = self._loose.get(folded(label), [])
        if len(matches) == 1:
            return matches[0]
        shown = [self.names[index] for index in matches] or self.names
        choices = ", ".join(map(repr, shown[:12])) + (", ..." if len(shown) > 12 else "")
        fault = "matches more than one" if matches else "is not a declared"
        raise InputError(
            f"label {label!r:.80} {fault} {self._what}; use one of {choices}", "unknown_label"
        )
