"""Languages are data: the files to write, and the commands that compile and run them.

They come from the package's own file and from the user's `--languages`, never from a course.
"""

import dataclasses
import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import jinja2
import yaml

from hf_okt.core.errors import UserError

RETURN_MARK = f"<hf_okt returned {secrets.token_hex(8)}>"
"""A function's driver prints this before the return value. No program that was written earlier can print it."""

_COMMENT_OR_STRING = re.compile(r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?""", re.DOTALL)
_BUILT_IN = Path(__file__).with_name("languages.yaml")
# Users' files may define these in full, as they had to before they were built in, and must not inherit other keys.
_REPLACED_WHOLE = ("c++", "cpp", "javascript")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("drivers")),
    undefined=jinja2.StrictUndefined,
    keep_trailing_newline=True,
    auto_reload=False,
)
_TEMPLATES.filters["findall"] = lambda text, pattern: re.findall(pattern, text)
_TEMPLATES.filters["without"] = lambda text, pattern: re.sub(pattern, "", text)
_template = cache(_TEMPLATES.from_string)


@dataclass(frozen=True)
class Language:
    files: Mapping[str, str]
    run: Sequence[str]
    compile: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    mounts: Sequence[str] = ()
    reserved_mb: int = 0
    out_of_memory: str | None = None
    name_pattern: str | None = None
    with_prelude: str = "{{ prelude }}\n{{ code }}"
    diagnostic: str | None = None
    exception: str | None = None
    libraries: Sequence[str] = ()
    function: "Language | None" = None
    """The same language, set up to call a function."""

    def name_in(self, code: str) -> str:
        """What the program calls itself, for languages that tie a file's name to it."""
        found = re.search(self.name_pattern, _top_level(code), re.MULTILINE) if self.name_pattern else None
        # The name comes from a student and goes into paths and commands.
        return found[1] if found and re.fullmatch(r"\w{1,50}", found[1] or "") else "Main"

    def joined(self, prelude: str, code: str) -> str:
        """A program with the code that its course gives."""
        prelude, code = prelude.removeprefix("\ufeff"), code.removeprefix("\ufeff")
        return _template(self.with_prelude).render(prelude=prelude, code=code) if prelude else code

    def lines_before_code(self, prelude: str) -> int:
        return self.joined(prelude, RETURN_MARK).partition(RETURN_MARK)[0].count("\n")

    def sources(self, code: str, function: str | None, inputs: Sequence[str]) -> dict[str, bytes]:
        name = self.name_in(code)
        values = {"code": code, "name": name, "function": function, "inputs": list(inputs), "mark": RETURN_MARK}
        return {
            file.replace("{name}", name): _template(template).render(values).encode(errors="replace")
            for file, template in self.files.items()
        }

    @cached_property
    def mounted_paths(self) -> list[str]:
        return _paths(self.mounts)

    @cached_property
    def library_paths(self) -> list[str]:
        return _paths(self.libraries)

    @cached_property
    def built_in_compiler(self) -> str | None:
        """The compiler's name, if the files and commands are the package's own, whose behaviour is known."""
        languages = [each for language in load_languages(None).values() for each in (language, language.function)]
        recipes = [(each.files, each.compile, each.run) for each in languages if each]
        return self.compile[0] if (self.files, self.compile, self.run) in recipes else None

    @property
    def programs(self) -> list[str]:
        """The installed programs that its commands start."""
        return [command[0] for command in (self.compile, self.run) if command and not command[0].startswith("./")]


def _paths(patterns: Sequence[str]) -> list[str]:
    return sorted(str(path) for pattern in patterns for path in Path("/").glob(pattern.lstrip("/")))


def _top_level(code: str) -> str:
    """The code without its comments, its strings and what stands between braces."""
    kept, depth = [], 0
    for piece in re.split(r"([{}])", _COMMENT_OR_STRING.sub(" ", code)):
        depth += (piece == "{") - (piece == "}")
        if depth <= 0:
            kept.append(piece)
    return " ".join(kept)


def load_languages(user_file: str | None) -> dict[str, Language]:
    """The built-in languages, with the user's keys laid over them."""
    entries = _entries(_BUILT_IN)
    for name, entry in (_entries(Path(user_file)) if user_file else {}).items():
        stands_alone = name in _REPLACED_WHOLE and ("extends" in entry or {"files", "run"} <= entry.keys())
        entries[name] = entry if stands_alone else {**entries.get(name, {}), **entry}
    source = f"--languages {user_file}" if user_file else str(_BUILT_IN)
    return {name: _language(_extended(name, entries, source), f"{source}: {name}") for name in entries}


def _entries(path: Path) -> dict[str, dict[str, Any]]:
    try:
        entries = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"--languages {path} cannot be read: {error}") from error
    if not isinstance(entries, dict) or not all(isinstance(entry, dict) for entry in entries.values()):
        raise UserError(f"--languages {path} must give each language's name, and under it `files` and `run`.")
    return {str(name).lower(): entry for name, entry in entries.items()}


