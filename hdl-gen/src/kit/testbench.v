// Casts the rays of rays.hex through the scene of scene.hex, and compares each hit with hits.hex.
// Prints PASS or FAIL. Candidates for primitive shapes, which software would finish, are passed over.
// With +vcd, it writes kinray_rtu_tb.vcd. SPDX-License-Identifier: MIT OR Apache-2.0

`default_nettype none

module kinray_rtu_tb;
  `include "kinray_rtu_tb.vh"
  localparam BEATS = 512 / DATA_BITS;
  localparam CANDIDATE = 2;
  localparam PATIENCE = 20000 + 2 * LINES;

  reg [511:0] scene[0:NODES-1];
  reg [383:0] rays[0:RAYS-1];
  reg [HIT_BITS-1:0] hits[0:RAYS-1];

  reg aclk = 0, aresetn = 0;
  always #5 aclk = !aclk;

  // The host writes one register, the number of nodes, and then the rays flow, as one packet. DMA is idle.
  reg writing = 0, started = 0;
  integer sent = 0;
  wire written, responded, ray_ready, hit_valid, hit_last;
  wire ray_valid = started && sent < RAYS;
  wire [HIT_BITS-1:0] hit;

  // The memory serves one burst at a time.
  reg sending = 0;
  reg [ID_BITS-1:0] id;
  reg [511:0] line;
  integer beat;
  wire [ID_BITS-1:0] arid;
  wire [ADDRESS_BITS-1:0] araddr;
  wire arvalid, rready;
  wire last = beat == BEATS - 1;
  wire arready = !sending || (rready && last);

  kinray_rtu unit (
      .aclk(aclk), .aresetn(aresetn),
      .s_axil_awaddr(NODE_COUNT), .s_axil_awvalid(writing), .s_axil_awready(written),
      .s_axil_wdata(NODES), .s_axil_wstrb(4'hf), .s_axil_wvalid(writing), .s_axil_wready(),
      .s_axil_bresp(), .s_axil_bvalid(responded), .s_axil_bready(1'b1),
      .s_axil_araddr(18'd0), .s_axil_arvalid(1'b0), .s_axil_arready(),
      .s_axil_rdata(), .s_axil_rresp(), .s_axil_rvalid(), .s_axil_rready(1'b1),
      .s_axis_ray_tdata(rays[sent % RAYS]), .s_axis_ray_tvalid(ray_valid), .s_axis_ray_tready(ray_ready),
      .s_axis_ray_tlast(sent == RAYS - 1), .m_axis_hit_tlast(hit_last), .irq(),
      .m_axi_dma_arready(1'b0), .m_axi_dma_rid(1'b0), .m_axi_dma_rdata({DMA_BITS{1'b0}}), .m_axi_dma_rresp(2'd0),
      .m_axi_dma_rlast(1'b0), .m_axi_dma_rvalid(1'b0), .m_axi_dma_awready(1'b0), .m_axi_dma_wready(1'b0),
      .m_axi_dma_bid(1'b0), .m_axi_dma_bresp(2'd0), .m_axi_dma_bvalid(1'b0),
      .m_axis_hit_tdata(hit), .m_axis_hit_tvalid(hit_valid), .m_axis_hit_tready(1'b1),
      .m_axi_arid(arid), .m_axi_araddr(araddr), .m_axi_arvalid(arvalid), .m_axi_arready(arready),
      .m_axi_arlen(), .m_axi_arsize(), .m_axi_arburst(), .m_axi_arlock(), .m_axi_arcache(), .m_axi_arprot(),
      .m_axi_rid(id), .m_axi_rdata(line[DATA_BITS-1:0]), .m_axi_rresp(2'd0), .m_axi_rlast(last),
      .m_axi_rvalid(sending), .m_axi_rready(rready));

  always @(posedge aclk) begin
    aresetn <= 1;
    if (!aresetn) writing <= 1;
    else begin
      if (written) writing <= 0;
      if (responded) started <= 1;
      if (ray_valid && ray_ready) sent <= sent + 1;
      if (arready) begin
        sending <= arvalid;
        id <= arid;
        line <= scene[araddr / 64];
        beat <= 0;
      end else if (rready) begin
        line <= line >> DATA_BITS;
        beat <= beat + 1;
      end
    end
  end

  integer ended = 0, wrong = 0, silence = 0;
  always @(posedge aclk) if (aresetn) begin
    silence = silence + 1;
    if (hit_valid !== 1'b0 && hit[31:24] !== CANDIDATE) begin
      if (hit !== hits[hit[23:0]] || hit_last !== (ended == RAYS - 1)) begin
        $display("ray %0d: got %h, expected %h", hit[23:0], hit, hits[hit[23:0]]);
        wrong = wrong + 1;
      end
      // A second answer for this ray would not match.
      hits[hit[23:0]] = {HIT_BITS{1'b1}};
      ended = ended + 1;
      silence = 0;
    end
    if (ended == RAYS && wrong == 0) begin
      $display("PASS: %0d rays", RAYS);
      $finish;
    end else if (ended == RAYS || silence > PATIENCE) begin
      $fatal(1, "FAIL: %0d of %0d rays ended, %0d wrongly", ended, RAYS, wrong);
    end
  end

  initial begin
    $readmemh("scene.hex", scene);
    $readmemh("rays.hex", rays);
    $readmemh("hits.hex", hits);
    if ($test$plusargs("vcd")) begin
      $dumpfile("kinray_rtu_tb.vcd");
      $dumpvars(0, kinray_rtu_tb);
    end
  end
endmodule

`default_nettype wire
