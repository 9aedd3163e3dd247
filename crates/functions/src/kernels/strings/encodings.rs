//! Conversions between text and bytes.

use base64::engine::general_purpose::{GeneralPurpose, NO_PAD, STANDARD};
use base64::{Engine, alphabet};
use davy_error::{Error, Result};

use crate::error;
use crate::rows::Kernels;

pub const KERNELS: Kernels = &[
    ("hex", |args| args.map(|bytes: &[u8]| hex::encode_upper(bytes))),
    ("unhex", |args| {
        args.map(|text: &str| hex::decode(["0".repeat(text.len() % 2), text.into()].concat()).ok())
    }),
    ("base64", |args| {
        args.map(|bytes: &[u8]| {
            Vec::from_iter(bytes.chunks(MIME_LINE_BYTES).map(base64)).join("\r\n")
        })
    }),
    ("unbase64", |args| {
        args.try_map(|text| {
            unbase64(text).ok_or_else(|| {
                error::bad_value("CONVERSION_INVALID_INPUT", "The base64 ends wrongly")
            })
        })
    }),
    ("encode", |args| {
        args.try_map(|(text, name)| {
            Charset::named(name)?.encode(text).ok_or_else(|| malformed(name))
        })
    }),
    ("decode", |args| {
        args.try_map(|(bytes, name)| {
            Charset::named(name)?.decode(bytes).ok_or_else(|| malformed(name))
        })
    }),
];

/// The bytes in a full line of MIME's base64, which has 76 characters.
const MIME_LINE_BYTES: usize = 57;

/// Encodes on one line, with padding.
pub fn base64(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}

/// Decodes as Java's MIME decoder does, which the library has no mode for: characters outside the
/// alphabet are ignored, and padding may be absent but not partial.
pub fn unbase64(text: &str) -> Option<Vec<u8>> {
    const UNPADDED: GeneralPurpose =
        GeneralPurpose::new(&alphabet::STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    let (data, padding) = text.split_at(text.find('=').unwrap_or(text.len()));
    let digits: Vec<_> = data.bytes().filter(is_digit).collect();
    let is_padded_well = match digits.len() % 4 {
        0 => padding.is_empty(),
        2 => padding.is_empty() || padding.starts_with("=="),
        _ => true,
    };
    let is_last = !padding.as_bytes().iter().any(is_digit);
    UNPADDED.decode(digits).ok().filter(|_| is_padded_well && is_last)
}

enum Charset {
    /// One byte for each character, whose code must be at most this value.
    Bytes(u8),
    Utf8,
    /// Big-endian after a byte order mark, unless the mark says otherwise.
    Utf16,
    Utf16Be,
    Utf16Le,
    Utf32,
}

impl Charset {
    fn named(name: &str) -> Result<Self> {
        Ok(match name.to_ascii_uppercase().as_str() {
            "US-ASCII" => Self::Bytes(0x7f),
            "ISO-8859-1" => Self::Bytes(0xff),
            "UTF-8" => Self::Utf8,
            "UTF-16" => Self::Utf16,
            "UTF-16BE" => Self::Utf16Be,
            "UTF-16LE" => Self::Utf16Le,
            "UTF-32" => Self::Utf32,
            _ => {
                let known = "US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE or UTF-32";
                let message = format!("The charset must be {known}, not '{name:.100}'");
                return Err(error::bad_call("INVALID_PARAMETER_VALUE.CHARSET", message));
            }
        })
    }

    fn encode(&self, text: &str) -> Option<Vec<u8>> {
        Some(match *self {
            Self::Bytes(last) => {
                return text.chars().map(|c| u8::try_from(c).ok().filter(|&c| c <= last)).collect();
            }
            Self::Utf8 => text.into(),
            Self::Utf16 if !text.is_empty() => Self::Utf16Be.encode(&format!("\u{feff}{text}"))?,
            Self::Utf16 | Self::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Self::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Utf32 => text.chars().flat_map(|c| u32::from(c).to_be_bytes()).collect(),
        })
    }

    fn decode(&self, bytes: &[u8]) -> Option<String> {
        match (self, bytes) {
            (Self::Bytes(last), _) => {
                bytes.iter().map(|byte| (byte <= last).then_some(*byte as char)).collect()
            }
            (Self::Utf8, _) => String::from_utf8(bytes.into()).ok(),
            (Self::Utf16, [0xff, 0xfe, rest @ ..]) | (Self::Utf16Le, rest) => {
                String::from_utf16(&words(rest, u16::from_le_bytes)?).ok()
            }
            (Self::Utf16, [0xfe, 0xff, rest @ ..]) | (Self::Utf16 | Self::Utf16Be, rest) => {
                String::from_utf16(&words(rest, u16::from_be_bytes)?).ok()
            }
            (Self::Utf32, [0xff, 0xfe, 0, 0, rest @ ..]) => {
                words(rest, u32::from_le_bytes)?.into_iter().map(char::from_u32).collect()
            }
            (Self::Utf32, [0, 0, 0xfe, 0xff, rest @ ..] | rest) => {
                words(rest, u32::from_be_bytes)?.into_iter().map(char::from_u32).collect()
            }
        }
    }
}

fn words<const N: usize, T>(bytes: &[u8], read: fn([u8; N]) -> T) -> Option<Vec<T>> {
    let (words, rest) = bytes.as_chunks();
    rest.is_empty().then(|| words.iter().copied().map(read).collect())
}

fn malformed(charset: &str) -> Error {
    error::bad_value("MALFORMED_CHARACTER_CODING", format!("The value is not valid in {charset}"))
}
