import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import psutil
import pytest

from hf_okt.core.errors import UserError
from hf_okt.judge import Judge, Verdict, sandbox_problem
from hf_okt.judge.process import Limits
from hf_okt.judge.sandbox import Job, run_in_sandbox

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the judge runs on Linux only")


def in_c(body):
    return f"#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\nint main(void) {{ {body} }}"


def in_java(body):
    return f"import java.util.*; class A {{ public static void main(String[] a) {{ {body} }} }}"


def burst(marker):
    """A program that tries to start 40 sleeping children, and prints how many it got."""
    return (
        "import subprocess\nstarted = 0\ntry:\n    for _ in range(40):\n"
        f"        subprocess.Popen(['{marker}', '30'], executable='sleep', start_new_session=True)\n"
        "        started += 1\nfinally:\n    print(started)\n"
    )


def running(marker):
    return [each for each in psutil.process_iter(["cmdline"]) if (each.info["cmdline"] or [""])[0] == marker]


@pytest.fixture
def marker():
    return f"sleeper-{uuid.uuid4().hex}"


@pytest.fixture
def nothing_is_left(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    before = set(psutil.Process().children(recursive=True))
    yield
    assert set(psutil.Process().children(recursive=True)) <= before
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def public_folder():
    """Open to every user, so that only the sandbox can be what hides it."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)


MISTAKES = {
    "endless loop": ("c", in_c("for (;;);"), Verdict.TIME_LIMIT),
    "endless output": ("c", in_c('for (;;) puts("again");'), Verdict.OUTPUT_LIMIT),
    "endless errors": ("c", in_c('for (;;) fprintf(stderr, "%900s", "");'), Verdict.OUTPUT_LIMIT),
    "endless file": ("c", in_c('FILE *f = fopen("log", "w"); for (;;) fputs("again", f);'), Verdict.OUTPUT_LIMIT),
    "endless allocation": ("c", in_c("for (;;) *(char *) malloc(1 << 20) = 1;"), Verdict.MEMORY_LIMIT),
    "null pointer": ("c", in_c("return *(int *) 0;"), Verdict.RUNTIME_ERROR),
    "exit status": ("c", in_c("return 3;"), Verdict.RUNTIME_ERROR),
    "reading until a line that never comes": ("c", in_c("while (getchar() != '\\n');"), Verdict.TIME_LIMIT),
    "python, input that never comes": ("python", "input()", Verdict.RUNTIME_ERROR),
    "python, endless output": ("python", "while True: print('again' * 99)", Verdict.OUTPUT_LIMIT),
    "python, endless allocation": ("python", "x = []\nwhile True: x.append([0] * 10**6)", Verdict.MEMORY_LIMIT),
    "python, endless recursion": ("python", "def f(): f()\nf()", Verdict.RUNTIME_ERROR),
    "java, endless loop": ("java", in_java("while (true);"), Verdict.TIME_LIMIT),
    "java, endless allocation": (
        "java",
        in_java("List<int[]> all = new ArrayList<>(); while (true) all.add(new int[1 << 18]);"),
        Verdict.MEMORY_LIMIT,
    ),
}


@pytest.mark.parametrize(("language", "code", "verdict"), MISTAKES.values(), ids=MISTAKES)
def test_ordinary_mistakes_get_their_verdict(verdicts, problem, nothing_is_left, language, code, verdict):
    limited = problem(language, ("", ""), cpu_seconds=1, wall_seconds=60, memory_mb=64, disk_mb=1)
    assert verdicts(limited, code) == [verdict]


def test_a_program_that_only_waits_is_stopped_with_its_children(verdicts, problem, nothing_is_left, marker):
    code = f"import subprocess; subprocess.run(['{marker}', '30'], executable='sleep', start_new_session=True)"
    start = time.monotonic()
    assert verdicts(problem("python", ("", ""), wall_seconds=1), code) == [Verdict.TIME_LIMIT]
    assert time.monotonic() - start < 20
    assert not running(marker)


def test_a_burst_of_children_is_bounded_and_none_survives(verdicts, problem, nothing_is_left, marker):
    assert verdicts(problem("python", ("", "40"), processes=50), burst(marker)) == [Verdict.PASSED]
    assert verdicts(problem("python", ("", "40"), processes=8), burst(marker)) == [Verdict.RUNTIME_ERROR]
    assert not running(marker)
    assert run_in_sandbox(Job(["python3", "-c", burst(marker)], Limits(processes=8))).stdout == b"7\n"


def test_sandboxes_that_run_together_do_not_share_the_bound(sandbox, problem, marker):
    crowded = problem("python", ("", "40"), processes=41)
    programs = [(crowded, f"{burst(marker)}import time; time.sleep(0.5) # {number}") for number in range(2)]
    assert [each.outcomes for each in Judge(workers=2).run(programs)] == [[1], [1]]


def test_the_bound_on_processes_also_holds_for_an_ordinary_user(sandbox, problem, marker):
    problem("python")
    if os.getuid() != 0:
        pytest.skip("the other tests already run as an ordinary user")
    script = (
        "import os, sys\nfrom hf_okt.judge.sandbox import Job, Limits, run_in_sandbox, sandbox_problem\n"
        "os.setgid(54321); os.setuid(54321)\nassert sandbox_problem() is None\n"
        "print(int(run_in_sandbox(Job(['python3', '-c', sys.argv[1]], Limits(processes=8))).stdout))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, burst(marker)]) == b"7\n"
    assert not running(marker)


def test_programs_end_when_the_judge_is_killed(sandbox, marker):
    script = (
        "from hf_okt.judge.sandbox import Job, Limits, run_in_sandbox\n"
        f"run_in_sandbox(Job(['bash', '-c', 'exec -a {marker} sleep 60'], Limits(wall_seconds=60)))"
    )

    def soon(condition):
        deadline = time.monotonic() + 30
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.05)
        return condition()

    with subprocess.Popen([sys.executable, "-c", script]) as judge:
        started = soon(lambda: running(marker))
        judge.kill()
    assert started
    assert soon(lambda: not running(marker))


def test_the_disk_is_bounded_across_files_and_writable_in_one_place(verdicts, problem):
    code = """folder, count = input().split()
try:
    for number in range(int(count)):
        with open(f'{folder}/{number}', 'wb') as file:
            file.write(bytes(400_000))
    print('written')
except OSError as error:
    print(error.strerror)"""
    refused = [(f"{folder} 1", "Read-only file system") for folder in ("/", "/dev/shm", "/usr/lib")]
    tests = [(". 2", "written"), (". 4", "No space left on device"), *refused]
    assert verdicts(problem("python", *tests, disk_mb=1), code) == [Verdict.PASSED] * 5


def test_no_test_sees_the_files_of_the_one_before(verdicts, problem):
    assert verdicts(problem("python", ("", ""), ("", "")), "open('note', 'x')") == [Verdict.PASSED] * 2


def test_neither_program_nor_compiler_can_read_a_file_outside(judge, problem, public_folder):
    file = public_folder / "answer.h"
    file.write_text("int main(void) { return 0; }")
    file.chmod(0o644)
    programs = [
        (problem("python", ("", "")), f"open({str(file)!r}).read()"),
        (problem("c", ("", "")), f'#include "{file}"'),
    ]
    assert [each.verdicts for each in Judge(no_sandbox=True).run(programs)] == [[Verdict.PASSED]] * 2
    assert [each.verdicts for each in judge.run(programs)] == [[Verdict.RUNTIME_ERROR], [Verdict.COMPILE_ERROR]]


def test_a_language_sees_its_mounts(sandbox, public_folder):
    (public_folder / "library").write_text("shared")
    (public_folder / "library").chmod(0o644)
    job = Job(["cat", str(public_folder / "library")], Limits(), mounts=[str(public_folder)])
    assert run_in_sandbox(job).stdout == b"shared"


def test_a_program_cannot_reach_a_loopback_server(judge, problem):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        programs = [(problem("python", ("", "")), f"import socket; socket.create_connection({server.getsockname()})")]
        assert judge.run(programs)[0].verdicts == [Verdict.RUNTIME_ERROR]
        with pytest.raises(BlockingIOError):
            server.accept()
        assert Judge(no_sandbox=True).run(programs)[0].verdicts == [Verdict.PASSED]


def test_a_program_inherits_neither_variables_nor_open_files(verdicts, problem, monkeypatch):
    monkeypatch.setenv("COURSE_SETTING", "private")
    code = "import os; print('COURSE_SETTING' in os.environ, len(os.listdir('/proc/self/fd')))"
    assert verdicts(problem("python", ("", "False 4")), code) == [Verdict.PASSED]  # The listing opens the fourth.


def test_a_sandbox_that_fails_to_start_is_an_error_not_a_verdict(sandbox, tmp_path):
    with pytest.raises(UserError, match=r"did not start.*absent"):
        run_in_sandbox(Job(["true"], Limits(), mounts=[str(tmp_path / "absent")]))


def test_without_bubblewrap_the_judge_refuses_unless_told(problem, monkeypatch, nothing_is_left):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UserError, match=r"install bubblewrap.*--no_sandbox"):
        Judge()
    limited = problem("python", ("", "1"), wall_seconds=2)
    judged = Judge(no_sandbox=True).run(
        [(limited, "open('note', 'w'); print(1)"), (limited, "import time; time.sleep(30)")]
    )
    assert [each.verdicts for each in judged] == [[Verdict.PASSED], [Verdict.TIME_LIMIT]]


def test_a_bubblewrap_that_cannot_start_is_reported_with_its_own_words(sandbox, public_folder, monkeypatch):
    (public_folder / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create a namespace' >&2\nexit 1\n")
    (public_folder / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(public_folder))
    assert shutil.which("bwrap") == str(public_folder / "bwrap")
    assert "No permissions to create a namespace" in sandbox_problem()
