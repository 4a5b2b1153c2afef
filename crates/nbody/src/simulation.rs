//! The bodies on the device, and the kernel that moves them.

use ocl::{Buffer, Event, OclPrm, Queue};
use sdk_common::{Compiler, DeviceInfo, Error, Field, Kernel, Result, Sources, launch, memory};

use crate::{Body, Physics, reference};

/// The files in `kernels/`. They are embedded, so the program runs from any folder.
pub const KERNELS: Sources = sdk_common::embed![in "kernels": "gravity.cl"];

sdk_common::shared_struct! {
    /// What the other bodies need to know about a body. The kernel gets this struct as `Point.h`.
    pub struct Point<Number = f32> {
        position: [Number; 3],
        mass: Number,
    }
}

/// The numbers that the device computes with: `f32`, or `f64`.
pub trait Real: OclPrm + Field + Into<f64> {
    /// The type's name in OpenCL C.
    const NAME: &str;
    const EPSILON: f64;
    /// With larger values than this, a product in the kernel could overflow.
    const LARGEST: f64;
    fn rounded(value: f64) -> Self;
}

impl Real for f32 {
    const NAME: &str = "float";
    const EPSILON: f64 = f32::EPSILON as f64;
    const LARGEST: f64 = 1e12;
    fn rounded(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const NAME: &str = "double";
    const EPSILON: f64 = f64::EPSILON;
    const LARGEST: f64 = 1e100;
    fn rounded(value: f64) -> Self {
        value
    }
}

pub struct Simulation<R: Real> {
    kernel: Kernel,
    /// The bodies now, and room for the next step. The two swap after each step.
    points: [Buffer<Point<R>>; 2],
    velocities: Buffer<R>,
    physics: Physics,
    tile: usize,
}

impl<R: Real> Simulation<R> {
    /// Copies `bodies` to the device of `queue`. `tile` is the number of work-items in a group.
    pub fn new(
        compiler: &Compiler,
        queue: &Queue,
        bodies: &[Body],
        physics: Physics,
        tile: usize,
    ) -> Result<Self> {
        // 1. Refuse what this device, or this precision, cannot compute.
        let (device, name) = (DeviceInfo::of(queue.device())?, R::NAME);
        if name == "double" && !device.has_doubles() {
            return Err(Error::Unavailable(format!("{} has no doubles", device.name)));
        }
        let values =
            bodies.iter().flat_map(|body| [body.position, body.velocity, [body.mass; 3]]).flatten();
        if !values
            .chain([physics.time_step, 1.0 / physics.softening])
            .all(|value| value.abs() <= R::LARGEST)
        {
            let limit = format!("a value over {:e}, or a softening under its inverse", R::LARGEST);
            return Err(Error::Input(format!("a {name} cannot take {limit}; use other units")));
        }

        // 2. Compile the kernel, for the context of the queue. `with_struct` provides `Point.h`.
        let defines = format!("-D Real={name} -D Real3={name}3");
        let program =
            compiler.clone().with_struct::<Point<R>>().build_for(queue, "gravity.cl", &defines)?;

        // 3. Copy the bodies to the device.
        let point = |body: &Body| Point {
            position: body.position.map(R::rounded),
            mass: R::rounded(body.mass),
        };
        let points = Vec::from_iter(bodies.iter().map(point));
        let velocities =
            Vec::from_iter(bodies.iter().flat_map(|body| body.velocity.map(R::rounded)));
        let points = [memory::upload(queue, &points)?, memory::upload(queue, &points)?];
        let velocities = memory::upload(queue, &velocities)?;

        // 4. Give the kernel its arguments. Each is checked against its parameter's type. The last
        //    is local memory, whose size is chosen here and not in the kernel's source.
        let kernel = sdk_common::kernel(&program, "advance", queue)
            .arg(&points[0])
            .arg(&points[1])
            .arg(&velocities)
            .arg(bodies.len() as u32)
            .arg(R::rounded(physics.time_step))
            .arg(R::rounded(physics.softening))
            .arg_local::<Point<R>>(tile)
            .build()?;
        device.limits_for(&kernel)?.require_group(&[tile], 0)?;
        Ok(Self { kernel, points, velocities, physics, tile })
    }

    /// Starts one time step, and returns at once. The queue keeps the steps in order.
    pub fn step(&mut self) -> Result<Event> {
        self.kernel.set_arg(0, &self.points[0])?;
        self.kernel.set_arg(1, &self.points[1])?;
        self.points.swap(0, 1);
        let global = self.points[0].len().next_multiple_of(self.tile);
        // SAFETY: each buffer holds `count` bodies, and the tile has an element for each work-item.
        unsafe { launch(&self.kernel, [global], [self.tile]) }
    }

    /// Makes one time step, and fails unless the host computes the same.
    pub fn checked_step(&mut self) -> Result<Event> {
        let (before, event) = (self.bodies()?, self.step()?);
        reference::check(&before, &self.bodies()?, self.physics, R::EPSILON).require("the step")?;
        Ok(event)
    }

    /// Waits for the steps so far, and copies the bodies back.
    pub fn bodies(&self) -> Result<Vec<Body>> {
        let (points, velocities) =
            (memory::download(&self.points[0])?, memory::download(&self.velocities)?);
        let body = |(point, velocity): (&Point<R>, &[R; 3])| Body {
            position: point.position.map(R::into),
            velocity: velocity.map(R::into),
            mass: point.mass.into(),
        };
        let bodies = Vec::from_iter(points.iter().zip(velocities.as_chunks().0).map(body));
        match bodies.iter().flat_map(|body| body.position).all(f64::is_finite) {
            true => Ok(bodies),
            false => Err(Error::Wrong("a position has overflowed; use a smaller time step".into())),
        }
    }
}
