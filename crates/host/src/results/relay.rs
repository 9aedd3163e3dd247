//! The host's end of the byte stream to the result service's enclave.

use std::io::{self, BufReader, BufWriter};
use std::process::{ChildStdin, ChildStdout};
use std::sync::{Mutex, PoisonError};

use davy_wire::results::{FromService, ToService};

use super::packs::Packs;

pub struct Relay {
    /// The enclave handles one message at a time, so this is locked for a whole exchange.
    stream: Mutex<(BufWriter<ChildStdin>, BufReader<ChildStdout>)>,
    packs: Packs,
}

impl Relay {
    pub fn new(to: ChildStdin, from: ChildStdout, packs: Packs) -> Self {
        Self { stream: Mutex::new((BufWriter::new(to), BufReader::new(from))), packs }
    }

    /// Waits until the enclave has started, and returns whether it gives evidence when asked.
    pub fn gives_evidence(&self) -> bool {
        let message = rand::random::<[u8; 16]>().into();
        matches!(self.exchange(&ToService::Opened { connection: 0, message }), Ok(Some(_)))
    }

    /// Passes a message to the enclave, and serves its requests for packs until it answers.
    ///
    /// Returns `None` if the connection is to be closed. After an error the stream is unusable.
    pub fn exchange(&self, message: &ToService) -> io::Result<Option<Vec<u8>>> {
        let (to, from) = &mut *self.stream.lock().unwrap_or_else(PoisonError::into_inner);
        message.write(to)?;
        loop {
            match FromService::read(from)? {
                FromService::Answer(answer) => return Ok(Some(answer)),
                FromService::Refuse => return Ok(None),
                FromService::Write { pack, data } => self.packs.write(pack, &data),
                FromService::Read(extents) => {
                    ToService::Data(self.packs.read(&extents)).write(to)?
                }
                FromService::Remove { pack } => self.packs.remove(pack),
            }
        }
    }
}
