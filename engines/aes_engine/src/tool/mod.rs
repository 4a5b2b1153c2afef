//! The `encrypt` and `decrypt` subcommands.

mod mode;
mod secret;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::{Cipher, Engine, Mode, Rung, Settings};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use sdk_common::files::Use;
use sdk_common::verify::Check;
use sdk_common::{Compiler, Error, Options, Pick, Report, Result, Row, files, timing};
use structopt::StructOpt;
use zeroize::Zeroizing;

use mode::{ModeName, SCOPE};

/// The first bytes of a file that `openssl enc` has encrypted with a password: raw, and in base64.
const SALTED: [&[u8]; 2] = [b"Salted__", b"U2FsdGVkX1"];

#[cfg_attr(doc, doc = "The subcommands.")]
#[cfg_attr(not(doc), allow(missing_docs))]
#[allow(missing_debug_implementations, reason = "it holds a key")]
#[derive(StructOpt)]
pub enum Tool {
    /// Encrypts a file, as `openssl enc -K KEY -iv IV` does
    #[structopt(after_help = sdk_common::FILE_TOOL)]
    Encrypt(Arguments),
    /// Decrypts a file, as `openssl enc -d -K KEY -iv IV` does
    #[structopt(after_help = sdk_common::FILE_TOOL)]
    Decrypt(Arguments),
}

#[allow(missing_debug_implementations, reason = "it holds a key")]
#[derive(StructOpt)]
pub struct Arguments {
    /// Mode of operation: ctr or ecb
    #[structopt(long, value_name = "MODE", default_value = "ctr")]
    mode: ModeName,
    /// Not supported. The option exists only so that using it gives a clear error
    #[structopt(long, aliases = &["pass", "passphrase"], hidden = true, parse(from_os_str))]
    password: Option<OsString>,
    /// The key: 32, 48 or 64 hex digits. Other users can see it in the process list
    #[structopt(long, value_name = "HEX", parse(from_os_str))]
    key: Option<OsString>,
    /// A file that holds the key in hex
    #[structopt(long, value_name = "FILE", parse(from_os_str))]
    key_file: Option<PathBuf>,
    /// CTR's first counter block: 32 hex digits. Never use one twice with the same key
    #[structopt(long, value_name = "HEX", parse(from_os_str))]
    iv: Option<OsString>,
    /// In ECB, add or remove no PKCS#7 padding
    #[structopt(long)]
    no_pad: bool,
    /// The file to read, or - for stdin
    #[structopt(name = "IN", parse(from_os_str))]
    input: PathBuf,
    /// The file to write, or - for stdout
    #[structopt(name = "OUT", parse(from_os_str))]
    output: PathBuf,
}

impl Tool {
    /// Runs the subcommand.
    ///
    /// # Errors
    ///
    /// If an option or the input is bad, a file cannot be read or written, or a device fails.
    pub fn run(&self, options: &Options, compiler: &Compiler, report: &mut Report) -> Result<()> {
        let (Self::Encrypt(arguments) | Self::Decrypt(arguments)) = self;
        let to_stdout = is_dash(&arguments.output) || files::is_stdout(&arguments.output);
        report.begin_tool(to_stdout)?;
        arguments.claim_files(report)?;
        let (key, mode) = (arguments.key()?, arguments.mode()?);
        let (name, cipher) = match self {
            Self::Encrypt(_) => ("encrypt", Cipher::encrypt(&key, mode)?),
            Self::Decrypt(_) => ("decrypt", Cipher::decrypt(&key, mode)?),
        };
        let (mut input, length) = open_input(&arguments.input)?;
        if let Some(length) = length {
            input = self.unless_salted(input)?;
            cipher.check_length(length)?;
        }
        let mut file =
            (!to_stdout).then(|| files::Output::create(&arguments.output)).transpose()?;

        let rung = options.pick(Rung::ALL, Pick::Auto)?.named();
        let settings = Settings { rung, verify: options.verify, ..Settings::default() };
        let devices = match options.device_kind() {
            Some(_) => options.devices(report)?,
            None => vec![options.device(report)?],
        };
        let mut engine = Engine::new(compiler, &devices, &cipher, settings)?;
        if compiler.dump(report)? {
            return Ok(());
        }

        // Reading a pipe may block, so the first read comes after all other steps that can fail.
        if length.is_none() {
            input = self.unless_salted(input)?;
        }
        let input = progress_bar(length, options.quiet).wrap_read(input);
        let output: &mut (dyn Write + Send) = match &mut file {
            Some(file) => file,
            None => &mut io::stdout(),
        };
        let (taken, timing) = timing::stopwatch(|| match length {
            Some(_) => engine.stream_with(&cipher, input, output),
            None => engine.stream_pipe_with(&cipher, input, output),
        })?;
        file.map(files::Output::commit).transpose()?;

        let total: u64 = taken.iter().sum();
        let names: Vec<_> = devices.iter().map(|device| &*device.name).collect();
        let rungs: Vec<_> = engine.rungs().iter().map(Rung::to_string).collect();
        let mut row = Row::new(name, &names.join(" + "), timing, total)
            .param("size", total)
            .param("mode", arguments.mode.to_string())
            .param("key_bits", 8 * key.len())
            .param("kernel", rungs.join(" + "))
            .checked(options.verify.then(Check::default)); // a wrong chunk is a fatal error
        // Nothing in the output holds the IV, and the file cannot be decrypted without it.
        if let Mode::Ctr { iv } = mode {
            row = row.param("iv", hex::encode(iv));
        }
        for (name, bytes) in names.iter().zip(taken).filter(|_| names.len() > 1) {
            row = row.part(name, bytes as f64 / total.max(1) as f64, None);
        }
        report.add(row);
        if options.verify && matches!(self, Self::Decrypt(_)) {
            report.note("-e checked the device's arithmetic, and not the key: a wrong key passes too, and gives noise.");
        }
        Ok(())
    }

