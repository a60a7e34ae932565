"""Reads a robot from a URDF file. No other file is opened until a link's shape is asked for."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np
from scipy.spatial.transform import Rotation

from jigwork.core.errors import InputError, suggest
from jigwork.physics.link_shapes import LinkShape, MeshFile, Piece, Primitive
from jigwork.physics.robot import Joint, Link, Mimic, Robot, by_name, find

MOST_BYTES = 16 * 2**20
MOST_LINKS = 2000
MOST_PIECES = 10_000
_LARGEST = 1e12
_LONGEST_TEXT = 4096
_KINDS: dict[str, Any] = {
    "revolute": "revolute",
    "continuous": "revolute",
    "prismatic": "prismatic",
    "fixed": "fixed",
}
_SIZES = {
    "box": {"size": 3},
    "sphere": {"radius": 1},
    "cylinder": {"radius": 1, "length": 1},
    "capsule": {"radius": 1, "length": 1},
}
"""Each primitive's attributes, and how many numbers they hold."""
_XACRO = "expand it first, with: xacro FILE -o robot.urdf"


def read_urdf(path: Path, packages: Mapping[str, str | os.PathLike[str]]) -> Robot:
    if not isinstance(packages, Mapping):
        raise InputError(f"packages must map the names of packages to their folders, not be {packages!r}")
    # Meshes are read later, when the working directory may be another.
    folders = {name: Path(folder).expanduser().absolute() for name, folder in packages.items()}
    with _within(str(path)):
        root = _document(path)
        links = by_name(_link(element, path, folders) for element in root.findall("link"))
        joints = by_name(_joint(element) for element in root.findall("joint"))
        base, ordered = _tree(links, joints)
        return Robot(
            root.get("name") or path.stem,
            (base, *(links[joint.child] for joint in ordered)),
            tuple(_following_leader(joint, joints) for joint in ordered),
        )


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _content(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise InputError("it is not a file" if path.exists() else "there is no such file")
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None
    if len(content) > MOST_BYTES:
        raise InputError(f"it holds more than {MOST_BYTES // 2**20} MB, which is the most for a URDF")
    return content


def _refuse_declarations(name: str, system: str | None, public: str | None, declares: int) -> None:
    if declares:
        raise InputError("its DOCTYPE has declarations, which can expand without bound; write them out")


def _document(path: Path) -> Element:
    # ElementTree's own parser refuses the undeclared prefixes that ROS allows, as in <sensor:camera>.
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.StartDoctypeDeclHandler = _refuse_declarations
    try:
        parser.Parse(_content(path), True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"it is not well-formed XML: {error}") from None
    root = builder.close()
    if root.tag != "robot":
        raise InputError(f"it is not a URDF: its outer element is <{root.tag}>, and must be <robot>")
    for element in root.iter():
        if element.tag.startswith("xacro:"):
            raise InputError(f"<{element.tag}> is xacro; {_XACRO}")
    if not 0 < len(root.findall("link")) <= MOST_LINKS or len(root.findall("joint")) > MOST_LINKS:
        raise InputError(f"it must have from 1 to {MOST_LINKS:,} links, and fewer joints")
    if len(root.findall("link/collision")) > MOST_PIECES:
        raise InputError(f"it has over {MOST_PIECES:,} <collision> elements; join some into meshes")
    return root


def _child(element: Element, tag: str, *, needed: bool = False) -> Element:
    """One that is left out reads as one with no attributes."""
    found = element.findall(tag)
    if len(found) > 1 or (needed and not found):
        raise InputError(f"<{element.tag}> must have one <{tag}>, and has {len(found)}")
    return found[0] if found else Element(tag)


def _text(element: Element, attribute: str, default: str = "") -> str:
    text = element.get(attribute, "").strip() or default
    if not text:
        raise InputError(f"<{element.tag}> needs the attribute '{attribute}'")
    if len(text) > _LONGEST_TEXT:
        raise InputError(f"<{element.tag}> {attribute} may have {_LONGEST_TEXT:,} characters at most")
    if "${" in text or "$(" in text:
        raise InputError(f"<{element.tag}> {attribute}={text[:80]!r} is xacro; {_XACRO}")
    return text


def _numbers(
    element: Element, attribute: str, count: int, default: str = "", most: float = _LARGEST
) -> list[float]:
    text = _text(element, attribute, default)
    try:
        numbers = [float(word) for word in text.split(maxsplit=count)]
    except ValueError:
        numbers = []
    if len(numbers) != count or not all(abs(number) <= most for number in numbers):
        wanted = "a number" if count == 1 else f"{count} numbers with spaces between"
        if len(numbers) == count and most < math.inf:
            wanted += f", of size {most:g} at most"
        mend = "; a decimal mark is a point" if "," in text else ""
        raise InputError(f"<{element.tag}> {attribute} must be {wanted}, not {text[:80]!r}{mend}")
    return numbers


def _number(element: Element, attribute: str, default: str = "", most: float = _LARGEST) -> float:
    return _numbers(element, attribute, 1, default, most)[0]


def _origin(element: Element) -> np.ndarray:
    origin, frame = _child(element, "origin"), np.eye(4)
    if "quat_xyzw" in origin.attrib:
        raise InputError("<origin> quat_xyzw is not read; give the rotation as rpy")
    frame[:3, :3] = Rotation.from_euler("xyz", _numbers(origin, "rpy", 3, "0 0 0")).as_matrix()
    frame[:3, 3] = _numbers(origin, "xyz", 3, "0 0 0")
    return frame


def _link(element: Element, path: Path, packages: Mapping[str, Path]) -> Link:
    name = _text(element, "name")
    with _within(f"link '{name}'"):
        mass, centre, inertia = _inertial(_child(element, "inertial"))
        pieces = tuple(_piece(each, path, packages) for each in element.findall("collision"))
    return Link(name, mass, centre, inertia, LinkShape(name, str(path), pieces) if pieces else None)


def _inertial(element: Element) -> tuple[float, np.ndarray, np.ndarray]:
    if not len(element):
        return 0.0, np.zeros(3), np.zeros((3, 3))
    mass, frame = _number(_child(element, "mass", needed=True), "value"), _origin(element)
    inertia = _child(element, "inertia", needed=True)
    xx, yy, zz = (_number(inertia, name) for name in ("ixx", "iyy", "izz"))
    xy, xz, yz = (_number(inertia, name, "0") for name in ("ixy", "ixz", "iyz"))
    turn = frame[:3, :3]
    return mass, frame[:3, 3], turn @ np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]) @ turn.T


