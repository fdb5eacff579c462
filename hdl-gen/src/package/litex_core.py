"""kinray's ray tracing unit as a LiteX core. SPDX-License-Identifier: MIT OR Apache-2.0

After a system's `add_sdram`, `add_rtu(soc)` is all that it takes. Software then has `RTU_BASE` and
`RTU_INTERRUPT`. The unit has its own ports on the SDRAM, past the caches: call `flush_l2_cache` and
`flush_cpu_dcache` before it reads what the processor wrote, and before the processor reads its hits.
"""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

from litedram.frontend.axi import LiteDRAMAXI2Native
from litex.gen import LiteXModule
from litex.soc.integration.soc import SoCRegion
from litex.soc.interconnect import stream
from litex.soc.interconnect.axi import AXIInterface, AXILiteInterface
from migen import ClockSignal, Instance, ResetSignal, Signal

TOP = "@TOP@"
SOURCES = """
@SOURCES@
"""
# Direction, name and width.
PORTS = """
@PORTS@
"""
PORT_BYTES = 0x40000


class RayTracingUnit(LiteXModule):
    """`control` is its AXI4-Lite slave, `nodes` and `dma` are its masters, and `rays` and `hits` its streams."""

    def __init__(self, platform: Any) -> None:
        ports = [line.split() for line in PORTS.strip().splitlines()]
        widths = {name: int(width) for _, name, width in ports}

        def master(prefix: str) -> Any:
            data, address, identity = (widths[prefix + name] for name in ("rdata", "araddr", "arid"))
            return AXIInterface(data_width=data, address_width=address, id_width=identity)

        self.control = AXILiteInterface(data_width=32, address_width=32)
        self.nodes = master("m_axi_")
        self.dma = master("m_axi_dma_")
        self.rays = stream.Endpoint([("data", widths["s_axis_ray_tdata"])])
        self.hits = stream.Endpoint([("data", widths["m_axis_hit_tdata"])])
        self.irq = Signal()
        # This is where LiteX looks for a core's interrupt. The unit's own registers mask and clear it.
        self.ev = SimpleNamespace(irq=self.irq)

        pins = {f"{direction}_{name}": self.signal(name)[: widths[name]] for direction, name, _ in ports}
        self.specials += Instance(TOP, i_aclk=ClockSignal(), i_aresetn=~ResetSignal(), **pins)
        for source in SOURCES.split():
            platform.add_source(str(Path(__file__).with_name(source)))

    def signal(self, port: str) -> Any:
        """What a port of the unit is connected to."""
        if port == "irq":
            return self.irq
        prefix, name = port.rsplit("_", 1)
        if prefix.endswith(("_ray", "_hit")):
            return getattr(self.rays if prefix == "s_axis_ray" else self.hits, name[1:])
        bus = {"s_axil": self.control, "m_axi": self.nodes, "m_axi_dma": self.dma}[prefix]
        channel = name[:2] if name[0] == "a" else name[0]
        return getattr(getattr(bus, channel), name[len(channel) :])


def add_rtu(soc: Any, name: str = "rtu") -> RayTracingUnit:
    """Puts a unit on a system's bus, on its SDRAM and on an interrupt line."""
    unit = RayTracingUnit(soc.platform)
    soc.add_module(name=name, module=unit)
    soc.bus.add_slave(name, unit.control, SoCRegion(size=PORT_BYTES, cached=False))
    for master in unit.nodes, unit.dma:
        port = soc.sdram.crossbar.get_port(data_width=master.data_width)
        soc.submodules += LiteDRAMAXI2Native(master, port, base_address=soc.bus.regions["main_ram"].origin)
    if soc.irq.enabled:
        soc.irq.add(name, use_loc_if_exists=True)
    return unit
