"""Whatever the judge writes of a program is redacted, or left behind, once its output is read."""

import json
import re

import pandas as pd
import pytest

import hf_okt
from hf_okt.cli import main

WHO = "Zoë Oyelaran zoe.o@campus.edu s2024117"
SECRETS = re.compile(r"Zo(?:ë|\\)|Oyelaran|zoe\.o|campus|s2024117|private remark", re.IGNORECASE)
QUOTING = {
    "python": [
        f"def f(): return '{WHO}'",
        "def f(): return 'by\\nZoë\\tOyelaran'",
        f"def f(): raise ValueError('{WHO}')",
        "class ZoeOyelaran(Exception): pass\ndef f(): raise ZoeOyelaran",
        f"def f(: # {WHO}",
        *(f"def f(): return '{' ' * padding}{WHO}'" for padding in range(255, 300, 5)),
    ],
    "java": [f'String f() {{ return "{WHO}"; }}', f'int f() {{ return Integer.parseInt("{WHO}"); }}'],
    "c": ['char *f(void) { return "by\\nZoë\\tOyelaran"; }', f"#error {WHO}"],
}


def texts_in(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    tables = [pd.read_parquet(path).to_json(force_ascii=False) for path in files if path.suffix == ".parquet"]
    return "\n".join([*tables, *(path.read_text() for path in files if path.suffix in (".json", ".jsonl", ".md"))])


@pytest.fixture(scope="module")
def judged(sandbox, problem, tmp_path_factory):
    folder = tmp_path_factory.mktemp("judged")
    (folder / "roster.csv").write_text("name,id\nZoë Oyelaran,s2024117\n")
    rows = []
    for language, programs in QUOTING.items():
        problem(language)
        about = {"problem": language, "language": language, "statement": "Return one.", "harness": {"function": "f"}}
        about["test_cases"] = [{"name": "one", "input": "", "expected": "1"}]
        rows += [
            {**about, "student": f"student{n % 4}", "code": code, "message": WHO} for n, code in enumerate(programs)
        ]
    (folder / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    main(["judge", "--data", str(folder / "log.jsonl"), "--output", str(folder / "judged.jsonl")])
    return folder


def test_evidence_is_redacted_when_it_is_read_back_or_exported(judged, tmp_path):
    data, roster = str(judged / "judged.jsonl"), str(judged / "roster.csv")
    plain = hf_okt.load_dataset("okt", data, split_fractions=[1, 0, 0])["train"]
    assert sum(bool(SECRETS.search(message)) for message in plain["message"]) > 10
    redacted = hf_okt.load_dataset("okt", data, roster=roster, split_fractions=[1, 0, 0])["train"]
    assert all(redacted["message"])
    assert SECRETS.findall(json.dumps(redacted[:], ensure_ascii=False)) == []
    main(["export", "okt", "--data", data, "--roster", roster, "--output_dir", str(tmp_path / "export")])
    assert "returned" in texts_in(tmp_path / "export")
    assert SECRETS.findall(texts_in(tmp_path / "export")) == []


def test_evidence_is_redacted_when_it_is_trained_on(judged, train_flags, tmp_path, monkeypatch):
    from transformers import PreTrainedTokenizerFast

    seen, tokenise = [], PreTrainedTokenizerFast.__call__
    monkeypatch.setattr(
        PreTrainedTokenizerFast, "__call__", lambda *given, **more: seen.append(given[1:]) or tokenise(*given, **more)
    )
    flags = ["--data", str(judged / "judged.jsonl"), "--roster", str(judged / "roster.csv"), "--max_steps", "1"]
    main(["train", "okt", *train_flags, *flags, "--output_dir", str(tmp_path / "model")])
    assert "NAME" in str(seen)
    assert SECRETS.findall(str(seen) + texts_in(tmp_path / "model")) == []


def test_a_message_quotes_no_line_of_source_and_so_no_comment(judge, problem):
    programs = {"python": "x = = 1  # private remark", "c": "int x = y; // private remark"}
    for judgement in judge.run([(problem(language, ("", "")), code) for language, code in programs.items()]):
        assert SECRETS.search(judgement.message)
        assert not SECRETS.search(judgement.evidence[0].message)
