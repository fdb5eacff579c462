"""Prints the RTU's table of resources and speed, for each number format and count of lanes.

`tests/bench/run rtu` runs it, which takes hours, and leaves each row's logs in `target/bench`.
Run by itself, it takes the rows to print, such as `fixed-4`.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from rays import HERE, KINRAY, ray_sets, terrain, tessellate, write_stl

# Number format, lanes, part, and rays in flight.
UNITS = [
    ("f32", 4, "artix7-200t", 128),
    ("f32", 2, "artix7-200t", 64),
    ("f32", 1, "zynq-7020", 32),
    ("fixed", 4, "ecp5-85f", 128),
    ("fixed", 2, "ecp5-85f", 64),
    ("fixed", 1, "ecp5-25f", 16),
]
RAYS = 16_384
# Behind SPI, rays come from the scanner, which starts one in this many clocks.
SCANNER_CLOCKS = 10


def kinray(folder: Path, line: str) -> str:
    return subprocess.check_output([KINRAY, *line.split()], cwd=folder, text=True)


def cast(folder: Path, number: str, sizes: str) -> dict[str, Any]:
    """The statistics of the unit behind AXI, whose cache holds the whole scene."""
    engine, stats = "rtu" if number == "f32" else "rtu-fixed", folder / "stats.json"
    kinray(
        folder, f"cast mesh.stl --rays rays.npy --out hits.npy --stats {stats.name} --engine {engine} {sizes}"
    )
    return json.loads(stats.read_text())


def write_scene(folder: Path) -> None:
    vertices, triangles = tessellate(terrain, 22, 22)
    write_stl(folder / "mesh.stl", vertices[triangles])
    np.save(folder / "rays.npy", ray_sets(vertices)["random"][:RAYS])


def row(number: str, lanes: int, part: str, rays: int) -> list[str]:
    folder = HERE.parents[1] / "target/bench" / f"{number}-{lanes}"
    folder.mkdir(parents=True, exist_ok=True)
    write_scene(folder)
    sizes, is_ecp5 = f"--lanes {lanes} --rays-in-flight {rays}", part.startswith("ecp5")
    clocks = max(cast(folder, number, sizes)["cycles"] / RAYS, SCANNER_CLOCKS if is_ecp5 else 0)
    action = "bitstream" if is_ecp5 else "synth"
    used = json.loads(
        kinray(folder, f"rtu {action} --json --number {number} --part {part} {sizes} --out fpga")
    )
    counts = [f"{used[key]:,}" for key in ("luts", "flip_flops", "multipliers", "block_rams")]
    speed = [f"{used['mhz']:.1f}", f"{used['mhz'] / clocks:.1f}"] if is_ecp5 else ["–", "–"]
    return [number, str(lanes), part, *counts, f"{clocks:.1f}", *speed]


def main(wanted: list[str]) -> None:
    print(
        "| Number | Lanes | Part | LUTs | Flip-flops | Multipliers | Block RAMs | Clocks a ray | MHz | Mrays/s |"
    )
    print("|---" * 10 + "|")
    for number, lanes, part, rays in UNITS:
        if not wanted or f"{number}-{lanes}" in wanted:
            print("|", " | ".join(row(number, lanes, part, rays)), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
