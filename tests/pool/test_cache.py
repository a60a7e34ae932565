import sqlite3
import struct
import subprocess
import sys
from contextlib import closing

import pytest

from jigwork.core.errors import InputError, JigworkError
from jigwork.pool.cache import FILE_NAME, Cache

WRITER = """
import os, pathlib, sys
from jigwork.pool.cache import Cache
cache = Cache(pathlib.Path(sys.argv[1]))
for n in range(int(sys.argv[2]), 200, 2):
    cache.put(bytes([n]), (n, 0.5))
os._exit(0)
"""


def test_processes_share_a_cache_and_need_not_close_it(tmp_path):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, first]) for first in "0101"]
    assert [writer.wait() for writer in writers] == [0] * 4
    with closing(Cache(tmp_path)) as cache:
        assert [cache.get(bytes([n])) for n in range(201)] == [*((n, 0.5) for n in range(200)), None]


def test_damage_is_an_error_and_never_a_number(tmp_path):
    with closing(Cache(tmp_path)) as cache:
        cache.put(b"key", (1.25,))
    path = tmp_path / FILE_NAME
    path.write_bytes(path.read_bytes().replace(struct.pack("<d", 1.25), struct.pack("<d", 2.5)))
    with closing(Cache(tmp_path)) as cache, pytest.raises(InputError, match="fails its checksum"):
        cache.get(b"key")
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match=r"results.sqlite: the cache is damaged.*delete it"):
        Cache(tmp_path)


def test_another_format_and_a_file_for_a_folder_are_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="format 2"):
        Cache(tmp_path)
    with pytest.raises(InputError, match="cannot keep a cache in"):
        Cache(tmp_path / FILE_NAME)


def test_a_full_disk_is_named_and_spoils_nothing(tmp_path):
    with closing(Cache(tmp_path)) as cache:
        cache.put(b"small", (1.0,))
        cache._database.execute("PRAGMA max_page_count = 2")
        with pytest.raises(JigworkError, match=r"results.sqlite: database or disk is full"):
            cache.put(b"large", (1.0,) * 10_000)
        assert cache.get(b"small") == (1.0,)
