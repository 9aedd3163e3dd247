//! Reads the table in one sheet of a workbook. Its title, header and totals are found as in CSV.

mod cells;
mod workbook;

use std::collections::VecDeque;
use std::sync::Arc;

use davy_error::Result;

use self::cells::{RowBuilder, SheetRow};
use super::SAMPLE_ROWS;
use super::block::{Block, Span, Start};
use super::chunk::{Body, EmitTable};
use super::table::{HEAD_ROWS, HeadRow, Layout, Positions, totals};
use crate::input::Source;
use crate::read::ReadOptions;

const BLOCK_ROWS: usize = 2048;

/// The rows that wait to be handed on: the first ones until the header is found, and the last ones
/// until it is clear whether they end in totals.
struct Waiting<'a, 'b> {
    source: &'a Source,
    layout: &'a mut Layout<'b>,
    rows: VecDeque<SheetRow>,
    positions: Option<Arc<Positions>>,
}

pub fn split(
    source: &Source,
    options: &ReadOptions,
    layout: &mut Layout,
    emit: EmitTable,
) -> Result<()> {
    let contents = source.contents()?;
    let mut builder = RowBuilder::new(contents.allowance());
    let (mut workbook, sheet) = source.parse(|| workbook::open(contents, source, options))?;
    let mut cells = source.parse(|| workbook.worksheet_cells_reader(&sheet))?;
    let mut waiting = Waiting { source, layout, rows: VecDeque::new(), positions: None };
    let is_data = |row: &SheetRow| row.line > options.skip.unwrap_or(0) && !row.is_blank();
    while let Some(cell) = source.parse(|| cells.next_cell_with_formula())? {
        let ended = source.parse(|| builder.add(cell.pos, &cell.value, cell.formula.is_some()))?;
        waiting.rows.extend(ended.filter(is_data));
        if waiting.rows.len() > SAMPLE_ROWS {
            waiting.hand_on(totals::NEIGHBOURS, emit)?;
        }
    }
    waiting.rows.extend(Some(builder.finish()).filter(is_data));
    waiting.hand_on(totals::NEIGHBOURS, emit)?;
    let records: Vec<_> =
        waiting.rows.iter().map(|row| row.record.replace(['\n', '\r'], " ")).collect();
    if let Some(last) = waiting.rows.back()
        && totals::find(records.join("\n").as_bytes(), b',').is_some()
        && totals::drops(source, last.line, options)?
    {
        waiting.rows.pop_back();
    }
    waiting.hand_on(0, emit)
}

impl Waiting<'_, '_> {
    /// Hands on all but the last `kept` rows, in one block at least.
    fn hand_on(&mut self, kept: usize, emit: EmitTable) -> Result<()> {
        if self.positions.is_none() {
            let Some(table) = self.layout.find(self.source, |limit| head(&self.rows, limit))?
            else {
                return Ok(());
            };
            self.rows.drain(..table.row + usize::from(table.is_header));
            self.positions = Some(table.positions);
        }
        while let Some(positions) = self.positions.clone() {
            let mut block = Block::new("", 0);
            while self.rows.len() > kept
                && !block.is_full(BLOCK_ROWS)
                && let Some(row) = self.rows.pop_front()
            {
                add(&mut block, &row);
            }
            emit((Body::Sheet(block.into()), positions))?;
            if self.rows.len() <= kept {
                break;
            }
        }
        Ok(())
    }
}

/// Returns the first rows. Those in which the header is sought are each as wide as the widest.
fn head(rows: &VecDeque<SheetRow>, limit: usize) -> Vec<HeadRow> {
    let width = rows.iter().map(|row| row.cells().count()).max().unwrap_or(0);
    let lines_above = [0].into_iter().chain(rows.iter().map(|row| row.line));
    let head_row = |(row, above): (&SheetRow, usize)| {
        let mut fields: Vec<_> =
            row.cells().map(|(_, range)| row.record[range].to_owned()).collect();
        fields.resize(if limit <= HEAD_ROWS { width } else { fields.len() }, String::new());
        HeadRow { fields, line: row.line, follows_gap: row.line > above + 1 }
    };
    rows.iter().zip(lines_above).take(limit).map(head_row).collect()
}

fn add(block: &mut Block, row: &SheetRow) {
    let (first, record) = (block.next_cell(), block.spell(&row.record));
    for (kind, range) in row.cells() {
        block.push(kind, Span::new(record.start() + range.start..record.start() + range.end));
    }
    block.end_row(first, record, Start::Line(row.line), None);
}
