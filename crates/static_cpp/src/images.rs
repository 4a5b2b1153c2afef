//! The built-in kernel, compiled in advance for each route, so that running it needs no clang.

use std::path::Path;

use sdk_common::{Compiler, Result, files};
use sha2::{Digest, Sha256};

use crate::{KERNELS, Route, SOURCE, clang};

macro_rules! image {
    ($name:literal) => {
        ($name, include_bytes!(concat!("../", env!("KERNEL_DIR"), "/images/", $name)))
    };
}

/// A file's name in `kernels/images`, and its bytes.
type File = (&'static str, &'static [u8]);

const IMAGES: [(Route, File); 3] = [
    (Route::Spirv, image!("rect.spv")),
    (Route::Ptx, image!("rect.ptx")),
    (Route::Spir, image!("rect.bc")),
];

/// The [`fingerprint`] of the source that the images were made from.
const MADE_FROM: File = image!("made-from.sha256");

/// The image for `route`, only if it was made from exactly this source, with no flags.
pub fn embedded(route: Route, source: &str, flags: &str) -> Option<&'static [u8]> {
    let is_current = flags.is_empty() && fingerprint(source).as_bytes() == MADE_FROM.1.trim_ascii();
    IMAGES.iter().find(|image| is_current && image.0 == route).map(|(_, (_, bytes))| *bytes)
}

/// Compiles the built-in source for every route, and writes the images to `folder`.
pub fn regenerate(folder: &Path) -> Result<()> {
    let compiler = Compiler::new(KERNELS);
    let source = compiler.source(SOURCE)?;
    let images =
        IMAGES.map(|(route, (name, _))| Ok((name, clang::compile(route, &source, "", &compiler)?)));
    for (name, bytes) in images.into_iter().collect::<Result<Vec<_>>>()? {
        files::write(&folder.join(name), bytes)?;
    }
    files::write(&folder.join(MADE_FROM.0), fingerprint(&source) + "\n")
}

fn fingerprint(source: &str) -> String {
    let commands = IMAGES.map(|(route, _)| clang::arguments(route)).join("\n");
    hex::encode(Sha256::new().chain_update(commands).chain_update(source).finalize())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_images_are_as_new_as_their_source() {
        let source = Compiler::new(KERNELS).source(SOURCE).unwrap();
        for (route, _) in IMAGES {
            let fix = "run `cargo run --example kernel_images`, or `cargo xtask kernels`";
            assert!(embedded(route, &source, "").is_some_and(|image| !image.is_empty()), "{fix}");
            assert!(embedded(route, &source, "-D X").is_none());
            assert!(embedded(route, &source.replace("* self", "+ self"), "").is_none());
        }
    }
}
