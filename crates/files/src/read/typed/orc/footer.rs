//! Reads an ORC footer. The library hides what it says of calendars and of Spark's types, and would
//! follow its types to any depth.

use bytes::Bytes;
use davy_error::{Error, Result, refuse};
use davy_functions::Type;
use davy_tables::schema::MAX_NESTING;
use orc_prost::Message;
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{self, CalendarKind, PostScript};
use orc_rust::reader::metadata::{FileMetadata, read_metadata};

use super::blocks::Unpacker;
use crate::input::Contents;
use crate::limits::too_deep;

const SPARK_TYPE: &str = "spark.sql.catalyst.type";
const SPARK_VERSION: &str = "org.apache.spark.version";
/// The code of ORC's Java library, the only writer whose default is Java's old calendar.
const JAVA: u32 = 0;

pub struct Footer {
    /// The file as the library is to see it: unpacked, and with every timestamp as an instant.
    pub metadata: FileMetadata,
    /// The kind of each leaf column, and Spark's type if ORC has none for it.
    pub leaves: Vec<(Kind, Option<Type>)>,
    pub is_julian: bool,
    pub is_from_spark: bool,
}

pub fn read(contents: Contents) -> Result<(Footer, Unpacker)> {
    let script_len = contents.tail(1, 0).map_or(0, |last| last[0].into());
    let script =
        contents.tail(script_len, 1).ok().and_then(|bytes| PostScript::decode(&bytes[..]).ok());
    let Some(script) = script.filter(|script| script.magic() == "ORC") else {
        refuse!("it is not ORC, or is cut short")
    };
    let packed = contents.tail(script.footer_length(), script_len + 1);
    let unpacker = Unpacker::new(
        contents,
        script.compression(),
        script.compression_block_size.unwrap_or(256 << 10),
    );
    let footer = packed.and_then(|packed| unpacker.unpack(packed)).map_err(Error::query)?;
    let mut footer = proto::Footer::decode(&footer[..]).map_err(Error::query)?;
    if footer.encryption.is_some() {
        refuse!("it has encrypted columns, which are not supported");
    }
    if footer.types.first().is_none_or(|root| root.kind() != Kind::Struct) {
        refuse!("its rows are not structs");
    }

    let mut leaves = Vec::new();
    walk(&mut footer.types, 0, &mut 0, 0, &mut leaves)?;
    let is_julian = match footer.calendar() {
        CalendarKind::UnknownCalendar => footer.writer() == JAVA,
        calendar => calendar == CalendarKind::JulianGregorian,
    };
    let is_from_spark = footer.metadata.iter().any(|note| note.name() == SPARK_VERSION);

    let mut tail =
        proto::Footer { stripes: footer.stripes, types: footer.types, ..Default::default() }
            .encode_to_vec();
    let script = PostScript {
        footer_length: Some(tail.len() as u64),
        metadata_length: Some(0),
        ..Default::default()
    };
    tail.extend(script.encode_to_vec().into_iter().chain([script.encoded_len() as u8]));
    let metadata = read_metadata(&mut Bytes::from(tail)).map_err(Error::query)?;
    Ok((Footer { metadata, leaves, is_julian, is_from_spark }, unpacker))
}

/// Checks that the types form a tree, in the order that ORC prescribes, and gathers its leaves.
fn walk(
    types: &mut [proto::Type],
    at: u32,
    next: &mut u32,
    depth: usize,
    leaves: &mut Vec<(Kind, Option<Type>)>,
) -> Result<()> {
    let Some(ty) = types.get_mut(at as usize).filter(|_| at == *next) else {
        refuse!("its footer is damaged")
    };
    *next += 1;
    match ty.kind() {
        Kind::Union => refuse!("it has a column of ORC's union type, which is not supported"),
        Kind::Struct | Kind::List | Kind::Map if depth > MAX_NESTING => refuse!("{}", too_deep()),
        Kind::Struct | Kind::List | Kind::Map => {
            for inner in ty.subtypes.clone() {
                walk(types, inner, next, depth + 1, leaves)?;
            }
        }
        kind => {
            let noted = ty.attributes.iter().find(|note| note.key() == SPARK_TYPE);
            let noted = noted.and_then(|note| davy_syntax::parse_type(note.value()).ok());
            let fits = |noted: &Type| {
                matches!(
                    (noted, kind),
                    (Type::Months(..), Kind::Int)
                        | (Type::Duration(..) | Type::TimestampNtz, Kind::Long)
                )
            };
            leaves.push((kind, noted.filter(fits)));
            // The library would give the writer's local time, in which an hour may come twice.
            if kind == Kind::Timestamp {
                ty.set_kind(Kind::TimestampInstant);
            }
        }
    }
    Ok(())
}
