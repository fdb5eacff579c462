//! Puts a model into firmware: an aligned image, the sizes of its buffers, and a constant for each name.
//!
//! In `build.rs`:
//!
//! ```no_run
//! kinray_import::embed::Embed::new("robot.urdf").build::<f32>("robot");
//! ```
//!
//! In the firmware:
//!
//! ```text
//! mod robot {
//!     include!(concat!(env!("OUT_DIR"), "/robot.rs"));
//! }
//!
//! let model = robot::open()?;
//! let mut buffer = Aligned([0; robot::WORLD_BYTES]);
//! let mut world = World::new(&model, &mut buffer.0)?;
//! world.qpos_mut()[robot::qpos::ELBOW] = 0.5;
//! ```

mod code;
mod constants;
#[cfg(feature = "fixed")]
mod fixed;
mod source;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use kinray_core::Model;
use kinray_core::math::Scalar;
use kinray_core::model::spec::Sections;
use kinray_core::model::{BodyId, Integrator, ItemKind, Routine, image_holds};

use self::code::Routines;
pub use self::code::Specialisation;
use self::constants::Constants;
#[cfg(feature = "fixed")]
pub use self::fixed::{Accuracy, Limits};
use crate::compile::{CompileOptions, Hulls, Image};
use crate::description::{Description, ReadOptions, Servo};
use crate::input::{Error, ErrorKind, Result, file};
use crate::policy::Policy;

/// How a model file becomes part of a program.
#[derive(Clone, Debug)]
#[must_use]
pub struct Embed {
    path: PathBuf,
    read: ReadOptions,
    compile: CompileOptions,
    max_contacts: Option<u32>,
    iterations: Option<u32>,
    noslip: Option<u32>,
    tolerance: Option<f64>,
    drive: Option<Servo>,
    policy: Option<PathBuf>,
    routines: Option<Vec<Routine>>,
    payloads: Vec<String>,
    code_bytes: Option<usize>,
    edit: fn(&mut Description),
}

