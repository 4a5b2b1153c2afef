//! Bodies moving under each other's gravity, in units where the gravitational constant is 1.
//! Read `simulation.rs` first, beside `kernels/gravity.cl`.

pub mod csv_file;
mod reference;
mod simulation;
#[cfg(test)]
mod tests;

use rand::RngExt;

pub use simulation::{KERNELS, Real, Simulation};

/// A body as the host has it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Body {
    pub position: [f64; 3],
    pub velocity: [f64; 3],
    pub mass: f64,
}

/// What stays the same through a simulation.
#[derive(Clone, Copy, Debug)]
pub struct Physics {
    pub time_step: f64,
    /// The distance below which the force between two bodies stops growing.
    pub softening: f64,
}

/// `count` random bodies in a cube, with a total mass of about 1. Every run gets the same ones.
pub fn cluster(count: usize) -> Vec<Body> {
    let mut random = sdk_common::seeded(1);
    let body = |_| Body {
        position: [(); 3].map(|()| random.random_range(-1.0..1.0)),
        velocity: [(); 3].map(|()| random.random_range(-0.3..0.3)),
        mass: random.random_range(0.5..1.5) / count as f64,
    };
    (0..count).map(body).collect()
}
