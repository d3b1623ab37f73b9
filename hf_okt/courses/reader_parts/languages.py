"""The programming language of a file, by its suffix."""

from functools import cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from pygments.lexers import find_lexer_class_for_filename, get_all_lexers
from pygments.token import Comment

NOTEBOOK = ".ipynb"
# The languages that courses usually teach: a comment in each, and its suffixes. Headers belong to no one language.
_USUAL = {
    "c": ("// {}", ".c"),
    "c#": ("// {}", ".cs"),
    "c++": ("// {}", ".cpp", ".cc", ".cxx", ".hpp"),
    "dart": ("// {}", ".dart"),
    "go": ("// {}", ".go"),
    "haskell": ("-- {}", ".hs"),
    "java": ("// {}", ".java"),
    "javascript": ("// {}", ".js"),
    "julia": ("# {}", ".jl"),
    "kotlin": ("// {}", ".kt"),
    "matlab": ("% {}", ".m"),
    "ocaml": ("(* {} *)", ".ml", ".mli"),
    "python": ("# {}", ".py"),
    "r": ("# {}", ".r"),
    "racket": ("; {}", ".rkt"),
    "ruby": ("# {}", ".rb"),
    "rust": ("// {}", ".rs"),
    "scala": ("// {}", ".scala"),
    "scheme": ("; {}", ".scm"),
    "sql": ("-- {}", ".sql"),
    "swift": ("// {}", ".swift"),
    "typescript": ("// {}", ".ts"),
    "": ("// {}", ".h"),
}
LANGUAGES = frozenset(filter(None, _USUAL))
_COMMENTS = ("// {}", "# {}", "-- {}", "; {}", "% {}", "! {}", "' {}", "(* {} *)", "/* {} */")
# Pygments' modules for documents, data and build files.
_NO_PROGRAMS = (
    "configs console css data diff hexdump html installers json5 make markup special templates textedit textfmts typst"
)


class Kind(NamedTuple):
    language: str
    comment: str
    is_usual: bool = True


UNKNOWN = Kind("", "# {}", False)
_KINDS = {suffix: Kind(language, comment) for language, (comment, *suffixes) in _USUAL.items() for suffix in suffixes}
_KINDS[NOTEBOOK] = Kind("", "# {}")


def suffix_of(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def kind_of(name: str) -> Kind:
    suffix = suffix_of(name)
    return _KINDS.get(suffix) or (_lexed_kind(suffix) if f"*{suffix}" in _lexed_patterns() else UNKNOWN)


@cache
def _lexed_patterns() -> set[str]:
    return {pattern for _, _, patterns, _ in get_all_lexers(plugins=False) for pattern in patterns} - {"*"}


@cache
def _lexed_kind(suffix: str) -> Kind:
    lexer: Any = find_lexer_class_for_filename(f"file{suffix}")
    if not lexer or not lexer.aliases or lexer.__module__.rpartition(".")[2] in _NO_PROGRAMS.split():
        return UNKNOWN

    def is_comment(line: str) -> bool:
        return all(token in Comment or text.isspace() for token, text in lexer().get_tokens(line))

    comment = next((form for form in _COMMENTS if is_comment(form.format("File: a"))), UNKNOWN.comment)
    return Kind(lexer.aliases[0], comment, False)
