//! What the report holds, and that a model's text stays text in it. `scripts/test-report` looks at it in a browser.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use nosql_model::report::Report;
use nosql_model::{Design, Model};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use crate::model;

const SHOP: &str = "
name: shop
entities:
  Customer: {count: 2M, fields: {id: uuid, name: {type: string, size: 18, max_size: 80}}}
  Order: {count: 24M, fields: {id: uuid, placed_at: {type: timestamp, monotonic: true}}}
  Line: {count: 72M, key: [order, number], fields: {number: int, sku: string}}
relationships:
  - {kind: one-to-many, from: Customer.orders, to: Order.customer, largest: 5k}
  - {kind: one-to-many, from: Order.lines, to: Line.order, max: 50, owned: true}
reads:
  history:
    from: Order
    where: [customer.id = :customer]
    order_by: [placed_at desc]
    limit: 20
    select: [id, customer.name]
    include: {lines: {select: [sku]}}
    rate: 500/s
    latency: 20ms
writes:
  place: {insert: Order, also: [{insert: lines}], rate: 20k/day}
  rename: {update: Customer, set: [name], rate: 10/day}
pins: [{embed: Order.lines}, {copy: Customer.name, into: Order}]
";

const HOT: &str = "
entities: {Lot: {count: 1M, fields: {id: uuid, price: decimal}}}
reads: {lot: {from: Lot, where: [id = :id], rate: 10/s}}
writes: {bid: {update: Lot, set: [price], rate: 4000/s, hottest: 50%}}
";

fn report(model: &Model) -> Report {
    let modelers = nosql_model::modelers();
    let designs: Vec<_> = modelers.iter().map(|modeler| modeler.design(model).unwrap()).collect();
    Report::new(model, &modelers, &designs).unwrap()
}

static MARKUP: LazyLock<(Model, Report)> = LazyLock::new(|| {
    let model = model(include_str!("markup.yaml"));
    let report = report(&model);
    (model, report)
});

/// The model's free text, as a reader should see it.
fn texts(model: &Model) -> Vec<String> {
    let abouts = (model.entities().map(|(_, entity)| &entity.about))
        .chain(model.fields().map(|(_, field)| &field.about))
        .chain(model.relationships().map(|(_, relationship)| &relationship.about))
        .chain(model.reads().iter().map(|read| &read.about))
        .chain(model.writes().iter().map(|write| &write.about));
    let abouts = abouts.flatten().map(String::as_str).chain(model.about());
    let flowed = abouts.map(|about| about.split_whitespace().collect::<Vec<_>>().join(" "));
    let values = model.fields().flat_map(|(_, field)| &field.values).map(|(name, _)| name.clone());
    let all = flowed.chain(values).chain([model.name().to_owned()]);
    all.map(|text| text.replace('\n', r"\n").replace('\u{202e}', r"\u{202e}")).collect()
}

fn tag_names(html: &str) -> BTreeSet<&str> {
    html.split('<').skip(1).filter_map(|tag| tag.trim_start_matches('/').split([' ', '>']).next()).collect()
}

#[test]
fn text_stays_text_in_the_page() {
    let (model, report) = &*MARKUP;
    let page = report.html();
    let ours = "!DOCTYPE html head meta title style body nav main header footer section div p h1 h2 h3 a b br strong span \
                code pre table thead tbody tr th td details summary figure figcaption ul li svg defs marker path g rect \
                text polyline";
    assert_eq!(&tag_names(&page) - &ours.split(' ').collect(), BTreeSet::new());
    // Both of an entity's relationships with itself are drawn, and named.
    assert!(page.contains(">children</text>") && page.contains(">a_relationship_whose_name_is_longe</text>"));
    assert_eq!([page.matches("<style").count(), page.matches("</title").count()], [1, 1]);
    for text in texts(model) {
        let escaped = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
        assert!(page.contains(&escaped), "{text} is missing");
    }
}

#[test]
fn text_stays_text_in_markdown() {
    let (model, report) = &*MARKUP;
    let (markdown, mut shown, mut html) = (report.markdown(), String::new(), String::new());
    let extensions =
        Options::ENABLE_TABLES | Options::ENABLE_GFM | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
    let mut rules = 0;
    for event in Parser::new_ext(&markdown, extensions) {
        match event {
            Event::Text(text) | Event::Code(text) => shown += &text,
            Event::Html(tag) | Event::InlineHtml(tag) => html += &tag,
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                assert!(["mermaid", "text"].contains(&&*language), "{language}");
            }
            Event::Start(
                Tag::Paragraph | Tag::Heading { .. } | Tag::Strong | Tag::HtmlBlock | Tag::BlockQuote(Some(_)),
            )
            | Event::Start(Tag::Table(_) | Tag::TableHead | Tag::TableRow | Tag::TableCell)
            | Event::End(_) => {}
            Event::Rule => rules += 1,
            other => panic!("{other:?} after {}", &shown[shown.floor_char_boundary(shown.len().saturating_sub(80))..]),
        }
    }
    assert_eq!((tag_names(&html), rules), (["b", "br", "code", "details", "summary"].into(), 1));
    for text in texts(model) {
        assert!(shown.contains(&text), "{text} is missing");
    }
}

