"""Find the comments of a program, and the lines that its student wrote."""

from functools import cache

import numpy as np
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, String
from pygments.util import ClassNotFound


@cache
def lexer_for(language: str | None) -> Lexer | None:
    try:
        return get_lexer_by_name(language or "")
    except ClassNotFound:
        return None


def comment_mask(code: str, language: str | None) -> np.ndarray:
    """Which characters are in a comment or docstring. None is, in a language that Pygments does not know."""
    mask = np.zeros(len(code), bool)
    if lexer := lexer_for(language):
        # Some lexers end a comment only at a newline.
        for start, kind, text in lexer.get_tokens_unprocessed(code + "\n"):
            if (kind in Comment and kind not in (Comment.Preproc, Comment.PreprocFile)) or kind in String.Doc:
                mask[start : start + len(text.rstrip("\n"))] = True
    return mask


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
