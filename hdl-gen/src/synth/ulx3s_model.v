// The ULX3S for a simulator: the ECP5's clock and pin cells, and an SDRAM that holds its user to the data
// sheet of the MT48LC16M16A2-75. Part of kinray-hdl. SPDX-License-Identifier: MIT OR Apache-2.0

module kinray_ulx3s_model #(parameter MHZ = 60) (
  input wire clk, rst, spi_sck, spi_cs_n, spi_mosi,
  output wire spi_miso, spi_ready
);
  wire sdram_clk, cke, cs_n, ras_n, cas_n, we_n;
  wire [12:0] a;
  wire [1:0] ba, dm;
  wire [15:0] dq;
  kinray_ulx3s board (
    .oscillator(clk), .button(rst), .led(),
    .spi_sck(spi_sck), .spi_cs_n(spi_cs_n), .spi_mosi(spi_mosi), .spi_miso(spi_miso), .spi_ready(spi_ready),
    .sdram_clk(sdram_clk), .sdram_cke(cke), .sdram_cs_n(cs_n), .sdram_ras_n(ras_n), .sdram_cas_n(cas_n),
    .sdram_we_n(we_n), .sdram_a(a), .sdram_ba(ba), .sdram_dm(dm), .sdram_dq(dq)
  );

  localparam SET_MODE = 0, REFRESH = 1, PRECHARGE = 2, ACTIVATE = 3, WRITE = 4, READ = 5, NOTHING = 7;
  reg [15:0] cells [0:(1 << 24) - 1];
  reg [12:0] row [0:3];
  reg [3:0] is_open = 4'hf;
  reg has_mode = 0, is_spoiled = 0;
  reg [1:0] reading = 0;
  reg [15:0] fetched, shown;
  // Times are in clocks since power-up.
  longint now = 0, refreshes = 0, refreshed = 0, started = 0, last_opened = 0;
  longint opened [0:3] = '{default: 0}, closed [0:3] = '{default: 0}, written [0:3] = '{default: 0};
  wire [2:0] command = cs_n || !cke || now < 16 ? NOTHING : {ras_n, cas_n, we_n};
  wire [23:0] place = {row[ba], ba, a[8:0]};
  assign dq = reading[1] ? shown : 16'bz;

  function automatic longint clocks(input integer nanoseconds);
    clocks = (nanoseconds * MHZ + 999) / 1000;
  endfunction

  // After one offence the chip gives only zeros, so that no check can pass.
  task automatic demand(input holds, input string rule);
    if (!holds && !is_spoiled) begin
      $display("SDRAM, clock %0d: %s", now, rule);
      is_spoiled = 1;
    end
  endtask

  // A precharge that comes with a read or a write starts as soon as it may.
  function automatic longint may_close(input [1:0] bank);
    may_close = opened[bank] + clocks(44) > written[bank] + clocks(15) ? opened[bank] + clocks(44)
                                                                       : written[bank] + clocks(15);
  endfunction

  always @(posedge sdram_clk) begin
    now <= now + 1;
    reading <= {reading[0], command == READ};
    fetched <= is_spoiled ? 16'd0 : cells[place];
    shown <= fetched;
    if (command != NOTHING) demand(now >= 100 * MHZ && now >= refreshed + clocks(66), "a command too soon");
    if (has_mode) demand((now - started) * 8192 <= (refreshes + 8) * 64000 * MHZ, "too few refreshes");
    case (command)
      SET_MODE, REFRESH: begin
        for (int bank = 0; bank < 4; bank++) demand(!is_open[bank] && now >= closed[bank] + clocks(20), "tRP");
        if (command == SET_MODE) begin
          demand(refreshes >= 2 && a == 13'h20 && ba == 0, "the mode is not CAS 2, single words, after two refreshes");
          {has_mode, started, refreshes} = {1'b1, now, 64'd0};
        end else {refreshes, refreshed} = {refreshes + 64'd1, now};
      end
      PRECHARGE: for (int bank = 0; bank < 4; bank++) if (is_open[bank] && (a[10] || ba == bank)) begin
        demand(now >= may_close(bank), "tRAS or tWR");
        {is_open[bank], closed[bank]} = {1'b0, now};
      end
      ACTIVATE: begin
        demand(has_mode && !is_open[ba] && now >= closed[ba] + clocks(20), "tRP");
        demand(now >= last_opened + clocks(15), "tRRD");
        {is_open[ba], row[ba], opened[ba], last_opened} = {1'b1, a, now, now};
      end
      WRITE, READ: begin
        demand(is_open[ba] && now >= opened[ba] + clocks(20), "tRCD");
        if (command == WRITE) begin
          demand(reading == 0, "a write while the chip drives the data");
          if (!dm[0]) cells[place][7:0] <= dq[7:0];
          if (!dm[1]) cells[place][15:8] <= dq[15:8];
          written[ba] = now;
        end
        if (a[10]) {is_open[ba], closed[ba]} = {1'b0, may_close(ba) > now ? may_close(ba) : now + 64'd1};
      end
      default: ;
    endcase
  end
endmodule

// The model's clock is the unit's. The late one is half a period late, which leaves the same edges in the same order.
module EHXPLLL #(parameter CLKI_DIV = 1, CLKFB_DIV = 1, CLKOP_DIV = 1, CLKOP_CPHASE = 0, CLKOS_DIV = 1,
                 CLKOS_CPHASE = 0, CLKOS_FPHASE = 0, CLKOP_ENABLE = "", CLKOS_ENABLE = "", FEEDBK_PATH = "") (
  input CLKI, CLKFB, RST, STDBY, ENCLKOP, PLLWAKESYNC, PHASESEL0, PHASESEL1, PHASEDIR, PHASESTEP, PHASELOADREG,
  output CLKOP, CLKOS, LOCK
);
  assign CLKOP = CLKI, CLKOS = ~CLKI, LOCK = 1'b1;
endmodule

module ODDRX1F (input SCLK, RST, D0, D1, output Q);
  assign Q = SCLK ? D0 : D1;
endmodule

module OFS1P3BX (input SCLK, PD, SP, D, output reg Q = 1'b1);
  always @(posedge SCLK) Q <= D;
endmodule

module IFS1P3BX (input SCLK, PD, SP, D, output reg Q = 1'b1);
  always @(posedge SCLK) Q <= D;
endmodule

module TRELLIS_IO #(parameter DIR = "") (inout B, input I, T, output O);
  assign B = T ? 1'bz : I;
  assign O = B;
endmodule
