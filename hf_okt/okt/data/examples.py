"""Training examples as text, exactly as the collator builds them."""

from collections.abc import Iterator, Mapping
from typing import Any

from hf_okt.core.data.splits import shuffled
from hf_okt.core.models.backbone import BackboneSettings, load_tokenizer
from hf_okt.courses.course import Course
from hf_okt.courses.history import Histories
from hf_okt.okt.builder import cleaned
from hf_okt.okt.collator import DataCollatorForOKT
from hf_okt.okt.data.arguments import DataArguments
from hf_okt.okt.data.rows import describe, to_rows
from hf_okt.okt.data.splitting import kept_rows

LOSS_STARTS, LOSS_ENDS = "[LOSS>>", "<<LOSS]"


def shown_examples(
    course: Course, data: DataArguments, count: int, backbone: str | None, settings: Mapping[str, Any]
) -> Iterator[str]:
    """A seeded sample, in which submissions with code come first. `settings` are the prompt's."""
    course = cleaned(course, data)
    table = kept_rows(course, data)[0]
    has_code = table["code"].notna()
    names = [*shuffled(table["submission"][has_code], "show"), *table["submission"][~has_code]][:count]
    rows = table[table["student"].isin(table["student"][table["submission"].isin(names)])]
    problems = {name: describe(problem) for name, problem in course.problems.items()}
    histories = Histories({"train": to_rows(rows, problems, data.label_type, data.max_history)}, data.label_type)
    tokenizer = load_tokenizer(BackboneSettings(model_name_or_path=backbone) if backbone else BackboneSettings())
    collator = DataCollatorForOKT(tokenizer, histories, **settings)
    for name, example in zip(names, collator.examples({"submission": name} for name in names), strict=True):
        submission = histories.submissions[name]
        prompt = tokenizer.decode(example.prompt, clean_up_tokenization_spaces=False)
        # Decoded after its prompt, since some tokenizers drop the space that starts a text.
        whole = tokenizer.decode(example.prompt + example.answer, clean_up_tokenization_spaces=False)
        notes = [
            f"student {submission.student}, problem {submission.problem}",
            f"steps of history: {histories[name].length}",
            f"tokens: {len(example.prompt)} of prompt, {len(example.answer)} with loss",
            *([f"cut: {', '.join(sorted(example.cut))}"] if example.cut else []),
        ]
        answer = f"{LOSS_STARTS}{whole[len(prompt) :]}{LOSS_ENDS}" if example.answer else ""
        yield f"===== {name} ({'; '.join(notes)})\n{prompt}{answer}"
