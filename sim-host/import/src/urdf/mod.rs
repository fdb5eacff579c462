//! URDF, the robot format of ROS.
//!
//! The base link is a body of its own. Every link on a fixed joint is merged into the body above it,
//! and leaves a site of its name.

mod files;
mod geoms;
mod joints;
mod masses;
mod rotors;

use std::collections::HashMap;

use kinray_core::math::{Pose, Quat, Vec3};
use kinray_core::model::spec::{BodySpec, InertialSpec, JointSpec, SiteSpec};
use kinray_core::model::{BodyId, JointKind};

use self::joints::Kind;
use crate::error::quote;
use crate::xml::Element;
use crate::{Description, Item, ReadOptions, Result};

pub(crate) fn read(root: &Element, options: &ReadOptions) -> Result<Description> {
    refuse_xacro(root)?;
    let mut model = Description::new(root.get("name").unwrap_or_default());
    model.origin = root.origin.clone();
    model.options.flags.drives = true;
    let mut reader = Reader {
        root,
        options: *options,
        model,
        masses: vec![Vec::new()],
        meshes: HashMap::new(),
        colours: geoms::colours(root),
        mimics: Vec::new(),
    };
    reader.tree(&Graph::read(root)?)?;
    reader.couple_mimics()?;
    reader.sum_masses();
    if let Some(properties) =
        root.child("properties").filter(|found| options.floating && found.get("kf").is_some())
    {
        reader.rotors(properties)?;
    }
    reader.model.sort();
    Ok(reader.model)
}

fn refuse_xacro(root: &Element) -> Result<()> {
    let is_macro = |element: &&Element| element.tag.starts_with("xacro:");
    let substitutes =
        |element: &&Element| element.attributes.iter().any(|(_, v)| v.contains("${") || v.contains("$("));
    let mut used = root.all("link").chain(root.all("joint")).flat_map(Element::descendants);
    let Some(element) = root.descendants().find(is_macro).or_else(|| used.find(substitutes)) else {
        return Ok(());
    };
    let file = root.origin.file.as_deref().map(|file| file.display().to_string()).unwrap_or_default();
    Err(element
        .error(format!("this is unexpanded xacro; run `xacro {file} -o robot.urdf` and load the result")))
}

/// The links, and the joints that hang from each.
struct Graph<'a> {
    base: &'a Element,
    /// Each joint with its child link, by the parent link's name.
    below: HashMap<&'a str, Vec<(&'a Element, &'a Element)>>,
}

impl<'a> Graph<'a> {
    fn read(root: &'a Element) -> Result<Self> {
        let by_name = |tag: &'a str| {
            let mut named = HashMap::new();
            for element in root.all(tag) {
                if named.insert(element.required("name")?, element).is_some() {
                    return Err(element.error(format!("another {tag} has this name too")));
                }
            }
            Ok(named)
        };
        let links = by_name("link")?;
        by_name("joint")?;
        let (mut below, mut above) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for joint in root.all("joint") {
            let end = |tag| {
                let name = joint.required_child(tag)?.required("link")?;
                links
                    .get_key_value(name)
                    .ok_or_else(|| joint.error(format!("there is no link named {}", quote(name))))
            };
            let ((&parent, _), (&child, &link)) = (end("parent")?, end("child")?);
            if above.insert(child, parent).is_some() {
                return Err(joint
                    .error(format!("the link {} has a parent already; URDF allows no loops", quote(child))));
            }
            below.entry(parent).or_default().push((joint, link));
        }
        let mut bases = root.all("link").filter(|link| !above.contains_key(name(link)));
        let base = bases.next().ok_or_else(|| root.error("it needs a link that is no joint's child"))?;
        if let Some(other) = bases.next() {
            return Err(other.error(format!("no joint connects it to the base, {}", quote(name(base)))));
        }
        let mut pending = vec![name(base)];
        while let Some(link) = pending.pop() {
            above.remove(link);
            pending.extend(below.get(link).into_iter().flatten().map(|(_, child)| name(child)));
        }
        match root.all("link").find(|link| above.contains_key(name(link))) {
            Some(link) => Err(link.error("its joints form a loop that does not reach the base")),
            None => Ok(Self { base, below }),
        }
    }
}

struct Reader<'a> {
    root: &'a Element,
    options: ReadOptions,
    model: Description,
    /// The masses of each body's links, in the body's frame.
    masses: Vec<Vec<InertialSpec>>,
    /// The mesh of each file name and scale.
    meshes: HashMap<(&'a str, [u64; 3]), u32>,
    colours: HashMap<&'a str, &'a Element>,
    /// Each `<mimic>`, with the joint that it is in.
    mimics: Vec<(&'a Element, u32)>,
}

/// A link that waits to be read.
struct Pending<'a> {
    link: &'a Element,
    joint: &'a Element,
    parent: BodyId,
    /// The link's pose in `parent`.
    pose: Pose<f64>,
    /// The pose of `parent` in the world, if it never moves.
    fixed_at: Option<Pose<f64>>,
}

