//! Finds how much memory and how many cores this process may use, in a container too.

#![allow(unsafe_code)]

use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// Returns an enclave's memory cap when no `--memory` is given: three quarters of what is
/// available. The rest is for the client, the system, and memory that the allocator holds idle.
pub fn default_cap() -> u64 {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = [installed(), resident_limit(), group_limit(Path::new("/sys/fs/cgroup"), &groups)];
    limits.into_iter().flatten().min().unwrap_or(u64::MAX) / 4 * 3
}

fn installed() -> Option<u64> {
    // SAFETY: `sysconf` takes no pointer.
    let [pages, len] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE]
        .map(|name| unsafe { u64::try_from(libc::sysconf(name)).ok().filter(|value| *value > 0) });
    pages?.checked_mul(len?)
}

/// Returns the limit that `ulimit -m` has set. Linux does not enforce it, so the process must.
fn resident_limit() -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `getrlimit` writes only within `limit`.
    let status = unsafe { libc::getrlimit(libc::RLIMIT_RSS, &raw mut limit) };
    (status == 0).then_some(limit.rlim_cur)
}

/// Returns the lowest memory limit among the cgroups that `groups` lists and their ancestors.
fn group_limit(root: &Path, groups: &str) -> Option<u64> {
    let limit = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (mount, file) = match controllers {
            "" => (root.to_owned(), "memory.max"),
            "memory" => (root.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read = |group: &Path| {
            fs::read_to_string(mount.join(group).join(file)).ok()?.trim().parse::<u64>().ok()
        };
        Path::new(group).ancestors().filter_map(read).min()
    };
    groups.lines().filter_map(limit).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(groups: &str, files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        group_limit(root.path(), groups)
    }

    #[test]
    fn the_least_limit_above_a_group_counts() {
        let files = [("a/memory.max", "500\n"), ("a/b/memory.max", "max\n"), ("c/memory.max", "1")];
        assert_eq!(limit("0::/a/b\n", &files), Some(500));
        assert_eq!(limit("0::/\n", &files), None);
    }

    #[test]
    fn a_container_sees_its_own_group_as_the_root() {
        assert_eq!(limit("0::/\n", &[("memory.max", "700\n")]), Some(700));
        let first_version = [("memory/memory.limit_in_bytes", "900\n")];
        assert_eq!(limit("5:cpu:/docker/a\n4:memory:/docker/a\n", &first_version), Some(900));
    }
}
