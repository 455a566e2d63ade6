//! Reads a chunk through a small buffer, decoding and hashing each piece while it is in the processor's cache.

use std::ops::Range;

use apace_storage::TableFile;
use apace_value::{Error, Result, ace};
use twox_hash::XxHash3_128;

use super::decode::{Decoder, Piece};
use crate::Column;

/// Large enough to make a system call's own cost small, and small enough for the second-level cache.
const PIECE_BYTES: usize = 96 << 10;
/// Lets the last rows of a piece take the vector path too.
const PADDING: usize = 32;
/// Copying more unwanted bytes than this costs more than another read.
const LARGEST_GAP: usize = 2 << 10;
/// A writer would have to hit one record in every one of these reads.
const MOST_READS: usize = 1000;

apace_storage::per_thread! {
    static BUFFERS: [Vec<u8>; 2] = [Vec::new(), Vec::new()];
}

pub(super) struct Decoded {
    pub hash: u128,
    pub columns: Vec<Column>,
}

/// A read that races a write can be torn. With `guard_tearing`, each record is read until two reads agree.
pub(super) fn read_chunk(file: &TableFile, rows: Range<u32>, fields: &[usize], guard_tearing: bool) -> Result<Decoded> {
    let layout = file.layout();
    let piece_rows = (PIECE_BYTES / layout.record_length / 64).max(1) * 64;
    let mut decoders: Vec<_> = fields.iter().map(|&field| Decoder::new(layout, field, rows.len())).collect();
    let mut hash = 0u128;
    BUFFERS.with_borrow_mut(|[buffer, second]| {
        for first in (0..rows.len()).step_by(piece_rows) {
            let (count, row) = (piece_rows.min(rows.len() - first), rows.start + first as u32);
            let length = count * layout.record_length;
            buffer.resize(buffer.len().max(length + PADDING), 0);
            file.read_records(row, &mut buffer[..length])?;
            if guard_tearing {
                second.resize(second.len().max(length), 0);
                settle(file, row, &mut buffer[..length], &mut second[..length])?;
            }
            let piece_hash = XxHash3_128::oneshot(&buffer[..length]);
            hash = XxHash3_128::oneshot(bytemuck::bytes_of(&[hash, piece_hash]));
            decoders.iter_mut().try_for_each(|decoder| decoder.push(Piece { bytes: buffer, first, rows: count }))?;
        }
        Ok(Decoded { hash, columns: decoders.into_iter().map(Decoder::finish).collect() })
    })
}

/// Decodes the fields of some rows, which are in ascending order.
pub(super) fn read_records(file: &TableFile, rows: &[u32], fields: &[usize]) -> Result<Vec<Column>> {
    let (layout, length) = (file.layout(), file.layout().record_length);
    let (mut records, mut span, mut again) =
        (Vec::with_capacity(rows.len() * length + PADDING), Vec::new(), Vec::new());
    let mut rest = if fields.is_empty() { &[] } else { rows };
    while let [first, ..] = *rest {
        let is_near = |pair: &[u32]| {
            (pair[1] - pair[0] - 1) as usize <= LARGEST_GAP / length
                && (pair[1] - first) as usize <= PIECE_BYTES / length
        };
        let (near, later) = rest.split_at(1 + rest.windows(2).take_while(|pair| is_near(pair)).count());
        span.resize((near[near.len() - 1] - first + 1) as usize * length, 0);
        again.resize(span.len(), 0);
        file.read_records(first, &mut span)?;
        settle(file, first, &mut span, &mut again)?;
        near.iter().for_each(|row| records.extend_from_slice(&span[(row - first) as usize * length..][..length]));
        rest = later;
    }
    records.extend([0; PADDING]);
    let decode = |&field: &usize| {
        let mut decoder = Decoder::new(layout, field, rows.len());
        decoder.push(Piece { bytes: &records, first: 0, rows: rows.len() }).map(|()| decoder.finish())
    };
    fields.iter().map(decode).collect()
}

fn settle(file: &TableFile, first_row: u32, records: &mut [u8], again: &mut [u8]) -> Result<()> {
    file.read_records(first_row, again)?;
    if records == again {
        return Ok(());
    }
    let length = file.layout().record_length;
    for (row, (record, again)) in (first_row..).zip(records.chunks_mut(length).zip(again.chunks_mut(length))) {
        for reads in 2.. {
            if record == again {
                break;
            }
            if reads == MOST_READS {
                let detail =
                    format!("Record {} of {} changes faster than it can be read", row + 1, file.path().display());
                return Err(Error::new(ace::AE_SQL_STORAGE_FAILED, detail));
            }
            record.copy_from_slice(again);
            file.read_records(row, again)?;
        }
    }
    Ok(())
}
