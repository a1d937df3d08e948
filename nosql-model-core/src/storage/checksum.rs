//! 64-bit FNV-1a. Stored shards, ledger entries and saved plans depend on it, so it can never change.

use std::hash::Hasher;

pub(crate) fn checksum(bytes: impl IntoIterator<Item = u8>) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    bytes.into_iter().for_each(|byte| hasher.write_u8(byte));
    hasher.finish()
}
