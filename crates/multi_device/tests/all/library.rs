//! The library on a real driver.

use multi_device::{Job, KERNELS, from_a_thread_each, from_one_thread, in_own_contexts, split};
use sdk_common::Compiler;

/// Runs parts in proportion to `speeds` from one thread and from several, and checks them.
fn assert_right(count: usize, speeds: &[f64]) {
    let (job, input) = (Job::new(100).unwrap(), Job::input(count, 1));
    // One device listed several times gets several contexts, just as different ones would.
    let infos = vec![sdk_common::default_device().unwrap(); speeds.len()];
    let mut devices = in_own_contexts(&Compiler::new(KERNELS), &infos, job, count).unwrap();
    for drive in [from_one_thread, from_a_thread_each] {
        devices.iter().for_each(|device| device.poison().unwrap());
        let outcomes = drive(&mut devices, &split(&input, speeds)).unwrap();
        let output: Vec<_> = outcomes.into_iter().flat_map(|outcome| outcome.output).collect();
        job.check(&input, &output).require(format!("{count} by {speeds:?}")).unwrap();
    }
}

#[test]
fn one_to_three_devices_at_awkward_sizes() {
    for count in [1, 63, 65, 1000] {
        for speeds in [&[1.0][..], &[1.0, 3.0], &[2.0, 0.0, 1.0]] {
            assert_right(count, speeds);
        }
    }
}

#[test]
fn a_pipeline_takes_parts_of_any_length_again_and_again() {
    let (job, device) = (Job::new(100).unwrap(), sdk_common::default_device().unwrap());
    let pipeline = multi_device::Pipeline::new(&Compiler::new(KERNELS), &device, job, 5003);
    let mut pipelines = [pipeline.unwrap()];
    for count in [1000, 0, 1, 7, 5003] {
        let input = Job::input(count, count as u64);
        let outcomes = multi_device::pipelined(&mut pipelines, &[&input]).unwrap();
        job.check(&input, &outcomes[0].output).require(count).unwrap();
    }
}

#[test]
fn shares_follow_speed_and_may_be_zero() {
    let lengths = |count, speeds: &[f64]| {
        Vec::from_iter(split(&vec![0.0; count], speeds).iter().map(|part| part.len()))
    };
    assert_eq!(lengths(250, &[1.0, 3.0]), [64, 186]);
    assert_eq!(lengths(250, &[1000.0, 1.0, 1000.0]), [128, 0, 122]);
    assert_eq!(lengths(1, &[1.0, 5.0]), [0, 1]);
}

#[test]
fn sixteen_threads_at_once() {
    std::thread::scope(|scope| {
        for thread in 0..16 {
            scope.spawn(move || assert_right(70 + thread, &[1.0]));
        }
    });
}

/// The test driver of the workspace runs this too, and fails on any use of the released queue.
#[test]
fn an_event_is_timed_after_its_queue_is_gone() {
    let device = sdk_common::default_device().unwrap();
    let fill = || {
        let buffer = sdk_common::memory::buffer::<u32>(&device.open()?, 1 << 20)?;
        let mut event = ocl::Event::empty();
        buffer.cmd().fill(7, None).enew(&mut event).enq()?;
        Ok(vec![event])
    };
    let events = fill().unwrap();
    events[0].wait_for().unwrap();
    assert!(sdk_common::timing::device_seconds(&events).is_none_or(|seconds| seconds < 10.0));
    assert!(sdk_common::timing::measure(2, fill).unwrap().seconds > 0.0);
}
