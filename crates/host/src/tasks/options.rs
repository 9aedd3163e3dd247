//! The command line of `davy-host pipe` and `davy-host cluster`.

use std::path::PathBuf;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Pipe,
    Cluster,
}

pub struct Options {
    pub mode: Mode,
    pub store: String,
    pub owners: Vec<String>,
    pub threads: usize,
    /// The enclave's binary: by default, the `davy-enclave` beside this program.
    pub enclave: PathBuf,
    /// An image to launch instead. It has its own binary, owners and number of threads.
    pub image: Option<PathBuf>,
}

impl Options {
    pub fn parse(words: &[String]) -> Option<Self> {
        let mut words = words.iter().cloned();
        let mode = match words.next()?.as_str() {
            "pipe" => Mode::Pipe,
            "cluster" => Mode::Cluster,
            _ => return None,
        };
        let enclave = std::env::current_exe().ok()?.with_file_name("davy-enclave");
        let mut options =
            Self { mode, store: String::new(), owners: vec![], threads: 1, enclave, image: None };
        while let Some(flag) = words.next() {
            let value = words.next()?;
            match flag.as_str() {
                "--store" => options.store = value,
                "--owner" => options.owners.push(value),
                "--threads" => options.threads = value.parse().ok()?,
                "--enclave" => options.enclave = value.into(),
                "--image" => options.image = Some(std::path::absolute(value).ok()?),
                _ => return None,
            }
        }
        (!options.store.is_empty() && !options.owners.is_empty()).then_some(options)
    }
}
