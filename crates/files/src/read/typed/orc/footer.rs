//! Reads an ORC footer. The library hides what it says of calendars and of Spark's types, and would
//! follow its types to any depth.

use bytes::Bytes;
use davy_error::{Error, Result, refuse};
use davy_functions::Type;
use davy_tables::schema::MAX_NESTING;
use orc_prost::Message;
use orc_rust::projection::ProjectionMask;
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{self, CalendarKind, PostScript};
use orc_rust::reader::metadata::{FileMetadata, read_metadata};
use orc_rust::schema::RootDataType;

use super::blocks::Unpacker;
use crate::input::Contents;
use crate::limits::too_deep;

const SPARK_TYPE: &str = "spark.sql.catalyst.type";
const SPARK_VERSION: &str = "org.apache.spark.version";
/// The code of ORC's Java library, the only writer whose default is Java's old calendar.
const JAVA: u32 = 0;

pub struct Footer {
    /// The file as the library is to see it: unpacked, and with every timestamp as an instant. It
    /// would otherwise give the writer's local time, in which an hour may come twice.
    pub metadata: FileMetadata,
    /// The columns that have timestamps, if any do, with the seconds of those as integers.
    pub seconds: Option<RootDataType>,
    pub leaves: Vec<StoredLeaf>,
    pub is_julian: bool,
    pub is_from_spark: bool,
}

pub struct StoredLeaf {
    pub kind: Kind,
    /// Spark's type, if ORC has none for it.
    pub noted: Option<Type>,
    /// Whether it is in one of the columns of [`Footer::seconds`].
    pub is_beside_times: bool,
}

impl StoredLeaf {
    pub fn is_time(&self) -> bool {
        is_time(self.kind)
    }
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
    let footer = proto::Footer::decode(&footer[..]).map_err(Error::query)?;
    if footer.encryption.is_some() {
        refuse!("it has encrypted columns, which are not supported");
    }
    if footer.types.first().is_none_or(|root| root.kind() != Kind::Struct) {
        refuse!("its rows are not structs");
    }

    let rows = footer
        .stripes
        .iter()
        .fold(0, |rows: u64, stripe| rows.saturating_add(stripe.number_of_rows()));
    if footer.number_of_rows.is_some_and(|stated| stated != rows) {
        refuse!("its stripes have not as many rows as its footer says");
    }

    let (mut leaves, mut with_times, mut next) = (Vec::new(), Vec::new(), 1);
    for column in &footer.types[0].subtypes {
        let start = leaves.len();
        walk(&footer.types, *column, &mut next, 1, &mut leaves)?;
        if leaves[start..].iter().any(StoredLeaf::is_time) {
            leaves[start..].iter_mut().for_each(|leaf| leaf.is_beside_times = true);
            with_times.push(*column as usize);
        }
    }
    let is_julian = match footer.calendar() {
        CalendarKind::UnknownCalendar => footer.writer() == JAVA,
        calendar => calendar == CalendarKind::JulianGregorian,
    };
    let is_from_spark = footer.metadata.iter().any(|note| note.name() == SPARK_VERSION);

    let metadata = retyped(&footer, Kind::TimestampInstant)?;
    let all = retyped(&footer, Kind::Long)?.root_data_type().clone();
    let seconds =
        (!with_times.is_empty()).then(|| all.project(&ProjectionMask::roots(&all, with_times)));
    Ok((Footer { metadata, seconds, leaves, is_julian, is_from_spark }, unpacker))
}

/// Has the library read a footer of the same stripes, unpacked, in which timestamps are of `kind`.
fn retyped(footer: &proto::Footer, kind: Kind) -> Result<FileMetadata> {
    let (stripes, mut types) = (footer.stripes.clone(), footer.types.clone());
    types.iter_mut().filter(|ty| is_time(ty.kind())).for_each(|ty| ty.set_kind(kind));
    let mut tail = proto::Footer { stripes, types, ..Default::default() }.encode_to_vec();
    let script = PostScript {
        footer_length: Some(tail.len() as u64),
        metadata_length: Some(0),
        ..Default::default()
    };
    tail.extend(script.encode_to_vec().into_iter().chain([script.encoded_len() as u8]));
    read_metadata(&mut Bytes::from(tail)).map_err(Error::query)
}

/// Checks that the types form a tree, in the order that ORC prescribes, and gathers its leaves.
fn walk(
    types: &[proto::Type],
    at: u32,
    next: &mut u32,
    depth: usize,
    leaves: &mut Vec<StoredLeaf>,
) -> Result<()> {
    let Some(ty) = types.get(at as usize).filter(|_| at == *next) else {
        refuse!("its footer is damaged")
    };
    *next += 1;
    match ty.kind() {
        Kind::Union => refuse!("it has a column of ORC's union type, which is not supported"),
        Kind::Struct | Kind::List | Kind::Map if depth > MAX_NESTING => refuse!("{}", too_deep()),
        Kind::Struct | Kind::List | Kind::Map => {
            ty.subtypes.iter().try_for_each(|inner| walk(types, *inner, next, depth + 1, leaves))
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
            leaves.push(StoredLeaf { kind, noted: noted.filter(fits), is_beside_times: false });
            Ok(())
        }
    }
}

fn is_time(kind: Kind) -> bool {
    matches!(kind, Kind::Timestamp | Kind::TimestampInstant)
}
