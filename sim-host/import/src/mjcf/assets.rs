//! `<asset>`: meshes, height fields, the colours of materials, and models to attach.

use std::collections::HashMap;
use std::io::Cursor;
use std::path::Path;
use std::rc::Rc;

use kinray_core::math::Pose;
use kinray_core::model::ItemKind;

use super::Reader;
use super::compiler::quaternion;
use crate::error::quote;
use crate::limits::MAX_TERRAIN_SAMPLES;
use crate::mesh::Mesh;
use crate::xml::Element;
use crate::{Description, Error, Item, MeshAsset, MeshInertia, MeshSource, Result, Terrain, file};

#[derive(Default)]
pub(super) struct Assets<'a> {
    pub(super) colours: HashMap<&'a str, [f64; 4]>,
    pub(super) terrains: HashMap<String, u32>,
    /// The material of each mesh that has one.
    pub(super) mesh_materials: HashMap<u32, &'a str>,
    pub(super) models: HashMap<String, Rc<Description>>,
}

impl<'a> Reader<'a> {
    pub(super) fn assets(&mut self) -> Result<()> {
        for element in self.section("asset") {
            match element.tag.as_str() {
                "mesh" => self.mesh(element)?,
                "model" => self.child_model(element)?,
                "hfield" => {
                    let terrain = named_after_file(element, self.terrain(element)?);
                    if self
                        .assets
                        .terrains
                        .insert(terrain.name.clone(), self.model.terrains.len() as u32)
                        .is_some()
                    {
                        return Err(
                            element.error(format!("another hfield is named {} too", quote(&terrain.name)))
                        );
                    }
                    self.model.terrains.push(terrain);
                }
                "material" => {
                    let colour =
                        self.defaults.layers(element, &["material"], None)?.vector("rgba", [1.0; 4])?;
                    self.assets.colours.insert(element.required("name")?, colour);
                }
                _ => {}
            }
        }
        self.index(&[ItemKind::Mesh])
    }

    fn mesh(&mut self, element: &'a Element) -> Result<()> {
        let layers = self.defaults.layers(element, &["mesh"], None)?;
        let mut mesh = MeshAsset::new(match element.get("file") {
            Some(name) => MeshSource::FirstObject(self.compiler.asset_path(element, name)?),
            None => {
                let vertices = triples(element, "vertex")?;
                if vertices.len() < 4 {
                    return Err(element.error("it needs a file, or four vertices or more"));
                }
                MeshSource::Inline(Mesh { vertices, triangles: triples(element, "face")? })
            }
        });
        let turn = quaternion(layers.array("refquat")?.unwrap_or([1.0, 0.0, 0.0, 0.0]), element, "refquat")?;
        mesh.reference = Pose::new(layers.array("refpos")?.unwrap_or_default().into(), turn);
        mesh.scale = layers.vector("scale", mesh.scale)?;
        let rules = [
            ("legacy", MeshInertia::Legacy),
            ("convex", MeshInertia::Convex),
            ("exact", MeshInertia::Exact),
            ("shell", MeshInertia::Shell),
        ];
        mesh.inertia = layers.keyword("inertia", &rules, MeshInertia::Legacy)?;
        mesh.max_hull_vertices = match layers.number::<i32>("maxhullvert", -1)? {
            -1 => None,
            count @ 4.. => Some(count as usize),
            _ => return Err(layers.error("maxhullvert must be 4 or more, or -1")),
        };
        self.assets
            .mesh_materials
            .extend(layers.get("material").map(|name| (self.model.meshes.len() as u32, name)));
        self.model.meshes.push(named_after_file(element, mesh));
        Ok(())
    }