def _extended(name: str, entries: Mapping[str, dict[str, Any]], source: str) -> dict[str, Any]:
    entry, lineage = dict(entries[name]), [name]
    while "extends" in entry:
        parent = str(entry.pop("extends")).lower()
        if parent not in entries or parent in lineage:
            raise UserError(f"{source}: {name} cannot extend {parent!r}. Name another language, and make no circle.")
        entry = {**entries[parent], **entry}
        lineage.append(parent)
    return entry


def _language(entry: Mapping[str, Any], source: str) -> Language:
    given = {key: value for key, value in entry.items() if value is not None}
    for key in ("files", "run", *given):
        if key not in _KEYS:
            raise UserError(f"{source} has the unknown key {key!r}. Use extends, {', '.join(_KEYS)}.")
        is_valid, description = _KEYS[key]
        if not is_valid(given.get(key)):
            raise UserError(f"{source} needs `{key}` to be {description}.")
    function = given.pop("function", None)
    language = Language(**given)
    try:
        language.sources(language.joined(" ", ""), "function", [""])
    except (jinja2.TemplateError, re.error) as error:
        raise UserError(f"{source} has a faulty template in `files` or `with_prelude` ({error}). Mend it.") from error
    if function is None:
        return language
    return dataclasses.replace(language, function=_language({**given, **function}, f"{source}: function"))


def _is_words(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(word, str) for word in value)


def _is_texts(value: Any) -> bool:
    return isinstance(value, dict) and _is_words([*value, *value.values()])


def _is_files(value: Any) -> bool:
    return _is_texts(value) and bool(value) and not any(re.search(r"^/|\.\.", name) for name in value)


def _is_mounts(value: Any) -> bool:
    return _is_words(value) and all(re.match("/[^/]", path) for path in value)


def _groups(pattern: Any) -> int:
    """How many groups a regular expression has; -1 for anything else."""
    try:
        return re.compile(pattern).groups
    except (re.error, TypeError):
        return -1


_KEYS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "files": (_is_files, 'relative file names with their templates, as in {main.rb: "{{ code }}"}'),
    "run": (lambda value: _is_words(value) and bool(value), "a list of words, as in [ruby, main.rb]; quote numbers"),
    "compile": (_is_words, "a list of words, as in [ruby, -c, main.rb]; quote numbers"),
    "environment": (_is_texts, 'names with text values, as in {SEED: "0"}'),
    "mounts": (_is_mounts, "a list of absolute paths below /"),
    "reserved_mb": (lambda value: type(value) is int and value >= 0, "a whole number of megabytes"),
    "out_of_memory": (lambda value: _groups(value) >= 0, "a regular expression"),
    "name_pattern": (lambda value: _groups(value) == 1, "a regular expression with one group"),
    "with_prelude": (lambda value: isinstance(value, str), 'a template, as in "{{ prelude }} {{ code }}"'),
    "diagnostic": (lambda value: _groups(value) >= 0, "a regular expression"),
    "exception": (lambda value: _groups(value) >= 0, "a regular expression"),
    "libraries": (_is_mounts, "a list of absolute paths below /"),
    "function": (lambda value: isinstance(value, dict), "the keys that differ where a function is called"),
}