#[test]
fn each_engine_is_drawn_in_its_own_terms() {
    let model = model(SHOP);
    let report = report(&model);
    let markdown = report.markdown();
    let section = |title: &str| markdown.split("\n## ").find(|section| section.starts_with(title)).unwrap();
    let expected = [
        ("Access patterns", &["where `customer.id = :customer`", "lines: `sku`", "| 500/s | 20ms |"][..]),
        ("Entities", &["orders (one to many)"]),
        (
            "MongoDB",
            &[
                "==>|\"embeds\"|",
                "-.->|\"refers to\"|",
                "customer.id <i>→ customer</i>",
                "| `Customer.name` |",
                "| `rename` |",
            ],
        ),
        ("DynamoDB", &["| PK | SK | Attributes |", "| `CUSTOMER#", "| On demand in use |", "advised 205 KB"]),
        ("Cassandra", &["<b>K</b> customer_id", "<b>C↓</b> placed_at", "([\"history\"])", "advised 100 MB"]),
        ("Redis", &["customer#58;#60;id#62; hash", "such as customer#58;", "| Runner-up |", "`Line.sku.size`"]),
    ];
    for (title, phrases) in expected {
        for phrase in phrases {
            assert!(section(title).contains(phrase), "{phrase} is not in:\n{}", section(title));
        }
    }
    assert_eq!(report.html().matches("<svg viewBox").count(), 2);
    assert_eq!(self::report(&model).artifacts(), report.artifacts());
}

#[test]
fn the_worst_risk_leads() {
    let markdown = report(&model(HOT)).markdown();
    let first = markdown.lines().filter(|line| line.starts_with('>')).take(2).collect::<Vec<_>>();
    assert_eq!(first, ["> [!CAUTION]", "> **Worst risk · error on DynamoDB**: `hot-record` in `lot`"]);
    assert!(markdown.contains("| No key is too busy at peak | **fails** | `lot` |"), "{markdown}");
    assert!(markdown.contains("| `lot` | writes 2k/s | `██████████` | <b>200%</b> |"), "{markdown}");
}

#[test]
fn a_silenced_rule_does_not_make_the_checklist_pass() {
    let markdown = report(&model(&format!("{HOT}targets: {{dynamo: {{allow: [hot-record]}}}}"))).markdown();
    let dynamo = markdown.split("\n## ").find(|section| section.starts_with("DynamoDB")).unwrap();
    assert!(dynamo.contains("| No key is too busy at peak | **at risk** | `lot` |"), "{dynamo}");
    assert!(dynamo.contains("silences | to do | `hot-record` |"), "{dynamo}");
}

#[test]
fn a_design_needs_its_modeler() {
    let error = Report::new(&model(HOT), &nosql_model::modelers(), &[Design::new("lots", "files")]).unwrap_err();
    assert_eq!(error.to_string(), "there is a design for `files`, but no modeler");
}

const LEDGER: &str = "
entities: {Entry: {count: 10B, fields: {id: uuid, text: {type: string, size: 500, max_size: 600}}}}
reads: {entry: {from: Entry, where: [id = :id], rate: 100/s}}";

#[test]
fn the_worst_risk_is_of_the_designs_that_are_shown() {
    let (model, modelers) = (model(LEDGER), nosql_model::modelers());
    let designs: Vec<Design> = modelers.iter().map(|modeler| modeler.design(&model).unwrap()).collect();
    let mongo = designs.iter().position(|design| design.target == "mongo").unwrap();
    let alone = Report::new(&model, &modelers, &designs[mongo..=mongo]).unwrap();
    assert_eq!(alone.comparison().designs[0].risks[0].rule, "out-of-disk");
    assert!(!alone.markdown().contains("large enough"));

    let all = Report::new(&model, &modelers, &designs).unwrap();
    let resized = &all.comparison().designs[mongo];
    assert!(resized.risks.is_empty() && resized.resized_to > Some(1));
    assert!(all.markdown().contains("large enough") && !all.markdown().contains("No errors or warnings"));
}

#[test]
fn ten_times_the_data_in_memory_costs_about_ten_times_as_much() {
    let text = LEDGER.replace("count: 10B", "count: 1k") + "\nwrites: {add: {insert: Entry, rate: 20/s}}";
    let (model, modelers) = (model(&text), nosql_model::modelers());
    let designs: Vec<Design> = modelers.iter().map(|modeler| modeler.design(&model).unwrap()).collect();
    let report = Report::new(&model, &modelers, &designs).unwrap();
    let redis = report.comparison().replays.iter().find(|replay| replay.target == "redis").unwrap();
    let ratio = redis.steps[1].monthly_usd.unwrap() / redis.steps[0].monthly_usd.unwrap();
    assert!((5.0..=20.0).contains(&ratio), "{ratio}");
}
