import json
import shutil

import pytest

from hf_okt.courses.course import Problem, TestCase
from hf_okt.judge import Judge, sandbox_problem
from hf_okt.judge.cache import cache_folder
from hf_okt.judge.sandbox import SYSTEM_PATH

COMPILERS = {"c": "gcc", "c90": "gcc", "python": "python3", "java": "javac", "c++": "g++", "javascript": "node"}


@pytest.fixture(scope="session")
def sandbox():
    if cause := sandbox_problem():
        pytest.skip(cause)


@pytest.fixture
def own_cache(tmp_path_factory, monkeypatch):
    """The folder of an empty cache, for the judges that the test makes."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HOME", str(tmp_path_factory.mktemp("home")))
    return cache_folder()


@pytest.fixture(scope="session")
def judge(sandbox):
    return Judge()


@pytest.fixture(scope="session")
def problem():
    """Make a problem from (input, expected) pairs and a harness's keys. Skips where its compiler is missing."""

    def make(language, /, *tests, **harness):
        if language in COMPILERS and not shutil.which(COMPILERS[language], path=SYSTEM_PATH):
            pytest.skip(f"{COMPILERS[language]} is not installed")
        cases = tuple(TestCase(f"test {number}", *test) for number, test in enumerate(tests))
        return Problem("p", "A statement.", language, cases, json.dumps(harness) if harness else None)

    return make


@pytest.fixture(scope="session")
def verdicts(judge):
    return lambda problem, code: judge.run([(problem, code)])[0].verdicts
