import pytest

from hf_okt.courses.privacy.comments import own_mask


@pytest.mark.parametrize(
    ("language", "starter", "code", "own"),
    [
        ("c", None, '#include <a.h>\n/* Ann\nLee */\nf("//"); // x', '#include <a.h>\nf("//"); '),
        ("python", "def f():\n    pass", 'def f():  # Ann\n    """Lee"""\n    return "#"\n', '    return "#"\n'),
        ("java", "class A {\n}", "class A {\n  // Ann\n  int x;\n}\n", "  int x;\n"),
        ("no such language", "a", "a\n# b\n", "# b\n"),
    ],
)
def test_own_code_is_what_is_neither_comment_nor_starter(language, starter, code, own):
    assert "".join(c for c, kept in zip(code, own_mask(code, language, starter), strict=True) if kept) == own
