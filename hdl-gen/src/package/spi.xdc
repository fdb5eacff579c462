# Timing of @TOP@ as the top of a design, for Vivado. In a larger one, put in its names for the ports and for
# `clk`, and its own figures for the host. SPDX-License-Identifier: MIT OR Apache-2.0

create_clock -name clk -period 16.6 [get_ports clk]
create_clock -name sck -period @SCK_NS@ [get_ports spi_sck]

# The host changes MOSI after SCK falls, and reads MISO a whole period after the edge that changes it.
set_input_delay -clock sck -clock_fall -max 5.0 [get_ports spi_mosi]
set_input_delay -clock sck -clock_fall -min 0.0 [get_ports spi_mosi]
set_output_delay -clock sck -max 8.0 [get_ports spi_miso]
set_output_delay -clock sck -min -2.0 [get_ports spi_miso]
# Chip select is a reset that changes only while SCK stands still.
set_false_path -from [get_ports spi_cs_n]
set_false_path -to [get_ports spi_ready]

# Between the clocks, a word stands for a whole period of `clk` before the bit that tells of it changes. So no such path
# may take longer than that. Do not declare the clocks asynchronous, which would lift this limit.
set_max_delay -datapath_only -from [get_clocks sck] -to [get_clocks clk] 10.0
set_max_delay -datapath_only -from [get_clocks clk] -to [get_clocks sck] 10.0
set_property ASYNC_REG TRUE [get_cells -hierarchical -filter {NAME =~ *u_crossing/*_meta_reg || NAME =~ *u_crossing/*_sync_reg}]
