"""Reading a ROS map, against hand-worked cells and against Nav2's own loader."""

import zlib

import numpy as np
import pytest
from PIL import Image

from jigwork import InputError
from jigwork.tasks.docking.maps import read_map
from jigwork.tasks.docking.maps.files import write_map

GREYS = np.array([[0, 89, 90, 128, 205, 206, 255]], np.uint8)

# The shape and CRC-32 of what `loadMapFromFile` of navigation2 a3a97043 gives, on GraphicsMagick 1.3.40 Q16.
NAV2 = {
    "aws_002/map.yaml": ((1504, 1536), 4048637114),
    "depot_negate/depot_negate.yaml": ((307, 604), 1845658096),
    "mit_stata_rotated/stata_basement.yaml": ((1300, 1730), 1378014949),
    "nav2_depot/depot.yaml": ((307, 604), 1845658096),
    "nav2_warehouse/warehouse.yaml": ((1674, 1006), 1003681012),
}


@pytest.mark.parametrize("name", NAV2)
def test_real_maps_have_nav2s_cells(shared_data, name):
    cells = read_map(shared_data / "docking/maps" / name).cells
    assert (cells.shape, zlib.crc32(cells.tobytes())) == NAV2[name]


def test_the_speed_mask_is_refused(shared_data):
    with pytest.raises(InputError, match=r"depot_speed\.yaml: mode: .* speed mask"):
        read_map(shared_data / "docking/maps/nav2_depot_speed/depot_speed.yaml")


@pytest.mark.parametrize(
    ("keys", "cells"),
    [
        ({}, [100, 100, -1, -1, -1, 0, 0]),
        ({"negate": True}, [0, -1, -1, -1, 100, 100, 100]),
        ({"free_thresh": "25e-2"}, [100, 100, -1, -1, 0, 0, 0]),
        ({"free_thresh": 0, "occupied_thresh": 1}, [100, -1, -1, -1, -1, -1, 0]),
        ({"mode": "Scale", "made_by": "a tool"}, [100, 100, 99, 67, 0, 0, 0]),
        ({"mode": "raw", "negate": 1}, [0, 89, 90, -1, -1, -1, -1]),
    ],
)
@pytest.mark.parametrize("image", ["site.pgm", "site.png"])
@pytest.mark.parametrize("pixels", [GREYS, GREYS.astype(np.uint16) * 257], ids=["8 bits", "16 bits"])
def test_modes_and_thresholds(save_map, pixels, image, keys, cells):
    assert read_map(save_map(pixels, image, **keys)).cells.tolist() == [cells]


def test_colour_is_luma_and_any_transparency_is_unknown(save_map):
    pixels = np.array([[[255, 0, 0, 255], [0, 0, 255, 255], [255, 255, 0, 255], [0, 0, 0, 254]]], np.uint8)
    assert read_map(save_map(pixels)).cells.tolist() == [[100, 100, 0, -1]]
    assert read_map(save_map(pixels, mode="raw")).cells.tolist() == [[76, 29, -1, 0]]
    palette = Image.fromarray(pixels[..., :3]).quantize()
    assert read_map(save_map(palette, mode="raw")).cells.tolist() == [[76, 29, -1, 0]]


def test_raw_values_are_free_or_occupied_by_the_thresholds(save_map):
    found = read_map(save_map(np.array([[0, 25, 26, 64, 65, 255]], np.uint8), mode="raw", free_thresh=0.25))
    assert found.free.tolist() == [[1, 1, 0, 0, 0, 0]]
    assert found.occupied.tolist() == [[0, 0, 0, 0, 1, 0]]


@pytest.mark.parametrize("mode", ["trinary", "scale", "raw"])
def test_a_written_map_reads_back_the_same(save_map, tmp_path, mode):
    first = read_map(save_map(np.arange(256, dtype=np.uint8).reshape(8, 32), mode=mode, origin=[1e-7, -2, 3]))
    write_map(first, tmp_path / "copy.yaml")
    copy = read_map(tmp_path / "copy.yaml")
    assert (copy.header.origin, copy.header.resolution) == ((1e-7, -2, 3), 0.05)
    for grid in ("cells", "free", "occupied"):
        assert np.array_equal(getattr(first, grid), getattr(copy, grid))


def test_a_changed_image_is_read_again(save_map):
    path = save_map(GREYS)
    assert read_map(path).cells[0, 0] == 100
    Image.fromarray(255 - GREYS).save(path.with_name("site.png"))
    assert read_map(path).cells[0, 0] == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"negate": None}, "negate: is missing"),
        ({"negate": "maybe"}, "negate: should be a valid boolean"),
        ({"resolution": "0,05"}, "resolution: should be a valid number"),
        ({"resolution": 0}, "resolution: should be greater"),
        ({"origin": [0, 0]}, "origin: must be [x, y, yaw]"),
        ({"origin": [0, 0, "nan"]}, "origin[2]: should be a finite number"),
        ({"occupied_thresh": 65}, "occupied_thresh: should be less than or equal to 1"),
        ({"free_thresh": 0.9}, "free_thresh (0.9) is above occupied_thresh"),
        ({"mode": "binary"}, "mode: should be 'trinary', 'scale' or 'raw'"),
    ],
)
def test_a_bad_key_is_named(save_map, keys, message):
    path = save_map(GREYS, **keys)
    with pytest.raises(InputError) as error:
        read_map(path)
    assert str(error.value).startswith(f"{path}: {message}")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("site.yaml", b"image: a\norigin: [0, 0\nnegate: 0", "not valid YAML at line 3"),
        ("site.yaml", b"", "not a map's YAML file"),
        ("site.yaml", b"image: \xff", "not UTF-8"),
        ("site.yaml", b"negate: 0\nnegate: 1", "negate: is given 2 times"),
        ("site.yaml", None, "No such file"),
        ("site.png", None, "image: cannot read .*No such file"),
        ("site.png", b"version https://git-lfs", "image: .* is not a PGM"),
        ("site.png", b"P5 40 40 255 short", "image: cannot read .*cut short"),
        ("site.png", b"P5 8193 8192 255 ", "image: .* more than the 67,108,864 cells"),
        ("site.png", b"P5 10000 10000 255 ", "image: .* more than the 67,108,864 cells"),
        ("site.png", b"P5 99999 99999 255 ", "image: .* more than the 67,108,864 cells"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(save_map, name, content, message):
    path = save_map(GREYS)
    path.with_name(name).unlink()
    if content is not None:
        path.with_name(name).write_bytes(content)
    with pytest.raises(InputError, match=f"site.yaml: {message}"):
        read_map(path)
