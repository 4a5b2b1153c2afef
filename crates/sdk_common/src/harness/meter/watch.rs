//! Checking a launch without leaving the device idle.
//!
//! A GPU fills a buffer hundreds of times faster than the host can download and check it. So the
//! device keeps a copy of an output that passed the host's check, and a kernel compares each later
//! output with that copy. The host checks every output that differs, and occasionally one that does
//! not.

use std::time::Instant;

use ocl::{Buffer, Kernel, OclPrm, Queue};

use crate::verify::{self, Check};
use crate::{Compiler, DeviceInfo, Error, Result, Sources, memory};

const KERNELS: Sources = &[("compare.cl", include_str!("compare.cl"))];

/// The host's periodic checks take 1 / `PARTS` of the time.
const PARTS: u32 = 10;

/// `compare.cl` leaves `EQUAL` in place if the buffers are equal, and writes `DIFFERENT` if not.
const EQUAL: u32 = 0x600d_600d;
const DIFFERENT: u32 = 0;

pub(crate) struct Watch<T: OclPrm> {
    output: Buffer<T>,
    passed: Buffer<T>,
    answer: Buffer<u32>,
    kernel: Kernel,
    /// When the host's next check is due. `None` until an output has passed the host's check.
    next_look: Option<Instant>,
}

impl<T: OclPrm> Watch<T> {
    pub fn new(device: &DeviceInfo, output: &Buffer<T>) -> Result<Self> {
        let queue: &Queue =
            output.default_queue().ok_or(Error::Input("the output has no queue".into()))?;
        let bytes = output.len() * size_of::<T>();
        let (unit, count) =
            if bytes.is_multiple_of(4) { ("uint", bytes / 4) } else { ("uchar", bytes) };
        let options = format!("-D Unit={unit} -D DIFFERENT={DIFFERENT}");
        let program =
            Compiler::new(KERNELS).build(&queue.context(), &[device], "compare.cl", &options)?;

        let (passed, answer) = (memory::buffer(queue, output.len())?, memory::buffer(queue, 1)?);
        let mut builder = Kernel::builder();
        builder.program(&program).name("compare").queue(queue.clone());
        builder.global_work_size(count.next_multiple_of(256));
        // SAFETY: the kernel only compares the buffers' bits, so their type does not matter.
        unsafe { builder.disable_arg_type_check() };
        let kernel = builder.arg(output).arg(&passed).arg(count as u64).arg(&answer).build()?;
        Ok(Self { output: output.clone(), passed, answer, kernel, next_look: None })
    }

    /// Checks the current output. `on_host` is the slow but reliable check against the reference.
    pub fn check(&mut self, on_host: impl FnOnce() -> Result<Check>) -> Result<Check> {
        if self.next_look.is_some_and(|next| Instant::now() < next) {
            let mut answer = [EQUAL];
            self.answer.write(&answer[..]).enq()?;
            // SAFETY: the kernel reads `count` units of each buffer, which is all that they hold.
            unsafe { self.kernel.enq()? };
            self.answer.read(&mut answer[..]).enq()?;
            // A value that is neither `EQUAL` nor `DIFFERENT` was corrupted, which is a failure too.
            if answer != [DIFFERENT] {
                return Ok(verify::exact(&answer, &[EQUAL]));
            }
        }
        let start = Instant::now();
        let check = on_host()?;
        if check.passed() {
            self.output.copy(&self.passed, None, None).enq()?;
            self.next_look = Some(start + PARTS * start.elapsed());
        }
        Ok(check)
    }
}
