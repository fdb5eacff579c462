// The ULX3S board around the unit: its clock from the 25 MHz oscillator, its reset, an LED and,
// if SDRAM_ID_BITS is defined, the SDRAM that holds its scene.
//
// Part of kinray-hdl. SPDX-License-Identifier: MIT OR Apache-2.0

`default_nettype none

module kinray_ulx3s #(
  parameter MHZ = 60  // a multiple of 5, from 10 up
) (
`ifdef SDRAM_ID_BITS
  output wire sdram_clk, sdram_cke, sdram_cs_n, sdram_ras_n, sdram_cas_n, sdram_we_n,
  output wire [12:0] sdram_a,
  output wire [1:0] sdram_ba, sdram_dm,
  inout  wire [15:0] sdram_dq,
`endif
  input  wire oscillator,
  input  wire button,
  input  wire spi_sck,
  input  wire spi_cs_n,
  input  wire spi_mosi,
  output wire spi_miso,
  output wire spi_ready,
  output wire led
);
  // The PLL compares at 5 MHz, and its oscillator runs near 600. Its second clock is a quarter period late.
  localparam DIVIDER = 600 / MHZ;
  wire clk, late_clk, locked;
  // The charge pump and the loop filter are set as ecppll sets them. Left out, they would be zero.
  (* ICP_CURRENT="12" *) (* LPF_RESISTOR="8" *) (* MFG_ENABLE_FILTEROPAMP="1" *) (* MFG_GMCREF_SEL="2" *)
  EHXPLLL #(
    .CLKI_DIV(5), .CLKFB_DIV(MHZ / 5), .CLKOP_DIV(DIVIDER), .CLKOP_CPHASE(DIVIDER - 1),
    .CLKOS_DIV(DIVIDER), .CLKOS_CPHASE(DIVIDER - 1 + DIVIDER / 4), .CLKOS_FPHASE(2 * DIVIDER % 8),
    .CLKOP_ENABLE("ENABLED"), .CLKOS_ENABLE("ENABLED"), .FEEDBK_PATH("CLKOP")
  ) pll (
    .CLKI(oscillator), .CLKFB(clk), .CLKOP(clk), .CLKOS(late_clk), .LOCK(locked),
    .RST(1'b0), .STDBY(1'b0), .ENCLKOP(1'b0), .PLLWAKESYNC(1'b0),
    .PHASESEL0(1'b0), .PHASESEL1(1'b0), .PHASEDIR(1'b1), .PHASESTEP(1'b1), .PHASELOADREG(1'b1)
  );

  // In reset from power-up until the clock is steady, and while the button is down.
  reg [2:0] resetting = 3'b111;
  always @(posedge clk) resetting <= {resetting[1:0], button | ~locked};
  wire is_running;
  assign led = is_running;

`ifdef SDRAM_ID_BITS
  wire [`SDRAM_ID_BITS-1:0] awid, bid, arid, rid;
  wire [31:0] awaddr, wdata, araddr, rdata;
  wire [7:0] awlen, arlen;
  wire [3:0] wstrb;
  wire [2:0] awsize, arsize;
  wire [1:0] awburst, bresp, arburst, rresp;
  wire awvalid, awready, wlast, wvalid, wready, bvalid, bready, arvalid, arready, rlast, rvalid, rready;

  // The unit stays in reset until the chip has started up.
  kinray_sdram sdram (
    .awid(awid), .awaddr(awaddr), .awlen(awlen), .awsize(awsize),
    .awburst(awburst), .awvalid(awvalid), .awready(awready),
    .wdata(wdata), .wstrb(wstrb), .wlast(wlast), .wvalid(wvalid),
    .wready(wready), .bid(bid), .bresp(bresp), .bvalid(bvalid),
    .bready(bready), .arid(arid), .araddr(araddr), .arlen(arlen),
    .arsize(arsize), .arburst(arburst), .arvalid(arvalid), .arready(arready),
    .rid(rid), .rdata(rdata), .rresp(rresp), .rlast(rlast),
    .rvalid(rvalid), .rready(rready),
    .sdram_cke(sdram_cke), .sdram_cs_n(sdram_cs_n), .sdram_ras_n(sdram_ras_n), .sdram_cas_n(sdram_cas_n),
    .sdram_we_n(sdram_we_n), .sdram_a(sdram_a), .sdram_ba(sdram_ba), .sdram_dm(sdram_dm), .sdram_dq(sdram_dq),
    .sys_clk(clk), .sys_rst(resetting[2]), .is_ready(is_running)
  );
  ODDRX1F sdram_clock (.SCLK(late_clk), .RST(1'b0), .D0(1'b1), .D1(1'b0), .Q(sdram_clk));
`else
  assign is_running = ~resetting[2];
`endif

  // The unit stays a module of the netlist, which can then be simulated with no PLL.
  reg rst = 1'b1;
  always @(posedge clk) rst <= ~is_running;
  wire miso;
  (* keep_hierarchy *)
  kinray_rtu_spi unit (
`ifdef SDRAM_ID_BITS
    .m_axi_awid(awid), .m_axi_awaddr(awaddr), .m_axi_awlen(awlen), .m_axi_awsize(awsize),
    .m_axi_awburst(awburst), .m_axi_awvalid(awvalid), .m_axi_awready(awready),
    .m_axi_wdata(wdata), .m_axi_wstrb(wstrb), .m_axi_wlast(wlast), .m_axi_wvalid(wvalid),
    .m_axi_wready(wready), .m_axi_bid(bid), .m_axi_bresp(bresp), .m_axi_bvalid(bvalid),
    .m_axi_bready(bready), .m_axi_arid(arid), .m_axi_araddr(araddr), .m_axi_arlen(arlen),
    .m_axi_arsize(arsize), .m_axi_arburst(arburst), .m_axi_arvalid(arvalid), .m_axi_arready(arready),
    .m_axi_rid(rid), .m_axi_rdata(rdata), .m_axi_rresp(rresp), .m_axi_rlast(rlast),
    .m_axi_rvalid(rvalid), .m_axi_rready(rready),
`endif
    .clk(clk), .rst(rst),
    .spi_sck(spi_sck), .spi_cs_n(spi_cs_n), .spi_mosi(spi_mosi), .spi_miso(miso), .spi_ready(spi_ready)
  );
  assign spi_miso = spi_cs_n ? 1'bz : miso;
endmodule

`default_nettype wire
