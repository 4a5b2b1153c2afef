//! `--from-host`: whole calls from a slice to a slice, transfers included.

use engine_common::Memo;
use sdk_common::{Compiler, Report, Result, memory};

use super::description::Description;
use crate::{Applied, Convolver, Filter, Layout, Sample};

#[derive(Clone, Copy)]
pub struct Calls<'a> {
    pub description: Description,
    pub filter: &'a Filter,
    pub device: &'a str,
    pub compiler: &'a Compiler,
}

struct Caller<T> {
    convolver: Convolver,
    output: Vec<T>,
    last: Option<Applied>,
}

impl Calls<'_> {
    /// Times whole calls as an application sees them: a plain call, and a call that also sets new
    /// weights.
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
        let mut caller = Caller {
            convolver,
            output: memory::zeros(description.size[0] * description.size[1])?,
            last: None,
        };

        for (name, has_new_weights) in [("slices", false), ("new-weights", true)] {
            let poison = |caller: &mut Caller<T>| {
                bytemuck::cast_slice_mut(&mut caller.output).fill(0xff_u8);
                Ok(())
            };
            let call = |Caller { convolver, output, last }: &mut Caller<T>| {
                if has_new_weights {
                    convolver.set_filter(filter.clone().flipped());
                }
                *last = Some(convolver.apply_into(image, layout, output)?);
                Ok(())
            };
            let mut memo = Memo::default();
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
