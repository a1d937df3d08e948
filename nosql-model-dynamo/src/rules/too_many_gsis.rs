//! `too-many-indexes`.

use nosql_model_core::backend::Engine;
use nosql_model_core::design::{Design, Finding, Severity};
use nosql_model_core::rule::RuleInfo;

use crate::annotate::BoundLayout;
use crate::binding::definition::TableDefinition;
use crate::capabilities::GSI_QUOTA;

pub(super) const RULE: RuleInfo = RuleInfo::new(
    "too-many-indexes",
    "A table has more GSIs than any one of its item types needs",
    "Each has capacity of its own to manage, and a table with more than 20 can't be created under the default \
     quota.",
    "Let indexes of different item types share a GSI in the layout's binding.",
)
.options(&["max_gsis"])
.reference("https://docs.aws.amazon.com/amazondynamodb/latest/developerguide/ServiceQuotas.html")
.example("dynamo", MODEL, LAYOUT);

const MODEL: &str = "\
entities:
  User: {count: 1M, fields: {id: uuid, city: string}}
  Shop: {count: 1M, fields: {id: uuid, city: string}}
reads: {}
targets:
  dynamo: {max_gsis: 1}
";

const LAYOUT: &str = "\
version: 1
structures:
  - {name: user, entity: User, role: home, partition_key: [id]}
  - {name: shop, entity: Shop, role: home, partition_key: [id]}
  - {name: users, entity: User, index_of: user, partition_key: [city], sort_key: [id]}
  - {name: shops, entity: Shop, index_of: shop, partition_key: [city], sort_key: [id]}
binding:
  key_encoding: 1
  tables:
    - name: shop
      items:
        - {structure: user, partition_prefix: USER, sort_prefix: USER}
        - {structure: shop, partition_prefix: SHOP, sort_prefix: SHOP}
      indexes:
        - {name: GSI1, projection: keys_only, entries: [{structure: users, partition_prefix: USERS, sort_prefix: USER}]}
        - {name: GSI2, projection: keys_only, entries: [{structure: shops, partition_prefix: SHOPS, sort_prefix: SHOP}]}
";

pub(super) fn check(layout: BoundLayout<'_>, _design: &Design) -> Vec<Finding> {
    let most = layout.backend.profile().limits.indexes.get().min(GSI_QUOTA.into());
    let finding = |table: &TableDefinition| {
        let members = || layout.codec.all().filter(|found| found.table.name == table.name);
        let (count, last) = (
            table.indexes.iter().filter(|index| !index.is_local).count(),
            members().filter(|found| found.index.is_some()).last()?,
        );
        let past_quota = count > GSI_QUOTA as usize;
        let each_fits = members().all(|found| found.indexes().count() as f64 <= most);
        (past_quota || (count as f64 > most && each_fits)).then(|| {
            let severity = if past_quota { Severity::Error } else { Severity::Warning };
            let message = format!("`{}` has {count} GSIs, where at most {most} are allowed", table.name);
            RULE.finding(severity, &last.structure.name, message)
        })
    };
    layout.codec.tables().iter().filter_map(finding).collect()
}
