//! The file of `--dump` and `--load`: a line `opencl-dump 1 <SHA-256 of the rest>`, then JSON.
//!
//! Drivers do not validate the binaries that they are given, and some crash on a bad one. So
//! everything is checked here first.

use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::harness::files;
use crate::{DeviceInfo, Error, Result};

const MAGIC: &str = "opencl-dump";
const FORMAT: &str = "1";
const MAX_BYTES: u64 = 256 << 20;

/// Everything that decides what a binary holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Identity {
    device: String,
    driver: String,
    file: String,
    source_sha256: String,
    options: String,
}

impl Identity {
    pub fn new(device: &DeviceInfo, file: &str, source: &str, options: &str, flags: &str) -> Self {
        Self {
            device: device.model.clone(),
            driver: device.driver.clone(),
            file: file.into(),
            source_sha256: sha256(source.as_bytes()),
            options: format!("{options} {flags}").trim().into(),
        }
    }

    fn fields(&self) -> [(&str, &str); 5] {
        [
            ("device", &self.device),
            ("driver", &self.driver),
            ("kernel file", &self.file),
            ("source hash", &self.source_sha256),
            ("build options", &self.options),
        ]
    }
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    identity: Identity,
    #[serde(with = "hex")]
    binary: Vec<u8>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Dump {
    programs: Vec<Entry>,
}

impl Dump {
    pub fn add(&mut self, identity: Identity, binary: Vec<u8>) {
        if self.programs.iter().all(|entry| entry.identity != identity) {
            self.programs.push(Entry { identity, binary });
        }
    }

    /// Adds all the programs of `other`.
    pub fn include(&mut self, other: &Self) {
        other
            .programs
            .iter()
            .for_each(|entry| self.add(entry.identity.clone(), entry.binary.clone()));
    }

    /// The binary for `wanted`, or an error that names how the nearest one differs.
    pub fn find(&self, wanted: &Identity) -> Result<Vec<u8>> {
        let mut candidates: Vec<_> = self.programs.iter().collect();
        for (index, (field, needed)) in wanted.fields().into_iter().enumerate() {
            let saved = candidates.first().map_or("", |entry| entry.identity.fields()[index].1);
            candidates.retain(|entry| entry.identity.fields()[index].1 == needed);
            if candidates.is_empty() {
                return Err(Error::Input(format!(
                    "the dump was made with {field} `{saved}`, but this run needs `{needed}`\n\
                     make a new one with --dump and the same options as this run"
                )));
            }
        }
        Ok(candidates[0].binary.clone())
    }

    /// Returns the number of programs written.
    pub fn write(&self, path: &Path) -> Result<usize> {
        let body = format!("{:#}\n", serde_json::json!(self));
        files::write(path, format!("{MAGIC} {FORMAT} {}\n{body}", sha256(body.as_bytes())))?;
        Ok(self.programs.len())
    }

    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        (files::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes))
            .map_err(Error::input(path.display()))?;
        Self::decode(&bytes).map_err(|why| {
            Error::Input(format!("{} {why}; make a new one with --dump", path.display()))
        })
    }

    fn decode(bytes: &[u8]) -> Result<Self, &'static str> {
        let mut parts = bytes.splitn(4, |byte| b" \n".contains(byte));
        let mut next = || parts.next().unwrap_or_default();
        if next() != MAGIC.as_bytes() {
            return Err("is not a program dump");
        }
        if next() != FORMAT.as_bytes() {
            return Err("has a format version that this release does not know");
        }
        let (checksum, body) = (next(), next());
        if checksum != sha256(body).as_bytes() {
            return Err("is damaged or cut short: its checksum does not match");
        }
        serde_json::from_slice(body).map_err(|_| "is damaged: its list of programs is not valid")
    }
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Format 1, which every later release must still open.
    const STORED: &[u8] = include_bytes!("../../../tests/format-1.dump");

    fn identity() -> Identity {
        Identity {
            device: "Card".into(),
            driver: "Driver 1.0".into(),
            file: "a.cl".into(),
            source_sha256: sha256(b"source"),
            options: "-D N=1".into(),
        }
    }

    #[test]
    fn format_1_opens() {
        assert_eq!(Dump::decode(STORED).unwrap().find(&identity()).unwrap(), [1, 2, 255]);
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_refused() {
        for position in 0..STORED.len() {
            assert!(Dump::decode(&STORED[..position]).is_err());
            for bit in 0..8 {
                let mut bytes = STORED.to_vec();
                bytes[position] ^= 1 << bit;
                assert!(Dump::decode(&bytes).is_err(), "byte {position}, bit {bit}");
            }
        }
    }

    #[test]
    fn a_mismatch_names_what_differs() {
        let other = || "other".to_owned();
        for (wanted, field) in [
            (Identity { device: other(), ..identity() }, "device `Card`"),
            (Identity { driver: other(), ..identity() }, "driver `Driver 1.0`"),
            (Identity { file: other(), ..identity() }, "kernel file"),
            (Identity { source_sha256: other(), ..identity() }, "source hash"),
            (Identity { options: other(), ..identity() }, "build options `-D N=1`"),
        ] {
            let message = Dump::decode(STORED).unwrap().find(&wanted).unwrap_err().to_string();
            assert!(message.contains(field), "{message}");
        }
    }
}
