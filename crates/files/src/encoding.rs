//! Converts between UTF-8 and the encodings of text files.

use std::borrow::Cow;
use std::io::{self, BufRead, Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use davy_error::{Result, refuse};
use encoding_rs::{DecoderResult, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

const BLOCK_LEN: u64 = 1 << 20;
/// Stands in for bytes that cannot be decoded. It is never valid in UTF-8, so the reader of the
/// text refuses it, and knows the line.
const INVALID: u8 = 0xff;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Encoding {
    /// One of the WHATWG Encoding Standard.
    Web(&'static encoding_rs::Encoding),
    /// ISO-8859-1 as Java has it. On the web, that name means Windows-1252.
    Latin1,
    Ascii,
    /// UTF-16 as Java writes it: big-endian, with a byte order mark.
    MarkedUtf16,
}

/// Gives a stream as UTF-8. Text that is already UTF-8 passes through unchecked.
pub struct Decoded {
    bytes: Box<dyn Read>,
    /// `None` while all the text is ASCII.
    encoding: Option<Encoding>,
    is_guess: bool,
    decoder: Option<encoding_rs::Decoder>,
    text: Cursor<Vec<u8>>,
    has_ended: bool,
    /// Whether the stream began with the byte order mark of UTF-8, which has been taken off.
    pub had_utf8_mark: bool,
}

impl Encoding {
    pub const UTF_8: Self = Self::Web(UTF_8);
    pub const WINDOWS_1252: Self = Self::Web(WINDOWS_1252);

    pub fn named(label: &str) -> Result<Self> {
        let find = |label: &str| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        match find(label).or_else(|| find(&label.replace('-', ""))) {
            None => refuse!("there is no encoding {label}; use a name such as windows-1251"),
            Some(found) => Ok(Self::Web(found)),
        }
    }

    /// Works like [`named`](Self::named), but with the meanings that Spark's names have.
    pub fn named_in_java(label: &str) -> Result<Self> {
        match label.to_lowercase().replace(['-', '_'], "").as_str() {
            "iso88591" | "latin1" => Ok(Self::Latin1),
            "usascii" | "ascii" => Ok(Self::Ascii),
            "utf16" => Ok(Self::MarkedUtf16),
            _ => Self::named(label),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Web(encoding) => encoding.name(),
            Self::Latin1 => "ISO-8859-1",
            Self::Ascii => "US-ASCII",
            Self::MarkedUtf16 => "UTF-16",
        }
    }

    /// Encodes text. Returns `None` if the encoding lacks one of its characters.
    pub fn encode(self, text: &str) -> Option<Cow<'_, [u8]>> {
        match self {
            Self::Ascii => text.is_ascii().then_some(text.as_bytes().into()),
            Self::Latin1 => text.chars().map(|c| c.try_into().ok()).collect(),
            Self::Web(encoding) if encoding == UTF_16LE => {
                Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect())
            }
            Self::Web(encoding) if encoding != UTF_16BE => {
                let (bytes, _, lacks_some) = encoding.encode(text);
                (!lacks_some).then_some(bytes)
            }
            _ => Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        }
    }
}

impl Decoded {
    /// Starts on a stream. A byte order mark overrides `named`. With neither, `chardetng` names the
    /// encoding from the first block that is not ASCII.
    pub fn new(mut bytes: Box<dyn Read>, named: Option<Encoding>) -> io::Result<Self> {
        let mut head = Vec::new();
        bytes.by_ref().take(3).read_to_end(&mut head)?;
        let marked = encoding_rs::Encoding::for_bom(&head);
        head.drain(..marked.map_or(0, |(_, len)| len));
        let known = marked.map(|(encoding, _)| Encoding::Web(encoding)).or(named);
        Ok(Self {
            bytes: Box::new(Cursor::new(head).chain(bytes)),
            encoding: known,
            is_guess: known.is_none(),
            decoder: None,
            text: Cursor::default(),
            has_ended: false,
            had_utf8_mark: marked.is_some_and(|(encoding, _)| encoding == UTF_8),
        })
    }

    pub fn encoding(&self) -> Option<Encoding> {
        self.encoding
    }

    fn next_block(&mut self) -> io::Result<Vec<u8>> {
        let mut block = Vec::with_capacity(BLOCK_LEN as usize);
        self.has_ended = self.bytes.by_ref().take(BLOCK_LEN).read_to_end(&mut block)? == 0;
        if self.encoding.is_none() && block.is_ascii() {
            return Ok(block);
        }
        if self.encoding.is_none() {
            // The first character that is not ASCII may be at the very end of the block.
            self.bytes.by_ref().take(BLOCK_LEN).read_to_end(&mut block)?;
        }
        let encoding = match *self.encoding.get_or_insert_with(|| detect(&block)) {
            Encoding::Web(encoding) if encoding == UTF_8 => return Ok(block),
            // A guess must not garble UTF-8 that comes later.
            _ if self.is_guess && has_utf8(&block) => {
                block.truncate(encoding_rs::Encoding::ascii_valid_up_to(&block));
                return Ok([block, vec![INVALID]].concat());
            }
            Encoding::Web(encoding) => encoding,
            Encoding::Latin1 => {
                return Ok(encoding_rs::mem::decode_latin1(&block).as_bytes().into());
            }
            Encoding::Ascii => {
                return Ok(block
                    .iter()
                    .map(|byte| if byte.is_ascii() { *byte } else { INVALID })
                    .collect());
            }
            Encoding::MarkedUtf16 => UTF_16BE,
        };
        let decoder =
            self.decoder.get_or_insert_with(|| encoding.new_decoder_without_bom_handling());
        let room = decoder.max_utf8_buffer_length_without_replacement(block.len());
        let mut text = vec![0; room.unwrap_or_default()];
        let (outcome, _, len) =
            decoder.decode_to_utf8_without_replacement(&block, &mut text, self.has_ended);
        text.truncate(len);
        if outcome != DecoderResult::InputEmpty {
            text.push(INVALID);
            self.has_ended = true;
        }
        Ok(text)
    }
}

/// Chooses between UTF-8 and Windows-1252. Any other encoding has to be named: text in one is left
/// as it is, and so is refused as not UTF-8.
fn detect(block: &[u8]) -> Encoding {
    // A byte order mark within a file is where another was joined to it.
    let first = &block[encoding_rs::Encoding::ascii_valid_up_to(block)..];
    if has_utf8(block) || encoding_rs::Encoding::for_bom(first).is_some() {
        return Encoding::UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(block, false);
    // A Western domain settles the ties among Latin code pages, which short samples often have.
    let guess = detector.guess(Some(b"fr"), Utf8Detection::Deny);
    if guess == WINDOWS_1252 { Encoding::WINDOWS_1252 } else { Encoding::UTF_8 }
}

/// Returns whether more characters are valid UTF-8 than chance would make so.
fn has_utf8(block: &[u8]) -> bool {
    let valid = block.utf8_chunks().flat_map(|part| part.valid().chars()).filter(|c| !c.is_ascii());
    10 * valid.count() >= block.utf8_chunks().count().max(1)
}

impl Read for Decoded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.text.fill_buf()?.is_empty() && !self.has_ended {
            if self.encoding == Some(Encoding::UTF_8) {
                return self.bytes.read(buffer);
            }
            self.text = Cursor::new(self.next_block()?);
        }
        self.text.read(buffer)
    }
}
