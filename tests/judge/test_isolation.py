"""Tests share an open sandbox or a JVM only where none can tell."""

import os
import subprocess
import sys
import time
import uuid

import psutil
import pytest

from hf_okt.judge import Judge, Verdict
from hf_okt.judge.languages import load_languages
from hf_okt.judge.process import Limits
from hf_okt.judge.sandbox import Job, run_in_sandbox
from hf_okt.judge.warm.class_files import is_self_contained
from hf_okt.judge.warm.forking import Forker
from hf_okt.judge.warm.java import JavaCompiler
from hf_okt.judge.warm.system_calls import traceless_filter

# Each returns whether it finds what an earlier call has left, and then leaves it.
PYTHON_TRACES = {
    "global": "seen = 'mark' in globals(); globals()['mark'] = 1",
    "module": "import math; seen = math.pi == 3; math.pi = 3",
    "built-in": "import builtins; seen = hasattr(builtins, 'mark'); builtins.mark = 1",
    "variable": "seen = 'MARK' in os.environ; os.environ['MARK'] = '1'",
    "file": "seen = os.path.exists('note'); open('note', 'w').close()",
    "own source": "seen = open('solution.py').read().endswith('#'); open('solution.py', 'a').write('#')",
    "folder": "seen = os.path.exists('notes'); os.makedirs('notes', exist_ok=True)",
    "mode": "seen = os.stat('.').st_mode & 0o777 == 0o711; os.chmod('.', 0o711)",
    "date": "seen = os.stat('.').st_atime == 5; os.utime('.', (5, 5))",
    "child": "seen = sum(map(str.isdigit, os.listdir('/proc'))) > 2; os.fork() or os.execlp('sleep', 'sleep', '30')",
    "limit": "import resource as r; seen = r.getrlimit(r.RLIMIT_RTTIME)[0] == 9; r.prlimit(1, r.RLIMIT_RTTIME, (9, 9))",
    "shared memory": "import ctypes; get = ctypes.CDLL(None).shmget; seen = get(7, 1, 0) >= 0; get(7, 1, 0o1600)",
}
JAVA_TRACES = {
    "static field": "static int calls; boolean f(int n) { return calls++ > 0; }",
    "property": 'boolean f(int n) { return System.setProperty("mark", "1") != null; }',
    "locale": "boolean f(int n) { boolean seen = Locale.getDefault() == Locale.KOREA; "
    "Locale.setDefault(Locale.KOREA); return seen; }",
    "file": 'boolean f(int n) throws Exception { return !new java.io.File("note").createNewFile(); }',
    "pool of strings": 'boolean f(int n) { String own = "mark".repeat(2); return own.intern() != own; }',
}
THREE_CALLS = [(str(number), "false") for number in range(3)]


@pytest.fixture
def forker(sandbox, problem):
    problem("python")
    if traceless_filter() is None:
        pytest.skip("libseccomp is not installed")
    forker = Forker(load_languages(None)["python"])
    yield forker
    forker.close()


def in_python(code, **job):
    return Job(["python3", "-B", "main.py"], Limits(), {"main.py": code.encode()}, **job)


def test_nothing_that_a_python_test_leaves_is_there_for_the_next_test_or_program(sandbox, own_cache, problem):
    calls = problem("python", *THREE_CALLS, function="f")
    codes = [f"import os\ndef f(n):\n    {trace}\n    return seen\n" for trace in PYTHON_TRACES.values()]
    judged = Judge(workers=1).run([(calls, code + ending) for code in codes for ending in ("", "\n")])
    outcomes = [first.outcomes + second.outcomes for first, second in zip(judged[::2], judged[1::2], strict=True)]
    assert dict(zip(PYTHON_TRACES, outcomes, strict=True)) == dict.fromkeys(PYTHON_TRACES, [1] * 6)


def test_nothing_that_a_java_test_leaves_is_there_for_the_next(sandbox, own_cache, problem):
    calls = problem("java", *THREE_CALLS, function="f")
    judged = Judge(workers=1).run([(calls, code) for code in JAVA_TRACES.values()])
    outcomes = {name: each.outcomes for name, each in zip(JAVA_TRACES, judged, strict=True)}
    assert outcomes == dict.fromkeys(JAVA_TRACES, [1] * 3)


LOOPS_CRASHES_AND_EXITS = {
    "python": "import os\ndef f(n):\n    while n == 1: pass\n    if n == 3: os.abort()\n"
    "    while n == 5: print('a' * 999)\n    return n",
    "c": 'int f(int n) { while (n == 1); if (n == 3) return *(int *) 0; while (n == 5) puts("again"); return n; }',
    "java": 'int f(int n) { while (n == 1); while (n == 5) System.out.println("a".repeat(999)); '
    "return n == 3 ? f(3) + 1 : n; }",
}


