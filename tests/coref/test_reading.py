"""Readers, the builder and the scorer."""

import json
import re
import shutil

import pandas as pd
import pytest

import hf_okt
from hf_okt import UserError
from hf_okt.coref.arguments import DataArguments
from hf_okt.coref.baselines import string_match
from hf_okt.coref.builder import CorefBuilder
from hf_okt.coref.data.conll import conll_lines, read_conll
from hf_okt.coref.data.documents import distinct
from hf_okt.coref.data.reading import read_documents
from hf_okt.coref.metrics import Coreference
from hf_okt.coref.scorer import score
from tests.coref.simulated import EXAMPLE, shared, stories, written

CONLL = """\
#begin document (ann); part 0
ann 0 0 Ann (7)
ann 0 1 fed -
ann 0 2 her (3|(7)
ann 0 3 cat 3)
ann 0 4 . _

ann 0 0 It (3)
ann 0 1 ran
ann 0 2 . -
#end document
"""


def read(path, **flags):
    return read_documents(DataArguments(data=str(path), **flags))


def documents_of(path, **flags):
    return read(path, **flags).rows[list(EXAMPLE)].to_dict("records")


def names(dataset):
    return {split: list(rows["document"]) for split, rows in dataset.items()}


def test_litbank_is_read_whole_with_its_folds():
    path = shared("litbank.tar.gz")
    reading = read(path)
    assert (reading.counts, reading.skipped) == ({"documents": 100, "mentions": 29_103, "entities": 7_927}, {})
    assert reading.rows["split"].value_counts().to_dict() == {"train": 80, "validation": 10, "test": 10}
    third = reading.rows["document"][reading.rows["fold"] == 3]
    assert names(hf_okt.load_dataset("coref", path, fold=3))["test"] == third.tolist()


def test_the_scorer_gives_the_reference_results():
    folder = shared("scorer")
    cases = json.loads((folder / "expected.json").read_text())["cases"]
    assert len(cases) == 36
    for case in cases:
        key, response = (
            [document["clusters"] for _, document in read_conll((folder / case[side]).read_text(), side)]
            for side in ("key_file", "response_file")
        )
        found = score(key, response)
        for ours, theirs in {"muc": "muc", "b_cubed": "bcub", "ceaf_e": "ceafe"}.items():
            own = {name: found[f"{ours}_{name}"] for name in ("recall", "precision", "f1")}
            assert own == pytest.approx(case["scorer_output"][theirs], abs=1e-9), case["id"]


def test_the_evaluate_module_gives_a_case_worked_by_hand():
    a, b, c, d, x = ([n, n] for n in range(5))
    found = Coreference(keep_in_memory=True).compute(
        references=[[[a, b, c], [d]], []], predictions=[[[a, b], [c, x]], []]
    )
    expected = {"muc_f1": 1 / 2, "b_cubed_recall": 5 / 12, "b_cubed_precision": 5 / 8, "ceaf_e_f1": 2 / 5}
    expected |= {"mention_f1": 3 / 4, "conll_f1": (1 / 2 + 1 / 2 + 2 / 5) / 3}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_the_baseline_finds_its_own_mentions():
    sentences = [["The", "cat", "saw", "Ann", "Lee", "."], ["Ann", "Lee", "fed", "her", "."], ["Her", "cat"]]
    assert string_match(sentences) == [[(3, 4), (6, 7)], [(9, 9), (11, 11)]]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("|", ""),
        lambda text: re.sub(r"ann 0 \d ", "", text).replace("ran", "ran -"),
        lambda text: "".join(line if line[0] == "#" else line.replace(" ", "\t") for line in text.splitlines(True)),
        lambda text: text.replace(" ", "    ").replace("begin    ", "begin ").replace("end    ", "end "),
        lambda text: f"# A comment\n\n{text}\n\n".replace("\n\n", "\n \n\n"),
    ],
)
def test_conll_reads_alike_however_it_is_spelt(change, tmp_path):
    (tmp_path / "a.v4_gold_conll").write_bytes(change(CONLL).encode())
    assert documents_of(tmp_path / "a.v4_gold_conll") == documents_of(tmp_path) == [EXAMPLE]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("#end document\n", "", "line 1 has no `#end document`"),
        ("cat 3)", "cat -", "line 4 opens a mention of 3"),
        ("ran", "ran 9)", "line 9 closes a mention of 9"),
        ("fed -", "fed VBD", "line 3 ends in 'VBD'"),
        ("ann 0 1 fed -", "fed -", "line 3 has 2 columns"),
        ("#begin document (ann); part 0\n", "", "line 1 is outside any document"),
        ("#end document\n", f"#end document\n{CONLL}", "'ann' occurs twice"),
    ],
)
def test_faulty_conll_is_refused_with_its_line(old, new, message, tmp_path):
    (tmp_path / "a.conll").write_text(CONLL.replace(old, new))
    with pytest.raises(UserError, match=message):
        read(tmp_path / "a.conll")


