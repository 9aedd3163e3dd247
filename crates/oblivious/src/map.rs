//! Passes a table or a scan through a circuit, with a portion of the rows for each thread.

use std::ops::Range;

use crate::circuit::{CHUNK, Run};
use crate::lanes::{Machine, Quad};
use crate::program::{Map, Scan};
use crate::reduce::Slots;
use crate::rows::WordRows;
use crate::task::{Cells, Task, World};

/// Consecutive input rows, and the destination of their output.
struct Portion<'a, E> {
    rows: Range<usize>,
    run: Run<'a>,
    sink: Sink<'a>,
    width: usize,
    outcome: Result<(), E>,
}

enum Sink<'a> {
    Rows(&'a mut [Quad]),
    Slots(Slots<'a>, WordRows),
}

impl<W: World> Task<'_, W> {
    pub(crate) fn map(&mut self, map: &Map, inputs: &[&WordRows]) -> Result<WordRows, W::Error> {
        let (first, len) = match (&map.scan, inputs) {
            (Some(scan), _) => {
                let [start, end] =
                    [self.task, self.task + 1].map(|task| scan.rows() * task / self.tasks);
                (start, end - start)
            }
            (None, inputs) => (0, inputs.last().map_or(0, |rows| rows.len())),
        };
        let width = map.circuit.width;
        let count = map.reduce.as_ref().map_or(self.machine.threads(), |reduce| reduce.shares);
        let each =
            len.div_ceil(if map.circuit.has_state() { 1 } else { count }).next_multiple_of(CHUNK);
        let mut made = WordRows::zeroed(width, if map.reduce.is_some() { 0 } else { len });
        let mut rest = &mut made.quads[..];
        let share = |at: usize| {
            let rows = (at * each).min(len)..((at + 1) * each).min(len);
            let sink = match &map.reduce {
                Some(reduce) => {
                    Sink::Slots(Slots::new(reduce, width), WordRows::zeroed(width, CHUNK))
                }
                None => Sink::Rows(
                    rest.split_off_mut(..rows.len().div_ceil(4) * width).expect("there is room"),
                ),
            };
            Portion {
                run: Run::new(&map.circuit, inputs, self.task, rows.start),
                rows,
                sink,
                width,
                outcome: Ok(()),
            }
        };
        let mut shares: Vec<_> = (0..count).map(share).collect();
        self.machine.each(len, &mut shares, &|machine, share| match (&map.scan, inputs.last()) {
            (Some(scan), _) => share.outcome = share.scan(machine, self.world, scan, first),
            (None, rows) => rows.into_iter().for_each(|rows| share.table(machine, rows)),
        });

        let mut reduced = Vec::new();
        for Portion { run, sink, outcome, .. } in shares {
            outcome?;
            self.faults |= run.faults;
            if let (Sink::Slots(slots, _), Some(reduce)) = (sink, &map.reduce) {
                self.faults |= slots.overflowed & reduce.fault;
                reduced.push(slots.rows);
            }
        }
        Ok(if map.reduce.is_some() { WordRows::concat(width, reduced) } else { made })
    }
}

impl<E> Portion<'_, E> {
    fn table(&mut self, machine: Machine, rows: &WordRows) {
        for start in self.rows.clone().step_by(CHUNK) {
            self.chunk(
                machine,
                &rows.quads[start / 4 * rows.width()..],
                rows.width(),
                CHUNK.min(self.rows.end - start),
            );
        }
    }

    fn scan(
        &mut self,
        machine: Machine,
        world: &impl World<Error = E>,
        scan: &Scan,
        first: usize,
    ) -> Result<(), E> {
        let width = scan.columns.iter().map(|(_, bytes)| bytes.div_ceil(8)).sum();
        let (mut chunk, mut held, mut passed) = (WordRows::zeroed(width, CHUNK), 0, 0);
        let (start, end) = (first + self.rows.start, first + self.rows.end);
        for &(file, rows) in &scan.files {
            let wanted = start.saturating_sub(passed)..end.saturating_sub(passed).min(rows);
            passed += rows;
            if wanted.is_empty() {
                continue;
            }
            let mut take = |cells: Cells| {
                cells.columns.iter().for_each(|column| crate::secret::mark(column));
                let mut done = 0;
                while done < cells.rows {
                    let count = (CHUNK - held).min(cells.rows - done);
                    unpack(scan, cells.columns, done..done + count, &mut chunk, held);
                    (done, held) = (done + count, (held + count) % CHUNK);
                    if held == 0 {
                        self.chunk(machine, &chunk.quads, width, CHUNK);
                    }
                }
            };
            match scan.columns.len() {
                0 => take(Cells { columns: &[], rows: wanted.len() }),
                _ => world.read(file, &scan.columns, wanted, &mut take)?,
            }
        }
        self.chunk(machine, &chunk.quads, width, held);
        Ok(())
    }

    fn chunk(&mut self, machine: Machine, input: &[Quad], width: usize, rows: usize) {
        match &mut self.sink {
            _ if rows == 0 => {}
            Sink::Rows(rest) => {
                let output =
                    rest.split_off_mut(..rows.div_ceil(4) * self.width).expect("there is room");
                self.run.chunk(machine, input, width, output, rows);
            }
            Sink::Slots(slots, made) => {
                self.run.chunk(machine, input, width, &mut made.quads, rows);
                slots.add(machine, &mut made.quads, rows);
            }
        }
    }
}

fn unpack(scan: &Scan, columns: &[&[u8]], rows: Range<usize>, chunk: &mut WordRows, at: usize) {
    let (mut word, width) = (0, chunk.width());
    for (&(_, len), cells) in scan.columns.iter().zip(columns) {
        for offset in (0..len).step_by(8) {
            let bytes = &cells[rows.start * len + offset..];
            if rows.len() == CHUNK && bytes.len() >= CHUNK * len + 8 {
                for group in 0..CHUNK / 4 {
                    let bytes = &bytes[4 * group * len..][..3 * len + 8];
                    chunk.quads[group * width + word] =
                        Quad(std::array::from_fn(|lane| first_word(&bytes[lane * len..][..8])));
                }
            } else {
                (0..rows.len())
                    .for_each(|row| chunk.set(at + row, word, first_word(&bytes[row * len..])));
            }
            word += 1;
        }
    }
}

#[inline(always)]
fn first_word(bytes: &[u8]) -> u64 {
    let short = || std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
    u64::from_le_bytes(bytes.first_chunk().copied().unwrap_or_else(short))
}
