//! The enclave's end of the byte stream: many requests at a time, matched to replies by number.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use bytes::Bytes;
use davy_sealed::Violation;
use davy_sealed::receipt::Receipt;
use davy_sealed_io::io::{Fault, Storage};
use davy_wire::frame::{Reply, ToEnclave, ToHost};
use davy_wire::{Malformed, ObjectName};
use tokio::sync::oneshot;

/// The most orders that may wait. An honest host sends at most a task and a grant for each owner.
const MAX_QUEUED: usize = 32;

pub struct Link {
    to_host: Mutex<File>,
    open: Mutex<HashMap<u32, OpenRequest>>,
    next_request: AtomicU32,
}

/// One task's handle to the link, which counts its requests and bytes.
pub struct TaskLink {
    link: Arc<Link>,
    ended: AtomicBool,
    bytes_read: AtomicU64,
    bytes_written: AtomicU64,
    requests: AtomicU64,
}

struct OpenRequest {
    reply: oneshot::Sender<Reply>,
    /// A longer reply is not kept, so the host cannot make the enclave hold more than it asked for.
    max_len: usize,
}

impl Link {
    /// Returns the link, and the tasks and grants that the host sends.
    pub fn start(from_host: File, to_host: File) -> io::Result<(Arc<Self>, Receiver<ToEnclave>)> {
        let link = Arc::new(Self {
            to_host: Mutex::new(to_host),
            open: Mutex::default(),
            next_request: AtomicU32::new(0),
        });
        let (orders, received) = sync_channel(MAX_QUEUED);
        let listener = link.clone();
        std::thread::Builder::new().spawn(move || {
            // Once the stream is closed or broken no output can leave, so the process exits.
            let closed = listener.listen(from_host, &orders).kind() == io::ErrorKind::UnexpectedEof;
            std::process::exit(i32::from(!closed));
        })?;
        Ok((link, received))
    }

    pub fn send(&self, frame: &ToHost) -> io::Result<()> {
        frame.write(&mut *locked(&self.to_host))
    }

    pub fn for_task(self: &Arc<Self>) -> Arc<TaskLink> {
        Arc::new(TaskLink {
            link: self.clone(),
            ended: false.into(),
            bytes_read: 0.into(),
            bytes_written: 0.into(),
            requests: 0.into(),
        })
    }

    fn listen(&self, mut from_host: File, orders: &SyncSender<ToEnclave>) -> io::Error {
        loop {
            match ToEnclave::read(&mut from_host) {
                Ok(ToEnclave::Reply { request, reply }) => self.deliver(request, reply),
                Ok(order) => {
                    if orders.try_send(order).is_err() {
                        return Malformed("run of orders").into();
                    }
                }
                Err(error) => return error,
            }
        }
    }

    fn deliver(&self, request: u32, reply: Reply) {
        if let Some(open) = locked(&self.open).remove(&request)
            && !matches!(&reply, Reply::Done(data) if data.len() > open.max_len)
        {
            // The task may have dropped the request, as it does under a LIMIT.
            let _ = open.reply.send(reply);
        }
    }
}

impl TaskLink {
    /// Refuses further requests from the task's leftover threads, and returns its counts.
    pub fn end(&self) -> Receipt {
        self.ended.store(true, Relaxed);
        Receipt {
            bytes_read: self.bytes_read.load(Relaxed),
            bytes_written: self.bytes_written.load(Relaxed),
            requests: self.requests.load(Relaxed),
            ..Receipt::default()
        }
    }

    async fn ask(
        &self,
        object: &ObjectName,
        max_len: usize,
        frame: impl FnOnce(u32) -> ToHost,
    ) -> Result<Bytes, Fault> {
        let failed = || Fault::Store(format!("the host could not reach the object {object}"));
        if self.ended.load(Relaxed) {
            return Err(failed());
        }
        self.requests.fetch_add(1, Relaxed);
        let request = self.link.next_request.fetch_add(1, Relaxed);
        let (reply, replied) = oneshot::channel();
        locked(&self.link.open).insert(request, OpenRequest { reply, max_len });
        self.link.send(&frame(request)).map_err(|_| failed())?;
        match replied.await {
            Ok(Reply::Done(data)) => Ok(data),
            Ok(Reply::Missing) => Err(Fault::Integrity(Violation::Missing(object.clone()))),
            Ok(Reply::Failed) => Err(failed()),
            Err(_) => Err(Fault::Integrity(Malformed("reply").into())),
        }
    }
}

#[async_trait]
impl Storage for TaskLink {
    async fn read(&self, object: &ObjectName, range: Range<u64>) -> Result<Bytes, Fault> {
        let (offset, len) = (range.start, (range.end - range.start) as u32);
        self.bytes_read.fetch_add(len.into(), Relaxed);
        self.ask(object, len as usize, |request| ToHost::Read {
            request,
            object: object.clone(),
            offset,
            len,
        })
        .await
    }

    async fn append(&self, object: &ObjectName, data: Bytes, last: bool) -> Result<(), Fault> {
        self.bytes_written.fetch_add(data.len() as u64, Relaxed);
        self.ask(object, 0, |request| ToHost::Append {
            request,
            object: object.clone(),
            data,
            last,
        })
        .await
        .map(drop)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