def _piece(collision: Element, path: Path, packages: Mapping[str, Path]) -> Piece:
    forms = _child(collision, "geometry", needed=True)
    if len(forms) != 1:
        raise InputError(f"<geometry> must hold one shape, and holds {len(forms)}")
    form, frame = forms[0], _origin(collision)
    kind = form.tag.removeprefix("drake:")
    if kind == "mesh":
        scale = _numbers(form, "scale", 3, "1 1 1")
        if not all(scale):
            raise InputError(f"<mesh> scale cannot be 0, and is {form.get('scale')!r}")
        mesh = MeshFile(_text(form, "filename"), path.parent.resolve(), packages)
        return Piece(mesh, frame @ np.diag([*scale, 1]))
    if kind not in _SIZES:
        raise InputError(f"there is no geometry <{form.tag}>; {suggest(kind, [*_SIZES, 'mesh'])}")
    sizes = tuple(size for name, count in _SIZES[kind].items() for size in _numbers(form, name, count))
    if min(sizes) <= 0:
        raise InputError(f"<{form.tag}> {' and '.join(_SIZES[kind])} must be above 0, not {min(sizes):g}")
    return Piece(Primitive(kind, sizes), frame)


def _joint(element: Element) -> Joint:
    name = _text(element, "name")
    with _within(f"joint '{name}'"):
        kind = _text(element, "type")
        if kind in ("floating", "planar"):
            raise InputError(
                f"{kind} joints are not supported; make it fixed, or a chain of prismatic and revolute joints"
            )
        if kind not in _KINDS:
            raise InputError(f"there is no type '{kind}'; {suggest(kind, _KINDS)}")
        parent, child = (_text(_child(element, end, needed=True), "link") for end in ("parent", "child"))
        origin = _origin(element)
        # Exporters give a fixed joint an axis of zeros, and limits too.
        motion = {"axis": np.array([1.0, 0, 0])} if kind == "fixed" else _motion(element, kind)
    return Joint(name, _KINDS[kind], parent, child, origin, **motion)


