"""The scenes, the scripts and the shipped policies, on a few episodes."""

import json
import re

import gymnasium
import jax
import numpy as np
import pytest

import jigwork
import jigwork.envs
from jigwork.core.errors import InputError
from jigwork.learn.policy import load_policy
from jigwork.tasks.assembly import GearsConfig, InsertConfig, NutboltConfig, NutConfig
from jigwork.tasks.assembly.bearings import bearings
from jigwork.tasks.assembly.chain import load_chain
from jigwork.tasks.assembly.env import AssemblyEnv
from jigwork.tasks.assembly.script import Script
from jigwork.tasks.assembly.skills import SKILLS

NUT = NutConfig(fits=("loose",))
PEG = InsertConfig(sizes=(8,), shapes=("rectangular",), fits=("tight",))


def play(env, controller, seed=0, steps=10_000):
    """Each episode's figures, and the last observation."""
    observation, _ = env.reset(seed=seed, options={"once": True})
    act = jax.jit(jax.vmap(lambda memory, seen: controller(memory, seen)))
    memory, figures = jax.vmap(controller.start, axis_size=env.num_envs)(), {}
    for _ in range(steps):
        memory, actions = act(memory, observation)
        observation, _, terminated, truncated, info = env.step(actions)
        for lane in np.flatnonzero(terminated | truncated):
            figures[lane] = {name: values[lane] for name, values in info.items()}
        if len(figures) == env.num_envs:
            break
    return [figures.get(lane) for lane in range(env.num_envs)], observation


def successes(env, controller):
    return sum(figures["success"] for figures in play(env, controller)[0])


@pytest.mark.parametrize(
    ("name", "config"),
    [("pick", NUT), ("place", NUT), ("gears", GearsConfig(fits=("loose",)))],
)
def test_the_script_and_the_shipped_policy_succeed(name, config):
    env = AssemblyEnv(SKILLS[name], config, 3)
    assert successes(env, Script(SKILLS[name])) == 3
    assert successes(env, load_policy(f"builtin:assembly.{name}")) == 3


def test_no_gears_start_in_each_other():
    env = AssemblyEnv(SKILLS["gears"], GearsConfig(fits=("loose",)), 24)
    env.reset(seed=0)
    env.cells.simulation.step()
    assert min(env.cells.simulation.contacts(world).gap.min(initial=0) for world in range(24)) > -3e-5


def test_the_shipped_policy_finds_holes_that_the_script_misses():
    env = AssemblyEnv(SKILLS["insert"], PEG, 12)
    assert successes(env, Script(SKILLS["insert"])) <= 8
    assert successes(env, load_policy("builtin:assembly.insert")) >= 10


@pytest.mark.parametrize("controller", ["operational_space", "joint_ik", "joint_id"])
def test_the_other_controllers_follow_actions_too(controller):
    env = AssemblyEnv(SKILLS["pick"], NutConfig(fits=("loose",), controller=controller), 2)
    assert successes(env, Script(SKILLS["pick"])) == 2


@pytest.mark.parametrize("make", [lambda: Script(SKILLS["nutbolt"]), load_chain], ids=["script", "skills"])
def test_a_chain_gets_the_nut_from_the_table_onto_the_thread(make):
    (figures,), seen = play(AssemblyEnv(SKILLS["nutbolt"], NUT, 1), make(), steps=15 * 13)
    now = bearings(seen)
    assert figures is None
    assert now.is_entered & now.is_held
    assert now.entry[0, 2] > 2 * now.sizes.pitch


def test_the_demo_takes_a_nut_from_the_feeder_and_tightens_it(cli):
    status, out, _ = cli("assembly", "demo", "--no-video", "--json")
    figures = json.loads(out)
    assert (status, figures["tightened"]) == (0, True)
    assert abs(figures["above_seat_mm"]) < 0.05
    assert 2 < figures["fed_at_seconds"] < figures["seconds"] - 30


def test_an_episode_depends_on_its_seed_and_not_on_its_lane():
    config = InsertConfig(sizes=(8,), fits=("tight",))
    together = play(AssemblyEnv(SKILLS["insert"], config, 4), Script(SKILLS["insert"]), steps=12)[1]
    alone = AssemblyEnv(SKILLS["insert"], config, 1)
    assert len({width for _, width, *_ in together["sizes"]}) == 2
    for lane in range(4):
        seen = play(alone, Script(SKILLS["insert"]), seed=lane, steps=12)[1]
        assert seen["part_pose"][0] == pytest.approx(together["part_pose"][lane], abs=1e-6)


