//! The forms in which a write is sent where it may be sent twice, or where the server is full.

use std::time::Duration;

use super::command::Command;

/// What a driver has to know of a write besides its words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Effect {
    pub(crate) library: String,
    pub(crate) prefix: String,
    pub(crate) is_on_cluster: bool,
    /// Whether it has no guard, and adds to nothing.
    pub(crate) is_idempotent: bool,
    /// Whether it deletes or subtracts, and stores no new row.
    pub(crate) frees: bool,
}

/// A key that says for a while that one write has been applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// Random, and the same each time that the write is sent.
    pub token: u128,
    /// Longer than the write may be sent again.
    pub lifetime: Duration,
}

impl Command {
    /// Whether it can be sent again when its outcome is unknown.
    pub fn is_idempotent(&self) -> bool {
        self.effect.as_ref().is_none_or(|effect| effect.is_idempotent)
    }

    /// Whether it has to carry a [`Receipt`], since a cluster's client sends again whatever gets no response.
    pub fn needs_receipt(&self) -> bool {
        self.effect.as_ref().is_some_and(|effect| effect.is_on_cluster && !effect.is_idempotent)
    }

    /// The same write, applied once however often it is sent.
    pub fn with_receipt(&self, receipt: Receipt) -> Option<Command> {
        self.through("once", Some(receipt))
    }

    /// If it frees memory, the same write in a form that a server at its `maxmemory` takes.
    pub fn when_full(&self, receipt: Option<Receipt>) -> Option<Command> {
        self.effect.as_ref().filter(|effect| effect.frees).and_then(|_| self.through("free", receipt))
    }

    fn through(&self, function: &str, receipt: Option<Receipt>) -> Option<Command> {
        let Effect { library, prefix, .. } = self.effect.as_ref()?;
        let (mut keys, arguments) = match &self.words[..] {
            [verb, key, amount] if verb == b"INCRBY" => (vec![key.clone()], vec![verb.clone(), amount.clone()]),
            [verb, _, count, rest @ ..] if verb == b"FCALL" => {
                let (keys, arguments) = rest.split_at_checked(str::from_utf8(count).ok()?.parse().ok()?)?;
                (keys.to_vec(), arguments.to_vec())
            }
            _ => return None,
        };
        if let Some(Receipt { token, .. }) = receipt {
            // With the first key's hash tag, it is in the same slot.
            let first = keys.first()?;
            let tag = first.iter().position(|byte| *byte == b'{').map_or(&[][..], |at| &first[at..]);
            keys.push([format!("{prefix}@receipt:{token:x}").as_bytes(), tag].concat());
        }
        let lifetime = receipt.map_or(0, |receipt| receipt.lifetime.as_millis());
        let call = Command::new("FCALL").arg(format!("{library}_{function}")).arg(keys.len().to_string());
        Some(call.args(keys).arg(lifetime.to_string()).args(arguments))
    }
}
