//! Tells UTF-8 from Windows-1252. This happens as the file is read, since the first byte that is
//! not ASCII may be on its last line.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// What is known of a file's encoding from the part that has been read.
#[derive(Clone, Copy, PartialEq)]
pub enum Charset {
    /// Every byte so far is ASCII, so the encoding is still open.
    Ascii,
    /// UTF-8. The parser reports any invalid byte.
    Utf8,
    /// Windows-1252.
    Western,
    /// The text has already been decoded from this encoding, with U+FFFD for invalid bytes.
    Decoded(&'static Encoding),
}

pub const NOT_UTF8: &str =
    "the text is not UTF-8; save it as UTF-8, or name its encoding to `davy seal --encoding`";

impl Charset {
    /// Converts whole lines to UTF-8 in place. An error has the offset of the bad byte and a
    /// message.
    pub fn transcode(&mut self, text: &mut Vec<u8>) -> Result<(), (usize, String)> {
        match *self {
            Self::Decoded(encoding) => return check_decoded(text, encoding),
            Self::Utf8 => {}
            _ if text.is_ascii() => {}
            Self::Ascii if Encoding::utf8_valid_up_to(text) == text.len() => *self = Self::Utf8,
            _ if is_western(text) => {
                *text = WINDOWS_1252.decode_without_bom_handling(text).0.into_owned().into();
                *self = Self::Western;
            }
            Self::Ascii => return Err((Encoding::utf8_valid_up_to(text), NOT_UTF8.to_owned())),
            Self::Western => return Err((Encoding::ascii_valid_up_to(text), NOT_UTF8.to_owned())),
        }
        Ok(())
    }
}

/// Fails if decoding has replaced invalid bytes with U+FFFD. UTF-16 can hold that character itself,
/// so there it counts only at the end, where it means that the file was cut short.
fn check_decoded(text: &[u8], encoding: &'static Encoding) -> Result<(), (usize, String)> {
    let mark = "\u{fffd}".as_bytes();
    let found = if encoding == UTF_16LE || encoding == UTF_16BE {
        text.strip_suffix(mark).map(<[u8]>::len)
    } else {
        memchr::memmem::find(text, mark)
    };
    let cause =
        || format!("the text is not valid {}; name its encoding with --encoding", encoding.name());
    found.map_or(Ok(()), |at| Err((at, cause())))
}

/// Returns whether `text` looks like Windows-1252, whose accents come alone or in short runs within
/// words. Other scripts' code pages give long runs, and UTF-8 with a stray byte gives runs that are
/// valid UTF-8.
fn is_western(text: &[u8]) -> bool {
    let (mut runs, mut foreign, mut at) = (0, 0, 0);
    for run in text.chunk_by(|a, b| a.is_ascii() == b.is_ascii()) {
        let end = at + run.len();
        if !run[0].is_ascii() {
            let neighbours = [text[..at].last(), text.get(end)];
            let in_word = neighbours.into_iter().flatten().any(u8::is_ascii_alphanumeric);
            let is_rare =
                |byte: &u8| matches!(byte, 0x81..=0x83 | 0x86..=0x89 | 0x8d | 0x8f | 0x90 | 0x9d);
            let is_short = run.len() == 1 || run.len() <= 3 && in_word;
            runs += 1;
            foreign +=
                usize::from(!is_short || run.iter().any(is_rare) || str::from_utf8(run).is_ok());
        }
        at = end;
    }
    foreign * 10 <= runs
}
