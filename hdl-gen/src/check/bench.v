// Feeds stimulus.hex to the node pipeline, and prints each result with the clocks so far.

`default_nettype none

module bench;
  parameter RAY = 450;
  parameter BEATS = 1;

  reg clk = 0, rst = 1, valid = 0;
  reg [511:0] node;
  reg [RAY-1:0] ray;
  reg [95:0] origin, direction;
  reg [92:0] span;
  wire done, malformed, entered;
  wire [7:0] met;
  wire [247:0] keys;
  wire [23:0] order;
  wire [RAY-1:0] entered_ray;
  tri0 [62:0] facet;

  kinray_node_pipeline pipeline (
`ifdef WIDE_HITS
      .facet(facet),
`endif
      .clk(clk), .rst(rst), .valid(valid), .node(node), .ray(ray), .origin(origin), .direction(direction),
      .span(span), .done(done), .malformed(malformed), .met(met), .keys(keys), .order(order),
      .entered(entered), .entered_ray(entered_ray));

  integer file, clocks = -1;

  task tick;
    begin
      #1 clk = 1;
      #1 clk = 0;
      clocks = clocks + 1;
      if (done !== 1'b0)
        $display("result %h %h %h %h %h %h %h %h", malformed, met, keys, order, entered, entered_ray, clocks, facet);
    end
  endtask

  initial begin
    file = $fopen("stimulus.hex", "r");
    tick;
    rst = 0;
    while ($fscanf(file, "%h %h %h %h %h", node, ray, origin, direction, span) == 5) begin
      valid = 1;
      tick;
      valid = 0;
      repeat (BEATS - 1) tick;
    end
    repeat (200) tick;
    $finish;
  end
endmodule
