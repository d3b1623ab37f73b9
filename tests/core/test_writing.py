import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hf_okt import UserError
from hf_okt.core.io.writing import replacing_together, write_json
from hf_okt.core.report.page import write_page
from hf_okt.core.report.trust import trust_in


def write_both(folder, version, between=lambda: None):
    with replacing_together(folder, last="b") as partial:
        write_json(partial / "a", version)
        between()
        (partial / "b").write_text(f"{version}\n")


def versions(folder):
    return [int(path.read_text()) for path in sorted(folder.iterdir())]


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), UserError),
        (Exception("No space left on device (os error 28)"), UserError),
        (RuntimeError("CUDA out of memory"), RuntimeError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_failure_at_the_second_file_keeps_both_earlier_ones(error, raised, tmp_path):
    def fail():
        raise error

    write_both(tmp_path, 1)
    with pytest.raises(raised):
        write_both(tmp_path, 2, fail)
    assert versions(tmp_path) == [1, 1]


def test_ctrl_c_between_two_renames_leaves_the_new_set(tmp_path, monkeypatch):
    write_both(tmp_path, 1)
    replace = Path.replace

    def interrupted_once(path, target):
        if target.name == "b":
            monkeypatch.undo()
            raise KeyboardInterrupt
        replace(path, target)

    monkeypatch.setattr(Path, "replace", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        write_both(tmp_path, 2)
    assert versions(tmp_path) == [2, 2]


WRITER = """
import sys, pathlib
from hf_okt.core.io.writing import replacing
with replacing(pathlib.Path(sys.argv[1])) as partial:
    partial.write_text("half")
    print("writing", flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def writer(tmp_path):
    """Another process, halfway through replacing the file `a`."""
    write_both(tmp_path, 1)
    command = [sys.executable, "-c", WRITER, tmp_path / "a"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "writing\n"
        yield process


def test_a_terminated_write_leaves_nothing(writer, tmp_path):
    writer.terminate()
    assert writer.wait() == 128 + signal.SIGTERM
    assert versions(tmp_path) == [1, 1]


def test_the_next_write_removes_what_a_killed_one_left_but_not_what_a_live_one_has(writer, tmp_path):
    write_both(tmp_path, 2)
    assert [path.read_text() for path in tmp_path.glob(".*/a")] == ["half"]
    writer.kill()
    writer.wait()
    write_both(tmp_path, 3)
    assert versions(tmp_path) == [3, 3]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_another_machines_partial_output_is_removed_only_when_it_is_old(tmp_path):
    recent, old, own = (tmp_path / f".hf_okt-partial-{n}" for n in ("00000000-99999999-a", "00000000-1-b", "notes"))
    for folder in (recent, old, own):
        folder.mkdir()
    for folder in (old, own):
        os.utime(folder, (0, 0))
    write_both(tmp_path, 1)
    assert set(tmp_path.glob(".*")) == {recent, own}


def test_no_file_is_open_while_a_report_is_drawn(tmp_path):
    seen = []

    class Title:
        def __str__(self):
            seen.append(list(tmp_path.iterdir()))
            return "Report"

    content = {"title": Title(), "facts": [], "trust": trust_in(None, {}, {})}
    write_page(tmp_path / "report.html", "hf_okt.core.report", "checked.html.jinja", **content)
    assert seen
    assert not any(seen)


def test_whoever_may_read_a_models_configuration_may_read_its_weights(trained):
    assert len({path.stat().st_mode for path in trained.iterdir() if path.is_file()}) == 1
