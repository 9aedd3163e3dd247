//! The options of one of Spark's readers or writers. Each is either taken and honoured, or refused.

use std::collections::BTreeMap;

use davy_error::{Error, Result, refuse};
use davy_functions::scalar::Pattern;
use davy_functions::{NamedZone, Type};

/// Each option's spelling and value, by its name in lower case.
#[derive(Debug, Clone, Default)]
pub struct OptionMap(BTreeMap<String, (String, String)>);

/// The patterns that the options give for dates and times.
#[derive(Default)]
pub struct TimePatterns {
    date: Option<Pattern>,
    timestamp: Option<Pattern>,
    timestamp_ntz: Option<Pattern>,
}

impl FromIterator<(String, String)> for OptionMap {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(options: I) -> Self {
        Self(options.into_iter().map(|(key, value)| (key.to_lowercase(), (key, value))).collect())
    }
}

impl OptionMap {
    pub(crate) fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(&name.to_lowercase()).map(|(_, value)| value)
    }

    /// Takes an option that has two names. The first wins.
    pub(crate) fn take_either(&mut self, name: &str, other: &str) -> Option<String> {
        let other = self.take(other);
        self.take(name).or(other)
    }

    /// Takes an option whose value must be one of `choices`, in any case.
    pub(crate) fn choice<T: Copy>(
        &mut self,
        name: &str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>> {
        let Some((key, value)) = self.0.remove(&name.to_lowercase()) else { return Ok(None) };
        match choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(&value)) {
            Some((_, chosen)) => Ok(Some(*chosen)),
            None => {
                let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
                refuse!("the option {key}={value} is not supported; use {}", words.join(" or "))
            }
        }
    }

    pub(crate) fn flag(&mut self, name: &str) -> Result<Option<bool>> {
        self.choice(name, &[("false", false), ("true", true)])
    }

    /// Takes an option that is honoured only with the value that says what happens anyway.
    pub(crate) fn only(&mut self, name: &str, value: &str) -> Result<()> {
        self.choice(name, &[(value, ())]).map(drop)
    }

    /// Takes an option that is one ASCII character. An empty one, or NUL, gives `None`.
    pub(crate) fn character(&mut self, name: &str, default: Option<u8>) -> Result<Option<u8>> {
        match self.take(name).as_ref().map(String::as_bytes) {
            None => Ok(default),
            Some([] | [0]) => Ok(None),
            Some([byte]) => Ok(Some(*byte)),
            Some(_) => refuse!("the option {name} must be one ASCII character"),
        }
    }

    /// Takes what stands between the fields of CSV, in which `\t` is a tab.
    pub(crate) fn separator(&mut self) -> Result<String> {
        let written = self.take_either("sep", "delimiter").unwrap_or_else(|| ",".into());
        let parts =
            written.split("\\\\").map(|part| part.replace("\\t", "\t").replace("\\u0000", "\0"));
        match parts.collect::<Vec<_>>().join("\\") {
            empty if empty.is_empty() => refuse!("the option sep cannot be empty"),
            separator => Ok(separator),
        }
    }

    pub(crate) fn line_end(&mut self) -> Result<Option<String>> {
        match self.take("lineSep") {
            Some(empty) if empty.is_empty() => refuse!("the option lineSep cannot be empty"),
            given => Ok(given),
        }
    }

    pub(crate) fn zone(&mut self) -> Result<Option<NamedZone>> {
        self.take("timeZone").as_deref().map(NamedZone::new).transpose()
    }

    pub(crate) fn time_patterns(&mut self, reading: bool) -> Result<TimePatterns> {
        self.only("locale", "en-US")?;
        let mut pattern =
            |name| self.take(name).map(|text| Pattern::new(&text, reading)).transpose();
        Ok(TimePatterns {
            date: pattern("dateFormat")?,
            timestamp: pattern("timestampFormat")?,
            timestamp_ntz: pattern("timestampNTZFormat")?,
        })
    }

    /// Refuses any option that was not taken.
    pub(crate) fn finish(self, source: impl std::fmt::Display) -> Result<()> {
        self.0.into_values().next().map_or(Ok(()), |(key, value)| {
            Err(Error::query(format!("the option {key}={value} is not supported for {source}")))
        })
    }
}

impl TimePatterns {
    pub fn of(&self, ty: &Type) -> Option<&Pattern> {
        match ty {
            Type::Date => self.date.as_ref(),
            Type::Timestamp => self.timestamp.as_ref(),
            Type::TimestampNtz => self.timestamp_ntz.as_ref(),
            _ => None,
        }
    }
}