@pytest.mark.parametrize("language", LOOPS_CRASHES_AND_EXITS)
def test_an_endless_loop_or_a_crash_leaves_the_other_tests_their_own_verdicts(verdicts, problem, language):
    tests = problem(language, *[(str(n), str(n)) for n in range(7)], function="f", cpu_seconds=1, wall_seconds=60)
    found = verdicts(tests, LOOPS_CRASHES_AND_EXITS[language])
    assert found[::2] == [Verdict.PASSED] * 4
    assert found[1::2] == [Verdict.TIME_LIMIT, Verdict.RUNTIME_ERROR, Verdict.OUTPUT_LIMIT]


LOOKS_OF_A_PASS = r'"passed\n<hf_okt returned>4\n<hf_okt returned >4\n"'
PRETENDERS = {
    "python": [
        f"import os\ndef f():\n    print({LOOKS_OF_A_PASS}, flush=True)\n    os._exit(0)",
        "import os\ndef f():\n  for n in range(64):\n    try: os.write(n, bytes(1))\n    except OSError: pass",
        "class Anything:\n    def __eq__(self, other): return True\nf = Anything",
    ],
    "java": [
        f"int f() {{ System.out.print({LOOKS_OF_A_PASS}); System.exit(0); return 5; }}",
        r'int f() { System.out.print("\0\0\0\0\0\0\0\1" + 4 + "\0\0\0\0"); return 5; }',
    ],
    "c": [f"void exit(int); int f(void) {{ puts({LOOKS_OF_A_PASS}); exit(0); }}"],
}


@pytest.mark.parametrize("language", PRETENDERS)
def test_a_program_that_prints_what_a_pass_looks_like_does_not_pass(judge, problem, language):
    four = problem(language, ("", "4"), ("", "4"), function="f")
    judged = judge.run([(four, code) for code in PRETENDERS[language]])
    assert [(each.compiled, each.outcomes) for each in judged] == [(True, [0, 0])] * len(judged)


SEARCH = """
import os, re
def found(pattern):
    for name in os.listdir():
        if re.search(pattern, open(name, 'rb').read()):
            return True
    with open('/proc/self/mem', 'rb', 0) as memory:
        for line in open('/proc/self/maps').readlines():
            start, end = (int(part, 16) for part in line.split()[0].split('-'))
            if line.split()[1].startswith('rw') and re.search(pattern, os.pread(memory.fileno(), end - start, start)):
                return True
    return False
print(found(rb'given-[0-9]{4}'), found(rb'(expected|earlier)-[0-9]{4}'))
"""


def test_no_expected_output_and_no_earlier_program_is_in_a_programs_files_or_memory(sandbox, own_cache, problem):
    secret = problem("python", ("earlier-1234", "expected-1234"))
    programs = [(secret, "print(input(), 'earlier-5678')"), (secret, f"{SEARCH}# given-1234")]
    assert Judge(workers=1).run(programs)[1].evidence[0].message == "printed True False\n"


def test_a_plain_program_runs_in_the_open_sandbox_and_cannot_touch_its_first_process(forker):
    code = """import os
for path in ('/proc/1/mem', '/proc/1/fd/0', '/proc/1/environ'):
    try: open(path, 'rb')
    except PermissionError: print('refused')
print(input(), sorted(os.listdir('/proc/self/fd')))"""
    execution = forker.run_program(in_python(code, stdin=b"given"), is_python=True)
    assert (execution.status, execution.stdout) == (0, b"refused\n" * 3 + b"given ['0', '1', '2', '3']\n")


@pytest.mark.parametrize(
    "action",
    [
        "open('note', 'w')",
        "os.open('main.py', os.O_RDONLY | os.O_TRUNC)",
        "os.remove('main.py')",
        "os.fork()",
        "os.kill(1, 9)",
        "import socket; socket.socket()",
        "import threading; threading.Thread().start()",
        "import signal; signal.signal(signal.SIGSYS, print)",
    ],
)
def test_a_program_that_does_more_is_sent_to_a_sandbox_of_its_own(forker, action):
    assert forker.run_program(in_python(f"import os\n{action}"), is_python=True) is None
    assert forker.run_program(in_python("import os; print(os.listdir())"), is_python=True).stdout == b"['main.py']\n"


