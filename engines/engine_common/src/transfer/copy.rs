//! The host's own copies, between the caller's slices and memory that the driver has given us.
//!
//! One core copies several times more slowly than the link to a GPU carries, so several cores share
//! a large copy.

use std::sync::{Arc, Mutex, PoisonError};
use std::{mem, thread};

/// The bytes that a thread copies before it takes more work.
const RUN_BYTES: usize = 64 << 10;
/// The fewest runs that are worth waking a thread for.
const RUNS_PER_THREAD: usize = 4;
/// The memory that one page table maps, on x86-64 and on most ARM systems.
const PAGE_TABLE_BYTES: usize = 2 << 20;

/// Slices, each with its offset, in the order of those offsets.
pub type Parts<S> = Vec<(usize, S)>;

/// A function that copies its second argument to its first, which has the same length.
type CopyFn = fn(&mut [u8], &[u8]);

/// Copies each of `parts` to its offset in `memory`.
pub fn gather<'a>(parts: Parts<&'a [u8]>, mut memory: &'a mut [u8], copy: CopyFn) {
    let with_place = |(at, part): (usize, &'a [u8])| {
        let place = memory.split_off_mut(at..).expect("the parts are in order");
        (&mut place[..part.len()], part)
    };
    on_several_cores(parts.into_iter().rev().map(with_place), copy);
}

/// Fills each of `parts` from its offset in `memory`.
pub fn scatter<'a>(memory: &'a [u8], parts: Parts<&'a mut [u8]>) {
    let with_source = |(at, part): (usize, &'a mut [u8])| {
        let source = &memory[at..][..part.len()];
        (part, source)
    };
    on_several_cores(parts.into_iter().map(with_source), <[u8]>::copy_from_slice);
}

/// Copies with non-temporal stores, which do not put their data in the CPU's caches. That suits a staging
/// buffer, which only the GPU will read. With ordinary stores, a large upload can take three times as long.
#[cfg(target_arch = "x86_64")]
pub fn bypassing_caches(to: &mut [u8], from: &[u8]) {
    let (head, vectors, tail) = bytemuck::pod_align_to_mut::<u8, std::arch::x86_64::__m128i>(to);
    let (from_head, rest) = from.split_at(head.len());
    let (middle, from_tail) = rest.split_at(size_of_val(vectors));
    head.copy_from_slice(from_head);
    tail.copy_from_slice(from_tail);
    if middle.is_empty() {
        return;
    }
    // The loop is in assembly language so that it is just as fast in a debug build.
    // SAFETY: it reads `middle` and writes `vectors`, which is as long and is aligned. The fence puts
    // those stores before any later ones.
    unsafe {
        std::arch::asm!(
            "2:",
            "movdqu {vector}, [{from} + {at}]",
            "movntdq [{to} + {at}], {vector}",
            "add {at}, 16",
            "cmp {at}, {len}",
            "jb 2b",
            "sfence",
            from = in(reg) middle.as_ptr(),
            to = in(reg) vectors.as_mut_ptr(),
            len = in(reg) middle.len(),
            at = inout(reg) 0_usize => _,
            vector = out(xmm_reg) _,
        );
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub fn bypassing_caches(to: &mut [u8], from: &[u8]) {
    to.copy_from_slice(from);
}

/// The calling thread starts to copy at once, and other threads join in as they wake. Waking one can
/// take longer than the whole copy, so the caller waits only for those that have joined in. That is why
/// this is not a parallel iterator or a scope, which would wait for them all.
fn on_several_cores<'a>(pairs: impl Iterator<Item = (&'a mut [u8], &'a [u8])>, copy: CopyFn) {
    type Runs<'a> = Vec<(&'a mut [u8], &'a [u8])>;
    let mut runs: Runs<'a> =
        pairs.flat_map(|(to, from)| to.chunks_mut(RUN_BYTES).zip(from.chunks(RUN_BYTES))).collect();
    // A new vector has a page fault on each page, and faults in the same page table wait for each other.
    // In this order, the runs that are copied at the same time are in different page tables.
    runs.sort_by_key(|(to, _)| to.as_ptr().addr() % PAGE_TABLE_BYTES);
    let bytes: usize = runs.iter().map(|(_, from)| from.len()).sum();
    let copy_all = move |runs: &Mutex<Runs>| {
        let next = || runs.lock().unwrap_or_else(PoisonError::into_inner).pop();
        std::iter::from_fn(next).for_each(|(to, from)| copy(to, from));
    };

    // SAFETY: another thread can use a run only while it holds the `Arc`. The last loop ends when no other
    // thread holds it, and none can take it after that. So no run is used after this function returns.
    let mut runs = Arc::new(Mutex::new(unsafe { mem::transmute::<Runs<'a>, Runs<'static>>(runs) }));
    let threads = 1..bytes / (RUNS_PER_THREAD * RUN_BYTES);
    for _ in threads.take_while(|&count| count < rayon::current_num_threads()) {
        let runs = Arc::downgrade(&runs);
        rayon::spawn(move || runs.upgrade().into_iter().for_each(|runs| copy_all(&runs)));
    }
    copy_all(&runs);
    while let Err(still_shared) = Arc::try_unwrap(runs) {
        runs = still_shared;
        thread::yield_now();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn non_temporal_stores_copy_any_length_to_any_address() {
        let from = Vec::from_iter(1..=70);
        for (skip, len) in (0..17).flat_map(|skip| (0..=70).map(move |len| (skip, len))) {
            let mut to = [0; 90];
            bypassing_caches(&mut to[skip..][..len], &from[..len]);
            assert_eq!(to[..], [&[0; 90][..skip], &from[..len], &[0; 90][skip + len..]].concat());
        }
    }

    #[test]
    fn a_copy_does_not_wait_for_threads_that_are_busy() {
        let (from, mut to) = (vec![7; 4 << 20], vec![0; 4 << 20]);
        let (lock, has_started) =
            (Mutex::new(()), std::sync::Barrier::new(rayon::current_num_threads() + 1));
        rayon::in_place_scope(|scope| {
            let _held = lock.lock();
            scope.spawn_broadcast(|_, _| drop((has_started.wait(), lock.lock())));
            has_started.wait();
            scatter(&from, vec![(0, &mut to[..])]);
        });
        assert!(to == from);
    }
}
