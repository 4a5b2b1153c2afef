//! Buffers and host memory, with sizes checked before anything can panic or abort.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ocl::{Buffer, Event, MemFlags, MemMap, OclPrm, Queue};

use crate::device::contexts::{self, MIXED};
use crate::{DeviceInfo, Error, Kind, Result, timeline};

/// Rejects a job whose `buffers`, in bytes, do not fit `device`, or whose `host_bytes` do not fit
/// this process. A driver may not detect that until the first command, and may then abort.
///
/// # Errors
///
/// [`Error::Input`], with the limit that the sizes exceed.
pub fn require_room(device: &DeviceInfo, buffers: &[usize], host_bytes: usize) -> Result<()> {
    let refuse = |what: &str, need: u128, have: usize| {
        Err(Error::Input(format!(
            "this size needs {what} of {}, but {} has room for {}; choose a smaller one",
            readable_size(need),
            device.name,
            readable_size(have as u128)
        )))
    };
    let limits = &device.limits;
    if let Some(&size) = buffers.iter().find(|&&size| size > limits.buffer_bytes) {
        return refuse("a buffer", size as u128, limits.buffer_bytes);
    }
    // A CPU device's memory is the host's.
    let on_device: u128 = buffers.iter().map(|&size| size as u128).sum();
    let on_host = host_bytes as u128 + if device.kind == Kind::Cpu { on_device } else { 0 };
    if on_device > limits.memory_bytes as u128 {
        return refuse("memory", on_device, limits.memory_bytes);
    }
    let trial = reserve::<u8>(usize::try_from(on_host).unwrap_or(usize::MAX))?;
    std::hint::black_box(&trial);
    Ok(())
}

/// Refuses `buffers` that a command on `queue` cannot use. Some drivers do not check this, and crash.
///
/// # Errors
///
/// [`Error::Input`] if one of them belongs to another context.
pub fn require_context<T: OclPrm>(queue: &Queue, buffers: &[&Buffer<T>]) -> Result<()> {
    match buffers
        .iter()
        .all(|buffer| contexts::of_memory(buffer.as_core()) == contexts::of_queue(queue))
    {
        true => Ok(()),
        false => Err(Error::Input(format!("a buffer and the queue that is to use it {MIXED}"))),
    }
}

/// `len` zeros, or an error where `vec!` would abort.
///
/// # Errors
///
/// If the host has too little memory.
pub fn zeros<T: Copy + Default>(len: usize) -> Result<Vec<T>> {
    let mut values = reserve(len)?;
    values.resize(len, T::default());
    Ok(values)
}

fn reserve<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(len).map_err(|_| {
        let size = readable_size(len as u128 * size_of::<T>() as u128);
        Error::Input(format!("this size needs {size} of host memory, which is not available"))
    })?;
    Ok(values)
}

/// A device buffer of `len` elements, whose commands go to `queue` unless told otherwise.
///
/// # Errors
///
/// If an OpenCL call fails.
pub fn buffer<T: OclPrm>(queue: &Queue, len: usize) -> Result<Buffer<T>> {
    allocate(queue, len, MemFlags::READ_WRITE)
}

fn allocate<T: OclPrm>(queue: &Queue, len: usize, flags: MemFlags) -> Result<Buffer<T>> {
    // `ocl` panics on an empty buffer, and overflows if the size in bytes does not fit a `usize`.
    if len == 0 || len.checked_mul(size_of::<T>()).is_none() {
        return Err(Error::Input(format!("a buffer cannot hold {len} elements")));
    }
    Ok(Buffer::builder().queue(queue.clone()).flags(flags).len(len).build()?)
}

/// A device buffer that holds a copy of `values`.
///
/// # Errors
///
/// If an OpenCL call fails.
pub fn upload<T: OclPrm>(queue: &Queue, values: &[T]) -> Result<Buffer<T>> {
    let buffer = buffer(queue, values.len())?;
    write(&buffer, values)?;
    Ok(buffer)
}

/// A host copy of a whole buffer.
///
/// # Errors
///
/// If an OpenCL call fails.
pub fn download<T: OclPrm>(buffer: &Buffer<T>) -> Result<Vec<T>> {
    let mut values = zeros(buffer.len())?;
    read(buffer, &mut values)?;
    Ok(values)
}

