//! The transfer pipeline on a real driver. Each test also describes the device as a GPU, so that the
//! staging buffers are used on a machine that has only a CPU.

use std::panic::{AssertUnwindSafe, catch_unwind};

use engine_common::transfer::{Link, Side};
use ocl::{Buffer, Event, Queue};
use sdk_common::memory::Pinned;
use sdk_common::{Error, Kind, Result};

fn links() -> [(Link<u8, u8>, Queue); 2] {
    [Kind::Cpu, Kind::Gpu].map(|kind| {
        let mut device = sdk_common::default_device().unwrap();
        device.kind = kind;
        let queue = device.open().unwrap();
        (Link::new(&device, queue.context(), Some(16)), queue)
    })
}

fn pattern(len: usize) -> Vec<u8> {
    Vec::from_iter((0..len).map(|index| (index % 251) as u8))
}

fn copy(len: usize) -> impl FnOnce(&Queue, &Buffer<u8>, &Buffer<u8>) -> Result<Vec<Event>> {
    move |queue, from, to| {
        let mut event = Event::empty();
        from.cmd().queue(queue).copy(to, Some(0), Some(len)).enew(&mut event).enq()?;
        Ok(vec![event])
    }
}

/// Copies `input` to `output` through the device, and then calls `end` with the pieces under way.
fn send(
    link: &mut Link<u8, u8>,
    input: &[u8],
    output: &mut [u8],
    piece: usize,
    end: fn() -> Result<()>,
) -> Result<()> {
    link.trip(|trip| {
        for (from, to) in input.chunks(piece).zip(output.chunks_mut(piece)) {
            // SAFETY: the copy runs on the given queue, only reads its input, and keeps no clone.
            unsafe { trip.send(from, to, copy(from.len()))? };
        }
        end()
    })
}

#[test]
fn slices_come_back_whole_at_any_address_and_in_any_pieces() {
    let input = pattern(41 << 20);
    for (mut link, _) in links() {
        for (len, piece) in [(1, 1), (100_000, 77), (40 << 20, 5_000_001), (40 << 20, 40 << 20)] {
            for skip in [0, 1] {
                let (input, mut output) = (&input[skip..][..len], vec![255; len + skip]);
                send(&mut link, input, &mut output[skip..], piece, || Ok(())).unwrap();
                assert!(output[skip..] == *input, "{len} in pieces of {piece}, from {skip}");
            }
        }
    }
}

#[test]
fn pinned_memory_is_recognised_and_comes_back_whole() {
    for (mut link, queue) in links() {
        let [mut input, mut output] = [(); 2].map(|()| Pinned::new(&queue, 100_000).unwrap());
        input.copy_from_slice(&pattern(100_000));
        assert!(Pinned::holds(&queue, &input[7..]) && !Pinned::holds(&queue, &pattern(9)));
        send(&mut link, &input, &mut output, 9999, || Ok(())).unwrap();
        assert!(output[..] == input[..]);
    }
}

#[test]
fn parts_go_to_their_offsets() {
    for (mut link, _) in links() {
        let (mut first, mut second) = ([0; 2], [0; 4]);
        let input = Side { len: 9, parts: vec![(0, &b"abc"[..]), (4, b"defgh")] };
        let output = Side { len: 9, parts: vec![(1, &mut first[..]), (5, &mut second[..])] };
        // SAFETY: the copy runs on the given queue, only reads its input, and keeps no clone.
        link.trip(|trip| unsafe { trip.send(input, output, copy(9)) }).unwrap();
        assert_eq!((&first, &second), (b"bc", b"efgh"));
    }
}

#[test]
fn after_an_error_or_a_panic_no_command_is_running_and_the_link_still_works() {
    let ends: [fn() -> Result<()>; 2] =
        [|| Err(Error::Input("half way".into())), || panic!("half way")];
    let input = pattern(32 << 20);
    for (mut link, queue) in links() {
        let mut output = Pinned::new(&queue, input.len()).unwrap();
        for end in ends {
            let failed = AssertUnwindSafe(|| send(&mut link, &input, &mut output, 8 << 20, end));
            assert!(!matches!(catch_unwind(failed), Ok(Ok(()))));
            // A command that was still running would write over these zeros.
            output.rchunks_mut(1 << 20).for_each(|part| part.fill(0));
            assert!(output.iter().all(|&byte| byte == 0));
        }
        send(&mut link, &input, &mut output, 8 << 20, || Ok(())).unwrap();
        assert!(output[..] == input[..]);
    }
}
