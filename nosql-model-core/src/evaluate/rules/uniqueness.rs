//! `uniqueness`.

use crate::design::rule::{RuleContext, RuleInfo};
use crate::design::{Finding, Severity};
use crate::model::{Condition, EntityId, Path, Test};
use crate::storage::structure::Structure;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "uniqueness",
    "Nothing keeps a unique value unique",
    "Two records can get the same value, and a lookup by it finds either.",
    "Add a structure with `unique: true` that is keyed by exactly that value.",
)
.reference("https://cassandra.apache.org/doc/latest/cassandra/architecture/guarantees.html")
.example("cassandra", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 1M, fields: {id: uuid, email: {type: string, unique: true}}}
reads: {}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: user, entity: User, role: home, partition_key: [id]}
";

pub(super) fn check(context: &RuleContext<'_>) -> Vec<Finding> {
    let model = context.model;
    let lists = model.entities().flat_map(|(id, entity)| entity.constraints().map(move |list| (id, list)));
    let unenforced =
        lists.filter(|(id, list)| !context.schema.structures().any(|(_, held)| enforces(held, *id, *list)));
    let unenforced = unenforced.map(|(id, (paths, _))| {
        let list = paths.iter().map(|path| model.spell(&model.unfolded(path))).collect::<Vec<_>>().join(", ");
        RULE.finding(
            Severity::Error,
            &model[id].name,
            format!("no structure refuses a second record with the same {list}"),
        )
    });
    let blind = context.write_plans().iter().filter(|write| write.misses_taken_key).map(|write| {
        let message = "its record's home is keyed by more than the record's key, so two calls with the same key at once \
                       can both succeed";
        RULE.finding(Severity::Error, &write.name, message).with_fix("Key the home by the record's key alone, or state that the key is `generated`.")
    });
    unenforced.chain(blind).collect()
}

fn enforces(structure: &Structure, entity: EntityId, (paths, filter): (&[Path], &[Condition])) -> bool {
    let shape = &structure.shape;
    let is_keyed = shape.key_len() == paths.len()
        && paths.iter().all(|path| shape.find(path).is_some_and(|at| at < shape.key_len()));
    let admits_all =
        shape.filter.iter().all(|c| filter.contains(c) || (c.test == Test::IsNotNull && paths.contains(&c.term.path)))
            && filter.iter().all(|c| shape.filter.contains(c));
    structure.unique && shape.entity == entity && is_keyed && admits_all
}
