//! How many tasks a job gets, and how many of them scan each table.

use datafusion::config::ConfigOptions;

use crate::options::Options;

/// Scanning less than this is not worth a task of its own.
const MIN_TASK_BYTES: u64 = 4 << 20;
/// A scan of more than this gets another task, even if there is no enclave to spare for it.
const MAX_TASK_BYTES: u64 = 128 << 20;
const MIN_THREAD_BYTES: u64 = 256 << 10;
/// A shuffle makes two requests for each pair of tasks.
const MAX_TASKS: u64 = 1024;
/// The most shares of a scan that draws random values. One enclave may have to read them all at
/// once.
const MAX_DRAWING_SHARES: u64 = 16;
const PIECES_A_SHARE: u64 = 8;
const MIN_PIECE_BYTES: u64 = 16 << 20;

#[derive(Debug, Clone, Copy)]
pub enum Sizing {
    /// The whole query is one task, on this many threads.
    Threads(usize),
    Tasks {
        count: usize,
        forced: bool,
    },
}

impl Sizing {
    /// Chooses between threads and tasks. `scans` are the stored sizes of the columns that each
    /// scan reads. They do not predict the work in a stage of an RDD, so that gets every enclave.
    pub fn choose(options: &Options, scans: &[u64], is_rdd: bool) -> Self {
        let (count, forced) = match options.partitions {
            Some(count) => (count, true),
            None if !options.on_cluster && options.enclaves == 1 => (1, false),
            None => {
                let largest = scans.iter().copied().max().unwrap_or(0);
                let to_share = largest.div_ceil(MIN_TASK_BYTES).min(options.enclaves.max(2) as u64);
                let to_share =
                    if is_rdd { to_share.max(options.enclaves as u64) } else { to_share };
                (to_share.max(largest.div_ceil(MAX_TASK_BYTES).min(MAX_TASKS)) as usize, false)
            }
        };
        if count > 1 { Self::Tasks { count, forced } } else { Self::Threads(options.threads) }
    }

    pub fn workers(self) -> usize {
        let (Self::Threads(count) | Self::Tasks { count, .. }) = self;
        count
    }

    pub fn configure(self, options: &mut ConfigOptions) {
        options.execution.target_partitions = self.workers();
        if let Self::Tasks { .. } = self {
            // Both would move rows between enclaves for no gain.
            options.optimizer.enable_round_robin_repartition = false;
            options.optimizer.prefer_existing_union = true;
        }
    }

    pub fn shares(self, bytes: u64) -> Shares {
        let count = self.scan_partitions(bytes);
        Shares { count, are_pooled: count > 1 && matches!(self, Self::Threads(_)) }
    }

    fn scan_partitions(self, bytes: u64) -> usize {
        let share = |count: usize, least: u64| (bytes.div_ceil(least) as usize).clamp(1, count);
        match self {
            Self::Threads(count) => share(count, MIN_THREAD_BYTES),
            Self::Tasks { count, forced: false } => share(count, MIN_TASK_BYTES),
            Self::Tasks { count, forced: true } => count,
        }
    }
}

/// How a scan is divided among threads or tasks.
#[derive(Debug, Clone, Copy)]
pub struct Shares {
    pub count: usize,
    /// Whether threads put their shares in one queue, from which each takes the next piece when
    /// idle.
    are_pooled: bool,
}

impl Shares {
    pub const ONE: Self = Self { count: 1, are_pooled: false };

    /// Divides a scan whose rows draw random values. Each share has its own sequence of values, so
    /// the shares must be the same on every machine and under every setting.
    pub fn for_draws(stored_bytes: u64) -> Self {
        let count = stored_bytes.div_ceil(MAX_TASK_BYTES).clamp(1, MAX_DRAWING_SHARES) as usize;
        Self { count, are_pooled: false }
    }

    /// Returns the bytes in one piece of a share. Pooled pieces are short, so that no thread waits
    /// long for another to finish the last one.
    pub fn piece_len(self, share: u64) -> u64 {
        if self.are_pooled { share.div_ceil(PIECES_A_SHARE).max(MIN_PIECE_BYTES) } else { share }
    }
}
