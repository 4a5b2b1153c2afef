//! The tuning file: a line that gives the format's version, and then one JSON object a line.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::choice::{Choice, Problem};
use crate::harness::files;
use crate::program::hooks::Chooser;
use crate::{DeviceInfo, Error, Result};

const FIRST_LINE: &str = "opencl-tuning 1";

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub device: String,
    pub driver: String,
    pub problem: String,
    /// The fingerprint of the kernel sources.
    pub kernels: String,
    /// `None` where nothing beat the default.
    #[serde(deserialize_with = "Option::deserialize")]
    pub choice: Option<Choice>,
}

pub(crate) struct TuningFile {
    pub path: PathBuf,
    should_exist: bool,
    /// Read when they are first needed.
    entries: OnceLock<Vec<Entry>>,
    notes: Mutex<Vec<String>>,
}

impl TuningFile {
    pub fn new(path: PathBuf, should_exist: bool) -> Self {
        Self { path, should_exist, entries: OnceLock::new(), notes: Mutex::default() }
    }

    pub fn find(
        &self,
        device: &DeviceInfo,
        problem: &Problem,
        sources: &dyn Fn() -> String,
    ) -> Option<Choice> {
        let (class, path) = (&problem.class, self.path.display());
        let entries = self.entries.get_or_init(|| self.read_entries()).iter();
        let ours =
            entries.filter(|entry| entry.device == key_of(device) && entry.problem == *class);
        let entry = ours.max_by_key(|entry| entry.driver == device.driver)?;
        let fault = match &entry.choice {
            _ if entry.driver != device.driver => "is for another driver",
            _ if entry.kernels != fingerprint(&sources()) => "is for other kernels",
            Some(choice) if !problem.candidates.contains(choice) => "names no known choice",
            choice => {
                let name = choice.as_ref().map_or("the default".into(), Choice::to_string);
                self.note(format!("As tuned in {path}, auto prefers {name} for {class}."));
                return choice.clone();
            }
        };
        self.note(format!(
            "The entry of {path} for {class} {fault}, so it is ignored; run --tune."
        ));
        None
    }

    fn read_entries(&self) -> Vec<Entry> {
        let path = self.path.display();
        if self.should_exist && !self.path.exists() {
            self.note(format!("There is no tuning file {path}, so auto keeps its defaults."));
        }
        let lines = self.read_lines().unwrap_or_else(|error| {
            self.note(format!("The tuning is ignored: {error}."));
            Vec::new()
        });
        let entries: Vec<_> =
            lines.iter().filter_map(|line| serde_json::from_str(line).ok()).collect();
        if let damaged @ 1.. = lines.len() - entries.len() {
            self.note(format!("{damaged} damaged line(s) of {path} are ignored."));
        }
        entries
    }

    /// The lines after the first. A file that is not there has none.
    pub fn read_lines(&self) -> Result<Vec<String>> {
        let text = if self.path.exists() { files::read_text(&self.path)? } else { String::new() };
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        match lines.next() {
            None | Some(FIRST_LINE) => Ok(lines.map(String::from).collect()),
            Some(_) => Err(Error::Input(format!(
                "{} does not start with `{FIRST_LINE}`; delete it, or name another with --tuning",
                self.path.display()
            ))),
        }
    }

    /// Replaces the entry for the same device, driver and problem. Every other line stays.
    pub(crate) fn store(&self, entry: &Entry) -> Result<()> {
        // The tuning file is replaced at each change, so the lock is on a separate file beside it.
        let lock = || {
            self.path.parent().map(fs::create_dir_all).transpose()?;
            let mut name = self.path.clone().into_os_string();
            name.push(".lock");
            let file = File::options().append(true).create(true).read(true).open(name)?;
            file.lock().map(|()| file)
        };
        let _lock =
            lock().map_err(Error::input(format!("cannot write {}", self.path.display())))?;

        let key = |entry: &Entry| [&entry.device, &entry.driver, &entry.problem].map(String::clone);
        let mut lines = self.read_lines()?;
        lines.retain(|line| !serde_json::from_str(line).is_ok_and(|old| key(&old) == key(entry)));
        lines.push(serde_json::json!(entry).to_string());
        files::write(&self.path, format!("{FIRST_LINE}\n{}\n", lines.join("\n")))
    }

    fn note(&self, note: String) {
        let mut notes = self.notes.lock().unwrap_or_else(PoisonError::into_inner);
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut self.notes.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Chooser for TuningFile {
    fn choose(
        &self,
        device: &DeviceInfo,
        problem: &Problem,
        sources: &dyn Fn() -> String,
    ) -> Option<Choice> {
        self.find(device, problem, sources)
    }
}

/// A short digest of the kernels and the flags that a measurement was made with.
pub(crate) fn fingerprint(sources: &str) -> String {
    hex::encode(&Sha256::digest(sources)[..8])
}

/// Identical devices and sub-devices share their entries. The key includes the device's kind,
/// because one driver can present the same processor as a CPU or as a GPU.
pub(crate) fn key_of(device: &DeviceInfo) -> String {
    format!("{} ({})", device.model, format!("{:?}", device.kind).to_uppercase())
}