/// Copies `values` to the start of `buffer`, and waits until commands on any queue can see them.
///
/// # Errors
///
/// If an OpenCL call fails.
pub fn write<T: OclPrm>(buffer: &Buffer<T>, values: &[T]) -> Result<()> {
    let mut event = Event::empty();
    buffer.write(values).enew(&mut event).enq()?;
    timeline::transfer("upload", &event);
    // A blocking write may return as soon as the driver has its own copy of `values`, as on Intel's
    // runtime. Only the event shows that they have reached the buffer.
    Ok(event.wait_for()?)
}

/// Fills `values` from the start of `buffer`, and waits.
///
/// # Errors
///
/// If an OpenCL call fails.
pub fn read<T: OclPrm>(buffer: &Buffer<T>, values: &mut [T]) -> Result<()> {
    let mut event = Event::empty();
    buffer.read(values).enew(&mut event).enq()?;
    timeline::transfer("download", &event);
    Ok(())
}

/// Fills a buffer with 0xff bytes, which are NaN as floats, and waits. If a kernel then fails to
/// write an element, a correct value from an earlier kernel cannot hide the mistake.
///
/// # Errors
///
/// If an OpenCL call fails.
pub fn poison<T: OclPrm + bytemuck::AnyBitPattern>(buffer: &Buffer<T>) -> Result<()> {
    let pattern: T = bytemuck::pod_read_unaligned(&vec![0xff; size_of::<T>()]);
    let mut event = Event::empty();
    // Oclgrind loses track of which bytes are initialised after a fill, but not after a write.
    // OpenCL also fills only with a pattern of 1, 2, 4 and so on up to 128 bytes.
    if buffer.len() <= 1 << 16 || !size_of::<T>().is_power_of_two() || size_of::<T>() > 128 {
        buffer.write(&vec![pattern; buffer.len()]).enew(&mut event).enq()?;
    } else {
        buffer.cmd().fill(pattern, None).enew(&mut event).enq()?;
    }
    Ok(event.wait_for()?)
}

/// Pinned (page-locked) host memory, which a GPU can copy to and from directly. Transfers are
/// several times as fast as with a `Vec`, and can overlap one another.
#[derive(Debug)]
pub struct Pinned {
    map: MemMap<u8>,
    queue: Queue,
}

/// The addresses of each [`Pinned`] that exists, and its context.
fn all_pinned() -> MutexGuard<'static, Vec<(Range<usize>, usize)>> {
    static ALL: Mutex<Vec<(Range<usize>, usize)>> = Mutex::new(Vec::new());
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

fn addresses<T>(values: &[T]) -> Range<usize> {
    values.as_ptr().addr()..values.as_ptr().addr() + size_of_val(values)
}

impl Pinned {
    /// Allocates `len` zero bytes in the context of `queue`.
    ///
    /// # Errors
    ///
    /// If an OpenCL call fails.
    pub fn new(queue: &Queue, len: usize) -> Result<Self> {
        let buffer = allocate::<u8>(queue, len, MemFlags::READ_WRITE | MemFlags::ALLOC_HOST_PTR)?;
        // SAFETY: nothing else has the buffer, so this is its only mapping and its only use.
        let mut map =
            unsafe { buffer.map().flags(ocl::MapFlags::READ | ocl::MapFlags::WRITE).enq()? };
        map.fill(0);
        all_pinned().push((addresses(&map), contexts::of_queue(queue)));
        Ok(Self { map, queue: queue.clone() })
    }

    /// Whether `values` lie within a `Pinned` of the context of `queue`.
    pub fn holds<T>(queue: &Queue, values: &[T]) -> bool {
        let Range { start, end } = addresses(values);
        let all = all_pinned();
        let holder = all.iter().find(|(own, _)| own.start <= start && end <= own.end);
        holder.is_some_and(|(_, context)| *context == contexts::of_queue(queue))
    }
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.map
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.map
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        all_pinned().retain(|(own, _)| *own != addresses(&self.map));
        let _ = self.map.unmap().enq().and_then(|()| self.queue.finish());
    }
}

/// A host slice that serves as a buffer's memory, so that a CPU device works on it with no copy.
///
/// The slice stays borrowed until this is dropped, and dropping it waits for its queue. So an early
/// return or a panic leaves no command running on the slice.
#[derive(Debug)]
pub struct Borrowed<'a, T: OclPrm> {
    buffer: Buffer<T>,
    queue: Queue,
    slice: PhantomData<&'a mut [T]>,
}

