import io
import os
import tarfile
import zipfile

import pytest

from hf_okt.core.errors import UserError
from hf_okt.core.io import archives
from hf_okt.core.io.archives import Files

CONTENTS = {"b/c.txt": "é".encode(), "a.txt": b"one"}


def pack(folder, kind, contents):
    path = folder / f"course{kind}"
    if kind == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in contents.items():
                archive.writestr(name, content)
    elif kind:
        with tarfile.open(path, "w:" + kind.removeprefix(".tar").lstrip(".")) as archive:
            for name, content in contents.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    else:
        for name, content in contents.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(content)
    return path


@pytest.mark.parametrize("kind", ["", ".zip", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz"])
def test_every_container_lists_the_same_visible_files_in_order(tmp_path, kind):
    files = Files(
        pack(tmp_path, kind, CONTENTS | {".git/x": b"", "b/.DS_Store": b"", "~$a.xlsx": b"", "__MACOSX/a.txt": b""})
    )
    assert list(files.items()) == sorted(CONTENTS.items())


def test_a_zip_with_backslashes_has_folders(tmp_path):
    assert list(Files(pack(tmp_path, ".zip", {"b\\c.txt": b""}))) == ["b/c.txt"]


def test_a_hard_link_in_a_tar_file_is_a_file(tmp_path):
    folder = pack(tmp_path, "", CONTENTS)
    os.link(folder / "a.txt", folder / "z.txt")
    with tarfile.open(tmp_path / "course.tar", "w") as archive:
        archive.add(folder, ".")
    assert Files(tmp_path / "course.tar")["z.txt"] == b"one"


@pytest.mark.parametrize("kind", [".zip", ".tar.gz"])
@pytest.mark.parametrize("name", ["../a.txt", "/a.txt", "b/../../a.txt"])
def test_a_member_outside_the_archive_is_refused(tmp_path, kind, name):
    with pytest.raises(UserError, match="points outside"):
        Files(pack(tmp_path, kind, {name: b""}))


@pytest.mark.parametrize(
    ("kind", "end"), [(".zip", -30), (".tar.gz", -6), (".tar.xz", -40), (".tar", 1024), (".tar", 1100), (".tar", 0)]
)
def test_a_cut_off_archive_is_refused_even_between_two_members(tmp_path, kind, end):
    path = pack(tmp_path, kind, CONTENTS)
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(UserError, match=f"(?s)course{kind} cannot be read.*cut off"):
        Files(path)


@pytest.mark.parametrize("kind", [".zip", ".tar.gz"])
@pytest.mark.parametrize(("limit", "message"), [("MAX_FILES", "over 1 files"), ("MAX_ARCHIVE_BYTES", "unpacks to")])
def test_an_archive_past_a_limit_is_refused(tmp_path, monkeypatch, kind, limit, message):
    monkeypatch.setattr(archives, limit, 1)
    with pytest.raises(UserError, match=message):
        Files(pack(tmp_path, kind, CONTENTS))


def test_text_in_another_encoding_names_the_file_and_the_flag(tmp_path):
    files = Files(pack(tmp_path, "", {"a.txt": "é".encode("cp1252")}))
    assert files.text("a.txt", "cp1252") == "é"
    with pytest.raises(UserError, match=r"a\.txt is not utf-8.*--encoding"):
        files.text("a.txt", "utf-8")


def test_a_link_hides_no_folder_and_leads_nowhere_twice(tmp_path):
    folder = pack(tmp_path, "", {"b/ann/x": b"", "a/y": b"", "z/y": b""})
    for link, target in {"a/ann": "b/ann", "z/ann": "b/ann", "b/ann/up": "b", "b/ann/across": "a"}.items():
        (folder / link).symlink_to(folder / target)
    assert list(Files(folder)) == ["a/ann/x", "a/y", "b/ann/across/y", "b/ann/x", "z/ann/x", "z/y"]


def test_only_a_link_at_the_top_may_lead_out_of_the_folder(tmp_path):
    folder, outside = pack(tmp_path, "", CONTENTS), pack(tmp_path / "elsewhere", "", {"x": b""})
    (folder / "mine").symlink_to(outside)
    assert "mine/x" in Files(folder)
    (folder / "b/theirs").symlink_to(outside)
    with pytest.raises(UserError, match="theirs is a link that points outside"):
        Files(folder)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_naming_an_encoding_garbles_no_file_in_utf_8(tmp_path, encoding):
    files = Files(pack(tmp_path, "", {"a": "é!".encode(), "b": "é!".encode(encoding)}))
    assert files.text("a", encoding) == files.text("b", encoding) == "é!"


def test_opening_many_archives_sorts_the_names_once(tmp_path, monkeypatch):
    for number in range(3):
        with zipfile.ZipFile(tmp_path / f"{number}.zip", "w") as archive:
            archive.writestr("a.py", "")
    files, sorts = Files(tmp_path), []
    names = list(files)
    monkeypatch.setattr("hf_okt.core.io.archives.sorted", lambda names: sorts.append(1) or sorted(names), raising=False)
    for name in names:
        files.open_archive(name)
    assert (list(files), files.under("1/"), sorts) == (["0/a.py", "1/a.py", "2/a.py"], ["1/a.py"], [1])
