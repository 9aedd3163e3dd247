//! Parses the values of settings. An error says what the value must be.

use std::sync::LazyLock;

use regex::Regex;

pub type Parsed<T> = Result<T, String>;

/// A shuffle deals rows out by 16 bits of their hash, so more tasks would get none.
const MAX_COUNT: u64 = 1 << 16;

pub fn text(text: &str) -> Parsed<String> {
    Ok(text.to_owned())
}

pub fn absolute_path(text: &str) -> Parsed<String> {
    let path = std::path::absolute(text).map_err(|_| "a path".to_owned())?;
    Ok(path.to_string_lossy().into_owned())
}

pub fn count(text: &str) -> Parsed<usize> {
    let count = whole_number(text).filter(|count| *count <= MAX_COUNT);
    count.map(|count| count as usize).ok_or(format!("a positive whole number up to {MAX_COUNT}"))
}

pub fn rows(text: &str) -> Parsed<u64> {
    whole_number(text).filter(|rows| *rows < 1 << 36).ok_or("a positive number of rows".to_owned())
}

/// Parses a size such as `512M` or `1.5GiB`, in which each unit is a power of 1024, to bytes.
pub fn size(text: &str) -> Parsed<u64> {
    static SIZE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^([0-9]{1,9}(?:\.[0-9]+)?) ?([KMGT])(?:I?B)?$").expect("the pattern is valid")
    });
    let bytes = || {
        let text = text.to_uppercase();
        let (_, [number, unit]) = SIZE.captures(&text)?.extract();
        let unit = 1u64 << (10 * ("KMGT".find(unit)? + 1));
        Some((number.parse::<f64>().ok()? * unit as f64) as u64)
    };
    bytes()
        .filter(|bytes| (1..1 << 60).contains(bytes))
        .ok_or("a size such as 512M or 2G".to_owned())
}

pub fn flag(text: &str) -> Parsed<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err("true or false".to_owned()),
    }
}

pub fn zone(text: &str) -> Parsed<String> {
    let expected = "a region such as Europe/Paris, or an offset such as +01:00";
    crate::zone::named(text).map(|zone| zone.name().to_owned()).or(Err(expected.to_owned()))
}

fn whole_number(text: &str) -> Option<u64> {
    text.parse().ok().filter(|number| *number > 0 && !text.starts_with('+'))
}
