//! Holds the node pipeline against `kinray_core`'s node test, bit for bit.

mod cases;

use std::collections::VecDeque;
use std::path::Path;

use kinray_core::ray::{Facets, Fixed, FixedRay, Float, FloatRay, Key, Node, NodeView, Span, Transform};
use zerocopy::IntoBytes;

use self::cases::{Case, Cases};
use crate::node::KEY_BITS;
use crate::random::Random;
use crate::sim::{Bits, Model, hex};
use crate::tools::{self, Tool};
use crate::{Config, Design, Error, Number, Result};

const INPUTS: [&str; 5] = ["node", "ray", "origin", "direction", "span"];
const OUTPUTS: [&str; 6] = ["malformed", "met", "keys", "order", "entered", "entered_ray"];

/// A stream of nodes of mixed kinds to send through a node pipeline.
#[derive(Clone, Debug)]
pub struct Check {
    config: Config,
    design: Design,
    nodes: u64,
    seed: u64,
}

/// What a [`Check`] found.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The nodes that came out.
    pub nodes: u64,
    /// The clocks from the first node in to the last result out.
    pub cycles: u64,
    /// The nodes whose result differs from software's.
    pub mismatches: u64,
    /// The clocks that a node spends in the pipeline.
    pub latency: u32,
    /// The boxes that rays met.
    pub boxes_met: u64,
    /// The leaves in which a ray hit a triangle.
    pub leaves_hit: u64,
    /// The instances that rays entered.
    pub instances_entered: u64,
    /// The first node that differs, and both results.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_mismatch: Option<String>,
}

/// What a node test gives, less all that has no meaning.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Outcome {
    Malformed,
    /// The places that are met and their keys, nearest first. A leaf tells only of the nearest.
    Met(Vec<(u32, Key)>),
    Entered(Option<Vec<u8>>),
}

struct Trial {
    node: Node,
    /// In the order of [`INPUTS`].
    inputs: [Vec<u8>; INPUTS.len()],
    /// The size of a ray on a grid.
    ray_bytes: usize,
    expected: Outcome,
    /// For a leaf that is hit, where.
    facet: Option<Vec<u8>>,
}

/// A number format of `kinray_core`, and how its rays lie on the wires.
trait Reference: Facets {
    /// How far away a ray may start, as a power of two of cells.
    const REACH: i32;
    fn pack(ray: &Self::Ray) -> Bits;
}

impl Reference for Float {
    const REACH: i32 = 40;

    fn pack(ray: &FloatRay) -> Bits {
        let vectors = [ray.origin, ray.entry_origin, ray.exit_origin, ray.inverse];
        Bits::default().floats(vectors.concat()).floats(ray.shear).push(2, [ray.major.into()])
    }
}

impl Reference for Fixed {
    const REACH: i32 = 36;

    fn pack(ray: &FixedRay) -> Bits {
        let head = Bits::default().push(2, [ray.major.into()]).push(1, ray.mirrored.map(u32::from));
        let lines = ray.lines.iter().fold(head, |bits, line| {
            bits.push(17, [line.start as u32, line.slope, line.run]).push(5, [line.shift])
        });
        lines.push(32, [ray.origin as u32]).push(18, [ray.pace]).push(8, [ray.exponent.into()])
    }
}

fn outcome<F: Reference>(format: F, case: &Case, local: &F::Ray, span: Span) -> Outcome {
    match case.node.view() {
        _ if !case.node.is_well_formed() => Outcome::Malformed,
        NodeView::Inner(boxes) | NodeView::Procedural(boxes) => {
            let mut met: Vec<_> =
                format.boxes(local, boxes, span).iter().map(|(i, key)| (i as u32, key)).collect();
            met.sort_by_key(|&(_, key)| key);
            Outcome::Met(met)
        }
        NodeView::Triangles(leaf) => Outcome::Met(
            format.triangles(local, leaf, span).iter().map(|hit| (2 * hit.lane, hit.distance)).collect(),
        ),
        NodeView::Instance(instance) => {
            Outcome::Entered(format.prepare(&case.ray, instance.to_grid()).map(|ray| F::pack(&ray).bytes))
        }
    }
}

