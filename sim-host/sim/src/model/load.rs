//! Turns what a user calls a model (a file or the name of an example) into a [`Model`].

use std::path::Path;
use std::sync::Arc;

use kinray_core::math::Scalar;
use kinray_core::model::image_holds;
use kinray_import::{CompileOptions, Description, Image, ReadOptions, Servo, file};

use super::{Model, Notes};
use crate::{Error, Result};

/// The built-in examples: each name with its MJCF.
pub const EXAMPLES: [(&str, &str); 3] = [
    ("quadruped", include_str!("../../models/quadruped.xml")),
    ("arm", include_str!("../../models/arm.xml")),
    ("cartpole", include_str!("../../models/cartpole.xml")),
];

/// How a model is loaded. The default leaves everything as the model has it.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Loader {
    /// What a URDF leaves open.
    pub read: ReadOptions,
    /// The sections and hulls of the image. A `.kin` file keeps its own sections.
    pub compile: CompileOptions,
    /// Replaces the solver's tolerance.
    pub tolerance: Option<f64>,
    /// Replaces the solver's most iterations.
    pub iterations: Option<u32>,
    /// Replaces the model's `noslip_iterations`.
    pub noslip: Option<u32>,
    /// Replaces the most contacts of one step.
    pub max_contacts: Option<u32>,
    /// Turns contacts off.
    pub no_contacts: bool,
    /// Turns sensors off, so that steps spend nothing on them.
    pub no_sensors: bool,
    /// Gives each hinge and slide that has no actuator one of the joint's name. With gains, the Euler integrator
    /// gives way to `implicitfast`, which keeps them stable.
    pub drive: Option<Servo>,
    /// Drives by force, with a warning, a URDF or scene that would otherwise have no actuator.
    pub needs_actuators: bool,
}

impl Loader {
    /// Loads an MJCF, URDF, scene or `.kin` file, or the example of that name if there is no such file.
    /// An image of another number type is converted.
    pub fn load<S: Scalar>(&self, model: impl AsRef<Path>) -> Result<Model<S>> {
        let path = model.as_ref();
        let loaded = if is_image(path) { self.image(path) } else { self.compile(self.describe(path)?) };
        loaded.map_err(|error| error.in_file(path))
    }

    /// Reads an MJCF, URDF or scene file or an example, to be edited before it is compiled.
    pub fn describe(&self, model: impl AsRef<Path>) -> Result<Description> {
        let path = model.as_ref();
        match EXAMPLES.iter().find(|(name, _)| path == Path::new(name)) {
            Some((_, text)) if !path.is_file() => Description::parse(text, path, &self.read),
            _ if !path.exists() && path.extension().is_none() => {
                let names = EXAMPLES.map(|(name, _)| name).join(", ");
                Err(Error::new(format!("there is no such file; the built-in examples are {names}"))
                    .in_file(path))
            }
            _ => Description::load(path, &self.read),
        }
    }

    /// Compiles a description.
    pub fn compile<S: Scalar>(&self, mut description: Description) -> Result<Model<S>> {
        if let Some(servo) = self.drive {
            kinray_import::embed::drive(&mut description, servo)?;
        } else if self.needs_actuators && description.actuators.is_empty() && description.options.flags.drives
        {
            description.actuate(Servo::Force)?;
            let cause = "it has no actuators, so each joint's control is its force; --drive chooses";
            description.warnings.push(description.origin.error(cause));
        }
        let options = &mut description.options;
        options.tolerance = self.tolerance.unwrap_or(options.tolerance);
        options.iterations = self.iterations.unwrap_or(options.iterations);
        options.noslip_iterations = self.noslip.unwrap_or(options.noslip_iterations);
        options.max_contacts = self.max_contacts.or(options.max_contacts);
        options.flags.contact &= !self.no_contacts;
        options.flags.sensor &= !self.no_sensors;
        let prepared = description.prepare(&self.compile)?;
        let notes = Notes {
            warnings: prepared.warnings().to_vec(),
            visualized: prepared.description().visualized.clone(),
            overlapping_links: prepared.overlapping_links().map(|pair| pair.map(String::from)).collect(),
            scenery: prepared.scenery()?,
        };
        Model::open(prepared.image::<S>()?, Arc::new(notes))
    }

    fn image<S: Scalar>(&self, path: &Path) -> Result<Model<S>> {
        if self.read != ReadOptions::default()
            || self.compile.hulls != CompileOptions::default().hulls
            || self.drive.is_some()
        {
            return Err(Error::new("the base, hulls and actuators of a compiled model cannot be changed"));
        }
        if self.compile.tessellate.is_some() || self.compile.tessellate_planes.is_some() {
            return Err(Error::new("a compiled model cannot be tessellated; give its source"));
        }
        let stored = Image::load(path)?;
        let image = if image_holds::<f64>(stored.bytes()) {
            self.rewrite::<f64, S>(&stored)?
        } else {
            self.rewrite::<f32, S>(&stored)?
        };
        Model::open(image, Arc::default())
    }

    fn rewrite<From: Scalar, To: Scalar>(&self, stored: &Image) -> Result<Image> {
        let mut model = kinray_core::Model::<From>::open(stored.bytes()).map_err(Error::new)?;
        model.options.tolerance = self.tolerance.map_or(model.options.tolerance, From::of);
        self.iterations.into_iter().for_each(|count| model.set_iterations(count));
        self.noslip.into_iter().for_each(|count| model.set_no_slip_passes(count));
        self.max_contacts.into_iter().for_each(|count| model.set_max_contacts(count));
        if self.no_contacts {
            model.disable_contacts();
        }
        if self.no_sensors {
            model.disable_sensors();
        }
        Image::of::<From, To>(&model)
    }
}

fn is_image(path: &Path) -> bool {
    file::extension(path) == "kin"
}
