# Packages the unit in this folder for Vivado's IP integrator:
#   vivado -mode batch -source @TOP@_vivado.tcl [-tclargs PART]
# Then add the folder `ip` to a project's IP repositories. SPDX-License-Identifier: MIT OR Apache-2.0

set top @TOP@
set sources {
@SOURCES@
}
set here [file dirname [file normalize [info script]]]
set part [expr {$argc > 0 ? [lindex $argv 0] : "xc7a200tsbg484-1"}]

create_project -force $top [file join $here project_$top] -part $part
foreach source $sources {
    add_files -norecurse [list [file join $here $source]]
}
# The clock's period counts only while the unit is synthesised by itself.
add_files -norecurse -fileset constrs_1 [list [file join $here $top.xdc]]
set_property USED_IN {synthesis implementation out_of_context} [get_files $top.xdc]
set_property top $top [current_fileset]

# The interfaces are inferred from the names of the ports.
ipx::package_project -root_dir [file join $here ip $top] -vendor kinray -library rtu -taxonomy /UserIP -import_files -force
set core [ipx::current_core]
set_property version [join [lrange [split @VERSION@ .] 0 1] .] $core
set_property display_name "kinray ray tracing unit ($top)" $core
set_property description "Casts rays through a scene of triangles" $core
foreach bus {s_axil s_axis_ray m_axis_hit m_axi m_axi_dma} {
    ipx::associate_bus_interfaces -busif $bus -clock aclk $core
}
ipx::infer_bus_interface irq xilinx.com:signal:interrupt_rtl:1.0 $core
ipx::create_xgui_files $core
ipx::update_checksums $core
ipx::check_integrity $core
ipx::save_core $core
close_project