fn trial<F: Reference>(format: F, cases: &mut Cases) -> Trial {
    let (case, local) = loop {
        let case = cases.next();
        // The lanes work on while an instance passes, so give them a ray too.
        let stand_in = matches!(case.node.view(), NodeView::Instance(_)).then(|| cases.next().ray);
        if let Some(local) = format.prepare(&stand_in.unwrap_or(case.ray), &Transform::IDENTITY) {
            break (case, local);
        }
    };
    let mut span = Span { near: 0, entry: 0, limit: format.key(f32::MAX) };
    if let Outcome::Met(met) = outcome(format, &case, &local, span)
        && !met.is_empty()
    {
        let random = &mut cases.random;
        let (_, key) = met[random.below(met.len() as u32) as usize];
        let mut close_to_key = |otherwise: Key| match random.below(18) {
            shift @ 0..3 => (key + shift as Key - 1).max(0),
            3 => (key + (random.bits() as Key >> 8)).max(0),
            _ => otherwise,
        };
        span.near = close_to_key(0);
        span.entry = close_to_key(0).max(span.near);
        span.limit = close_to_key(span.limit);
    }
    let ray = F::pack(&local).bytes;
    let ray_bytes = ray.len();
    let inputs = [
        case.node.as_bytes().to_vec(),
        ray,
        case.ray.origin().as_bytes().to_vec(),
        case.ray.direction().as_bytes().to_vec(),
        Bits::default().push(KEY_BITS, [span.near, span.entry, span.limit].map(|key| key as u32)).bytes,
    ];
    let expected = outcome(format, &case, &local, span);
    let facet = match (case.node.view(), &expected) {
        (NodeView::Triangles(leaf), Outcome::Met(hits)) => {
            hits.first().and_then(|&(place, _)| format.facet(&local, leaf, place as usize / 2))
        }
        _ => None,
    };
    let facet = facet.map(|facet| {
        Bits::default()
            .push(KEY_BITS, [facet.u, facet.v].map(f32::to_bits))
            .push(1, [facet.is_front.into()])
            .bytes
    });
    Trial { node: case.node, inputs, ray_bytes, expected, facet }
}

impl Report {
    fn judge(&mut self, trial: &Trial, outputs: [&[u8]; OUTPUTS.len()], facet: Option<&[u8]>) {
        let [malformed, met, keys, order, entered, ray] = outputs;
        let met = Bits::field(met, 8, 0);
        let is_high = |port: &[u8]| port.iter().any(|&byte| byte != 0);
        let places = (0..met.count_ones() as usize).map(|rank| Bits::field(order, 3, rank));
        let hits = places.map(|place| (place, Bits::field(keys, KEY_BITS, place as usize) as Key));
        let found = match trial.node.view() {
            _ if is_high(malformed) => Outcome::Malformed,
            NodeView::Instance(_) if met == 0 => {
                Outcome::Entered(is_high(entered).then(|| ray[..trial.ray_bytes].to_vec()))
            }
            NodeView::Triangles(_) => Outcome::Met(hits.take(1).collect()),
            _ => Outcome::Met(hits.filter(|(place, _)| met >> place & 1 != 0).collect()),
        };
        match (&found, trial.node.view()) {
            (Outcome::Met(hits), NodeView::Triangles(_)) => self.leaves_hit += hits.len() as u64,
            (Outcome::Met(hits), _) => self.boxes_met += hits.len() as u64,
            (Outcome::Entered(Some(_)), _) => self.instances_entered += 1,
            _ => {}
        }
        let (facet, wanted) = facet.zip(trial.facet.as_deref()).unzip();
        let found = (found, facet);
        let expected = (trial.expected.clone(), wanted);
        if found != expected {
            self.mismatches += 1;
            let index = self.nodes;
            let kind = trial.node.kind();
            let describe =
                || format!("node {index} ({kind:?}): software gives {expected:x?}, hardware {found:x?}");
            self.first_mismatch.get_or_insert_with(describe);
        }
        self.nodes += 1;
    }
}

impl Check {
    /// A check of `nodes` nodes on the pipeline of `config`.
    pub fn new(config: &Config, nodes: u64) -> Result<Self> {
        Ok(Self { config: config.clone(), design: config.node_pipeline()?, nodes, seed: 0 })
    }

    /// Chooses another stream.
    #[must_use]
    pub fn seeded(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The pipeline under test, for planting a fault in.
    pub fn design_mut(&mut self) -> &mut Design {
        &mut self.design
    }

    fn trials(&self) -> Box<dyn Iterator<Item = Trial>> {
        fn stream<F: Reference + 'static>(format: F, check: &Check) -> Box<dyn Iterator<Item = Trial>> {
            let mut cases = Cases { random: Random(check.seed), spare_bits: 0, reach: F::REACH };
            Box::new((0..check.nodes).map(move |_| trial(format, &mut cases)))
        }
        match self.config.number {
            Number::Float => stream(Float, self),
            Number::Fixed => stream(Fixed, self),
        }
    }

