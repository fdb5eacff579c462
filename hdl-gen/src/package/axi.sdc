# Timing of @TOP@ by itself. It has one clock, and no false or multicycle path, so inside a larger design
# that design's own clock is all that it needs. SPDX-License-Identifier: MIT OR Apache-2.0

create_clock -name aclk -period 10.0 [get_ports aclk]
