import numpy as np
import pytest
import shapely
import yaml
from PIL import Image
from shapely import affinity

HEADER = {"resolution": 0.05, "origin": [0, 0, 0], "negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196}


@pytest.fixture(scope="session")
def save_map(tmp_path_factory):
    """Writes pixels, top row first, and a YAML file with the given keys changed; None leaves one out."""

    def save(pixels, image="site.png", **keys):
        folder = tmp_path_factory.mktemp("map")
        (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(folder / image)
        table = {key: value for key, value in (HEADER | {"image": image} | keys).items() if value is not None}
        (folder / "site.yaml").write_text(yaml.safe_dump(table))
        return folder / "site.yaml"

    return save


@pytest.fixture(scope="session")
def solid_shape():
    """All but the white pixels, and the outside, as one shapely shape in the map's frame."""

    def shape(pixels, resolution, origin):
        row, column = np.nonzero(pixels[::-1] != 254)
        sheet = shapely.box(0, 0, *pixels.shape[::-1])
        solid = shapely.union_all([*shapely.box(column, row, column + 1, row + 1), sheet.buffer(999) - sheet])
        solid = affinity.scale(solid.simplify(0), resolution, resolution, origin=(0, 0))
        return affinity.translate(affinity.rotate(solid, origin[2], (0, 0), use_radians=True), *origin[:2])

    return shape
