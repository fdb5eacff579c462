"""Prints the RTU's table of resources and speed, for each number format and count of lanes.

`tests/bench/run rtu` runs it. Synthesis takes two minutes a row.
"""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from rays import KINRAY, ray_sets, terrain, tessellate, write_stl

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


def main(folder: Path) -> None:
    write_scene(folder)
    print("| Number | Lanes | Part | LUTs | Flip-flops | Multipliers | Block RAMs | Clocks a ray |")
    print("|---" * 8 + "|")
    for number, lanes, part, rays in UNITS:
        sizes, is_ecp5 = f"--lanes {lanes} --rays-in-flight {rays}", part.startswith("ecp5")
        clocks = max(cast(folder, number, sizes)["cycles"] / RAYS, SCANNER_CLOCKS if is_ecp5 else 0)
        used = json.loads(kinray(folder, f"rtu synth --json --number {number} --part {part} {sizes}"))
        counts = [f"{used[key]:,}" for key in ("luts", "flip_flops", "multipliers", "block_rams")]
        print("|", " | ".join([number, str(lanes), part, *counts, f"{clocks:.1f}"]), "|", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
