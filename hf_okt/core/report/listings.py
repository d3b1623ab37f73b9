"""Programs as highlighted lines of HTML, alone or side by side with their differences marked."""

from difflib import SequenceMatcher
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import TextLexer, get_lexer_by_name
from pygments.util import ClassNotFound

# Neither highlighting nor comparing takes linear time on every text.
MAX_LINES = 300
MAX_LINE_CHARACTERS = 300
_FORMATTER = HtmlFormatter(nowrap=True, style="default", classprefix="t-")


class Line(NamedTuple):
    number: int | None
    """None for a gap that keeps two listings level."""
    html: Markup
    differs: bool = False


def listing_of(code: str, language: str | None) -> list[Line]:
    return _highlighted(_lines(code), language)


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
