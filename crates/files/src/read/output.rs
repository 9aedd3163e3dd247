//! Completes a file's rows for their table: with the columns in the names of its folders, such as
//! `year=2020`, and with its own name.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, RecordBatch, RecordBatchOptions, StringViewArray, UInt32Array, new_null_array,
};
use arrow::compute::kernels::zip::zip;
use arrow::compute::{is_null, take};
use arrow::datatypes::SchemaRef;
use davy_error::{Result, refuse};
use davy_functions::scalar::{self, Value};
use davy_functions::{MAX_DIGITS, Member, Style, Type, Zone};
use davy_syntax::same;
use davy_tables::schema;

use super::Reading;
use crate::format::{Format, NULL_FOLDER};
use crate::input::Listed;

/// The name of the column of file names, which is hidden from queries.
const FILE_COLUMN: &str = "input_file_name()";

pub struct Output {
    pub schema: SchemaRef,
    reading: Arc<Reading>,
    /// For each folder column, its place in the schema and its value for each file.
    folders: Vec<(usize, ArrayRef)>,
}

impl Output {
    /// Plans the table for files that themselves have the columns `data`.
    pub fn new(reading: &Arc<Reading>, data: &[Member]) -> Result<Self> {
        let (mut columns, mut folders) = (data.to_vec(), Vec::new());
        let is_spark = reading.options.spark.is_some();
        for (level, name) in reading.folder_names().enumerate() {
            let texts = reading.files.iter().map(|file| file.folders[level].1.as_str());
            let texts: Vec<_> = texts.map(|text| (text != NULL_FOLDER).then_some(text)).collect();
            let place = data.iter().position(|column| same(&column.name, name));
            let declared = reading.known.iter().flatten().find(|column| same(&column.name, name));
            let ty = match (declared, place) {
                (Some(column), _) => column.ty.clone(),
                (None, _) if reading.appends => {
                    refuse!(
                        "the table has no column {name}, which the names of the folders have; to leave it out, name the files one by one"
                    )
                }
                (None, Some(place)) if !is_spark => data[place].ty.clone(),
                (None, _) if is_spark => spark_type(&texts),
                (None, _) => exact_type(&texts),
            };
            if reading.format == Format::Text && place.is_some() {
                refuse!("the folders {name}=… would replace the lines; read them one by one");
            }
            let values = parse(reading, name, &texts, &ty)?;
            folders.push((place.unwrap_or(columns.len()), values));
            match place {
                Some(place) if is_spark => columns[place] = Member::new(name, ty),
                Some(_) => {}
                None => columns.push(Member::new(declared.map_or(name, |column| &column.name), ty)),
            }
        }
        columns.extend(reading.has_file_column.then(|| Member::new(FILE_COLUMN, Type::String)));
        let schema = schema::stored(&schema::from_members(&columns))?;
        Ok(Self { schema, reading: reading.clone(), folders })
    }

    /// Makes a batch of the table from `rows` rows of the data columns of one file.
    pub fn batch(
        &self,
        file: usize,
        mut columns: Vec<ArrayRef>,
        rows: usize,
    ) -> Result<RecordBatch> {
        let repeated =
            |values: &dyn Array, at| take(values, &UInt32Array::from_value(at, rows), None);
        for (place, values) in &self.folders {
            let values = repeated(values, file as u32)?;
            match columns.get_mut(*place) {
                None => columns.push(values),
                Some(own) if self.reading.options.spark.is_some() => *own = values,
                // `davy seal` takes the folder's value only where the file itself has none.
                Some(own) => *own = zip(&is_null(own)?, &values, own)?,
            }
        }
        if self.reading.has_file_column {
            let name = StringViewArray::from_iter_values([self.reading.files[file].source.url()]);
            columns.push(repeated(&name, 0)?);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        Ok(RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?)
    }
}

/// Refuses files whose folders do not all give the same columns.
pub fn check_folders(files: &[Listed]) -> Result<()> {
    let differs = |[a, b]: &&[Listed; 2]| {
        let is_same = a.folders.iter().zip(&b.folders).all(|(a, b)| same(&a.0, &b.0));
        !is_same || a.folders.len() != b.folders.len()
    };
    if let Some([a, b]) = files.array_windows().find(differs) {
        refuse!(
            "the partition folders of {} and {} differ in their columns; read them one by one",
            a.source.path().display(),
            b.source.path().display()
        );
    }
    Ok(())
}

fn parse(reading: &Reading, name: &str, texts: &[Option<&str>], ty: &Type) -> Result<ArrayRef> {
    if *ty == Type::Void {
        return Ok(new_null_array(&ty.arrow(), texts.len()));
    }
    let value = |text: &str| {
        let value = match reading.options.spark.is_some() || *ty == Type::String {
            true => scalar::cast(text, ty, reading.options.clocks.zone()).ok(),
            false => super::text::SealRules::read_folder(reading, text, ty),
        };
        value.map_or_else(
            || refuse!("the column {name} is {ty}, which cannot hold the folder {name}={text}"),
            Ok,
        )
    };
    scalar::array(texts.iter().map(|text| text.map(value).transpose()).collect::<Result<_>>()?, ty)
}

fn is_written_as(value: &Value, ty: &Type, text: &str) -> bool {
    scalar::write(value, ty, Style::Cast, Zone::UTC) == text
}

/// Returns the narrowest type from which every text would come back as it is.
fn exact_type(texts: &[Option<&str>]) -> Type {
    let holds = |ty: &Type, text: &str| {
        scalar::cast(text, ty, Zone::UTC).is_ok_and(|value| is_written_as(&value, ty, text))
    };
    let holds_all = |ty: &Type| texts.iter().flatten().all(|text| holds(ty, text));
    let found = [Type::Int, Type::Long, Type::Date].into_iter().find(holds_all);
    found.filter(|_| texts.iter().any(Option::is_some)).unwrap_or(Type::String)
}

fn spark_type(texts: &[Option<&str>]) -> Type {
    use Type::*;
    let wider = |a: Type, b: Type| match (&a, &b) {
        _ if a == b => a,
        (Int, Long | Double) | (Date, Timestamp) => b,
        (Long | Double, Int) | (Timestamp, Date) => a,
        // A double cannot hold every bigint or decimal, so Spark keeps that mixture as text.
        _ => a.digits().zip(b.digits()).map_or(String, |(a, b)| Decimal(a.0.max(b.0), 0)),
    };
    texts.iter().flatten().map(|text| spark_type_of(text)).reduce(wider).unwrap_or(Void)
}

fn spark_type_of(text: &str) -> Type {
    let is = |ty: &Type| scalar::cast(text, ty, Zone::UTC).is_ok();
    let whole = super::text::big_decimal(text).filter(|(_, scale)| *scale <= 0);
    let digits = whole.map(|(precision, scale)| precision - scale);
    let shape = text.replace(|c: char| c.is_ascii_digit(), "0");
    match (digits, shape.as_str()) {
        _ if text.parse::<i32>().is_ok() => Type::Int,
        _ if text.parse::<i64>().is_ok() => Type::Long,
        (Some(digits), _) if digits <= MAX_DIGITS.into() => Type::Decimal(digits as u8, 0),
        _ if super::text::java_double(text).is_some() => Type::Double,
        (_, "0000-00-00") if is(&Type::Date) => Type::Date,
        (_, "0000-00-00 00:00:00" | "0000-00-00 00:00:00.0") if is(&Type::Timestamp) => {
            Type::Timestamp
        }
        _ => Type::String,
    }
}