impl Embed {
    /// An MJCF, URDF, scene or `.kin` file. The image gets what stepping needs: no mesh trees, colours or names.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let mut compile = CompileOptions { sections: Sections::NONE, ..CompileOptions::default() };
        compile.sections.collision = true;
        Self {
            path: path.into(),
            read: ReadOptions::default(),
            compile,
            max_contacts: None,
            iterations: None,
            noslip: None,
            tolerance: None,
            drive: None,
            policy: None,
            routines: None,
            payloads: Vec::new(),
            code_bytes: None,
            edit: |_| (),
        }
    }

    /// Frees the base of a URDF.
    pub fn floating(mut self) -> Self {
        self.read.floating = true;
        self
    }

    /// Collides the meshes of a URDF by their triangles.
    pub fn concave(mut self) -> Self {
        self.read.concave = true;
        self
    }

    /// Gives each hinge and slide that has no actuator one of this kind.
    pub fn drive(mut self, servo: Servo) -> Self {
        self.drive = Some(servo);
        self
    }

    /// Chooses the optional sections. A controller needs [`Sections::NONE`].
    pub fn sections(mut self, sections: Sections) -> Self {
        self.compile.sections = sections;
        self
    }

    /// Chooses what stands for a mesh in contacts.
    pub fn hulls(mut self, hulls: Hulls) -> Self {
        self.compile.hulls = hulls;
        self
    }

    /// Has rays hit primitives as triangles, with this many segments to a circle, as an RTU wants them.
    pub fn tessellate(mut self, segments: usize) -> Self {
        self.compile.tessellate = Some(segments);
        self
    }

    /// Has rays hit planes as triangles too. One with no size ends this many metres from its origin.
    pub fn tessellate_planes(mut self, reach: u32) -> Self {
        self.compile.tessellate_planes = Some(reach);
        self
    }

    /// Sets the most contacts of one step. Without it, and without a cap in the file, that is `max(16, nv)`.
    /// `kinray chip` finds the cap that a model needs.
    pub fn max_contacts(mut self, count: u32) -> Self {
        self.max_contacts = Some(count);
        self
    }

    /// Sets the most iterations of one solve.
    pub fn iterations(mut self, count: u32) -> Self {
        self.iterations = Some(count);
        self
    }

    /// Replaces the model's `noslip_iterations`.
    pub fn noslip(mut self, count: u32) -> Self {
        self.noslip = Some(count);
        self
    }

    /// Ends a solve when its cost falls by less than this.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.tolerance = Some(tolerance);
        self
    }

    /// Adds a trained policy for this model, from an ONNX file, as the constant `POLICY`.
    pub fn policy(mut self, path: impl Into<PathBuf>) -> Self {
        self.policy = Some(path.into());
        self
    }

    /// Chooses the work that gets code of its own, in `f32`. By default that is inverse dynamics, and the step too if the
    /// image has its collision section.
    pub fn routines(mut self, routines: &[Routine]) -> Self {
        self.routines = Some(routines.to_vec());
        self
    }

    /// Sets the flash that the generated code may take: 64 KiB. Routines that do not fit are left out.
    pub fn code_bytes(mut self, bytes: usize) -> Self {
        self.code_bytes = Some(bytes);
        self
    }

    /// Keeps a body's mass, centre and inertia variable in the generated code, for `Model::with_inertials`.
    pub fn payload(mut self, body: impl Into<String>) -> Self {
        self.payloads.push(body.into());
        self
    }

    /// Changes the model before it is compiled, as to add a payload or set the time step.
    pub fn edit(mut self, edit: fn(&mut Description)) -> Self {
        self.edit = edit;
        self
    }

    /// Compiles the model, with numbers of type `S`. A `.kin` file keeps its sections and its cap on contacts.
    pub fn compile<S: Scalar>(&self) -> Result<Embedded> {
        let mut embedded = self.compile_image::<S>()?;
        embedded.files.insert(self.path.clone());
        let mut wish = self.specialisation();
        if self.policy.is_some() || !self.payloads.is_empty() {
            let mut named = self.clone();
            named.compile.sections.names = true;
            let named = named.compile_image::<S>()?;
            let named = Model::<S>::open(named.image())?;
            embedded.policy = self.policy.as_ref().map(|path| Policy::load(path, &named)).transpose()?;
            embedded.files.extend(self.policy.clone());
            for name in &self.payloads {
                let missing = || Error::new(format!("no body is named {name:?}")).in_file(&self.path);
                wish.payloads.push(BodyId(named.find(ItemKind::Body, name).ok_or_else(missing)?));
            }
        }
        embedded.specialise(&wish);
        Ok(embedded)
    }

    fn compile_image<S: Scalar>(&self) -> Result<Embedded> {
        let compiled = if file::extension(&self.path) == "kin" {
            self.convert::<S>()
        } else {
            Description::load(&self.path, &self.read).and_then(|model| self.compile_description::<S>(model))
        };
        compiled.map_err(|error| error.in_file(&self.path))
    }

    fn specialisation(&self) -> Specialisation {
        let step = if self.compile.sections.collision { Routine::STEP } else { &[] };
        let usual = [&[Routine::InverseDynamics], step].concat();
        let mut wish = Specialisation::of(self.routines.as_ref().unwrap_or(&usual));
        wish.flash_bytes = self.code_bytes.unwrap_or(wish.flash_bytes);
        // Cargo tells a build script what it builds for.
        wish.has_fpu = Specialisation::target_has_fpu(&env::var("TARGET").unwrap_or_default());
        wish
    }

    /// For `build.rs`: compiles the model, and writes `NAME.kin` and `NAME.rs` into `OUT_DIR`. It has cargo
    /// watch the model's files and show its warnings. On an error it ends the build with the message.
    pub fn build<S: Scalar>(&self, name: &str) -> Embedded {
        Self::finish_build(self.compile::<S>(), name)
    }

    fn finish_build(compiled: Result<Embedded>, name: &str) -> Embedded {
        let built = compiled.and_then(|embedded| {
            let folder =
                env::var_os("OUT_DIR").ok_or(Error::new("OUT_DIR is not set: call this from build.rs"))?;
            let write = |name: &str, bytes: &[u8]| {
                let path = Path::new(&folder).join(name);
                fs::write(&path, bytes).map_err(|cause| Error::from(cause).in_file(path))
            };
            write(&format!("{name}.kin"), embedded.image())?;
            write(&format!("{name}.rs"), embedded.rust(&format!("{name}.kin")).as_bytes())?;
            Ok(embedded)
        });
        let embedded = built.unwrap_or_else(|error| fail(&error));
        embedded.files.iter().for_each(|file| instruct("rerun-if-changed", file.display()));
        embedded.warnings.iter().for_each(|warning| instruct("warning", warning));
        embedded
    }

    fn compile_description<S: Scalar>(&self, mut model: Description) -> Result<Embedded> {
        (self.edit)(&mut model);
        if let Some(servo) = self.drive {
            drive(&mut model, servo)?;
        }
        cap_contacts(&mut model, self.max_contacts);
        model.options.iterations = self.iterations.unwrap_or(model.options.iterations);
        model.options.noslip_iterations = self.noslip.unwrap_or(model.options.noslip_iterations);
        model.options.tolerance = self.tolerance.unwrap_or(model.options.tolerance);
        let prepared = model.prepare(&self.compile)?;
        let image = prepared.image::<S>()?;
        let model = prepared.description();
        let names = |kind| model.labels(kind).map(|(name, _)| name.to_owned()).collect();
        let constants = Constants::of(&Model::<S>::open(image.bytes())?, names);
        Ok(Embedded {
            image,
            constants,
            code: Routines::default(),
            policy: None,
            warnings: prepared.warnings().to_vec(),
            files: files_of(model),
        })
    }

    fn convert<S: Scalar>(&self) -> Result<Embedded> {
        let stored = Image::load(&self.path)?;
        if !image_holds::<S>(stored.bytes()) && image_holds::<f64>(stored.bytes()) {
            let model = Model::<f64>::open(stored.bytes())?;
            return self.capped::<S>(&Image::of::<f64, S>(&model)?);
        }
        self.capped::<S>(&stored)
    }

    fn capped<S: Scalar>(&self, image: &Image) -> Result<Embedded> {
        let mut model = Model::<S>::open(image.bytes())?;
        model.set_max_contacts(self.max_contacts.unwrap_or(model.max_contacts()));
        if let Some(count) = self.iterations {
            model.set_iterations(count);
        }
        if let Some(count) = self.noslip {
            model.set_no_slip_passes(count);
        }
        model.options.tolerance = self.tolerance.map_or(model.options.tolerance, S::of);
        Embedded::of::<S>(Image::of::<S, S>(&model)?.bytes())
    }
}

