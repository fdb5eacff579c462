//! The C header is generated from the library's source, and stored, so that a change to it is seen in review.

use std::path::Path;

#[test]
fn the_stored_header_is_the_generated_one() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../hal/c");
    let mut builder = cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap());
    builder = builder.with_src(folder.join("lib.rs"));
    let mut generated = Vec::new();
    builder.generate().unwrap().write(&mut generated);
    if std::env::var_os("KINRAY_BLESS").is_some() {
        std::fs::write(folder.join("kinray.h"), &generated).unwrap();
    }
    let stored = std::fs::read(folder.join("kinray.h")).unwrap();
    assert!(
        stored == generated,
        "the C API has changed: if released programs still work, run with KINRAY_BLESS=1"
    );
}
