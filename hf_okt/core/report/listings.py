"""Programs as lines of HTML: alone, side by side with their differences marked, or as the edit from one to another."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import TextLexer, get_lexer_by_name
from pygments.util import ClassNotFound

# Neither highlighting nor comparing takes linear time on every text.
MAX_LINES = 300
MAX_LINE_CHARACTERS = 300
MAX_CHANGED_LINES = 80
_CONTEXT_LINES = 2
_PIECE = re.compile(r"\w+|\W")
_FORMATTER = HtmlFormatter(nowrap=True, style="default", classprefix="t-")


class Line(NamedTuple):
    number: int | None
    """None for a gap that keeps two listings level."""
    html: Markup
    differs: bool = False


class EditedLine(NamedTuple):
    number: int | None
    """In the later program. None for a line that was removed, and where lines are left out."""
    html: Markup
    sign: str = ""


def listing_of(code: str, language: str | None, marked: Collection[int] = ()) -> list[Line]:
    return [line._replace(differs=line.number in marked) for line in _highlighted(_lines(code), language)]


def changes(before: str | None, after: str) -> list[EditedLine]:
    """The lines that were removed and added, among their neighbours. With nothing `before`, the program as it is."""
    new = [line.rstrip() for line in _lines(after)]
    if before is None:
        return _cut([EditedLine(number, escape(line)) for number, line in enumerate(new, 1)])
    old = [line.rstrip() for line in _lines(before)]
    lines: list[EditedLine] = []
    for group in SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(_CONTEXT_LINES):
        if lines:
            lines.append(EditedLine(None, Markup("⋯")))
        for tag, start, end, new_start, new_end in group:
            removed, added = old[start:end], new[new_start:new_end]
            if tag == "equal":
                lines += [EditedLine(number, escape(line)) for number, line in enumerate(added, new_start + 1)]
                continue
            lines += [EditedLine(None, html, "\N{MINUS SIGN}") for html in _marked(removed, added)]
            lines += [EditedLine(n, html, "+") for n, html in enumerate(_marked(added, removed), new_start + 1)]
    return _cut(lines)


def side_by_side(left: str, right: str, language: str | None) -> tuple[list[Line], list[Line]]:
    """Two listings of one length, in which equal lines are level."""
    texts = _lines(left), _lines(right)
    lefts, rights = (_highlighted(lines, language) for lines in texts)
    bare_left, bare_right = ([line.rstrip() for line in lines] for lines in texts)
    matcher = SequenceMatcher(None, bare_left, bare_right, autojunk=False)
    gap = Line(None, Markup())
    pairs = [
        [line._replace(differs=tag != "equal" and line is not gap) for line in pair]
        for tag, start, end, right_start, right_end in matcher.get_opcodes()
        for pair in zip_longest(lefts[start:end], rights[right_start:right_end], fillvalue=gap)
    ]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def code_styles() -> str:
    return "\n".join(_FORMATTER.get_token_style_defs(".listing"))


def _marked(lines: list[str], others: list[str]) -> list[Markup]:
    """Where lines were replaced one for one, the part of each that changed is marked."""
    if len(lines) != len(others):
        return list(map(escape, lines))
    marked = []
    for own, other in zip(map(_PIECE.findall, lines), map(_PIECE.findall, others), strict=True):
        start = _shared_start(own, other)
        end = len(own) - _shared_start(own[start:][::-1], other[start:][::-1])
        parts = map("".join, (own[:start], own[start:end], own[end:]))
        marked.append(Markup("{}<mark>{}</mark>{}").format(*parts))
    return marked


def _shared_start(first: list[str], second: list[str]) -> int:
    differences = (position for position, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1])
    return next(differences, min(len(first), len(second)))


def _cut(lines: list[EditedLine]) -> list[EditedLine]:
    if len(lines) <= MAX_CHANGED_LINES:
        return lines
    return [*lines[:MAX_CHANGED_LINES], EditedLine(None, escape(f"[{len(lines) - MAX_CHANGED_LINES:,} more lines]"))]


def _lines(code: str) -> list[str]:
    lines = code.replace("\r\n", "\n").replace("\r", "\n").rstrip().split("\n")
    shown = [line if len(line) <= MAX_LINE_CHARACTERS else f"{line[:MAX_LINE_CHARACTERS]} [cut]" for line in lines]
    return shown if len(lines) <= MAX_LINES else [*shown[:MAX_LINES], f"[{len(lines) - MAX_LINES:,} more lines]"]


def _highlighted(lines: list[str], language: str | None) -> list[Line]:
    # The formatter escapes the text, and closes its tags at the end of each line.
    html = highlight("\n".join(lines) + "\n", _lexer(language), _FORMATTER).split("\n")[: len(lines)]
    return [Line(number, Markup(line)) for number, line in enumerate(html, 1)]


@cache
def _lexer(language: str | None) -> Lexer:
    try:
        return get_lexer_by_name(language or "", stripnl=False)
    except ClassNotFound:
        return TextLexer(stripnl=False)
