//! Names for the nets that a generator has left without one, from what they come from or go into.

use std::collections::VecDeque;

use super::verilog::{Modules, operands};
use super::{Module, NetId, Op};

/// For each net, what to call it if it is declared.
pub(super) fn names(module: &Module, modules: &Modules) -> Vec<String> {
    let mut names: Vec<_> = module.nets.iter().map(|net| net.name.clone()).collect();
    for (id, net) in module.nets.iter().enumerate() {
        let (source, suffix) = match net.op {
            _ if net.name.is_some() => continue,
            Op::Slice { source, low } => (source, format!("from{low}")),
            Op::Delay { source, clocks } => (source, format!("d{clocks}")),
            Op::Unary("", source) => (source, "now".to_owned()),
            Op::Register { next: Some(source), .. } => (source, "held".to_owned()),
            _ => continue,
        };
        names[id] = names[source].as_ref().map(|name| format!("{name}_{suffix}"));
    }

    // The rest are named for the nearest thing with a name that they feed.
    let mut wanted = users(module, modules, &names);
    while let Some(Use { net, user, role }) = wanted.pop_front() {
        if names[net].is_none() {
            names[net] = Some(format!("{user}_{role}"));
            wanted.extend(operands(module, net).into_iter().map(|net| Use::new(net, &user, "term")));
        }
    }
    names.into_iter().map(Option::unwrap_or_default).collect()
}

/// A net, and what it is to something that has a name.
struct Use {
    net: NetId,
    user: String,
    role: String,
}

impl Use {
    fn new(net: NetId, user: &str, role: &str) -> Self {
        Self { net, user: user.to_owned(), role: role.to_owned() }
    }
}

fn users(module: &Module, modules: &Modules, names: &[Option<String>]) -> VecDeque<Use> {
    let mut uses = VecDeque::from_iter(module.ports.iter().map(|port| Use::new(port.net, &port.name, "out")));
    for child in &module.children {
        let ports = modules[&child.module].ports.iter().zip(&child.nets);
        uses.extend(ports.map(|(port, &net)| Use::new(net, &child.name, &port.name)));
    }
    for memory in &module.memories {
        let port = memory.write.into_iter().flatten().zip(["write", "address", "data"]);
        uses.extend(port.map(|(net, role)| Use::new(net, &memory.name, role)));
    }
    for (id, name) in names.iter().enumerate() {
        let Some(name) = name else { continue };
        let roles: &[&str] = match module.nets[id].op {
            Op::Register { enable: Some(_), .. } => &["next", "enable"],
            Op::Register { .. } => &["next"],
            _ => &[],
        };
        let roles = roles.iter().chain(std::iter::repeat(&"term"));
        uses.extend(operands(module, id).into_iter().zip(roles).map(|(net, role)| Use::new(net, name, role)));
    }
    uses.extend(module.properties.iter().map(|property| Use::new(property.holds, "property", "holds")));
    uses
}
