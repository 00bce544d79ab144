"""What kind of task a question is, judged from all the answers to it."""

from collections import Counter
from dataclasses import dataclass, field

from crowdfuse_stream.formats.platforms.answers import Answer, Shape

_ENOUGH_TO_JUDGE = 10  # answers, before a task is taken for free text


@dataclass
class SeenTask:
    shapes: Counter[Shape] = field(default_factory=Counter)
    chosen: set[str] = field(default_factory=set)
    answered: int = 0
    several: bool = False
    vouched: bool = False  # the user or the platform says that it is categorical

    def see(self, answer: Answer, most: int) -> None:
        self.shapes[answer.shape] += 1
        self.answered += bool(answer.chosen)
        self.several |= len(answer.chosen) > 1
        self.vouched |= answer.offered is not None or answer.shape in ("survey", "multiple")
        if self.vouched or len(self.chosen) <= most:
            self.chosen.update(answer.chosen)

    def shape_of(self, answer: Answer, most: int) -> Shape:
        shape = answer.shape
        if shape == "empty":
            lists: list[Shape] = ["other", "survey", "multiple"]
            shape = max(lists, key=self.shapes.__getitem__)
        if shape == "choices":
            shape = "multiple" if self.several else "single"
        distinct = len(self.chosen)
        free_text = distinct > most or distinct > 0.8 * self.answered >= 0.8 * _ENOUGH_TO_JUDGE
        return "other" if not self.vouched and (free_text or not self.answered) else shape
