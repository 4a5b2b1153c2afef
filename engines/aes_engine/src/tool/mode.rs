//! `--mode`.

use std::fmt;
use std::str::FromStr;

/// The message for a user who asks for a feature that this sample does not have.
pub const SCOPE: &str = "this tool does what `openssl enc` does with a raw key in CTR or ECB mode: \
                         it has no passwords, CBC, GCM or XTS";

#[derive(Clone, Copy)]
pub enum ModeName {
    Ecb,
    Ctr,
}

impl FromStr for ModeName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "ecb" => Ok(Self::Ecb),
            "ctr" => Ok(Self::Ctr),
            _ => Err(format!("{text:?} is not ctr or ecb; {SCOPE}")),
        }
    }
}

impl fmt::Display for ModeName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Ecb => "ecb",
            Self::Ctr => "ctr",
        })
    }
}
