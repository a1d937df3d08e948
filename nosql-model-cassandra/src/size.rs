//! The bytes of a row.
//!
//! What is stored follows Cassandra's `UnfilteredSerializer` and `Cell.Serializer` for the default file format,
//! before compression. A row's `record` size is what it counts for in a batch, alone in its partition.

use nosql_model_core::backend::{Extent, RowSize};
use nosql_model_core::model::Model;
use nosql_model_core::structure::{Column, Shape, Source, Structure};
use nosql_model_core::value::Type;

use crate::Cassandra;
use crate::binding::statics;
use crate::indexes::{self, IndexKind};
use crate::keys::COMPOSITE_PART_BYTES;

/// A partition's key length, deletion marker and end flag.
const PARTITION_FRAME: f64 = 2.0 + 12.0 + 1.0;
/// The flags of a row or cell; also a clustering's header.
const FLAGS: f64 = 1.0;
/// A write time, as microseconds from the file's earliest. This many bytes span 50 days.
const TIMESTAMP: f64 = 6.0;
/// A TTL and an expiry time, as seconds from the file's least.
const EXPIRY: f64 = 1.0 + 3.0;
/// A `tinyint` with its length: the schema version, or a constant key.
const TINYINT: f64 = 2.0;
/// A counter's header, and its part for each replica that has led an update.
const COUNTER_HEADER: f64 = 2.0;
const COUNTER_SHARD: f64 = 34.0;
/// The count of a frozen collection, and the length of each element or field.
const FROZEN_LENGTH: f64 = 4.0;
/// What a batch counts besides values, as the batch size warnings of Cassandra 5.0.9 report it.
const BATCH_CELL: f64 = 20.0;
const BATCH_ROW: f64 = 21.0;
const BATCH_PARTITION: f64 = 29.0;
/// What an SAI entry takes besides its value: a token, and a posting. Our own estimate, not a measurement.
const ATTACHED_ENTRY: f64 = 8.0 + 4.0;

/// The bytes of an unsigned variable-length integer.
fn vint(value: f64) -> f64 {
    1.0 + [7, 14, 21, 28].iter().filter(|bits| value >= f64::from(1u32 << **bits)).count() as f64
}

/// The bytes of a value of `ty`, without its length.
fn plain_bytes(ty: &Type, extent: &Extent) -> f64 {
    let element = |ty| FROZEN_LENGTH + plain_bytes(ty, extent);
    match ty {
        Type::Bool => 1.0,
        Type::Date => 4.0,
        Type::Int | Type::Float | Type::Timestamp => 8.0,
        Type::Uuid => 16.0,
        // A scale, then the digits and a sign as a binary number.
        Type::Decimal { .. } => 4.0 + ((extent.length * std::f64::consts::LOG2_10 + 1.0) / 8.0).ceil(),
        Type::String | Type::Enum | Type::Json | Type::Bytes => extent.length,
        Type::List(ty) | Type::Set(ty) => FROZEN_LENGTH + extent.items * element(ty),
        Type::Map(ty) => FROZEN_LENGTH + extent.items * (FROZEN_LENGTH + extent.key_length + element(ty)),
    }
}

fn value_bytes(column: &Column, extent: &Extent) -> f64 {
    match &column.source {
        Source::Shard { .. } => 4.0,
        Source::Embed(embed) => {
            let fields = embed.shape.columns.iter().zip(&extent.nested);
            let record: f64 =
                fields.map(|(field, extent)| FROZEN_LENGTH + extent.present * value_bytes(field, extent)).sum();
            FROZEN_LENGTH + extent.items * (FROZEN_LENGTH + record)
        }
        _ => plain_bytes(&column.ty, extent),
    }
}

/// The bytes of the length that comes before a value, where its type has none of its own.
fn length_bytes(ty: &Type, bytes: f64) -> f64 {
    if matches!(ty, Type::Bool | Type::Int | Type::Float | Type::Timestamp | Type::Uuid) { 0.0 } else { vint(bytes) }
}

pub(crate) fn row_size(
    backend: &Cassandra,
    model: &Model,
    structure: &Structure,
    base: Option<&Structure>,
    extents: &[Extent],
) -> RowSize {
    let shape = &structure.shape;
    if base.and_then(|base| indexes::kind(&backend.options, model, structure, &base.shape)) == Some(IndexKind::Attached)
    {
        let term: f64 =
            shape.partition_key().iter().zip(extents).map(|(column, extent)| value_bytes(column, extent)).sum();
        return RowSize { record: term + ATTACHED_ENTRY, stored: ATTACHED_ENTRY, per_partition: term };
    }
    let has_counters = backend.profile.capabilities.accumulates(shape);
    let counter = COUNTER_HEADER + COUNTER_SHARD * f64::from(backend.options.replication);
    let (partition_key, clustering) = key_bytes(shape, extents);

    let (mut cells, mut static_cells, mut complete) = (0.0, 0.0, 1.0);
    let mut record = BATCH_PARTITION + BATCH_ROW + clustering;
    for (at, (column, extent)) in shape.columns.iter().zip(extents).enumerate().skip(shape.key_len()) {
        let bytes = if has_counters { counter } else { value_bytes(column, extent) };
        let length = if has_counters { vint(bytes) } else { length_bytes(&column.ty, bytes) };
        record += extent.present * (BATCH_CELL + bytes);
        // Only an insert writes a row's own time, which its cells then share.
        if has_counters {
            cells += FLAGS + TIMESTAMP + length + bytes;
        } else if base.is_none() && statics::is_shared(model, shape, at) {
            static_cells += extent.present * (FLAGS + TIMESTAMP + length + bytes);
        } else {
            cells += extent.present * (FLAGS + length + bytes);
            complete *= extent.present;
        }
    }
    let mut body = cells;
    if !has_counters {
        let missing_columns = (1.0 - complete) * ((shape.columns.len() - shape.key_len() + 1) as f64 / 7.0).ceil();
        body += TIMESTAMP + if shape.expiry.is_empty() { 0.0 } else { EXPIRY } + missing_columns + FLAGS + TINYINT;
        record += BATCH_CELL + 1.0;
    }
    // A row holds its own size and that of the row before it; a partition's first row, of the partition's head.
    let previous = if shape.descending.is_empty() { 1.0 } else { vint(body + clustering) };
    let static_row = if static_cells > 0.0 { 2.0 * FLAGS + vint(static_cells) + 1.0 + static_cells } else { 0.0 };
    RowSize {
        record,
        stored: FLAGS + clustering + vint(body) + previous + body,
        per_partition: PARTITION_FRAME + partition_key + static_row,
    }
}

/// The bytes of the partition key, and of a row's clustering.
pub(crate) fn key_bytes(shape: &Shape, extents: &[Extent]) -> (f64, f64) {
    let (mut partition, mut parts, mut clustering) = (0.0, 0, 0.0);
    for (at, (column, extent)) in shape.columns.iter().zip(extents).enumerate().take(shape.key_len()) {
        let (bytes, presence) = (value_bytes(column, extent), u8::from(column.nullable));
        if at < shape.partition_len {
            partition += bytes + f64::from(presence);
            parts += 1 + usize::from(presence);
        } else {
            let ty = if column.ty == Type::Uuid { &Type::Bytes } else { &column.ty };
            clustering += length_bytes(ty, bytes) + bytes + f64::from(presence);
        }
    }
    let partition = match parts {
        0 => 1.0,
        1 => partition,
        _ => partition + (COMPOSITE_PART_BYTES * parts) as f64,
    };
    (partition, if shape.descending.is_empty() { 0.0 } else { FLAGS + clustering })
}