/// Actuates the joints that have no actuator. With gains, Euler gives way to `implicitfast`, which keeps them stable.
pub fn drive(model: &mut Description, servo: Servo) -> Result<()> {
    model.actuate(servo)?;
    if servo != Servo::Force && model.options.integrator == Integrator::Euler {
        model.options.integrator = Integrator::ImplicitFast;
    }
    Ok(())
}

/// Caps a model's contacts at `count`, or else at its own cap, or else at `max(16, nv)`, which suits a chip.
pub fn cap_contacts(model: &mut Description, count: Option<u32>) {
    let dofs: usize = model.joints.iter().map(|joint| joint.kind.dofs()).sum();
    model.options.max_contacts = count.or(model.options.max_contacts).or(Some(dofs.max(16) as u32));
}

/// The files that a model's items were written in, and those of its meshes.
fn files_of(model: &Description) -> BTreeSet<PathBuf> {
    let origins =
        constants::KINDS.iter().flat_map(|&kind| model.labels(kind)).chain(model.labels(ItemKind::Mesh));
    let meshes = model.meshes.iter().filter_map(|mesh| mesh.source.path());
    let files = origins.filter_map(|(_, origin)| origin.file.as_deref()).chain(meshes);
    // Cargo would rerun the script on every build for a file that is missing.
    files.filter(|path| path.exists()).map(Path::to_owned).collect()
}

/// Gives cargo an instruction. A line break in a user's text would start another.
fn instruct(key: &str, value: impl std::fmt::Display) {
    println!("cargo::{key}={}", value.to_string().replace(['\n', '\r'], " "));
}

fn fail(error: &Error) -> ! {
    instruct("error", error);
    std::process::exit(1)
}

