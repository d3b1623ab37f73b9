"""`hf-okt inspect kt`: what was understood of a log, and what was skipped."""

from collections.abc import Sequence

from hf_okt.core.arguments import parse_arguments
from hf_okt.core.data.raw_data import InspectionArguments, show_reading
from hf_okt.kt.arguments import DataArguments
from hf_okt.kt.data.interactions import interactions_of, merged
from hf_okt.kt.data.reading import read_log


def main(argv: Sequence[str]) -> None:
    data, arguments = parse_arguments("hf-okt inspect kt", [DataArguments, InspectionArguments], argv)
    reading = read_log(data)
    logs = [merged(interactions_of(row)) for row in reading.rows.to_dict("records")]
    every = [each for log in logs for each in log]
    lengths = {
        "interactions of a student": list(map(len, logs)),
        "skills of a question": [len(e.skills) for e in every],
    }
    counts = {
        "skills": len({skill for each in every for skill in each.skills}),
        "questions with an id": len({each.question for each in every} - {None}),
        "rows that repeat a question for another skill, and are joined to it": reading.counts["interactions"]
        - len(every),
        "interactions that are tied with the one before": sum(each.tied for each in every),
        f"students with fewer than {data.min_length} interactions (--min_length)": sum(
            len(log) < data.min_length for log in logs
        ),
    }
    more = [f"{count:>10,}  {name}" for name, count in counts.items()]
    show_reading(reading, arguments, lengths, [*more, f"{sum(e.correct for e in every) / len(every):>10.1%}  correct"])
