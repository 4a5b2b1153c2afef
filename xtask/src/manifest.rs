//! The runs that a sample lists in its manifest, under `[package.metadata.sample]`.

use std::fs;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::cargo::Package;

/// The samples' manifests, as they were when this program was built.
const EMBEDDED: &[&str] = &include!(concat!(env!("OUT_DIR"), "/manifests.rs"));

/// Each string is the options of one run.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Listed {
    /// Whether the program has a command line of its own, so that only `new` and the tests use it.
    pub is_application: bool,
    /// Small runs that between them reach every portable kernel.
    pub check_kernels: Vec<String>,
    /// More such runs, which would take many minutes if also checked for uninitialised values.
    pub check_kernels_long: Vec<String>,
    /// Runs at real sizes, whose kernels are the ones that `auto` picks.
    pub check_auto: Vec<String>,
    /// Runs whose kernels for CPUs must not turn into gather instructions.
    pub check_cpu: Vec<String>,
    /// Kernel files for one vendor's devices.
    pub not_portable: Vec<String>,
    /// Kernel files that only an example launches.
    pub not_in_lesson: Vec<String>,
    /// The runs that `qualify` makes for each rung. The first is small, and is also used to test
    /// `--dump` and `--load`.
    pub qualify_rungs: Vec<String>,
    /// The runs that `qualify` makes once, exactly as written.
    pub qualify_once: Vec<String>,
    /// Runs of the file tools, on files that `qualify` generates.
    pub qualify_tools: Vec<String>,
    /// The run that `qualify` uses for the soak test.
    pub qualify_soak: String,
    /// For `new`: typical defines for an editor, and its options if the language is not OpenCL C.
    pub editor_defines: String,
    pub editor_language: Option<String>,
    /// What `tune` runs with `--tune`.
    pub tune: Vec<String>,
}

pub fn is_application(program: &str) -> bool {
    Listed::of(program, None).is_ok_and(|listed| listed.is_application)
}

impl Listed {
    /// From the manifest among `packages`, or with no workspace the embedded one. A sample that lists
    /// nothing is run with no options.
    pub fn of(sample: &str, packages: Option<&[Package]>) -> Result<Self> {
        let texts = match packages {
            Some(packages) => {
                packages.iter().map(|package| fs::read_to_string(&package.manifest_path)).collect()
            }
            None => Ok(Vec::from_iter(EMBEDDED.iter().map(|&text| text.to_owned()))),
        };
        let mut listed = None;
        for text in texts? {
            let package = toml_edit::de::from_str::<Value>(&text)?["package"].take();
            if package["name"] == sample {
                listed = serde_json::from_value(package["metadata"]["sample"].clone())
                    .with_context(|| format!("[package.metadata.sample] of {sample}"))?;
            }
        }
        let mut listed: Self = listed.unwrap_or_default();
        for runs in [&mut listed.check_kernels, &mut listed.qualify_rungs] {
            runs.extend(runs.is_empty().then(String::new));
        }
        Ok(listed)
    }
}
