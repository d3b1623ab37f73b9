from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_okt.core.errors import UserError
from hf_okt.core.tables.yaml_documents import read_yaml

quick = settings(derandomize=True, database=None, deadline=None, max_examples=50)
texts = st.text("a0:-.\n é", max_size=6)


@quick
@given(
    st.dictionaries(
        texts, st.recursive(texts, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=6)
    )
)
def test_what_was_written_is_read(document):
    assert read_yaml(yaml.safe_dump(document, explicit_start=True, explicit_end=True), "f.yml") == document


@quick
@given(
    st.lists(st.sampled_from([*"[]{}:,\n \0", "a", "- ", "&a ", "*a", "? ", "--- ", "!!x "]), max_size=10).map("".join)
)
def test_a_damaged_file_gives_a_value_or_a_message(text):
    with suppress(UserError):
        assert isinstance(read_yaml(text, "f.yml"), dict | list | str | None)


def test_tags_build_nothing_and_aliases_repeat_a_value():
    text = "a: &one !!python/object/apply:builtins.len [007]\nb: *one\n"
    assert read_yaml(text, "f.yml") == {"a": ["007"], "b": ["007"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[" * 33 + "]" * 33, "nest over 32"),
        pytest.param("[" * 100_000, "nest", id="deep"),
        ("a0: &0 x\n" + "".join(f"a{n + 1}: &{n + 1} [*{n}, *{n}]\n" for n in range(30)), "repeat too much"),
        ("a: &a [*a]", "stands for nothing"),
        ("a: 1\na: 2", "occurs twice"),
        ("a: 'cut", "line 1.*cut off"),
    ],
)
def test_a_faulty_file_is_refused(text, message):
    with pytest.raises(UserError, match=rf"f\.yml.*{message}"):
        read_yaml(text, "f.yml")