def test_the_seat_is_observed_with_an_error_that_only_training_is_told():
    env = AssemblyEnv(SKILLS["insert"], PEG, 64, training=True)
    seen, _ = env.reset(seed=0)
    error = 1e3 * (env.cells.truth()["seat_pose"] - seen["seat_pose"])[:, :3]
    assert error == pytest.approx(seen["truth"][:, :3], abs=1e-3)
    assert np.abs(error).max(axis=0) == pytest.approx(0.95, abs=0.05)
    assert "truth" not in AssemblyEnv(SKILLS["insert"], PEG, 1).reset()[0]


def test_gymnasium_makes_it_and_it_resets_itself():
    envs = gymnasium.make_vec("jigwork/AssemblyPlace-v0", num_envs=2, fits=("loose",), seconds=0.2)
    first, _ = envs.reset(seed=0)
    steps = [envs.step(np.tile((0, 0, 0, 0, 0, 0, 50), (2, 1))) for _ in range(4)]
    assert [truncated.all() for *_, truncated, _ in steps] == [False, False, True, False]
    assert steps[2][4]["success"].tolist() == [0, 0]
    assert steps[3][0] in envs.observation_space
    assert np.abs(steps[3][0]["seat_pose"] - first["seat_pose"]).max() > 0.01
    with pytest.raises(InputError, match="seed must be"):
        envs.reset(seed=[-1, 0])
    with pytest.raises(InputError, match="2 rows of 7"):
        envs.step(np.zeros(7))
    open_hands = [envs.step(np.tile((0, 0, 0, 0, 0, 0, -50), (2, 1)))[4] for _ in range(2)]
    assert open_hands[-1]["dropped"].tolist() == [1, 1]


def test_eval_of_an_export_reports_a_video_and_a_recording(cli, tmp_path):
    (recording := tmp_path / "wrench.csv").write_text("fz,tz\n" + "3,0.1\n" * 1234 + "0.1,0\n")
    assert cli("export", "builtin:assembly.pick", "--to", "onnx", "--out", tmp_path / "pick.onnx")[0] == 0
    status, out, _ = cli(
        *(
            "eval",
            "builtin:assembly.pick",
            "--onnx",
            tmp_path / "pick.onnx",
            "--episodes",
            2,
            "--fits",
            "loose",
        ),
        *("--recorded", recording, "--report", tmp_path / "report.html", "--json"),
    )
    found, page = json.loads(out), (tmp_path / "report.html").read_text()
    assert (status, found["policy"]["success"], found["baseline"]["success"]) == (0, 1, 1)
    assert len(re.findall('data:video/mp4;base64,[^"]{5000}', page)) == 1
    assert page.count("recorded (1,234)") == 2


def test_training_clones_and_goes_on_by_ppo(tmp_path):
    run = jigwork.train(
        "assembly.place",
        {"fits": ["loose"], "seconds": 1.0},
        training={"steps": 512, "envs": 4, "validation_episodes": 2},
        learner_config={"ppo": {"rollout": 64, "batch_size": 32}},
        out=tmp_path / "run",
        quiet=True,
    )
    rows = [json.loads(line) for line in run.metrics.read_text().splitlines()]
    losses = [
        row["learner/actor_loss"] for row in rows if row["stage"] == "clone" and "learner/actor_loss" in row
    ]
    assert losses[-1] < losses[0]
    assert (rows[-1]["stage"], "validation/success" in rows[-1]) == ("ppo", True)


def test_runs_of_other_tasks_are_refused(cli):
    status, _, message = cli("assembly", "demo", "builtin:assembly.pick", "--no-video")
    assert (status, "needs one of assembly.nutbolt" in message) == (2, True)
    with pytest.raises(InputError, match=r"these are of assembly\.place, assembly\.pick"):
        load_chain(
            NutboltConfig(skills=[f"builtin:assembly.{name}" for name in ("place", "pick", "screw")]).skills
        )
