//! Reads an ORC file, a stripe at a time.

mod blocks;
mod footer;
mod lengths;
mod times;

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, TimestampMicrosecondArray};
use arrow::datatypes::{Decimal128Type, Int64Type};
use arrow::ipc::reader::StreamReader;
use davy_error::{Error, Result};
use davy_functions::{Member, Type, Zone};
use orc_arrow::datatypes as old;
use orc_rust::array_decoder::NaiveStripeDecoder;
use orc_rust::proto::r#type::Kind;
use orc_rust::schema::RootDataType;
use orc_rust::stripe::Stripe;

use self::blocks::Unpacker;
use self::footer::{Footer, StoredLeaf};
use self::times::Clock;
use super::leaves::{self, Leaf};
use super::{BATCH_ROWS, Opened};
use crate::input::Contents;
use crate::read::ReadOptions;
use crate::read::spark_options::Rebase;

/// The most that one column of a batch may come to, if every value is the longest.
const BATCH_LEN: u64 = 256 << 20;

pub struct File<'a> {
    footer: Footer,
    unpacker: Unpacker,
    columns: Vec<Member>,
    leaves: Vec<Leaf>,
    options: &'a ReadOptions,
    stripes: std::ops::Range<usize>,
    current: Option<Decoders>,
}

/// The decoders of one stripe.
struct Decoders {
    rows: NaiveStripeDecoder,
    /// The columns that have timestamps once more, with only the seconds of those.
    seconds: Option<NaiveStripeDecoder>,
    writer: Zone,
}

impl<'a> File<'a> {
    pub fn open(contents: Contents, options: &'a ReadOptions) -> Result<Self> {
        let (footer, unpacker) = footer::read(contents)?;
        // ORC's own timestamp is a reading of a clock, but Spark keeps instants in it.
        let has_instants = options.spark.is_some() || footer.is_from_spark;
        let leaf = |StoredLeaf { kind, noted, .. }: &StoredLeaf| Leaf {
            ty: match kind {
                Kind::Timestamp if !has_instants => Some(Type::TimestampNtz),
                Kind::Timestamp | Kind::TimestampInstant => Some(Type::Timestamp),
                _ => noted.clone(),
            },
            calendar: footer
                .is_julian
                .then_some((Rebase::Legacy, Zone::UTC))
                .filter(|_| *kind == Kind::Date),
        };
        let leaves: Vec<_> = footer.leaves.iter().map(leaf).collect();
        let empty =
            orc_arrow::array::RecordBatch::new_empty(schema(footer.metadata.root_data_type()));
        let columns = leaves::columns(&carried_over(&empty)?.schema(), &leaves)?;
        let stripes = 0..footer.metadata.stripe_metadatas().len();
        Ok(Self { footer, unpacker, columns, leaves, options, stripes, current: None })
    }

    fn start(&mut self, index: usize) -> Result<Decoders> {
        let (file, mut writer) = (&self.footer.metadata, Zone::UTC);
        let stored = &file.stripe_metadatas()[index];
        let longest = self.unpacker.check_lengths(stored).map_err(Error::query)?;
        let batch_rows = (BATCH_LEN / longest.max(1)).clamp(1, BATCH_ROWS as u64) as usize;
        let mut decoder = |root: &RootDataType| {
            let stripe =
                Stripe::new(&mut self.unpacker, file, root, stored).map_err(Error::query)?;
            writer =
                stripe.writer_tz().and_then(|zone| Zone::find(zone.name())).unwrap_or(Zone::UTC);
            NaiveStripeDecoder::new(stripe, schema(root), batch_rows).map_err(Error::query)
        };
        let rows = decoder(file.root_data_type())?;
        let seconds = self.footer.seconds.as_ref().map(decoder).transpose()?;
        Ok(Decoders { rows, seconds, writer })
    }

    fn adjusted(
        &self,
        rows: &RecordBatch,
        seconds: Option<RecordBatch>,
        writer: Zone,
    ) -> Result<RecordBatch> {
        let mut beside = Vec::new();
        if let Some(batch) = &seconds {
            leaves::map(batch, |_, values| {
                beside.push(values.clone());
                Ok(values.clone())
            })?;
        }
        let mut beside = beside.into_iter();
        leaves::map(rows, |at, values| {
            let stored = &self.footer.leaves[at];
            match stored.is_beside_times.then(|| beside.next()).flatten() {
                Some(seconds) if stored.is_time() => self.times(at, &seconds, values, writer),
                _ => self.leaves[at].adjust(values, self.options),
            }
        })
    }

