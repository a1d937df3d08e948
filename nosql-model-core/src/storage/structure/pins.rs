//! Whether structures honour the model's pins.

use super::{Role, Schema, Structure, copies, embeds, is_perishable};
use crate::model::{Model, Path, Pin};

impl Schema {
    /// Why the layout doesn't honour a pin, if it doesn't.
    pub fn breaks_pin(&self, pin: &Pin) -> Option<&'static str> {
        broken_pin(&self.model, self.structures.iter().map(|structure| &**structure), pin)
    }
}

/// `structures` are all that could honour or break it.
pub(crate) fn broken_pin<'s>(
    model: &Model,
    structures: impl Iterator<Item = &'s Structure> + Clone,
    pin: &Pin,
) -> Option<&'static str> {
    let stored = structures.filter(|structure| structure.base.is_none());
    let mut embedded = stored.clone().flat_map(|structure| embeds(&structure.shape));
    let mut copied = stored
        .clone()
        .flat_map(|structure| copies(model, &structure.shape).into_iter().map(move |path| (structure, path)));
    let (holds, why) = match pin {
        Pin::Embed(hop) => {
            let why = match () {
                () if model.is_many(*hop) && model.side(*hop).max.is_none() => {
                    "nothing bounds the relationship, so a record could grow without end; give it a `max`"
                }
                () if is_perishable(model, *hop) => "the relative expires on its own, and its copy would outlive it",
                () => "no structure embeds all of it",
            };
            (embedded.any(|(_, embed)| embed.hop == *hop && embed.limit.is_none() && !embed.shape.grouped), why)
        }
        Pin::Reference(hop) => {
            let is_embedded = embedded.any(|(_, embed)| embed.hop == *hop && embed.holds_more_than_keys(model));
            (!is_embedded, "a structure embeds it")
        }
        Pin::Copy { into, path } => {
            let in_home = |(structure, held): (&Structure, Path)| {
                let holder = held
                    .hops
                    .len()
                    .checked_sub(path.hops.len())
                    .map(|end| model.end(structure.shape.entity, &held.hops[..end]));
                structure.role == Role::Home
                    && held.field == path.field
                    && held.hops.ends_with(&path.hops)
                    && holder == Some(*into)
            };
            // A key is there as a reference, and so is a record that lives inside the holder.
            let is_inside = || {
                stored
                    .clone()
                    .flat_map(|s| embeds(&s.shape))
                    .any(|(_, embed)| embed.role == Role::Home && path.hops == [embed.hop])
            };
            let why = if model.can_perish(path) {
                "the original expires on its own, and the copy would outlive it"
            } else {
                "the holder's home doesn't store it"
            };
            let holds = model.is_key_field(path.field) || copied.any(in_home) || is_inside();
            (holds, why)
        }
        Pin::NeverCopy(field) => (!copied.any(|(_, path)| path.field == *field), "a structure holds a copy"),
    };
    (!holds).then_some(why)
}
