import dataclasses

import pytest

from hf_okt.core.errors import UserError
from hf_okt.courses.course import TestCase
from hf_okt.judge import Judge, Verdict

DIVIDE = {
    "c": '#include <stdio.h>\nint main(void) { int a, b; scanf("%d %d", &a, &b); printf("%d\\n", a / b); return 0; }',
    "python": "a, b = map(int, input().split())\nprint(a // b)",
    "java": """package week1;
        import java.util.Scanner;
        // This public class divides.
        public class Divide {
            static class Pair { int a, b; }
            public static void main(String[] args) {
                Scanner in = new Scanner(System.in);
                Pair pair = new Pair();
                pair.a = in.nextInt();
                pair.b = in.nextInt();
                System.out.println(pair.a / pair.b);
            }
        }""",
}
DIVIDE_FUNCTION = {
    "c": '#include <stdio.h>\nint f(int a, int b) { printf("3"); return a / b; }\nint main(void) { return 1; }',
    "python": "def f(a, b):\n    print(3, end='')\n    return a // b\nif __name__ == '__main__':\n    input()",
    "java": "public int f(int a, int b) { System.out.print(3); return a / b; } // no line end",
}
PASSED_WRONG_CRASHED = [Verdict.PASSED, Verdict.WRONG_ANSWER, Verdict.RUNTIME_ERROR]


@pytest.mark.parametrize("language", DIVIDE)
def test_each_test_of_a_program_gets_its_own_verdict(judge, problem, language):
    division = problem(language, ("6 3\n", "2\n"), ("7 3\n", "3\n"), ("1 0\n", ""))
    good, broken = judge.run([(division, DIVIDE[language]), (division, DIVIDE[language] + "\nmissing(")])
    assert (good.compiled, good.verdicts, good.outcomes) == (True, PASSED_WRONG_CRASHED, [1, 0, 0])
    assert (broken.compiled, broken.verdicts) == (False, [Verdict.COMPILE_ERROR] * 3)
    assert "missing" in broken.message


@pytest.mark.parametrize("language", DIVIDE_FUNCTION)
def test_a_function_is_judged_by_what_it_returns_not_by_what_it_prints(verdicts, problem, language):
    division = problem(language, ("6, 3", "2"), ("7, 3", "3"), ("1, 0", "3"), function="f")
    assert verdicts(division, DIVIDE_FUNCTION[language]) == PASSED_WRONG_CRASHED


def test_java_methods_take_and_return_arrays_lists_maps_and_text(verdicts, problem):
    code = """import java.util.function.Function;
        public static Object same(Object value) { return Function.identity().apply(value); }"""
    tests = [
        ("new int[]{1, 2}", "new int[] {1, 2}"),
        ("new boolean[][]{{true}, {}}", "{{true}, {}}"),
        ('Arrays.asList("a, b", null)', '["a, b", null]'),
        ('Collections.singletonMap("é", false)', '{"é": false}'),
        (r'"say \"true\"\n"', r'"say \"true\"\n"'),
        ("0.1 + 0.2", "0.3"),
        ('"12"', "12"),
    ]
    assert verdicts(problem("java", *tests, function="same"), code) == [Verdict.PASSED] * 6 + [Verdict.WRONG_ANSWER]


@pytest.mark.parametrize(
    ("code", "arguments", "right", "wrong"),
    [
        ("double f(int *a, int n) { return (a[0] + a[1]) / (double) n; }", "(int[]){1, 2}, 2", "1.5", "1"),
        ("const char *f(const char *s) { return s + 1; }", r'"a\"b\n"', r'"\"b\n"', '"b"'),
        ("char f(void) { return 'x'; }", "", "'x'", "'y'"),
        ("bool f(long n) { return n > 0; }", "5", "true", "false"),
    ],
)
def test_c_functions_return_numbers_text_letters_and_truth(verdicts, problem, code, arguments, right, wrong):
    tests = problem("c", (arguments, right), (arguments, wrong), function="f")
    assert verdicts(tests, code) == [Verdict.PASSED, Verdict.WRONG_ANSWER]


def test_a_function_that_exits_or_is_misnamed_has_not_passed(judge, problem):
    nothing = problem("python", ("", "None"), function="f")
    programs = ["def f(): pass", "def f(): raise SystemExit", "def g(): pass", ""]
    judged = judge.run([(nothing, code) for code in programs])
    assert [each.verdicts[0] for each in judged] == [Verdict.PASSED] + [Verdict.RUNTIME_ERROR] * 3


def test_code_and_tests_are_never_read_as_templates_or_shell_words(verdicts, problem):
    text = "{{ 7 * 7 }} {% raw %} {name} $(echo hi) `id` é"
    assert verdicts(problem("python", (repr(text), repr(text * 2)), function="f"), f"f = lambda s: s + {text!r}") == [
        Verdict.PASSED
    ]


