"""Ray casting and collision against shapely."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import shapely
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from shapely import affinity

from jigwork.tasks.docking.geometry import (
    Boxes,
    Discs,
    body_outline,
    cast,
    obstacle_outline,
    overlaps,
    swept_clearance,
)

SEEDS = st.integers(0, 2**32 - 1)
BEARINGS = np.linspace(-np.pi, np.pi, 48, endpoint=False)
BODIES = {
    "rectangle": (((0.488, 0.293), (-0.412, 0.293), (-0.412, -0.293), (0.488, -0.293)), 0.0),
    "forked": (
        (
            (0.6, 0.3),
            (0.6, 0.2),
            (0.1, 0.2),
            (0.1, -0.2),
            (0.6, -0.2),
            (0.6, -0.3),
            (-0.3, -0.3),
            (-0.3, 0.3),
        ),
        0.0,
    ),
    "round": (((0.0, 0.0),), 0.25),
}


def placed(shape, pose):
    return affinity.translate(affinity.rotate(shape, pose[2], origin=(0, 0), use_radians=True), *pose[:2])


def scene(random, extent, sides=1024):
    """Discs and boxes, from posts and thin rails to blocks, and the same as one shapely shape."""
    discs = Discs(random.uniform(-extent, extent, (2, 2)), random.uniform(0.015, 0.3, 2))
    boxes = Boxes(
        random.uniform([-extent, -extent, -4], [extent, extent, 4], (3, 3)),
        10 ** random.uniform(-2, 0, (3, 2)),
    )
    shapes = [shapely.Point(c).buffer(r, quad_segs=sides // 4) for c, r in zip(*discs, strict=True)]
    shapes += [placed(shapely.box(*-half, *half), pose) for pose, half in zip(*boxes, strict=True)]
    return discs, boxes, shapely.union_all(shapes)


def body_shape(name):
    corners, radius = BODIES[name]
    return shapely.Point(0, 0).buffer(radius, quad_segs=32) if radius else shapely.Polygon(corners)


cast_all = jax.jit(lambda *shapes: cast(shapes[0], BEARINGS, *shapes[1:]))
sweep = jax.jit(lambda body, path, discs, boxes: swept_clearance(body, path, obstacle_outline(discs, boxes)))
overlap = jax.jit(overlaps)


@given(SEEDS)
def test_rays_end_where_shapely_says(seed):
    random = np.random.default_rng(seed)
    discs, boxes, shapes = scene(random, 2)
    origin = random.uniform([-1, -1, -4], [1, 1, 4])
    eye = shapely.Point(origin[:2])
    assume(eye.distance(shapes) > 1e-3)
    for bearing, found in zip(BEARINGS + origin[2], np.array(cast_all(origin, discs, boxes)), strict=True):
        crossing = (
            shapely.LineString([origin[:2], origin[:2] + 20 * np.array([np.cos(bearing), np.sin(bearing)])])
            & shapes
        )
        assert found == (np.inf if crossing.is_empty else pytest.approx(eye.distance(crossing), abs=3e-4))


def test_a_ray_along_an_axis_meets_a_square_box():
    boxes = Boxes(jnp.array([[2.0, 0, 0]]), jnp.array([[0.5, 0.5]]))
    ranges = cast(jnp.zeros(3), np.array([0.0, np.pi]), Discs(jnp.zeros((0, 2)), jnp.zeros(0)), boxes)
    assert ranges.tolist() == [1.5, np.inf]


@pytest.mark.parametrize("name", BODIES)
@settings(max_examples=100)
@given(seed=SEEDS)
def test_a_sweep_is_as_clear_as_shapely_says(name, seed):
    random = np.random.default_rng(seed)
    discs, boxes, shapes = scene(random, 1.8, sides=128)
    # Steps far longer than a tick's, so that a rail fits between two poses.
    path = np.cumsum(
        [random.uniform(-0.5, 0.5, 3), *random.uniform([-0.5, -0.5, -0.03], [0.5, 0.5, 0.03], (2, 3))], axis=0
    )
    assume(placed(body_shape(name), path[0]).distance(shapes) > 1e-3)
    dense = np.concatenate([np.linspace(*pair, 120) for pair in (path[:2], path[1:])])
    body = body_shape(name)
    nearest = shapely.distance([placed(body, pose) for pose in dense], shapes).min()
    found = max(0, float(sweep(body_outline(*BODIES[name]), path, discs, boxes)))
    assert nearest - 3.5e-3 <= found <= nearest + 2e-4


def test_a_body_cannot_jump_a_thin_rail():
    rail, none = (
        Boxes(jnp.array([[1.0, 0, 0]]), jnp.array([[0.005, 3.0]])),
        Discs(jnp.zeros((0, 2)), jnp.zeros(0)),
    )
    for body in BODIES.values():
        assert sweep(body_outline(*body), jnp.array([[0.0, 0, 0], [2.0, 0, 0]]), none, rail) <= 0


@pytest.mark.parametrize("name", BODIES)
@settings(max_examples=200)
@given(seed=SEEDS)
def test_overlap_at_rest_agrees_with_shapely(name, seed):
    random = np.random.default_rng(seed)
    discs, boxes, shapes = scene(random, 1.5)
    pose = random.uniform([-0.5, -0.5, -4], [0.5, 0.5, 4])
    body = placed(body_shape(name), pose)
    assume(body.buffer(1e-4).intersects(shapes) == body.buffer(-1e-4).intersects(shapes))
    assert bool(overlap(body_outline(*BODIES[name]), pose, discs, boxes)) == body.intersects(shapes)
