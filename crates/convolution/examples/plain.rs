//! The first rung, `kernels/plain.cl`, with its buffers, arguments and launch in sight.

use convolution::KERNELS;
use ocl::{Event, Kernel};
use rand::RngExt;
use sdk_common::{Compiler, Result, memory, timing, verify};

/// The output's size. The input is larger, so that the filter never hangs over its edge.
const WIDTH: usize = 640;
const HEIGHT: usize = 480;
const SIDE: usize = 3;
const INPUT_WIDTH: usize = WIDTH + SIDE - 1;
const INPUT_HEIGHT: usize = HEIGHT + SIDE - 1;

const SHARPEN: [f32; SIDE * SIDE] = [0.0, -1.0, 0.0, -1.0, 5.0, -1.0, 0.0, -1.0, 0.0];

fn main() -> Result<()> {
    // Pixels and weights are small whole numbers, so no sum is rounded and the check can be exact.
    let bytes = sdk_common::seeded(1).random_iter::<u8>();
    let image: Vec<f32> = bytes.take(INPUT_WIDTH * INPUT_HEIGHT).map(f32::from).collect();

    let device = sdk_common::default_device()?;
    let queue = device.open()?;
    let program = Compiler::new(KERNELS).build(&queue.context(), &[&device], "plain.cl", "")?;

    let input = memory::upload(&queue, &image)?;
    let filter = memory::upload(&queue, &SHARPEN)?;
    let output = memory::buffer::<f32>(&queue, WIDTH * HEIGHT)?;
    // The output starts as NaN, so a pixel that the kernel misses cannot pass.
    memory::poison(&output)?;

    // These rows have no gaps between them, so each image's pitch is its width.
    let kernel = Kernel::builder()
        .program(&program)
        .name("convolve")
        .queue(queue.clone())
        .arg_named("input", &input)
        .arg_named("input_pitch", INPUT_WIDTH as u32)
        .arg_named("output", &output)
        .arg_named("output_pitch", WIDTH as u32)
        .arg_named("width", WIDTH as u32)
        .arg_named("height", HEIGHT as u32)
        .arg_named("filter_width", SIDE as u32)
        .arg_named("filter_height", SIDE as u32)
        .arg_named("filter", &filter)
        .build()?;

    // One work-item per output, in two dimensions, and in groups of the driver's choice.
    let timing = timing::measure(3, || {
        let mut event = Event::empty();
        // SAFETY: the buffers have the sizes that the arguments give.
        unsafe { kernel.cmd().global_work_size([WIDTH, HEIGHT]).enew(&mut event).enq()? };
        Ok(vec![event])
    })?;

    verify::exact(&memory::download(&output)?, &reference(&image)).require("plain")?;
    println!("plain is right, and takes {:.3} ms on {}.", 1e3 * timing.seconds, device.name);
    Ok(())
}

fn reference(image: &[f32]) -> Vec<f32> {
    let mut output = vec![0.0; WIDTH * HEIGHT];
    for (place, sum) in output.iter_mut().enumerate() {
        let (x, y) = (place % WIDTH, place / WIDTH);
        for (tap, weight) in SHARPEN.iter().enumerate() {
            *sum += weight * image[(y + tap / SIDE) * INPUT_WIDTH + x + tap % SIDE];
        }
    }
    output
}
