//! The library on a real driver, against the host.

use std::io::Cursor;

use layout_engine::{
    Element, KERNELS, Layout, Orchard, Rung, StreamTransposer, Summer, Transposer, reference,
};
use rand::RngExt;
use sdk_common::Compiler;

fn random(count: usize) -> Vec<u32> {
    sdk_common::seeded(1).random_iter().take(count).collect()
}

/// Both sums and both conversions, each against the host.
fn assert_right(orchard: Orchard, rung: Rung) {
    let device = sdk_common::default_device().unwrap();
    let (compiler, queue) = (Compiler::new(KERNELS), device.open().unwrap());
    let aos = random(orchard.trees * orchard.apples);
    let soa = reference::transpose(&aos, orchard.shape(Layout::Aos));
    for (layout, data, converted) in [(Layout::Aos, &aos, &soa), (Layout::Soa, &soa, &aos)] {
        let mut summer = Summer::build(&compiler, &device, &queue, orchard, layout, rung).unwrap();
        assert!(
            summer.sum(data).unwrap() == reference::sums(&aos, orchard.apples),
            "{rung} {layout} {orchard:?}"
        );
        let mut transposer =
            Transposer::build(&compiler, &device, &queue, orchard.shape(layout), rung).unwrap();
        assert!(
            transposer.transpose(data).unwrap() == *converted,
            "{rung} from {layout} {orchard:?}"
        );
        // The caller's slice may hold anything and start at any address, but must have the right length.
        let mut result = vec![u32::MAX; data.len() + 1];
        transposer.transpose_into(data, &mut result[1..]).unwrap();
        assert!(result[1..] == **converted, "{rung} from {layout} {orchard:?}");
        assert!(transposer.transpose_into(data, &mut result).is_err());
    }
}

#[test]
fn the_reference_wraps_and_transposes() {
    assert_eq!(reference::sums(&[u32::MAX, 3, 1, 2], 2), [2, 3]);
    assert_eq!(reference::transpose(&[1, 2, 3, 4, 5, 6], [2, 3]), [1, 4, 2, 5, 3, 6]);
}

/// Random words overflow within a few apples, so these sums wrap.
#[test]
fn every_rung_at_awkward_shapes() {
    for (trees, apples) in
        [(1, 1), (1, 1009), (1009, 1), (5003, 3), (1022, 13), (263, 521), (256, 64)]
    {
        for &rung in Rung::ALL {
            assert_right(Orchard { trees, apples }, rung);
        }
    }
}

#[test]
fn sums_of_a_few_apples() {
    assert_eq!(reference::sums_touching(&[1, 2, 4, 8, 16, 32, 64], 7, 3), [1 + 4 + 16]);
    let device = sdk_common::default_device().unwrap();
    let (compiler, queue) = (Compiler::new(KERNELS), device.open().unwrap());
    for (trees, apples, touch) in [(1009, 7, 3), (263, 37, 11)] {
        let (orchard, aos) = (Orchard { trees, apples }, random(trees * apples));
        let soa = reference::transpose(&aos, [trees, apples]);
        for rung in [Rung::Gpu, Rung::Cpu] {
            for (layout, data) in [(Layout::Aos, &aos), (Layout::Soa, &soa)] {
                let summer = Summer::touching(
                    &compiler,
                    &device,
                    &queue,
                    orchard,
                    layout,
                    touch,
                    Some(rung),
                );
                let sums = summer.unwrap().sum(data).unwrap();
                assert!(
                    sums == reference::sums_touching(&aos, apples, touch),
                    "{rung} {layout} {orchard:?}"
                );
            }
        }
    }
}

fn assert_streams<T: Element>([rows, columns]: [usize; 2], rung: Rung) {
    let mut device = sdk_common::default_device().unwrap();
    device.limits.buffer_bytes = 20_000;
    let (compiler, queue) = (Compiler::new(KERNELS), device.open().unwrap());
    let bytes = bytemuck::cast_slice(&random(2 * rows * columns))
        [..rows * columns * size_of::<T>()]
        .to_vec();
    let expected: Vec<u8> =
        reference::transpose(&Vec::from_iter(bytes.chunks(size_of::<T>())), [rows, columns])
            .concat();

    let mut transposer =
        StreamTransposer::<T>::build(&compiler, &device, &queue, [rows, columns], rung).unwrap();
    let mut outputs = [Cursor::new(Vec::new()), Cursor::new(Vec::new())];
    transposer.run(Cursor::new(&bytes), &mut outputs[0], true).unwrap();
    transposer.run_overlapped(Cursor::new(&bytes), &mut outputs[1], false).unwrap();
    for output in outputs {
        assert!(output.into_inner() == expected, "{rung}, {rows} x {columns} of {}", T::NAME);
    }
}

#[test]
fn matrices_larger_than_a_buffer_go_in_pieces() {
    for rung in [Rung::Gpu, Rung::Cpu] {
        assert_streams::<u8>([301, 277], rung);
        assert_streams::<u16>([3, 20_011], rung);
        assert_streams::<u32>([20_011, 3], rung);
        assert_streams::<u64>([127, 131], rung);
    }
}

fn assert_turns<T: Element>(shape @ [rows, columns]: [usize; 2]) {
    let device = sdk_common::default_device().unwrap();
    let (compiler, queue) = (Compiler::new(KERNELS), device.open().unwrap());
    let mut matrix = vec![T::default(); rows * columns];
    sdk_common::seeded(1).fill(bytemuck::cast_slice_mut::<T, u8>(&mut matrix));
    let mut transposer = Transposer::build(&compiler, &device, &queue, shape, Rung::Cpu).unwrap();
    let turned = transposer.transpose(&matrix).unwrap();
    assert!(turned == reference::transpose(&matrix, shape), "{shape:?} of {}", T::NAME);
}

/// Columns a little shorter and longer than a cache line, and than a tile.
#[test]
fn lines_run_on_across_tiles_and_columns() {
    assert_turns::<u8>([63, 300]);
    assert_turns::<u8>([65, 300]);
    assert_turns::<u16>([257, 259]);
    assert_turns::<u32>([17, 515]);
    assert_turns::<u64>([9, 1031]);
}

/// The workspace's test driver runs this too, and fails on any use of the released queue.
#[test]
fn an_event_is_timed_after_its_queue_is_gone() {
    let device = sdk_common::default_device().unwrap();
    let fill = || {
        let buffer = sdk_common::memory::buffer::<u32>(&device.open()?, 1 << 20)?;
        let mut event = ocl::Event::empty();
        buffer.cmd().fill(7, None).enew(&mut event).enq()?;
        Ok(vec![event])
    };
    // Filling 4 MiB takes any device over a microsecond.
    let timing = sdk_common::timing::measure(2, fill).unwrap();
    assert!(1e-6 < timing.seconds && timing.seconds <= timing.wall_seconds, "{timing:?}");
}

#[test]
fn sixteen_threads_at_once() {
    std::thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| assert_right(Orchard { trees: 256, apples: 64 }, Rung::Cpu));
        }
    });
}
