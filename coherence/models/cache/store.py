"""A store of predictions in SQLite. If it fails, a run is slower but gives the same figures."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any
from zlib import crc32

from coherence.errors import warn

FILE_NAME = "predictions-v1.sqlite"
_KEYS_PER_QUERY = 500


def key_of(*parts: Any) -> str:
    return sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _checksum(key: str, value: bytes) -> int:
    return crc32(key.encode() + value)


class Cache:
    """JSON values by key. With no folder it is a temporary file, which no other run sees."""

    def __init__(self, folder: Path | None) -> None:
        self._name = f"the cache {folder / FILE_NAME}" if folder else "the temporary file of predictions"
        self._database: sqlite3.Connection | None = None
        self._reported_damage = False
        with self._disabled_on_error():
            if folder:
                folder.mkdir(parents=True, exist_ok=True)
            # The default journal, because write-ahead logging fails on a cluster's shared file system.
            self._database = sqlite3.connect(folder / FILE_NAME if folder else "", timeout=60)
            self._database.execute(
                "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB, checksum INTEGER) "
                "WITHOUT ROWID"
            )

    def get(self, keys: Sequence[str]) -> dict[str, Any]:
        values = {}
        with self._disabled_on_error():
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                part = keys[start : start + _KEYS_PER_QUERY]
                query = f"SELECT * FROM entries WHERE key IN ({','.join('?' * len(part))})"
                for key, value, checksum in self._database.execute(query, part) if self._database else ():
                    if isinstance(value, bytes) and checksum == _checksum(str(key), value):
                        values[key] = json.loads(value)
                    elif not self._reported_damage:  # SQLite itself does not notice a changed byte in a value
                        self._reported_damage = True
                        warn(f"{self._name} has damaged entries; they are computed again")
        return values

    def put(self, entries: Mapping[str, Any]) -> None:
        """Stored at once, so that a run which is killed keeps them."""
        values = ((key, json.dumps(value).encode()) for key, value in entries.items())
        with self._disabled_on_error():
            if self._database:
                with self._database:
                    rows = [(key, value, _checksum(key, value)) for key, value in values]
                    self._database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    @contextmanager
    def _disabled_on_error(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, UnicodeError) as error:
            self.close()
            warn(
                f"cannot use {self._name} ({error}), so this run goes on without it. If it is damaged, "
                "delete it; if the disk is full, free some space or set COHERENCE_CACHE to another folder"
            )
