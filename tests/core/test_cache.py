"""The cache of built rows."""

import pytest

import hf_okt
from hf_okt import UserError
from tests.kt.simulated import simulated_log

DAMAGES = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "zeroed": lambda path: path.write_bytes(path.read_bytes()[:-200].ljust(path.stat().st_size, b"\0")),
}


def rows(cache):
    splits = hf_okt.load_dataset("kt", simulated_log(students=10), cache_dir=cache and str(cache))
    return {split: own.to_list() for split, own in splits.items()}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", ["*-train.arrow", "dataset_info.json", "checksums.json"])
def test_a_damaged_cache_is_built_again(tmp_path, name, damage):
    expected = rows(tmp_path)
    (path,) = tmp_path.rglob(name)
    DAMAGES[damage](path)
    assert rows(tmp_path) == expected


def test_a_cache_that_cannot_be_written_names_the_setting_that_moves_it(tmp_path, monkeypatch):
    (tmp_path / "file").touch()  # Unlike a folder's permissions, this stops root too.
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "file" / "datasets")
    with pytest.raises(UserError, match=r"file/datasets cannot be written .* Set HF_HOME"):
        rows(None)
    with pytest.raises(UserError, match=r"file/own cannot be written .* Give a cache_dir"):
        rows(tmp_path / "file" / "own")
