"""Runs a kit's unit in Icarus against the bus models of cocotbext-axi: `bus_models.py KIT_FOLDER`.

Every channel stalls at random, reads come back out of order and interleaved, and a reset strikes
while rays are in flight.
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
    AxiLiteBus,
    AxiLiteMaster,
    AxiRamRead,
    AxiReadBus,
    AxiResp,
    AxiStreamBus,
    AxiStreamSink,
    AxiStreamSource,
)

IDENTITY, STATUS, FAULTS, NODE_COUNT, NODE_BASE, RAYS = 0x00, 0x14, 0x18, 0x24, 0x28, 0x40
CANDIDATE = 2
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

    async def start(self) -> None:
        await self.host.write_dword(NODE_BASE, BASE)
        await self.host.write_dword(NODE_COUNT, len(records("scene.hex")))
        for ray in records("rays.hex"):
            self.rays.send_nowait(ray)


@cocotb.test(timeout_time=1, timeout_unit="ms")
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
    ended: list[bytes] = []
    while len(ended) < len(expected):
        beat = bytes((await bench.hits.recv()).tdata)
        if beat[3] != CANDIDATE:
            ended.append(beat)
    assert sorted(ended) == sorted(expected)
    assert ended != expected, "rays should have overtaken each other"
    assert bench.shuffler.overtakes > 50
    assert await bench.host.read_dword(RAYS) == len(expected)
    assert await bench.host.read_dword(FAULTS) == 0
    assert bench.hits.empty()


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def reads_and_writes_share_the_control_port(dut: Any) -> None:
    bench = Bench(dut)
    await bench.connect()
    for value in random.sample(range(1 << 26), 8):
        writing = cocotb.start_soon(bench.host.write_dword(NODE_COUNT, value))
        assert await bench.host.read_dword(IDENTITY) == 0x4B525401
        await writing
        assert (await bench.host.write(NODE_COUNT, b"\x01")).resp == AxiResp.SLVERR
        assert await bench.host.read_dword(NODE_COUNT) == value


if __name__ == "__main__":
    kit = Path(sys.argv[1]).resolve()
    sources = [path for path in kit.glob("*.v") if not path.stem.endswith("_tb")]
    runner = get_runner("icarus")
    runner.build(
        sources=sources, hdl_toplevel="kinray_rtu", build_dir=kit / "build", timescale=("1ns", "1ns")
    )
    results = runner.test(Path(__file__).stem, "kinray_rtu", test_dir=kit, seed=1)
    sys.exit(get_results(results)[1])
