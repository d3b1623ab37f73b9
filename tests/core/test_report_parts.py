import html
import re

import plotly.graph_objects as go
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_okt.core.report import charts
from hf_okt.core.report.listings import MAX_LINES, changes, listing_of, side_by_side
from hf_okt.core.report.page import level
from hf_okt.core.report.verdicts import Comparison, Measure, Standing, Verdict, summaries, verdict_of

PIECES = ["<b>", "</code>", "&amp;", '"""', "/*", "*/", "'", "\n", "\n\n", "\r\n", "\t", "\f", "x", " ", "é", "#", "\\"]
programs = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


def text_of(lines):
    bare = [re.sub(r'<span class="[\w -]+">|</span>', "", line.html) for line in lines if line.number]
    assert not any("<" in line for line in bare)
    return "\n".join(map(html.unescape, bare))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(programs, programs, st.sampled_from(["python", "c", "java", "no such language", None]))
def test_listings_keep_the_text_and_set_equal_lines_level(left, right, language):
    lefts, rights = side_by_side(left, right, language)
    assert [text_of(lefts), text_of(rights)] == [code.replace("\r\n", "\n").rstrip() for code in (left, right)]
    for one, other in zip(lefts, rights, strict=True):
        if not one.differs and not other.differs:
            assert text_of([one]).rstrip() == text_of([other]).rstrip()


def test_only_the_lines_that_differ_are_marked():
    lefts, rights = side_by_side("a = 1\nb = 2\nreturn a", "a = 1\nb = 3\nc = 4\nreturn a", "python")
    assert [(line.number, line.differs) for line in lefts] == [(1, False), (2, True), (None, False), (3, False)]
    assert [line.differs for line in rights] == [False, True, True, False]
    assert '<span class="t-k">return</span>' in lefts[-1].html


def test_an_endless_program_is_cut_and_says_so():
    lines = listing_of("y" * 10**6 + "\nx" * 10**5, "c")
    assert len(lines) == MAX_LINES + 1
    assert text_of(lines[:1]).endswith("y [cut]")
    assert text_of(lines[-1:]) == "[99,701 more lines]"


def test_charts_are_valid_plotly_figures():
    figures = [
        charts.estimates({"a": (0.7, [0.6, 0.75]), "b": (0.5, None)}, "axis", as_share=True),
        charts.calibration({"a": [(0.2, (0.3, [0.1, 0.4]))]}, "x", "y"),
        charts.trajectory(["1", "x" * 40], {"a": [0.5, None], "b": [0.1, 0.2]}, {"c": [1, 0]}, (1, "Coming")),
    ]
    assert [len(go.Figure(figure).data) for figure in figures] == [2, 2, 3]
    bars = figures[0]["data"][0]["error_x"]
    assert [*bars["arrayminus"], *bars["array"]] == pytest.approx([0.1, 0.05])


def test_a_colour_agrees_with_the_percentage_shown():
    assert [level(chance)[-1] for chance in (0, 0.194, 0.196, 0.6, 0.8, 1)] == list("001344")


@pytest.mark.parametrize(
    ("interval", "students", "higher_is_better", "verdict"),
    [
        ([0.01, 0.2], 30, True, Verdict.BETTER),
        ([0.01, 0.2], 30, False, Verdict.WORSE),
        ([-0.2, -0.01], 30, True, Verdict.WORSE),
        ([0.0, 0.2], 30, True, Verdict.UNCLEAR),
        ([0.1, 0.2], 9, True, Verdict.UNKNOWN),
        (None, 30, True, Verdict.UNKNOWN),
    ],
)
def test_a_model_is_better_only_if_the_whole_interval_says_so(interval, students, higher_is_better, verdict):
    assert verdict_of(interval, students, higher_is_better) == verdict


def test_a_summary_names_every_rule_that_is_not_beaten_by_every_measure():
    def found(*measures):
        rivals = [[Standing(name, 0.5, verdict=v) for name, v in zip("AB", row, strict=True)] for row in measures]
        return [Comparison(Measure("", "", ""), Standing("", 0.5), row) for row in rivals]

    won = [Verdict.BETTER, Verdict.BETTER]
    occasions = {
        "here": found(won, won),
        "now": found(won, [Verdict.BETTER, Verdict.UNKNOWN]),
        "there": found(won),
        "then": found([Verdict.BETTER, Verdict.UNCLEAR], [Verdict.WORSE, Verdict.UNCLEAR]),
        "once": found([Verdict.UNKNOWN, Verdict.UNKNOWN]),
    }
    assert summaries(occasions) == [
        (True, "Here and there, the model beats each of the simple rules that it was set against."),
        (False, "Now, the model does not clearly beat the simple rule “B” by every measure."),
        (False, "Then, the model is worse than the simple rule “A”, and does not clearly beat the simple rule “B”."),
        (False, "Once, there is too little data to tell whether the model beats simple rules."),
    ]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(programs, programs)
def test_an_edit_keeps_each_lines_text_and_number(before, after):
    lines = after.replace("\r\n", "\n").rstrip().split("\n")
    for line in changes(before, after):
        bare = re.sub("</?mark>", "", line.html)
        assert "<" not in bare
        assert line.number is None or html.unescape(bare) == lines[line.number - 1].rstrip()


def test_an_edit_marks_the_part_that_changed_among_its_neighbours():
    before = "".join(f"line{number}\n" for number in range(1, 9))
    lines = changes(f"{before}if a < b:", f"{before}if a <= b:")
    assert [(line.number, line.sign) for line in lines] == [(7, ""), (8, ""), (None, "\N{MINUS SIGN}"), (9, "+")]
    assert lines[-1].html == "if a &lt;<mark>=</mark> b:"
    assert changes(before, before) == []
