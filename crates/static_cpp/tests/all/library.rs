//! The library on a real driver.

use sdk_common::Compiler;
use static_cpp::{Areas, KERNELS, Rect};

#[test]
fn sixteen_threads_at_once() {
    std::thread::scope(|scope| {
        for side in 0..16 {
            scope.spawn(move || {
                let device = sdk_common::default_device().unwrap();
                let queue = device.open().unwrap();
                let (program, _) =
                    static_cpp::build(&Compiler::new(KERNELS), &queue.context(), &device, None)
                        .unwrap();
                let areas =
                    Areas::new(&program, &device, &queue, &[Rect::new(side, -3), Rect::new(7, 6)])
                        .unwrap();
                areas.enqueue().unwrap().wait_for().unwrap();
                assert_eq!(areas.download().unwrap(), [-3 * side, 42]);
                assert_eq!(areas.check_layout().unwrap().0, [8, 0, 4]);
            });
        }
    });
}