    /// Runs it in Verilator, with a VCD file of every clock if `waveform` names one.
    pub fn in_verilator(&self, waveform: Option<&Path>) -> Result<Report> {
        self.in_verilator_with(waveform, &mut |_| ())
    }

    /// As [`Self::in_verilator`], and now and then tells `progress` how many nodes are done.
    pub fn in_verilator_with(
        &self,
        waveform: Option<&Path>,
        progress: &mut dyn FnMut(u64),
    ) -> Result<Report> {
        let mut model = Model::new(self.design.sources(), waveform)?;
        let inputs = INPUTS.map(|name| model.pin(name));
        let outputs = OUTPUTS.map(|name| model.pin(name));
        let facet = model.find("facet");
        let valid = model.pin("valid");
        let done = model.pin("done");
        let mut report = Report { latency: self.design.latency(), ..Report::default() };
        let mut trials = self.trials();
        let mut in_flight = VecDeque::new();
        let beats = u64::from(self.config.beats());
        while report.nodes < self.nodes {
            let next = if report.cycles.is_multiple_of(beats) { trials.next() } else { None };
            model.set(valid, next.is_some());
            if let Some(trial) = next {
                inputs.iter().zip(&trial.inputs).for_each(|(&pin, bytes)| model.write(pin, bytes));
                in_flight.push_back(trial);
            }
            model.tick();
            report.cycles += 1;
            if report.cycles.is_multiple_of(4096) {
                progress(report.nodes);
            }
            let is_late = report.cycles > (report.nodes + 1) * beats + u64::from(report.latency);
            match model.is_high(done).then(|| in_flight.pop_front()) {
                Some(Some(trial)) => {
                    report.judge(&trial, outputs.map(|pin| model.read(pin)), facet.map(|pin| model.read(pin)))
                }
                None if !is_late => {}
                _ => {
                    return Err(Error::Simulation(format!(
                        "the pipeline lost count at node {}",
                        report.nodes
                    )));
                }
            }
        }
        Ok(report)
    }

    /// Runs it in Icarus Verilog, which is far slower and shows unknown bits.
    pub fn in_icarus(&self) -> Result<Report> {
        let trials: Vec<_> = self.trials().collect();
        let stimulus = trials
            .iter()
            .map(|trial| trial.inputs.each_ref().map(|bytes| hex(bytes)).join(" ") + "\n")
            .collect();
        let mut files = self.design.verilog();
        files.push(("bench.v".to_owned(), include_str!("bench.v").to_owned()));
        let ray_bits = crate::node::ray_bits(self.config.number);
        let mut arguments =
            vec![format!("-Pbench.RAY={ray_bits}"), format!("-Pbench.BEATS={}", self.config.beats())];
        arguments.extend(self.config.wide_hits.then(|| "-DWIDE_HITS".to_owned()));
        arguments.extend(["-g2005", "-obench.vvp"].map(str::to_owned));
        arguments.extend(files.iter().map(|(name, _)| name.clone()));
        files.push(("stimulus.hex".to_owned(), stimulus));
        let folder = tools::scratch()?;
        tools::write_files(folder.path(), &files)?;
        Tool::IVERILOG.run(folder.path(), arguments)?;
        let log = Tool::VVP.run(folder.path(), ["-n", "bench.vvp"])?;

        let mut report = Report { latency: self.design.latency(), ..Report::default() };
        for (line, trial) in log.lines().filter_map(|line| line.strip_prefix("result ")).zip(&trials) {
            let unreadable = || Error::Simulation(format!("node {} gave unknown bits: {line}", report.nodes));
            let digits =
                |word: &str| word.chars().rev().map(|digit| digit.to_digit(16)).collect::<Option<Vec<_>>>();
            let words = line.split(' ').map(|word| Some(Bits::default().push(4, digits(word)?).bytes));
            let words: Vec<_> = words.collect::<Option<_>>().ok_or_else(unreadable)?;
            // The bench prints its count of clocks after the outputs, and then the facet.
            report.cycles = u64::from(Bits::field(&words[OUTPUTS.len()], 32, 0));
            let facet = self.config.wide_hits.then(|| &words[OUTPUTS.len() + 1][..]);
            report.judge(trial, std::array::from_fn(|port| &words[port][..]), facet);
        }
        if report.nodes < self.nodes {
            return Err(Error::Simulation(format!("the pipeline lost count at node {}", report.nodes)));
        }
        Ok(report)
    }
}
