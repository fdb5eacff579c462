//! Where results go: standard output, or a file that appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use tempfile::TempPath;

/// The unfinished files of this process. Each is listed for as long as it exists.
static DRAFTS: Mutex<Vec<Weak<TempPath>>> = Mutex::new(Vec::new());

fn drafts() -> MutexGuard<'static, Vec<Weak<TempPath>>> {
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A buffered destination. A file is written beside its final name and moved there by
/// [`finish`](Self::finish); dropping the `Output` first leaves what was there before.
pub struct Output {
    writer: BufWriter<Box<dyn Write + Send>>,
    /// What errors call the destination.
    name: String,
    rename: Option<(Arc<TempPath>, PathBuf)>,
}

impl Output {
    /// Opens `path`, or standard output for `None` and `-`.
    pub fn create(path: Option<&Path>) -> io::Result<Self> {
        let Some(path) = path.filter(|path| *path != Path::new("-")) else {
            return Ok(Self::new(io::stdout(), "standard output".into(), None));
        };
        let name = path.display().to_string();
        Self::file(path, name.clone()).map_err(|error| naming(&name, &error))
    }

    /// Writes a whole file, or standard output for `None` and `-`.
    pub fn write_whole(path: Option<&Path>, bytes: &[u8]) -> io::Result<()> {
        let mut output = Self::create(path)?;
        output.write_all(bytes)?;
        output.finish()
    }

    /// Flushes, and gives a file its name.
    pub fn finish(mut self) -> io::Result<()> {
        self.flush()?;
        let Self { writer, name, rename } = self;
        drop(writer);
        let _unchanged = drafts();
        let rename = rename.and_then(|(draft, path)| Some((Arc::into_inner(draft)?, path)));
        rename.map_or(Ok(()), |(draft, path)| draft.persist(path).map_err(|e| naming(&name, &e.error)))
    }

    /// Removes every unfinished file, and lets no other start or finish while `exit` ends the process.
    pub fn abandon_all(exit: impl FnOnce()) {
        let drafts = drafts();
        drafts.iter().filter_map(Weak::upgrade).for_each(|draft| drop(fs::remove_file(&*draft)));
        exit();
    }

    fn new(
        sink: impl Write + Send + 'static,
        name: String,
        rename: Option<(Arc<TempPath>, PathBuf)>,
    ) -> Self {
        Self { writer: BufWriter::with_capacity(1 << 16, Box::new(sink)), name, rename }
    }

    fn file(path: &Path, name: String) -> io::Result<Self> {
        let existing = fs::metadata(path).ok();
        // A device or a pipe cannot be replaced.
        if existing.as_ref().is_some_and(|found| !found.is_file()) {
            return Ok(Self::new(File::create(path)?, name, None));
        }
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        let mut drafts = drafts();
        let draft = tempfile::Builder::new().prefix(".kinray-").make_in(folder, |p| File::create_new(p))?;
        let (file, draft) = draft.into_parts();
        let draft = Arc::new(draft);
        drafts.retain(|draft| draft.strong_count() > 0);
        drafts.push(Arc::downgrade(&draft));
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        Ok(Self::new(file, name, Some((draft, path))))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes).map_err(|error| naming(&self.name, &error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().map_err(|error| naming(&self.name, &error))
    }
}

fn naming(name: &str, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {name}: {error}"))
}
