"""Makes one shape of the primitives and meshes that a link collides with, when it is first asked for."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import numpy as np
from manifold3d import Manifold, Mesh64, OpType
from trimesh import Trimesh

from jigwork.core.errors import InputError
from jigwork.physics.mesh_files import read_mesh
from jigwork.physics.shape import MOST_CELLS, MOST_FACES, Shape

Triangles = tuple[np.ndarray, np.ndarray]
"""Vertices (n, 3) and faces (m, 3)."""

_SEGMENTS = 32
"""Of a circle, whose chords then lie within 0.5% of its radius."""
_CELLS = 64
_SMALL_LINK, _SMALL_CELL = 0.08, 0.0004
"""Small links are the fingers and tools that hold parts."""
_NEAR_FOLDERS = 3


def _triangles(solid: Manifold) -> Triangles:
    mesh = solid.to_mesh64()
    return np.array(mesh.vert_properties), np.array(mesh.tri_verts, np.int64)


@dataclass(frozen=True)
class Primitive:
    """About its middle, and along z."""

    kind: str
    sizes: tuple[float, ...]
    """A box's sides; a sphere's radius; the radius and the straight length of a cylinder or a capsule."""

    def triangles(self) -> Triangles:
        if self.kind == "box":
            return _triangles(Manifold.cube(self.sizes, center=True))
        radius, length = self.sizes[0], self.sizes[-1]
        if self.kind == "cylinder":
            return _triangles(Manifold.cylinder(length, radius, radius, _SEGMENTS, center=True))
        ball = Manifold.sphere(radius, _SEGMENTS)
        if self.kind == "sphere":
            return _triangles(ball)
        return _triangles(Manifold.batch_hull([ball.translate((0, 0, end * length / 2)) for end in (-1, 1)]))


@dataclass(frozen=True)
class MeshFile:
    address: str
    """A path, or a file:// or package:// address."""
    folder: Path
    """That of the file that names it."""
    packages: Mapping[str, Path]

    def triangles(self) -> Triangles:
        return read_mesh(self._path())

    def _path(self) -> Path:
        address = self.address.replace("\\", "/")
        scheme, separator, rest = address.partition("://")
        if not separator:
            return self.folder / address
        if scheme == "file":
            return self.folder / unquote(rest)
        if scheme not in ("package", "model"):
            raise InputError(f"{self.address}: give a path, or an address with package:// or file://")
        package, _, inside = rest.partition("/")
        inside = inside.lstrip("/")
        if package in self.packages:
            return self.packages[package] / inside
        for path in self._guesses(package, PurePosixPath(inside).parts):
            with suppress(OSError):  # a folder above may be closed to this user
                if path.is_file():
                    return path
        raise InputError(
            f"{self.address} is not in or above {self.folder}; "
            f"give its package's folder, as packages={{{package!r}: folder}}"
        )

    def _guesses(self, package: str, inside: tuple[str, ...]) -> Iterator[Path]:
        folders = (self.folder, *self.folder.parents)
        yield from (folder.joinpath(package, *inside) for folder in folders)
        # The package may have been renamed, or only a part of it copied. A bare file name says too little.
        for dropped in range(max(len(inside) - 1, 1)):
            yield from (folder.joinpath(*inside[dropped:]) for folder in folders[:_NEAR_FOLDERS])


@dataclass(frozen=True, eq=False)
class Piece:
    geometry: Primitive | MeshFile
    placement: np.ndarray
    """(4, 4): from its own coordinates to the link's. It may scale and mirror."""

    def triangles(self) -> Triangles:
        vertices, faces = self.geometry.triangles()
        linear, shift = self.placement[:3, :3], self.placement[:3, 3]
        return vertices @ linear.T + shift, faces[:, ::-1] if np.linalg.det(linear) < 0 else faces


def _solid(vertices: np.ndarray, faces: np.ndarray) -> Manifold:
    return Manifold(Mesh64(np.ascontiguousarray(vertices), np.ascontiguousarray(faces, np.uint64)))


def _united(meshes: list[Triangles]) -> Triangles:
    """Closed meshes lose the faces that lie inside others. The rest are kept as they are."""
    if len(meshes) == 1:
        return meshes[0]
    solids, kept = [], []
    for vertices, faces in meshes:
        mesh = Trimesh(vertices, faces, process=False)
        if mesh.is_watertight and mesh.is_winding_consistent:
            solid = _solid(vertices, faces)
            solids.append(solid if solid.volume() > 0 else _solid(vertices, faces[:, ::-1]))
        else:
            kept.append((vertices, faces))
    if solids:
        kept.append(_triangles(Manifold.batch_boolean(solids, OpType.Add)))
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in kept[:-1])])
    return (
        np.vstack([vertices for vertices, _ in kept]),
        np.vstack([faces + start for (_, faces), start in zip(kept, starts, strict=True)]),
    )


@dataclass(eq=False)
class LinkShape:
    name: str
    source: str
    """The file that describes it, for messages."""
    pieces: tuple[Piece, ...]
    _made: Shape | None = field(default=None, repr=False)

    def __call__(self) -> Shape:
        if self._made is None:
            try:
                self._made = self._shape(*_united(self._meshes()))
            except InputError as error:
                problem = str(error).removeprefix(f"{self.name}: ")
                raise InputError(f"{self.source}: link '{self.name}': {problem}") from None
        return self._made

    def _meshes(self) -> list[Triangles]:
        meshes, count = [], 0
        for piece in self.pieces:
            meshes.append(piece.triangles())
            count += len(meshes[-1][1])
            if count > MOST_FACES:
                raise InputError(f"its pieces have over {MOST_FACES:,} faces; use simpler ones")
        return meshes

    def _shape(self, vertices: np.ndarray, faces: np.ndarray) -> Shape:
        if not len(faces):
            raise InputError("its pieces are too thin to enclose anything")
        size = float(np.ptp(vertices, axis=0).max())
        cell = min(size / _CELLS, _SMALL_CELL) if size < _SMALL_LINK else size / _CELLS
        shape = Shape(vertices, faces, cell=cell, name=self.name)
        depth = float(shape.figures["depth"])
        if depth < cell:
            return Shape(vertices, faces, cell=max(depth, size / MOST_CELLS), name=self.name)
        return shape
