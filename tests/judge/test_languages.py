import pytest

from hf_okt.core.errors import UserError
from hf_okt.judge.languages import load_languages


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("ruby: [", "cannot be read"),
        ("- ruby", "each language's name"),
        ("ruby: {run: [ruby]}", "ruby needs `files`"),
        ("python: {run: python3 main.py}", "`run` to be a list of words"),
        ("python: {runs: [python3]}", "unknown key 'runs'"),
        ("python: {files: {../main.py: x}}", "relative file names"),
        ("python: {files: {main.py: '{{ source }}'}}", "faulty template"),
        ("python: {function: {run: []}}", "python: function needs `run`"),
        ("python: {mounts: [/]}", "`mounts`"),
        ("java: {name_pattern: class}", "one group"),
        ("a: {extends: b}\nb: {extends: a}", "circle"),
    ],
)
def test_a_faulty_file_is_refused_by_name_and_key(tmp_path, text, words):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(UserError, match=rf"mine\.yaml.*{words}"):
        load_languages(str(tmp_path / "mine.yaml"))


def test_a_users_keys_lie_over_the_built_in_ones(tmp_path):
    (tmp_path / "mine.yaml").write_text("C: {run: [./other]}")
    built_in, changed = load_languages(None), load_languages(str(tmp_path / "mine.yaml"))
    assert changed["c"].run == changed["c90"].run == changed["c"].function.run == ["./other"]
    assert changed["c"].compile == built_in["c"].compile


def test_only_a_plain_word_of_a_students_becomes_a_file_name(tmp_path):
    (tmp_path / "mine.yaml").write_text("java: {name_pattern: 'class (\\S+)'}")
    java = load_languages(str(tmp_path / "mine.yaml"))["java"]
    assert "Lab1.java" in java.sources("class Lab1 {}", None, [])
    assert "Main.java" in java.sources("class ../Lab1 {}", None, [])


@pytest.mark.parametrize(
    "code",
    [
        "/*\npublic class Old {}\n*/ public class Lab {}",
        'class Helper { String s = "}";\n public class Node {} }\npublic final class Lab {}',
        "import java.util.*; public enum Lab {}",
    ],
)
def test_a_java_file_is_named_after_its_public_top_level_type(code):
    assert load_languages(None)["java"].name_in(code) == "Lab"


def test_a_users_own_javascript_takes_nothing_from_the_built_in_one(tmp_path):
    (tmp_path / "mine.yaml").write_text('javascript: {files: {main.js: "{{ code }}"}, run: [node, main.js]}')
    own = load_languages(str(tmp_path / "mine.yaml"))["javascript"]
    assert (own.compile, own.function) == ((), None)


def test_a_changed_command_is_not_taken_for_the_built_in_one(tmp_path):
    (tmp_path / "mine.yaml").write_text("python: {run: [pypy3, solution.py]}\nc: {environment: {A: b}}")
    changed = load_languages(str(tmp_path / "mine.yaml"))
    assert (changed["python"].built_in_compiler, changed["c"].built_in_compiler) == (None, "gcc")
