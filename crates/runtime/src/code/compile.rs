//! Compiles WebAssembly to native code on the client, so that the enclave needs no compiler.
//!
//! The enclave runs the result unchecked. The cache is therefore as trusted as the home, and like
//! it is closed to other users.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use davy_attest::{CodeDigest, Platform};
use davy_error::{Error, Result, refuse};
use davy_sealed::code::Wasm;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::options::Options;

/// How long an unused entry stays in the cache.
const KEPT_UNUSED: Duration = Duration::from_secs(30 * 24 * 3600);
const SUFFIX: &str = "native";

/// The kind of machine that code is compiled for, which must suit every enclave that the policy accepts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target {
    /// Whether some enclaves cannot rely on guard pages, and so need a check of every access.
    pub checked: bool,
    /// Whether some enclaves are hardware, which is always x86-64. A simulated one is like this machine.
    pub hardware: bool,
}

impl Target {
    pub fn new(options: &Options) -> Result<Self> {
        let policy = options.policy()?.unwrap_or_default();
        Ok(Self {
            checked: options.bounds_checks || policy.accepts(Platform::Sgx),
            hardware: policy.accepts_hardware(),
        })
    }

    /// Returns the compiler's arguments.
    fn words(self) -> [&'static str; 2] {
        let bounds = if self.checked { "checked" } else { "guarded" };
        [bounds, if self.hardware || is_like_hardware() { "x86-64" } else { "here" }]
    }
}

/// Returns a module's native code, from the cache if it is there.
pub async fn native(compiler: &Path, wasm: &Wasm, target: Target) -> Result<Vec<u8>> {
    let version =
        CodeDigest::from_file(compiler).map_err(|cause| Error::unreadable(compiler, cause))?;
    let mut key = blake3::Hasher::new();
    key.update(&version.0)
        .update(wasm.digest.as_bytes())
        .update(target.words().concat().as_bytes());
    let cached = cache().map(|folder| folder.join(format!("{}.{SUFFIX}", key.finalize())));

    if let Some(native) = cached.as_deref().and_then(recall) {
        return Ok(native);
    }
    let native = compile(compiler, wasm, target).await?;
    if let Some(Err(cause)) = cached.map(|path| keep(&path, &native)) {
        tracing::warn!(cause = %cause.kind(), "compiled code is not cached, and will be compiled again");
    }
    Ok(native)
}

async fn compile(compiler: &Path, wasm: &Wasm, target: Target) -> Result<Vec<u8>> {
    let run = async {
        let mut child = Command::new(compiler)
            .args(target.words())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?.write_all(&wasm.bytes).await?;
        child.wait_with_output().await
    };
    let cannot_run =
        |cause| Error::environment(format!("cannot run {}: {cause}", compiler.display()));
    let output = run.await.map_err(cannot_run)?;
    match String::from_utf8_lossy(&output.stderr).trim() {
        _ if output.status.success() => Ok(output.stdout),
        "" => refuse!("cannot compile your code: the compiler ended with {}", output.status),
        cause => refuse!("cannot compile your code: {cause}"),
    }
}

/// Reads an entry of the cache. It starts with its own hash, so a damaged one is never run.
fn recall(path: &Path) -> Option<Vec<u8>> {
    let (mut file, mut entry) = (File::open(path).ok()?, Vec::new());
    is_own(&file)?.then(|| file.read_to_end(&mut entry))?.ok()?;
    let (hash, native) = entry.split_first_chunk::<32>()?;
    (blake3::hash(native) == *hash).then_some(())?;
    if let Err(cause) = file.set_modified(SystemTime::now()) {
        tracing::warn!(cause = %cause.kind(), "cached code may expire although it is in use");
    }
    entry.drain(..32);
    Some(entry)
}

/// Returns whether only this user can have written the file.
#[cfg(unix)]
fn is_own(file: &File) -> Option<bool> {
    use std::os::unix::fs::MetadataExt;
    let (found, new) = (file.metadata().ok()?, tempfile::tempfile().ok()?.metadata().ok()?);
    Some(found.uid() == new.uid() && found.mode() & 0o022 == 0)
}

#[cfg(not(unix))]
fn is_own(_: &File) -> Option<bool> {
    None
}

/// Writes an entry of the cache, and removes those that have long been unused.
fn keep(path: &Path, native: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(blake3::hash(native).as_bytes())?;
    file.write_all(native)?;
    file.persist(path)?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let unused = entry.metadata()?.modified()?.elapsed().unwrap_or_default();
        if unused > KEPT_UNUSED {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// Returns the cache's folder, or `None` if it cannot be made private.
fn cache() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty());
    let root = named.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")))?;
    let folder = root.join("davy").join(SUFFIX);
    fs::create_dir_all(&folder).ok()?;
    #[cfg(unix)]
    fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700)).ok()?;
    Some(folder)
}

/// Returns whether code for hardware enclaves also runs here, so that one compilation serves both.
fn is_like_hardware() -> bool {
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2");
    #[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
    false
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn an_entry_that_others_can_write_is_not_run() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("entry");
        keep(&path, b"code").unwrap();
        assert_eq!(recall(&path).unwrap(), b"code");
        fs::set_permissions(&path, fs::Permissions::from_mode(0o620)).unwrap();
        assert_eq!(recall(&path), None);
    }
}
