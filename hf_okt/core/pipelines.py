"""What the tasks' pipelines share."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from hf_okt.core.errors import UserError

ONE_AT_A_TIME = threading.Lock()
"""Tokenizers, the hooks of a backbone and torch's seed are not made for several threads."""
Texts: TypeAlias = str | Sequence[str | Mapping[str, Any]]


def answer_texts(given: Texts, answer: Callable[[list[str]], list[dict[str, Any]]]) -> Any:
    """One answer for a text, and a list for a list of texts or of `{"text": ...}`."""
    is_batch = isinstance(given, Sequence) and not isinstance(given, str)
    texts: list[Any] = [
        each.get("text") if isinstance(each, Mapping) else each for each in (given if is_batch else [given])
    ]
    if not all(isinstance(text, str) for text in texts):
        raise UserError('Give a text, or a list of texts or of {"text": ...}.')
    with ONE_AT_A_TIME:
        answers = answer(texts)
    return answers if is_batch else answers[0]
