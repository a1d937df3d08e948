//! What only DynamoDB knows about a finished design.

pub(crate) mod bill;
pub(crate) mod decisions;

use nosql_model_core::backend::Usage;
use nosql_model_core::design::{Design, StructureReport};

use crate::codec::Located;
use crate::{Dynamo, DynamoCodec, heat, size};

/// A layout with its binding, and how its plans use it.
#[derive(Clone, Copy)]
pub(crate) struct BoundLayout<'a> {
    pub(crate) backend: &'a Dynamo,
    pub(crate) codec: &'a DynamoCodec,
    usage: &'a [Usage],
}

impl<'a> BoundLayout<'a> {
    pub(crate) fn new(backend: &'a Dynamo, codec: &'a DynamoCodec, usage: &'a [Usage]) -> Self {
        Self { backend, codec, usage }
    }

    pub(crate) fn usage(self, found: Located<'_>) -> Option<&'a Usage> {
        self.usage.get(found.id.index())
    }

    /// The structures that share each item collection, where that is more than one.
    pub(crate) fn collections(self) -> Vec<Vec<Located<'a>>> {
        let mut collections: Vec<Vec<Located<'a>>> = Vec::new();
        let name = |found: Located<'a>| found.keys.map(|keys| (found.container(), &keys.partition.prefix));
        for found in self.codec.all().filter(|found| found.keys.is_some()) {
            match collections.iter_mut().find(|members| name(members[0]) == name(found)) {
                Some(members) => members.push(found),
                None => collections.push(vec![found]),
            }
        }
        collections.retain(|members| members.len() > 1);
        collections
    }
}

pub(crate) fn report<'d>(design: &'d Design, found: Located<'_>) -> Option<&'d StructureReport> {
    design.structures.get(found.id.index())
}

/// `a`, `b`, in backticks.
pub(crate) fn listed(members: &[Located<'_>]) -> String {
    members.iter().map(|found| format!("`{}`", found.structure.name)).collect::<Vec<_>>().join(", ")
}

pub(crate) fn annotate(backend: &Dynamo, codec: &DynamoCodec, usage: &[Usage], design: &mut Design) {
    let layout = BoundLayout::new(backend, codec, usage);
    size::bound::correct(layout, design);
    heat::add_back_pressure(layout, design);
    let decisions = decisions::all(layout, design);
    design.decisions.extend(decisions);
    bill::add(layout, design);
}
