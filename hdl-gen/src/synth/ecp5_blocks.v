// The ECP5's multiplier and block RAM, for which Yosys has no models, in the modes that it maps to:
// no optional registers, no byte lanes written apart from their address bits, no read of a word being written.
//
// Part of kinray-hdl. SPDX-License-Identifier: MIT OR Apache-2.0

`define LOW14(x) x``13, x``12, x``11, x``10, x``9, x``8, x``7, x``6, x``5, x``4, x``3, x``2, x``1, x``0
`define LOW18(x) x``17, x``16, x``15, x``14, `LOW14(x)
`define HIGH18(x) x``35, x``34, x``33, x``32, x``31, x``30, x``29, x``28, x``27, \
                  x``26, x``25, x``24, x``23, x``22, x``21, x``20, x``19, x``18

module MULT18X18D (input `LOW18(A), `LOW18(B), `LOW18(C), SIGNEDA, SIGNEDB, SOURCEA, SOURCEB,
                   output `HIGH18(P), `LOW18(P));
  assign {`HIGH18(P), `LOW18(P)} = {{18{SIGNEDA & A17}}, `LOW18(A)} * {{18{SIGNEDB & B17}}, `LOW18(B)};
endmodule

module DP16KD #(parameter DATA_WIDTH_A = 18, DATA_WIDTH_B = 18) (
  input `LOW18(DIA), `LOW14(ADA), CEA, OCEA, CLKA, WEA, RSTA, CSA2, CSA1, CSA0,
  input `LOW18(DIB), `LOW14(ADB), CEB, OCEB, CLKB, WEB, RSTB, CSB2, CSB1, CSB0,
  output `LOW18(DOA), `LOW18(DOB)
);
  reg [8:0] bytes [0:2047];
  reg [35:0] read_a, read_b;

  // A port of 9 bits or more takes whole bytes, and a narrower one a part of a byte's low eight bits.
  function automatic [35:0] word(input integer width, input [13:0] address);
    case (width)
      36: word = {bytes[{address[13:5], 2'd3}], bytes[{address[13:5], 2'd2}],
                  bytes[{address[13:5], 2'd1}], bytes[{address[13:5], 2'd0}]};
      18: word = {bytes[{address[13:4], 1'd1}], bytes[{address[13:4], 1'd0}]};
      9: word = bytes[address[13:3]];
      default: word = bytes[address[13:3]] >> (address[2:0] & -width);
    endcase
  endfunction

  // With several bytes, the address's lowest bits enable them.
  task automatic store(input integer width, input [13:0] address, input [35:0] data);
    integer index;
    if (width > 9) begin
      for (index = 0; index < width / 9; index = index + 1)
        if (address[index]) bytes[(address[13:3] & -(width / 9)) + index] = data[9 * index +: 9];
    end else if (width == 9) bytes[address[13:3]] = data[8:0];
    else for (index = 0; index < width; index = index + 1)
      bytes[address[13:3]][(address[2:0] & -width) + index] = data[index];
  endtask

  // The unit has one clock, and an unused port has none.
  always @(posedge (CLKA | CLKB)) begin
    if (CEA) read_a <= RSTA ? 36'd0 : word(DATA_WIDTH_A, {`LOW14(ADA)});
    if (CEB) read_b <= RSTB ? 36'd0 : word(DATA_WIDTH_B, {`LOW14(ADB)});
    if (CEA & WEA) store(DATA_WIDTH_A, {`LOW14(ADA)}, {`LOW18(DIB), `LOW18(DIA)});
    if (CEB & WEB) store(DATA_WIDTH_B, {`LOW14(ADB)}, {18'd0, `LOW18(DIB)});
  end
  assign {`LOW18(DOB), `LOW18(DOA)} = DATA_WIDTH_B == 36 ? read_b : {read_b[17:0], read_a[17:0]};
endmodule