def test_a_harness_can_pick_the_strict_compiler(judge, problem):
    code = "int main(void) { int unused; return 0; }"
    lenient, strict = judge.run([(problem("c", ("", "")), code), (problem("c", ("", ""), language="c90"), code)])
    assert lenient.outcomes == [1]
    assert not strict.compiled


def test_results_keep_the_order_given_and_repeated_programs_run_once(judge, problem):
    one, two = problem("python", ("", "1")), problem("python", ("", "2"))
    slow = "import time; time.sleep(0.2); print(1)"
    judged = judge.run([(one, slow), (one, "print(2)"), (two, "print(2)"), (one, slow)])
    assert [each.outcomes for each in judged] == [[1], [0], [1], [1]]
    assert judged[0] is judged[3]
    assert judge.run([]) == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"language": None}, "--language"),
        ({"language": "cobol"}, "'cobol'.* --languages"),
        ({"tests": ()}, "no tests"),
        ({"tests": (TestCase("named only"),)}, "'named only' lack"),
        ({"harness": '{"run": ["touch", "x"]}'}, "unknown key 'run'"),
        ({"harness": '{"language": "c90", "function": "f"}'}, "not set up to call a function"),
        ({"harness": '{"pattern": "is (.)"}'}, "finds nothing"),
    ],
)
def test_a_problem_that_cannot_be_judged_says_why(judge, problem, change, words):
    sound = problem("python", ("", "1"))
    faulty = dataclasses.replace(sound, **change)
    assert judge.obstacle(sound) is None
    with pytest.raises(UserError, match=words) as refusal:
        judge.run([(faulty, "print(1)")])
    assert judge.obstacle(faulty) in str(refusal.value)


def test_a_user_adds_a_language_and_changes_another(sandbox, problem, tmp_path):
    (tmp_path / "languages.yaml").write_text(
        'Shell: {files: {main.sh: "{{ code }}"}, run: [sh, main.sh]}\n'
        "python: {environment: {GREETING: hello}}\n"
        "ruby: {extends: shell, run: [no-such-ruby]}\n"
    )
    judge = Judge(languages=str(tmp_path / "languages.yaml"))
    programs = [
        (problem("shell", ("a\n", "aa"), ("b\n", "b")), "read x; echo $x$x"),
        (problem("python", ("", "hello")), "import os; print(os.environ['GREETING'])"),
    ]
    assert [each.outcomes for each in judge.run(programs)] == [[1, 0], [1]]
    assert "`no-such-ruby`" in judge.obstacle(problem("ruby", ("", "")))


def test_a_compiler_that_the_sandbox_cannot_see_is_an_obstacle_not_a_verdict(sandbox, problem, tmp_path):
    tool = tmp_path / "tool"
    tool.write_text("#!/bin/sh\n")
    tool.chmod(0o755)
    (tmp_path / "languages.yaml").write_text(f"own: {{files: {{main: text}}, run: ['{tool}']}}")
    assert "`mounts`" in Judge(languages=str(tmp_path / "languages.yaml")).obstacle(problem("own", ("", "")))


def test_python_answers_of_a_subclass_and_arguments_spelled_as_json_pass(verdicts, problem):
    code = "from collections import Counter\ndef count(items): return [Counter(items)]"
    assert verdicts(problem("python", ("[true, null]", "[{True: 1, None: 1}]"), function="count"), code) == ["passed"]


def test_a_c_function_named_like_the_librarys_must_be_the_students_own(verdicts, problem):
    length = problem("c", ('"abc"', "3"), function="strlen")
    own = "typedef int bool; int div; int strlen(char *s) { return *s ? 1 + strlen(s + 1) : 0; }"
    assert [verdicts(length, code) for code in (own, "", "#include <string.h>")] == [
        ["passed"],
        *[["compile_error"]] * 2,
    ]


CPP_FUNCTIONS = [
    ("vector<int> f(vector<int> &v) { v.push_back(3); return v; }", "{1, 2}", "{1, 2, 3}"),
    ("map<string, vector<bool>> f(string s, int n = 1) { return {{s, {n > 0}}}; }", r'"a\"é"', r'{"a\"é": [true]}'),
    ("template <class T> pair<T, char> f(const T &x) { return {x / 2, 'c'}; }", "3.0", "[1.5, 'c']"),
]


def test_cpp_functions_take_and_return_containers(judge, problem):
    headers = "#include <map>\n#include <string>\n#include <vector>\nusing namespace std;"
    programs = [
        (problem("c++", (arguments, right), (arguments, "0"), function="f", prelude=headers), code)
        for code, arguments, right in CPP_FUNCTIONS
    ]
    assert [(each.message, each.outcomes) for each in judge.run(programs)] == [("", [1, 0])] * 3


