import sys

import pytest

from jigwork.core.errors import InputError
from jigwork.core.imports import Named


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield lambda name, text: (tmp_path / f"{name}.py").write_text(text)
    for name in ("users_tool", "users_core"):
        sys.modules.pop(name, None)


def test_the_digest_follows_both_files_behind_a_partial(write):
    texts = {
        "users_core": "def scaled(x, by):\n    return x * by\n",
        "users_tool": "import functools, users_core\nmeasure = functools.partial(users_core.scaled, by=2)\n",
    }
    for name, text in texts.items():
        write(name, text)
    digests = [Named("users_tool:measure", "it").digest() for _ in range(2)]
    for name, text in texts.items():
        write(name, text + "# edited")
        digests.append(Named("users_tool:measure", "it").digest())
    assert digests[0] == digests[1]
    assert len(set(digests)) == 3


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("int('x')", "users_tool:f", r"importing users_tool raised ValueError at \S*users_tool.py:1"),
        ("def f(:", "users_tool:f", r"raised SyntaxError.*users_tool.py, line 1"),
        ("import users_core", "users_tool:f", "No module named 'users_core'"),
        ("", "users_tool:f", "users_tool has no 'f'"),
        ("f = 1", "users_tool:f", "not a function"),
        ("", "users_tool", "must be module:function"),
        ("", "users_core:f", "Run jigwork in the folder that holds users_core"),
    ],
)
def test_a_failed_import_names_its_cause(write, text, name, cause):
    write("users_tool", text)
    with pytest.raises(InputError, match=cause):
        Named(name, "it").load()
