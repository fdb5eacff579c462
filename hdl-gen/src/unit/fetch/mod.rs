//! Where nodes come from: block RAM, or outside memory through a cache.

mod cache;
pub(super) mod reader;
mod scene;

pub(super) use self::scene::{scene_memory, scene_writer};
use super::records::Step;
use crate::Config;
use crate::netlist::{Builder, Ports, Wire};
use crate::node::NODE_BITS;

/// The ports that the engine takes from whatever fetches its nodes.
pub(super) fn replies(config: &Config) -> Vec<(&'static str, u32)> {
    let mut ports = vec![("reply_valid", 1), ("reply", Step::width(config)), ("node", NODE_BITS)];
    if config.has_cache() {
        ports.extend([("pause", 1), ("missed", 1), ("invalidating", 1)]);
    }
    ports
}

/// Instantiates the cache for `engine`, with its AXI4 read channels as ports of `m`. `written` are the
/// outputs of a scene writer, if there is one.
pub(super) fn cached<'m>(
    m: &'m Builder,
    config: &Config,
    engine: &Ports<'m>,
    written: &[(&str, Wire<'m>)],
) -> Ports<'m> {
    let axi = reader::pins(m, config);
    let requests =
        engine.select(&["request_valid", "request_turn", "request", "invalidate", "drained", "base"]);
    let given = [&axi.starting("")[..], &requests, written].concat();
    let cache = m.part("cache", &given, |m, inputs| cache::cache(m, inputs, config));
    cache.export("m_axi_");
    cache
}
