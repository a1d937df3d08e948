//! Choosing which collections are sharded, and by what.

use std::collections::BTreeMap;

use nosql_model_core::backend::Usage;
use nosql_model_core::design::{Alternative, Decision};
use nosql_model_core::model::{ByteSize, Count, Share};
use nosql_model_core::structure::{Schema, Shape, Source, StructureId};
use nosql_model_core::value::Type;

use super::{CHECKS_KEY, checked_inserts, obstacle, spread};
use crate::binding::fields::ID;
use crate::{Options, ShardKey, size};

// Our own guidelines.

/// Hashing evens out once each shard has this many values, none of them a large part of it.
const VALUES_PER_SHARD: f64 = 100.0;
const LARGEST_PART_OF_SHARD: f64 = 0.25;
/// The share of one shard's reads or writes that all unsharded collections together may take, as they lie on one.
const UNSHARDED_LOAD: f64 = 0.1;
/// A key outside `_id` must send this many requests to one shard for each that it sends to all.
const OUTSIDE_ID_GAIN: f64 = 2.0;

const EVENLY: &str = "a hash of `_id` never changes, spreads even a rising key evenly, and sends a get to one shard";

/// A collection's shard key, if it gets one, with the reasons.
pub(crate) type Choice = (Option<ShardKey>, Decision);

/// The choice for each collection; none on a single shard.
pub(crate) fn choose(options: &Options, schema: &Schema, usage: &[Usage]) -> BTreeMap<StructureId, Choice> {
    let bases = schema.structures().filter(|(_, structure)| options.shards > 1 && structure.base.is_none());
    let mut collections: Vec<_> = bases.map(|(id, _)| Collection { options, schema, usage, id }).collect();
    collections.sort_by(|a, b| a.load().total_cmp(&b.load()));
    let mut spare = UNSHARDED_LOAD;
    let choice = |collection: Collection<'_>| {
        let (bytes, load) = (collection.bytes(), collection.load());
        if bytes >= options.unsharded_bytes.bytes() || load > spare {
            return (collection.id, collection.sharded());
        }
        spare -= load;
        let because = format!(
            "its {} are under `unsharded_bytes`, and at peak it takes {} of a shard; on one shard, no read of it scatters",
            ByteSize::from_bytes(bytes.round()),
            if load < 0.001 { "under 0.1%".to_owned() } else { Share::new(load).to_string() },
        );
        (collection.id, (None, Decision::new(&schema[collection.id].name, "not sharded", because)))
    };
    collections.into_iter().map(choice).collect()
}

/// What a column makes of a shard key that it leads: the key and why, unless it is of no use; and why not its hash.
type Verdict = (Option<(ShardKey, String)>, Option<String>);

struct Collection<'a> {
    options: &'a Options,
    schema: &'a Schema,
    usage: &'a [Usage],
    id: StructureId,
}

