//! Reads, and the reads nested in them.

use std::collections::BTreeSet;

use super::pattern::{Clause, Parameters, traffic};
use super::report::{Entry, Report};
use super::section::Section;
use super::tokens::Tokens;
use crate::model::diagnostic::DiagnosticKind::{Conflict, Duplicate, InvalidValue, LimitExceeded, TypeMismatch};
use crate::model::{
    Aggregate, Consistency, EntityId, Function, Include, LIMIT, Model, Order, Path, Query, Read, SortBy, Term,
};
use crate::parse::mistake::{Mistake, suggest};
use crate::parse::{limits, schema};

const CONSISTENCIES: [(&str, Consistency); 2] = [("strong", Consistency::Strong), ("eventual", Consistency::Eventual)];

/// `selected` counts the paths that the model's reads have selected so far.
pub(super) fn read(report: &Report<'_>, model: &Model, entry: Entry<'_>, selected: &mut usize) -> Option<Read> {
    let mut section = Section::open(report, entry.key, entry.value, "a read", schema::Read::KEYS)?;
    let consistency = section.get("consistency").and_then(|node| report.keyword(node, "a consistency", &CONSISTENCIES));
    if consistency == Some(Consistency::Strong) {
        section.forbid(&["staleness"], "can't go with `consistency: strong`", "remove it: a strong read never lags");
    }
    if !section.has("aggregate") && !section.has("include") {
        section.forbid(&["approximate"], "is only for a read of aggregates", "remove it");
    }
    let paged = section.flag("paged");
    if paged && !section.has("limit") {
        section.forbid(&["paged"], "needs a `limit`", "add the size of a page, as in `limit: 20`");
    }
    if !section.has("limit") {
        section.forbid(&["max_limit"], "needs a `limit`", "add the usual number, as in `limit: 20`");
    }
    let max_limit = section.get("max_limit").and_then(|node| report.number(node, 1.0..=limits::LIMIT, true));
    let entity = section.require("from", "Order").and_then(|node| report.parse(node, |name| model.parse_entity(name)));
    let mut reader = Reader { model, parameters: Parameters::default(), selected };
    let query = entity.map(|entity| reader.query(&mut section, entity, Depth::default()));
    let limit = query.as_ref().and_then(|query| query.limit).map(|limit| crate::model::Count::new(limit as f64));
    section.check_order(("limit", limit), ("max_limit", max_limit));
    if reader.parameters.has(LIMIT) {
        section.forbid(&["max_limit"], "takes `:limit`, which a condition has too", "rename the condition's parameter");
    }
    query.iter().flat_map(Query::nested).for_each(|query| check_outlasting(model, &section, query));
    Some(Read {
        name: entry.name.to_owned(),
        about: section.about(),
        paged,
        max_limit: max_limit.map(|most| most.get() as usize),
        approximate: section.flag("approximate"),
        traffic: traffic(&section),
        window: section.quantity("window"),
        list_size: section.get("list_size").and_then(|node| report.number(node, 1.0..=limits::LIMIT, false)),
        matches: section.quantity("matches"),
        consistency: consistency.unwrap_or(Consistency::Eventual),
        staleness: section.quantity("staleness"),
        // Last, so that a wrong `from` hides no other mistake.
        query: query?,
    })
}

/// What has expired is only in the totals, so they have to answer alone.
fn check_outlasting(model: &Model, section: &Section<'_>, query: &Query) {
    let Some(retention) = model.outlasts(query).and(model[query.entity].retention) else { return };
    let timed = Path::own(retention.field);
    let terms = || query.tests().map(|condition| &condition.term).chain(&query.group_by);
    let summed = query.aggregates.iter().filter_map(|aggregate| aggregate.function.path());
    let foreign =
        terms().map(|term| &term.path).chain(summed).find(|path| !model.is_self_contained(query.entity, path));
    let (problem, suggestion) = match foreign {
        Some(path) => {
            (format!("depend on `{}`, which is a relative's", model.spell(path)), "use the record's own fields")
        }
        None if terms().any(|term| term.path == timed && term.truncate.is_none()) => (
            format!("tell one `{}` from another within a period", model.spell(&timed)),
            "test its period, as in `day(at) >= :day`",
        ),
        None if retention.keep.millis() == 0 && !query.distinct && !section.flag("approximate") => (
            "tell a call that is sent again, as no record is stored".to_owned(),
            "add `approximate: true`, or `keep` records for a while",
        ),
        None => return,
    };
    section.report.say(
        section.head,
        Conflict,
        format!("totals that outlast their records can't {problem}"),
        suggestion,
    );
}

/// How far a nested read is from its outermost one.
#[derive(Clone, Copy, Default)]
struct Depth {
    includes: usize,
    hops: usize,
}

