"""Prints what an RTU on a ULX3S gains a Cortex-M4F, by the counts of an emulator and a simulator.

`tests/bench/run robot` runs it. This builds the firmware and the terrains, and `robot/main.rs` does the rest.
"""

import json
import os
import shutil
import subprocess

from rays import HERE, terrain, tessellate, write_stl

ROOT = HERE.parents[1]
FOLDER = ROOT / "target/bench/robot"
TARGET = "thumbv7em-none-eabihf"
MEMORY = "MEMORY { FLASH : ORIGIN = 0, LENGTH = 4M\n RAM : ORIGIN = 0x21000000, LENGTH = 8M }\n"


def build_firmware() -> None:
    """It has the manifest, the flags and the machine of `kinray chip`."""
    chip = ROOT / "hal/firmware/chip"
    manifest = (chip / "manifest.toml").read_text()
    for name in "core", "hal":
        manifest = manifest.replace(f"@{name.upper()}@", json.dumps(str(ROOT / name)))
    more = '[dependencies]\nembedded-hal = "1"\nzerocopy = "0.8"\n'
    (FOLDER / "src").mkdir(parents=True, exist_ok=True)
    (FOLDER / "Cargo.toml").write_text(manifest.replace("[dependencies]\n", more))
    (FOLDER / "memory.x").write_text(MEMORY)
    shutil.copy(chip / "machine.rs", FOLDER / "src")
    shutil.copy(HERE / "robot/firmware.rs", FOLDER / "src/main.rs")
    flags = "-Ctarget-cpu=cortex-m4 -Clink-arg=-Tlink.x -Clink-arg=-Tdefmt.x"
    options = ["--quiet", "--release", "--target", TARGET, "--target-dir", "build"]
    for command in ["clippy", *options, "--", "-Dwarnings"], ["build", *options]:
        subprocess.run(["cargo", *command], cwd=FOLDER, env=os.environ | {"RUSTFLAGS": flags}, check=True)
    shutil.copy(FOLDER / "build" / TARGET / "release/kinray-chip", FOLDER / "firmware")


def main() -> None:
    build_firmware()
    for side in 22, 100:
        vertices, triangles = tessellate(terrain, side, side)
        write_stl(FOLDER / f"{len(triangles)}.stl", vertices[triangles])
    subprocess.run(["cargo", "run", "--quiet", "--example", "robot-bench", str(FOLDER)], cwd=ROOT, check=True)


if __name__ == "__main__":
    main()
