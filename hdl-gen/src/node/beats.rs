//! Sharing units over the clocks that a node has to itself.

use crate::netlist::{Builder, Ports, Wire};

/// The clocks that a node takes: one with four lanes, two with two, four with one.
#[derive(Clone, Copy)]
pub(crate) struct Beats<'m> {
    pub(crate) count: u32,
    /// High on a node's first clock, and then low for at least `count - 1`.
    pub(crate) start: Wire<'m>,
}

impl<'m> Beats<'m> {
    /// Gives a module its `valid` input, and paces its delays by it.
    pub(crate) fn new(m: &'m Builder, count: u32) -> Self {
        let start = m.input("valid", 1).strobe();
        m.pace(start, count);
        Self { count, start }
    }

    /// An input that comes from registers, which keep it for all of the node's clocks.
    pub(crate) fn input(self, name: &str, width: u32) -> Wire<'m> {
        self.start.builder().input(name, width).lasting(self.count)
    }

    /// Applies `unit` to each item, building no more copies of it than the beats require.
    ///
    /// An item is a list of wires. A wire that all items have in common costs no multiplexer.
    pub(crate) fn map(
        self,
        items: Vec<Vec<Wire<'m>>>,
        mut unit: impl FnMut(&[Wire<'m>]) -> Vec<Wire<'m>>,
    ) -> Vec<Vec<Wire<'m>>> {
        if self.count == 1 {
            return items.iter().map(|item| unit(item)).collect();
        }
        let turns = items.len().div_ceil(items.len().div_ceil(self.count as usize));
        let is_common = |field: usize| items.iter().all(|item| item[field].is_same(items[0][field]));
        let needed_for = |field| if is_common(field) { turns as u32 } else { 1 };
        let fields = items.iter().flat_map(|item| item.iter().enumerate());
        let first = fields.filter_map(|(field, wire)| wire.steady_from(needed_for(field))).max().unwrap_or(0);
        let start = self.start.align(Some(first));
        let mut results = Vec::new();
        for group in items.chunks(turns) {
            let operand = |field: usize| {
                let at = |turn: u32| {
                    let from = if is_common(field) { first } else { first + turn };
                    group[turn as usize][field].during(from..from + needed_for(field))
                };
                let choose = |chosen, turn| start.delay(turn).now().select(at(turn), chosen);
                (1..group.len() as u32).fold(at(0), choose).retimed(Some(first))
            };
            let operands: Vec<_> = (0..group[0].len()).map(operand).collect();
            let outputs = start.builder().unpaced(|| unit(&operands));
            for turn in 0..group.len() as u32 {
                let collect = |output: &Wire<'m>| {
                    let its_turn = start.with(*output).delay(turn).now();
                    let settled = output.stage().map(|stage| stage + turns as u32);
                    output
                        .now()
                        .sampled(its_turn)
                        .retimed(settled)
                        .lasting(self.count + 1 + turn - turns as u32)
                };
                results.push(outputs.iter().map(collect).collect());
            }
        }
        results
    }

    /// As [`Self::map`], for a unit that is a module: an item is its inputs, and a result its outputs.
    pub(crate) fn instances(
        self,
        module: &str,
        name: &str,
        describe: impl Fn(&Builder),
        items: impl IntoIterator<Item: IntoIterator<Item = (&'static str, Wire<'m>)>>,
    ) -> Vec<Ports<'m>> {
        let (ports, items): (Vec<Vec<_>>, _) = items.into_iter().map(|item| item.into_iter().unzip()).unzip();
        let mut copies = Vec::new();
        let results = self.map(items, |item| {
            let inputs: Vec<_> = ports[0].iter().copied().zip(item.iter().copied()).collect();
            let copy = self.start.builder().instance(module, name, &describe, &inputs);
            let outputs = copy.starting("").into_iter().map(|(_, wire)| wire).collect();
            copies.push(copy);
            outputs
        });
        results.into_iter().map(|wires| copies[0].rewired(wires)).collect()
    }

    /// As [`Self::map`], for a unit of one output.
    pub(crate) fn each<const N: usize>(
        self,
        items: impl IntoIterator<Item = [Wire<'m>; N]>,
        mut unit: impl FnMut([Wire<'m>; N]) -> Wire<'m>,
    ) -> Vec<Wire<'m>> {
        let items = items.into_iter().map(Vec::from).collect();
        self.map(items, |item| vec![unit(std::array::from_fn(|field| item[field]))]).concat()
    }
}
