//! Works out which of the versions that a home has seen are not in a restored history.

use davy_error::Result;
use davy_sealed::log::Entry;
use davy_sealed::released::Parent;

use crate::catalog::Catalog;
use crate::catalog::directory::Listed;
use crate::catalog::manifests::version_of;
use crate::home::Pin;
use crate::log::{Head, Log};

const MAX_SHOWN: usize = 20;

impl Catalog {
    /// Returns the last version that two histories of format 1 have in common, as far as their
    /// manifests can tell. Each is given by its newest version and that version's manifest.
    pub(super) async fn last_shared_released(
        &self,
        listed: &Listed,
        mut seen: (u64, Parent),
        mut restored: (u64, Parent),
    ) -> u64 {
        while seen.1 != restored.1 {
            let later = if seen.0 >= restored.0 { &mut seen } else { &mut restored };
            match self.released_manifest(listed, &later.1, later.0).await {
                Ok(read) if later.0 > 1 => *later = (later.0 - 1, read.parent.unwrap_or_default()),
                _ => return restored.0.min(seen.0.saturating_sub(1)),
            }
        }
        seen.0
    }
}

/// Returns the last version that the store's log has in common with what the home has seen, as far
/// as the hashes that the home has kept can tell.
pub(super) async fn last_shared(log: &Log<'_>, pin: &Pin, head: &Entry) -> Result<u64> {
    let pinned = pin.entry()?;
    let linked = pinned.links.iter().filter_map(|(_, link)| link.checkpoint());
    let seen = pin.seen.iter().filter_map(|seen| seen.checkpoint.parse().ok());
    let mut known = Vec::from_iter(linked.chain(seen).filter(|known| known.number <= head.number));
    known.sort_by_key(|known| std::cmp::Reverse(known.number));
    for (place, checkpoint) in known.iter().enumerate() {
        if log.includes(head, *checkpoint).await? {
            let is_prefix = place == 0 && head.number < pinned.number;
            let entry = if is_prefix { None } else { log.read(checkpoint.number).await? };
            return Ok(entry.map_or(head.version, |entry| entry.version));
        }
    }
    Ok(0)
}

/// Describes the versions after `shared` up to `last`, each that the home has a record of in full.
pub(super) fn lost_versions(pin: Option<&Pin>, shared: u64, last: u64) -> Vec<String> {
    let mut lines = vec![match last.saturating_sub(shared) {
        0 => "  No version that this home has seen is lost.".to_owned(),
        1 => format!("  Version {last} is lost."),
        _ => format!("  Versions {} to {last} are lost.", shared + 1),
    }];
    for seen in pin.iter().flat_map(|pin| &pin.seen).filter(|seen| seen.version > shared) {
        lines.push(line(seen.version, &seen.operation, &seen.made_by, seen.committed_at));
    }
    lines.dedup();
    lines
}

/// Describes the newest of a restored log's versions after `shared`, which this home has not seen.
pub(super) async fn accepted_versions(
    log: &Log<'_>,
    head: &Head,
    shared: u64,
) -> Result<Vec<String>> {
    let (mut walk, mut lines) = (log.walk(head, 0), Vec::new());
    while lines.len() < MAX_SHOWN
        && let Some(entry) = walk.step().await?.filter(|entry| entry.entry.version > shared)
    {
        let made = version_of(&entry)?;
        lines.push(line(
            entry.entry.version,
            &made.operation,
            &made.author_name,
            made.committed_at,
        ));
        lines.dedup();
    }
    match head.entry.version.saturating_sub(shared) {
        0 => {}
        1 => lines.push(format!("  The store's version {} would be accepted.", head.entry.version)),
        _ => lines.push(format!(
            "  The store's versions {} to {} would be accepted.",
            shared + 1,
            head.entry.version
        )),
    }
    lines.reverse();
    Ok(lines)
}

fn line(version: u64, operation: &str, made_by: &str, committed_at: i64) -> String {
    let time = chrono::DateTime::from_timestamp_micros(committed_at).unwrap_or_default();
    // A writer chooses the operation's name, and must not add lines of its own to the plan.
    let (operation, time) = (operation.escape_debug(), time.format("%Y-%m-%d %H:%M:%S UTC"));
    format!("    {version}: {operation} by {made_by}, {time}")
}
