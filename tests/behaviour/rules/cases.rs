//! For each rule, what its example's finding says, and the least change that takes the finding away.

use nosql_model::design::Severity::{self, Error, Note, Warning};

pub(super) struct Case {
    pub(super) rule: &'static str,
    pub(super) severity: Severity,
    /// Part of the message or the fix.
    pub(super) says: &'static str,
    /// Text of the example, and what replaces it.
    pub(super) miss: (&'static str, &'static str),
}

const fn case(rule: &'static str, severity: Severity, says: &'static str, miss: (&'static str, &'static str)) -> Case {
    Case { rule, severity, says, miss }
}

pub(super) const CASES: &[Case] = &[
    case("atomicity", Error, "151 rows", ("count: 150}", "count: 99}")),
    case("blocking-sort", Warning, "sorts 5k records", ("sort_key: [id]", "sort_key: [total desc, id]")),
    case("collection-too-large", Error, "may hold 10 GB", ("kind: lsi, ", "")),
    case("consistency", Error, "by_city would serve it", ("strong", "eventual")),
    case(
        "contention",
        Warning,
        "400 writes a second take turns on its busiest partition, which bears about 180",
        ("increment: [stock], require: [stock > 0]", "set: [stock], blind: true"),
    ),
    case("cross-slot", Note, "apart from the User", ("nodes: 3", "nodes: 1")),
    case("dangling-index", Warning, "keeps them for ever", ("retention: {field: closed_at, keep: 1d}", "growth: 0")),
    case("empty-buckets", Error, "more buckets of event than have rows", ("window: 50y", "window: 1d")),
    case("falls-behind", Error, "under way at once", ("rate: 1/s", "rate: 1/day")),
    case(
        "gsi-back-pressure",
        Warning,
        "160% of the writes that it bears, which throttles place",
        ("[state]", "[state, shard(2)]"),
    ),
    case("hot-partition", Error, "`shard(3)`", ("[site]", "[site, shard(3)]")),
    case(
        "hot-partition: item collection",
        Warning,
        "120% of a partition",
        ("partition_prefix: ROOM, sort_prefix: MESSAGE", "partition_prefix: POSTS, sort_prefix: MESSAGE"),
    ),
    case("hot-record", Error, "Gather every 3 writes", ("50%", "33%")),
    case("key-collision", Error, "End the sort key with id", ("[at], stores: [id]", "[at, id]")),
    case("key-too-long", Error, "the limit is 2048", ("4000", "600")),
    case("large-array", Warning, "50000 elements", ("50k", "10k")),
    case("latency-budget", Error, "its budget is 6ms", ("sort_key: [id]}", "sort_key: [id], stores: [total]}")),
    case("low-cardinality-key", Warning, "in 4 of the 20 partitions", ("[region]", "[region, shard(5)]")),
    case("missing-home", Warning, "the home of Shop", ("-- and no shops", "CREATE TABLE shops (id uuid PRIMARY KEY);")),
    case("monotonic-key", Warning, "600/s at peak, which is 60%", ("[day(at)]", "[day(at), shard(2)]")),
    case("n-plus-one", Warning, "sends 50 requests", ("limit: 50", "limit: 10")),
    case("number-range", Warning, "`Position.games` reaches", ("e170", "e125")),
    case("out-of-disk", Warning, "Run 11 nodes", ("100M", "75M")),
    case("out-of-memory", Error, "and a node has 8 GB", ("8GB}", "8GB, nodes: 6}")),
    case("overloaded-node", Warning, "writes 30k/s, and bears 20k/s. Run 13 nodes", ("peak: 6", "peak: 3.9")),
    case("partition-too-large", Warning, "1M rows, which it reaches in 29 days", ("[site]", "[site, week(at)]")),
    case("pin", Error, "a structure holds a copy", (", stores: [author.name]", "")),
    case("read-amplification", Warning, "examines 5k records to return 1", ("distinct: 2k", "distinct: 100k")),
    case("record-too-large", Error, "its largest record is 2 MB", ("2MB", "200KB")),
    case("record-too-large: index keys", Error, "with its keys and index keys", ("409400", "204000")),
    case("record-too-large: A key", Error, "can reach 100000 bytes", ("100KB", "65KB")),
    case("redundant-index", Warning, "its key begins that of long", ("[city, id, team]", "[team, city, id]")),
    case("scan", Warning, "1M records a call", ("city = :city", "id = :id")),
    case("scan: binding", Warning, "scans 1B documents", ("key_index: false", "key_index: true")),
    case("scatter", Warning, "every node of 6", ("index_of: user, ", "")),
    case("schema-mismatch", Warning, "expire after 1h", ("3600", "86400")),
    case("shared-scan", Warning, "all 2 item types", ("from: Room, rate", "from: Room, where: [id = :id], rate")),
    case("shrinking-count", Warning, "2M records today and 3.6k at the horizon", ("keep: 1h", "keep: 3d")),
    case("stale-copy", Note, "up to 5s late", ("streamed: [User.name]", "")),
    case("throughput-quota", Warning, "needs 50k write units", ("50k/s", "40k/s")),
    case("tombstones", Warning, "5k tombstones among the 1k rows", ("5k/day", "1k/day")),
    case("too-many-collections", Warning, "has 2 collections", ("advised_collections: 1", "advised_collections: 2")),
    case("too-many-indexes", Error, "it has 2 indexes", ("max_gsis: 1", "max_gsis: 2")),
    case("too-many-indexes: GSIs", Warning, "has 2 GSIs", ("max_gsis: 1", "max_gsis: 2")),
    case("too-many-indexes: collection", Warning, "it has 3 indexes", ("advised_indexes: 2", "advised_indexes: 3")),
    case("unbounded-growth", Warning, "Post.likes, which nothing bounds", ("items: 40", "items: 40, max_items: 400")),
    case("unbounded-growth: TTL", Warning, "live for 15y", ("15y", "10y")),
    case("under-provisioned", Error, "Provision 286 write units", ("write: 100", "write: 200")),
    case("uniqueness: shard", Error, "another shard", ("id: int", "id: {type: int, generated: true}")),
    case(
        "uniqueness",
        Error,
        "the same email",
        ("[id]}", "[id]}\n  - {name: emails, entity: User, partition_key: [email], unique: true, stores: [id]}"),
    ),
    case("unmatched-name", Warning, "it is left out", ("audit (ticket int", "users_again (id uuid")),
    case("unsafe-write", Error, "the counters in `by_shop`", ("rate: 200/s", "approximate: true, rate: 200/s")),
    case("unserved", Error, "neighbours has a step", ("city = :city", "id = :id")),
    case(
        "unused-structure",
        Warning,
        "nothing reads its",
        ("reads: {}", "reads: {near: {from: User, where: [city = :city], rate: 1/s}}"),
    ),
    case("wider-than-costed", Note, "the projection of GSI1", (", stores: [text]", "")),
    case("write-amplification", Warning, "changes 5k rows", (", stores: [author.name]", "")),
    case("schema-fault", Error, "sorts 9 after 10", ("version text", "version int")),
    case("wide-projection", Warning, "need only the keys", ("ALL", "KEYS_ONLY")),
];
