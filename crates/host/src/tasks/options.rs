//! The command line.

use std::path::PathBuf;

pub const USAGE: &str = "\
usage: davy-host pipe|cluster --store URL --owner KEY... [--threads N] [--enclave PATH]
                 [--image DIR]

  pipe     the client's own child: evidence and grants travel on standard output and input
  cluster  a task of Spark or Hadoop: they travel through the store
  --image  start the enclave with DIR/launch, which `davy enclave build` writes";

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
    /// By default, the `davy-enclave` beside this program.
    pub enclave: PathBuf,
    /// An image has its own enclave, owners and threads.
    pub image: Option<PathBuf>,
}

impl Options {
    pub fn from_args() -> Option<Self> {
        let mut words = std::env::args();
        let mode = match words.nth(1)?.as_str() {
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
