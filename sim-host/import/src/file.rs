//! Reads users' files, within a size limit.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Error, Result};

/// The size of the largest mesh, table or image that is read.
pub const MAX_FILE_BYTES: u64 = 1 << 30;

/// The bytes of a file or pipe, refused if there are more than `limit`.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let failed = |cause| Error::new(format!("cannot read the file: {cause}")).in_file(path);
    let too_large = || Error::new(format!("the file is over the limit of {} MiB", limit >> 20)).in_file(path);
    let file = File::open(path).map_err(failed)?;
    let size = file.metadata().map_err(failed)?.len();
    if size > limit {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(limit + 1).read_to_end(&mut bytes).map_err(failed)?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

/// The text in a file's bytes: UTF-8, or what a byte order mark says.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The lines of a text with their numbers from 1, whether LF, CRLF or CR ends them.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r')))
}

/// A file name's extension in lower case, or nothing.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}
