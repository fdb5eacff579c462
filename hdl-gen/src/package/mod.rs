//! A unit with all that takes it into a system: drivers, a LiteX core, a Vivado script and timing constraints.

mod header;

use crate::netlist::PREFIX;
use crate::{Config, Design, Error, Interface, Result, SCK_MHZ};

/// The C driver is the same for every unit behind AXI, so its names take no prefix.
const DRIVER: [(&str, &str); 4] = [
    ("kinray_rtu.h", include_str!("kinray_rtu.h")),
    ("kinray_rtu.c", include_str!("kinray_rtu.c")),
    ("kinray_rtu_uio.h", include_str!("kinray_rtu_uio.h")),
    ("kinray_rtu_uio.c", include_str!("kinray_rtu_uio.c")),
];

/// What [`package`] makes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Package {
    /// The name of the top module.
    pub top: String,
    /// Each file, as (name, text).
    pub files: Vec<(String, String)>,
}

/// A unit's sources and what goes with them. With a `prefix` in place of `kinray` in the names of its modules, it
/// can be in one design with a unit of another configuration.
pub fn package(config: &Config, prefix: Option<&str>) -> Result<Package> {
    let prefix = prefix.unwrap_or(PREFIX);
    let is_name = prefix.starts_with(|first: char| first.is_ascii_alphabetic())
        && prefix.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if !is_name || prefix.len() > 64 {
        let rule = "a letter and then up to 63 letters, digits or underscores";
        return Err(Error::Config(format!("the prefix must be {rule}, not {prefix:?}")));
    }
    let design = config.unit()?.prefixed(prefix);
    let top = design.top().to_owned();
    let mut files = design.files();
    files.push(("kinray_rtu_regs.h".to_owned(), header::registers()));
    let templates: &[(&str, &str)] = match config.interface {
        Interface::Axi => {
            files.extend(DRIVER.map(|(name, text)| (name.to_owned(), text.to_owned())));
            &[
                ("_litex.py", include_str!("litex_core.py")),
                ("_vivado.tcl", include_str!("vivado.tcl")),
                (".xdc", include_str!("axi.sdc")),
                (".sdc", include_str!("axi.sdc")),
            ]
        }
        Interface::Spi => &[(".xdc", include_str!("spi.xdc")), (".sdc", include_str!("spi.sdc"))],
    };
    files.extend(templates.iter().map(|(ending, text)| (format!("{top}{ending}"), fill(text, &design))));
    Ok(Package { top, files })
}

/// A template with the design's names in it.
fn fill(template: &str, design: &Design) -> String {
    let sources = Vec::from_iter(design.verilog().into_iter().map(|(name, _)| name));
    let ports = design
        .ports()
        .iter()
        .map(|port| format!("{} {} {}", if port.is_output { "o" } else { "i" }, port.name, port.width));
    template
        .replace("@TOP@", design.top())
        .replace("@SOURCES@", &sources.join("\n"))
        .replace("@PORTS@", &Vec::from_iter(ports).join("\n"))
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@SCK_NS@", &format!("{:.1}", 1000.0 / f64::from(SCK_MHZ)))
}
