//! The shapes and layouts that the engine works on.

use std::fmt;

/// A matrix's rows, then its columns. It lies in memory row by row.
pub type Shape = [usize; 2];

/// Records of equal size: trees, each with the same number of 32-bit apple counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Orchard {
    /// The number of records.
    pub trees: usize,
    /// The number of fields in a record.
    pub apples: usize,
}

impl Orchard {
    /// The orchard's shape as a matrix. Transposing that matrix converts it to the other layout.
    pub fn shape(self, layout: Layout) -> Shape {
        match layout {
            Layout::Aos => [self.trees, self.apples],
            Layout::Soa => [self.apples, self.trees],
        }
    }
}

/// How an orchard lies in memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// An array of structures: tree by tree.
    Aos,
    /// A structure of arrays: apple by apple.
    Soa,
}

impl Layout {
    /// The layout that this one converts to.
    pub fn other(self) -> Self {
        if self == Self::Aos { Self::Soa } else { Self::Aos }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if *self == Self::Aos { "aos" } else { "soa" })
    }
}