/// A compiled model, with all that a program needs to know of it before it runs.
#[derive(Clone, Debug)]
pub struct Embedded {
    image: Image,
    constants: Constants,
    code: Routines,
    policy: Option<Policy>,
    warnings: Vec<Error>,
    files: BTreeSet<PathBuf>,
}

impl Embedded {
    /// From an image of `S`. Items get constants if the image has their names.
    pub fn of<S: Scalar>(image: &[u8]) -> Result<Self> {
        Self::named::<S>(image, image)
    }

    /// From an image of `S`, with the names in another image of the same model.
    pub fn named<S: Scalar>(image: &[u8], names: &[u8]) -> Result<Self> {
        let image = Image::from_bytes(image);
        let names = Image::from_bytes(names);
        let model = Model::<S>::open(image.bytes())?;
        let names = Model::<S>::open(names.bytes())?;
        let name = |kind, index| names.name(kind, index).unwrap_or_default().to_owned();
        let constants =
            Constants::of(&model, |kind| (0..model.count(kind) as u32).map(|at| name(kind, at)).collect());
        Ok(Self {
            image,
            constants,
            code: Routines::default(),
            policy: None,
            warnings: Vec::new(),
            files: BTreeSet::new(),
        })
    }

    /// Generates code for the model, in place of any that it has. Only a model of `f32` gets any.
    pub fn specialise(&mut self, wish: &Specialisation) {
        if let Ok(model) = Model::open(self.image.bytes()) {
            self.code = Routines::generate(&model, wish);
        }
    }

    /// The work that has code of its own.
    pub fn routines(&self) -> Vec<Routine> {
        self.code.list()
    }

    /// The `.kin` image, aligned.
    pub fn image(&self) -> &[u8] {
        self.image.bytes()
    }

    /// The size of a `World`'s buffer.
    pub fn world_bytes(&self) -> usize {
        self.constants.world_bytes
    }

    /// The size of a `Dynamics`' buffer.
    pub fn dynamics_bytes(&self) -> usize {
        self.constants.dynamics_bytes
    }

    /// The size of a `RayScene`'s buffer.
    pub fn ray_scene_bytes(&self) -> usize {
        self.constants.ray_scene_bytes
    }

    /// For `build.rs`: ends the build, with the figures, unless the image and a buffer fit a chip with this
    /// much flash and RAM. It leaves 16 KiB for the stack. Whether the code fits too is for the linker to say.
    pub fn require_room(&self, buffer_bytes: usize, flash_bytes: usize, ram_bytes: usize) {
        const STACK_BYTES: usize = 16 << 10;
        let image = self.image().len();
        if image > flash_bytes || buffer_bytes + STACK_BYTES > ram_bytes {
            fail(&Error::of(
                ErrorKind::Limit,
                format!(
                    "the model does not fit: its image takes {image} of the {flash_bytes} bytes of flash, and its \
                 buffer {buffer_bytes} of the {} bytes of RAM that the stack leaves. `hulls` makes the image \
                 smaller, and `max_contacts` the buffer",
                    ram_bytes.saturating_sub(STACK_BYTES)
                ),
            ));
        }
    }

    /// What the importer left out or mended.
    pub fn warnings(&self) -> &[Error] {
        &self.warnings
    }

    /// A Rust module that embeds the image from the file `image_file` beside it, with its constants.
    pub fn rust(&self, image_file: &str) -> String {
        let has_code = !self.routines().is_empty();
        source::rust(&self.constants, image_file, has_code)
            + &if has_code { self.code.rust() } else { String::new() }
            + &self.policy.as_ref().map(Policy::rust).unwrap_or_default()
    }

    /// A C header with the constants, a C file with the image, and one with the generated code. Their identifiers start
    /// with `name`.
    pub fn c(&self, name: &str) -> [String; 3] {
        let prefix = constants::identifiers(&[name.into()]).pop().map(|(prefix, _)| prefix);
        // Names that start with an underscore are the compiler's, and those with ours the library's.
        let prefix = prefix.filter(|prefix| !prefix.starts_with('_') && prefix != "KINRAY");
        source::c(&self.constants, self.image(), &self.code, prefix.as_deref().unwrap_or("MODEL"))
    }
}
