//! The encoding of batches for a guest: Arrow's buffers, each prefixed with its length.
//!
//! ```text
//! batch  = u64 rows, column*
//! buffer = u64 length, bytes, padding to a multiple of 8
//! column = buffer(a byte for each row, 0 for NULL; empty if no row is NULL), then by type:
//!          buffer(values) | buffer(i32 offsets) and what they index | a column for each member
//! ```

mod decode;
mod encode;

pub use decode::{decode, decode_column};
pub use encode::encode;

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::*;
    use arrow::datatypes::{DataType, Field, Int64Type};

    use super::*;

    fn columns() -> Vec<ArrayRef> {
        let texts = [Some("a"), None, Some("longer than twelve bytes, é"), Some("")];
        let texts: ArrayRef = Arc::new(StringViewArray::from_iter(texts));
        let lists = [Some(vec![Some(1)]), Some(vec![None, Some(2)]), None, Some(vec![Some(3)])];
        let member = Arc::new(Field::new("text", DataType::Utf8View, true));
        let mut maps = MapBuilder::new(None, Int32Builder::new(), BinaryBuilder::new());
        for row in 0..4 {
            maps.keys().append_value(row);
            maps.values().append_value([row as u8]);
            maps.append(true).unwrap();
        }
        let money = Decimal128Array::from(vec![Some(-1), Some(2), None, Some(999)]);
        vec![
            texts.clone(),
            Arc::new(BooleanArray::from(vec![Some(true), Some(false), None, Some(true)])),
            Arc::new(money.with_precision_and_scale(3, 1).unwrap()),
            Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(lists)),
            Arc::new(StructArray::from(vec![(member, texts)])),
            Arc::new(maps.finish()),
            Arc::new(NullArray::new(4)),
        ]
    }

    fn encoded(columns: &[ArrayRef]) -> (Vec<u8>, Vec<DataType>) {
        let mut bytes = vec![];
        encode(columns, columns[0].len(), &mut bytes).unwrap();
        (bytes, columns.iter().map(|column| column.data_type().clone()).collect())
    }

    #[test]
    fn every_slice_comes_back() {
        for (start, len) in [(0, 4), (1, 3), (1, 1), (2, 0), (3, 1)] {
            let sliced: Vec<_> = columns().iter().map(|column| column.slice(start, len)).collect();
            let (bytes, types) = encoded(&sliced);
            assert_eq!(decode(&bytes, &types).unwrap(), (len, sliced));
        }
    }

    #[test]
    fn no_bytes_give_an_unsound_array() {
        let (bytes, types) = encoded(&columns());
        for at in 0..bytes.len() {
            assert!(decode(&bytes[..at], &types).is_err());
            for wrong in [0x01, 0x7f, 0x80, 0xff] {
                let mut changed = bytes.clone();
                changed[at] ^= wrong;
                for column in decode(&changed, &types).into_iter().flat_map(|(_, columns)| columns)
                {
                    column.to_data().validate_full().unwrap();
                }
            }
        }
    }

    #[test]
    fn a_result_has_a_value_of_its_type_for_each_row() {
        let (bytes, _) = encoded(&columns()[2..3]);
        assert!(decode_column(&bytes, 4, &DataType::Decimal128(3, 1)).is_ok());
        assert!(decode_column(&bytes, 5, &DataType::Decimal128(3, 1)).is_err());
        assert!(decode_column(&bytes, 4, &DataType::Decimal128(2, 1)).is_err());
    }
}
