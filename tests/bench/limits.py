"""Prints the time and memory that it takes to refuse input past each stated limit.

`tests/bench/run limits` runs it. It fails if an input is not refused for its limit, and needs 1 GiB of disk.
"""

import itertools
import os
import string
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from rays import KINRAY

ELEMENTS, ITEMS, TRIANGLES = 1_000_000, 262_144, 20_000_000
# What is too large, the file to open, and words that the refusal must have.
Case = tuple[str, Path, str]


def write(path: Path, *parts: str | Iterable[str]) -> Path:
    with path.open("w") as file:
        for part in parts:
            file.writelines([part] if isinstance(part, str) else part)
    return path


def sparse(path: Path, size: int, head: bytes = b"") -> Path:
    path.write_bytes(head)
    os.truncate(path, size)
    return path


def world(path: Path, bodies: Iterable[str] | str, before: str = "") -> Path:
    return write(path, f"<mujoco>{before}<worldbody>\n", bodies, "</worldbody></mujoco>")


def attributes(names: Iterable[str]) -> str:
    return "".join(f' {name}=""' for name in names)


def sizes(folder: Path) -> Iterator[Case]:
    for name, mebibytes in [("a.xml", 128), ("a.urdf", 128), ("a.toml", 16), ("a.obj", 1024)]:
        yield f"Bytes of {Path(name).suffix}", sparse(folder / name, (mebibytes << 20) + 1), "limit of"


def xml(folder: Path) -> Iterator[Case]:
    path, repeat = folder / "a.xml", itertools.repeat
    yield "Elements", world(path, repeat('<geom size="1" pos="0 0 1"/>\n', ELEMENTS)), "elements"
    crowded = f"<geom{attributes(string.ascii_lowercase[:24])}/>\n"
    yield "Attributes", world(path, repeat(crowded, ELEMENTS)), "4000000 attributes"
    crowded = f"<geom{attributes(f'a{i}' for i in range(256))}/>\n"
    yield "Nesting, after many attributes", world(path, [*repeat(crowded, 15_600), "<body>" * 500]), "levels"
    yield "Nesting", world(path, repeat("<body>", ELEMENTS)), "levels"
    crowded = f"<geom{attributes(f'a{i}' for i in range(ELEMENTS))}/>"
    yield "Attributes of one element", world(path, crowded), "256 attributes"
    copies = '<replicate count="999">' * 3 + '<geom size="1"/>' + "</replicate>" * 3
    yield "Copies", world(path, copies), "elements"
    large = f'<replicate count="999"><replicate count="99"><geom size="1" user="{"0 " * 5000}"/>'
    yield "Bytes of copies", world(path, large + "</replicate></replicate>"), "128 MiB"


def includes(folder: Path) -> Iterator[Case]:
    def including(count: int, text: str) -> Path:
        names = [write(folder / f"{i}.xml", f"<mujoco>{text}</mujoco>").name for i in range(count)]
        return world(folder / "a.xml", (f'<include file="{name}"/>\n' for name in names))

    yield "Includes", including(1001, "<site/>"), "includes"
    yield "Elements of includes", including(3, '<geom size="1"/>\n' * (ELEMENTS - 9)), "elements"
    model = '<asset><model name="m" file="a.xml"/></asset>'
    yield "Attached models", world(folder / "a.xml", '<geom size="1"/>\n' * 100_000, model), "limit of"


def items(folder: Path) -> Iterator[Case]:
    body = '<body><freejoint/><geom size="1"/></body>\n'
    yield "Bodies", world(folder / "a.xml", itertools.repeat(body, ITEMS + 1)), "262144"
    joint = '<link name="{1}"/><joint name="{1}" type="continuous"><parent link="{0}"/><child link="{1}"/></joint>'
    chain = (joint.format(i, i + 1) for i in range(200_000))
    yield "Links in a chain", write(folder / "a.urdf", '<robot><link name="0"/>', chain, "</robot>"), "512"
    entity = '[[entity]]\nshape="plane"\n'
    yield "Entities", write(folder / "a.toml", entity * ((16 << 20) // len(entity))), "entities"
    field = '<asset><hfield name="h" nrow="8193" ncol="8193" size="1 1 1 1"/></asset>'
    yield "Height samples", world(folder / "a.xml", '<geom type="hfield" hfield="h"/>', field), "at most"


def meshes(folder: Path) -> Iterator[Case]:
    count = TRIANGLES + 1
    head = bytes(80) + struct.pack("<I", count)
    yield "Triangles of an STL", sparse(folder / "a.stl", 84 + 50 * count, head), "triangles"
    vertices = itertools.repeat("v -0.123456 1.234567 0.345678\n" * 1000, TRIANGLES // 2000)
    faces = itertools.repeat("f 1234567 2345678 3456789\n" * 1000, TRIANGLES // 1000 + 1)
    yield "Triangles of an OBJ", write(folder / "a.obj", vertices, faces), "triangles"
    corners = range(1, 100_001)
    comb, face = (f"v {i} {1 + i % 2} 0\n" for i in corners), (f" {i}" for i in corners)
    yield "Corners of a face", write(folder / "a.obj", comb, "v 0 0 0\nf", face, " -1\n"), "corners"


def main(folder: Path) -> None:
    rays = write(folder / "rays.csv", "0,0,1,0,0,-1\n")
    print("| Past the limit | Seconds | MiB |\n|---|---|---|")
    for cases in (sizes, xml, includes, items, meshes):
        for what, path, words in cases(folder):
            start = time.monotonic()
            with subprocess.Popen([KINRAY, "cast", path, "--rays", rays], stderr=subprocess.PIPE) as child:
                message = child.stderr.read().decode() if child.stderr else ""
                _, status, usage = os.wait4(child.pid, 0)
            if os.waitstatus_to_exitcode(status) != 1 or words not in message:
                sys.exit(f"{what}: not refused for its limit: {message}")
            print(f"| {what} | {time.monotonic() - start:.2f} | {usage.ru_maxrss >> 10:,} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
