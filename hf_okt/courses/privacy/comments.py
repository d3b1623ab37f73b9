"""Find the comments and strings of a program, and the lines that its student wrote."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Punctuation, String
from pygments.util import ClassNotFound

CODE, STRING, COMMENT, DOCSTRING = range(4)

_TELLING_START = 12
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*define\b(?:\\\n|.)*", re.MULTILINE)
_INCLUDE = re.compile(r"^([ \t]*#[ \t]*)include", re.MULTILINE)
_QUOTED = re.compile(r'"(?:\\.|[^"\\\n])*+"?')
_REST_OF_LINE = re.compile(r"[ \t]*(#.*)?$", re.MULTILINE)
_GAP = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+(?P<indent>[ \t]*)")


@cache
def lexer_for(language: str | None) -> Lexer | None:
    try:
        return get_lexer_by_name(language or "")
    except ClassNotFound:
        return None


def zones_of(code: str, language: str | None) -> np.ndarray:
    """For each character: CODE, STRING, COMMENT or DOCSTRING. All is code in a language that Pygments does not know."""
    zones = np.full(len(code), CODE, np.int8)
    if not (lexer := lexer_for(language)):
        return zones
    # Pygments sees no strings in a #define, and so takes the slashes of a URL there for a comment.
    plain = _DIRECTIVE.sub(lambda line: _QUOTED.sub(lambda text: text[0].replace("/", "_"), line[0]), code)
    # It also takes the rest of the line after an #include, and no more, for a comment.
    for start, end, zone in _spans(_INCLUDE.sub(r"\1INCLUDE", plain), lexer):
        zones[start:end] = zone
    return zones


def _spans(code: str, lexer: Lexer) -> Iterator[tuple[int, int, int]]:
    tokens = list(lexer.get_tokens_unprocessed(code + "\n"))  # Some lexers end a comment only at a newline.
    depths = list(accumulate(_opened(text) if kind in Punctuation else 0 for _, kind, text in tokens))
    affix, previous = 0, ""
    for (start, kind, text), depth in zip(tokens, depths, strict=True):
        bracketed = depth > 0 and depths[-1] == 0  # A bracket left open must not hide every later docstring.
        end = start + len(text.rstrip("\n"))
        if kind in (Comment.Preproc, Comment.PreprocFile):
            yield from ((*quoted.span(), STRING) for quoted in _QUOTED.finditer(code, start, end))
        elif kind in Comment or (kind in String.Doc and text[:1] not in "\"'"):
            yield start, end, COMMENT
        # Pygments calls any triple-quoted string at the start of a line a docstring, even an argument.
        elif kind in String.Doc and not bracketed and previous != "\\" and _REST_OF_LINE.match(code, end):
            yield start - affix, end, DOCSTRING
        elif kind in String:
            yield start, end, STRING
        affix = len(text) if kind in String.Affix else 0
        previous = previous if affix else text.strip()[-1:] or previous


def _opened(punctuation: str) -> int:
    return sum(map(punctuation.count, "([{")) - sum(map(punctuation.count, ")]}"))


def comment_mask(code: str, language: str | None) -> np.ndarray:
    """Which characters are in a comment or docstring."""
    return zones_of(code, language) >= COMMENT


def without_comments(code: str, language: str | None) -> str:
    """The same program without comments and docstrings, and without the lines that held nothing else."""
    zones = zones_of(code, language)
    edges = np.flatnonzero(np.diff(zones >= COMMENT, prepend=False, append=False)).tolist()
    kept: list[str] = []
    line = ""  # What is kept so far of the current line.
    position = 0
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        whole, newline, rest = code[position:start].rpartition("\n")
        if newline:
            kept.append(f"{line}{whole}\n")
            line = ""
        line += rest
        position = end
        if zones[start] == DOCSTRING and _is_last_of_its_block(code, end, line):
            line += "pass"
            continue
        while code[position : position + 1] in (" ", "\t"):
            position += 1
        if code[position : position + 1] not in ("\n", ""):
            line += " " if line[-1:].strip() else ""  # A comment also parts two words.
        elif line.strip():
            line = line.rstrip(" \t")
        else:
            line, position = "", position + 1
    return "".join([*kept, line, code[position:]])


def without_quoted_comments(message: str, code: str | None, language: str | None) -> str | None:
    """A compiler's or a test's message, less the program's comments. Without the program they cannot be told."""
    if code is None:
        return None
    commented = comment_mask(code, language)
    comments = "".join(character if kept else "\n" for character, kept in zip(code, commented, strict=True))
    # A message may cut a long line short, so all that follows a comment's first characters goes.
    starts = {line.strip()[:_TELLING_START] for line in comments.splitlines() if re.search(r"\w", line)}
    for start in sorted(starts):
        whole_word = r"(?<!\w)" if start[0].isalnum() else ""
        message = re.sub(f"{whole_word}{re.escape(start)}.*", "", message)
    return message.strip() or None


def _is_last_of_its_block(code: str, end: int, indent: str) -> bool:
    gap: Any = _GAP.match(code, end)
    following = code[gap.end() : gap.end() + 1]
    return bool(indent) and (following in ("", "#") or len(gap["indent"]) < len(indent))


def own_mask(code: str, language: str | None, starter: str | None) -> np.ndarray:
    """Which characters are the student's own code: not in a comment, a line of comments, or a line of the starter."""
    own = ~comment_mask(code, language)
    given = {line.strip() for line in (starter or "").splitlines()} - {""}
    start = 0
    for line in code.splitlines(keepends=True):
        span = slice(start, start + len(line))
        rest = "".join(character for character, kept in zip(line, own[span], strict=True) if kept).strip()
        if line.strip() in given or rest in given or (not rest and not own[span].all()):
            own[span] = False
        start = span.stop
    return own
