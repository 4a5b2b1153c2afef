//! The benchmark's image on the device, and timing and checking one plan on it.

use crate::reference::{self, Expected};
use crate::{Filter, Plan, Plane, Rung};
use engine_common::Memo;
use ocl::Queue;
use rand::{Rng, RngExt};
use sdk_common::{DeviceInfo, Meter, Report, Result, Row};

use super::description::Description;
use super::exact::ExactTrial;

pub struct Trial<'a> {
    description: Description,
    device: &'a DeviceInfo,
    queue: &'a Queue,
    filter: &'a Filter,
    pub image: Vec<f32>,
    input: Plane,
    output: Plane,
    /// The reference result, and the check on whole numbers. Only checked runs need them.
    answers: Option<(Expected, ExactTrial)>,
}

impl<'a> Trial<'a> {
    pub fn new(
        description: Description,
        (device, queue): (&'a DeviceInfo, &'a Queue),
        filter: &'a Filter,
        random: &mut impl Rng,
        is_checked: bool,
    ) -> Result<Self> {
        let (input_size, output_size) = (description.input_size(), description.size);
        let image: Vec<f32> = random.random_iter().take(input_size[0] * input_size[1]).collect();
        let mut answers = None;
        if is_checked {
            let Description { filter_width, separable, border, .. } = description;
            let expected = reference::expect(&image, input_size, filter, border)?;
            answers = Some((
                expected,
                ExactTrial::new(output_size, filter_width, separable, border, random)?,
            ));
        }
        let (input, output) =
            (Plane::upload(queue, &image, input_size)?, Plane::new(queue, output_size)?);
        Ok(Self { description, device, queue, filter, image, input, output, answers })
    }

    /// Times and checks `plan`, which `build` made for `wanted`: a rung, or `None` for `auto`.
    pub fn measure(
        &self,
        plan: &mut Plan,
        wanted: Option<Rung>,
        build: impl Fn(&Filter, Option<Rung>) -> Result<Plan>,
        meter: &Meter,
    ) -> Result<Row> {
        let (rung, mut memo) = (plan.rung(), Memo::default());
        let compare = || {
            let (expected, exact) = self.answers.as_ref().expect("a checked run has answers");
            let actual = self.output.download()?;
            memo.check(&actual, || {
                let check = match wanted {
                    None => expected.check_auto(&actual, rung),
                    Some(_) => expected.check(&actual, rung),
                };
                // The second check has an image of its own, so its count is not added to the first's.
                match check.passed() {
                    true => exact.run(self.queue, &mut build(&exact.filter, wanted)?),
                    false => Ok(check),
                }
            })
        };
        let launch = || plan.enqueue(&self.input, &self.output);
        let (timing, check) =
            meter.on_device(self.device, self.output.buffer(), launch, compare)?;
        Ok(self
            .description
            .row(rung, &self.device.name, timing, self.filter)
            .section(Report::KERNEL_ALONE)
            .checked(check))
    }
}
