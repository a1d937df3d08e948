//! What an option that is being tried does to the chosen layout, in requests, time, bytes and money.

use super::state::{Entry, State};
use crate::estimate::Work;
use crate::model::{ByteSize, Count, Dollars, Duration, Model, Rate, Traffic};
use crate::planner::Planner;
use crate::storage::pricing::{BILLED_GIGABYTE, Pricing, SECONDS_PER_MONTH};

/// A figure that differs by less than this share isn't worth a mention.
const NOTABLE: f64 = 0.05;
/// Nor is a difference in storage below this.
const NOTABLE_BYTES: f64 = 1e6;
/// How many harms are named.
const HARMS: usize = 2;

/// One difference, with what it adds to the cost.
struct Difference {
    cost: f64,
    clause: String,
}

fn pattern(model: &Model, at: usize) -> Option<(&str, &Traffic)> {
    let write = || model.writes().get(at - model.reads().len()).map(|write| (&*write.name, &write.traffic));
    model.reads().get(at).map(|read| (&*read.name, &read.traffic)).or_else(write)
}

/// A count as people write it: whole, unless it is small.
pub(super) fn counted(amount: f64, noun: &str) -> String {
    let amount = if amount < 10.0 { (amount * 10.0).round() / 10.0 } else { amount.round() };
    format!("{} {noun}{}", Count::new(amount), if amount == 1.0 { "" } else { "s" })
}

/// The most telling way in which a call does `other` work than `chosen`, and in the direction of `is_worse`.
fn of_call(planner: &Planner<'_>, [chosen, other]: &[Work; 2], rate: Rate, is_worse: bool) -> Option<String> {
    let profile = planner.engine.profile();
    let units = |work: &Work| if profile.capabilities.bills_units { work.read_units + work.write_units } else { 0.0 };
    let differs = |a: f64, b: f64, least: f64| (b > a) == is_worse && (b - a).abs() >= least.max(NOTABLE * a.max(b));
    let figures = [
        ("take", "request", chosen.requests, other.requests),
        ("wait for", "round trip", chosen.round_trips, other.round_trips),
        ("write", "row", chosen.records_written, other.records_written),
        ("examine", "row", chosen.records_read, other.records_read),
        ("take", "unit", units(chosen), units(other)),
        ("step over", "tombstone", chosen.tombstones, other.tombstones),
        ("ask", "node", chosen.scattered + 1.0, other.scattered + 1.0),
        ("take", "transaction", chosen.transactions, other.transactions),
        ("take", "guarded write", chosen.guards, other.guards),
    ];
    let counts = figures.into_iter().find(|(.., a, b)| differs(*a, *b, 0.1));
    let counts = counts.map(|(verb, noun, a, b)| {
        format!("{verb} {}, not {}", counted(b, noun), counted(a, "").trim_end_matches(['s', ' ']))
    });
    let sizes = [("read", chosen.bytes_read, other.bytes_read), ("write", chosen.bytes_written, other.bytes_written)];
    let sizes = sizes.into_iter().find(|(_, a, b)| differs(*a, *b, 1.0));
    let spell = |bytes: f64| ByteSize::from_bytes(bytes.round());
    let clause = counts.or(sizes.map(|(verb, a, b)| format!("{verb} {}, not {}", spell(b), spell(a))))?;
    let [a, b] = [chosen, other].map(|work| work.seconds(&profile.latency));
    let [time, against] = [b, a].map(|seconds| Duration::from_seconds((seconds * 1e4).round() / 1e4));
    let times = if differs(a, b, 1e-4) { format!(" ({time} against {against})") } else { String::new() };
    Some(format!("{clause}{times}, at {rate}"))
}

impl State<'_> {
    /// The gravest harms of what the journal holds, and its greatest gain, as a clause in the conditional.
    pub(super) fn contrast(&self) -> Option<String> {
        let (planner, mut all, mut differences) = (self.assembler.planner, Work::default(), Vec::new());
        for entry in self.replaced(0) {
            match entry {
                Entry::Outcome(at, old) => {
                    let (new, Some((name, traffic))) = (&self.outcomes.all[*at], pattern(planner.model, *at)) else {
                        continue;
                    };
                    let (cost, rate, works) =
                        (new.cost - old.cost, traffic.rate.get(), [old, new].map(|it| it.work(planner)));
                    all.add(&works[0], -rate);
                    all.add(&works[1], rate);
                    let clause = of_call(planner, &works, traffic.rate, cost > 0.0).filter(|_| cost != 0.0);
                    let clause = clause.map(|clause| format!("`{name}` would {clause}"));
                    differences.extend(clause.map(|clause| Difference { cost, clause }));
                }
                Entry::Assembly(group, old) => {
                    let new = &self.assemblies[*group];
                    old.without(new).for_each(|held| all.add(&held.keeping(), -1.0));
                    new.without(old).for_each(|held| all.add(&held.keeping(), 1.0));
                }
                _ => {}
            }
        }
        differences.extend(of_keeping(planner, &all));
        differences.sort_by(|a, b| b.cost.total_cmp(&a.cost));
        let harms =
            Vec::from_iter(differences.iter().filter(|it| it.cost > 0.0).take(HARMS).map(|it| it.clause.as_str()));
        let gain = differences
            .last()
            .filter(|it| it.cost < 0.0)
            .map_or(String::new(), |it| format!(". In return, {}", it.clause));
        (!harms.is_empty())
            .then(|| format!("{}{gain}{}", harms.join(", and "), of_money(planner, &all).unwrap_or_default()))
    }
}

fn of_keeping(planner: &Planner<'_>, all: &Work) -> impl Iterator<Item = Difference> {
    let Work { bytes_stored, structures, kept_by_application, .. } = *all;
    let more = |amount: f64| if amount > 0.0 { "more" } else { "less" };
    let stored = (bytes_stored.abs() >= NOTABLE_BYTES).then(|| Difference {
        cost: planner.price(&Work { bytes_stored: bytes_stored.abs(), ..Work::default() }).copysign(bytes_stored),
        clause: format!("it would store {} {}", ByteSize::from_bytes(bytes_stored.abs()), more(bytes_stored)),
    });
    let kept = |amount: f64, work: Work, clause: fn(String) -> String| {
        let number = counted(amount.abs(), if amount > 0.0 { "more structure" } else { "fewer structure" });
        (amount != 0.0).then(|| Difference { cost: planner.price(&work).copysign(amount), clause: clause(number) })
    };
    let by_hand = Work { kept_by_application: kept_by_application.abs(), structures: 1.0, ..Work::default() };
    let by_hand = kept(kept_by_application, by_hand, |number| format!("the application would keep {number} current"));
    let any = || {
        kept(structures, Work { structures: structures.abs(), ..Work::default() }, |number| {
            format!("it would have {number}")
        })
    };
    stored.into_iter().chain(by_hand.or_else(any))
}

/// What it does to a bill by use, if that comes to a dollar a month.
fn of_money(planner: &Planner<'_>, all: &Work) -> Option<String> {
    let Some(Pricing::Units { million_reads, million_writes, gigabyte_month }) = planner.engine.profile().pricing
    else {
        return None;
    };
    let requests = (all.read_units * million_reads + all.write_units * million_writes) / 1e6 * SECONDS_PER_MONTH;
    let usd = requests + all.bytes_stored / BILLED_GIGABYTE * gigabyte_month;
    (usd.abs() >= 1.0).then(|| {
        format!(
            ". In all it would cost {} a month {}",
            Dollars::new(usd.abs()),
            if usd > 0.0 { "more" } else { "less" }
        )
    })
}
