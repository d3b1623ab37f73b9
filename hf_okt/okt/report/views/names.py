"""What the page calls students, problems and moments."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime

from hf_okt.courses.privacy.roster import Person
from hf_okt.okt.report.class_data import ClassData

_HEADING_CHARACTERS = 26


class Names:
    def __init__(self, data: ClassData, people: Collection[Person] = ()) -> None:
        so_far = data.so_far
        self._has_clock = so_far.has_clock
        listed = {each: person.name for person in people if person.name for each in (person.id, *person.ids)}
        self.given: Mapping[str, str] = data.course.student_names
        """The students' names that the data has."""
        self.students = _distinct([*so_far.students, *(person.id for person in people)], {**listed, **self.given})
        self.problems = _distinct([*so_far.order, *data.coming], data.course.problem_names)
        self.headings = _shortened(self.problems)
        """For the head of a narrow column."""
        if so_far.has_clock:
            day = datetime.fromtimestamp(so_far.now, UTC)
            self.moment = f"work until {day:%A} {day.day} {day:%B %Y}"
        else:
            self.moment = f"work up to {self.problems[so_far.reached[-1]]}" if so_far.reached else "all work so far"

    def in_order(self, students: Iterable[str]) -> list[str]:
        return sorted(students, key=lambda student: self.students[student].casefold())

    def when(self, time: float) -> str:
        """Nothing where times are only an order."""
        if not self._has_clock:
            return ""
        moment = datetime.fromtimestamp(time, UTC)
        return f"{moment.day} {moment:%b, %H:%M}"


def _distinct(ids: Iterable[str], names: Mapping[str, str]) -> dict[str, str]:
    labels = {each: names.get(each) or each for each in ids}
    uses = Counter(labels.values())
    return {each: label if uses[label] == 1 or label == each else f"{label} ({each})" for each, label in labels.items()}


def _shortened(labels: Mapping[str, str]) -> dict[str, str]:
    """Long labels lose their middle. Those that would then be alike stay whole."""
    half = _HEADING_CHARACTERS // 2
    short = {
        each: label if len(label) <= _HEADING_CHARACTERS else f"{label[: half - 1]}…{label[-half:]}"
        for each, label in labels.items()
    }
    uses = Counter(short.values())
    return {each: label if uses[label] == 1 else labels[each] for each, label in short.items()}
