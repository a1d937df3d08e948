use nosql_model::design::Severity;
use nosql_model::{Cassandra, Design, DesignError, Dynamo, Mongo, Redis};

use super::{design, evaluate};

const FORUM: &str = "
entities:
  User: {count: 1M, fields: {id: uuid, email: {type: string, size: 20, max_size: 99, unique: true}}}
  Post:
    count: 500M
    fields: {id: uuid, at: {type: timestamp, monotonic: true}, text: {type: string, size: 200, max_size: 1KB}}
relationships:
  - {kind: one-to-many, from: User.posts, to: Post.author, largest: 2M}
reads:
  latest:
    {from: Post, where: [author.id = :user], order_by: [at desc], limit: 20, select: [text, author.email],
     consistency: strong, latency: 50ms, rate: 10/s}
writes:
  publish: {insert: Post, rate: 2k/s}
";

const HOMES: &str = "
  - {name: user, entity: User, role: home, partition_key: [id]}
  - {name: post, entity: Post, role: home, partition_key: [id]}
";

fn reported(design: &Design, rule: &str) -> Vec<(Severity, String)> {
    let findings = design.findings.iter().filter(|finding| finding.rule == rule);
    findings.map(|finding| (finding.severity, finding.subject.clone())).collect()
}

#[track_caller]
fn assert_reports(design: &Design, rule: &str, severity: Severity, subject: &str) {
    assert_eq!(reported(design, rule), [(severity, subject.to_owned())], "{rule} among {:#?}", design.findings);
}

#[test]
fn our_own_design_has_none_of_the_faults_below() {
    let roomy = format!("{FORUM}targets: {{cassandra: {{nodes: 300}}, mongo: {{allow: [out-of-disk]}}}}");
    for design in [design::<Dynamo>(FORUM), design::<Cassandra>(&roomy), design::<Mongo>(&roomy)] {
        let serious: Vec<_> = design.findings.iter().filter(|finding| finding.severity != Severity::Note).collect();
        assert!(serious.is_empty(), "{}: {serious:#?}", design.target);
    }
}

#[test]
fn homes_alone_scan_or_leave_the_read_unserved() {
    let scanning = evaluate::<Cassandra>(FORUM, HOMES).unwrap();
    assert_reports(&scanning, "scan", Severity::Warning, "latest");
    assert_reports(&scanning, "falls-behind", Severity::Error, "latest");
    assert_eq!(reported(&scanning, "read-amplification"), [], "the scan says that already");
    assert_reports(&scanning, "latency-budget", Severity::Error, "latest");
    assert_reports(&scanning, "uniqueness", Severity::Error, "User");
    assert_reports(&evaluate::<Redis>(FORUM, HOMES).unwrap(), "unserved", Severity::Error, "latest");
}

#[test]
fn a_key_without_the_identity_collides_and_a_big_parent_overflows() {
    let derived = "  - {name: by_user, entity: Post, partition_key: [author.id], sort_key: [at], stores: [id, text]}";
    let design = evaluate::<Cassandra>(FORUM, &format!("{HOMES}{derived}")).unwrap();
    assert_reports(&design, "key-collision", Severity::Error, "by_user");
    assert_reports(&design, "partition-too-large", Severity::Warning, "by_user");
}

#[test]
fn pointers_cost_a_request_a_row() {
    let derived = "  - {name: by_user, entity: Post, partition_key: [author.id], sort_key: [at, id]}";
    let layout = format!("{HOMES}{derived}");
    assert_reports(&evaluate::<Cassandra>(FORUM, &layout).unwrap(), "n-plus-one", Severity::Warning, "latest");
    assert_eq!(reported(&evaluate::<Dynamo>(FORUM, &layout).unwrap(), "n-plus-one"), [], "DynamoDB batches its gets");
}

