//! The static library for C firmware.

use std::fs;

use anyhow::Result;

use crate::Cpu;
use crate::cargo::Cache;
use crate::sources::{self, firmware, update};

/// Builds `libkinray.a` with only these features of the engine, and gives it with `kinray.h`.
pub fn c_library(cpu: Cpu, features: u32) -> Result<(Vec<u8>, String)> {
    let cache = Cache::open()?;
    let project = cache.project("c");
    update(&project.join("Cargo.toml"), sources::manifest("../c/manifest.toml", Cache::CRATES)?)?;
    for name in ["lib.rs", "dynamics.rs", "world.rs"] {
        update(&project.join("src").join(name), firmware(&format!("../c/{name}"))?)?;
    }
    update(&project.join("src/linked.rs"), format!("pub(crate) const FEATURES: u32 = {features:#x};\n"))?;
    // With the flags of `kinray chip`, the two share their compiled dependencies.
    let built = cache.build(&project, cpu.target(), "", &[cpu.code_flags(), cpu.link_flags()].concat())?;
    Ok((fs::read(built.join("libkinray.a"))?, firmware("../c/kinray.h")?))
}
