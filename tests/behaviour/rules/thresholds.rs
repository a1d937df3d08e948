//! Each threshold, from both sides, for seeded random sizes of the rule's example.

use std::ops::Range;

use nosql_model::Design;
use nosql_model::design::Severity::{self, Error, Note, Warning};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use super::{Sample, rule, rules};

/// Makes an example of a given size.
type Resize = fn(Sample, u32) -> Sample;
/// The figure that a rule compares, for that size: worked out here where that is simple, else read from the design.
type Figure = fn(&Design, f64) -> f64;

/// A threshold that the user sets.
struct Threshold {
    rule: &'static str,
    option: &'static str,
    severity: Severity,
    sizes: Range<u32>,
    resize: Resize,
    figure: Figure,
}

fn row(
    rule: &'static str,
    option: &'static str,
    severity: Severity,
    sizes: Range<u32>,
    resize: Resize,
    figure: Figure,
) -> Threshold {
    Threshold { rule, option, severity, sizes, resize, figure }
}

/// The options that a design must reach, where it must stay under the others.
const FLOORS: [&str; 2] = ["limits.least_partitions", "latency.guard"];
const SECONDS: [&str; 2] = ["latency.guard", "/reads.history.latency"];

const SIZE: Figure = |_, size| size;
const RECORD: Figure = |design, _| design.structures[0].record_bytes.max;
const FULLEST: Figure = |design, _| design.totals.cluster.as_ref().unwrap().busiest_node.bytes;
const ORDERS_EACH: Resize = |sample, n| sample.with("10M", format!("{}", 2000 * n));
const IMAGE: Resize = |sample, n| sample.with("2MB", format!("{n}KB"));
const READINGS: Resize = |sample, n| sample.with("count: 50M", format!("count: {n}k\n    growth: 0"));
const REGIONS: Resize = |sample, n| sample.with("distinct: 4", format!("distinct: {n}"));
const PHOTOS: Resize = |sample, n| sample.with("100M", format!("{n}M"));
const TOUCHES: Resize = |sample, n| sample.with("10k/s", format!("{n}"));
const FINISHED: Resize = |sample, n| sample.with("5k/day", format!("{n}/day"));
const HALF_HOT: Resize = |sample, n| sample.with("3k/s", format!("{}", 2 * n));

/// Adds a read of one record, with further `keys`.
fn reading(sample: Sample, entity: &str, keys: &str) -> Sample {
    sample.with("reads: {}", format!("reads: {{get: {{from: {entity}, consistency: strong, {keys}}}}}"))
}

fn user_reads(sample: Sample, rate: u32) -> Sample {
    reading(sample.with("10k/s", "0"), "User", &format!("where: [id = :id], rate: {rate}"))
}

fn on_mongo(sample: Sample) -> Sample {
    Sample { target: "mongo", ..sample.with("partition_key", "sort_key") }
}

/// Adds `count` lines after `anchor`, each with its number in place of `#`.
fn repeating(sample: Sample, anchor: &str, line: &str, count: u32) -> Sample {
    let lines: String = (0..count).map(|n| format!("\n{}", line.replace('#', &n.to_string()))).collect();
    sample.with(anchor, format!("{anchor}{lines}"))
}

fn of_patterns() -> Vec<Threshold> {
    let lines: Resize = |s, n| s.with("count: 150}", format!("count: {n}}}"));
    let everyone: Resize = |s, n| s.with("1M", format!("{n}")).with(" where: [city = :city],", "").with("5k", "1");
    let page: Resize = |s, n| s.with("limit: 50", format!("limit: {n}"));
    let posts: Resize = |s, n| s.with("5M", format!("{n}k"));
    // Both writes are at risk, and the longer one more.
    vec![
        row("atomicity", "limits.atomic_rows", Error, 2..500, lines, |_, n| n + 1.0),
        row("blocking-sort", "limits.sorted_records", Warning, 2..9000, ORDERS_EACH, SIZE),
        row("latency-budget", "/reads.history.latency", Error, 1..900, page, |d, _| d.reads[0].latency_ms / 1e3),
        row("n-plus-one", "limits.joined_requests", Warning, 2..900, page, SIZE),
        row("read-amplification", "limits.examined_per_returned", Warning, 2..9000, ORDERS_EACH, SIZE),
        row("scan", "limits.sorted_records", Warning, 2..9000, everyone, SIZE),
        row("write-amplification", "limits.rows_per_write", Warning, 2..9000, posts, |_, n| n + 1.0),
    ]
}

