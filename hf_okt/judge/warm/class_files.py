"""Tell from a Java program's class files whether it can change anything outside its own classes."""

import re
import struct
from collections.abc import Iterator, Mapping

# Classes that keep no state which a program can set, and that lead to no file, thread, process or reflection.
_HARMLESS_CLASS = re.compile(
    r"""java/lang/(Object|String(Builder|Buffer)?|CharSequence|(Strict)?Math|Number|Integer|Long|Double|Float|Short|Byte
        |Character|Boolean|Comparable|Iterable|Enum|Record|Runnable|AutoCloseable|\w*Exception)
    |java/math/\w+
    |java/util/(Arrays|Collections?|Objects|Optional\w*|Comparator|(List)?Iterator|(Array|Linked)?List|Vector|Stack
        |(Hash|LinkedHash|Tree|Sorted|Navigable)?(Map|Set)|Map\$Entry|(Priority)?Queue|(Array)?Deque|BitSet|Random
        |Scanner|StringJoiner|StringTokenizer|\w+Exception|function/\w+|regex/\w+|stream/(\w*Stream|Collectors?))
    |java/io/(BufferedReader|InputStreamReader|Reader|InputStream|Serializable|IOException)""",
    re.VERBOSE,
)
_HARMLESS_MEMBERS = {
    "java/lang/System": {"in", "out", "err", "arraycopy", "lineSeparator", "currentTimeMillis", "nanoTime"},
    "java/lang/Throwable": set(),
    "java/io/PrintStream": {"print", "println", "printf", "format", "flush"},
    # What the compiler writes for lambdas, for + on strings and for records.
    "java/lang/invoke/LambdaMetafactory": {"metafactory"},
    "java/lang/invoke/StringConcatFactory": {"makeConcatWithConstants"},
    "java/lang/runtime/ObjectMethods": {"bootstrap"},
    "java/lang/invoke/MethodHandles": set(),
    "java/lang/invoke/MethodHandles$Lookup": set(),
}
# Of harmless classes, these start threads or fill the pool of strings. A finalizer would run during a later test.
_HARMFUL_NAME = re.compile(r"parallel\w*|intern|finalize")
_HASHED = re.compile(r"java/util/(HashMap|HashSet|stream/Collectors)")

# The constant pool's tags, and the sizes of their entries (The Java Virtual Machine Specification, 4.4).
_TEXT, _CLASS, _MEMBERS, _TAKING_TWO_PLACES = 1, 7, (9, 10, 11), (5, 6)
_SIZES = {3: 4, 4: 4, 5: 8, 6: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2, 17: 4, 18: 4}


def is_self_contained(files: Mapping[str, bytes]) -> bool:
    """Whether a new class loader gives the program a start as fresh as a new JVM does."""
    classes = {name.removesuffix(".class"): content for name, content in files.items() if name.endswith(".class")}
    classes.pop("OktLauncher", None)
    if any(name.startswith(("java/", "OktSeries")) for name in classes):
        return False
    try:
        uses = [use for content in classes.values() for use in _uses(content, classes)]
    except (KeyError, IndexError, struct.error):  # A later Java may have other constants.
        return False
    # Objects of the program's own classes are hashed in a sequence that would go on from one test to the next.
    has_own_keys = len([name for name in classes if not name.startswith("Okt")]) > 1
    if has_own_keys and any(owner and _HASHED.fullmatch(owner) for owner, _ in uses):
        return False
    return all(_is_harmless(*use) for use in uses)


def _is_harmless(owner: str | None, member: str | None) -> bool:
    if owner is None:
        return not _HARMFUL_NAME.fullmatch(member or "")
    if owner in _HARMLESS_MEMBERS:
        return member is None or member in _HARMLESS_MEMBERS[owner]
    return bool(_HARMLESS_CLASS.fullmatch(owner))


def _uses(content: bytes, own: Mapping[str, bytes]) -> Iterator[tuple[str | None, str | None]]:
    """(None, text) for every name, and (class, None) and (class, member) for all that is used of others' classes."""
    pool = _constant_pool(content)

    def text(index: bytes) -> str:
        return pool[int.from_bytes(index)][1].decode(errors="replace")

    for tag, entry in pool.values():
        if tag == _TEXT:
            yield None, entry.decode(errors="replace")
        elif tag == _CLASS or tag in _MEMBERS:
            owner = text(entry if tag == _CLASS else pool[int.from_bytes(entry[:2])][1])
            member = None if tag == _CLASS else text(pool[int.from_bytes(entry[2:])][1][:2])
            if owner not in own and not owner.startswith("["):  # An array has only the members of Object.
                yield owner, member


def _constant_pool(content: bytes) -> dict[int, tuple[int, bytes]]:
    [count] = struct.unpack_from(">H", content, 8)
    pool, index, position = {}, 1, 10
    while index < count:
        tag, start = content[position], position + 1
        if tag == _TEXT:
            [size], start = struct.unpack_from(">H", content, start), start + 2
        else:
            size = _SIZES[tag]
        position = start + size
        pool[index] = tag, content[start:position]
        index += 2 if tag in _TAKING_TWO_PLACES else 1
    return pool
