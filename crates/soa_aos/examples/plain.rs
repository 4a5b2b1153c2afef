//! The first rung, `kernels/sum_plain.cl`, with its buffers, arguments and launch in sight.

use ocl::{Event, Kernel};
use rand::RngExt;
use sdk_common::{Compiler, Result, memory, timing, verify};
use soa_aos::{KERNELS, reference};

const TREES: usize = 16_384;
const APPLES: usize = 256;

fn main() -> Result<()> {
    // The same orchard twice: tree by tree, and apple by apple.
    let aos: Vec<u32> = sdk_common::seeded(1).random_iter().take(TREES * APPLES).collect();
    let soa = reference::transpose(&aos, [TREES, APPLES]);
    let expected = reference::sums(&aos, APPLES);

    // The orchard's shape is fixed when the kernels are built, as the size of their structs.
    let device = sdk_common::default_device()?;
    let queue = device.open()?;
    let defines = format!("-D TREES={TREES} -D APPLES={APPLES} -D TOUCH={APPLES} -D STEP=1");
    let program =
        Compiler::new(KERNELS).build(&queue.context(), &[&device], "sum_plain.cl", &defines)?;

    for (name, values) in [("sum_aos", &aos), ("sum_soa", &soa)] {
        let orchard = memory::upload(&queue, values)?;
        let totals = memory::buffer::<u32>(&queue, TREES)?;
        // New memory may still hold the last round's totals, which must not pass for these.
        memory::poison(&totals)?;

        let kernel = Kernel::builder()
            .program(&program)
            .name(name)
            .queue(queue.clone())
            .arg(&orchard)
            .arg(&totals)
            .build()?;

        // One work-item per tree, in groups of the driver's choice.
        let timing = timing::measure(3, || {
            let mut event = Event::empty();
            // SAFETY: the buffers have the shape that the kernel was built for.
            unsafe { kernel.cmd().global_work_size(TREES).enew(&mut event).enq()? };
            Ok(vec![event])
        })?;

        verify::exact(&memory::download(&totals)?, &expected).require(name)?;
        println!("{name} is right, and takes {:.3} ms on {}.", 1e3 * timing.seconds, device.name);
    }
    Ok(())
}
