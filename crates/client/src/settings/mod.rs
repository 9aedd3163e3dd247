//! The one table of settings, which the command line and `SparkSession` share.
//!
//! The setting `davy.some_name` takes a value given for it, or else the environment variable
//! `DAVY_SOME_NAME`, or else its default. To add a setting, add a line to the table.

mod values;

use std::path::PathBuf;

use davy_attest::Roots;
use davy_error::{Result, refuse};
use davy_planner::Placement;
use davy_runtime::Progress;
use serde::Serialize;

pub use self::values::size as parse_size;
use self::values::{absolute_path, count, flag, rows, size, text, zone};

const PREFIX: &str = "davy.";
/// Each thread has its own pages being decoded, its own batches and its own part of every operator.
const THREAD_BYTES: u64 = 112 << 20;
/// The settings whose values are paths on this machine, in which `~` stands for a home folder.
const LOCAL_PATHS: &[&str] = &["home", "store", "policy", "image", "reuse_policy", "host"];

/// Declares [`Settings`] from lines of the form `name: type = default, parser;`.
macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident: $ty:ty = $default:expr, $parse:ident;)*) => {
        /// Where the data is, and how jobs run.
        #[derive(Debug, Clone, Serialize)]
        pub struct Settings {
            $($(#[$doc])* pub $name: $ty,)*
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl Settings {
            const NAMES: &[&str] = &[$(stringify!($name),)*];

            fn set(&mut self, name: &str, value: &str) -> values::Parsed<()> {
                match name {
                    $(stringify!($name) => self.$name = $parse(value)?.into(),)*
                    _ => unreachable!("the names come from the same table"),
                }
                Ok(())
            }
        }
    };
}

settings! {
    /// The trusted folder: the owner's secret, and each table's current version.
    home: String = data_folder("home"), text;
    /// The untrusted folder or URL that keeps sealed objects.
    store: String = data_folder("store"), text;
    /// What places tasks: `local`, `sc://HOST`, `spark:MASTER` or `hadoop`.
    runner: String = "local".to_owned(), text;
    /// How many enclaves share a job.
    enclaves: usize = 1, count;
    /// The number of tasks in every stage that can be split. `None` sizes tasks from the data.
    partitions: Option<usize> = None, count;
    /// The file that says which enclaves to accept.
    policy: Option<String> = None, text;
    /// Whether to accept simulated evidence from a cluster.
    allow_simulated: bool = false, flag;
    /// The cap, in bytes, on each enclave's whole process. `None` takes it from the machine.
    memory: Option<u64> = None, size;
    /// Whether to apply the rules that only make a plan faster.
    optimizer: bool = true, flag;
    /// Whether operators are to spill however little they hold.
    force_spill: bool = false, flag;
    /// Whether to hide access patterns and sizes. `None` hides those of oblivious tables' queries.
    oblivious: Option<bool> = None, flag;
    /// In oblivious mode, the most rows that a join without a unique key may give.
    bound: Option<u64> = None, rows;
    /// Whether a Spark runner may work on exposed columns, giving answers that are not verified.
    trust_host: bool = false, flag;
    /// Whether this machine does all that enclaves would.
    no_enclave: bool = false, flag;
    /// The bytes that one instance of a user's code may hold. `None` allows 1G.
    code_memory: Option<u64> = None, size;
    /// Whether to compile users' code as for SGX, whatever the policy accepts.
    bounds_checks: bool = false, flag;
    /// The folder, on the machines that run tasks, of the image to start. `None` is simulation.
    image: Option<String> = None, absolute_path;
    /// Whether to keep results, and to use those that are kept.
    reuse: bool = false, flag;
    /// The most bytes of results that this home keeps in the store.
    reuse_limit: u64 = 1 << 30, size;
    /// The file that names others whose results to accept, and a result service.
    reuse_policy: Option<String> = None, text;
    /// Whether replacing a shared table may give its members columns that it did not have.
    share_new_columns: bool = false, flag;
    /// Whether formulas in CSV get an apostrophe. `None` means that the user has not chosen.
    escape_formulas: Option<bool> = None, flag;
    /// The zone that holds unless `spark.sql.session.timeZone` is set. `None` is this machine's.
    time_zone: Option<String> = None, zone;
    /// The `davy-host` to start on this machine. `None` is the one installed with the client.
    host: Option<String> = None, text;
    /// The path of `davy-host` on a cluster's machines. `None` is the same path as here.
    cluster_host: Option<String> = None, text;
}

/// What a session is given besides its settings, since no user can type it.
#[derive(Clone)]
pub struct Attachments {
    /// The command that starts the runner which `Settings::runner` names, unless that is `local`.
    pub runner_command: Option<Vec<String>>,
    pub progress: Option<Progress>,
    /// The certificates at which every chain of evidence must end.
    pub roots: Roots,
}

impl Default for Attachments {
    fn default() -> Self {
        Self { runner_command: None, progress: None, roots: Roots::vendors() }
    }
}

impl Settings {
    /// Parses the values that are `given` by name, and takes the others from `environment`. Empty
    /// text counts as no value. `expand_user` replaces a leading `~` in a path.
    pub fn resolve(
        given: impl Fn(&str) -> Option<String>,
        environment: impl Fn(&str) -> Option<String>,
        expand_user: impl Fn(&str) -> String,
    ) -> Result<Self> {
        let mut settings = Self::default();
        for &name in Self::NAMES {
            let variable = format!("DAVY_{}", name.to_uppercase());
            let sources = [
                (format!("{PREFIX}{name}"), given(name)),
                (variable.clone(), environment(&variable)),
            ];
            let is_set = |(source, value): (_, Option<String>)| {
                Some((source, value.filter(|value| !value.is_empty())?))
            };
            let Some((source, value)) = sources.into_iter().find_map(is_set) else { continue };
            let value = if LOCAL_PATHS.contains(&name) { expand_user(&value) } else { value };
            if let Err(expected) = settings.set(name, &value) {
                refuse!("{source} must be {expected}, not '{value}'");
            }
        }
        Ok(settings)
    }

    /// Returns the setting's name in a key such as `davy.allowSimulated` or `davy.allow-simulated`.
    pub fn name_in(key: &str) -> Result<&'static str> {
        let (mut words, mut after_lowercase) = (String::new(), false);
        for letter in key.strip_prefix(PREFIX).unwrap_or(key).chars() {
            if after_lowercase && letter.is_ascii_uppercase() {
                words.push('_');
            }
            words.push(if letter == '-' { '_' } else { letter.to_ascii_lowercase() });
            after_lowercase = letter.is_ascii_lowercase();
        }
        let Some(name) = Self::NAMES.iter().find(|name| **name == words) else {
            let known: Vec<_> = Self::NAMES.iter().map(|name| format!("{PREFIX}{name}")).collect();
            refuse!("there is no setting {key}; the settings are {}", known.join(", "));
        };
        Ok(name)
    }

    /// Returns how many partitions of an RDD can run at once.
    pub fn parallelism(&self) -> usize {
        self.partitions.unwrap_or((self.enclaves * self.threads()).max(2))
    }

    pub(crate) fn for_planner(&self, placement: Placement) -> davy_planner::Options {
        davy_planner::Options {
            placement,
            on_cluster: self.on_cluster(),
            enclaves: self.enclaves,
            threads: self.threads(),
            partitions: self.partitions,
            memory: self.memory,
            default_memory: davy_machine::default_cap(),
            optimizer: self.optimizer,
            force_spill: self.force_spill,
        }
    }

    pub(crate) fn for_runtime(&self, attachments: Attachments) -> davy_runtime::Options {
        davy_runtime::Options {
            runner: attachments.runner_command,
            enclaves: self.enclaves,
            threads: self.threads(),
            partitions: self.partitions,
            memory: self.memory,
            force_spill: self.force_spill,
            code_memory: self.code_memory.unwrap_or(1 << 30),
            bounds_checks: self.bounds_checks,
            image: self.image.as_ref().map(PathBuf::from),
            policy: self.policy.as_ref().map(PathBuf::from),
            allow_simulated: self.allow_simulated,
            roots: attachments.roots,
            progress: attachments.progress,
        }
    }

    pub(crate) fn on_cluster(&self) -> bool {
        self.runner != "local"
    }

    pub(crate) fn on_spark(&self) -> bool {
        self.runner.starts_with("sc://") || self.runner.starts_with("spark:")
    }

    /// Returns the threads of each enclave. A cluster gives a task one core.
    fn threads(&self) -> usize {
        let affordable = self.memory.map_or(usize::MAX, |cap| (cap / THREAD_BYTES) as usize);
        let share = davy_machine::cores() / self.enclaves;
        if self.on_cluster() { 1 } else { share.min(affordable).max(1) }
    }
}

fn data_folder(name: &str) -> String {
    let named = std::env::var_os("XDG_DATA_HOME").filter(|folder| !folder.is_empty());
    let usual = || std::env::home_dir().unwrap_or_else(|| "~".into()).join(".local/share");
    let folder = named.map_or_else(usual, PathBuf::from).join("davy").join(name);
    folder.to_string_lossy().into_owned()
}
