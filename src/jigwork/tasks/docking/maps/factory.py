"""A config's map, ready for episodes."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jigwork.core.contracts import Remark
from jigwork.core.errors import InputError
from jigwork.runtime.poses import compose, invert, relative
from jigwork.tasks.docking.config import DockingConfig
from jigwork.tasks.docking.maps.files import OccupancyMap, read_map
from jigwork.tasks.docking.maps.floor import Floor
from jigwork.tasks.docking.maps.room import Needs
from jigwork.tasks.docking.maps.sites import Sites, given_sites, wall_sites
from jigwork.tasks.docking.maps.solids import Solids
from jigwork.tasks.docking.parts import HARD_SHARE, Birth, Scene


class Factory:
    """The floor, and its sites for each scenario in use. `training` has sites of its own along the walls."""

    def __init__(self, config: DockingConfig, path: Path, training: bool = False) -> None:
        self._config, self._path = config, path
        self.occupancy = read_map(path)
        hard = HARD_SHARE[config.scenario]
        self._shares = {name: share for name, share in (("hard", hard), ("standard", 1 - hard)) if share}
        self._needs = {name: Needs.of(config, getattr(config, name)) for name in self._shares}
        try:
            self.floor, self.solids = _prepare(self.occupancy)
            self.sites = {
                name: _survey(self.floor, config.cart_poses, needs, name, training)
                for name, needs in self._needs.items()
            }
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    @property
    def remark(self) -> Remark:
        if count := len(self._config.cart_poses):
            poses = "the given pose" if count == 1 else f"{count} given poses"
            return Remark(0.0, f"Carts stand at {poses} on {self._path}; no draw is rejected")
        rejected = sum(share * self.sites[name].rejected for name, share in self._shares.items())
        draws = sum(sites.draws for sites in self.sites.values())
        return Remark(
            rejected,
            f"Carts stand along the walls of {self._path}; {rejected:.1%} of {draws:,} draws were rejected "
            "because the cart, the start or the approach was not free",
        )

    def draw(self, birth: Birth, key: Array) -> tuple[Scene, Float[Array, "3"]]:
        """A scene, and where its frame lies on the floor."""
        scene_key, site_key = jax.random.split(key)
        coin, *shares = jax.random.uniform(site_key, (3,))
        # A scene does not say which scenario it is of, and its wall gap depends on that.
        drawn = []
        for name in self._shares:
            scene = birth(scene_key, replace(self._config, scenario=name))  # type: ignore[arg-type]
            cart = self._site(name, relative(scene.cart, scene.robot), *shares)
            drawn.append((scene, compose(cart, invert(scene.cart))))
        is_hard = coin < HARD_SHARE[self._config.scenario]
        return jax.tree.map(lambda hard, other: jnp.where(is_hard, hard, other), drawn[0], drawn[-1])

    def _site(self, scenario: str, start: Array, gap: Array, choice: Array) -> Float[Array, "3"]:
        """A cart pose on the floor, among those with room for this start. `gap` and `choice` are shares."""
        sites, box = self.sites[scenario], self._needs[scenario].starts
        size = np.maximum([box.front - box.rear, box.left - box.right], 1e-6)
        shares = jnp.append((start[:2] - np.array([box.rear, box.right])) / size, gap)
        shape = np.array(sites.length.shape)
        kind = tuple(jnp.clip(shares * shape, 0, shape - 1).astype(jnp.int32))
        first, count = jnp.asarray(sites.first)[kind], jnp.asarray(sites.length)[kind]
        chosen = jnp.asarray(sites.choices)[
            first + jnp.minimum((choice * count).astype(jnp.int32), count - 1)
        ]
        return jnp.asarray(sites.carts, jnp.float32)[chosen]


# Training and evaluation each build several simulators of one map.
@lru_cache(maxsize=2)
def _prepare(occupancy: OccupancyMap) -> tuple[Floor, Solids]:
    floor = Floor(occupancy)
    return floor, Solids(floor)


@lru_cache(maxsize=4)
def _survey(floor: Floor, poses: tuple, needs: Needs, scenario: str, training: bool) -> Sites:
    if poses:
        return given_sites(floor, np.array(poses), needs, scenario)
    return wall_sites(floor, needs, scenario, seed=int(training))
