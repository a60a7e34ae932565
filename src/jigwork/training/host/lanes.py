"""A user's environments side by side, in a process of their own. Nothing here imports JAX.

Whatever they are, they behave as a `VectorEnv` that resets on the next step: an episode's final observation
is shown for one tick, and the action for it is ignored.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import iterate

from jigwork.core.contracts import HostEnv
from jigwork.core.errors import EnvError
from jigwork.core.spaces import ADVICE, MASK, TRUTH, Spaces
from jigwork.training.host.description import Path, describe, field_name, leaves
from jigwork.training.host.sheet import JOBS, Sheet, truth_field

MASKS = "action_masks"

Reply = tuple[bytes, dict[int, list[Any]]]
"""A tick, and the contents of its slow rewards by lane."""


def make_lanes(env: HostEnv, count: int) -> "Singles | Vector":
    """`count` is for a maker that takes one."""
    first = env.make(count) if env.lanes else env.make()
    if env.lanes and not (isinstance(first, VectorEnv) and first.num_envs == count):
        raise EnvError(f"{env.name} has lanes, so its make({count}) must give a VectorEnv of {count}")
    if isinstance(first, VectorEnv):
        return Vector(env, first)
    if isinstance(first, gymnasium.Env):
        return Singles(env, first)
    raise EnvError(f"{env.name} gave a {type(first).__name__}, not a gymnasium.Env or a VectorEnv")


class _Lanes:
    """What the two kinds share: reading observations, masks, advice and jobs into a sheet."""

    def __init__(self, env: HostEnv, first: Any, prefix: str) -> None:
        self._env, self._name, self._first = env, env.name, first
        found: list[Any] = [
            getattr(first, f"{prefix}{kind}_space", None) for kind in ("observation", "action")
        ]
        if not all(isinstance(space, gymnasium.Space) for space in found):
            raise EnvError(f"{env.name} needs an observation_space and an action_space from gymnasium.spaces")
        self._observation_space, self._action_space = found
        self._paths = {field_name(path): path for path, _ in leaves(self._observation_space)}
        if env.truth:
            if field_name((TRUTH,)) not in self._paths:
                raise EnvError(f"{env.name} is said to have a truth, so its observation needs that key")
            self._paths[TRUTH] = (TRUTH,)
        self._asks_mask = False
        """Whether masks come from a method `action_masks`."""

    def describe(self, rewards: int) -> Spaces:
        """It resets the environment, to see whether that gives a mask."""
        info = self._unpack(self._first.reset(seed=0), "reset", 2)[1]
        space = getattr(self._first.unwrapped, "reward_space", None)
        count = rewards if space is None else int(np.prod(space.shape))
        return self._describe(self._asks_mask or MASK in info, count)

    def _describe(self, is_masked: bool, rewards: int) -> Spaces:
        found = describe(self._name, self._observation_space, self._action_space, is_masked, rewards)
        hidden = field_name((TRUTH,)) if self._env.truth else None
        return replace(found, observation={k: v for k, v in found.observation.items() if k != hidden})

    def _prepare(self, spaces: Spaces, count: int, advised: bool) -> None:
        if misfit := self._describe(spaces.mask == MASK, 1).misfit(spaces):
            raise EnvError(f"{self._name}: {misfit}")
        self._spaces, self._advised = spaces, advised
        self._sheet = Sheet(f"{self._name} returned", spaces, count, advised, self._env)
        self._fields = spaces.observation | truth_field(self._env.truth)

    def _unpack(self, result: Any, method: str, count: int) -> Any:
        if not (isinstance(result, tuple) and len(result) == count and isinstance(result[-1], dict)):
            wanted = "observation, info" if count == 2 else "observation, reward, terminated, truncated, info"
            raise EnvError(f"{self._name}: its {method} must return ({wanted}), with a dict as info")
        return result

    def _pick(self, observation: Any, path: Path) -> Any:
        try:
            for key in path:
                observation = observation[key]
        except (KeyError, IndexError, TypeError):
            raise EnvError(f"{self._name} returned no {field_name(path)}, which its space has") from None
        return observation

    def _actions(self, content: bytes) -> np.ndarray:
        space, own = self._spaces.action, self._action_space
        actions = np.frombuffer(content, space.dtype).reshape(-1, *space.shape).astype(own.dtype)
        return actions if space.is_choice or own.dtype == np.float32 else np.clip(actions, own.low, own.high)

    def _show(
        self, lanes: Any, observations: Sequence[Any], masks: Sequence[Any], envs: Sequence[Any]
    ) -> None:
        """`masks` are those that came beside the observations, or None."""
        for field, space in self._fields.items():
            path = self._paths[field]
            self._sheet.put(
                field, space, lanes, [self._pick(o, path) for o in observations] if path else observations
            )
        self._show_aids(lanes, observations, masks, envs)

    def _show_aids(self, lanes: Any, observations: Any, masks: Sequence[Any], envs: Sequence[Any]) -> None:
        spaces, sheet, heuristic = self._spaces, self._sheet, self._env.heuristic
        if spaces.mask == MASK:
            sheet.put_masks(lanes, masks)
        elif spaces.mask:
            sheet.put_masks(lanes, [self._pick(observation, (MASK,)) for observation in observations])
        elif spaces.action.is_choice and any(mask is not None for mask in masks):
            raise EnvError(f"{self._name} gave an {MASK}, but none from its first reset; give one every time")
        if self._advised and heuristic:
            tick = sheet.tick
            # An episode's last observation may be one that the heuristic was not written for.
            asked = [
                (lane, *rest)
                for lane, *rest in zip(lanes, envs, observations, strict=True)
                if not tick["ended"][lane]
            ]
            advice = [
                heuristic(env, seen, tick[spaces.mask][lane] if spaces.mask else None)
                for lane, env, seen in asked
            ]
            if asked:
                sheet.put(ADVICE, spaces.action, [lane for lane, *_ in asked], advice)

    def _jobs(self, contents: Any) -> list[Any]:
        if self._env.slow_reward is None:
            raise EnvError(
                f"{self._name} returned {JOBS} in its info, and no function to measure them is set"
            )
        if not isinstance(contents, list | tuple):
            raise EnvError(
                f"{self._name}: {JOBS} must be a list of contents, not a {type(contents).__name__}"
            )
        return list(contents)


class Singles(_Lanes):
    """Copies of a `gymnasium.Env`."""

    def __init__(self, env: HostEnv, first: gymnasium.Env) -> None:
        super().__init__(env, first, "")
        self._envs = [first]
        self._asks_mask = first.has_wrapper_attr(MASKS)
        self._limit = getattr(first.spec, "max_episode_steps", None) or env.max_steps

    def open(self, spaces: Spaces, count: int, advised: bool) -> tuple[int, int, bool]:
        """The number of lanes, the longest episode, and whether more processes may make more lanes."""
        self._envs += [self._env.make() for _ in range(count - 1)]
        if len({id(env.unwrapped) for env in self._envs}) < count:
            raise EnvError(f"{self._name} gave the same object twice; it must make a new one each time")
        self._prepare(spaces, count, advised)
        self._ended, self._steps = [False] * count, [0] * count
        return count, self._limit, True

    def reset(self, seeds: Sequence[int], playing: np.ndarray | None) -> Reply:
        results = [
            self._unpack(env.reset(seed=s), "reset", 2) for env, s in zip(self._envs, seeds, strict=True)
        ]
        self._ended, self._steps = [False] * len(seeds), [0] * len(seeds)
        self._sheet.tick[:] = 0
        return self._reply(list(range(len(seeds))), *zip(*results, strict=True))

    def step(self, content: bytes, resets: bool) -> Reply:
        """Unless it `resets`, an environment whose episode has ended stays as it is."""
        lanes, observations, infos, moved, rewards, terminated = [], [], [], [], [], []
        for lane, (env, action) in enumerate(zip(self._envs, self._actions(content), strict=True)):
            if not self._ended[lane]:
                observation, reward, stopped, cut, info = self._unpack(env.step(action), "step", 5)
                self._steps[lane] += 1
                try:
                    self._ended[lane] = bool(stopped) | bool(cut) | (self._steps[lane] >= self._limit)
                except ValueError:
                    raise EnvError(f"{self._name}: terminated and truncated must each be one flag") from None
                if self._ended[lane]:
                    self._sheet.put_metrics(lane, {name: info.get(name) for name in self._env.metrics})
                moved.append(lane)
                rewards.append(reward)
                terminated.append(bool(stopped))
            elif resets:
                observation, info = self._unpack(env.reset(), "reset", 2)
                self._ended[lane], self._steps[lane] = False, 0
            else:
                continue
            lanes.append(lane)
            observations.append(observation)
            infos.append(info)
        tick = self._sheet.tick
        tick["reward"], tick["terminated"], tick["moved"], tick["ended"] = 0, False, False, self._ended
        if moved:
            where = slice(None) if len(moved) == len(tick) else moved
            self._sheet.put_rewards(where, rewards)
            tick["terminated"][where], tick["moved"][where] = terminated, True
        return self._reply(lanes, observations, infos)

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _reply(self, lanes: list[int], observations: Sequence[Any], infos: Sequence[dict[str, Any]]) -> Reply:
        envs, tick = [self._envs[lane] for lane in lanes], self._sheet.tick
        if self._asks_mask:
            # After a termination there is nothing to choose, and the method may not expect to be asked.
            masks = [None if tick["terminated"][lane] else _own_masks(self._envs[lane]) for lane in lanes]
        else:
            masks = [info.get(MASK) for info in infos]
        if lanes:
            self._show(lanes, observations, masks, envs)
        asked = ((lane, info[JOBS]) for lane, info in zip(lanes, infos, strict=True) if JOBS in info)
        return tick.tobytes(), {
            lane: jobs for lane, given in asked if tick["moved"][lane] and (jobs := self._jobs(given))
        }


class Vector(_Lanes):
    """A `VectorEnv`, in any autoreset mode.

    Where it resets within a step, or not at all, a tick is put in that only shows the new episodes' first
    observations. The other lanes wait for that tick.
    """

    def __init__(self, env: HostEnv, first: VectorEnv) -> None:
        super().__init__(env, first, "single_")
        self._mode = AutoresetMode(first.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._lanes, inner = np.arange(first.num_envs), first.unwrapped
        owner = next((vector for vector in (first, inner) if hasattr(vector, MASKS)), None)
        self._masks: Any = None
        if owner is not None:
            self._masks = getattr(owner, MASKS)
        elif isinstance(inner, SyncVectorEnv | AsyncVectorEnv) and any(inner.call("has_wrapper_attr", MASKS)):
            self._masks = partial(inner.call, MASKS)
        self._asks_mask = self._masks is not None

    def open(self, spaces: Spaces, count: int, advised: bool) -> tuple[int, int, bool]:
        self._prepare(spaces, len(self._lanes), advised)
        return len(self._lanes), self._env.max_steps, False

    def reset(self, seeds: Sequence[int], playing: np.ndarray | None) -> Reply:
        """Only the first episode of the lanes that are `playing` is wanted, if those are given."""
        self._sheet.tick[:] = 0
        given: dict[str, Any] = {"seed": list(seeds) if self._env.lanes else seeds[0]}
        if self._env.lanes and playing is not None:
            given["options"] = {"once": True, "playing": playing}
        self._show_all(*self._unpack(self._first.reset(**given), "reset", 2))
        return self._sheet.tick.tobytes(), {}

    def step(self, content: bytes, resets: bool) -> Reply:
        tick, is_next_step = self._sheet.tick, self._mode == AutoresetMode.NEXT_STEP
        ended = tick["ended"].copy()
        tick["reward"], tick["terminated"], tick["moved"], tick["ended"] = 0, False, False, False
        if ended.any() and not is_next_step:
            if self._mode == AutoresetMode.DISABLED:
                self._held = self._unpack(self._first.reset(options={"reset_mask": ended}), "reset", 2)
            self._show_some(np.flatnonzero(ended), *self._held)
            return tick.tobytes(), {}
        observation, rewards, stopped, cut, info = self._unpack(
            self._first.step(self._actions(content)), "step", 5
        )
        if not np.shape(stopped) == np.shape(cut) == np.shape(rewards)[:1] == ended.shape:
            raise EnvError(f"{self._name}: its step must return a reward and two flags for each environment")
        self._sheet.put_rewards(self._lanes, rewards)
        tick["reward"][ended] = 0
        tick["moved"], tick["terminated"] = ~ended, np.logical_and(stopped, ~ended)
        tick["ended"] = np.logical_or(stopped, cut) & ~ended
        self._show_all(observation, info)
        jobs, last = _column(info, JOBS, len(tick)), np.flatnonzero(tick["ended"])
        self._take_metrics(
            last, info.get("final_info", {}) if self._mode == AutoresetMode.SAME_STEP else info
        )
        if self._mode == AutoresetMode.SAME_STEP and len(last):
            if "final_obs" not in info:
                raise EnvError(f"{self._name} resets in the same step, so its info must have final_obs")
            self._held, before = (observation, info), info.get("final_info", {})
            masks, old_jobs = _column(before, MASK, len(tick)), _column(before, JOBS, len(tick))
            self._show(
                last,
                [info["final_obs"][i] for i in last],
                [masks[i] for i in last],
                [self._first] * len(last),
            )
            jobs = [old_jobs[i] if tick["ended"][i] else jobs[i] for i in self._lanes]
        asked = {
            lane: contents
            for lane, each in enumerate(jobs)
            if each is not None and not ended[lane] and (contents := self._jobs(each))
        }
        return tick.tobytes(), asked

    def close(self) -> None:
        self._first.close()

    def _take_metrics(self, lanes: np.ndarray, info: dict[str, Any]) -> None:
        names, count = self._env.metrics if len(lanes) else (), len(self._lanes)
        for name in names:
            if name in info and np.shape(info[name])[:1] != (count,):
                raise EnvError(f"{self._name}: its info['{name}'] needs an entry for each environment")
        columns = {name: _column(info, name, count) for name in names}
        for lane in lanes:
            self._sheet.put_metrics(lane, {name: column[lane] for name, column in columns.items()})

    def _masks_of(self, info: dict[str, Any]) -> list[Any]:
        return list(self._masks()) if self._asks_mask else _column(info, MASK, len(self._lanes))

    def _show_all(self, batch: Any, info: dict[str, Any]) -> None:
        spaces, count = self._spaces, len(self._lanes)
        for field, space in self._fields.items():
            values = self._pick(batch, self._paths[field])
            if np.shape(values)[:1] != (count,):
                raise EnvError(
                    f"{self._name} returned an {field} of shape {np.shape(values)} for {count} environments"
                )
            self._sheet.put(field, space, slice(None), values)
        is_split = self._advised or spaces.mask not in (None, MASK)
        each = list(iterate(self._first.observation_space, batch)) if is_split else ()
        self._show_aids(self._lanes, each, self._masks_of(info), [self._first] * count)

    def _show_some(self, lanes: np.ndarray, batch: Any, info: dict[str, Any]) -> None:
        each, masks = (
            list(iterate(self._first.observation_space, batch)),
            self._masks_of(info),
        )
        self._show(lanes, [each[i] for i in lanes], [masks[i] for i in lanes], [self._first] * len(lanes))


def _own_masks(env: gymnasium.Env) -> Any:
    found = env.get_wrapper_attr(MASKS)
    return found() if callable(found) else found


def _column(info: dict[str, Any], key: str, count: int) -> list[Any]:
    """A `VectorEnv`'s info for each lane; None where it has none."""
    if key not in info:
        return [None] * count
    return [
        value if is_set else None
        for value, is_set in zip(info[key], info.get(f"_{key}", [True] * count), strict=True)
    ]
