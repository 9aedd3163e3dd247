//! Functions that write and read timestamps by a pattern.

use arrow::array::ArrayRef;
use davy_error::Result;

use crate::rows::{Args, Kernels, Memo};
use crate::time::pattern::Pattern;
use crate::{Type, error};

pub const KERNELS: Kernels = &[("date_format", date_format), ("parse_time", parse_time)];

fn date_format(args: &Args) -> Result<ArrayRef> {
    let mut patterns = Memo::new();
    args.try_map(|(time, pattern): (i64, &str)| {
        patterns.get(pattern, |pattern| Pattern::new(pattern, false))?.write(time, &args.call.zone)
    })
}

fn parse_time(args: &Args) -> Result<ArrayRef> {
    let mut patterns = Memo::new();
    args.try_map(|(text, pattern): (&str, &str)| {
        let read = patterns.get(pattern, |pattern| Pattern::new(pattern, true))?.read(text)?;
        let (local, zone) = read.ok_or_else(|| {
            let remedy = "Use try_to_timestamp or try_to_date to get NULL instead";
            let message = format!("'{text:.100}' does not match '{pattern:.100}'. {remedy}");
            error::bad_value("CANNOT_PARSE_TIMESTAMP", message)
        })?;
        let zone = zone.unwrap_or(args.zone());
        Ok(if *args.returns() == Type::TimestampNtz { local } else { zone.instant(local) })
    })
}
