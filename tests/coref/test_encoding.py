"""Segments, encodings, constraints, alignment and merging."""

import random
from itertools import accumulate, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_okt import UserError
from hf_okt.coref.arguments import DataArguments
from hf_okt.coref.data.documents import flat, grouped, nested
from hf_okt.coref.data.reading import read_documents
from hf_okt.coref.data.segments import NO_WORD, Segmenter
from hf_okt.coref.data.words import plain, split_text
from hf_okt.coref.generation.alignment import align
from hf_okt.coref.generation.constraints import Grammar, State, is_legal
from hf_okt.coref.generation.encoding import encode, parse
from hf_okt.coref.generation.markers import COPY, END, OPEN, Marking
from hf_okt.coref.generation.merging import link_names, merge
from hf_okt.coref.scorer import score
from tests.coref.simulated import CONSTRAINED, EXAMPLE, marked, shared

WORDS = [
    "Ann",
    "her",
    "cat",
    ".",
    "|",
    "0",
    "1",
    "10",
    "<m>",
    "</m>",
    "<copy>",
    "</s>",
    "<0>",
    "猫",
    "",
    "fedcatsawBob",
]
quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)


@st.composite
def documents(draw):
    """With nested and adjacent mentions, speakers, and at times over ten clusters."""
    chance = random.Random(draw(st.integers(0, 2**32)))
    sentences = [chance.choices(WORDS, k=chance.randint(1, 8)) for _ in range(chance.randint(1, 4))]
    size = len(flat(sentences))
    starts = chance.choices(range(size), k=chance.randint(0, 2 * size))
    spans = nested({(start, min(size - 1, start + chance.choice([0, 0, 1, 2, 5]))) for start in starts})
    entities = chance.choice([2, 40])
    speakers = [chance.choices(["Bob", "", "<m> 0"], [8, 1, 1], k=len(sentence)) for sentence in sentences]
    clusters = grouped({span: chance.randrange(entities) for span in spans})
    return {"sentences": sentences, "speakers": chance.choice([None, speakers]), "clusters": clusters}


def whole(document, name, **settings):
    tokenizer, markers = marked(name, **settings)
    (source,) = Segmenter(tokenizer, markers)(document, 4096)
    return source, markers


@pytest.mark.parametrize(
    ("name", "field", "expected"),
    [
        (
            "full_seq-integer",
            "labels",
            "<m> Ann | 0 </m> fed <m> <m> her | 0 </m> cat | 1 </m> . <m> It | 1 </m> ran .",
        ),
        ("tagging", "decoder_labels", "<m> C | 0 </m> C <m> <m> C | 0 </m> C | 1 </m> C <m> C | 1 </m> C C"),
        ("short_seq", "labels", "<m> Ann | 0 </m> <m> <m> her | 0 </m> cat | 1 </m> <m> It | 1 </m>"),
        ("action-one_step", "decoder_labels", "<m> Ann </m0> fed <m> <m> her </m0> cat </m1> . <m> It </m1> ran ."),
        ("action-one_step", "labels", "<m> C </new> C <m> <m> C </m0> C </new> C <m> C </m1> C C"),
        (
            "full_seq-two_steps",
            "labels",
            "<m> Ann </m> <c0> fed <m> <m> her </m> <c0> cat </m> <c1> . <m> It </m> <c1> ran .",
        ),
        (
            "input_feed-two_steps",
            "labels",
            "<m> C </m> </new> C <m> <m> C </m> <c0> C </m> </new> C <m> C </m> <c1> C C",
        ),
    ],
)
def test_the_example_is_encoded_as_in_the_paper(name, field, expected):
    source, markers = whole(EXAMPLE, name)
    text = marked(name)[0].decode(encode(source, EXAMPLE["clusters"], markers)[field])
    for token, shown in {"<copy>": "C", "<|>": "|", "<0>": "0", "<1>": "1"}.items():
        text = text.replace(token, shown)
    assert text == f"{expected} </s>"


@pytest.mark.parametrize("name", CONSTRAINED)
@quick
@given(documents(), st.booleans())
def test_parsing_an_encoding_gives_the_clusters_back_and_each_label_is_legal(name, document, mark_sentence):
    source, markers = whole(document, name, mark_sentence=mark_sentence)
    targets = encode(source, document["clusters"], markers)
    assert [parse(tokens, source, markers) for tokens in targets.values()] == [document["clusters"]] * 2
    grammar, state = Grammar(source, markers), State()
    for token in targets["labels"]:
        action = grammar.action_of(state, token)
        assert is_legal(grammar.step(state), action)
        state = grammar.after(state, action)
    assert state.done