def test_written_conll_reads_back_with_parts_speakers_and_nesting(tmp_path):
    document = EXAMPLE | {"document": "bc/ann#002", "speakers": [["Bob Lee"] * 5, [""] * 3]}
    document["clusters"] = [[[0, 0], [0, 3], [2, 3], [3, 3]], [[0, 2]], [[2, 6]]]
    lines = list(conll_lines([document]))
    assert lines[0] == "#begin document (bc/ann); part 002\n"
    (tmp_path / "a.conll").write_text("".join(lines))
    assert documents_of(tmp_path / "a.conll") == [document]


def test_tables_read_alike_and_a_repeated_mention_is_counted(tmp_path):
    preco = {
        "id": "ann",
        "sentences": EXAMPLE["sentences"],
        "mention_clusters": [[[0, 0, 1], [0, 2, 3]], [[0, 2, 4], [1, 0, 1]]],
    }
    pd.DataFrame([EXAMPLE]).to_csv(tmp_path / "a.csv", index=False)
    twice = written(tmp_path / "b.jsonlines", [EXAMPLE | {"clusters": [*EXAMPLE["clusters"], [[0, 0]]]}])
    for path in (written(tmp_path / "a.jsonl", [preco]), tmp_path / "a.csv", twice):
        assert documents_of(path) == [EXAMPLE]
    assert read(twice).skipped == {"a mention that is marked again": 1}


def test_raw_text_has_no_clusters_and_an_empty_document_is_counted(tmp_path):
    (tmp_path / "ann.txt").write_text(text := "Ann fed her cat. It ran.")
    rows = written(tmp_path / "a.jsonl", [{"id": "ann", "text": text}, {"id": "b", "text": " "}])
    assert documents_of(tmp_path / "ann.txt") == documents_of(rows) == [EXAMPLE | {"clusters": None}]
    assert read(rows).skipped == {"no words": 1}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"clusters": [[[0, 8]]]}, r"line 2: the mention \[0, 8\]"),
        ({"clusters": [[0, 1]]}, "line 2: write the clusters"),
        ({"sentences": ["Ann", "ran"]}, "line 2: write the sentences"),
        ({"sentences": [["\ud83d"]]}, "half of a character"),
        ({"sentences": [["a"] * 200_001]}, "over 200,000 words"),
        ({"speakers": [["Bob"]]}, "line 2: the speakers"),
        ({"split": "soon"}, "line 2: the split is 'soon'"),
    ],
)
def test_a_faulty_record_is_refused_with_its_line(change, message, tmp_path):
    with pytest.raises(UserError, match=message):
        read(written(tmp_path / "a.jsonl", [*stories(1), EXAMPLE | change]))


