//! `<visual>` and `<collision>`.

use std::collections::HashMap;

use kinray_core::ShapeKind;
use kinray_core::math::{Pose, Vec3};
use kinray_core::model::BodyId;
use kinray_core::model::spec::GeomSpec;

use super::{Reader, files, name, origin, setting};
use crate::error::quote;
use crate::mesh::Mesh;
use crate::xml::Element;
use crate::{Item, MeshAsset, MeshSource, Result};

/// By MuJoCo's custom, pictures show the groups up to 2.
const VISUAL_GROUP: u8 = 2;
const HIDDEN_GROUP: u8 = 3;

/// The first `<color>` that is given to each name of a material, at the top or in a visual.
pub(super) fn colours(root: &Element) -> HashMap<&str, &Element> {
    let in_links =
        root.all("link").flat_map(|link| link.all("visual")).flat_map(|visual| visual.all("material"));
    let mut colours = HashMap::new();
    for material in root.all("material").chain(in_links) {
        if let Some(colour) = material.child("color") {
            colours.entry(name(material)).or_insert(colour);
        }
    }
    colours
}

impl<'a> Reader<'a> {
    pub(super) fn geom(
        &mut self,
        link: &Element,
        element: &'a Element,
        body: BodyId,
        frame: Pose<f64>,
    ) -> Result<()> {
        let is_visual = element.tag == "visual";
        let mut geom = match self.shape(element, body) {
            Err(problem) if is_visual => {
                self.model.warnings.push(problem.with_note("this visual is left out"));
                return Ok(());
            }
            geom => geom?,
        };
        geom.pose = frame * origin(element)?;
        if is_visual {
            (geom.contact_type, geom.contact_affinity, geom.mass, geom.group) =
                (0, 0, Some(0.0), VISUAL_GROUP);
            geom.rgba = self.colour(element).unwrap_or(geom.rgba);
        } else {
            geom.group = if link.child("visual").is_some() { HIDDEN_GROUP } else { 0 };
            if geom.shape == ShapeKind::Mesh && self.options.concave {
                geom.shape = ShapeKind::Sdf;
            }
            if let Some(contact) = link.child("contact") {
                geom.friction[0] = setting(contact, "lateral_friction", "value")?.unwrap_or(geom.friction[0]);
            }
        }
        // URDF does not ask these names to be unique, so they are left out.
        self.model.geoms.push(Item {
            name: String::new(),
            origin: element.origin.clone(),
            value: geom.into(),
        });
        Ok(())
    }

    fn shape(&mut self, element: &'a Element, body: BodyId) -> Result<GeomSpec> {
        let geometry = element.required_child("geometry")?;
        let shape = geometry.children.first().ok_or_else(|| geometry.error("it needs a shape"))?;
        let positive = |size: f64| {
            if size > 0.0 && size.is_finite() {
                Ok(size)
            } else {
                Err(shape.error("its sizes must be positive"))
            }
        };
        let size = |key| positive(shape.required_number(key)?);
        let rod = || Ok::<_, crate::Error>(Vec3::new(size("radius")?, size("length")? / 2.0, 0.0));
        let (kind, size) = match shape.tag.rsplit(':').next().unwrap_or_default() {
            "sphere" => (ShapeKind::Sphere, Vec3::X * size("radius")?),
            "cylinder" => (ShapeKind::Cylinder, rod()?),
            "capsule" => (ShapeKind::Capsule, rod()?),
            "box" => {
                let [x, y, z] = shape.required_array("size")?.map(positive);
                (ShapeKind::Box, Vec3::new(x?, y?, z?) * 0.5)
            }
            "mesh" => (ShapeKind::Mesh, Vec3::ZERO),
            _ => {
                return Err(
                    shape.error("this shape is not supported; use box, cylinder, capsule, sphere or mesh")
                );
            }
        };
        let mut geom = GeomSpec::new(body, kind, size);
        if kind == ShapeKind::Mesh {
            geom.asset = self.mesh(shape)?;
        }
        Ok(geom)
    }

    fn mesh(&mut self, element: &'a Element) -> Result<u32> {
        let name = element.required("filename")?;
        let scale = match element.list("scale")?.unwrap_or_else(|| vec![1.0])[..] {
            [all] => [all; 3],
            [x, y, z] => [x, y, z],
            _ => return Err(element.error("scale takes three numbers")),
        };
        let key = (name, scale.map(f64::to_bits));
        if let Some(&known) = self.meshes.get(&key) {
            return Ok(known);
        }
        let advice =
            if name.contains("://") { "; add its package's parent folder to ROS_PACKAGE_PATH" } else { "" };
        let missing = || element.error(format!("cannot find the file {name:.200?}{advice}"));
        let path = files::locate(name, self.root).ok_or_else(missing)?;
        if !Mesh::is_mesh_file(&path) {
            return Err(element.error(format!("{} is not OBJ, STL, DAE or glTF", quote(name))));
        }
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let mut mesh = Item::of(element, MeshAsset::new(MeshSource::File(path)));
        (mesh.name, mesh.scale, mesh.optional) = (stem, scale, true);
        self.meshes.insert(key, self.model.meshes.len() as u32);
        self.model.meshes.push(mesh);
        Ok(self.model.meshes.len() as u32 - 1)
    }

    /// The colour of a visual's material, which may be defined elsewhere under its name.
    fn colour(&self, visual: &Element) -> Option<[f32; 4]> {
        let material = visual.child("material")?;
        let colour = material.child("color").or_else(|| self.colours.get(name(material)).copied())?;
        Some(colour.array::<f64, 4>("rgba").ok()??.map(|channel| channel as f32))
    }
}
