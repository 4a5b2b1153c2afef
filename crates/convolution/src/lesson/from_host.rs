//! `--from-host`: whole calls from a slice to a slice, transfers included.

use convolution::{Applied, Convolver, Filter, Layout, Rung};
use rand::RngExt;
use sdk_common::verify::Memo;
use sdk_common::{Compiler, Error, Options, Pick, Report, Result, memory};

use super::Lesson;

struct Caller {
    convolver: Convolver,
    output: Vec<f32>,
    last: Option<Applied>,
}

impl Lesson {
    /// What a program waits for: one call, and then one that brings new weights too.
    pub(super) fn run_from_host(
        &self,
        convolver: Convolver,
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
        convolver.prepare_for::<f32, f32>(layout)?;
        if compiler.dump(report)? {
            return Ok(());
        }
        let random = sdk_common::seeded(!options.seed()).random_iter();
        let image: Vec<f32> = random.take(layout.size[0] * layout.size[1]).collect();
        let mut caller =
            Caller { convolver, output: memory::zeros(self.width * self.height)?, last: None };

        for (name, has_new_weights) in [("slices", false), ("new-weights", true)] {
            let poison = |caller: &mut Caller| {
                caller.output.fill(f32::NAN);
                Ok(())
            };
            let call = |Caller { convolver, output, last }: &mut Caller| {
                if has_new_weights {
                    convolver.set_filter(filter.clone().flipped());
                }
                *last = Some(convolver.apply_into(&image, layout, output)?);
                Ok(())
            };
            let mut memo = Memo::default();
            let compare = |Caller { convolver, output, last }: &Caller| {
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
