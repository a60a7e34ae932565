"""Finished results by key, in an SQLite file that several processes may share."""

import sqlite3
import struct
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jigwork.core.errors import InputError, JigworkError
from jigwork.pool.tool import Metrics

FILE_NAME = "results.sqlite"
FORMAT = 1
_BUSY_SECONDS = 60.0


class Cache:
    """The results in `folder`, or with no folder in memory. Any thread may use it."""

    def __init__(self, folder: Path | None) -> None:
        self.path = folder / FILE_NAME if folder else None
        self._lock = threading.Lock()
        with self._access():
            if folder:
                folder.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(
                self.path or ":memory:", _BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare()
            except BaseException:
                self._database.close()
                raise

    def get(self, key: bytes) -> Metrics | None:
        with self._access():
            row = self._database.execute("SELECT metrics, crc FROM results WHERE key = ?", (key,)).fetchone()
        if row is None:
            return None
        packed, crc = row
        if not isinstance(packed, bytes) or zlib.crc32(key + packed) != crc:
            raise self._damaged("a result fails its checksum")
        return struct.unpack(f"<{len(packed) // 8}d", packed)

    def put(self, key: bytes, metrics: Metrics) -> None:
        """Commit a result. One that another process recorded first stands."""
        packed = struct.pack(f"<{len(metrics)}d", *metrics)
        with self._access():
            row = (key, packed, zlib.crc32(key + packed))
            self._database.execute("INSERT OR IGNORE INTO results VALUES (?, ?, ?)", row)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def _prepare(self) -> None:
        execute = self._database.execute
        (found,) = execute("PRAGMA user_version").fetchone()
        if found not in (0, FORMAT):
            raise InputError(
                f"{self.path}: a cache of format {found}, and this jigwork reads format {FORMAT}; "
                "upgrade jigwork, or choose another folder"
            )
        # SQLite does not wait for this lock by itself, when two processes make the file at once.
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        execute("PRAGMA synchronous = NORMAL")
        if not found:
            execute("BEGIN IMMEDIATE")
            execute(
                "CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, metrics BLOB, crc) WITHOUT ROWID"
            )
            execute(f"PRAGMA user_version = {FORMAT}")
            execute("COMMIT")

    @contextmanager
    def _access(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except OSError as error:
            raise InputError(f"cannot keep a cache in {error.filename}: {error.strerror}") from None
        except sqlite3.Error as error:
            if _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                raise self._damaged(str(error)) from None
            raise JigworkError(
                f"cannot use the cache {self.path}: {error}; check that its disk has room and can be written"
            ) from None

    def _damaged(self, cause: str) -> InputError:
        return InputError(f"{self.path}: the cache is damaged ({cause}); delete it to evaluate afresh")


def _code(error: sqlite3.Error) -> int:
    """The primary result code."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