    /// Returns a reader of all of `input`. Fails if the input is to be decrypted and has the header
    /// that OpenSSL writes when it uses a password. Decrypting such a file with a raw key gives
    /// noise.
    fn unless_salted(&self, mut input: Box<dyn Read + Send>) -> Result<Box<dyn Read + Send>> {
        if matches!(self, Self::Encrypt(_)) {
            return Ok(input);
        }
        let (mut start, wanted) = (Vec::new(), SALTED[1].len());
        (&mut input)
            .take(wanted as u64)
            .read_to_end(&mut start)
            .map_err(Error::io("read the input"))?;
        if SALTED.iter().any(|mark| start.starts_with(mark)) {
            return Err(Error::Input(
                "the input starts with `Salted__`, plainly or in base64, so OpenSSL has made it from \
                 a password. This tool takes only raw keys; use `openssl enc -d` to read it"
                    .into(),
            ));
        }
        // A terminal reports end-of-file only once, and another read would block.
        let rest = input.take(if start.len() < wanted { 0 } else { u64::MAX });
        Ok(Box::new(io::Cursor::new(start).chain(rest)))
    }
}

impl Arguments {
    fn claim_files(&self, report: &mut Report) -> Result<()> {
        let or_stream = |path, stream| if is_dash(path) { Path::new(stream) } else { path };
        report.claim(Use::Read, "the input", or_stream(&self.input, "/dev/stdin"))?;
        if let Some(path) = &self.key_file {
            report.claim(Use::Read, "--key-file", path)?;
        }
        report.claim(Use::Write, "the output", or_stream(&self.output, "/dev/stdout"))
    }

    fn key(&self) -> Result<Zeroizing<Vec<u8>>> {
        if self.password.is_some() {
            return Err(Error::Input(format!("{SCOPE}; give --key-file")));
        }
        match (&self.key, &self.key_file) {
            (Some(text), None) => {
                secret::key(&text.to_string_lossy()).map_err(Error::input("--key"))
            }
            (None, Some(path)) => {
                let text = Zeroizing::new(files::read_text(path)?);
                secret::key(&text).map_err(Error::input(path.display()))
            }
            _ => Err(Error::Input("give the key with one of --key and --key-file".into())),
        }
    }

    fn mode(&self) -> Result<Mode> {
        let fault = match (self.mode, &self.iv) {
            (ModeName::Ecb, None) => return Ok(Mode::Ecb { pad: !self.no_pad }),
            (ModeName::Ecb, Some(_)) => "ECB has no IV; leave --iv out",
            (ModeName::Ctr, _) if self.no_pad => "CTR has no padding; leave --no-pad out",
            (ModeName::Ctr, None) => {
                "CTR needs --iv with 32 hex digits, such as `openssl rand -hex 16` gives"
            }
            (ModeName::Ctr, Some(text)) => {
                let iv = secret::iv(&text.to_string_lossy()).map_err(Error::input("--iv"))?;
                return Ok(Mode::Ctr { iv });
            }
        };
        Err(Error::Input(fault.into()))
    }
}

fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The input, and its length where that is known in advance.
fn open_input(path: &Path) -> Result<(Box<dyn Read + Send>, Option<u64>)> {
    if is_dash(path) {
        return Ok((Box::new(io::stdin()), None));
    }
    let file = engine_common::Input::open(path)?;
    let length = file.known_len();
    Ok((Box::new(file), length))
}

/// Drawn on stderr, and only if that is a terminal.
fn progress_bar(length: Option<u64>, quiet: bool) -> ProgressBar {
    let target = if quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
    let template = match length {
        Some(_) => "{wide_bar} {bytes} of {total_bytes}, {bytes_per_sec}, {eta} left",
        None => "{spinner} {bytes}, {bytes_per_sec}",
    };
    ProgressBar::with_draw_target(length, target)
        .with_style(ProgressStyle::with_template(template).expect("the templates are valid"))
        .with_finish(ProgressFinish::AndClear)
}
