"""Live labels, honest probabilities and worker alerts from a stream of unreliable answers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crowdfuse.aggregator import Aggregator
    from crowdfuse.errors import CrowdfuseError, InputError, SettingsError, StateError
    from crowdfuse.limits import Limits
    from crowdfuse.outputs import Alert, Label, WorkerProfile
    from crowdfuse.tasking.pool import Pool

__version__ = "0.1.0"
__all__ = [
    "Aggregator",
    "Alert",
    "CrowdfuseError",
    "InputError",
    "Label",
    "Limits",
    "Pool",
    "SettingsError",
    "StateError",
    "WorkerProfile",
]

_HOMES = {
    "Aggregator": "aggregator",
    "Alert": "outputs",
    "CrowdfuseError": "errors",
    "InputError": "errors",
    "Label": "outputs",
    "Limits": "limits",
    "Pool": "tasking.pool",
    "SettingsError": "errors",
    "StateError": "errors",
    "WorkerProfile": "outputs",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `crowdfuse --help` does not wait for numba.
    if name not in _HOMES:
        raise AttributeError(f"module 'crowdfuse' has no attribute {name!r}")
    return getattr(import_module(f"crowdfuse.{_HOMES[name]}"), name)
