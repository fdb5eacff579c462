"""Runs a kit's unit in Icarus against the bus models of cocotbext-axi: `bus_models.py KIT_FOLDER`.

Every channel stalls at random, reads come back out of order and interleaved, and a reset strikes
while rays are in flight. DMA's ports are left open until the last test.
"""

import logging
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotb_tools.runner import get_results, get_runner
from cocotbext.axi import (
    AxiBus,
    AxiLiteBus,
    AxiLiteMaster,
    AxiRam,
    AxiRamRead,
    AxiReadBus,
    AxiResp,
    AxiStreamBus,
    AxiStreamSink,
    AxiStreamSource,
)

IDENTITY, STATUS, FAULTS, NODE_COUNT, NODE_BASE, RAYS = 0x00, 0x14, 0x18, 0x24, 0x28, 0x40
COMMAND, EVENT_MASK, DMA_RAYS, DMA_HITS, DMA_COUNT = 0x10, 0x58, 0x60, 0x68, 0x70
START_DMA, DMA_EVENT = 1 << 5, 1 << 1
CANDIDATE = 2
PACKET = 16
BASE = 0x4000


def records(name: str) -> list[bytes]:
    return [bytes.fromhex(line)[::-1] for line in Path(name).read_text().split()]


def stalls(share: float) -> Iterator[bool]:
    while True:
        yield random.random() < share


class Shuffler:
    """Stands in for the RAM model's R channel, and passes its beats on with the IDs in random order."""

    def __init__(self, channel: Any, clock: Any) -> None:
        self.channel = channel
        self.waiting: list[Any] = []
        self.overtakes = 0
        cocotb.start_soon(self.deal(clock))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.channel, name)

    def clear(self) -> None:
        self.waiting.clear()
        self.channel.clear()

    async def send(self, beat: Any) -> None:
        self.waiting.append(beat)

    async def deal(self, clock: Any) -> None:
        while True:
            await RisingEdge(clock)
            if self.waiting and self.channel.empty():
                chosen = random.choice(self.waiting).rid
                place = next(place for place, beat in enumerate(self.waiting) if beat.rid == chosen)
                self.overtakes += place > 0
                self.channel.send_nowait(self.waiting.pop(place))


class Bench:
    def __init__(self, dut: Any) -> None:
        self.dut = dut
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        dut.aresetn.value = 0
        cocotb.start_soon(Clock(dut.aclk, 10, unit="ns").start(start_high=False))

    async def connect(self) -> None:
        dut = self.dut
        await ClockCycles(dut.aclk, 2)
        timing = (dut.aclk, dut.aresetn, False)
        self.host = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), *timing)
        self.memory = AxiRamRead(AxiReadBus.from_prefix(dut, "m_axi"), *timing, size=1 << 20)
        self.rays = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis_ray"), *timing)
        self.hits = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis_hit"), *timing)
        writes, reads = self.host.write_if, self.host.read_if
        channels = [writes.aw_channel, writes.w_channel, writes.b_channel, reads.ar_channel, reads.r_channel]
        for channel in [*channels, self.memory.ar_channel, self.rays, self.hits]:
            channel.set_pause_generator(stalls(0.5))
        self.memory.r_channel.set_pause_generator(stalls(0.1))
        self.memory.r_channel = self.shuffler = Shuffler(self.memory.r_channel, dut.aclk)
        self.memory.write(BASE, b"".join(records("scene.hex")))
        await self.reset()

    async def reset(self) -> None:
        self.dut.aresetn.value = 0
        await ClockCycles(self.dut.aclk, 2)
        self.rays.clear()
        self.hits.clear()
        self.dut.aresetn.value = 1
        await RisingEdge(self.dut.aclk)

    async def attach(self) -> None:
        await self.host.write_dword(NODE_BASE, BASE)
        await self.host.write_dword(NODE_COUNT, len(records("scene.hex")))

    async def start(self) -> None:
        await self.attach()
        rays = records("rays.hex")
        for packet in rays[:PACKET], rays[PACKET:]:
            self.rays.send_nowait(b"".join(packet))


@cocotb.test(timeout_time=100, timeout_unit="us")
async def hits_are_right_after_a_reset_in_mid_flight(dut: Any) -> None:
    bench = Bench(dut)
    await bench.connect()
    await bench.start()
    await ClockCycles(dut.aclk, 250)
    while not bench.shuffler.waiting:
        await RisingEdge(dut.aclk)
    await bench.reset()
    assert await bench.host.read_dword(NODE_COUNT) == 0
    assert await bench.host.read_dword(STATUS) & 1 == 0

    await bench.start()
    expected = records("hits.hex")
    size = len(expected[0])
    for wanted in expected[:PACKET], expected[PACKET:]:
        packet = bytes((await bench.hits.recv()).tdata)
        beats = [packet[start : start + size] for start in range(0, len(packet), size)]
        ended = [beat for beat in beats if beat[3] != CANDIDATE]
        assert sorted(ended) == sorted(wanted)
        assert ended != wanted, "rays should have overtaken each other"
    assert bench.shuffler.overtakes > 50
    assert await bench.host.read_dword(RAYS) == len(expected)
    assert await bench.host.read_dword(FAULTS) == 0
    assert bench.hits.empty()


@cocotb.test(timeout_time=100, timeout_unit="us")
async def reads_and_writes_share_the_control_port(dut: Any) -> None:
    bench = Bench(dut)
    await bench.connect()
    for value in random.sample(range(1 << 26), 8):
        writing = cocotb.start_soon(bench.host.write_dword(NODE_COUNT, value))
        assert await bench.host.read_dword(IDENTITY) == 0x4B525401
        await writing
        assert (await bench.host.write(NODE_COUNT, b"\x01")).resp == AxiResp.SLVERR
        assert await bench.host.read_dword(NODE_COUNT) == value


@cocotb.test(timeout_time=100, timeout_unit="us")
async def dma_crosses_the_end_of_a_page_and_then_interrupts(dut: Any) -> None:
    bench = Bench(dut)
    await bench.connect()
    ram = AxiRam(AxiBus.from_prefix(dut, "m_axi_dma"), dut.aclk, dut.aresetn, False, size=1 << 16)
    writes, reads = ram.write_if, ram.read_if
    for channel in writes.aw_channel, writes.w_channel, writes.b_channel, reads.ar_channel, reads.r_channel:
        channel.set_pause_generator(stalls(0.5))
    count, rays, hits = 5, 0x1000 - 64, 0x3000 - 64
    ram.write(rays, b"".join(records("rays.hex")[:count]))
    await bench.attach()
    settings = {DMA_RAYS: rays, DMA_HITS: hits, DMA_COUNT: count, EVENT_MASK: DMA_EVENT, COMMAND: START_DMA}
    for register, value in settings.items():
        await bench.host.write_dword(register, value)
    await RisingEdge(dut.irq)
    wanted = b"".join(records("hits.hex")[:count]) + bytes(64)
    assert ram.read(hits, len(wanted)) == wanted


if __name__ == "__main__":
    kit = Path(sys.argv[1]).resolve()
    sources = [path for path in kit.glob("*.v") if not path.stem.endswith("_tb")]
    runner = get_runner("icarus")
    runner.build(
        sources=sources, hdl_toplevel="kinray_rtu", build_dir=kit / "build", timescale=("1ns", "1ns")
    )
    results = runner.test(Path(__file__).stem, "kinray_rtu", test_dir=kit, seed=1)
    sys.exit(get_results(results)[1])
