//! An image that is larger than the device's buffers, taken a piece at a time.

use sdk_common::Result;

use super::pipeline::{Pipeline, Way};
use super::reach::{self, Rect, runs, shifted};
use super::{Layout, Sample, zeroed};
use crate::tuning::MOST_BAND_PIXELS;
use crate::{Plane, Size};

/// The most values in one piece, since the kernels index an image with 32-bit integers.
const MAX_VALUES: usize = 1 << 30;

/// Filters `input` into `output`, which is the rectangle `whole`. Returns what
/// [`Pipeline::run`] does.
pub(crate) fn run<I: Sample, O: Sample>(
    pipeline: &mut Pipeline,
    way: &mut Way<I, O>,
    input: &[I],
    output: &mut [O],
    whole: &Rect,
) -> Result<usize> {
    let Layout { size, channels, .. } = pipeline.request.layout;
    let limits = &pipeline.executor.device.limits;
    let buffer_bytes = limits.buffer_bytes.min(limits.memory_bytes / 4);
    let most_pixels =
        (buffer_bytes / size_of::<I>().max(size_of::<O>())).min(MAX_VALUES) / channels;
    if Plane::floats_for(size) <= most_pixels {
        return pipeline.run(way, (input, size), (output, whole));
    }

    let mut clipped = 0;
    for piece in pipeline.steps.cut(whole, size, [MOST_BAND_PIXELS, most_pixels], 1)? {
        // The piece and its apron (the pixels around it that the filters read) are copied out, and
        // filtered as an image of their own.
        let source = pipeline.steps.rects(size, &piece)?.swap_remove(0);
        let [source_size, piece_size] = [&source, &piece].map(reach::size_of);
        let mut piece_input = zeroed(source_size[0] * source_size[1] * channels)?;
        for (in_image, in_piece, len) in stretches(&source, size, channels) {
            piece_input[in_piece..][..len].copy_from_slice(&input[in_image..][..len]);
        }
        let kept = shifted(&piece, [-source[0].start, -source[1].start]);
        let mut piece_output = zeroed(piece_size[0] * piece_size[1] * channels)?;
        clipped += pipeline.run(way, (&piece_input, source_size), (&mut piece_output, &kept))?;
        for (in_image, in_piece, len) in stretches(&piece, reach::size_of(whole), channels) {
            output[in_image..][..len].copy_from_slice(&piece_output[in_piece..][..len]);
        }
    }
    Ok(clipped)
}

/// Each contiguous stretch of `rect`, as three numbers: its offset in an image of `size`, its
/// offset in a copy of just the rectangle, and its length.
fn stretches(rect: &Rect, size: Size, channels: usize) -> Vec<(usize, usize, usize)> {
    let mut stretches = Vec::new();
    for (y, row) in runs(&rect[1], size[1]).into_iter().flat_map(|(_, rows)| rows).enumerate() {
        for (x, columns) in runs(&rect[0], size[0]) {
            let (in_image, in_piece) = (row * size[0] + columns.start, y * rect[0].len() + x);
            stretches.push((in_image * channels, in_piece * channels, columns.len() * channels));
        }
    }
    stretches
}
