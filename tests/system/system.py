"""A LiteX system with a VexRiscv core, 32 MB of SDRAM behind LiteDRAM and an RTU, in Verilator.

`firmware.c` casts rays by DMA at 300,000 triangles, and compares each bit with what software found.
"""

import contextlib
import importlib
import logging
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from litedram.modules import MT48LC16M16
from litedram.phy.model import SDRAMPHYModel
from litex.build.generic_platform import Pins
from litex.build.io import CRG
from litex.build.sim import SimPlatform
from litex.soc.integration.soc import SoCRegion
from litex.soc.integration.soc_core import SoCCore
from litex.soc.interconnect.csr import AutoCSR, CSRStorage
from migen import Display, Finish, If, Module
from rays import KINRAY, ray_sets, terrain, tessellate, write_stl

HERE = Path(__file__).resolve().parent
HERTZ = 60_000_000
RAYS = 1024
# 388 by 388 squares.
SIDE = 388
MAIN = """#include "Vsim.h"
int main() {
    Vsim system;
    for (long edge = 0; edge < 8000000 && !Verilated::gotFinish(); edge++) system.sys_clk ^= 1, system.eval();
}
"""


class Console(Module, AutoCSR):
    """Prints each byte that is written to it, and ends the simulation at a zero."""

    def __init__(self) -> None:
        self.letter = CSRStorage(8, name="letter")
        value = self.letter.storage
        self.sync += If(self.letter.re, If(value == 0, Finish()).Else(Display("letter %d", value)))


def run(*command: Any) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def write_inputs(flags: list[str]) -> dict[str, bytes]:
    """Writes the unit, and returns what lies in the SDRAM at the start."""
    vertices, triangles = tessellate(terrain, SIDE, SIDE)
    write_stl(Path("terrain.stl"), vertices[triangles])
    write_stl(Path("small.stl"), vertices[triangles[:2]])
    np.save("rays.npy", ray_sets(vertices)["random"][:RAYS])
    number = ["--number", "fixed"] if "fixed" in flags else []
    sizes = [flag for flag in flags if flag not in ("--number", "fixed", "f32")]
    print(run(KINRAY, "rtu", "verilog", "--out", "rtl", "--prefix", "soc", *flags), end="")
    for name in "terrain", "small":
        print(run(KINRAY, "rtu", "nodes", f"{name}.stl", "--out", f"{name}.nodes", *number), end="")
    engine = "cpu-fixed" if number else "cpu"
    run(KINRAY, "cast", "terrain.stl", "--rays", "rays.npy", "--engine", engine, "--kit", "kit", *sizes)

    def words(name: str) -> bytes:
        return b"".join(bytes.fromhex(line)[::-1] for line in Path("kit", name).read_text().split())

    files = {name.upper(): Path(f"{name}.nodes").read_bytes() for name in ("terrain", "small")}
    return files | {"RAYS": words("rays.hex"), "WANTED": words("hits.hex")}


def system(memory: bytes) -> Any:
    platform = SimPlatform("SIM", [("sys_clk", 0, Pins(1))])
    soc = SoCCore(
        platform,
        HERTZ,
        cpu_type="vexriscv",
        cpu_variant="standard",
        integrated_rom_size=0x8000,
        with_uart=False,
        with_timer=False,
    )
    soc.crg = CRG(platform.request("sys_clk"))
    chip = MT48LC16M16(HERTZ, "1:1")
    soc.sdrphy = SDRAMPHYModel(
        chip, data_width=16, clk_freq=HERTZ, init=np.frombuffer(memory, "<u4").tolist()
    )
    soc.add_sdram("sdram", phy=soc.sdrphy, module=chip, l2_cache_size=0)
    soc.console = Console()
    sys.path.insert(0, "rtl")
    importlib.import_module("soc_rtu_litex").add_rtu(soc)
    soc.finalize()
    return soc


def build_firmware(soc: Any, places: dict[str, int]) -> None:
    regions: dict[str, SoCRegion] = soc.bus.regions
    defines = places | {
        "RTU_BASE": regions["rtu"].origin,
        "RTU_INTERRUPT": soc.irq.locs["rtu"],
        "MAIN_RAM": regions["main_ram"].origin,
        "STACK": regions["sram"].origin + regions["sram"].size,
        "CONSOLE": soc.csr_regions["console"].origin,
    }
    compiler = (
        "riscv64-unknown-elf-gcc -march=rv32im_zicsr -mabi=ilp32 -std=c11 -O2 -Wall -Wextra -Werror -Irtl"
    )
    linking = "-ffreestanding -nostdlib -Wl,-Ttext=0,--no-relax -fno-toplevel-reorder -fno-reorder-functions -o firmware"
    values = [f"-D{name}={value:#x}" for name, value in defines.items()]
    run(*compiler.split(), *linking.split(), *values, HERE / "firmware.c", "rtl/kinray_rtu.c")
    run("riscv64-unknown-elf-objcopy", "-O", "binary", "firmware", "firmware.bin")
    code = Path("firmware.bin").read_bytes()
    soc.init_rom("rom", np.frombuffer(code + bytes(-len(code) % 4), "<u4").tolist(), auto_size=False)


def simulate(soc: Any) -> str:
    source = soc.platform.get_verilog(soc.get_fragment(), name="sim")
    source.write("sim.v")
    Path("main.cpp").write_text(MAIN)
    options = (
        "--cc --exe --build -j 2 -O3 --top-module sim -Wno-fatal -Wno-lint -Wno-style -MAKEFLAGS OPT_FAST=-O1"
    )
    sources = [path for path, *_ in soc.platform.sources]
    subprocess.run(
        ["verilator", *options.split(), "sim.v", "main.cpp", *sources], check=True, capture_output=True
    )
    lines = [line.split() for line in run("obj_dir/Vsim").splitlines()]
    return "".join(chr(int(line[1])) for line in lines if line[0] == "letter")


def main(flags: list[str]) -> None:
    logging.disable(logging.INFO)
    memory = b""
    places: dict[str, int] = {}
    for name, content in write_inputs(flags).items():
        places |= {f"{name}_AT": len(memory), f"{name}_BYTES": len(content)}
        memory += content + bytes(-len(content) % 64)
    soc = system(memory)
    build_firmware(soc, places | {"HITS_AT": len(memory)})
    report = simulate(soc)
    print(report, end="")
    sys.exit(not report.endswith("PASS\n"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(sys.argv[1:])
