import json

import pytest

from hf_okt.judge import comparison
from hf_okt.judge.comparison import matches
from hf_okt.judge.harness import parse_harness

VALUE = {"function": "f"}


@pytest.mark.parametrize(
    ("harness", "expected", "right", "wrong"),
    [
        ({}, "a b\r\nc\r\n", "a b  \nc\n\n", "a  b\nc\n"),
        ({}, "a\nb\n", "a\nb", "\na\nb"),
        ({"compare": "exact"}, "a\n", "a\n", "a"),
        ({"compare": "tokens"}, "mean 0.3", " mean\n0.30000000004", "mean 0.31"),
        ({"compare": "tokens"}, "nan 1000000001", "nan  1000000001", "nan 1000000002"),
        ({"compare": "tokens", "tolerance": 0.1}, "0.3", "0.31", "0.5"),
        ({"pattern": r"is (\d+)"}, "Number? It is 4.", "is 4", "It is 5."),
        ({"pattern": r"is (\d+)"}, "Invalid input", "Invalid input", ""),
        ({"pattern": r"\d+"}, "1 2", "1, 2", "1"),
        (VALUE, "{1, 2}", "{2, 1}", "{1}"),
        (VALUE, '[{"a":1,"b":2}]', "[{'b': 2, 'a': 1}]", "[{'a': 1}]"),
        (VALUE, "{'a': 1, 'b': 0.3}", "{'b': 0.30000000004, 'a': 1}", "{'a': 1}"),
        (VALUE, "(1, 2)", "(1,2)", "[1, 2]"),
        (VALUE, "'12'", '"12"', "12"),
        (VALUE, "true", "True", "'true'"),
        (VALUE, "new int[] {1, 2}", "[1,2,]", "[2,1,]"),
        (VALUE, "new long[][]{{5L}, {}}", "[[5,],[],]", "[[5,],]"),
        (VALUE, "2.5f", "2.5", "2"),
        (VALUE, '"{true} 5L"', "'{true} 5L'", "'[True] 5'"),
        (VALUE, "Hello there", '"Hello there"', '"hello there"'),
        (VALUE, "Point(x=1)", "Point(x=1)", "Point(x=2)"),
        (VALUE, "1.5", "1.50", "1" + "0" * 400),
        (VALUE, "[]", "[ ]", "[" * 5000),
    ],
)
def test_a_comparison_takes_one_answer_and_refuses_another(harness, expected, right, wrong):
    parsed = parse_harness(json.dumps(harness))
    assert matches(right, expected, parsed)
    assert not matches(wrong, expected, parsed)


def test_a_value_is_read_and_never_run(tmp_path):
    call = f"open({str(tmp_path / 'made')!r}, 'w')"
    assert not matches(call, f"[{call}]", parse_harness(json.dumps(VALUE)))
    assert not (tmp_path / "made").exists()


def test_a_pattern_that_takes_too_long_does_not_hang_the_judge(monkeypatch):
    monkeypatch.setattr(comparison, "_PATTERN_SECONDS", 0.05)
    assert not matches("a" * 200 + "!", "aa", parse_harness('{"pattern": "(a|aa)+$"}'))
