//! Compiles a design with Verilator into a shared library, once for each content.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::error::{Result, at};
use crate::tools::{self, Tool};

const HARNESS: &str = include_str!("harness.cpp");
const LIBRARY: &str = "model.so";

/// What Verilator needs of a design.
pub(crate) struct Sources {
    pub(crate) top: String,
    pub(crate) files: Vec<(String, String)>,
    pub(crate) clock: &'static str,
    /// The ports that the harness exposes, in order.
    pub(crate) ports: Vec<String>,
    /// More arguments for Verilator.
    pub(crate) flags: Vec<String>,
}

/// The library for `sources`, from the cache if it is there.
pub(super) fn library(sources: &Sources) -> Result<PathBuf> {
    let ports: String = sources.ports.iter().map(|port| format!(" PORT({port})")).collect();
    let header = format!("#define KINRAY_CLOCK {}\n#define KINRAY_PORTS(PORT){ports}\n", sources.clock);
    let mut files = sources.files.clone();
    files.push(("harness.cpp".to_owned(), HARNESS.to_owned()));

    let fixed = "--cc --exe --prefix Vmodel --Mdir build -O3 --x-assign fast --output-split 0 \
                 --output-split-cfuncs 2000 --inline-mult 50 -CFLAGS -fPIC -CFLAGS -I.. -LDFLAGS -shared -o";
    let mut arguments: Vec<_> =
        fixed.split_whitespace().chain([LIBRARY, "--top-module", &sources.top]).collect();
    arguments.extend(sources.flags.iter().map(String::as_str));
    arguments.extend(files.iter().map(|(name, _)| name.as_str()));
    let make = "-j2 -f Vmodel.mk OPT_FAST=-O1 OPT_SLOW=-O0 OPT_GLOBAL=-O0 VM_PARALLEL_BUILDS=1 VM_FAST=hot VM_SLOW=cold";

    let mut hasher = DefaultHasher::new();
    (&files, &header, &arguments, make, std::env::consts::ARCH).hash(&mut hasher);
    let cache = tools::cache().join("rtu");
    let library = cache.join(format!("{}-{:016x}.so", sources.top, hasher.finish()));
    if library.is_file() {
        return Ok(library);
    }

    // Whoever comes second waits here, and then finds the library.
    fs::create_dir_all(&cache).map_err(at(&cache))?;
    let lock_path = library.with_extension("lock");
    let lock = fs::File::create(&lock_path).map_err(at(&lock_path))?;
    lock.lock().map_err(at(&lock_path))?;
    if !library.is_file() {
        [Tool::VERILATOR, Tool::COMPILER, Tool::MAKE]
            .into_iter()
            .try_for_each(|tool| tool.locate().map(drop))?;
        // Verilator's makefiles refuse a path with a space, which a home folder may have.
        let folder = tools::scratch()?;
        tools::write_files(folder.path(), &files)?;
        tools::write_files(folder.path(), &[("ports.h".to_owned(), header)])?;
        Tool::VERILATOR.run(folder.path(), &arguments)?;
        let build = folder.path().join("build");
        tools::write_files(&build, &unite(&build)?)?;
        Tool::MAKE.run(&build, make.split(' '))?;
        let partial = library.with_extension("partial");
        fs::copy(build.join(LIBRARY), &partial)
            .and_then(|_| fs::rename(&partial, &library))
            .map_err(at(&library))?;
    }
    Ok(library)
}

/// Two files that include all of Verilator's: those that run on every clock, and the rest. Compiling
/// each by itself would spend most of its time in the same headers.
fn unite(build: &Path) -> Result<[(String, String); 2]> {
    let entries = fs::read_dir(build).map_err(at(build))?.flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| name.ends_with(".cpp"));
    names.sort();
    Ok([("hot.cpp", false), ("cold.cpp", true)].map(|(file, is_cold)| {
        let chosen = names.iter().filter(|name| name.ends_with("__Slow.cpp") == is_cold);
        (file.to_owned(), chosen.map(|name| format!("#include \"{name}\"\n")).collect())
    }))
}
