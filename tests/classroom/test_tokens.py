import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_okt.classroom.tokens import tokens_of


@pytest.mark.parametrize(
    ("language", "code", "texts"),
    [
        ("c", "#include <a>\nx++; // y\n/* z */", "# include < a > x ++ ;"),
        ("python", 'x // 2  # y\n"""z"""', "x // 2"),
        ("ocaml", "(* y *) let x' : 'a list", "let x' : ' a list"),
        ("haskell", "x {- y -} -- z", "x"),
        ("php", "$x // y", "$ x"),
        ("no such language", "x # y", "x"),
        (None, 'f("// %d\\n")', 'f ( " / /   %d \\n " )'),
    ],
)
def test_comments_are_those_of_the_language(language, code, texts):
    assert " ".join(tokens_of(code, language).texts) == texts


def test_renaming_variables_changes_no_shape_and_calling_another_function_does():
    first, renamed, other = (tokens_of(code, "python").letters for code in ("sum = f(a)", "b = f(c)", "b = g(c)"))
    assert first == renamed != other


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("ab1 \n\t\"'\\#/*(:\ud800é"), st.sampled_from(["c", "python", "ocaml", None]))
def test_any_text_gives_tokens_in_the_order_of_its_lines(code, language):
    tokens = tokens_of(code, language)
    assert len(tokens.texts) == len(tokens.shapes) == len(tokens.lines) == len(tokens.letters)
    assert tokens.lines == sorted(tokens.lines)
    assert all(text in code.split("\n")[line - 1] for text, line in zip(tokens.texts, tokens.lines, strict=True))
