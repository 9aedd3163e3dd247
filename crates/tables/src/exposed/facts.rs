//! Tells an owner what the host can learn from a table's exposed columns.

use davy_exposed::SchemeKind;
use davy_sealed::exposure::ExposedColumn;

use crate::table::Table;

/// With at most this many distinct values, a host can often identify each by its frequency.
pub const FEW: usize = 256;

/// Returns a line for each exposed column, a warning for each that has few values, and a line with
/// the size of the copies.
pub fn facts(table: &Table) -> Vec<String> {
    let Some(exposure) = &table.manifest.exposure else { return vec![] };
    let copies = table.manifest.files.iter().filter_map(|file| file.copy.as_ref());
    let mut lines = Vec::new();
    for (at, ExposedColumn { column, scheme, group }) in exposure.columns.iter().enumerate() {
        let (Some(kind), Some(field)) =
            (SchemeKind::named(scheme), table.schema.fields().get(*column as usize))
        else {
            continue;
        };
        let name = field.name();
        let across = match group.as_str() {
            "" => String::new(),
            group => format!(", across all columns of the group {group}"),
        };
        lines.push(format!("{name} is exposed by {kind}: the host sees {}{across}.", kind.leaks()));
        let distinct = copies.clone().filter_map(|copy| copy.distinct.get(at)).max();
        if let Some(count) = distinct.filter(|count| (1..=FEW).contains(&(**count as usize))) {
            let plural = if *count == 1 { "" } else { "s" };
            let by = if kind.keeps_order() { "their order or " } else { "" };
            lines.push(format!(
                "Warning: {name} has only {count} different value{plural} in a file. Whoever knows \
                 {by}how common they are can tell which is which, so treat {name} as public."
            ));
        }
    }
    let sizes = copies.filter_map(|copy| Some(copy.file.parse().ok()?.size));
    let bytes = sizes.fold(0, u64::saturating_add);
    lines.push(format!("The exposed copies take {bytes} more bytes."));
    lines
}
