import errno
from pathlib import Path

import pytest

from hf_okt import UserError
from hf_okt.core.io.writing import replacing_together, write_json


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


def test_whoever_may_read_a_models_configuration_may_read_its_weights(trained):
    assert len({path.stat().st_mode for path in trained.iterdir() if path.is_file()}) == 1
