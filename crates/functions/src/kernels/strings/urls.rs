//! URLs as `java.net` reads them: by RFC 2396, with nothing normalised.

use std::net::{Ipv4Addr, Ipv6Addr};

use arrow::array::ArrayRef;
use davy_error::Result;
use form_urlencoded::byte_serialize;

use crate::error;
use crate::kernels::patterns::Regex;
use crate::rows::{Args, Kernels, Memo};

pub const KERNELS: Kernels = &[
    ("url_encode", |args| {
        args.map(|text: &str| String::from_iter(byte_serialize(text.as_bytes())))
    }),
    ("url_decode", |args| {
        args.try_map(|text| {
            decode(text).ok_or_else(|| {
                error::bad_value("CANNOT_DECODE_URL", "A % needs two hexadecimal digits")
            })
        })
    }),
    ("parse_url", |args| args.try_map(|(url, part)| Ok(Url::new(url)?.part(part)))),
    ("url_parameter", parameter),
];

/// Decodes as Java's `URLDecoder` does. `form_urlencoded` cannot: it splits the text at `&` and
/// `=`, and accepts a `%` without two hexadecimal digits, which Spark refuses.
fn decode(text: &str) -> Option<String> {
    let text = text.replace('+', " ");
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let (code, rest) = piece.split_at_checked(2)?;
        bytes.extend(hex::decode(code).ok()?);
        bytes.extend(rest.bytes());
    }
    Some(String::from_utf8_lossy(&bytes).into())
}

/// Finds a parameter's value in a URL's query. Spark takes the parameter's name as a regular
/// expression.
fn parameter(args: &Args) -> Result<ArrayRef> {
    let mut patterns = Memo::new();
    args.try_map(|(url, part, name): (&str, &str, &str)| {
        if part != "QUERY" {
            return Ok(None);
        }
        let Some(query) = Url::new(url)?.query else { return Ok(None) };
        let regex = patterns.get(name, |name| Regex::new(&format!("(&|^){name}=([^&]*)")))?;
        Ok(regex.first(query)?.and_then(|found| Some(found.get(2)?.as_str())))
    })
}

#[derive(Default)]
struct Url<'a> {
    scheme: Option<&'a str>,
    authority: Option<&'a str>,
    /// The path and the query. A URL such as `mailto:a@b` has none.
    file: Option<&'a str>,
    query: Option<&'a str>,
    fragment: Option<&'a str>,
}

impl<'a> Url<'a> {
    fn new(text: &'a str) -> Result<Self> {
        Self::parse(text)
            .ok_or_else(|| error::bad_value("INVALID_URL", format!("'{text:.100}' is not a URL")))
    }

    fn parse(text: &'a str) -> Option<Self> {
        let (mut rest, fragment) = cut(text, '#');
        (is_legal(rest) && fragment.is_none_or(is_legal)).then_some(())?;
        let mut url = Self { fragment, ..Self::default() };
        if let Some((scheme, after)) = rest.split_once(':').filter(|(s, _)| !s.contains(['/', '?']))
        {
            let is_name =
                scheme.starts_with(|c: char| c.is_ascii_alphabetic()) && is_made_of(scheme, "+-.");
            (is_name && !after.is_empty()).then_some(())?;
            (url.scheme, rest) = (Some(scheme), after);
            if !rest.starts_with('/') {
                return Some(url);
            }
        }
        if let Some(after) = rest.strip_prefix("//") {
            let (authority, file) = after.split_at(after.find(['/', '?']).unwrap_or(after.len()));
            let is_nothing = after.is_empty() && fragment.is_none();
            (!is_nothing && (!authority.contains(['[', ']']) || server(authority).is_some()))
                .then_some(())?;
            (url.authority, rest) = (Some(authority).filter(|text| !text.is_empty()), file);
        }
        let (path, query) = cut(rest, '?');
        (!path.contains(['[', ']'])).then_some(Self { file: Some(rest), query, ..url })
    }

    fn part(&self, name: &str) -> Option<&'a str> {
        match name {
            "PROTOCOL" => self.scheme,
            "AUTHORITY" => self.authority,
            "USERINFO" => server(self.authority?)?.0,
            "HOST" => Some(server(self.authority?)?.1),
            "FILE" => self.file,
            "PATH" => Some(cut(self.file?, '?').0),
            "QUERY" => self.query,
            "REF" => self.fragment,
            _ => None,
        }
    }
}

/// Returns the user and the host, if the authority names a server.
fn server(authority: &str) -> Option<(Option<&str>, &str)> {
    let (user, address) =
        authority.split_once('@').map_or((None, authority), |(user, rest)| (Some(user), rest));
    let (host, port) =
        address.rsplit_once(':').filter(|_| !address.ends_with(']')).unwrap_or((address, ""));
    let is_port = port.is_empty() || (is_made_of(port, "") && port.parse::<i32>().is_ok());
    let is_host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(bracketed) => bracketed.parse::<Ipv6Addr>().is_ok(),
        None => host.parse::<Ipv4Addr>().is_ok() || is_host_name(host),
    };
    (is_port && is_host).then_some((user, host))
}

fn is_host_name(host: &str) -> bool {
    let labels: Vec<_> = host.strip_suffix('.').unwrap_or(host).split('.').collect();
    let is_label = |label: &&str| {
        !label.is_empty() && is_made_of(label, "-") && label.trim_matches('-') == *label
    };
    let ends_in_digit =
        matches!(labels[..], [_, .., last] if last.starts_with(|c: char| c.is_ascii_digit()));
    labels.iter().all(is_label) && !ends_in_digit
}

fn is_legal(text: &str) -> bool {
    let is_banned = |c: char| c.is_control() || c.is_whitespace() || "\"#<>\\^`{|}".contains(c);
    !text.contains(is_banned) && decode(text).is_some()
}

fn is_made_of(text: &str, marks: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

fn cut(text: &str, mark: char) -> (&str, Option<&str>) {
    text.split_once(mark).map_or((text, None), |(before, after)| (before, Some(after)))
}
