//! Processing the input and output pairs, one file per core, while the OpenCL driver starts.

use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, mpsc};
use std::thread;

use crate::Convolver;
use sdk_common::{Error, Report, Result};

use super::file_pair::{FilePair, Shared};
use image_file::Warnings;

/// `start_device` gives a device's name and a convolver on it.
pub fn run(
    pairs: &[FilePair],
    shared: &Shared,
    shows_progress: bool,
    report: &mut Report,
    start_device: impl FnOnce(&mut Report) -> Result<(String, Convolver)>,
) -> Result<()> {
    let (next, (sender, receiver)) = (AtomicUsize::new(0), mpsc::channel());
    let work = |sender: mpsc::Sender<_>| {
        let take =
            || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < pairs.len());
        while let Some(index) = take() {
            let mut warnings = Warnings::default();
            let outcome = pairs[index].run(shared, &mut warnings);
            // A device error would also occur for every remaining file.
            let is_devices_fault = outcome.as_ref().is_err_and(|error| !is_files_fault(error));
            if is_devices_fault || matches!(shared.device.get(), Some(None)) {
                next.store(pairs.len(), Ordering::Relaxed);
            }
            let _ = sender.send((index, outcome, warnings));
        }
    };

    let (mut rows, mut failures) = (Vec::new(), Vec::new());
    let started = thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let spawn = |_| {
            let sender = sender.clone();
            thread::Builder::new().spawn_scoped(scope, || work(sender)).map(drop)
        };
        let spawned =
            (0..cores.min(pairs.len())).try_for_each(spawn).map_err(Error::io("start a thread"));
        drop(sender);

        // The workers wait for this value, so it is set even after a failure.
        let mut release = SetOnDrop(shared, None);
        let started = spawned.and_then(|()| start_device(report));
        let started =
            started.map(|(name, convolver)| release.1 = Some((name, Mutex::new(convolver))));
        drop(release);

        for (done, (index, outcome, warnings)) in (1..).zip(receiver) {
            let name = pairs[index].input.display();
            if shows_progress && started.is_ok() {
                let ending = if outcome.is_ok() { "" } else { " failed" };
                let _ = writeln!(io::stderr(), "[{done}/{}] {name}{ending}", pairs.len());
            }
            match outcome {
                Ok(Some(row)) => {
                    for sentence in warnings.into_sentences() {
                        report.warn(format!("{name}: {sentence}."));
                    }
                    rows.push((index, row));
                }
                Ok(None) => {}
                Err(error) => failures.push((index, error)),
            }
        }
        started
    });

    rows.sort_by_key(|(index, _)| *index);
    rows.into_iter().for_each(|(_, row)| report.add(row));
    failures.sort_by_key(|(index, _)| *index);
    if !shared.names_files {
        return failures.pop().map_or(started, |(_, error)| Err(error));
    }
    started?;
    if let Some(index) = failures.iter().position(|(_, error)| !is_files_fault(error)) {
        return Err(failures.swap_remove(index).1);
    }
    let list: String = failures.iter().map(|(_, error)| format!("\n  {error}")).collect();
    let summary = format!("{} of {} files were not filtered:{list}", failures.len(), pairs.len());
    match failures.iter().all(|(_, error)| matches!(error, Error::Input(_))) {
        _ if failures.is_empty() => Ok(()),
        true => Err(Error::Input(summary)),
        false => Err(Error::io("finish")(io::Error::other(summary))),
    }
}

fn is_files_fault(error: &Error) -> bool {
    matches!(error, Error::Input(_) | Error::Io { .. })
}

struct SetOnDrop<'a>(&'a Shared, Option<(String, Mutex<Convolver>)>);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        let _ = self.0.device.set(self.1.take());
    }
}