def matches(text, source):
    """Where each piece of the text is found first."""
    remaining = iter(enumerate(source))
    return [next(position for position, other in remaining if other == piece) for piece in text]


@pytest.mark.parametrize("affine", [False, True])
def test_short_seq_gives_the_clusters_back_unless_its_alignment_is_ambiguous(affine):
    checked = []

    @settings(quick, max_examples=150)
    @given(documents(), st.booleans())
    def check(document, mark_sentence):
        source, markers = whole(document, "short_seq", mark_sentence=mark_sentence)
        labels = encode(source, document["clusters"], markers)["labels"]
        text, pieces = [token for token in labels if markers.action_of(token) == COPY], source.ids[:-1]
        latest = [len(pieces) - 1 - position for position in matches(text[::-1], pieces[::-1])][::-1]
        if matches(text, pieces) == latest:
            checked.append(len(document["clusters"]) > 1 and len(text) < len(pieces))
            assert parse(labels, source, markers, affine) == document["clusters"]

    check()
    assert sum(checked) >= 10


def test_affine_gaps_keep_a_mention_together_and_sentences_are_aligned_apart():
    assert align([5, 6], [9, 5, 9, 5, 6, 9, 6, 9], 7, affine=True) == [3, 4]
    assert align([7, 5, 7, 7], [5, 7, 5, 7, 5, 7], 7, affine=False) == [1, 2, 3, 5]
    assert align([5, 8, 7], [5, 7, 6, 7], 7, affine=False)[:2] == [0, None]


@pytest.mark.parametrize("name", ["full_seq-integer", "action-one_step", "action-two_steps", "tagging", "short_seq"])
@quick
@given(documents(), st.integers(0, 2**32))
def test_any_output_parses_to_spans_of_the_source(name, document, seed):
    source, markers = whole(document, name, mark_sentence=seed % 2 == 0)
    tokens = [*source.ids[:-1], *markers.tokens[OPEN:9] * 3, markers.tokens[COPY], *markers.sentence, 0, 10**6]
    clusters = parse(random.Random(seed).choices(tokens, k=seed % 120), source, markers)
    spans = flat(clusters)
    assert len(set(spans)) == len(spans)
    assert all(0 <= first <= last < len(flat(document["sentences"])) for first, last in spans)


@pytest.mark.parametrize("name", ["action-integer", "action-one_step", "action-two_steps"])
@quick
@given(documents(), st.integers(0, 2**32))
def test_any_legal_path_ends_reproduces_the_source_and_closes_what_it_opens(name, document, seed):
    source, markers = whole(document, name, mark_sentence=seed % 2 == 0, max_clusters=3)
    grammar, state, draw, tokens = Grammar(source, markers), State(), random.Random(seed), []
    liking = [draw.random() ** 3 + 1e-6 for _ in markers.tokens]
    while not state.done:
        legal = [action for action in range(len(markers.tokens)) if is_legal(grammar.step(state), action)]
        (action,) = draw.choices(legal, [liking[action] for action in legal])
        tokens.append(grammar.written(state, action))
        state = grammar.after(state, action)
        assert len(tokens) < 12 * len(source.ids)
    assert [token for token in tokens if markers.action_of(token) in (COPY, END)] == source.ids
    assert tokens.count(markers.tokens[OPEN]) == len(state.mentions)
    owners = {(source.words[first], source.words[last]): cluster for first, last, cluster in reversed(state.mentions)}
    assert parse(tokens, source, markers) == grouped(owners)


def test_only_so_many_mentions_open_at_one_word():
    grammar = Grammar(*whole(EXAMPLE, "tagging"), max_opens=2)
    states = accumulate([OPEN, OPEN, COPY, OPEN, OPEN], grammar.after, initial=State())
    assert [grammar.step(state).open for state in states] == [True, True, False] * 2


def test_a_crossing_mention_is_left_out_and_too_many_clusters_are_refused():
    source, markers = whole(EXAMPLE, "action-two_steps", max_clusters=2)
    labels = encode(source, [[[0, 2]], [[1, 3], [5, 5]]], markers)["labels"]
    assert parse(labels, source, markers) == [[(0, 2)], [(5, 5)]]
    with pytest.raises(UserError, match=r"3 clusters\. Raise --max_clusters"):
        encode(source, [[[0, 0]], [[1, 1]], [[2, 2]]], markers)