def test_a_cpp_program_gets_a_verdict_and_an_exception_for_each_test(judge, problem):
    code = """#include <cstdio>\n#include <vector>
        int main() { long n; scanf("%ld", &n); std::vector<int> all(n, 7); printf("%d", all.at(0)); }"""
    [judged] = judge.run([(problem("c++", ("1", "7"), ("1", "8"), ("0", ""), ("999999999", "")), code)])
    assert judged.verdicts == [*PASSED_WRONG_CRASHED, Verdict.MEMORY_LIMIT]
    assert judged.evidence[2].error == "std::out_of_range"


def test_javascript_functions_take_and_return_plain_values(verdicts, problem):
    tests = [
        ('[1, "a\\n", null, true]', '[1, "a\\n", null, true]'),
        ("{a: 0.1 + 0.2}", '{"a": 0.3}'),
        ("new Map([[1, new Set([2])]])", "{1: [2]}"),
        ("Promise.resolve(2n ** 70n)", str(2**70)),
        ("undefined", "undefined"),
        ('"12"', "12"),
    ]
    code = "'use strict'\nconst same = (value) => { console.log(12); return value }"
    assert verdicts(problem("javascript", *tests, function="same"), code) == ["passed"] * 5 + ["wrong_answer"]


def test_a_javascript_program_reads_its_input_and_keeps_to_its_limits(verdicts, problem):
    code = """const n = Number(require("fs").readFileSync(0, "utf8")), all = [];
        while (n == 1) all.push(new Array(1e5).fill(0.5));
        while (n == 2);
        console.log(n)"""
    tests = problem("javascript", ("0", "0"), ("1", ""), ("2", ""), cpu_seconds=1, wall_seconds=60, memory_mb=32)
    assert verdicts(tests, code) == [Verdict.PASSED, Verdict.MEMORY_LIMIT, Verdict.TIME_LIMIT]


@pytest.mark.parametrize(
    ("language", "prelude", "code"),
    [
        (
            "python",
            "from math import *\ndef twice(n): return 2 * n",
            "from __future__ import annotations\nprint(twice(isqrt(9)))",
        ),
        ("c", "#include <stdio.h>\nint twice(int n) { return 2 * n; }", 'int main() { printf("%d", twice(3)); }'),
        (
            "java",
            "import java.math.*;\nclass Given { static int twice(int n) { return 2 * n; } }",
            "package lab;\nimport java.util.*;\npublic class Lab { public static void main(String[] a) {\n"
            "System.out.println(new BigDecimal(Given.twice(List.of(3).get(0)))); } }",
        ),
    ],
)
def test_a_program_can_use_its_prelude_and_may_begin_with_a_byte_order_mark(judge, problem, language, prelude, code):
    given, bare = problem(language, ("", "6"), prelude=prelude), problem(language, ("", "6"))
    judged = judge.run([(given, code), (given, f"\ufeff{code}"), (bare, code)])
    assert [each.outcomes for each in judged] == [[1], [1], [0]]


def test_a_java_method_may_begin_with_a_byte_order_mark(verdicts, problem):
    assert verdicts(problem("java", ("", "1"), function="f"), "\ufeffint f() { return 1; }") == [Verdict.PASSED]


def test_the_reference_gives_the_expected_answers_and_its_failures_are_left_out(judge, problem):
    reference = "import random\ndef f(n): return random.random() if n == 1 else 6 // n"
    tests = problem("python", ("3", None), ("0", None), ("1", None), ("2", ""), ("6", "7"), function="f")
    tests = dataclasses.replace(tests, reference=reference)
    found = judge.expectations(tests)
    assert [test.expected for test in found.tests] == ["2", None, None, "3", "7"]
    assert found.left_out == {"test 1": "fails (ZeroDivisionError)", "test 2": "gives two different answers"}
    assert judge.run([(tests, "def f(n): return 2")])[0].outcomes == [1, None, None, 0, 0]
    assert "answers none of its tests, since it fails (compile)" in judge.obstacle(
        dataclasses.replace(tests, tests=tests.tests[:2], reference="def")
    )


@pytest.mark.parametrize("harness", [{}, {"function": "f"}], ids=["prints nothing", "returns nothing"])
def test_a_reference_that_answers_nothing_lets_no_program_pass(judge, problem, harness):
    silent = dataclasses.replace(problem("python", ("1", None), ("2", None), **harness), reference="def f(n): n + 1")
    assert "prints or returns nothing" in judge.obstacle(silent)


def test_a_java_method_may_throw_anything(problem, verdicts):
    method = "int f(int n) throws Throwable { return 2 * n; }"
    assert list(verdicts(problem("java", ("2", "4"), function="f"), method)) == [Verdict.PASSED]


def test_the_order_of_a_java_hash_set_is_the_same_in_every_test(judge, problem):
    method = """enum Colour { A, B, C, D, E, F, G, H }
    String f(int n) { return new HashSet<>(Arrays.asList(Colour.values())).toString(); }"""
    tests = dataclasses.replace(problem("java", *((str(n), None) for n in range(3)), function="f"), reference=method)
    assert judge.run([(tests, f"{method} ")])[0].outcomes == [1, 1, 1]
