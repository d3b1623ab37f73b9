import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_okt.judge import Evidence
from hf_okt.judge.evidence import MOST_CHARACTERS, of_wrong_output, shortened

# Each divides 6 by its argument, fails on line 3 for 0, and comes with a fault for line 2 that does not compile.
FUNCTIONS = {
    "python": (
        "def f(n):\n    m = 6\n    return m // n",
        "m = = 6",
        "ZeroDivisionError",
        "SyntaxError: invalid syntax",
    ),
    "java": (
        "int f(int n) {\n    int m = 6;\n    return Math.floorDiv(m, n);\n}",
        "int m = six;",
        "ArithmeticException",
        "cannot find symbol: variable six",
    ),
    "javascript": (
        "function f(n) {\n    const m = 6;\n    return Number(BigInt(m) / BigInt(n));\n}",
        "const m = = 6;",
        "RangeError",
        "SyntaxError: Unexpected token '='",
    ),
    "c": ("int f(int n) {\n    int m = 6;\n    return m / n;\n}", "int m = six;", "SIGFPE", "‘six’ undeclared"),  # noqa: RUF001
}
PRELUDES = {
    "python": "import math\n\ndef unused():\n    pass",
    "java": "import java.math.*;\nimport java.io.*;\nvoid unused() {\n}",
    "javascript": "function unused() {\n}\n",
    "c": "#include <math.h>\nvoid unused(void) {\n}",
}


@pytest.mark.parametrize("with_prelude", [False, True])
@pytest.mark.parametrize("language", FUNCTIONS)
def test_a_failure_names_the_value_or_the_exception_and_the_students_line(judge, problem, language, with_prelude):
    code, fault, error, diagnostic = FUNCTIONS[language]
    prelude = PRELUDES[language] if with_prelude else None
    division = problem(language, ("3", "2"), ("2", "4"), ("0", "0"), function="f", prelude=prelude)
    faulty = code.replace(code.split("\n")[1].strip(), fault)
    ran, refused = judge.run([(division, code), (division, faulty)])
    passed, wrong, crashed = ran.evidence
    assert (passed, wrong) == (None, Evidence("wrong output", "returned 3"))
    assert (crashed.error, crashed.line) == (error, None if language == "c" else 3)
    assert (refused.evidence[0].error, refused.evidence[0].line) == ("compile", 2)
    assert refused.evidence[0].message.startswith(diagnostic)
    assert "\n" not in refused.evidence[0].message


PYTHON_FAILURES = {
    "import json\njson.loads('')": ("JSONDecodeError", "JSONDecodeError: Expecting value: line 1 column 1 (char 0)", 2),
    "try:\n  1 / 0\nexcept Exception:\n  {}['a']": ("KeyError", "KeyError: 'a'", 4),
    "def f():\n  assert False\nf()": ("AssertionError", "AssertionError", 2),
    "def f(): g()\ndef g(): f()\n\nf()": ("RecursionError", "RecursionError: maximum recursion depth exceeded", 2),
    "def f():\n  class Own(Exception): pass\n  raise Own('a\\nb')\nf()": ("Own", "Own: a", 3),
    "raise SystemExit(3)": ("runtime", "exit status 3", None),
    "raise SystemExit('no input')": ("runtime", "exit status 1: no input", None),
    "print('a  b')": ("wrong output", "printed a  b\n", None),
    "": ("wrong output", "printed nothing", None),
    "while True: pass": ("timeout", "used over 1 s of CPU time", None),
    "x = bytes(10**10)": ("memory", "needed over 256 MB of memory", None),
    "while True: print('a' * 999)": ("output_limit", "printed over 1024 KB", None),
}


def test_each_way_to_fail_has_its_kind_and_its_words(judge, problem):
    greeting = problem("python", ("", "hello"), cpu_seconds=1, wall_seconds=60)
    judged = judge.run([(greeting, code) for code in PYTHON_FAILURES])
    for judgement, (error, message, line) in zip(judged, PYTHON_FAILURES.values(), strict=True):
        [evidence] = judgement.evidence
        assert (evidence.error, evidence.message) == (error, message)
        assert evidence.line == line or (error == "RecursionError" and evidence.line == 1)


def test_a_missing_function_is_named_and_has_no_line(judge, problem):
    [python, c] = judge.run(
        [(problem("python", ("", "1"), function="f"), "x = 1"), (problem("c", ("", "")), "int g(void) { return 1; }")]
    )
    assert python.evidence == [Evidence("AttributeError", "AttributeError: module 'solution' has no attribute 'f'")]
    assert c.evidence == [Evidence("compile", "undefined reference to `main'")]


def test_a_crash_reads_the_same_in_a_sandbox_of_its_own(judge, problem):
    crash = "#include <stdio.h>\nint main(void) { %s return *(int *) 0; }"
    judged = judge.run([(problem("c", ("", "")), crash % first) for first in ("", 'fopen("note", "w");')])
    assert [each.evidence for each in judged] == [[Evidence("SIGSEGV", "segmentation fault")]] * 2


def test_long_output_is_shown_from_its_first_wrong_line():
    expected = "".join(f"{number}\n" for number in range(1000))
    message = of_wrong_output(expected.replace("700\n", "seven hundred\n"), expected).message
    assert message.startswith("printed, from line 701 on, seven hundred\n701\n")


@pytest.mark.parametrize("secret", ["ann.smith@example.edu", "Oyelaran", "20231234"])
def test_a_cut_leaves_no_part_of_a_name_or_an_address(secret):
    for padding in range(MOST_CHARACTERS - len(secret) - 2, MOST_CHARACTERS + 2):
        assert shortened(f"{'x' * padding} {secret} more").strip("x .").removesuffix(" more") in ("", secret)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.binary(max_size=2000))
def test_any_output_gives_bounded_text_that_a_file_can_hold(output):
    text = shortened(output.decode(errors="surrogateescape") * 20)
    assert len(text) <= MOST_CHARACTERS + len(" ...")
    assert b"\0" not in text.encode()
