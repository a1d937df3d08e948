//! Reviewing layout files and native schemas.

mod cql;
mod dynamo;
mod mongo;
mod names;
mod real;
mod written;

use nosql_model::backend::Backend;
use nosql_model::design::{Severity, StructureReport};
use nosql_model::layout::LayoutFile;
use nosql_model::{Cassandra, Design, DesignError, Designer, Dynamo, Modeler, Mongo};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

use crate::{model, structure};

const BLOG: &str = include_str!("../../../examples/models/blog.yaml");
const BLOG_CQL: &str = include_str!("../../../examples/schemas/blog.cql");
const BLOG_TEMPLATE: &str = include_str!("../../../examples/schemas/blog.cloudformation.yaml");
const BLOG_MONGOSH: &str = include_str!("../../../examples/schemas/blog.mongosh.txt");

const SHOP: &str = "\
name: shop
entities:
  Customer: {count: 1M, fields: {id: uuid, name: string, email: {type: string, unique: true}}}
  Order:
    count: 20M
    fields:
      id: uuid
      placed_at: {type: timestamp, monotonic: true}
      status: {type: enum, values: [open, sent]}
      total: decimal
      coupon: {type: string, optional: true}
      labels: {type: set<string>, items: 2, max_items: 5}
  Line: {count: 60M, key: [order, number], fields: {number: int, sku: string, quantity: int}}
relationships:
  - {kind: one-to-many, from: Customer.orders, to: Order.customer, largest: 2k}
  - {kind: one-to-many, from: Order.lines, to: Line.order, max: 20, owned: true}
reads:
  history: {from: Order, where: [customer.id = :customer], order_by: [placed_at desc], limit: 20, rate: 100/s}
writes:
  place: {insert: Order, rate: 10k/day}
  send: {update: Order, set: [status], rate: 10k/day}
";

/// `meanings` are as `--map` takes them.
fn try_review<B: Backend>(yaml: &str, text: &str, meanings: &[&str]) -> Result<Design, DesignError> {
    let pairs = meanings.iter().map(|pair| pair.split_once('=').unwrap());
    let file = pairs.fold(LayoutFile::new("mine", text)?, |file, (name, meaning)| file.map(name, meaning));
    Designer::<B>::new().review(&model(yaml), &file)
}

#[track_caller]
fn review<B: Backend>(yaml: &str, text: &str) -> Design {
    try_review::<B>(yaml, text, &[]).unwrap_or_else(|error| panic!("{error}"))
}

/// Each mistake, as `LINE:COLUMN message; suggestion`.
#[track_caller]
fn mistakes<B: Backend>(yaml: &str, text: &str, meanings: &[&str]) -> Vec<String> {
    let Err(DesignError::Model(error)) = try_review::<B>(yaml, text, meanings) else { panic!("no mistake in {text}") };
    let spelled = error.diagnostics().iter().map(|mistake| {
        let at = mistake.location.as_ref().unwrap();
        format!("{}:{} {}; {}", at.line, at.column, mistake.message, mistake.suggestion)
    });
    spelled.collect()
}

#[track_caller]
fn assert_refused<B: Backend>(text: &str, start: &str) {
    let found = mistakes::<B>(SHOP, text, &[]);
    assert!(found.len() == 1 && found[0].starts_with(start), "{found:#?}");
}

/// A structure as `Entity(partition key | sort key)`.
#[track_caller]
fn keyed(design: &Design, name: &str) -> String {
    let StructureReport { entity, partition_key, sort_key, .. } = structure(design, name);
    format!("{entity}({} | {})", partition_key.join(", "), sort_key.join(", "))
}

fn subjects<'d>(design: &'d Design, rule: &str) -> Vec<&'d str> {
    design.findings.iter().filter(|finding| finding.rule == rule).map(|finding| finding.subject.as_str()).collect()
}

#[track_caller]
fn assert_found(design: &Design, rule: &str, severity: Severity, words: &str) {
    let mut findings = design.findings.iter();
    let is_found = findings.any(|it| it.rule == rule && it.severity == severity && it.message.contains(words));
    assert!(is_found, "{:#?}", design.findings);
}

/// Its layout can be saved and reviewed again, it is read the same as Windows saves it, and no damage to it panics.
fn assert_sturdy<B: Backend>(text: &str) {
    let design = review::<B>(BLOG, text);
    let mut again = review::<B>(BLOG, &serde_json::to_string(&design).unwrap());
    again.structures.iter_mut().for_each(|structure| structure.native.clear());
    let [was, is] = [&design, &again].map(|it| (&it.structures, &it.reads, &it.totals));
    assert_eq!(is, was);
    assert_eq!(review::<B>(BLOG, &format!("\u{feff}{}", text.replace('\n', "\r\n"))), design);

    let (blog, mut random) = (model(BLOG), ChaCha8Rng::seed_from_u64(1));
    for text in [text.to_owned(), serde_saphyr::to_string(&design.layout).unwrap()] {
        let mut refused = 0;
        for _ in 0..40 {
            let mut damaged: Vec<char> = text.chars().collect();
            let (at, symbols) =
                (random.random_range(0..damaged.len()), ['é', '"', '\'', '(', '{', '[', '<', '\\', ';']);
            let end = damaged.len().min(at + random.random_range(0..30));
            damaged.splice(at..end, [symbols[random.random_range(0..symbols.len())]]);
            let file = LayoutFile::new("damaged", &String::from_iter(damaged)).unwrap();
            refused += usize::from(Designer::<B>::new().review(&blog, &file).is_err());
        }
        assert!(refused > 10, "only {refused} damaged files were refused");
    }
}

#[test]
fn the_shipped_schemas_are_read_sturdily() {
    assert_sturdy::<Cassandra>(BLOG_CQL);
    assert_sturdy::<Dynamo>(BLOG_TEMPLATE);
    assert_sturdy::<Mongo>(BLOG_MONGOSH);
}

#[test]
fn a_review_is_set_beside_our_own_design() {
    let mut reviewed = review::<Dynamo>(BLOG, BLOG_TEMPLATE);
    let own = crate::design::<Dynamo>(BLOG);
    reviewed.set_beside(&own);
    assert_eq!(reviewed.decisions[0].rejected[0].cost, Some(own.totals.cost));
    assert!(reviewed.totals.cost > own.totals.cost);

    let text = nosql_model::text::render_review(&reviewed, &own, Default::default());
    let row = |name: &str| text.lines().rfind(|line| line.trim_start().starts_with(name)).unwrap();
    assert!(row("structures ").ends_with(&format!(" {}", own.structures.len())), "{text}");
    assert!(row("front_page").contains("scan, ") && row("front_page").contains("range, 1 request"), "{text}");
}
