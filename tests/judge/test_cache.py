import dataclasses
import os
import sqlite3
import stat
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from hf_okt.courses.course import TestCase
from hf_okt.judge import Judge, Verdict
from hf_okt.judge.cache import cache_folder
from hf_okt.judge.process import Execution
from hf_okt.judge.runner import Runner
from hf_okt.judge.warm.runner import WarmRunner

PROGRAMS = ["def f(n): return 2 * n", "def f(n): return n * n", "def f(n): return 1 // n", "def"]


@pytest.fixture
def double(problem):
    return problem("python", *[(str(n), str(2 * n)) for n in range(3)], function="f")


@pytest.fixture
def anew(sandbox, own_cache):
    """Judge as a later run would. Gives the judgements, and how many programs and tests were executed."""

    def run(problem, codes=PROGRAMS, **settings):
        judge = Judge(**settings)
        judgements = judge.run([(problem, code) for code in codes])
        return judgements, (len(judge.executed), judge.executed.total())

    return run


def test_a_second_run_executes_only_new_programs_and_says_the_same(anew, double):
    first, executed = anew(double)
    assert executed == (4, 12)
    assert anew(double) == (first, (0, 0))
    assert anew(dataclasses.replace(double, id="renamed", statement="Other words.")) == (first, (0, 0))
    assert anew(double, [*PROGRAMS, "def f(n): return 0"])[1] == (1, 3)


@pytest.mark.parametrize("language", ["c", "java", "javascript"])
def test_every_toolchain_is_recognised_the_next_time(anew, problem, language):
    assert [anew(problem(language, ("", "")), ["("])[1] for _ in range(2)] == [(1, 1), (0, 0)]


@pytest.mark.parametrize("edited", [TestCase("last", "4", "16"), TestCase("last", "2", "0")])
def test_editing_one_test_reruns_that_test_alone(anew, double, edited):
    anew(double, PROGRAMS[:3])
    changed = dataclasses.replace(double, tests=(*double.tests[:2], edited))
    judgements, executed = anew(changed, PROGRAMS[:3])
    assert executed == (3, 3)
    assert judgements == anew(changed, PROGRAMS[:3], no_sandbox=True)[0]


def test_arguments_that_did_not_compile_are_not_held_against_the_program_once_mended(anew, problem):
    code = ["int f(int n) { return n; }"]
    sound, faulty = (problem("c", ("1", "1"), (arguments, "2"), function="f") for arguments in ("2", "2, 3"))
    assert [anew(each, code)[0][0].outcomes for each in (faulty, sound, faulty)] == [[0, 0], [1, 1], [0, 0]]


@pytest.mark.parametrize("change", [{"cpu_seconds": 3}, {"compare": "exact"}, {"prelude": "import math"}])
def test_another_harness_reruns_everything(anew, problem, change):
    assert anew(problem("python", ("1", "2"), function="f"))[1] == (4, 4)
    assert anew(problem("python", ("1", "2"), function="f", **change))[1] == (4, 4)


def test_a_new_compiler_library_or_release_reruns_everything(anew, problem, tmp_path, monkeypatch):
    library = "/usr/include"
    (tmp_path / "mine.yaml").write_text(
        f"sh: {{files: {{a: '{{{{ code }}}}'}}, run: [bash, a], libraries: [{library}]}}"
    )
    shell, real = problem("sh", ("", "1")), Judge(languages=str(tmp_path / "mine.yaml"))._execute

    def executed():
        return anew(shell, ["echo 1"], languages=str(tmp_path / "mine.yaml"))[1][0]

    assert (executed(), executed()) == (1, 0)
    for before, after in [(b"version", b"release"), (library.encode(), b"changed")]:

        def upgraded(job, before=before, after=after):
            execution = real(job)
            return dataclasses.replace(execution, stdout=execution.stdout.replace(before, after))

        monkeypatch.setattr("hf_okt.judge.judging.run_in_sandbox", upgraded)
        assert executed() == 1
    monkeypatch.setattr("hf_okt.judge.judging.own_source", lambda: [b"a later release"])
    assert executed() == 1


def test_too_much_cpu_time_and_endless_waiting_are_remembered(anew, problem):
    spinning, waiting = (
        problem("python", ("", ""), cpu_seconds=1, wall_seconds=60),
        problem("c", ("", ""), wall_seconds=1),
    )
    for limited, code in [(spinning, "while True: pass"), (waiting, "int pause(); int main() { pause(); }")]:
        [judgement], _ = anew(limited, [code])
        assert judgement.verdicts == [Verdict.TIME_LIMIT]
        assert anew(limited, [code]) == ([judgement], (0, 0))


