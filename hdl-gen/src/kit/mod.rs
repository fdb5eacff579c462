//! What an engineer needs to try the unit in a flow of their own.

use kinray_core::ray::{Goal, Hierarchy, NoShapes, Ray};
use kinray_hal::rtu::map::{self, TAG_BITS, ray_beat};
use serde_json::json;
use zerocopy::IntoBytes;

use crate::sim::hex;
use crate::{Config, Design, Error, Interface, Result};

const BENCH: &str = "kinray_rtu_tb";

/// The files of a kit, as (name, text): the unit behind AXI, a scene's memory image, rays, the hits
/// that software expects of them, a self-checking testbench, and a FuseSoC core file. A ray must hit a triangle.
pub fn kit(config: &Config, scene: &Hierarchy, rays: &[Ray]) -> Result<Vec<(String, String)>> {
    if !(1..=1 << TAG_BITS).contains(&rays.len()) {
        return Err(Error::Config(format!("a kit takes 1 to 2^{TAG_BITS} rays, not {}", rays.len())));
    }
    let design = Config { interface: Interface::Axi, ..config.clone() }.unit()?;
    let expected = |(ray, tag): (&Ray, u32)| {
        let hit = config.number.trace(scene, ray, &NoShapes).hit;
        let words = match hit {
            Some(hit) => [tag | map::HIT << TAG_BITS, hit.distance.to_bits(), hit.id, hit.primitive],
            None => [tag | map::MISS << TAG_BITS, f32::INFINITY.to_bits(), 0, 0],
        };
        let facet = hit.and_then(|hit| config.number.facet(scene, ray, &hit));
        let more =
            facet.map_or([0; 4], |facet| [facet.u.to_bits(), facet.v.to_bits(), facet.is_front.into(), 0]);
        [words, more].as_bytes()[..config.hit_bits() as usize / 8].to_vec()
    };
    if rays.iter().all(|ray| config.number.trace(scene, ray, &NoShapes).hit.is_none()) {
        let cause = "no ray hits a triangle, so the kit would pass without checking a hit: \
            aim the rays at the scene, and tessellate its primitives";
        return Err(Error::Config(cause.into()));
    }
    let line = |bytes: &[u8]| hex(bytes) + "\n";
    let tagged = || rays.iter().zip(0..);
    let parameters = [
        ("[31:0] NODES", scene.flat_nodes().count() as u32),
        ("RAYS", rays.len() as u32),
        ("LINES", config.nodes),
        ("DATA_BITS", config.axi_data_bits),
        ("DMA_BITS", config.dma_bits()),
        ("HIT_BITS", config.hit_bits()),
        ("ADDRESS_BITS", config.axi_address_bits),
        ("ID_BITS", config.axi_id_bits),
        ("[17:0] NODE_COUNT", map::NODE_COUNT),
    ];
    let bench = [
        ("scene.hex", scene.flat_nodes().map(|node| line(node.as_bytes())).collect()),
        ("rays.hex", tagged().map(|(ray, tag)| line(ray_beat(ray, tag, Goal::Closest).as_bytes())).collect()),
        ("hits.hex", tagged().map(|ray| line(&expected(ray))).collect()),
        (
            &format!("{BENCH}.vh"),
            parameters.map(|(name, value)| format!("localparam {name} = {value};\n")).concat(),
        ),
        (&format!("{BENCH}.v"), include_str!("testbench.v").to_owned()),
    ];
    let mut files = design.verilog();
    files.push(design.core_file(true));
    files.extend(bench.map(|(name, text): (&str, String)| (name.to_owned(), text)));
    Ok(files)
}

impl Design {
    /// The Verilog sources and their FuseSoC core file, as (name, text).
    pub fn files(&self) -> Vec<(String, String)> {
        [self.verilog(), vec![self.core_file(false)]].concat()
    }

    /// A core file is YAML, of which JSON is a subset.
    fn core_file(&self, with_bench: bool) -> (String, String) {
        let sources: Vec<_> = self.verilog().into_iter().map(|(name, _)| name).collect();
        let mut core = json!({
            "name": format!("::{}:{}", self.top(), env!("CARGO_PKG_VERSION")),
            "description": "The ray tracing unit of kinray",
            "filesets": {"rtl": {"file_type": "verilogSource-2005", "files": sources}},
            "targets": {"default": {"filesets": ["rtl"], "toplevel": self.top()}},
        });
        if with_bench {
            let data = ["scene.hex", "rays.hex", "hits.hex"].map(|name| json!({name: {"copyto": name}}));
            let bench = json!([{format!("{BENCH}.vh"): {"is_include_file": true}}, format!("{BENCH}.v")]);
            core["filesets"]["bench"] = json!({"file_type": "verilogSource", "files": bench});
            core["filesets"]["data"] = json!({"file_type": "user", "files": data});
            core["targets"]["sim"] = json!({
                "filesets": ["rtl", "bench", "data"],
                "toplevel": BENCH,
                "flow": "sim",
                "flow_options": {"tool": "icarus"},
            });
        }
        (format!("{}.core", self.top()), format!("CAPI=2:\n{core:#}\n"))
    }
}
