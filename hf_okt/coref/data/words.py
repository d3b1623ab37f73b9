"""Words: find them in raw text, spell them for a model, and tell pronouns and names. The rules are for English."""

from collections.abc import Sequence

import regex

from hf_okt.coref.data.documents import Span

PRONOUNS = frozenset(
    (
        *("i", "me", "my", "mine", "myself", "we", "us", "our", "ours", "ourselves"),
        *("you", "your", "yours", "yourself", "yourselves", "thou", "thee", "thy"),
        *("he", "him", "his", "himself", "she", "her", "hers", "herself"),
        *("they", "them", "their", "theirs", "themselves"),
    )
)
_POINTERS = frozenset(("it", "its", "this", "that", "these", "those", "here", "there", "one"))
_APOSTROPHE = "['\N{RIGHT SINGLE QUOTATION MARK}]"
_CLITIC = rf"(?i:n{_APOSTROPHE}t|{_APOSTROPHE}(?:s|m|d|ll|re|ve))\b"
_WORD = regex.compile(
    rf"""
    (?:Mrs?|Ms|Dr|Prof|St|Mme|Messrs|Capt|Col|Gen|Rev|Jr|Sr|vs)\. | (?:\p{{L}}\.){{2,}} | [A-HJ-Z]\.(?=\s+\p{{Lu}})
    | (?<=\w){_CLITIC}
    | \w(?:(?!{_CLITIC})(?:\w|(?:-|{_APOSTROPHE})\w|(?<=\d)[.,:]\d))*+
    | -{{2,}} | \.{{2,}} | (?=\S)\X
    """,
    regex.VERBOSE,
)
_ATTACHED = regex.compile(rf"\W|{_CLITIC}")
_FINAL = regex.compile(r"[.!?]+")
_CLOSING = regex.compile(r"""["'\p{Pf}\p{Pe}]""")
_SPELLINGS = {
    **{"/.": ".", "/?": "?", "``": '"', "''": '"', "`": "'"},
    **{"-LRB-": "(", "-RRB-": ")", "-LCB-": "(", "-RCB-": ")", "-LSB-": "[", "-RSB-": "]"},
}
_BRACES = str.maketrans("{}", "()")


def split_text(text: str) -> tuple[list[list[str]], list[Span]]:
    """The sentences of words, and where each word is: `text[start:end]`."""
    places = [match.span() for match in _WORD.finditer(text)]
    words = [text[start:end] for start, end in places]
    gaps = [text[end:start] for (_, end), (start, _) in zip([(0, 0), *places], places, strict=False)]
    return split_sentences(words, gaps), places


def split_sentences(words: Sequence[str], gaps: Sequence[str]) -> list[list[str]]:
    """`gaps` is the white space before each word. An empty line ends a sentence too."""
    sentences: list[list[str]] = []
    ended = True
    for word, gap in zip(words, gaps, strict=True):
        closing = not gap and bool(_CLOSING.fullmatch(word))
        final = bool(_FINAL.fullmatch(word))
        if not sentences or gap.count("\n") > 1 or (ended and not (closing or final or word[:1].islower())):
            sentences.append([])
        sentences[-1].append(word)
        ended = final or (ended and closing)
    return sentences


def plain(word: str) -> str:
    """Without the Penn Treebank's spellings, and without braces, which T5 does not know."""
    return _SPELLINGS.get(word, word).translate(_BRACES)


def is_attached(word: str) -> bool:
    """Whether running text would have no space before it."""
    return bool(_ATTACHED.match(word))


def is_name(words: Sequence[str]) -> bool:
    return all(word[:1].isupper() and word.lower() not in PRONOUNS and word.lower() not in _POINTERS for word in words)
