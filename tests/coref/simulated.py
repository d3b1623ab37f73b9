"""Simulated stories, a tokenizer for them, and every marking."""

import json
import random
import re
from functools import cache
from pathlib import Path

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from hf_okt.coref.generation.markers import Markers, Marking

NAMES = {"Ann": "her", "Mary": "her", "Bob": "his", "Tom": "his"}
MARKINGS = {
    **{
        f"{kind}-integer": {"seq2seq_type": kind, "action_type": "integer"}
        for kind in ("full_seq", "action", "input_feed")
    },
    **{
        f"{kind}-{'two_steps' if end else 'one_step'}": {"seq2seq_type": kind, "add_mention_end": end}
        for kind in ("full_seq", "action", "input_feed")
        for end in (False, True)
    },
    "tagging": {"seq2seq_type": "tagging"},
    "short_seq": {"seq2seq_type": "short_seq"},
}
CONSTRAINED = [name for name in MARKINGS if name != "short_seq"]
EXAMPLE = {
    "document": "ann",
    "sentences": [["Ann", "fed", "her", "cat", "."], ["It", "ran", "."]],
    "speakers": None,
    "clusters": [[[0, 0], [2, 2]], [[2, 3], [5, 5]]],
}


def stories(count, seed=0):
    """Each is like: Ann fed her cat . It saw Bob ."""
    draw, found = random.Random(seed), []
    for number in range(count):
        (one, pronoun), (other, _) = draw.sample(list(NAMES.items()), 2)
        first = [one, draw.choice(["fed", "washed"]), pronoun, draw.choice(["cat", "dog"]), "."]
        seen = draw.choice([one, other])
        clusters = [[[0, 0], [2, 2]], [[2, 3], [5, 5]]]
        if seen == one:
            clusters[0].append([7, 7])
        else:
            clusters.append([[7, 7]])
        found.append(
            {"document": f"story{number}", "sentences": [first, ["It", "saw", seen, "."]], "clusters": clusters}
        )
    return found


def texts():
    return [" ".join(word for sentence in story["sentences"] for word in sentence) for story in stories(40)] + [
        "ran | 0 1"
    ]


def written(path, documents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(document) + "\n" for document in documents))
    return path


class PlainTokenizer:
    """What the encodings need of a tokenizer, without the import of torch. It matches markers even inside text."""

    eos_token_id, unk_token_id, all_special_ids = 1, 2, (0, 1, 2)

    def __init__(self, names):
        self.backend = Tokenizer(models.BPE(unk_token="<unk>"))
        self.backend.pre_tokenizer = pre_tokenizers.Metaspace()
        trainer = trainers.BpeTrainer(special_tokens=["<pad>", "</s>", "<unk>"], show_progress=False)
        self.backend.train_from_iterator(texts(), trainer)
        self.backend.add_special_tokens(names)
        self.get_added_vocab = self.backend.get_vocab

    def __call__(self, words, **_):
        return {"input_ids": [self.backend.encode(word).ids for word in words]}

    def decode(self, ids):
        return " ".join(re.sub("▁", "", self.backend.id_to_token(token)) for token in ids)


@cache
def marked(name, **settings):
    marking = Marking(**MARKINGS[name], **settings)
    marking.settle_marking()
    tokenizer = PlainTokenizer(marking.marker_names())
    return tokenizer, Markers.of(tokenizer, marking)


def shared(name):
    path = Path(__file__).parents[3] / "shared" / "data" / "coref" / name
    if not path.exists():
        pytest.skip("the public data sets are not in ../shared/data")
    return path
