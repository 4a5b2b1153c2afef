//! One rung on one device: building it, and launching it on buffers.

use ocl::prm::Ulong2;
use ocl::{Buffer, Event, Kernel, Program, Queue};
use sdk_common::tune::Problem;
use sdk_common::{Compiler, DeviceInfo, Error, Limits, Result, memory, timeline};

use crate::tuning::{self, Setting};
use crate::{BLOCK, Cipher, Rung};

/// The kernel sources, for a [`Compiler`].
pub const KERNELS: sdk_common::Sources = sdk_common::embed![in "kernels":
    "aes.h",
    "skewed.cl",
    "skewed_ctr.h",
    "nvidia.cl",
    "bitsliced.cl",
    "bitsliced.h",
    "sbox_circuit.h",
    "x86.cl",
    "x86.h",
    "probe.cl",
];

/// A rung, built for one device and for one key size, mode and direction.
#[derive(Debug)]
pub struct AesProgram {
    program: Program,
    device: DeviceInfo,
    setting: Setting,
    built_for: String,
}

impl AesProgram {
    /// Builds `rung` in a `context` that holds `device`. `None` stands for the device's fastest
    /// constant-time rung.
    ///
    /// # Errors
    ///
    /// If the device cannot run the rung, or it does not build.
    pub fn build(
        compiler: &Compiler,
        context: &ocl::Context,
        device: &DeviceInfo,
        cipher: &Cipher,
        rung: Option<Rung>,
    ) -> Result<Self> {
        let setting = match rung {
            Some(rung) => Setting::of(rung, device),
            None => Setting::best(compiler, device, cipher)?,
        };
        let (file, built_for) = (format!("{}.cl", setting.rung), tuning::cipher_options(cipher));
        let options = format!("{built_for} {}", setting.options(compiler, device)?);
        let program = compiler.build(context, &[device], &file, options.trim())?;
        Ok(Self { program, device: device.clone(), setting, built_for })
    }

    /// The candidates that `--tune` tries for ciphers like `cipher` on `device`.
    pub fn problem(device: &DeviceInfo, cipher: &Cipher) -> Problem {
        tuning::problem(device, cipher)
    }

    /// The rung that was built.
    pub fn rung(&self) -> Rung {
        self.setting.rung
    }

    /// A kernel that holds `cipher`'s key and runs on `queue`. A kernel's arguments are shared
    /// state, so each thread needs its own.
    ///
    /// # Errors
    ///
    /// If `cipher` has another key size, mode or direction than the program, or an OpenCL call fails.
    pub fn kernel(&self, queue: &Queue, cipher: &Cipher) -> Result<AesKernel> {
        require_built_for(&self.built_for, cipher)?;
        let keys = memory::upload(queue, &cipher.round_keys())?;
        let sbox = memory::upload(queue, &cipher.sbox())?;
        let mut builder = Kernel::builder();
        builder.program(&self.program).name("aes").queue(queue.clone());
        // The four named arguments are placeholders, which each launch sets.
        builder.arg_named("input", None::<&Buffer<u8>>).arg_named("output", None::<&Buffer<u8>>);
        builder.arg_named("blocks", 0_u64).arg_named("counter", Ulong2::zero());
        builder.arg(&keys).arg(&sbox);
        // SAFETY: the kernel sees our byte buffers as `uint4`, which any 16 bytes are. It needs no
        // clones of them: each launch sets its input and output, and `AesKernel` holds the rest.
        let kernel =
            unsafe { builder.disable_arg_type_check().disable_mem_arg_retention() }.build()?;
        Ok(AesKernel {
            limits: self.device.limits_for(&kernel)?,
            kernel,
            queue: queue.clone(),
            setting: self.setting,
            built_for: self.built_for.clone(),
            cipher: cipher.clone(),
            keys,
            _sbox: sbox,
        })
    }
}

pub(crate) fn require_built_for(options: &str, cipher: &Cipher) -> Result<()> {
    match tuning::cipher_options(cipher) == options {
        true => Ok(()),
        false => Err(Error::Input("the program is for another key size, mode or direction".into())),
    }
}

/// A program with a key and a queue. It works on whole blocks, and never pads.
#[derive(Debug)]
pub struct AesKernel {
    kernel: Kernel,
    queue: Queue,
    setting: Setting,
    built_for: String,
    limits: Limits,
    cipher: Cipher,
    keys: Buffer<u32>,
    _sbox: Buffer<u8>,
}

impl AesKernel {
    /// Changes the key and the IV for the launches that follow.
    ///
    /// # Errors
    ///
    /// If `cipher` has another key size, mode or direction than the program, or an OpenCL call fails.
    pub fn set_cipher(&mut self, cipher: &Cipher) -> Result<()> {
        require_built_for(&self.built_for, cipher)?;
        // Sending the round keys takes as long as a small message. The comparison does not stop at the
        // first difference, so its time does not show where that is.
        if self.cipher.key.iter().zip(cipher.key.iter()).fold(0, |bits, (a, b)| bits | (a ^ b)) != 0
        {
            memory::write(&self.keys, &cipher.round_keys())?;
        }
        self.cipher = cipher.clone();
        Ok(())
    }

    /// Starts the kernel on the first `bytes` of `input`, as the part of a stream that begins at
    /// block `first_block`. `output` may be the same buffer as `input`.
    ///
    /// # Errors
    ///
    /// If the bytes are not whole blocks within both buffers, or an OpenCL call fails.
    pub fn enqueue(
        &mut self,
        input: &Buffer<u8>,
        output: &Buffer<u8>,
        bytes: usize,
        first_block: u64,
    ) -> Result<Event> {
        memory::require_context(&self.queue, &[input, output])?;
        let mut event = Event::empty();
        self.launch(&self.queue, [input, output], bytes, first_block, Some(&mut event))
            .map(|()| event)
    }

    /// Does what [`enqueue`](Self::enqueue) does, on another `queue` of the same device.
    pub(crate) fn launch(
        &self,
        queue: &Queue,
        [input, output]: [&Buffer<u8>; 2],
        bytes: usize,
        first_block: u64,
        mut event: Option<&mut Event>,
    ) -> Result<()> {
        if bytes == 0 || !bytes.is_multiple_of(BLOCK) || bytes > input.len().min(output.len()) {
            return Err(Error::Input(format!(
                "{bytes} bytes are not whole blocks of both buffers"
            )));
        }
        let blocks = bytes / BLOCK;
        let counter = self.cipher.first_counter().wrapping_add(first_block.into());
        self.kernel.set_arg("input", input)?;
        self.kernel.set_arg("output", output)?;
        self.kernel.set_arg("blocks", blocks as u64)?;
        self.kernel.set_arg("counter", Ulong2::new((counter >> 64) as u64, counter as u64))?;

        let (global, local) = self.setting.work_size(&self.limits, blocks);
        let launch = self.kernel.cmd().queue(queue).global_work_size(global).local_work_size(local);
        let launch = match event.as_deref_mut() {
            Some(event) => launch.enew(event),
            None => launch,
        };
        // SAFETY: the kernel touches `blocks` blocks, which both buffers were seen to hold.
        unsafe { launch.enq()? };
        match event {
            Some(event) => timeline::kernel("aes", event),
            None => timeline::kernel_without_event("aes"),
        }
        Ok(())
    }
}

impl Drop for AesKernel {
    /// Overwrites the round keys on the device, since drivers do not clear the memory that they
    /// free.
    fn drop(&mut self) {
        let _ = memory::poison(&self.keys);
    }
}
