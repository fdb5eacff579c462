//! The flags that choose a unit, which `kinray rtu` and `kinray cast` share.

use kinray_hdl::{Config, Number, Part};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum NumberFlag {
    /// IEEE 754 binary32
    F32,
    /// Integers, sized for 18×18 multipliers
    Fixed,
}

impl From<NumberFlag> for Number {
    fn from(flag: NumberFlag) -> Self {
        match flag {
            NumberFlag::F32 => Self::Float,
            NumberFlag::Fixed => Self::Fixed,
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum PartFlag {
    #[value(name = "artix7-200t")]
    Artix,
    #[value(name = "zynq-7020")]
    Zynq,
    #[value(name = "ecp5-85f")]
    LargeEcp5,
    #[value(name = "ecp5-25f")]
    SmallEcp5,
}

impl From<PartFlag> for Part {
    fn from(flag: PartFlag) -> Self {
        match flag {
            PartFlag::Artix => Self::Artix7_200T,
            PartFlag::Zynq => Self::Zynq7020,
            PartFlag::LargeEcp5 => Self::Ecp5_85F,
            PartFlag::SmallEcp5 => Self::Ecp5_25F,
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "The RTU's sizes")]
pub(crate) struct Sizes {
    /// 1, 2 or 4; a node takes 4/N clocks
    #[arg(long, value_name = "N", default_value_t = 4)]
    pub(crate) lanes: u32,
    /// Rays in flight [default: 32 a lane; 16 on an ECP5-25F]
    #[arg(long, value_name = "N")]
    rays_in_flight: Option<u32>,
    /// Entries of each ray's stack, one a level [default: 24, which any tree fits; fewer on an ECP5]
    #[arg(long, value_name = "N")]
    stack: Option<u32>,
    /// Nodes in block RAM, as a cache or as the whole scene [default: 2048; 512 on an ECP5-25F]
    #[arg(long, value_name = "N")]
    cache: Option<u32>,
    /// The most directions in a scan [default: 1024; 512 on an ECP5-25F]
    #[arg(long, value_name = "N")]
    scan: Option<u32>,
    /// Width of the AXI master's data, 32 to 512 [default: 512; 64 with one lane; 32 on an ECP5]
    #[arg(long, value_name = "BITS")]
    axi_data: Option<u32>,
    /// Width of its addresses, 32 to 64 [default: 32]
    #[arg(long, value_name = "BITS")]
    axi_address: Option<u32>,
    /// Width of its IDs; a read is outstanding for each [default: 6; 4 with one lane; 3 on an ECP5]
    #[arg(long, value_name = "BITS")]
    axi_id: Option<u32>,
    /// Behind SPI, nodes in outside memory, or 0 for none [default: 0; 524288, the SDRAM, on an ECP5-85F]
    #[arg(long, value_name = "N")]
    memory: Option<u32>,
    /// Whether the unit scores poses [default: true; false on an ECP5-25F]
    #[arg(long, value_name = "BOOL")]
    scoring: Option<bool>,
    /// Give each hit its barycentric coordinates and the side of its face: the columns u, v and front
    #[arg(long)]
    pub(crate) wide_hits: bool,
}

impl Sizes {
    /// `config` with the sizes that were given.
    pub(crate) fn apply(&self, mut config: Config) -> Config {
        let fields = [
            (self.rays_in_flight, &mut config.rays),
            (self.stack, &mut config.stack),
            (self.cache, &mut config.nodes),
            (self.scan, &mut config.scan),
            (self.axi_data, &mut config.axi_data_bits),
            (self.axi_address, &mut config.axi_address_bits),
            (self.axi_id, &mut config.axi_id_bits),
        ];
        for (given, field) in fields {
            *field = given.unwrap_or(*field);
        }
        config.memory = self.memory.or(config.memory).filter(|&nodes| nodes > 0);
        config.scoring = self.scoring.unwrap_or(config.scoring);
        config.wide_hits = self.wide_hits;
        config
    }
}