@pytest.mark.parametrize(
    "wrong",
    [
        {"seq2seq_type": "tagging", "action_type": "non_integer"},
        {"seq2seq_type": "short_seq", "action_type": "non_integer"},
        {"action_type": "integer", "add_mention_end": True},
    ],
)
def test_an_unsupported_marking_is_refused(wrong):
    with pytest.raises(UserError, match="--action_type"):
        Marking(**wrong).settle_marking()


def test_tags_wrap_sentences_and_name_each_new_speaker():
    document = EXAMPLE | {"speakers": [["Bob"] * 3 + ["Tom"] * 2, ["Tom"] * 3]}
    source, _ = whole(document, "tagging", mark_sentence=True)
    assert marked("tagging", mark_sentence=True)[0].decode(source.ids) == (
        "<sentence> <speaker> Bob </speaker> Ann fed her <speaker> Tom </speaker> cat . </sentence> "
        "<sentence> It ran . </sentence> </s>"
    )
    assert whole(document, "tagging", speakers=False)[0].words == [*range(8), NO_WORD]


@quick
@given(documents(), st.integers(32, 60), st.booleans())
def test_segments_fit_and_cover_the_document(document, length, mark_sentence):
    sources = Segmenter(*marked("tagging", mark_sentence=mark_sentence))(document, length)
    assert max(len(source.ids) for source in sources) <= length
    assert {word for source in sources for word in source.words} == {NO_WORD, *range(len(flat(document["sentences"])))}


def test_segments_end_with_sentences_and_overlap_by_half():
    segmenter, sentence = Segmenter(*marked("tagging")), EXAMPLE["sentences"][0]
    ranges = [(each.words[0], each.words[-2] + 1) for each in segmenter({"sentences": [sentence] * 8}, 24)]
    assert ranges == [(0, 20), (10, 30), (20, 40)]
    cut = segmenter({"sentences": [sentence * 8]}, 21)
    assert all(second.words[0] == first.words[10] for first, second in pairwise(cut))


def test_clusters_merge_through_shared_mentions_and_names():
    a, b, c, d, e = ((n, n) for n in range(5))
    assert merge([[[a, b]], [[b, c], [d]], [[c, e]]]) == [[a, b, c, e], [d]]
    assert merge([[[a, b], [c]], [[a, b, c, d]]]) == [[a, b, c, d]]
    assert merge([[[a, (1, 3)]], [[a, (2, 4)]]]) == [[a, (1, 3)]]
    assert link_names([[a, b], [c], [d], [e]], ["Ann", "She", "She", "ANN", "Bob"]) == [[a, b, d], [c], [e]]


@pytest.mark.parametrize(("name", "least"), [("action-two_steps", 1.0), ("short_seq", 0.85)])
def test_litbank_survives_the_round_trip(name, least):
    rows = read_documents(DataArguments(data=str(shared("litbank.tar.gz")))).rows[:2].to_dict("records")
    tokenizer, markers = marked(name, max_clusters=500)
    found = []
    for row in rows:
        sources = Segmenter(tokenizer, markers)(row, 50_000 if least == 1 else 2000)
        found.append(merge(parse(encode(s, row["clusters"], markers)["labels"], s, markers) for s in sources))
    assert score([row["clusters"] for row in rows], found)["conll_f1"] >= least


def test_raw_text_is_split_as_the_corpora_are():
    text = "Mr. J. Lee's well-known cat didn't eat 1,000.5 fish. \"Why?\" asked O'Hara.\n\nchapter 2 👩‍👧"
    sentences, places = split_text(text)
    assert [" ".join(sentence) for sentence in sentences] == [
        "Mr. J. Lee 's well-known cat did n't eat 1,000.5 fish .",
        '" Why ? " asked O\'Hara .',
        "chapter 2 👩‍👧",
    ]
    assert [text[start:end] for start, end in places] == flat(sentences)
    assert list(map(plain, ["/.", "``", "-LRB-", "{a}"])) == [".", '"', "(", "(a)"]


@quick
@given(st.text())
def test_splitting_loses_no_character(text):
    assert "".join("".join(flat(split_text(text)[0])).split()) == "".join(text.split())
