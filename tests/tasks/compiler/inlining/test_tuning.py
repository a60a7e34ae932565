import json
import shutil
from pathlib import Path

import equinox as eqx
import jax
import numpy as np
import pytest
from fake_programs import real_toolchain
from small_projects import compile_sources, output, write_project

import jigwork
from jigwork.tasks.compiler.inlining import tuner
from jigwork.tasks.compiler.inlining.builds import Orders
from jigwork.tasks.compiler.inlining.link import find_roots, link
from jigwork.tasks.compiler.inlining.tuning import tune
from jigwork.tasks.compiler.network import Packer
from jigwork.tasks.compiler.plugins import build_plugin

STORED = Path(__file__).parents[3] / "stored" / "tuning_1"
"""A source, and the decisions that an earlier jigwork found for it from a policy. Never write them again."""


def short_tune(database, out, rounds, **options):
    """A search that ends by a count, not by the clock."""
    advance, left = tuner.Tuner.advance, iter(range(rounds))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuner.Tuner, "advance", lambda *a: next(left, None) is not None and advance(*a))
        return tune(database, out, quiet=True, **options)[0]


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    real_toolchain()
    folder = tmp_path_factory.mktemp("tuned")
    database = write_project(folder / "demo", 7, "c++", modules=2)
    return folder, short_tune(database, folder / "tuned.so", 4)


def linked_size(objects):
    toolchain, codes = real_toolchain(), sorted(objects.items(), key=lambda item: item[0].startswith("main"))
    codes = [code for _, code in codes]
    return link(toolchain, codes, find_roots(toolchain, codes, ())).size


def test_a_normal_build_elsewhere_with_debug_information_replays_the_search(tuned, tmp_path):
    (folder, result), toolchain = tuned, real_toolchain()
    copy = shutil.copytree(folder / "demo", tmp_path / "moved")
    assert linked_size(compile_sources(toolchain, copy)) == result.oz
    expected = output(toolchain, copy)
    objects = compile_sources(toolchain, copy, "-g", f"-fpass-plugin={folder / 'tuned.so'}")
    assert linked_size(objects) == result.tuned < min(result.policy, result.oz)
    assert output(toolchain, copy) == expected


def test_a_changed_source_falls_back_on_the_policy_and_the_others_do_not(tuned, tmp_path):
    folder, toolchain = tuned[0], real_toolchain()
    copy = shutil.copytree(folder / "demo", tmp_path / "edited")
    plugins = (
        folder / "tuned.so",
        jigwork.export_run("builtin:inlining", "llvm-plugin", tmp_path / "policy.so"),
    )

    def build():
        return [compile_sources(toolchain, copy, f"-fpass-plugin={plugin}") for plugin in plugins]

    replayed, policy = build()
    edited = next(name for name in replayed if replayed[name] != policy[name])
    (copy / edited).write_text((copy / edited).read_text().replace("return x + y", "return x - y"))
    after, policy = build()
    assert after == replayed | {edited: policy[edited]}


def test_a_later_search_goes_on_from_the_decisions(tuned, tmp_path):
    folder, result = tuned
    shutil.copy(folder / "tuned.so.json", tmp_path / "again.so.json")
    again = short_tune(folder / "demo", tmp_path / "again.so", 0)
    assert again == result._replace(experiments=0)


def test_stored_decisions_still_name_their_calls(tmp_path):
    real_toolchain()
    folder = shutil.copytree(STORED, tmp_path / "demo")
    entry = {"directory": str(folder), "file": "part0.c", "command": "cc -c part0.c"}
    (folder / "compile_commands.json").write_text(json.dumps([entry]))
    result = short_tune(folder, folder / "tuned.so", 0, policy=folder / "policy")
    assert result.tuned < 0.9 * result.oz and result.tuned < result.policy


def test_decisions_are_replayed_where_the_sources_path_is_in_the_code(tmp_path):
    toolchain, database = real_toolchain(), write_project(tmp_path / "demo", 7, modules=1)
    with (tmp_path / "demo" / "part0.c").open("a") as source:
        source.write("const char *where(void) { return __FILE__; }")
    result = short_tune(database, tmp_path / "t.so", 3)
    flags = f"-fpass-plugin={tmp_path / 't.so'}", "-fmacro-prefix-map=part0=other"
    assert linked_size(compile_sources(toolchain, tmp_path / "demo", *flags)) == result.tuned < result.policy


