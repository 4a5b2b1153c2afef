//! `--from-host`: whole calls from a slice to a slice, transfers included.

use convolution::{Applied, Convolver, Filter, Layout, Rung, Sample};
use sdk_common::verify::Memo;
use sdk_common::{Compiler, Error, Options, Pick, Report, Result, memory};

use super::{Data, Lesson};

struct Caller<T> {
    convolver: Convolver,
    output: Vec<T>,
    last: Option<Applied>,
}

impl Lesson {
    /// What a program waits for: one call, and then one that brings new weights too. `store` turns
    /// a value from 0 to 1 into a pixel.
    pub(super) fn run_from_host<T: Sample>(
        &self,
        (convolver, store): (Convolver, fn(f32) -> T),
        filter: &Filter,
        device: &str,
        options: &Options,
        compiler: &Compiler,
        report: &mut Report,
    ) -> Result<()> {
        let pick = options.pick(Rung::ALL, Pick::Auto)?;
        if pick == Pick::All {
            return Err(Error::Input("--from-host runs one rung; name it, or use auto".into()));
        }
        let (mut convolver, layout) =
            (convolver.with_rung(pick.named()), Layout::new(self.input_size(), 1));
        convolver.prepare_for::<T, T>(layout)?;
        if compiler.dump(report)? {
            return Ok(());
        }
        let random = &mut sdk_common::seeded(!options.seed());
        let values = self.data.unwrap_or(Data::Random).image(layout.size, random);
        let image: Vec<T> = values.into_iter().map(store).collect();
        let mut caller =
            Caller { convolver, output: memory::zeros(self.width * self.height)?, last: None };

        for (name, has_new_weights) in [("slices", false), ("new-weights", true)] {
            let poison = |caller: &mut Caller<T>| {
                bytemuck::cast_slice_mut(&mut caller.output).fill(0xff_u8);
                Ok(())
            };
            let call = |Caller { convolver, output, last }: &mut Caller<T>| {
                if has_new_weights {
                    convolver.set_filter(filter.clone().flipped());
                }
                *last = Some(convolver.apply_into(&image, layout, output)?);
                Ok(())
            };
            let mut memo = Memo::default();
            let compare = |Caller { convolver, output, last }: &Caller<T>| {
                let applied = last.expect("a call comes before each check");
                memo.check(output, || convolver.verify(&image, layout, output, applied))
            };
            let (timing, check) = report.meter().on_host(&mut caller, poison, call, compare)?;
            if let Some(why) = caller.last.and_then(|applied| applied.stand_in) {
                report.note(format!("careful stands in for the rung in `{name}`: {why}."));
            }
            let rung = caller.last.map(|applied| applied.rung.to_string());
            report.add(self.row(name, device, timing, filter).param("kernel", rung).checked(check));
        }
        Ok(())
    }
}
