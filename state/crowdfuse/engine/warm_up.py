"""Compiles the kernels, or loads them from numba's cache, before real work has to wait."""

from collections.abc import Callable
from typing import Any

from numba.core import event

from crowdfuse.engine.calibration import FEWEST_GOLD
from crowdfuse.engine.question import Engine
from crowdfuse.inputs import Gold, Input, Item, Reopen, Response, Retract
from crowdfuse.settings import DEFAULT_MODEL, make_settings
from crowdfuse.tasking.suggestions import suggest_workers

ITEMS = 160


def warm_up(
    model: str = DEFAULT_MODEL, on_compile: Callable[[], None] = lambda: None, serving: bool = True
) -> None:
    """`on_compile` is called once, first, if anything has to be compiled.

    Without `serving`, what only requests and features need is left until its first use.
    """
    with event.install_listener("numba:compile", _FirstCompile(on_compile)):
        engine = Engine("warm-up", make_settings({"classes": ["a", "b"], "model": model}))
        engine.apply(_rehearsal())
        if serving:
            engine.apply([Item(str(n), {"feature": n % 2}) for n in range(ITEMS + 1)])
        engine.sweep()
        if serving:
            engine.explain("1")
            engine.suggest("x")
            suggest_workers(engine.store, "1")
            engine.trajectory("x")


def _rehearsal() -> list[Input]:
    """Classes in runs, gold, corrections, and a worker that turns, so that an alert is raised."""
    inputs: list[Input] = []
    for n in range(ITEMS):
        right, wrong = ("a", "b") if n // 4 % 2 else ("b", "a")
        inputs += [Response(str(n), worker, right) for worker in "xyz"]
        inputs.append(Response(str(n), "turning", right if n < ITEMS // 2 else wrong))
        if n < FEWEST_GOLD:
            inputs.append(Gold(str(n), right))
    return [*inputs, Retract("0", "x"), Reopen("0")]


class _FirstCompile(event.Listener):  # type: ignore[misc]
    def __init__(self, announce: Callable[[], None]) -> None:
        self._waiting = [announce]

    def on_start(self, _: Any) -> None:
        if self._waiting:
            self._waiting.pop()()

    def on_end(self, _: Any) -> None:
        pass