fn of_sizes() -> Vec<Threshold> {
    let largest: Figure = |design, _| design.structures[0].partition_bytes.max;
    let text: Resize = |s, n| s.with("409400", format!("{n}KB"));
    let likes: Resize = |s, n| s.with("50k", format!("{n}"));
    let users: Resize = |s, n| s.with("200M", format!("{n}M"));
    let sparse: Resize = |s, n| FINISHED(s, n).with("10k", "100M").setting("tombstone_warn", json!("1B"));
    vec![
        row("large-array", "advised_array_items", Warning, 50..90_000, likes, SIZE),
        row("low-cardinality-key", "limits.least_partitions", Warning, 2..100, REGIONS, SIZE),
        row("low-cardinality-key", "limits.unspread_bytes", Warning, 2..19, REGIONS, |d, _| d.structures[0].bytes),
        row("out-of-disk", "node_bytes", Warning, 1..20, PHOTOS, FULLEST),
        row("out-of-disk", "shard_bytes", Warning, 1..12, |s, n| on_mongo(PHOTOS(s, n)), FULLEST),
        row("out-of-memory", "memory", Error, 1..500, users, FULLEST),
        row("partition-too-large", "limits.partition_bytes", Warning, 10..9000, READINGS, largest),
        row("partition-too-large", "limits.partition_rows", Warning, 10..9000, READINGS, |_, n| 10.0 * n),
        row("record-too-large", "limits.advised_record_bytes", Warning, 50..300, IMAGE, RECORD),
        row("record-too-large", "limits.record_bytes", Error, 50..9000, IMAGE, RECORD),
        row("record-too-large: index keys", "limits.record_bytes", Error, 5..20, text, RECORD),
        // A tenth of the deletes, for ten days.
        row("tombstones", "tombstone_failure", Warning, 200..9000, sparse, SIZE),
        row("tombstones", "tombstone_warn", Warning, 200..9000, FINISHED, SIZE),
    ]
}

fn of_counts() -> Vec<Threshold> {
    fn indexed(sample: Sample, home: &str, key: &str, count: u32) -> Sample {
        let sample = repeating(sample, "team: string", "    , more#: string", count);
        repeating(sample, home, &format!("  - {{name: more#, entity: User, index_of: user, {key}}}"), count)
    }
    let gsis: Resize = |s, n| indexed(s, "partition_key: [id]}", "partition_key: [more#], sort_key: [id]", n);
    let indexes: Resize = |s, n| indexed(s, "sort_key: [id]}", "sort_key: [more#, id]", n);
    let collections: Resize = |s, n| repeating(s, "structures:", "  - {name: more#, entity: User, sort_key: [id]}", n);
    vec![
        row("too-many-collections", "advised_collections", Warning, 0..9, collections, |_, n| n + 2.0),
        row("too-many-indexes", "limits.indexes", Error, 0..9, gsis, |_, n| n + 2.0),
        row("too-many-indexes: GSIs", "max_gsis", Warning, 0..1, |s, _| s, |_, _| 2.0),
        row("too-many-indexes: collection", "advised_indexes", Warning, 0..9, indexes, |_, n| n + 3.0),
    ]
}

fn of_heat() -> Vec<Threshold> {
    let site: Resize = |s, n| {
        reading(s.with("3k/s", "0"), "Reading", &format!("where: [site = :s], limit: 1, rate: {n}, hottest: 100%"))
    };
    let auction: Resize =
        |s, n| reading(s.with("3k/s", "0"), "Auction", &format!("where: [id = :id], rate: {n}, hottest: 100%"));
    let rate: Resize = |s, n| s.with("600/s", format!("{n}"));
    let sales: Resize = |s, n| s.with("800/s", format!("{}", 2 * n));
    let orders: Resize = |s, n| s.with("2k/s", format!("{}", 5 * n));
    vec![
        // A turn is also two round trips, which each find the partition, and the reading of a row.
        row("contention", "latency.guard", Warning, 10..200, sales, |_, n| 1.0 / n - 2.758e-3),
        row("gsi-back-pressure", "limits.partition_writes", Warning, 10..2000, orders, |_, n| 4.0 * n),
        row("hot-partition", "limits.partition_reads", Error, 10..9000, site, SIZE),
        row("hot-partition", "limits.partition_writes", Error, 10..9000, HALF_HOT, SIZE),
        row("hot-partition: item collection", "limits.partition_writes", Warning, 10..900, rate, |_, n| 2.0 * n),
        row("hot-record", "limits.record_reads", Error, 10..9000, auction, SIZE),
        row("hot-record", "limits.record_writes", Error, 10..9000, HALF_HOT, SIZE),
        row("monotonic-key", "limits.rising_key_share", Warning, 10..700, rate, |_, n| n / 1000.0),
        // A quorum is two of six nodes, and a write goes to three.
        row("overloaded-node", "node_reads", Warning, 10..9000, |s, n| user_reads(s, 3 * n), SIZE),
        row("overloaded-node", "node_writes", Warning, 10..3000, TOUCHES, |_, n| 3.0 * n),
        row("overloaded-node", "shard_reads", Warning, 10..9000, |s, n| on_mongo(user_reads(s, n)), SIZE),
        row("overloaded-node", "shard_writes", Warning, 10..1600, |s, n| on_mongo(TOUCHES(s, n)), |_, n| 6.0 * n),
        row("throughput-quota", "table_units", Warning, 10..9000, |s, n| s.with("50k/s", format!("{n}")), SIZE),
    ]
}

