//! Tells a JSON file that is one row from one object that holds the rows in a member.

use davy_error::{Result, refuse};
use jiter::{JiterError, Peek};

use super::cells::{is_cut, parser};
use crate::read::text::reader::Reader;

const HINT: &str = "; if it holds the rows, give --records";

/// A member of the file's object, and the offset of its value.
type Member = (String, usize);

/// Moves the reader to the member that holds the rows, and returns whether there is one.
pub fn enter(reader: &mut Reader) -> Result<bool> {
    let (source, records) = (reader.source, reader.options.records.as_deref());
    let not_one_object = || source.error("--records is for a file that is one JSON object");
    let (members, end) = loop {
        match members(&reader.buffer, records) {
            Err(error) if is_cut(&error) && !reader.has_ended => reader.grow(HINT)?,
            Ok((_, Some(end))) if !reader.has_ended && is_blank(&reader.buffer[end..]) => {
                reader.grow(HINT)?
            }
            Ok(found) => break found,
            Err(_) if records.is_some() => return Err(not_one_object()),
            // The reader of the rows will say what is wrong.
            Err(_) => return Ok(false),
        }
    };
    let start = match (end, records) {
        (None, _) => members.last().map(|(_, at)| *at),
        (Some(end), Some(_)) if !is_blank(&reader.buffer[end..]) => return Err(not_one_object()),
        (_, Some(key)) => return Err(source.error(format_args!("it has no member {key:?}"))),
        (Some(end), None) if !is_blank(&reader.buffer[end..]) => None,
        (_, None) => guess(&reader.buffer, &members).map_err(|cause| source.error(cause))?,
    };
    start.map_or(Ok(false), |start| reader.skip(start).map(|()| true))
}

/// Checks that what follows the member with the rows ends the file's one object.
pub fn check_rest(rest: &[u8]) -> Result<()> {
    let document = [br#"{"":0"#, rest].concat();
    let mut json = parser(&document);
    if json.next_skip().and_then(|()| json.finish()).is_err() {
        refuse!("after the rows it is cut short, or is not one JSON object");
    }
    Ok(())
}

/// Returns the members of the first object, and where it ends. If it has the member `wanted`, that
/// comes last, and the end is not looked for.
fn members(text: &[u8], wanted: Option<&str>) -> Result<(Vec<Member>, Option<usize>), JiterError> {
    let (mut json, mut members) = (parser(text), Vec::new());
    let mut next = json.next_object()?.map(str::to_owned);
    while let Some(name) = next {
        let (first, is_wanted): (Peek, _) = (json.peek()?, wanted == Some(&name));
        members.push((name, json.current_index()));
        if is_wanted {
            return Ok((members, None));
        }
        json.known_skip(first)?;
        next = json.next_key()?.map(str::to_owned);
    }
    Ok((members, Some(json.current_index())))
}

/// Returns the offset of the rows, or `None` if the object is itself the one row.
fn guess(text: &[u8], members: &[Member]) -> Result<Option<usize>> {
    let holds_rows = |(_, at): &&Member| {
        text[*at..].strip_prefix(b"[").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"{"))
    };
    match members.iter().find(holds_rows) {
        Some((_, at)) if members.len() == 1 => Ok(Some(*at)),
        Some((name, _)) => refuse!(
            "it may be one row, or hold its rows in {name:?}; give --records {name:?}, or --format \
             jsonl for one row"
        ),
        None if members.len() > 1 && members.iter().all(|(_, at)| b"{[".contains(&text[*at])) => {
            refuse!(
                "it may be one row, or a table by columns or keys; save it as an array of objects \
             (orient='records' in pandas), or give --format jsonl for one row"
            )
        }
        None => Ok(None),
    }
}

fn is_blank(text: &[u8]) -> bool {
    text.trim_ascii_start().is_empty()
}