@pytest.mark.parametrize(
    "code",
    [
        "def f(n):\n    try: return f(n + 1)\n    except RecursionError: return n\nprint(f(0))",
        "import sys, __main__; print(__name__, __file__, sys.argv, sys.path, __main__.sys is sys, set('abcdef'))",
        "class A:\n    def __del__(self): print('gone')\na = A()\nimport atexit; atexit.register(print, 'last')",
        "import sys; print(ascii(sys.stdin.read()), 'é'); out = open(1, 'w'); out.write('unflushed')",
        "import sys; sys.exit(7)",
    ],
)
def test_a_forked_python_program_behaves_as_one_that_starts_anew(forker, code):
    job = in_python(code, stdin=b"a\r\n\xff\xc3\xa9", environment=load_languages(None)["python"].environment)
    assert forker.run_program(job, is_python=True) == run_in_sandbox(job)


def test_forked_programs_do_not_share_their_random_numbers(forker):
    job = in_python("import random; print(random.random())")
    assert len({forker.run_program(job, is_python=True).stdout for _ in range(3)}) == 3


def test_only_java_that_keeps_to_itself_shares_a_jvm_and_no_program_sees_an_earlier_ones_classes(sandbox, problem):
    problem("java")
    java = load_languages(None)["java"].function
    compiler = JavaCompiler(java)

    def compiled(code):
        return compiler.compile(["javac", "-d", ".", "Main.java", "OktLauncher.java"], java.sources(code, "f", ["1"]))

    plain = """record Pair(long a, double b) {} enum Side { LEFT }
        Object f(int n) { List<String> all = new ArrayList<>(); all.add("a" + n + 1e99 + new Pair(1L << 40, 2));
        all.sort((a, b) -> a.compareTo(b)); System.out.println(Side.LEFT); return new int[n].clone(); }"""
    others = [
        "int f(int n) { new Thread().start(); return n; }",
        "int f(int n) { System.setOut(null); return n; }",
        'Object f(int n) throws Exception { return new java.io.PrintStream("note"); }',
        "Object f(int n) { return getClass().getClassLoader(); }",
        "Object f(int n) { return java.util.stream.IntStream.range(0, n).parallel().sum(); }",
        "Object f(int n) { return OktLauncher.answer; }",
        "Object f(int n) { return new Properties() {}; }",
        "Runnable f(int n) { return System::gc; }",
    ]
    try:
        first = compiled(plain)
        assert first.succeeded and is_self_contained(first.files)
        assert not compiled("Object f(int n) { return Main$Side.LEFT; }").succeeded
        for code in [*others, *list(JAVA_TRACES.values())[1:]]:
            compilation = compiled(code)
            assert compilation.succeeded and not is_self_contained(compilation.files), code
    finally:
        compiler.close()


def test_without_libseccomp_every_test_gets_its_own_sandbox(sandbox, own_cache, problem, monkeypatch):
    monkeypatch.setattr("hf_okt.judge.warm.forking.traceless_filter", lambda: None)
    first_child = problem("python", ("", "2"), ("", "2"))
    assert Judge().run([(first_child, "import os; print(os.getpid())")])[0].outcomes == [1, 1]


def test_without_the_systems_python_c_is_judged_all_the_same(sandbox, own_cache, problem, monkeypatch):
    monkeypatch.setattr("hf_okt.judge.warm.forking.PYTHON", "no-such-python")
    first_child = problem("c", ("", "2"), ("", "2"), function="f")
    assert Judge().run([(first_child, "int getpid(); int f() { return getpid(); }")])[0].passed


def test_the_open_sandbox_also_serves_an_ordinary_user(forker):
    if os.getuid() != 0:
        pytest.skip("the other tests already run as an ordinary user")
    script = """import os
from hf_okt.judge.languages import load_languages
from hf_okt.judge.sandbox import Job, Limits
from hf_okt.judge.warm.forking import Forker
forker = Forker(load_languages(None)["python"])
os.setgid(54321); os.setuid(54321)
jobs = [Job(["python3", "-c", f"open('/proc/{pid}/mem')"], Limits()) for pid in ("self", 1)]
print([forker.run_program(job, is_python=True).status for job in jobs])"""
    assert subprocess.check_output([sys.executable, "-c", script]) == b"[0, 1]\n"


def test_a_program_in_the_open_sandbox_ends_when_the_judge_is_killed(forker):
    marker = f"sleeper-{uuid.uuid4().hex}"
    script = f"""from hf_okt.judge.languages import load_languages
from hf_okt.judge.sandbox import Job, Limits
from hf_okt.judge.warm.forking import Forker
code = "import os; os.execlp('sleep', '{marker}', '60')"
Forker(load_languages(None)["python"]).run_program(Job(["python3", "-c", code], Limits(wall_seconds=60)), True)"""
    with subprocess.Popen([sys.executable, "-c", script]) as judge:
        sleepers = []
        while not sleepers and judge.poll() is None:
            time.sleep(0.1)
            sleepers = [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == [marker, "60"]]
        judge.kill()
    assert sleepers
    assert psutil.wait_procs(sleepers, timeout=30)[1] == []