    fn terrain(&self, element: &Element) -> Result<Terrain> {
        let (columns, mut heights) = match element.get("file") {
            Some(name) => {
                let path = self.compiler.asset_path(element, name)?;
                let bytes = file::read(&path, file::MAX_FILE_BYTES)?;
                let grid =
                    if file::extension(&path) == "png" { png_grid(&bytes) } else { binary_grid(&bytes) };
                grid.map_err(|error| error.in_file(path))?
            }
            None => {
                let (rows, columns) = (element.required_number("nrow")?, element.required_number("ncol")?);
                let count = sample_count(rows, columns).map_err(|error| element.error(error))?;
                let given = element.list::<f64>("elevation")?.unwrap_or_else(|| vec![0.0; count]);
                if given.len() != count {
                    return Err(
                        element.error(format!("elevation has {} numbers, but takes {count}", given.len()))
                    );
                }
                (columns, given.rchunks(columns as usize).flatten().map(|&height| height as f32).collect())
            }
        };
        if !heights.iter().all(|height| height.is_finite()) {
            return Err(element.error("a height is not a finite number"));
        }
        let (low, high) =
            heights.iter().fold((f32::MAX, f32::MIN), |(low, high), &h| (low.min(h), high.max(h)));
        heights
            .iter_mut()
            .for_each(|height| *height = if high > low { (*height - low) / (high - low) } else { 0.0 });
        Ok(Terrain { size: element.required_array("size")?, columns, heights })
    }
}

/// An asset with no name takes that of its file.
fn named_after_file<T>(element: &Element, value: T) -> Item<T> {
    let mut item = Item::of(element, value);
    if item.name.is_empty() {
        let file = element.get("file").unwrap_or_default().replace('\\', "/");
        item.name = Path::new(&file).file_stem().unwrap_or_default().to_string_lossy().into();
    }
    item
}

fn triples<T: crate::xml::Number>(element: &Element, key: &str) -> Result<Vec<[T; 3]>> {
    match element.list(key)?.unwrap_or_default().as_chunks() {
        (triples, []) => Ok(triples.to_vec()),
        _ => Err(element.error(format!("the count of numbers in {key} is not a multiple of 3"))),
    }
}

fn sample_count(rows: u32, columns: u32) -> Result<usize> {
    let count = (rows as usize).saturating_mul(columns as usize);
    if rows < 2 || columns < 2 || count > MAX_TERRAIN_SAMPLES {
        let limits = format!("at least 2 by 2, and at most {MAX_TERRAIN_SAMPLES} in all");
        return Err(Error::new(format!("a height field of {rows} by {columns} samples must have {limits}")));
    }
    Ok(count)
}

/// The columns and heights of a picture, from its bottom row up. As in MuJoCo, a pixel's height is its
/// first channel, cut to 8 bits.
fn png_grid(bytes: &[u8]) -> Result<(u32, Vec<f32>)> {
    let bad = |cause| Error::new(format!("bad PNG: {cause}"));
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().map_err(bad)?;
    let (columns, rows) = reader.info().size();
    sample_count(rows, columns)?;
    let mut pixels = vec![0; reader.output_buffer_size().unwrap_or_default()];
    let frame = reader.next_frame(&mut pixels).map_err(bad)?;
    let lines = pixels[..frame.buffer_size()].rchunks(frame.line_size);
    let heights = lines.flat_map(|line| line.iter().step_by(frame.color_type.samples()));
    Ok((frame.width, heights.map(|&height| height.into()).collect()))
}

/// MuJoCo's own format: the counts of rows and columns as i32, then the heights as f32.
fn binary_grid(bytes: &[u8]) -> Result<(u32, Vec<f32>)> {
    let ([rows, columns, heights @ ..], []) = bytes.as_chunks::<4>() else {
        return Err(Error::new("this is neither a PNG nor a binary height field"));
    };
    let (rows, columns) = (u32::from_le_bytes(*rows), u32::from_le_bytes(*columns));
    if heights.len() != sample_count(rows, columns)? {
        return Err(Error::new(format!(
            "the file does not hold the {rows} by {columns} heights that it declares"
        )));
    }
    Ok((columns, heights.iter().map(|&height| f32::from_le_bytes(height)).collect()))
}
