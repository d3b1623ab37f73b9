"""SemEval-2013 task 7: one XML file for each question, with its reference answers and the students' answers."""

import re
from collections.abc import Mapping
from xml.etree import ElementTree

import pandas as pd

from hf_okt.core.data.splits import SPELLINGS
from hf_okt.core.errors import UserError
from hf_okt.core.tables.sheet import Skipped, check_size


def is_xml(name: object) -> bool:
    return str(name).lower().endswith(".xml")


def read_questions(contents: Mapping[str, bytes], source: str) -> tuple[pd.DataFrame, list[Skipped]]:
    """A row for each answer. The corpus holds each file once for each of its 2-way, 3-way and 5-way labellings."""
    rows, seen, others, copies = [], set(), [], []
    for name, content in contents.items():
        root = _root(content, name if name == source else f"{source}: {name}")
        question, answers = _text(root.find("questionText")), root.findall(".//studentAnswer")
        key = (question, *((answer.get("id"), _text(answer)) for answer in answers))
        if not question or not answers:
            others.append(name)
        elif key in seen:
            copies.append(name)
        else:
            seen.add(key)
            reference = root.find(".//referenceAnswer[@category='BEST']")
            reference = root.find(".//referenceAnswer") if reference is None else reference
            about = {"question": question, "desired_answer": _text(reference), "split": _split(name, source)}
            rows += [about | {"student_answer": _text(answer), "score": answer.get("accuracy")} for answer in answers]
    if not rows:
        raise UserError(f"{source} holds no questionText with a studentAnswer. Give SemEval's files, or a table.")
    frame = pd.DataFrame(rows, dtype=object)
    if frame["split"].isna().any() or "train" not in set(frame["split"]):
        frame = frame.drop(columns="split")
    reasons = {"no question with answers": others, "a copy of another file": copies}
    return frame, [Skipped(reason, source, "file", names) for reason, names in reasons.items()]


def _root(content: bytes, name: str) -> ElementTree.Element:
    check_size(len(content), name)
    if b"<!ENTITY" in content.replace(b"\0", b""):
        raise UserError(f"{name} declares entities, which can make a short file stand for a huge one. Remove them.")
    try:
        return ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UserError(f"{name} is not valid XML ({error}). If it is cut off, download it again.") from error


def _text(element: ElementTree.Element | None) -> str:
    return "" if element is None else "".join(element.itertext()).strip()


def _split(name: str, source: str) -> str | None:
    """By a folder such as `train` or `test-unseen-answers`."""
    words = [] if name == source else re.findall("[a-z]+", name.rpartition("/")[0].lower().replace("training", "train"))
    return next((SPELLINGS[word] for word in reversed(words) if word in SPELLINGS), None)
