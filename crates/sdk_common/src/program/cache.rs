//! A small cache of the most recently used results of a slow operation.

use std::sync::{Mutex, PoisonError};

use crate::Result;

const CAPACITY: usize = 64;

/// The entries, with the most recently used last.
pub struct Cache<T>(Mutex<Vec<(String, T)>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Cache<T> {
    /// The lock is not held during `make`, so threads can build different things at once.
    pub fn get_or_make(&self, key: String, make: impl FnOnce() -> Result<T>) -> Result<T> {
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = entries().iter().find(|entry| entry.0 == key).map(|entry| entry.1.clone());
        let value = known.map_or_else(make, Ok)?;

        let mut entries = entries();
        entries.retain(|entry| entry.0 != key);
        if entries.len() == CAPACITY {
            entries.remove(0);
        }
        entries.push((key, value.clone()));
        Ok(value)
    }
}