impl<'a, T: OclPrm> Borrowed<'a, T> {
    /// A buffer for kernels to read.
    ///
    /// # Errors
    ///
    /// If an OpenCL call fails.
    ///
    /// # Safety
    ///
    /// No command may write the buffer, and all that use it must go to `queue`. The result must be
    /// dropped, and no clone of the buffer may outlive it. An `ocl` kernel keeps a clone of each
    /// argument, unless it was built with `disable_mem_arg_retention`.
    pub unsafe fn input(queue: &Queue, values: &'a [T]) -> Result<Self> {
        // SAFETY: the caller's promises are those that `new` needs.
        unsafe { Self::new(queue, values, MemFlags::READ_ONLY) }
    }

    /// A buffer for kernels to write. [`finish`](Self::finish) brings the slice up to date.
    ///
    /// # Errors
    ///
    /// If an OpenCL call fails.
    ///
    /// # Safety
    ///
    /// As for [`input`](Self::input), except that commands may write the buffer.
    pub unsafe fn output(queue: &Queue, values: &'a mut [T]) -> Result<Self> {
        // `ocl` takes only a shared slice, which does not permit writes. Exposing the mutable
        // pointer first permits the driver, which receives only the address, to write through it.
        let (start, len) = (values.as_mut_ptr(), values.len());
        start.expose_provenance();
        // SAFETY: the slice is `values`, and the caller's promises are those that `new` needs.
        unsafe { Self::new(queue, std::slice::from_raw_parts(start, len), MemFlags::READ_WRITE) }
    }

    /// # Safety
    ///
    /// `values` must be borrowed for `'a`, mutably if commands write it, and no clone of the buffer
    /// may outlive the result.
    unsafe fn new(queue: &Queue, values: &[T], flags: MemFlags) -> Result<Self> {
        if values.is_empty() {
            return Err(Error::Input("a buffer cannot hold 0 elements".into()));
        }
        let builder = Buffer::builder().queue(queue.clone()).flags(flags).len(values.len());
        // SAFETY: the slice outlives the buffer, and `drop` waits for every command that uses it.
        #[allow(clippy::disallowed_methods)]
        let buffer = unsafe { builder.use_host_slice(values) }.build()?;
        Ok(Self { buffer, queue: queue.clone(), slice: PhantomData })
    }

    /// Waits for the queue, and makes the slice show what the kernels wrote. A driver may work on a
    /// copy of the slice, and need not write that back until the buffer is mapped.
    ///
    /// # Errors
    ///
    /// If an OpenCL call fails.
    pub fn finish(self) -> Result<()> {
        Ok(self.start_update()?.wait_for()?)
    }

    /// Enqueues the commands of [`finish`](Self::finish), and returns at once. The slice is up to date
    /// when the event is complete.
    ///
    /// # Errors
    ///
    /// If an OpenCL call fails.
    pub fn start_update(&self) -> Result<Event> {
        let (queue, buffer, mut event, none) =
            (&self.queue, &self.buffer, Event::empty(), None::<Event>);
        // SAFETY: nothing reads or writes through this mapping, and the queue runs its commands in order.
        let mapped = unsafe {
            let (flags, event) = (ocl::MapFlags::READ, Some(&mut event));
            ocl::core::enqueue_map_buffer::<T, _, _, _>(
                queue,
                buffer,
                false,
                flags,
                0,
                buffer.len(),
                none.clone(),
                event,
            )?
        };
        ocl::core::enqueue_unmap_mem_object(queue, buffer, &mapped, none, None::<&mut Event>)?;
        timeline::transfer("map", &event);
        Ok(event)
    }
}

impl<T: OclPrm> Deref for Borrowed<'_, T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.buffer
    }
}

impl<T: OclPrm> Drop for Borrowed<'_, T> {
    fn drop(&mut self) {
        let _ = self.queue.finish();
    }
}

pub(crate) fn readable_size(bytes: u128) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4);
    let value = format!("{:.1}", bytes as f64 / 1024_f64.powi(power as i32));
    let unit = ["bytes", "KiB", "MiB", "GiB", "TiB"][power as usize];
    format!("{} {unit}", value.trim_end_matches(".0"))
}