struct Reader<'a> {
    model: &'a Model,
    parameters: Parameters,
    selected: &'a mut usize,
}

impl Reader<'_> {
    fn query(&mut self, section: &mut Section<'_>, entity: EntityId, depth: Depth) -> Query {
        let mut query = Query::of(entity);
        (query.conditions, query.disjunctions) = self.parameters.conditions(self.model, section, Clause::Where, entity);
        let limit = section.get("limit").and_then(|node| section.report.number(node, 1.0..=limits::LIMIT, true));
        query.limit = limit.map(|limit| limit.get() as usize);
        let mut complete = true;
        if section.flag("distinct") {
            section.forbid(&["aggregate", "group_by", "include"], "can't go with `distinct`", "remove one of the two");
            complete = self.distinct(section, &mut query);
        } else if section.has("aggregate") {
            let suggestion = "name what to keep in `group_by`, or write a second read";
            section.forbid(&["select", "include"], "can't go with `aggregate`", suggestion);
            complete = self.aggregates(section, &mut query);
        } else {
            complete &= !section.has("group_by");
            section.forbid(&["group_by"], "needs `aggregate`", "add one, as in `aggregate: {total: count(*)}`");
            query.select = self.select(section, entity);
            query.includes = self.includes(section, entity, depth);
        }
        // An order may name the very group or aggregate that was just reported.
        for item in section.items("order_by", limits::CLAUSES).iter().filter(|_| complete) {
            let order = section.report.parse(item, |text| self.order(&query, text));
            query.order.extend(order);
        }
        query
    }

    fn select(&mut self, section: &Section<'_>, entity: EntityId) -> Vec<Path> {
        let report = section.report;
        let mut seen = BTreeSet::new();
        let mut select = Vec::new();
        let mut add = |text: &str| {
            if *self.selected > limits::SELECTED {
                let message = format!("the model's reads select more than {} values", limits::SELECTED);
                return Err(Mistake::new(LimitExceeded, message, "select fields by name, or split the model"));
            }
            let paths = self.model.parse_selection(entity, text)?;
            *self.selected += paths.len();
            select.extend(paths.into_iter().filter(|path| seen.insert(path.clone())));
            Ok(())
        };
        match section.get("select") {
            None => _ = report.ok(section.head, add("*")),
            Some(node) if node.items().is_empty() && !section.has("include") => {
                report.say(node, InvalidValue, "this selects nothing", "name a field, or leave `select` out for all");
            }
            Some(node) => node.items().iter().for_each(|item| _ = report.parse(item, &mut add)),
        }
        select
    }

    fn includes(&mut self, section: &Section<'_>, entity: EntityId, depth: Depth) -> Vec<Include> {
        let (report, model) = (section.report, self.model);
        let node = section.get("include").filter(|node| report.within(node, node.entries().len(), limits::CLAUSES));
        let mut includes: Vec<Include> = Vec::new();
        for entry in node.and_then(|node| report.entries(node)).unwrap_or_default() {
            let route = report.parse(entry.key, |text| {
                let route = model.parse_route(entity, text)?;
                if route.iter().position(|hop| model.is_many(*hop)).is_some_and(|at| at + 1 < route.len()) {
                    let message = format!("`{text}` goes on past a to-many relationship");
                    Err(Mistake::new(TypeMismatch, message, "include that one, and `select` or `include` within it"))
                } else if !route.iter().any(|hop| model.is_many(*hop)) {
                    let suggestion = format!("use `select: [{text}.*]`");
                    Err(Mistake::new(TypeMismatch, format!("`{text}` leads to one record, not many"), suggestion))
                } else if depth.includes == limits::INCLUDE_DEPTH || depth.hops + route.len() > limits::HOPS {
                    let (includes, hops) = (limits::INCLUDE_DEPTH, limits::HOPS);
                    let message = format!("includes go more than {includes} levels or {hops} relationships deep");
                    Err(Mistake::new(LimitExceeded, message, "read the deeper records separately"))
                } else if includes.iter().any(|include| include.route == route) {
                    Err(Mistake::new(Duplicate, format!("`{text}` is included twice"), "remove one of the two"))
                } else {
                    Ok(route)
                }
            });
            let nested = Section::open(report, entry.key, entry.value, "an include", schema::Include::KEYS);
            if let (Some(route), Some(mut nested)) = (route, nested) {
                let depth = Depth { includes: depth.includes + 1, hops: depth.hops + route.len() };
                includes.push(Include { query: self.query(&mut nested, model.end(entity, &route), depth), route });
            }
        }
        includes.sort_by(|a, b| a.route.cmp(&b.route));
        includes
    }

    /// Fills in the groups and aggregates, and says whether all were sound.
    fn aggregates(&self, section: &Section<'_>, query: &mut Query) -> bool {
        let (report, model) = (section.report, self.model);
        let mut complete = true;
        for item in section.items("group_by", limits::CLAUSES) {
            match report.parse(item, |text| self.comparable(model.parse_term(query.entity, text)?)) {
                Some(term) if query.group_by.contains(&term) => {}
                Some(term) => query.group_by.push(term),
                None => complete = false,
            }
        }
        let Some(node) = section.get("aggregate") else { return false };
        let Some(entries) = report.declarations(node, limits::CLAUSES) else { return false };
        if entries.is_empty() {
            report.say(node, InvalidValue, "this aggregates nothing", "name a result, as in `{total: count(*)}`");
        }
        for Entry { name, key, value } in &entries {
            if query.group_by.iter().any(|term| model.spell_term(term) == *name) {
                report.say(
                    key,
                    Duplicate,
                    format!("`{name}` is also in `group_by`"),
                    "give the aggregate another name",
                );
            }
            let function = report.parse(value, |text| model.parse_function(query.entity, text));
            query.aggregates.extend(function.map(|function| Aggregate { name: (*name).to_owned(), function }));
        }
        complete && !entries.is_empty() && query.aggregates.len() == entries.len()
    }

    /// Makes a group of each different row of `select`, and says whether all of that was sound.
    fn distinct(&self, section: &Section<'_>, query: &mut Query) -> bool {
        let (model, entity) = (self.model, query.entity);
        let terms = |text: &str| -> Result<Vec<Term>, Mistake> {
            let terms = match text.contains('(') {
                true => vec![model.parse_term(entity, text)?],
                false => model.parse_selection(entity, text)?.into_iter().map(Term::from).collect(),
            };
            terms.into_iter().map(|term| self.comparable(term)).collect()
        };
        let items = section.require("select", "[city]").map(|_| section.items("select", limits::CLAUSES));
        let selected = Vec::from_iter(items.unwrap_or_default().iter().map(|item| section.report.parse(item, terms)));
        if let Some(node) = section.get("select").filter(|node| node.items().is_empty()) {
            section.report.say(node, InvalidValue, "this selects nothing", "name a field");
        }
        let mut seen = BTreeSet::new();
        query.group_by.extend(selected.iter().flatten().flatten().filter(|term| seen.insert(*term)).cloned());
        query.aggregates.push(Aggregate { name: String::new(), function: Function::Count });
        query.distinct = true;
        !selected.is_empty() && selected.iter().all(Option::is_some)
    }

    fn comparable(&self, Term { path, truncate }: Term) -> Result<Term, Mistake> {
        self.model.check_to_one(&path.hops)?;
        self.model.check_ordered(&path)?;
        Ok(Term { path: self.model.compared(path), truncate })
    }

    fn order(&self, query: &Query, text: &str) -> Result<Order, Mistake> {
        let order = Tokens::all(text, |tokens| {
            Ok(Order { by: self.sort_by(query, tokens)?, descending: tokens.direction()? })
        })?;
        if query.order.iter().any(|earlier| earlier.by == order.by) {
            return Err(Mistake::new(Duplicate, "the order already has this term", "remove one of the two"));
        }
        Ok(order)
    }

    fn sort_by(&self, query: &Query, tokens: &mut Tokens<'_>) -> Result<SortBy, Mistake> {
        let model = self.model;
        if query.aggregates.is_empty() {
            let term = self.comparable(model.read_term(query.entity, tokens)?)?;
            if term.truncate.is_some() {
                let suggestion = format!("order by `{}` itself", model.spell(&term.path));
                return Err(Mistake::new(Conflict, "only groups can be ordered by a period", suggestion));
            }
            return Ok(SortBy::Term(term));
        }
        let mut ahead = tokens.clone();
        let name = ahead.name().filter(|_| !ahead.rest().starts_with(['.', '(']));
        if let Some(at) = query.aggregates.iter().position(|aggregate| Some(aggregate.name.as_str()) == name) {
            *tokens = ahead;
            return Ok(SortBy::Aggregate(at));
        }
        let written = tokens.rest().split_whitespace().next().unwrap_or_default();
        let term = model.read_term(query.entity, tokens).and_then(|term| self.comparable(term));
        let term = term.ok().filter(|term| query.group_by.contains(term));
        term.map(SortBy::Term).ok_or_else(|| {
            let groups: Vec<_> = query.group_by.iter().map(|term| model.spell_term(term)).collect();
            let known = groups.iter().chain(query.shown_aggregates().iter().map(|aggregate| &aggregate.name));
            let place = if query.distinct {
                "not in `select`, as `distinct` needs"
            } else {
                "neither in `group_by` nor an aggregate's name"
            };
            let message = format!("`{written}` is {place}");
            Mistake::new(Conflict, message, suggest(written, known.map(String::as_str))).at(0..written.len())
        })
    }
}
