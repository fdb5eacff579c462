//! A netlist builder and the Verilog ray tracing unit of kinray.
