//! `--from-host`: whole calls from a slice to a slice, transfers included.

use engine_common::Memo;
use ocl::Queue;
use sdk_common::memory::{self, Pinned};
use sdk_common::{Compiler, Report, Result};

use super::description::Description;
use crate::{Applied, Convolver, Filter, Layout, Sample};

#[derive(Clone, Copy)]
pub struct Calls<'a> {
    pub description: Description,
    pub filter: &'a Filter,
    pub device: &'a str,
    pub queue: &'a Queue,
    pub compiler: &'a Compiler,
}

struct Caller<'a, T> {
    convolver: &'a mut Convolver,
    output: &'a mut [T],
    last: Option<Applied>,
}

impl Calls<'_> {
    /// Times whole calls as an application sees them: on ordinary slices, on pinned memory, and with new
    /// weights for each call.
    pub fn time<T: Sample>(
        &self,
        mut convolver: Convolver,
        image: &[T],
        report: &mut Report,
    ) -> Result<()> {
        let (Self { description, filter, device, .. }, layout) =
            (*self, Layout::new(self.description.input_size(), 1));
        convolver.prepare_for::<T, T>(layout)?;
        if self.compiler.dump(report)? {
            return Ok(());
        }
        let mut output = memory::zeros::<T>(description.size[0] * description.size[1])?;
        let mut pinned = [
            Pinned::new(self.queue, size_of_val(image))?,
            Pinned::new(self.queue, size_of_val(&*output))?,
        ];
        let [pinned_image, pinned_output] =
            pinned.each_mut().map(|memory| bytemuck::cast_slice_mut(memory));
        pinned_image.copy_from_slice(image);

        let mut memo = Memo::default();
        for name in ["slices", "pinned", "new-weights"] {
            if name == "new-weights" {
                memo = Memo::default();
            }
            let (image, output) = if name == "pinned" {
                (&*pinned_image, &mut *pinned_output)
            } else {
                (image, &mut *output)
            };
            let (mut caller, has_new_weights) =
                (Caller { convolver: &mut convolver, output, last: None }, name == "new-weights");
            let poison = |caller: &mut Caller<T>| {
                bytemuck::cast_slice_mut(caller.output).fill(0xff_u8);
                Ok(())
            };
            let call = |Caller { convolver, output, last }: &mut Caller<T>| {
                if has_new_weights {
                    convolver.set_filter(filter.clone().flipped());
                }
                *last = Some(convolver.apply_into(image, layout, output)?);
                Ok(())
            };
            let compare = |Caller { convolver, output, last }: &Caller<T>| {
                let applied = last.expect("a call comes before each check");
                memo.check(output, || convolver.verify(image, layout, output, applied))
            };
            let (timing, check) = report.meter().on_host(&mut caller, poison, call, compare)?;
            let rung = caller.last.map(|applied| applied.rung.to_string());
            report.add(
                description
                    .row(name, device, timing, filter)
                    .section(Report::FROM_HOST)
                    .param("kernel", rung)
                    .checked(check),
            );
        }
        Ok(())
    }
}
