//! The structure of a JPEG: a list of segments, each with a marker and a length. A scan's segment
//! is followed by coded pixels, which run up to the next marker.

use crate::format::Size;

use crate::error::{Fault, refusal};

pub const FIRST_RESTART: u8 = 0xd0;
const LAST_RESTART: u8 = 0xd7;
pub const START_OF_IMAGE: u8 = 0xd8;
pub const END_OF_IMAGE: u8 = 0xd9;
pub const START_OF_SCAN: u8 = 0xda;
const RESTART_INTERVAL: u8 = 0xdd;
pub const PROGRESSIVE_FRAME: u8 = 0xc2;
pub const LOSSLESS_FRAME: u8 = 0xc3;

/// The most consecutive stray bytes that are allowed. Some cameras add padding before a marker, but
/// more than a few bytes means that the decoder has lost its place in the coded pixels.
pub const MAX_PADDING: usize = 32;

/// The most segments in a file, and the most scans. Each scan is a pass over the whole picture.
const MAX_SEGMENTS: usize = 1 << 16;
const MAX_SCANS: usize = 100;

#[derive(Clone, Copy)]
pub struct Segment<'a> {
    pub marker: u8,
    pub body: &'a [u8],
    /// The coded pixels of a scan. Other segments have none.
    pub coded: &'a [u8],
}

impl<'a> Segment<'a> {
    pub fn new(marker: u8, body: &'a [u8]) -> Self {
        Self { marker, body, coded: &[] }
    }

    /// Whether it is a frame header, a table or a scan.
    pub fn is_coding(&self) -> bool {
        self.marker < 0xe0
    }

    pub fn is_frame(&self) -> bool {
        matches!(self.marker, 0xc0..=0xcf) && !matches!(self.marker, 0xc4 | 0xc8 | 0xcc)
    }

    pub fn append_to(&self, bytes: &mut Vec<u8>) {
        bytes.extend([0xff, self.marker]);
        bytes.extend((self.body.len() as u16 + 2).to_be_bytes());
        bytes.extend_from_slice(self.body);
        bytes.extend_from_slice(self.coded);
    }
}

pub struct Segments<'a> {
    pub list: Vec<Segment<'a>>,
    /// What follows the end marker, or `None` if there is no end marker.
    pub trailer: Option<&'a [u8]>,
}

/// The segments of the first image in `rest`.
pub fn split(mut rest: &[u8]) -> Result<Segments<'_>, Fault> {
    let (mut segments, mut stray_bytes) = (Segments { list: Vec::new(), trailer: None }, 0);
    loop {
        rest = match rest {
            _ if segments.list.len() > MAX_SEGMENTS => {
                return refusal(format!("it is past the limit of {MAX_SEGMENTS} JPEG segments"));
            }
            _ if stray_bytes > MAX_PADDING => {
                return Err("stray bytes lie between its segments".into());
            }
            [] => return Ok(segments),
            [0xff, END_OF_IMAGE, after @ ..] => {
                return Ok(Segments { trailer: Some(after), ..segments });
            }
            [0xff, START_OF_IMAGE, after @ ..] => after,
            [0xff, 0xff, ..] => &rest[1..], // Any marker may be padded.
            &[0xff, marker @ (0xc0..=0xcf | 0xda..=0xfe), high, low, ref after @ ..] => {
                let len = usize::from(u16::from_be_bytes([high, low])).saturating_sub(2);
                let Some((body, after)) = after.split_at_checked(len) else {
                    return Ok(segments);
                };
                let is_end = |&(_, marker): &(usize, u8)| !is_restart(marker);
                let coded_len = match marker {
                    START_OF_SCAN => markers(after).find(is_end).map_or(after.len(), |(at, _)| at),
                    _ => 0,
                };
                segments.list.push(Segment { marker, body, coded: &after[..coded_len] });
                stray_bytes = 0;
                &after[coded_len..]
            }
            [_, after @ ..] => {
                stray_bytes += 1;
                after
            }
        };
    }
}

fn is_restart(marker: u8) -> bool {
    (FIRST_RESTART..=LAST_RESTART).contains(&marker)
}

/// Each marker among coded pixels, with its offset. There, a byte of 0xff is stored as 0xff and 0.
fn markers(coded: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let pairs = memchr::memchr_iter(0xff, coded).filter_map(|at| Some((at, *coded.get(at + 1)?)));
    pairs.filter(|(_, marker)| !matches!(marker, 0 | 0xff))
}

