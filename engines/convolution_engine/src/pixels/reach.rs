//! Which part of an image a part of the output depends on, and how to cut an output into parts.

use std::ops::Range;

use sdk_common::{Error, Result};

use crate::tuning::NARROW;
use crate::{Border, Filter, Plane, Size};

/// A rectangle, as a range of columns and a range of rows. With [`Border::Wrap`] a range may run
/// past an edge of the image, and then continues from the opposite edge.
pub(crate) type Rect = [Range<isize>; 2];

pub(crate) fn whole(size: Size) -> Rect {
    size.map(|side| 0..side as isize)
}

pub(crate) fn size_of(rect: &Rect) -> Size {
    [rect[0].len(), rect[1].len()]
}

pub(crate) fn shifted(rect: &Rect, by: [isize; 2]) -> Rect {
    [0, 1].map(|axis| rect[axis].start + by[axis]..rect[axis].end + by[axis])
}

/// Splits a range that may run past the ends of an axis of `len` pixels into runs that do not. Each
/// run comes with its offset from the start of `range`.
pub(crate) fn runs(range: &Range<isize>, len: usize) -> Vec<(usize, Range<usize>)> {
    let start = range.start.rem_euclid(len as isize) as usize;
    let first = range.len().min(len - start);
    let runs = [(0, start..start + first), (first, 0..range.len() - first)];
    runs.into_iter().filter(|(_, run)| !run.is_empty()).collect()
}

/// Filters that run one after the other, each with the same border.
#[derive(Clone, PartialEq)]
pub(crate) struct Steps {
    pub filters: Vec<Filter>,
    pub border: Border,
}

impl Steps {
    /// The size of the input, and then that of each filter's output.
    pub fn sizes(&self, input: Size) -> Result<Vec<Size>> {
        let mut sizes = vec![input];
        for (index, filter) in self.filters.iter().enumerate() {
            sizes.push(self.border.output_size(sizes[index], filter)?);
        }
        Ok(sizes)
    }

    pub fn output_size(&self, input: Size) -> Result<Size> {
        Ok(self.sizes(input)?[self.filters.len()])
    }

    /// The part of the input, and then of each filter's output, that leads to `output`.
    ///
    /// Each part can be filtered as if it were a whole image: wherever a filter reads past the edge
    /// of a part to make the next part, that edge is also the edge of the whole image.
    pub fn rects(&self, input: Size, output: &Rect) -> Result<Vec<Rect>> {
        let mut rects = vec![output.clone()];
        for (filter, size) in self.filters.iter().zip(self.sizes(input)?).rev() {
            let before = [0, 1].map(|axis| {
                let (Range { start, end }, len) = (rects[0][axis].clone(), size[axis] as isize);
                let side = filter.size()[axis] as isize;
                let grown = start - side / 2..end + side / 2;
                match self.border {
                    Border::Valid => start..end + side - 1,
                    Border::Wrap if grown.len() < size[axis] => grown,
                    Border::Wrap => 0..len,
                    _ => grown.start.max(0)..grown.end.min(len),
                }
            });
            rects.insert(0, before);
        }
        Ok(rects)
    }

    /// The pixel under the top left corner of filter number `index` when it computes the first
    /// pixel of `output`. The position is relative to the corner of `input`.
    pub fn origin(&self, index: usize, output: &Rect, input: &Rect) -> [isize; 2] {
        let first_origin = self.border.first_origin(&self.filters[index]);
        [0, 1].map(|axis| first_origin[axis] + output[axis].start - input[axis].start)
    }

    /// The input pixel that lies under the filters' centres for the first output.
    pub fn first_centre(&self) -> Size {
        let lost = |axis: usize| self.filters.iter().map(|filter| filter.centre()[axis]).sum();
        if self.border == Border::Valid { [lost(0), lost(1)] } else { [0, 0] }
    }

    /// The apron: an upper bound on how much wider and taller a part of the input is than the part
    /// of the output that it leads to.
    pub fn apron(&self) -> Size {
        [0, 1].map(|axis| self.filters.iter().map(|filter| filter.size()[axis]).sum())
    }

    /// Cuts `output` into parts, row by row, whose inputs have about `wanted` pixels and never more
    /// than `most`. `bounds` is the largest size that a part's input can have. The parts' heights
    /// are multiples of `step` where possible.
    pub fn cut(
        &self,
        output: &Rect,
        bounds: Size,
        [wanted, most]: [usize; 2],
        step: usize,
    ) -> Result<Vec<Rect>> {
        let (apron, [whole_width, whole_height]) = (self.apron(), size_of(output));
        // A part that is not several times its apron each way would be mostly overlap.
        let [least_width, least_height] =
            [(3 * apron[0]).max(32 * NARROW), (3 * apron[1]).max(step)];
        let pitch = |width: usize| Plane::floats_for([(width + apron[0]).min(bounds[0]), 1]);
        let room = (pitch(least_width) * (least_height + apron[1])).max(wanted).min(most);
        let rows_that_fit = |width: usize| match room / pitch(width) {
            rows if rows >= bounds[1] => whole_height,
            rows => rows.saturating_sub(apron[1]).min(whole_height),
        };

        let mut width = whole_width;
        while width > least_width && rows_that_fit(width) < least_height.min(whole_height)
            || width > NARROW && rows_that_fit(width) == 0
        {
            width = width.div_ceil(2);
        }
        let height = match rows_that_fit(width) {
            0 => {
                return Err(Error::Input(
                    "the filter is larger than the device's biggest buffer".into(),
                ));
            }
            rows if (step..whole_height).contains(&rows) => rows / step * step,
            rows => rows,
        };

        let cuts = |axis: usize, len: usize| {
            let end = output[axis].end;
            output[axis].clone().step_by(len).map(move |start| start..end.min(start + len as isize))
        };
        let parts_of =
            |rows: Range<isize>| cuts(0, width).map(move |columns| [columns, rows.clone()]);
        Ok(cuts(1, height).flat_map(parts_of).collect())
    }
}
