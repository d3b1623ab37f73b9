"""Users' Markdown as HTML. Any HTML within it stays text."""

from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup, escape


def _image_as_text(_: Any, tokens: Any, position: int, *__: Any) -> str:
    """The page loads no other file."""
    return str(escape(f"[picture: {tokens[position].content}]"))


# Line ends are kept, since a statement in plain text lays out its examples with them.
_MARKDOWN = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")
_MARKDOWN.add_render_rule("image", _image_as_text)
_CODE_SPANS = MarkdownIt("zero").enable("backticks")


def markdown(text: str) -> Markup:
    return Markup(_MARKDOWN.render(text))


def with_code_spans(text: str) -> Markup:
    """A line in which only backticks have a meaning."""
    return Markup(_CODE_SPANS.renderInline(text))
