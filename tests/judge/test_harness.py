import pytest

from hf_okt.core.errors import UserError
from hf_okt.judge.harness import Harness, parse_harness


@pytest.mark.parametrize("text", [None, " ", "{}", '{"function": null}'])
def test_no_harness_means_standard_input_to_standard_output(text):
    assert parse_harness(text) == Harness(function=None, compare="lines")


def test_elapsed_time_grows_with_the_cpu_time_allowed():
    assert parse_harness('{"cpu_seconds": 30}').limits.wall_seconds == 150


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("total", "not a JSON object"),
        ("[1]", "not a JSON object"),
        ('{"compile": ["make"]}', "unknown key 'compile'"),
        ('{"function": "f(); g"}', "`function`"),
        ('{"language": 3}', "`language`"),
        ('{"compare": "close"}', "`compare`"),
        ('{"compare": "pattern"}', "`pattern`"),
        ('{"compare": "exact", "pattern": "a"}', "`compare`"),
        ('{"pattern": "("}', "`pattern`"),
        ('{"pattern": "((a{999}){999}){999}"}', "`pattern`"),
        ('{"tolerance": NaN}', "`tolerance`"),
        ('{"cpu_seconds": 61}', "1 to 60"),
        ('{"cpu_seconds": "1"}', "whole number"),
        ('{"processes": 0}', "1 to 128"),
    ],
)
def test_a_faulty_harness_is_refused_by_its_key(text, words):
    with pytest.raises(UserError, match=words):
        parse_harness(text)
