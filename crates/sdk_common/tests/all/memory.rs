//! What one queue has written, another queue sees. `.ci/run` also runs this on Intel's runtime, whose
//! blocking writes return before the buffer has changed.

use std::thread;
use std::time::Duration;

use ocl::{Buffer, Event};
use sdk_common::memory;

/// Calls `change` on a buffer of zeros whose queue is busy, and reads the buffer on another queue.
fn seen_on_another_queue(change: impl FnOnce(&Buffer<u32>)) -> Vec<u32> {
    let device = sdk_common::default_device().unwrap();
    let queue = device.open().unwrap();
    let (buffer, mut seen) = (memory::upload(&queue, &[0; 4]).unwrap(), vec![0; 4]);
    let other = device.queue_without_timestamps(&queue.context()).unwrap();
    let busy = Event::user(&queue.context()).unwrap();
    sdk_common::enqueue_after(&queue, std::slice::from_ref(&busy)).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(Duration::from_millis(100));
            busy.set_complete().unwrap();
        });
        change(&buffer);
        buffer.read(&mut seen).queue(&other).enq().unwrap();
    });
    seen
}

#[test]
fn another_queue_sees_a_write_at_once() {
    let write = |buffer: &_| memory::write(buffer, &[1, 2, 3, 4]).unwrap();
    assert_eq!(seen_on_another_queue(write), [1, 2, 3, 4]);
    assert_eq!(seen_on_another_queue(|buffer| memory::poison(buffer).unwrap()), [u32::MAX; 4]);
}
