//! Reads an ORC file, a stripe at a time.

mod blocks;
mod footer;

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, TimestampMicrosecondArray};
use arrow::datatypes::Decimal128Type;
use arrow::ipc::reader::StreamReader;
use davy_error::{Error, Result};
use davy_functions::scalar::SECOND;
use davy_functions::{Member, Type, Zone};
use orc_arrow::datatypes as old;
use orc_rust::array_decoder::NaiveStripeDecoder;
use orc_rust::proto::r#type::Kind;
use orc_rust::stripe::Stripe;

use self::blocks::Unpacker;
use self::footer::Footer;
use super::leaves::{self, Leaf};
use super::{BATCH_ROWS, Opened, calendar};
use crate::input::Contents;
use crate::read::ReadOptions;
use crate::read::spark_options::Rebase;

/// 2015-01-01, from which ORC counts seconds: in UTC for an instant, or else in the writer's zone.
const EPOCH: i128 = 1_420_070_400 * SECOND as i128;

pub struct File<'a> {
    footer: Footer,
    unpacker: Unpacker,
    /// The schema in the library's version of Arrow.
    schema: old::SchemaRef,
    columns: Vec<Member>,
    leaves: Vec<Leaf>,
    options: &'a ReadOptions,
    stripes: std::ops::Range<usize>,
    /// The decoder of the current stripe, and its writer's zone.
    current: Option<(NaiveStripeDecoder, Zone)>,
}

impl<'a> File<'a> {
    pub fn open(contents: Contents, options: &'a ReadOptions) -> Result<Self> {
        let (footer, unpacker) = footer::read(contents)?;
        let found = footer.metadata.root_data_type().create_arrow_schema(&Default::default());
        let schema = Arc::new(old::Schema::new(
            found.fields().iter().map(|field| with_wide_times(field)).collect::<old::Fields>(),
        ));
        // ORC's own timestamp is a reading of a clock, but Spark keeps instants in it.
        let has_instants = options.spark.is_some() || footer.is_from_spark;
        let leaf = |(kind, noted): &(Kind, Option<Type>)| Leaf {
            ty: match kind {
                Kind::Timestamp if !has_instants => Some(Type::TimestampNtz),
                Kind::Timestamp | Kind::TimestampInstant => Some(Type::Timestamp),
                _ => noted.clone(),
            },
            calendar: (footer.is_julian && *kind == Kind::Date)
                .then_some((Rebase::Legacy, Zone::UTC)),
        };
        let leaves: Vec<_> = footer.leaves.iter().map(leaf).collect();
        let columns = leaves::columns(
            &carried_over(&orc_arrow::array::RecordBatch::new_empty(schema.clone()))?.schema(),
            &leaves,
        )?;
        let stripes = 0..footer.metadata.stripe_metadatas().len();
        Ok(Self { footer, unpacker, schema, columns, leaves, options, stripes, current: None })
    }

    /// Converts the nanoseconds that the library gives, which count from `EPOCH` in UTC.
    fn times(&self, at: usize, nanos: &ArrayRef, writer: Zone) -> Result<ArrayRef> {
        let is_local = self.footer.leaves[at].0 == Kind::Timestamp;
        let ty = self.leaves[at].ty.as_ref().unwrap_or(&Type::Timestamp);
        // Spark shows the reading of the writer's clock in the zone of its own machine.
        let (writer, reader) = match is_local {
            true if self.options.spark.is_some() => (writer, self.options.clocks.machine()),
            true => (writer, writer),
            false => (Zone::UTC, Zone::UTC),
        };
        let (shift, mut is_lost) = (writer.instant(EPOCH) - EPOCH, false);
        let convert = |nanos: i128| {
            let micros = leaves::floor_nanos(nanos, &mut is_lost);
            // ORC counts a second more before 1970, if there is a millisecond. The library has taken
            // that off by the sign of the count in UTC, not in the writer's zone.
            let second =
                if micros.rem_euclid(SECOND.into()) >= 1000 { i128::from(SECOND) } else { 0 };
            let counted = micros + shift + if micros < 0 { second } else { 0 };
            let instant = i64::try_from(counted - if counted < 0 { second } else { 0 }).ok()?;
            let is_old = self.footer.is_julian && instant < calendar::ZONES_AGREE;
            let local = if is_old {
                calendar::local_time(instant, writer)
            } else {
                writer.local(instant.into())
            };
            match ty {
                Type::TimestampNtz => local.try_into().ok(),
                _ if writer == reader && !is_old => Some(instant),
                _ => reader.instant(local).try_into().ok(),
            }
        };
        let mut convert = convert;
        let times = nanos
            .as_primitive::<Decimal128Type>()
            .iter()
            .map(|nanos| nanos.map(|nanos| convert(nanos).ok_or(())).transpose());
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
        loop {
            if let Some((decoder, zone)) = &mut self.current
                && let (Some(batch), zone) = (decoder.next(), *zone)
            {
                let adjust = |at: usize, values: &ArrayRef| match self.footer.leaves[at].0 {
                    Kind::Timestamp | Kind::TimestampInstant => self.times(at, values, zone),
                    _ => self.leaves[at].adjust(values, self.options),
                };
                return leaves::map(&carried_over(&batch.map_err(Error::query)?)?, adjust)
                    .map(Some);
            }
            let (Some(index), file) = (self.stripes.next(), &self.footer.metadata) else {
                return Ok(None);
            };
            self.current = None;
            let stripe = Stripe::new(
                &mut self.unpacker,
                file,
                file.root_data_type(),
                &file.stripe_metadatas()[index],
            )
            .map_err(Error::query)?;
            let zone =
                stripe.writer_tz().and_then(|zone| Zone::find(zone.name())).unwrap_or(Zone::UTC);
            self.current = Some((
                NaiveStripeDecoder::new(stripe, self.schema.clone(), BATCH_ROWS)
                    .map_err(Error::query)?,
                zone,
            ));
        }
    }
}

/// Asks for timestamps as 128-bit nanoseconds, the only form that holds all of them.
fn with_wide_times(field: &old::Field) -> old::Field {
    let ty = match field.data_type() {
        old::DataType::Timestamp(..) => old::DataType::Decimal128(38, 9),
        old::DataType::Struct(members) => {
            old::DataType::Struct(members.iter().map(|member| with_wide_times(member)).collect())
        }
        old::DataType::List(inner) => old::DataType::List(with_wide_times(inner).into()),
        old::DataType::Map(inner, sorted) => {
            old::DataType::Map(with_wide_times(inner).into(), *sorted)
        }
        other => other.clone(),
    };
    field.clone().with_data_type(ty)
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
