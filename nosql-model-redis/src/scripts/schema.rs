//! `schema.redis`. Redis needs no keys declared, so it prints the layout, loads the functions and enters the
//! layout in the ledger.

use nosql_model_core::backend::Artifact;

use crate::codec::command::Command;
use crate::codec::{Place, RedisCodec, library};
use crate::indexes::Forgetting;

pub(crate) fn commands(codec: &RedisCodec) -> Vec<Command> {
    // `redis-cli` has no comments.
    let notes = codec
        .schema
        .structures()
        .filter(|(_, structure)| structure.base.is_none())
        .map(|(id, _)| Command::new("ECHO").arg(describe(codec.place(id))));
    // The entry comes last, since its key may redirect `redis-cli` to another node of a cluster.
    notes.chain([codec.load_library(), codec.store_entry(&codec.first_entry())]).collect()
}

pub(crate) fn artifacts(codec: &RedisCodec) -> Vec<Artifact> {
    let script: String = commands(codec).iter().map(|command| format!("{command}\n")).collect();
    vec![Artifact::new("schema.redis", script), Artifact::new("library.lua", library::source(codec.library()))]
}

fn describe(place: Place<'_>) -> String {
    let shape = place.shape;
    let mut text = format!("{} is a {}", place.template(), place.binding.kind.name());
    if place.binding.kind.has_members() {
        let parts = shape.sort_key().iter().zip(&shape.descending);
        let parts = parts.map(|(column, descends)| format!("{}{}", column.name, if *descends { " desc" } else { "" }));
        text += &format!(" by ({})", parts.collect::<Vec<_>>().join(", "));
    }
    let rest: Vec<&str> = shape.columns[shape.key_len()..].iter().map(|column| column.name.as_str()).collect();
    if !rest.is_empty() {
        text += &format!(" {} ({})", if place.is_scored() { "with the score" } else { "of" }, rest.join(", "));
    }
    if Forgetting::of(shape) == Forgetting::Tracked {
        text += &format!(", with its members' expiry in {}", place.expiry_template());
    }
    text
}