def test_a_program_that_the_clock_stopped_while_it_worked_is_not_remembered(anew, problem):
    hurried = problem("python", ("", ""), cpu_seconds=30, wall_seconds=1)
    for _ in range(2):
        [judgement], executed = anew(hurried, ["while True: pass"])
        assert (judgement.verdicts, executed) == ([Verdict.TIME_LIMIT], (1, 1))


def test_a_time_out_by_the_clock_is_tried_again(anew, problem, monkeypatch):
    late, in_time = Execution(1, b"", b"", Verdict.TIME_LIMIT), Execution(0, b"", b"")
    tries = iter([late, in_time])
    assert list(Runner(None, lambda job: next(tries)).run(["a job"])) == [in_time]
    monkeypatch.setattr("hf_okt.judge.warm.forking.Forker.run_program", lambda *_, **__: late)
    assert anew(problem("python", ("", "1")), ["print(1)"])[0][0].passed


def test_an_interrupted_run_keeps_its_work(anew, double, monkeypatch):
    compile_program = WarmRunner.compile

    def until_the_third(runner, job):
        if job.files["solution.py"].decode() not in PROGRAMS[:2]:
            raise KeyboardInterrupt
        return compile_program(runner, job)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(WarmRunner, "compile", until_the_third)
        anew(double, workers=1)
    assert anew(double)[1] == (2, 6)


def test_the_cache_is_private_and_a_folder_that_others_can_write_to_is_not_trusted(anew, double, own_cache, caplog):
    anew(double)
    assert {stat.S_IMODE(path.stat().st_mode) for path in own_cache.iterdir()} == {0o600}
    assert stat.S_IMODE(own_cache.stat().st_mode) == 0o700
    own_cache.chmod(0o777)
    assert anew(double)[1] == (4, 12)
    assert "others can write" in caplog.text


@pytest.mark.parametrize("damage", ["noise", "cut short", "other table", "changed verdicts"])
def test_a_damaged_cache_is_rebuilt(anew, double, own_cache, damage):
    first, _ = anew(double)
    [file] = own_cache.glob("*.sqlite")
    if damage == "noise":
        file.write_bytes(b"noise" * 999)
    elif damage == "cut short":
        os.truncate(file, 5000)
    else:
        with closing(sqlite3.connect(file)) as database:
            database.executescript(
                "DROP TABLE entries; CREATE TABLE entries (other)"
                if damage == "other table"
                else "UPDATE entries SET value = replace(value, 'wrong_answer', 'passed')"
            )
    again, (programs, _) = anew(double)
    assert again == first
    assert programs > 0
    assert anew(double) == (first, (0, 0))


def test_a_cache_that_cannot_be_made_does_not_stop_the_judge(anew, double, own_cache, caplog):
    own_cache.write_text("a file in the folder's place")
    assert anew(double)[0][0].passed
    assert caplog.text.count("goes on without its cache") == 1


def test_no_program_can_reach_the_cache(anew, problem, double, own_cache, tmp_path, caplog):
    anew(double)
    looking = f"import os; print(os.path.exists({str(own_cache.parent)!r}))"
    assert anew(problem("python", ("", "False")), [looking])[0][0].passed

    before = {path: path.read_bytes() for path in own_cache.iterdir()}
    assert anew(double, no_sandbox=True)[1] == (4, 12)
    (tmp_path / "mine.yaml").write_text(f"c: {{mounts: [{own_cache.parent}]}}")
    assert anew(double, languages=str(tmp_path / "mine.yaml"))[1] == (4, 12)
    assert "keeps no cache" in caplog.text
    assert {path: path.read_bytes() for path in own_cache.iterdir()} == before


def test_the_suite_keeps_its_cache_in_a_temporary_folder():
    assert cache_folder().is_relative_to(tempfile.gettempdir())


def test_a_mounted_file_that_was_edited_in_place_reruns_everything(anew, problem, tmp_path):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as mount:  # The sandbox has its own /tmp.
        Path(mount).chmod(0o755)
        (tmp_path / "mine.yaml").write_text(
            f"sh: {{files: {{a: '{{{{ code }}}}'}}, run: [bash, a], mounts: [{mount}]}}"
        )

        def outcomes(answer):
            Path(mount, "answer").write_text(answer)
            judgements, _ = anew(
                problem("sh", ("", "1")), [f"cat {mount}/answer"], languages=str(tmp_path / "mine.yaml")
            )
            return judgements[0].outcomes

        assert (outcomes("22"), outcomes("1")) == ([0], [1])
