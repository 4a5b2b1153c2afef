//! The library's checks, each shown to pass and to fail, on a real driver.

mod arguments;
mod ceilings;
mod includes;
mod memory;
mod simulator;
