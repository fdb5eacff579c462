//! Checks that the links and joints form a tree.

use std::collections::{HashMap, HashSet};

use super::name;
use crate::description::Names;
use crate::input::{Result, quote};
use crate::xml::Element;

/// The links, and the joints that hang from each.
pub(super) struct Graph<'a> {
    pub(super) base: &'a Element,
    /// Each joint with its child link, by the parent link's name.
    pub(super) below: HashMap<&'a str, Vec<(&'a Element, &'a Element)>>,
}

impl<'a> Graph<'a> {
    pub(super) fn read(root: &'a Element) -> Result<Self> {
        let by_name = |tag: &'a str| -> Result<Names<&'a Element>> {
            let mut named = Names::new(tag);
            for element in root.all(tag) {
                named.insert(element.required("name")?, element).map_err(|error| element.locate(error))?;
            }
            Ok(named)
        };
        let links = by_name("link")?;
        by_name("joint")?;
        let mut below = HashMap::<_, Vec<_>>::new();
        let mut above = HashMap::new();
        let mut second_parent = None;
        for joint in root.all("joint") {
            let end = |tag| {
                let name = joint.required_child(tag)?.required("link")?;
                links.get(name).copied().map_err(|error| joint.locate(error))
            };
            let parent = name(end("parent")?);
            let link = end("child")?;
            let child = name(link);
            if let Some(&first) = above.get(child) {
                second_parent.get_or_insert((joint, child, [first, parent]));
            } else {
                above.insert(child, parent);
            }
            below.entry(parent).or_default().push((joint, link));
        }
        if let Some((joint, child, parents)) = second_parent {
            return Err(joint.error(describe_second_parent(child, parents, &above)));
        }
        let mut bases = root.all("link").filter(|link| !above.contains_key(name(link)));
        let Some(base) = bases.next() else {
            let link = root.required_child("link")?;
            return Err(link.error(describe_loop(name(link), &above)));
        };
        if let Some(other) = bases.next() {
            return Err(other.error(format!("no joint connects it to the base, {}", quote(name(base)))));
        }
        let mut pending = vec![name(base)];
        while let Some(link) = pending.pop() {
            above.remove(link);
            pending.extend(below.get(link).into_iter().flatten().map(|(_, child)| name(child)));
        }
        match root.all("link").find(|link| above.contains_key(name(link))) {
            Some(link) => Err(link.error(describe_loop(name(link), &above))),
            None => Ok(Self { base, below }),
        }
    }
}

/// Names the links of the loop that is reached by going up from a link.
fn describe_loop<'a>(mut link: &'a str, above: &HashMap<&'a str, &'a str>) -> String {
    let mut seen = HashSet::new();
    while seen.insert(link) {
        link = above[link];
    }
    let mut around: Vec<_> = lineage(above[link], above).take_while(|&other| other != link).collect();
    around.push(link);
    around.reverse();
    format!("the links {} form a loop, which URDF does not allow", listed(&around))
}

/// Names the links of the loop that a second parent of `child` closes.
fn describe_second_parent<'a>(
    child: &'a str,
    parents: [&'a str; 2],
    above: &HashMap<&'a str, &'a str>,
) -> String {
    let [own, other] = parents.map(quote);
    let cause = format!("the link {} has two parents, {own} and {other}", quote(child));
    let [first, second] = parents.map(|parent| lineage(parent, above).collect::<Vec<_>>());
    let up_to_child = |line: &[&'a str]| Some(line[..=line.iter().position(|&link| link == child)?].to_vec());
    let around = if let Some(mut line) = up_to_child(&first).or(up_to_child(&second)) {
        line.reverse();
        line
    } else {
        let shared = first.iter().rev().zip(second.iter().rev()).take_while(|(a, b)| a == b).count();
        if shared == 0 {
            return format!("{cause}; URDF allows no loops");
        }
        let down = first[..=first.len() - shared].iter().rev();
        down.chain([&child]).chain(&second[..second.len() - shared]).copied().collect()
    };
    format!("{cause}, so the links {} form a loop, which URDF does not allow", listed(&around))
}

/// A link, its parent and so on, with a bound on their count so that a loop ends.
fn lineage<'a>(link: &'a str, above: &HashMap<&'a str, &'a str>) -> impl Iterator<Item = &'a str> {
    std::iter::successors(Some(link), |link| above.get(link).copied()).take(above.len() + 1)
}

fn listed(links: &[&str]) -> String {
    const SHOWN: usize = 40;
    let names: Vec<_> = links.iter().take(SHOWN).map(|link| quote(link)).collect();
    names.join(", ") + if links.len() > SHOWN { " and more" } else { "" }
}