def _motion(joint: Element, kind: str) -> dict[str, Any]:
    axis = np.array(_numbers(_child(joint, "axis"), "xyz", 3, "1 0 0"))
    if not axis.any():
        raise InputError("<axis> xyz cannot be 0 0 0; give a direction, or make the joint fixed")
    motion: dict[str, Any] = {"axis": axis / math.hypot(*axis)}
    limit, dynamics = _child(joint, "limit"), _child(joint, "dynamics")
    lower, upper, effort, speed = (
        _number(limit, name, "0", math.inf) for name in ("lower", "upper", "effort", "velocity")
    )
    # CAD exporters write 0 for a limit that nobody filled in, and Gazebo writes -1 for none.
    if kind != "continuous" and (lower or upper):
        motion |= {"lower": lower, "upper": upper}
    motion |= {name: most for name, most in (("effort", effort), ("speed", speed)) if most > 0}
    motion |= {name: _number(dynamics, name, "0") for name in ("damping", "friction")}
    if joint.find("mimic") is not None:
        mimic = _child(joint, "mimic")
        ratio, offset = _number(mimic, "multiplier", "1"), _number(mimic, "offset", "0")
        motion["mimic"] = Mimic(_text(mimic, "joint"), ratio, offset)
    return motion


def _tree(links: dict[str, Link], joints: dict[str, Joint]) -> tuple[Link, list[Joint]]:
    """The root, and the joints depth first."""
    carriers: dict[str, Joint] = {}
    branches: dict[str, list[Joint]] = {name: [] for name in links}
    for joint in joints.values():
        with _within(f"joint '{joint.name}'"):
            parent, child = (find(links, name, "link").name for name in (joint.parent, joint.child))
        if child in carriers:
            raise InputError(
                f"link '{child}' is the child of both '{carriers[child].name}' and '{joint.name}', "
                "which closes a loop; remove one"
            )
        carriers[child] = joint
        branches[parent].append(joint)
    roots = [name for name in links if name not in carriers]
    if len(roots) > 1:
        raise InputError(f"links '{roots[0]}' and '{roots[1]}' are both roots; join one to the other's tree")
    ordered, waiting = [], branches[roots[0]][::-1] if roots else []
    while waiting:
        ordered.append(waiting.pop())
        waiting += branches[ordered[-1].child][::-1]
    if unreached := [joint for joint in joints.values() if joint not in ordered]:
        joint = unreached[0]
        for _ in unreached:  # It may only hang from the loop, and so many steps up lead into it.
            joint = carriers[joint.parent]
        raise InputError(f"joint '{joint.name}' is part of a loop; remove one of the loop's joints")
    return links[roots[0]], ordered


def _following_leader(joint: Joint, joints: dict[str, Joint]) -> Joint:
    """The same joint, as a mimic of the one at the head of its chain."""
    if not joint.mimic:
        return joint
    name, ratio, offset = joint.mimic
    with _within(f"joint '{joint.name}': <mimic>"):
        for _ in joints:
            leader = find(joints, name, "joint")
            if not leader.mimic:
                break
            name, ratio, offset = (
                leader.mimic.leader,
                ratio * leader.mimic.ratio,
                ratio * leader.mimic.offset + offset,
            )
        else:
            raise InputError("it leads round in a circle; one of the joints must mimic nothing")
    return replace(joint, mimic=Mimic(name, ratio, offset))
