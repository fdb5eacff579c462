"""Writes LiteDRAM's controller for the ULX3S's SDRAM, behind AXI4: `sdram.py MHZ ID_BITS`.

LiteX leaves the chip's start-up to a processor. There is none here, so a counter does it.
"""

import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from litedram.common import LiteDRAMNativePort
from litedram.core import ControllerSettings, LiteDRAMController, LiteDRAMCrossbar
from litedram.frontend.axi import LiteDRAMAXI2Native, LiteDRAMAXIPort
from litedram.modules import MT48LC16M16
from litedram.phy import GENSDRPHY
from litex.build.lattice.common import lattice_ecp5_trellis_special_overrides
from litex.gen.fhdl.verilog import convert
from litex.soc.interconnect import stream
from migen import Case, Cat, ClockDomain, If, Module, ResetInserter, Signal

NAME = "kinray_sdram"
PADS = {"a": 13, "ba": 2, "dq": 16, "dm": 2, "cs_n": 1, "ras_n": 1, "cas_n": 1, "we_n": 1, "cke": 1}
ADDRESS = ["id", "addr", "len", "size", "burst", "valid", "ready"]
CHANNELS = {
    "aw": ADDRESS,
    "w": ["data", "strb", "last", "valid", "ready"],
    "b": ["id", "resp", "valid", "ready"],
    "ar": ADDRESS,
    "r": ["id", "data", "resp", "last", "valid", "ready"],
}
CAS_LATENCY = 2
# Commands, as the levels of RAS, CAS and WE, the first lowest.
NOTHING, PRECHARGE, REFRESH, SET_MODE = 0b111, 0b010, 0b100, 0b000
ALL_BANKS = 1 << 10
# The chip wants 100 microseconds of clock, and other makers' of its size 200. Theirs also want eight refreshes.
PAUSE_MICROSECONDS = 200
START_UP = [(PRECHARGE, ALL_BANKS), *[(REFRESH, 0)] * 8, (SET_MODE, CAS_LATENCY << 4)]
COMMAND_CLOCKS = 16


def start_up(module: Any, pins: Any, mhz: int) -> tuple[Any, list[Any]]:
    """A signal that rises once the chip has started up, and what drives the chip until then."""
    first = PAUSE_MICROSECONDS * mhz
    end = first + COMMAND_CLOCKS * len(START_UP)
    clock = Signal(max=end + 1, name="start_up_clock")
    command = Signal(3, reset=NOTHING, name="start_up_command")
    address = Signal(13, name="start_up_address")
    is_ready = Signal(name_override="is_ready")
    steps = {
        first + COMMAND_CLOCKS * step: [command.eq(levels), address.eq(operand)]
        for step, (levels, operand) in enumerate(START_UP)
    }
    module.sync += [command.eq(NOTHING), Case(clock, steps)]
    module.sync += If(clock == end, is_ready.eq(1)).Else(clock.eq(clock + 1))
    levels = Cat(pins.ras_n, pins.cas_n, pins.we_n)
    return is_ready, [pins.cke.eq(1), pins.cs_n.eq(0), levels.eq(command), pins.address.eq(address)]


def behind_registers(module: Any, port: Any) -> Any:
    """The same port with registers on its commands, which would else make the design's longest path."""
    outer = LiteDRAMNativePort(port.mode, port.address_width, port.data_width)
    buffer = stream.Buffer(outer.cmd.description, pipe_valid=True, pipe_ready=True)
    module.submodules += buffer
    module.comb += [outer.cmd.connect(buffer.sink), buffer.source.connect(port.cmd)]
    module.comb += [outer.wdata.connect(port.wdata), port.rdata.connect(outer.rdata)]
    return outer


def main(mhz: int, id_bits: int) -> None:
    top = Module()
    top.clock_domains.cd_sys = domain = ClockDomain("sys")
    pads = {name: Signal(width, name_override=f"sdram_{name}") for name, width in PADS.items()}
    chip = MT48LC16M16(mhz * 1e6, "1:1")
    # LiteDRAM rounds this interval up, and would refresh each row a little less often than every 64 ms.
    chip.timing_settings.tREFI = int(7.7 * mhz)
    phy = GENSDRPHY(SimpleNamespace(**pads), mhz * 1e6, CAS_LATENCY)
    # These settings shorten its paths. A node lies in one row, so closing rows early gains little.
    settings = ControllerSettings(cmd_buffer_depth=4, with_auto_precharge=False)
    controller = LiteDRAMController(
        phy.settings, chip.geom_settings, chip.timing_settings, mhz * 1e6, settings
    )
    crossbar = LiteDRAMCrossbar(controller.interface)
    axi = LiteDRAMAXIPort(data_width=32, address_width=32, id_width=id_bits)
    bridge = LiteDRAMAXI2Native(axi, behind_registers(top, crossbar.get_port(data_width=32)))
    top.submodules += [phy, ResetInserter()(controller), crossbar, bridge]

    is_ready, starting = start_up(top, phy.dfi.p0, mhz)
    top.comb += controller.reset.eq(~is_ready)
    top.comb += If(is_ready, *controller.dfi.connect(phy.dfi)).Else(*starting)

    ports = {domain.clk, domain.rst, is_ready, *pads.values()}
    for channel, names in CHANNELS.items():
        for name in names:
            port = getattr(getattr(axi, channel), name)
            port.name_override = channel + name
            ports.add(port)
    platform = SimpleNamespace(toolchain="trellis", device="LFE5U")
    overrides = lattice_ecp5_trellis_special_overrides
    source = convert(top, ios=ports, name=NAME, platform=platform, special_overrides=overrides).main_source
    # The banners hold the date, and the same design should give the same file.
    module = source[source.index(f"module {NAME}") : source.rindex("endmodule")]
    # LiteX declares the port of a two-way pin cell as an input, which a simulator takes at its word.
    module = module.replace("input  wire   [15:0] sdram_dq", "inout  wire   [15:0] sdram_dq")
    Path(f"{NAME}.v").write_text(
        f"// Generated with LiteDRAM. SPDX-License-Identifier: BSD-2-Clause\n\n{module}endmodule\n"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