impl Collection<'_> {
    fn shape(&self) -> &Shape {
        &self.schema[self.id].shape
    }

    fn of(&self, member: StructureId, figure: impl Fn(&Usage) -> f64) -> f64 {
        self.usage.get(member.index()).map_or(0.0, figure)
    }

    fn bytes(&self) -> f64 {
        self.of(self.id, |usage| {
            usage.rows * size::of_document(self.schema.model(), self.shape(), &usage.average).record
        })
    }

    /// Its peak, where 1 is what a shard bears.
    fn load(&self) -> f64 {
        let family = self.schema.indexes(self.id).map(|(index, _)| index).chain([self.id]);
        let reads: f64 = family.map(|member| self.of(member, |usage| usage.peak_read_units)).sum();
        let writes = self.of(self.id, |usage| usage.peak_write_units);
        (reads / self.options.shard_reads.get()).max(writes / self.options.shard_writes.get())
    }

    fn indexes_led_by(&self, at: usize) -> impl Iterator<Item = StructureId> {
        let source = self.shape().columns.get(at).map(|column| &column.source);
        let led = self
            .schema
            .indexes(self.id)
            .filter(move |(_, index)| index.shape.columns.first().map(|it| &it.source) == source);
        led.map(|(index, _)| index)
    }

    /// The reads a second, at peak, of the indexes that start with a column.
    fn reads_by(&self, at: usize) -> f64 {
        self.indexes_led_by(at).map(|index| self.of(index, |usage| usage.peak_read_units)).sum()
    }

    /// The requests a second, at peak, that give `_id` or its first part, and no other column.
    fn requests_by_id(&self) -> f64 {
        let direct = self.of(self.id, |usage| {
            let changes = usage.updates_per_s + usage.deletes_per_s;
            let share = if changes > 0.0 { changes / (changes + usage.inserts_per_s) } else { 0.0 };
            usage.peak_read_units + usage.peak_write_units * share
        });
        direct + self.reads_by(0)
    }

    fn sharded(&self) -> Choice {
        let shape = self.shape();
        let mut rejected = Vec::new();
        let mut consider = |at: usize, (found, broke): Verdict| {
            rejected.extend(broke.map(|broke| {
                let mut alternative = Alternative::default();
                alternative.choice = format!("shard by hashed {}", shape.columns[at].name);
                alternative.broke = Some(broke);
                alternative
            }));
            found
        };
        let by_id = self.requests_by_id();
        let mut outside: Vec<usize> = (shape.key_len()..shape.columns.len()).collect();
        outside.retain(|at| self.reads_by(*at) > OUTSIDE_ID_GAIN * by_id);
        outside.sort_by(|a, b| self.reads_by(*b).total_cmp(&self.reads_by(*a)));
        let found = outside.into_iter().find_map(|at| consider(at, self.outside_id(at, by_id)));

        let is_ranged = self.usage.get(self.id.index()).is_some_and(|usage| usage.ranged);
        let is_read_by_lead = shape.key_len() > 1 && (is_ranged || self.indexes_led_by(0).next().is_some());
        let found = found.or_else(|| is_read_by_lead.then(|| consider(0, self.led_by(0))).flatten());
        let (key, because) = found.unwrap_or((ShardKey::HashedId, EVENLY.to_owned()));
        let mut decision = Decision::new(&self.schema[self.id].name, format!("shard by {}", spell(&key)), because);
        decision.rejected = rejected;
        (Some(key), decision)
    }

    fn outside_id(&self, at: usize, by_id: f64) -> Verdict {
        let name = &self.shape().columns[at].name;
        let checks_key = || checked_inserts(self.schema, self.id).next().map(|_| CHECKS_KEY);
        if let Some(why) = obstacle(self.schema, self.id, at).or_else(checks_key) {
            return (None, Some(format!("`{name}` is outside `_id`, which would not stay unique: {why}")));
        }
        let (found, broke) = self.led_by(at);
        let (reads, by_id) = (Count::new(self.reads_by(at).round()), Count::new(by_id.round()));
        let trade = format!("at peak {reads} reads a second give it, and {by_id} requests by `_id` ask every shard");
        let is_varied =
            spread(self.schema, self.usage, self.id, at).0 >= VALUES_PER_SHARD * f64::from(self.options.shards);
        (found.filter(|_| is_varied).map(|(key, because)| (key, format!("{because}; {trade}"))), broke)
    }

    fn led_by(&self, at: usize) -> Verdict {
        let (shape, shards) = (self.shape(), f64::from(self.options.shards));
        let spread = |at: usize| spread(self.schema, self.usage, self.id, at);
        // The server hashes a fraction as its whole part.
        let is_hashable = |at: &usize| !shape.columns[*at].ty.is_number() || shape.columns[*at].ty == Type::Int;
        let (column, (values, share)) = (&shape.columns[at], spread(at));
        let (name, largest) = (&column.name, self.bytes() * share);
        let (count, bytes) = (Count::new(values.round()), ByteSize::from_bytes(largest.round()));
        if matches!(&column.source, Source::Term(term) if self.schema.model()[term.path.field].monotonic && column.ty.is_time())
        {
            return (None, Some(format!("`{name}` rises with time, so its newest value would take every insert")));
        }
        let broke = if values < VALUES_PER_SHARD * shards {
            format!("`{name}` has only {count} values for {shards} shards")
        } else if share * shards > LARGEST_PART_OF_SHARD {
            format!("one value of `{name}` holds {:.0}% of the documents", share * 100.0)
        } else if largest > self.options.range_bytes.bytes() {
            format!("one value of `{name}` holds {bytes}, in a range that can't be split")
        } else if !is_hashable(&at) {
            format!("the server hashes `{name}` without its fraction")
        } else {
            let because = format!(
                "a read that gives `{name}` asks one shard; it never changes, has {count} values, and the largest holds {bytes}"
            );
            return (Some((ShardKey::Hashed { column: name.clone() }, because)), None);
        };
        let others = (0..shape.key_len()).filter(|other| *other != at).filter(is_hashable);
        let varied = others.max_by(|a, b| spread(*a).0.total_cmp(&spread(*b).0));
        let compound = varied.filter(|other| values * spread(*other).0 >= VALUES_PER_SHARD * shards).map(|other| {
            let hashed = shape.columns[other].name.clone();
            let because = format!(
                "a read that gives `{name}` asks only the shards that hold its value, and a hash of `{hashed}` lets the balancer split a large value over several"
            );
            (ShardKey::Compound { ranged: name.clone(), hashed }, because)
        });
        (compound, Some(broke))
    }
}

fn spell(key: &ShardKey) -> String {
    match key {
        ShardKey::HashedId => format!("hashed {ID}"),
        ShardKey::Hashed { column } => format!("hashed {column}"),
        ShardKey::Compound { ranged, hashed } => format!("{ranged}, then hashed {hashed}"),
    }
}
