//! A Parquet column whose values each fill several rows in a row, encoded without visiting the rows.
//!
//! It is a page with a dictionary, and a page that lists runs of equal entries. Parquet's own writer
//! makes the same encoding, but looks every row up in the dictionary.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_schema::DataType;
use bytes::Bytes;
use foldhash::{HashMap, HashMapExt};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

/// The distinct values in Parquet's plain encoding, and runs of an entry's number and its count.
#[derive(Default)]
struct Runs {
    dictionary: Vec<u8>,
    entries: u32,
    runs: Vec<(u32, u64)>,
}

/// Twice a run's length, as a variable-length integer.
fn start_run(page: &mut Vec<u8>, length: u64) {
    let mut header = 2 * length;
    while header >= 0x80 {
        page.push(header as u8 | 0x80);
        header >>= 7;
    }
    page.push(header as u8);
}

/// What the page of an optional column starts with: the number of bytes, then runs of 1 for the rows
/// that have a value and of 0 for the others.
fn presence(values: &dyn Array, rows_each: u64) -> Vec<u8> {
    let (present, mut runs) =
        (Vec::from_iter((0..values.len()).map(|it| values.is_valid(it))), Vec::new());
    for run in present.chunk_by(|a, b| a == b) {
        start_run(&mut runs, run.len() as u64 * rows_each);
        runs.push(run[0].into());
    }
    [&(runs.len() as u32).to_le_bytes()[..], &runs].concat()
}

impl Runs {
    fn of<T: Copy + Eq + std::hash::Hash>(
        values: impl ExactSizeIterator<Item = Option<T>>,
        encode: impl Fn(T, &mut Vec<u8>),
    ) -> Self {
        let (mut all, mut last) = (Self::default(), None);
        let mut numbers = HashMap::with_capacity(values.len());
        for value in values.flatten() {
            if last.replace(value) != Some(value) {
                let number = *numbers.entry(value).or_insert_with(|| {
                    encode(value, &mut all.dictionary);
                    all.entries += 1;
                    all.entries - 1
                });
                all.runs.push((number, 0));
            }
            all.runs.last_mut().expect("the first value starts a run").1 += 1;
        }
        all
    }

    /// The width of an entry's number in bits, and then each run with its number in whole bytes.
    fn page(&self, rows_each: u64) -> Vec<u8> {
        let bits = self.entries.max(2).next_power_of_two().ilog2();
        let mut page = vec![bits as u8];
        for &(number, count) in &self.runs {
            start_run(&mut page, count * rows_each);
            page.extend(&number.to_le_bytes()[..bits.div_ceil(8) as usize]);
        }
        page
    }
}

/// The bytes of a column of reals, integers or texts, and what its row group must know of them.
pub(super) fn encode(
    column: ColumnDescPtr,
    values: &dyn Array,
    rows_each: usize,
) -> Result<(Bytes, ColumnCloseResult)> {
    let word = |word: u64, plain: &mut Vec<u8>| plain.extend(word.to_le_bytes());
    let runs = match values.data_type() {
        DataType::Float64 => Runs::of(
            values.as_primitive::<Float64Type>().iter().map(|it| it.map(f64::to_bits)),
            word,
        ),
        DataType::Int64 => Runs::of(
            values.as_primitive::<Int64Type>().iter().map(|it| it.map(i64::cast_unsigned)),
            word,
        ),
        _ => Runs::of(values.as_string::<i32>().iter(), |text, plain| {
            plain.extend((text.len() as u32).to_le_bytes());
            plain.extend(text.as_bytes());
        }),
    };
    let (rows, level) = (values.len() * rows_each, ZstdLevel::default());
    let compressed = |page: &[u8]| zstd::bulk::compress(page, level.compression_level());
    let is_optional = column.max_def_level() > 0;
    let mut data = if is_optional { presence(values, rows_each as u64) } else { Vec::new() };
    data.extend(runs.page(rows_each as u64));

    let mut sink = TrackedWrite::new(Vec::new());
    let mut pages = SerializedPageWriter::new(&mut sink);
    let dictionary_page = Page::DictionaryPage {
        buf: compressed(&runs.dictionary)?.into(),
        num_values: runs.entries,
        encoding: Encoding::PLAIN,
        is_sorted: false,
    };
    let first = pages.write_page(CompressedPage::new(dictionary_page, runs.dictionary.len()))?;
    let data_page = Page::DataPage {
        buf: compressed(&data)?.into(),
        num_values: rows as u32,
        encoding: Encoding::RLE_DICTIONARY,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    };
    let second = pages.write_page(CompressedPage::new(data_page, data.len()))?;

    let metadata = ColumnChunkMetaData::builder(column)
        .set_compression(Compression::ZSTD(level))
        .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY])
        .set_num_values(rows as i64)
        .set_dictionary_page_offset(Some(first.offset as i64))
        .set_data_page_offset(second.offset as i64)
        .set_total_compressed_size((first.compressed_size + second.compressed_size) as i64)
        .set_total_uncompressed_size((first.uncompressed_size + second.uncompressed_size) as i64)
        .build()?;
    let result = ColumnCloseResult {
        bytes_written: first.bytes_written + second.bytes_written,
        rows_written: rows as u64,
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    Ok((sink.into_inner()?.into(), result))
}
