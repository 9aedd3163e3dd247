//! The types of values in a policy file, each checked as it is parsed.

use std::fmt;

use serde::Deserialize;

use crate::Measurement;

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Hex(pub Vec<u8>);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Hex")]
pub(crate) struct Digest<const LEN: usize>(pub Vec<u8>);

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Url(pub String);

impl TryFrom<String> for Hex {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        hex::decode(&text).map(Self).map_err(|_| format!("{text:?} is not hexadecimal"))
    }
}

impl<const LEN: usize> TryFrom<Hex> for Digest<LEN> {
    type Error = String;

    fn try_from(hex: Hex) -> Result<Self, String> {
        match hex.0.len() {
            len if len == LEN => Ok(Self(hex.0)),
            len => Err(format!("this measurement must have {LEN} bytes, not {len}")),
        }
    }
}

impl TryFrom<String> for Url {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let rest = text.strip_prefix("https://").or(text.strip_prefix("http://"));
        match rest.is_some_and(|rest| !rest.is_empty() && !rest.contains(['?', '#'])) {
            true => Ok(Self(text.trim_end_matches('/').to_owned())),
            false => Err(format!("{text:?} is not a URL such as https://HOST:PORT")),
        }
    }
}

impl<const LEN: usize> From<&Digest<LEN>> for Measurement {
    fn from(digest: &Digest<LEN>) -> Self {
        Self(digest.0.clone())
    }
}

impl fmt::Display for Hex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(&self.0))
    }
}