#[test]
fn a_key_of_time_alone_is_hot_and_useless() {
    let derived = "  - {name: by_day, entity: Post, partition_key: [day(at)], sort_key: [at, id]}";
    let design = evaluate::<Dynamo>(&FORUM.replace("strong", "eventual"), &format!("{HOMES}{derived}")).unwrap();
    assert_reports(&design, "hot-partition", Severity::Error, "by_day");
    assert_reports(&design, "monotonic-key", Severity::Warning, "by_day");
    assert_reports(&design, "unused-structure", Severity::Warning, "by_day");
}

#[test]
fn a_strong_read_never_uses_an_index_that_lags() {
    let index = "  - {name: gsi, entity: Post, index_of: post, partition_key: [author.id], sort_key: [at, id]}";
    let layout = format!("{HOMES}{index}");
    assert_reports(&evaluate::<Dynamo>(FORUM, &layout).unwrap(), "consistency", Severity::Error, "latest");
    let eventual = evaluate::<Dynamo>(&FORUM.replace("strong", "eventual"), &layout).unwrap();
    assert_eq!((reported(&eventual, "consistency"), &*eventual.reads[0].uses[0]), (vec![], "gsi"));
}

#[test]
fn an_unbounded_embed_outgrows_the_record() {
    let layout = "
  - {name: user, entity: User, role: home, sort_key: [id], embeds: [{path: posts, sort_key: [id], stores: [text]}]}
  - {name: post, entity: Post, role: home, sort_key: [id]}
  - {name: short, entity: Post, index_of: post, sort_key: [author.id, id]}
  - {name: long, entity: Post, index_of: post, sort_key: [author.id, id, at]}";
    let design = evaluate::<Mongo>(FORUM, layout).unwrap();
    assert_reports(&design, "record-too-large", Severity::Error, "user");
    assert_reports(&design, "unbounded-growth", Severity::Warning, "user");
    assert_reports(&design, "redundant-index", Severity::Warning, "short");
}

const TRANSFER: &str = "
entities:
  Account: {count: 1M, fields: {id: int, balance: int}}
  Payment: {count: 1M, fields: {id: int}}
relationships:
  - {kind: one-to-many, from: Account.payments, to: Payment.account, largest: 1k}
reads:
  payment: {from: Payment, where: [id = :id], rate: 1/s}
writes:
  pay:
    insert: Payment
    also: [{update: account, increment: [balance], require: [balance >= :amount]}]
    atomic: true
    rate: 1/s
";

#[test]
fn atomicity_is_reported_only_where_the_engine_lacks_it() {
    assert_reports(&design::<Cassandra>(TRANSFER), "atomicity", Severity::Error, "pay");
    assert_eq!(reported(&design::<Dynamo>(TRANSFER), "atomicity"), []);
}

#[test]
fn allow_silences_a_known_rule_and_refuses_an_unknown_one() {
    let allowing = |rule: &str| format!("{TRANSFER}targets: {{cassandra: {{allow: [\"{rule}\"]}}}}");
    assert!(!design::<Cassandra>(&allowing("atomicity:pay")).has_errors());
    assert!(design::<Cassandra>(&allowing("atomicity:other")).has_errors());
    let error = evaluate::<Cassandra>(&allowing("atomicty"), HOMES).unwrap_err().to_string();
    assert!(error.contains("`atomicty`") && error.contains("atomicity"), "{error}");
}

#[test]
fn a_layout_that_cannot_be_kept_right_is_refused_with_its_place() {
    let refusal = |layout: &str| match evaluate::<Cassandra>(FORUM, layout) {
        Err(DesignError::Layout(error)) => error.to_string(),
        other => panic!("{other:?}"),
    };
    let homeless = refusal("  - {name: user, entity: User, role: home, partition_key: [id]}");
    assert_eq!(homeless, "layout: Post: has 0 homes, and needs one");
    let misspelt = refusal(&format!("{HOMES}  - {{name: extra, entity: Post, partition_key: [autor.id]}}"));
    assert!(misspelt.starts_with("layout: extra:") && misspelt.contains("author"), "{misspelt}");
    let uncounted = refusal(&format!("{HOMES}  - {{name: last, entity: Post, totals: [max(at)]}}"));
    assert!(uncounted.contains("count(*)"), "{uncounted}");
}