impl<'a> Reader<'a> {
    fn tree(&mut self, graph: &Graph<'a>) -> Result<()> {
        let below = |link: &Element, parent, frame: Pose<f64>, fixed_at| {
            let joints = graph.below.get(name(link)).into_iter().flatten().rev();
            let pending =
                |&(joint, link)| Ok(Pending { link, joint, parent, pose: frame * origin(joint)?, fixed_at });
            joints.map(pending).collect::<Result<Vec<_>>>()
        };
        let base = self.body(graph.base, BodyId::WORLD, Pose::IDENTITY);
        let frees_itself = self.root.all("joint").any(|joint| joint.get("type") == Some("floating"));
        let floats = self.options.floating && !(frees_itself && graph.base.children.is_empty());
        if floats {
            self.model.joints.push(Item::new("", JointSpec::new(base, JointKind::Free)));
        }
        if name(graph.base) == "world" {
            self.model.bodies[base.index()].name.clear();
        }
        self.link(graph.base, base, Pose::IDENTITY)?;
        let mut pending = below(graph.base, base, Pose::IDENTITY, (!floats).then_some(Pose::IDENTITY))?;
        // A link that floats free of the fixed base starts a tree of its own, after the base's.
        let mut free = Vec::new();
        while let Some(mut next) = pending.pop().or_else(|| (!free.is_empty()).then(|| free.remove(0))) {
            let kind = Kind::of(next.joint)?;
            if let (Kind::Floating, Some(frame)) = (kind, next.fixed_at.take_if(|_| kind == Kind::Floating)) {
                free.push(Pending { parent: BodyId::WORLD, pose: frame * next.pose, ..next });
            } else if kind == Kind::Fixed {
                self.model.sites.push(Item::of(next.link, SiteSpec::new(next.parent, next.pose)));
                self.link(next.link, next.parent, next.pose)?;
                pending.extend(below(next.link, next.parent, next.pose, next.fixed_at)?);
            } else {
                let body = self.body(next.link, next.parent, next.pose);
                if next.fixed_at.is_some() {
                    // The parent filter spares the world's children, and a fixed base counts as the world.
                    self.model.excludes.push([next.parent, body]);
                }
                self.joint(next.joint, kind, body)?;
                self.link(next.link, body, Pose::IDENTITY)?;
                pending.extend(below(next.link, body, Pose::IDENTITY, None)?);
            }
        }
        Ok(())
    }

    fn body(&mut self, link: &Element, parent: BodyId, pose: Pose<f64>) -> BodyId {
        self.model.bodies.push(Item::of(link, BodySpec::new(parent, pose)));
        self.masses.push(Vec::new());
        BodyId(self.model.bodies.len() as u32 - 1)
    }

    /// Adds a link's mass and shapes to `body`, in which the link is at `frame`.
    fn link(&mut self, link: &'a Element, body: BodyId, frame: Pose<f64>) -> Result<()> {
        self.mass(link, body, frame)?;
        let mut shapes =
            link.children.iter().filter(|child| child.tag == "visual" || child.tag == "collision");
        shapes.try_for_each(|shape| self.geom(link, shape, body, frame))
    }

    fn warn(&mut self, element: &Element, cause: impl std::fmt::Display) {
        self.model.warnings.push(element.error(cause));
    }
}

fn name(element: &Element) -> &str {
    element.get("name").unwrap_or_default()
}

/// The pose in an element's `<origin>`.
fn origin(element: &Element) -> Result<Pose<f64>> {
    let Some(origin) = element.child("origin") else { return Ok(Pose::IDENTITY) };
    let orientation = match origin.array("quat_xyzw")? {
        Some([x, y, z, w]) => Quat::new(w, x, y, z).normalized(),
        None => roll_pitch_yaw(origin.array("rpy")?.unwrap_or_default()),
    };
    Ok(Pose::new(origin.array("xyz")?.unwrap_or_default().into(), orientation))
}

/// Turns about the fixed x, y and z axes, in that order.
pub(crate) fn roll_pitch_yaw([roll, pitch, yaw]: [f64; 3]) -> Quat<f64> {
    let turn = Quat::from_axis_angle;
    turn(Vec3::Z, yaw) * turn(Vec3::Y, pitch) * turn(Vec3::X, roll)
}

/// A number in an attribute of a child, if both are there.
fn setting(element: &Element, tag: &str, key: &str) -> Result<Option<f64>> {
    element.child(tag).map_or(Ok(None), |child| child.number(key))
}