def test_decisions_outlive_a_new_source_elsewhere_and_a_search_that_cannot_use_them(tuned, tmp_path):
    folder, result = tuned
    database = shutil.copytree(folder / "demo", tmp_path / "renamed") / "compile_commands.json"
    record = shutil.copy(folder / "tuned.so.json", tmp_path / "t.so.json")
    (tmp_path / "more.c").write_text("int unused;")
    entries = [entry | {"directory": str(database.parent)} for entry in json.loads(database.read_text())]
    more = {"directory": str(tmp_path), "file": "more.c", "command": "cc -c more.c"}
    database.write_text(json.dumps([*entries, more]))
    assert short_tune(database, tmp_path / "t.so", 0).tuned == result.tuned
    database.write_text(json.dumps([more]))
    assert short_tune(database, tmp_path / "t.so", 1).saving == 0
    assert record.read_bytes() == (folder / "tuned.so.json").read_bytes()


@pytest.mark.parametrize(
    ("suffix", "calls", "is_bound"), [("c", 60, True), ("c", 3, False), ("cpp", 60, False)]
)
def test_only_a_search_overrules_llvm_where_much_c_is_at_stake(tmp_path, builder_of, suffix, calls, is_bound):
    """The network here never inlines, and LLVM would inline every call."""
    users = "".join(f"int use{n}(int *p) {{ return get(p + {n}); }}" for n in range(calls))
    (tmp_path / f"a.{suffix}").write_text(f"static int get(int *p) {{ return *p + 1; }} {users}")
    entry = {"directory": str(tmp_path), "file": f"a.{suffix}", "command": f"cc -c a.{suffix}"}
    (tmp_path / "compile_commands.json").write_text(json.dumps([entry]))
    task, builder = builder_of(tmp_path)
    policy = jigwork.load_policy("builtin:inlining")
    policy = eqx.tree_at(lambda p: p.actor.network.mlp.layers[-1].bias, policy, np.float32([1e3, 0]))
    packed = Packer(task.features)(policy)
    hosted = builder.start(packed, observe=True)()
    asked = hosted.calls
    assert asked.advised.all() and asked.inlined.tolist() == [is_bound] * calls
    assert (jax.vmap(lambda seen: policy((), seen)[1])(asked.observation) == is_bound).all()
    shipped = builder.start(build_plugin(task.host.toolchain, task.decision, policy, task.features))()
    assert shipped.modules[0].code == hosted.modules[0].code
    assert (shipped.modules[0].code == builder.plain().modules[0].code) == is_bound
    assert not builder.start(packed, Orders(callees={int(asked.callee[0]): False}))().calls.inlined.any()


def test_the_command_prints_sizes_and_the_flag(tuned, tmp_path, cli):
    status, out, err = cli(
        "inlining", "tune", tuned[0] / "demo", "--minutes", 1e-6, "--out", tmp_path / "t.so", "--json"
    )
    (result,) = json.loads(out)
    assert status == 0 and (result["oz"], result["tuned"]) == (tuned[1].oz, tuned[1].policy)
    assert f"-Oz -fpass-plugin={tmp_path / 't.so'}" in err


@pytest.mark.parametrize(
    ("content", "words"),
    [("[1, 2", "not the decisions"), ('{"name": "mine"}', "not the decisions"), ('{"format": 2}', "upgrade")],
)
def test_a_file_of_another_kind_is_not_overwritten(tuned, tmp_path, cli, content, words):
    (tmp_path / "t.so.json").write_text(content)
    status, _, err = cli("inlining", "tune", tuned[0] / "demo", "--out", tmp_path / "t.so")
    assert status == 2 and words in err
    assert (tmp_path / "t.so.json").read_text() == content


def test_bad_arguments_say_why(tuned, tmp_path, cli):
    database = tuned[0] / "demo" / "compile_commands.json"
    for words, cause in [
        ([tmp_path / "none.json"], "does not exist"),
        ([database, "--out", database], "overwrite the database"),
        ([database, "--policy", "builtin:docking"], "give one of inlining"),
        ([database, "--minutes", 0], "must be above 0"),
        ([database, "--clang", "nothing"], "apt install"),
    ]:
        status, _, err = cli("inlining", "tune", "--out", tmp_path / "t.so", *words)
        assert status == 2 and cause in err
    assert not list(tmp_path.iterdir())
    status, _, err = cli("inlining", "tune", database, "--out", tmp_path / "t.so", "--keep", "mian")
    assert status == 2 and "matches mian" in err