def test_segment_files_are_put_together_again(tmp_path):
    pieces = ["<speaker>", "▁Bob", "</speaker>", "▁An", "n", "▁fed", "▁her", "▁cat", ".", "▁It", "▁ran", "."]
    words, gold = [0, 0, 0, 1, 1, 2, 3, 4, 5, 6, 7, 8], [[[1, 1], [3, 3]], [[3, 4], [6, 6]]]
    for split, length, name in [("train", 16, "a_b"), ("train", 32, "a_b"), ("dev", 16, "c"), ("test", 16, "d")]:
        segments = [
            {"doc_key": f"{name}_{n}", "offset": start, "sentence": [*pieces[start:end], "</s>"], "gold_clusters": gold}
            | {"subtoken_map": [*words[start:end], words[end - 1]], "seg_clusters": [], "target_sentence": []}
            for n, (start, end) in enumerate([(0, 9), (5, 12)])
        ]
        written(tmp_path / f"{split}.t5-small.english.{length}.jsonlines", segments)
    assert documents_of(tmp_path)[0] == EXAMPLE | {"document": "c", "speakers": [["Bob"] * 5, ["Bob"] * 3]}
    assert names(hf_okt.load_dataset("coref", tmp_path)) == {"train": ["a_b"], "validation": ["c"], "test": ["d"]}


def test_folders_in_an_archive_give_the_splits_and_singletons_can_be_dropped(tmp_path):
    documents = stories(6)
    for folder, own in {"train": documents[:4], "development": documents[4:5], "test": documents[5:]}.items():
        written(tmp_path / "corpus" / folder / "a.jsonl", own)
    archive = shutil.make_archive(tmp_path / "corpus", "zip", tmp_path / "corpus")
    kept, dropped = (hf_okt.load_dataset("coref", archive, min_num_mentions=least) for least in (1, 2))
    assert names(kept)["validation"] == ["story4"]
    assert min(len(cluster) for own in kept["train"]["clusters"] for cluster in own) == 1
    assert list(map(distinct, dropped["train"]["clusters"])) == [
        distinct(each["clusters"][:2]) for each in documents[:4]
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- a.jsonl", "must list corpora"),
        ("a: {data: a.jsonl, length: 4}", "otherwise only"),
        ("a: {data: a.jsonl, max_length: long}", "must be a number"),
        ("a: {data: a.jsonl, max_length: 4}", "corpus 'a': --max_length is 4"),
        ("a: {data: b.jsonl}", "b.jsonl does not exist"),
    ],
)
def test_a_faulty_list_of_corpora_is_refused(text, message, tmp_path):
    written(tmp_path / "a.jsonl", stories(3))
    (tmp_path / "joint.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        read(tmp_path / "joint.yaml")


def test_a_model_knows_documents_by_their_text_and_not_their_ids(tmp_path):
    documents = [{"document": str(n), "sentences": [[f"word{n}"]], "clusters": []} for n in range(10)]

    def built(documents, trained=None):
        builder = CorefBuilder(DataArguments(data=str(written(tmp_path / "a.jsonl", documents))), trained)
        return builder.record.assignment, {split: rows["sentences"].tolist() for split, rows in builder.parts.items()}

    trained, splits = built(documents)
    assert built([each | {"document": f"a/{each['document']}"} for each in documents], trained)[1] == splits
    assert list(built([each | {"sentences": [["other"]]} for each in documents], trained)[1]) == ["test"]


def test_no_file_is_dropped_or_put_in_another_split_for_its_name(tmp_path):
    paths = ["test/night_train.jsonl", "train/docs.2019.jsonlines", "train/docs.2020.jsonlines"]
    for path, story in zip(paths, stories(3), strict=True):
        written(tmp_path / path, [story])
    assert read(tmp_path).rows["split"].tolist() == ["test", "train", "train"]
    written(tmp_path / "more.jsonl", [EXAMPLE])
    assert "'more.jsonl' name no split" in read(tmp_path).warnings[0]


def test_narrow_conll_loses_no_word_to_a_hash_or_a_missing_column():
    ((_, document),) = read_conll("#begin document (a)\n# a comment\n#MeToo\t(1)\n#end document", "a")
    assert (document["sentences"], document["clusters"]) == ([["#MeToo"]], [[(0, 0)]])
    with pytest.raises(UserError, match="line 2 has 4 columns"):
        list(read_conll("#begin document (a)\na 0 Ann (0)\na 1 ran -\n#end document", "a"))


def test_a_corpus_with_its_own_fold_cannot_be_cross_validated(tmp_path):
    (tmp_path / "joint.yaml").write_text("a: {data: a.jsonl, fold: 0}")
    with pytest.raises(UserError, match="its own `fold`"):
        read(tmp_path / "joint.yaml", fold=1)
