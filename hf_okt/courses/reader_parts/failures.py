"""Tell the kind of a program's failure, for the column `error`, from what a grader wrote."""

import re

from hf_okt.courses.course import MAX_CHARACTERS

COMPILE, TIMEOUT, MEMORY, OUTPUT_LIMIT, RUNTIME = "compile", "timeout", "memory", "output_limit", "runtime"
PRESENTATION = "presentation"
"""The output is right but for its white space."""

_PHRASES = {
    COMPILE: r"compil(e|er|ation)[ _-](time )?(error|failed)|failed to compile|syntax ?error|(indentation|tab)error",
    TIMEOUT: r"time[ _-]limit[ _-]exceeded|timed out|(program|test) timeout",
    MEMORY: r"memory[ _-]limit[ _-]exceeded",
    OUTPUT_LIMIT: r"output[ _-]limit[ _-]exceeded|output too large|excessive output",
}
_PATTERNS = {kind: re.compile(phrases, re.IGNORECASE) for kind, phrases in _PHRASES.items()}
_SIGNAL = re.compile(r"\bSIG(SEGV|FPE|ABRT|BUS|ILL)\b")
_EXCEPTION = re.compile(r"\b[A-Z][A-Za-z]{1,60}(?:Error|Exception)\b")
_FAILED_CHECKS = ("AssertionError", "AssertionFailedError")
_CRASH = re.compile(r"run[ _-]?(time[ _-])?error|segmentation fault|(by|due to) (signal|\")|non-zero status", re.I)
_ABBREVIATIONS = {"ce": COMPILE, "tle": TIMEOUT, "mle": MEMORY, "ole": OUTPUT_LIMIT, "re": RUNTIME, "rte": RUNTIME}
_ABBREVIATIONS |= {"timeout": TIMEOUT, "error": RUNTIME, "pe": PRESENTATION}


def error_in(text: object) -> str | None:
    """A kind of ours, an exception's type or a signal's name. None for a program that merely gave a wrong answer."""
    if not isinstance(text, str):
        return None
    # A traceback names its exception last.
    most = MAX_CHARACTERS["message"]
    text = text if len(text) <= 2 * most else f"{text[:most]}\n{text[-most:]}"
    if kind := next((kind for kind, pattern in _PATTERNS.items() if pattern.search(text)), None):
        return kind
    if signal := _SIGNAL.search(text):
        return signal[0]
    if raised := _EXCEPTION.findall(text):
        return None if raised[-1] in _FAILED_CHECKS else raised[-1]
    if _CRASH.search(text):
        return RUNTIME
    word = text.strip().lower()
    return PRESENTATION if word.replace("_", " ") == "presentation error" else _ABBREVIATIONS.get(word)
