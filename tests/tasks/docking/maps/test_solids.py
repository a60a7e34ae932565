"""Lidar and collision on a map's cells, against shapely."""

import jax
import numpy as np
import pytest
import shapely
from shapely import affinity

from jigwork.runtime.poses import compose, relative, to_parent
from jigwork.tasks.docking.geometry import body_outline
from jigwork.tasks.docking.maps import read_map
from jigwork.tasks.docking.maps.floor import Floor
from jigwork.tasks.docking.maps.solids import HORIZON, Solids
from jigwork.tasks.docking.sensors import Beams

BODIES = {
    "rectangle": (((0.488, 0.293), (-0.412, 0.293), (-0.412, -0.293), (0.488, -0.293)), 0.0),
    "round": (((0.0, 0.0),), 0.25),
}


@pytest.fixture(scope="module", params=[(0, 0.02), (1, 0.05), (2, 0.13)], ids=str)
def world(request, save_map, solid_shape):
    """A turned map far from zero, with specks, unknown ground, a block and a slanted wall one cell thin."""
    seed, resolution = request.param
    random, rows, columns = np.random.default_rng(seed), int(6 / resolution), int(9 / resolution)
    pixels = np.full((rows, columns), 254, np.uint8)
    pixels[random.integers(rows, size=20), random.integers(columns, size=20)] = 0
    pixels[:3], pixels[rows // 2 :, : columns // 5] = 205, 0
    slant = np.arange(columns // 2, columns)
    pixels[slant // 4, slant] = 0
    origin = np.array([*random.uniform(-1e5, 1e5, 2), random.uniform(-np.pi, np.pi)])
    floor = Floor(read_map(save_map(pixels, resolution=resolution, origin=origin.tolist())))
    poses = compose(origin, random.uniform((-0.5, -0.5, -np.pi), (9.5, 6.5, np.pi), (300, 3)))
    return floor, solid_shape(pixels, resolution, origin), poses


def test_ranges_are_shapelys(world):
    floor, solid, poses = world
    poses, ones = poses[:64], np.ones(181, np.float32)
    beams = Beams(
        0.3 * ones, -0.2 * ones, np.linspace(-3, 3, 181, dtype=np.float32), ones, 0 * ones, 6 * ones
    )
    solids = Solids(floor)
    ranges = np.array(
        jax.jit(jax.vmap(lambda pose: solids.ranges(pose, beams)))(relative(floor.origin, poses))
    )

    ends = [
        to_parent(poses[:, None], beams.x + r * np.cos(beams.bearing), beams.y + r * np.sin(beams.bearing))
        for r in (0, 6)
    ]
    ends = np.array(ends).transpose(2, 3, 0, 1)
    expected = shapely.distance(shapely.points(ends[:, :, 0]), shapely.linestrings(ends) & solid)
    expected = np.where(np.isnan(expected), np.inf, expected)
    assert (
        min(np.mean(kind) for kind in (expected == 0, np.isinf(expected), (expected > 1) & (expected < 6)))
        > 0.01
    )
    # A beam that passes within rounding of a corner may go either way.
    assert np.sum(~np.isclose(ranges, expected, rtol=0, atol=1e-3)) <= 3


def test_a_beam_along_the_grid_or_its_diagonal_stops_at_the_wall(save_map):
    solids = Solids(Floor(read_map(save_map(np.full((1600, 1600), 254, np.uint8), resolution=0.0625))))
    zeros = np.zeros(8, np.float32)
    beams = Beams(zeros, zeros, np.arange(8, dtype=np.float32) * np.pi / 4, zeros, zeros, zeros + 99)
    ranges = jax.jit(lambda pose: solids.ranges(pose, beams))(np.array([50.0625, 50.0625, 0]))
    assert np.array(ranges) == pytest.approx([50, 50 * np.sqrt(2)] * 4, abs=1e-3)


@pytest.mark.parametrize("name", BODIES)
def test_clearance_is_shapelys(world, name):
    (floor, solid, poses), (corners, radius) = world, BODIES[name]
    moves = np.random.default_rng(0).uniform((-0.3, 0, -0.03), (0.3, 0, 0.03), poses.shape)
    paths = compose(poses[:, None], moves[:, None] * np.linspace(0, 1, 61)[:, None])
    solids, body = Solids(floor), body_outline(corners, radius)
    found = jax.jit(jax.vmap(lambda path: solids.clearance(body, path, 0.9)))(
        relative(floor.origin, paths[:, ::30])
    )

    outlines = np.stack(to_parent(paths[:, :, None], *np.array(corners).T), axis=-1)
    shapes = shapely.points(outlines[:, :, 0]) if radius else shapely.polygons(outlines)
    expected = np.clip(shapely.distance(shapes, solid).min(axis=1) - radius, 0, HORIZON)
    assert min(np.sum(expected == 0), np.sum((expected > 0) & (expected < HORIZON))) > 30
    assert np.maximum(found, 0) == pytest.approx(expected, abs=1e-3)


def test_the_blocks_of_a_figure_cover_just_the_solid_cells(world):
    floor, solid, _ = world
    drawn = shapely.union_all(shapely.polygons(floor.blocks(np.array([2.0, 2.0]), 3.0)))
    solid = affinity.translate(solid, *-floor.origin[:2])
    solid = affinity.rotate(solid, -floor.origin[2], (0, 0), use_radians=True)
    assert ((drawn ^ solid) & shapely.box(-1, -1, 5, 5)).area < 1e-6