fn thresholds() -> Vec<Threshold> {
    [of_patterns(), of_sizes(), of_counts(), of_heat()].into_iter().flatten().collect()
}

fn runner() -> TestRunner {
    TestRunner::new(Config {
        cases: 6,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    })
}

fn fires(sample: &Sample, rule: &str, severity: Severity) -> bool {
    sample.findings(rule).iter().any(|finding| finding.severity == severity)
}

#[test]
fn every_option_of_a_rule_is_tried() {
    let thresholds = thresholds();
    for (info, _) in rules() {
        for option in info.options {
            let is_tried = thresholds.iter().any(|row| row.option == *option && rule(row.rule) == info);
            assert!(is_tried, "{option} of {info:#?}");
        }
    }
}

#[test]
fn a_rule_fires_once_its_option_is_passed_and_not_before() {
    let mut failures = Vec::new();
    for Threshold { rule, option, severity, sizes, resize, figure } in thresholds() {
        // A design's figures have four digits, so a margin is more than their rounding.
        let tried = runner().run(&(sizes, -2.5..-0.6_f64), |(size, exponent)| {
            let sample = resize(Sample::of(rule), size);
            let (figure, margin) = (figure(&sample.design(), size.into()), 10_f64.powf(exponent));
            let fires_at = |limit: f64| {
                let value = match limit {
                    _ if SECONDS.contains(&option) => json!(format!("{limit}s")),
                    _ if limit.fract() == 0.0 => json!(limit as u64),
                    _ => json!(limit),
                };
                fires(&sample.clone().setting(option, value), rule, severity)
            };
            let (mut below, mut above) = (figure * (1.0 - margin), figure * (1.0 + margin));
            if figure.fract() == 0.0 && figure < 1e4 {
                assert!(!fires_at(figure), "at {figure}");
                (below, above) = (below.floor(), above.ceil());
            }
            let is_floor = FLOORS.contains(&option);
            assert_eq!([fires_at(below), fires_at(above)], [!is_floor, is_floor], "at {below} and {above}");
            Ok(())
        });
        failures.extend(tried.err().map(|failure| format!("{option} of {rule}: {failure}")));
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn a_rule_fires_from_the_first_value_past_the_engines_own_limit() {
    let url: Resize = |s, n| s.with("4000", format!("{n}"));
    let edges: [(&str, Severity, u32, Resize); 6] = [
        // The key is `PAGE#` and the text, of which an escape takes three bytes.
        ("key-too-long", Error, 2044, url),
        ("key-too-long", Warning, 682, url),
        ("number-range", Warning, 126, |s, n| s.with("e170", format!("e{n}"))),
        ("record-too-large: A key", Error, 65_536, |s, n| s.with("100KB", format!("{n}"))),
        ("unbounded-growth: TTL", Warning, 3651, |s, n| s.with("15y", format!("{n}d"))),
        ("under-provisioned", Error, 101, |s, n| s.with("50/s, peak: 4", format!("{n}"))),
    ];
    for (rule, severity, first, resize) in edges {
        let is_split = |distance: u32| {
            [first - 1 - distance, first + distance].map(|size| fires(&resize(Sample::of(rule), size), rule, severity))
                == [false, true]
        };
        assert!(is_split(0), "{rule} at {first}");
        let tried = runner().run(&(1..first / 2), |distance| {
            assert!(is_split(distance));
            Ok(())
        });
        assert!(tried.is_ok(), "{rule}: {tried:?}");
    }
}

#[test]
fn an_entry_is_wider_than_costed_from_the_first_byte_of_its_second_unit() {
    let sized = |text: u32| Sample::of("wider-than-costed").with("5KB", text.to_string());
    let entry = |sample: &Sample| sample.design().structures[3].record_bytes.avg as u32;
    let longest = 500 + 1024 - entry(&sized(500));
    let is_reported = |text| {
        let findings = sized(text).findings("wider-than-costed");
        findings.iter().any(|finding| (finding.severity, finding.subject.as_str()) == (Note, "essays"))
    };
    assert_eq!([longest, longest + 1].map(is_reported), [false, true]);
    let tried = runner().run(&(1..longest), |distance| {
        assert_eq!([longest - distance, longest + distance].map(is_reported), [false, true]);
        Ok(())
    });
    assert!(tried.is_ok(), "{tried:?}");
}
