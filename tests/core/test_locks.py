import errno
import os
import subprocess
import sys

import pytest
from transformers import Trainer

from hf_okt import UserError
from hf_okt.core.io.locks import sole_run_in

# Like a data loader's worker, the forked child outlives its parent.
HOLDER = """
import os, sys
from hf_okt.core.io.locks import sole_run_in
with sole_run_in(sys.argv[1]):
    if os.fork() == 0:
        print("torch" in sys.modules, flush=True)
        sys.stdin.read()
        os._exit(0)
    sys.stdin.read()
"""


def is_free(folder):
    try:
        with sole_run_in(folder):
            return True
    except UserError as error:
        assert "in use by another run" in str(error)
        return False


def test_a_folder_is_held_while_its_run_lives_and_no_longer(tmp_path):
    command = [sys.executable, "-c", HOLDER, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout.readline() == "False\n"
        assert [is_free(tmp_path), is_free(tmp_path)] == [False, False]
        run.kill()
        run.wait()
        assert is_free(tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_another_name_of_the_folder_is_held_too(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "model")
    with sole_run_in(tmp_path / "model"):
        assert not is_free(tmp_path / "link")


def test_a_run_that_fails_leaves_none_of_the_folders_that_the_lock_made(tmp_path):
    with pytest.raises(KeyboardInterrupt), sole_run_in(tmp_path / "runs" / "model"):
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


def test_only_the_first_process_of_a_launch_takes_the_lock(tmp_path, monkeypatch):
    with sole_run_in(tmp_path):
        monkeypatch.setenv("RANK", "1")
        assert is_free(tmp_path)
        monkeypatch.setenv("RANK", "0")
        assert not is_free(tmp_path)


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP], ids=errno.errorcode.get)
def test_on_a_disk_without_locks_a_run_starts_with_a_warning(tmp_path, monkeypatch, caplog, code):
    def unsupported(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", unsupported)
    assert is_free(tmp_path)
    assert f"cannot be locked ({os.strerror(code)})" in caplog.text
    assert list(tmp_path.iterdir()) == []


def test_a_run_holds_its_folder_and_never_saves_over_a_model_that_appeared(train_flags, tmp_path, monkeypatch, refused):
    step = Trainer.training_step

    def beside_a_run_that_sees_no_lock(*arguments, **named):
        assert not is_free(tmp_path)
        (tmp_path / "config.json").write_text("the other run's")
        return step(*arguments, **named)

    monkeypatch.setattr(Trainer, "training_step", beside_a_run_that_sees_no_lock)
    flags = ["--max_steps", 1, "--outcome_steps", 0, "--output_dir", tmp_path]
    assert "Another run has saved its model" in refused("train", "okt", *train_flags, *flags)
    assert {path.name: path.read_text() for path in tmp_path.iterdir() if path.is_file()} == {
        "config.json": "the other run's"
    }