/// What a frame's segment says about the picture.
pub struct Frame {
    pub size: Size,
    /// Each component's identifier, and its blocks across and down in a minimum coded unit (MCU).
    pub components: Vec<(u8, [usize; 2])>,
}

impl Frame {
    pub fn find(segments: &[Segment]) -> Result<Self, Fault> {
        let frame = segments.iter().find(|segment| segment.is_frame());
        let Some(&Segment { marker, body: &[bits, a, b, c, d, _, ref components @ ..], .. }) =
            frame
        else {
            return Err("it has no frame header".into());
        };
        let unsupported = match marker {
            _ if bits != 8 => format!("{bits} bits"),
            0xc9.. => "arithmetic coding".into(),
            LOSSLESS_FRAME.. => "lossless or hierarchical coding".into(),
            _ => String::new(),
        };
        if !unsupported.is_empty() {
            return refusal(format!("a JPEG with {unsupported} is not supported"));
        }
        let size = [[c, d], [a, b]].map(|side| u16::from_be_bytes(side).into());
        let component =
            |&[id, blocks, _]: &[u8; 3]| (id, [blocks >> 4, blocks & 15].map(Into::into));
        Ok(Self { size, components: components.as_chunks().0.iter().map(component).collect() })
    }

    /// Whether the colour has at most half the resolution of the brightness, across and down.
    pub fn halves_colour(&self) -> [bool; 2] {
        [0, 1].map(|axis| match &self.components[..] {
            [(_, y), (_, cb), (_, cr)] => y[axis] >= 2 * cb[axis].max(cr[axis]),
            _ => false,
        })
    }

    /// The number of MCUs in a scan of the components `ids`, and of blocks in each MCU.
    fn units(&self, ids: &[u8]) -> [usize; 2] {
        let most = |axis: usize| self.components.iter().map(|one| one.1[axis]).fold(1, usize::max);
        let used = self.components.iter().filter(|(id, _)| ids.contains(id));
        let used = Vec::from_iter(used.map(|(_, blocks)| *blocks));
        let count = |[across, down]: [usize; 2]| {
            (self.size[0] * across).div_ceil(8 * most(0))
                * (self.size[1] * down).div_ceil(8 * most(1))
        };
        match used[..] {
            [alone] => [count(alone), 1],
            _ => [count([1, 1]), used.iter().map(|[across, down]| across * down).sum()],
        }
    }

    /// Refuses scans that cannot hold the whole picture, before any time or memory is spent on it.
    pub fn require_whole_scans(&self, segments: &[Segment]) -> Result<(), Fault> {
        if segments.iter().filter(|segment| segment.marker == START_OF_SCAN).count() > MAX_SCANS {
            return refusal(format!("it is past the limit of {MAX_SCANS} JPEG scans"));
        }
        let (mut restart_interval, mut missing) = (0, self.components.clone());
        for segment in segments {
            match (segment.marker, segment.body) {
                (RESTART_INTERVAL, &[high, low]) => {
                    restart_interval = u16::from_be_bytes([high, low]).into();
                }
                (START_OF_SCAN, [_, components @ .., first_coefficient, _, _]) => {
                    let ids = Vec::from_iter(components.iter().step_by(2).copied());
                    missing.retain(|(id, _)| !ids.contains(id));
                    let [units, blocks] = self.units(&ids);
                    // The first coefficient of a block takes at least one bit.
                    if *first_coefficient == 0 && 8 * segment.coded.len() < units * blocks {
                        let [width, height] = self.size;
                        return Err(format!("it has too little data for {width} x {height}").into());
                    }
                    if restart_interval > 0 {
                        require_restarts(segment.coded, units.div_ceil(restart_interval))?;
                    }
                }
                _ => {}
            }
        }
        if missing.is_empty() { Ok(()) } else { Err("a component has no scan".into()) }
    }
}

/// Restart markers count from 0 to 7 and repeat, so a skipped number means that pixels are missing.
fn require_restarts(coded: &[u8], intervals: usize) -> Result<(), Fault> {
    let found = markers(coded).map(|(_, marker)| marker);
    let wanted = (FIRST_RESTART..=LAST_RESTART).cycle().take(intervals.saturating_sub(1));
    match found.take(intervals.saturating_sub(1)).eq(wanted) {
        true => Ok(()),
        false => Err("a restart marker is missing".into()),
    }
}