    fn times(
        &self,
        at: usize,
        seconds: &ArrayRef,
        sums: &ArrayRef,
        writer: Zone,
    ) -> Result<ArrayRef> {
        let ty = self.leaves[at].ty.as_ref().unwrap_or(&Type::Timestamp);
        let (writer, reader) = match self.footer.leaves[at].kind {
            Kind::TimestampInstant => (Zone::UTC, Zone::UTC),
            // Spark takes the reading of the writer's clock in the zone of its own machine.
            _ if self.options.spark.is_some() => (writer, self.options.clocks.machine()),
            _ => (writer, writer),
        };
        let reader = (*ty == Type::Timestamp).then_some(reader);
        let (clock, mut is_lost) =
            (Clock { writer, reader, is_julian: self.footer.is_julian }, false);
        let mut time = |(seconds, sum)| {
            let micros = leaves::floor_nanos(clock.nanos(seconds, sum)?, &mut is_lost);
            clock.value(micros.try_into().ok()?)
        };
        let parts =
            seconds.as_primitive::<Int64Type>().iter().zip(sums.as_primitive::<Decimal128Type>());
        let times = parts
            .map(|(seconds, sum)| seconds.zip(sum).map(|parts| time(parts).ok_or(())).transpose());
        let times: TimestampMicrosecondArray =
            times.collect::<Result<_, _>>().map_err(|()| Error::query("a time is out of range"))?;
        if is_lost {
            leaves::tell_of_lost_nanos(self.options)?;
        }
        Ok(Arc::new(times.with_data_type(ty.arrow())))
    }
}

impl Opened for File<'_> {
    fn columns(&self) -> &[Member] {
        &self.columns
    }

    fn next(&mut self) -> Result<Option<RecordBatch>> {
        let next = |decoder: &mut NaiveStripeDecoder| {
            decoder.next().map(|batch| carried_over(&batch.map_err(Error::query)?))
        };
        loop {
            if let Some(Decoders { rows, seconds, writer }) = &mut self.current
                && let Some(rows) = next(rows)
            {
                let (seconds, writer) = (seconds.as_mut().and_then(next).transpose()?, *writer);
                return self.adjusted(&rows?, seconds, writer).map(Some);
            }
            self.current = None;
            let Some(index) = self.stripes.next() else { return Ok(None) };
            self.current = Some(self.start(index)?);
        }
    }
}

/// Returns the schema to decode to. It asks for timestamps as 128-bit nanoseconds, the only form that
/// holds them all.
fn schema(root: &RootDataType) -> old::SchemaRef {
    fn widened(field: &old::FieldRef) -> old::FieldRef {
        let ty = match field.data_type() {
            old::DataType::Timestamp(..) => old::DataType::Decimal128(38, 9),
            old::DataType::Struct(members) => {
                old::DataType::Struct(members.iter().map(widened).collect())
            }
            old::DataType::List(inner) => old::DataType::List(widened(inner)),
            old::DataType::Map(inner, sorted) => old::DataType::Map(widened(inner), *sorted),
            other => other.clone(),
        };
        field.as_ref().clone().with_data_type(ty).into()
    }
    let fields = root.create_arrow_schema(&Default::default()).fields;
    old::Schema::new(fields.iter().map(widened).collect::<old::Fields>()).into()
}

/// Carries a batch from the library's version of Arrow to ours, through IPC.
fn carried_over(batch: &orc_arrow::array::RecordBatch) -> Result<RecordBatch> {
    let encode = || {
        let mut writer =
            orc_arrow::ipc::writer::StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
        writer.write(batch).and_then(|()| writer.into_inner())
    };
    let encoded = encode().map_err(Error::query)?;
    Ok(StreamReader::try_new(&encoded[..], None)?
        .next()
        .ok_or_else(|| Error::bug("a batch was lost"))??)
}
