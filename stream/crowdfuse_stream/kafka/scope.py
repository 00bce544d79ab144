"""A set of tasks that ends together, however deep in a library they were started."""

import asyncio
from collections.abc import Coroutine
from contextvars import Context, ContextVar, copy_context
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_current: ContextVar["Scope | None"] = ContextVar("scope", default=None)


class Scope:
    """Faust and aiokafka wait for the broker as they stop, so a lost session is cancelled."""

    def __init__(self) -> None:
        self.ended: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._context = copy_context()
        self._context.run(_current.set, self)
        asyncio.get_running_loop().set_task_factory(_create_task)

    def spawn(self, work: Coroutine[Any, Any, _Result]) -> "asyncio.Task[_Result]":
        return asyncio.create_task(work, context=self._context.copy())

    def supervise(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        """Spawns work whose failure ends the scope."""

        def check(task: "asyncio.Task[None]") -> None:
            if not task.cancelled() and (error := task.exception()):
                self.end(error)

        task = self.spawn(work)
        task.add_done_callback(check)
        return task

    def end(self, cause: BaseException) -> None:
        """Keeps the first cause. Whoever waits for `ended` then cancels the tasks."""
        if not self.ended.done():
            self.ended.set_result(cause)

    async def cancel(self) -> None:
        for _ in range(100):  # some tasks catch the first cancellations
            if not self._tasks:
                return
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks, timeout=0.02)

    def adopt(self, task: "asyncio.Task[Any]") -> None:
        self._tasks.add(task)
        task.add_done_callback(self._forget)

    def _forget(self, task: "asyncio.Task[Any]") -> None:
        self._tasks.discard(task)
        if not task.cancelled():
            task.exception()  # whoever cares has awaited it; this keeps asyncio from logging it


def _create_task(loop: asyncio.AbstractEventLoop, work: Any, **options: Any) -> "asyncio.Task[Any]":
    task: asyncio.Task[Any] = asyncio.Task(work, loop=loop, **options)
    context: Context | None = options.get("context")
    scope = _current.get() if context is None else context.get(_current)
    if scope is not None:
        scope.adopt(task)
    return task
