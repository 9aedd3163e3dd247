//! Serves applications' TCP connections. A message is its length (4 bytes, little-endian) and then
//! its bytes. Anyone may connect, so a connection that misbehaves ends only itself.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use davy_wire::frame::read_payload;
use davy_wire::results::{MAX_CONNECTIONS, MAX_MESSAGE, ToService};
use tracing::debug;

use super::relay::Relay;

/// How long a connection may be silent, or may leave an answer unread.
const TIMEOUT: Duration = Duration::from_secs(10);
/// Keeps a lasting failure to accept, such as a lack of descriptors, from using a whole core.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Serves for ever, with a thread for each connection number. Further connections wait in the
/// listener's backlog. `on_failure` is called whenever the stream to the enclave fails.
pub fn serve(listener: &TcpListener, relay: &Relay, on_failure: &(impl Fn() + Sync)) {
    let exchange = |frame: ToService| {
        relay.exchange(&frame).inspect_err(|error| {
            debug!(%error, "the stream to the enclave failed");
            on_failure();
        })
    };
    let accept_as = |connection: u64| loop {
        match listener.accept() {
            Ok((stream, peer)) => match converse(stream, connection, exchange) {
                Ok(()) => debug!(%peer, "the enclave refused a connection"),
                Err(error) => debug!(%peer, %error, "a connection ended"),
            },
            Err(error) => {
                debug!(%error, "cannot accept a connection");
                thread::sleep(ACCEPT_PAUSE);
            }
        }
    };
    thread::scope(|scope| {
        for connection in 0..MAX_CONNECTIONS as u64 {
            scope.spawn(move || accept_as(connection));
        }
    });
}

/// Relays messages until the enclave refuses one, or the connection closes or fails.
fn converse(
    mut stream: TcpStream,
    connection: u64,
    exchange: impl Fn(ToService) -> io::Result<Option<Vec<u8>>>,
) -> io::Result<()> {
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.set_write_timeout(Some(TIMEOUT))?;
    stream.set_nodelay(true)?;
    let mut frame = ToService::Opened { connection, message: receive(&mut stream)? };
    while let Some(answer) = exchange(frame)? {
        stream.write_all(&[&(answer.len() as u32).to_le_bytes(), &answer[..]].concat())?;
        frame = ToService::Message { connection, message: receive(&mut stream)? };
    }
    Ok(())
}

fn receive(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut len = [0; 4];
    stream.read_exact(&mut len)?;
    read_payload(stream, u32::from_le_bytes(len), MAX_MESSAGE)
}
