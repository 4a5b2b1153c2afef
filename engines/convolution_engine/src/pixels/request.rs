//! What a call to the convolver asks for, which decides whether its pipeline can be reused.

use std::any::TypeId;

use crate::precision::Demand;
use crate::{Layout, Rung};

/// Everything that a pipeline is built for, besides its filters.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Request {
    pub layout: Layout,
    pub types: [TypeId; 2],
    pub rung: Option<Rung>,
    pub allows_fft: bool,
    pub demand: Demand,
}
