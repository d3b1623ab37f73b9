"""The `datasets` builder of rows that have been read and assigned to splits."""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import datasets
import pandas as pd
import pyarrow as pa
from datasets.exceptions import DatasetGenerationError
from filelock import FileLock

from hf_okt.core.console import printable
from hf_okt.core.data.raw_data import Reading
from hf_okt.core.data.split_record import LocalRecord
from hf_okt.core.data.splits import SPLITS, Assignment
from hf_okt.core.io.checksums import are_unchanged, checksums
from hf_okt.core.io.writing import writing
from hf_okt.core.patching import replaced

logger = logging.getLogger(__name__)
_CHUNK_ROWS = 1_000
_CHECKSUMS_FILE = "checksums.json"


class SplitBuilder(datasets.ArrowBasedBuilder):
    """Gives the splits train, validation and test. A split without rows is left out.

    `rows` are those of `reading` after the task's filters, with a column of plain Python values for each of `features`.
    What `assignment` does not list is held out in `test`. `notes` say what the filters left out. The data is read anew
    each time, and the cache is named after all that the rows are made of, so it cannot be stale. One whose files are
    not as they were written is built again.
    """

    VERSION = datasets.Version("1.0.0")

    def __init__(
        self,
        reading: Reading,
        rows: pd.DataFrame,
        features: datasets.Features,
        assignment: Assignment,
        notes: list[str] | None = None,
        cache_dir: str | None = None,
    ) -> None:
        self.reading, self.features, self.notes = reading, features, [*reading.notes(), *(notes or ())]
        splits = assignment.of(rows)
        self.parts = {split: rows[splits == split] for split in SPLITS if (splits == split).any()}
        for note in self.notes:
            logger.warning(printable(note))
        self.record = LocalRecord(assignment, self._digest())
        # Releases of datasets spell the features differently, and cannot read each other's caches.
        name = hashlib.sha256(f"{features!r}{self.record.digest}{self._beyond_digest()}".encode()).hexdigest()[:32]
        place = "Give a cache_dir" if cache_dir else "Set HF_HOME, or HF_DATASETS_CACHE if that is set, to a folder"
        self._remedy = f"The rows are cached there. {place} that you can write to and that has space."
        # To allow streaming, datasets 3.6 would make a lock file beside this package, where a user may not write.
        with (
            replaced(datasets.builder, "extend_dataset_builder_for_streaming", lambda builder: None),
            writing(Path(cache_dir or datasets.config.HF_DATASETS_CACHE), self._remedy),
        ):
            super().__init__(cache_dir=cache_dir, dataset_name="hf_okt", config_name=name)

    def dataset(self) -> datasets.DatasetDict:
        with writing(Path(self._cache_dir_root), self._remedy):
            try:
                self.download_and_prepare()
            except DatasetGenerationError as error:
                raise error.__cause__ or error from None
        return self.as_dataset()

    def tables_of(self, split: str) -> Iterator[pa.Table]:
        return (pa.Table.from_pydict(columns, self.features.arrow_schema) for columns in self._chunks(split))

    def exported_schema(self) -> pa.Schema:
        """datasets 3.6 cannot read how later releases describe a list. It infers all but the names of labels anyway."""
        labels = {name: each for name, each in self.features.items() if isinstance(each, datasets.ClassLabel)}
        schema = self.features.arrow_schema.remove_metadata()
        return schema.with_metadata(datasets.Features(labels).arrow_schema.metadata) if labels else schema

    def _chunks(self, split: str) -> Iterator[dict[str, list[Any]]]:
        for start in range(0, len(self.parts[split]), _CHUNK_ROWS):
            chunk = self.parts[split].iloc[start : start + _CHUNK_ROWS][list(self.features)].astype(object)
            yield {name: chunk[name].where(chunk[name].notna(), None).tolist() for name in chunk}

    def _digest(self) -> str:
        digest = hashlib.sha256()
        for split in self.parts:
            for columns in self._chunks(split):
                digest.update(json.dumps([split, columns]).encode())
        return digest.hexdigest()

    def _beyond_digest(self) -> str:
        """What else the rows are made of. Stored runs hold the digest, so it cannot take in a new column."""
        return ""

    def _build_cache_dir(self) -> str:
        """datasets asks for the folder before it reads anything there, and takes whatever it then finds for whole."""
        name = super()._build_cache_dir()
        if (folder := Path(name)).is_dir():
            with FileLock(f"{name}_builder.lock"):  # datasets holds this one while it builds.
                if folder.is_dir() and not _is_whole(folder):
                    logger.info("The cached rows are damaged or from an earlier release, so they are built again.")
                    shutil.rmtree(folder)
        return name

    def _save_info(self) -> None:
        """This is the last step before the folder gets its final name."""
        super()._save_info()
        folder = Path(self._output_dir)
        written = checksums(folder, [path.name for path in folder.iterdir()])
        (folder / _CHECKSUMS_FILE).write_text(json.dumps(written), encoding="utf-8")

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(features=self.features)

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        return [datasets.SplitGenerator(split, {"split": split}) for split in self.parts]

    def _generate_tables(self, split: str) -> Iterator[tuple[Any, pa.Table]]:
        return enumerate(self.tables_of(split))


def _is_whole(cache: Path) -> bool:
    try:
        return are_unchanged(cache, json.loads((cache / _CHECKSUMS_FILE).read_bytes()))
    except (OSError, ValueError):
        return False
