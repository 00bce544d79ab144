"""The bodies that the API answers with. The OpenAPI document is made from these."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from crowdfuse.features.step import FeatureGain
from crowdfuse.outputs import Alert, Label, Status, WorkerProfile
from crowdfuse.settings import Settings
from crowdfuse.tasking.suggestions import Suggestion
from crowdfuse_stream.wire import Rejected

Next = Annotated[str | None, Meta(description="Give it as `after` for more; null at the end.")]


class Fault(Struct, gc=False):
    """A record that was not applied, by its place among the body's records, from 0."""

    index: int
    code: str
    reason: str


class Receipt(Struct, omit_defaults=True):
    """`labels` are those of the items that were touched, and come only with `wait=true`."""

    accepted: int
    rejected: list[Fault]
    labels: list[Label] | None = None


class Problem(Struct, omit_defaults=True):
    """`code` is for programs; `error` names the cause and the remedy."""

    code: str
    error: str
    rejected: list[Fault] = []


class Health(Struct):
    status: Literal["ok", "ready"]


class Totals(Struct):
    """`counts` has the responses counted, and those left out by cause. `answered` counts the
    items that have a response or are not open. `retires` says whether retirement is on.
    """

    model: str
    classes: list[str]
    counts: dict[str, int]
    items: dict[Status, int]
    answered: int
    retires: bool
    workers: int
    version: int


class Question(Struct):
    """`totals` is null unless it is running. `reason` says why it is halted."""

    question: str
    state: Literal["running", "recovering", "halted"]
    reason: str | None
    owner: str | None
    lag_records: int
    records_per_second: float
    totals: Totals | None


class Questions(Struct):
    questions: list[Question]
    next: Next


class Spread(Struct):
    """Items by label, and by the label's probability in equal steps from 0 to 1."""

    labels: dict[str, int]
    confidence: list[int]


class Throughput(Struct):
    """Input records a second over each of the last periods, oldest first."""

    period_seconds: float
    rates: list[float]


class Overview(Struct):
    question: str
    totals: Totals
    spread: Spread
    throughput: Throughput
    warnings: dict[str, str]  # by kind


class CurrentSettings(Struct):
    revision: int
    settings: Settings


class Items(Struct):
    items: list[Label]
    next: Next


class Workers(Struct):
    workers: list[WorkerProfile]
    next: Next


class Alerts(Struct):
    alerts: list[Alert]


class Suggestions(Struct):
    suggestions: list[Suggestion]


class Features(Struct):
    features: list[FeatureGain]


class Rejections(Struct):
    rejected: list[Rejected]
