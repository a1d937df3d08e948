//! Visiting each id that a declaration mentions. What was sorted by id is sorted again afterwards.

use std::fmt::{Debug, Write as _};
use std::mem::take;

use crate::model::{
    Action, Change, Condition, Derivation, Disjunction, Entity, EntityId, Field, FieldId, Function, Hop, KeyPart,
    Model, Operand, Path, Pin, Query, Relationship, RelationshipId, SortBy, Term, Test, Write,
};
use crate::storage::structure::{Content, Definition, Part, Total};

pub(super) enum Id<'a> {
    Entity(&'a mut EntityId),
    Field(&'a mut FieldId),
    Relationship(&'a mut RelationshipId),
}

pub(super) struct Walk<F> {
    /// The part that the id in hand plays, without any name.
    role: String,
    visit: F,
}

/// What a test asks, but for the names of its parameters.
fn unnamed(test: &Test) -> impl Debug {
    let literal = |operand: &Operand| if let Operand::Literal(value) = operand { Some(value.clone()) } else { None };
    let comparisons = Vec::from_iter(test.comparisons().into_iter().map(|(comparison, _)| comparison));
    (std::mem::discriminant(test), comparisons, Vec::from_iter(test.operands().map(literal)))
}

impl<F: FnMut(&str, Id<'_>)> Walk<F> {
    pub(super) fn new(visit: F) -> Self {
        Self { role: String::new(), visit }
    }

    fn within(&mut self, role: impl Debug, walk: impl FnOnce(&mut Self)) {
        let length = self.role.len();
        _ = write!(self.role, "{role:?}");
        walk(self);
        self.role.truncate(length);
    }

    /// Items whose order means something.
    fn list<T>(&mut self, role: &str, items: &mut [T], walk: impl Fn(&mut Self, &mut T)) {
        items.iter_mut().enumerate().for_each(|(at, item)| self.within((role, at), |it| walk(it, item)));
    }

    fn set<T: Ord, S>(&mut self, role: &str, items: &mut S, walk: impl Fn(&mut Self, &mut T))
    where
        S: Default + IntoIterator<Item = T> + FromIterator<T>,
    {
        let mut walked = Vec::from_iter(take(items));
        self.within(role, |it| walked.iter_mut().for_each(|item| walk(it, item)));
        walked.sort();
        *items = walked.into_iter().collect();
    }

    fn entity_id(&mut self, id: &mut EntityId) {
        (self.visit)(&self.role, Id::Entity(id));
    }

    fn field_id(&mut self, id: &mut FieldId) {
        (self.visit)(&self.role, Id::Field(id));
    }

    fn hop(&mut self, Hop { relationship, forward }: &mut Hop) {
        self.within(forward, |it| (it.visit)(&it.role, Id::Relationship(relationship)));
    }

    fn path(&mut self, path: &mut Path) {
        self.list("hop", &mut path.hops, Self::hop);
        self.within(path.hops.len(), |it| it.field_id(&mut path.field));
    }

    fn term(&mut self, term: &mut Term) {
        self.within(term.truncate, |it| it.path(&mut term.path));
    }

    fn key_part(&mut self, part: &mut KeyPart) {
        match part {
            KeyPart::Field(field) => self.field_id(field),
            KeyPart::Reference(hop) => self.hop(hop),
        }
    }

    fn order(&mut self, order: &mut [(Path, bool)]) {
        self.list("order", order, |it, (path, descends)| it.within(descends, |it| it.path(path)));
    }

    fn condition(&mut self, Condition { term, test }: &mut Condition) {
        self.within(unnamed(test), |it| it.term(term));
    }

    fn clause(&mut self, role: &str, conditions: &mut Vec<Condition>, disjunctions: &mut Vec<Disjunction>) {
        self.set(role, conditions, Self::condition);
        self.set(role, disjunctions, |it, Disjunction { alternatives, is_optional }| {
            let kind = if *is_optional { "optional" } else { "or" };
            it.set(kind, alternatives, |it, all| it.within(all.len(), |it| it.set("and", all, Self::condition)));
        });
    }

    pub(super) fn entity(&mut self, entity: &mut Entity) {
        self.set("fields", &mut entity.fields, Self::field_id);
        self.set("hops", &mut entity.hops, Self::hop);
        self.list("key", &mut entity.key_parts, Self::key_part);
        self.list("key", &mut entity.key, Self::path);
        self.set("unique", &mut entity.unique, |it, paths| it.list("part", paths, Self::path));
        self.set("partially unique", &mut entity.partially_unique, |it, unique| {
            it.list("part", &mut unique.paths, Self::path);
            it.set("where", &mut unique.conditions, Self::condition);
        });
        self.list("retention", entity.retention.as_mut_slice(), |it, retention| it.field_id(&mut retention.field));
        self.list("cap", entity.cap.as_mut_slice(), |it, cap| {
            it.list("per", &mut cap.per, Self::path);
            it.order(&mut cap.order);
        });
    }

    pub(super) fn field(&mut self, field: &mut Field) {
        self.entity_id(&mut field.entity);
        self.list("folded", field.folded.as_mut_slice(), Self::field_id);
        self.list("source", field.derivation.as_mut_slice(), |it, derivation| {
            let (Derivation::Folded(source) | Derivation::Entry(source, _)) = derivation;
            it.field_id(source);
        });
    }

    pub(super) fn relationship(&mut self, Relationship { from, to, .. }: &mut Relationship) {
        self.list("side", &mut [from, to], |it, side| it.entity_id(&mut side.entity));
    }

    pub(super) fn query(&mut self, query: &mut Query) {
        self.within((query.limit, query.distinct), |it| it.entity_id(&mut query.entity));
        self.clause("where", &mut query.conditions, &mut query.disjunctions);
        self.list("order", &mut query.order, |it, order| {
            if let SortBy::Term(term) = &mut order.by {
                it.within(order.descending, |it| it.term(term));
            }
        });
        self.set("select", &mut query.select, Self::path);
        self.list("group", &mut query.group_by, Self::term);
        for (at, aggregate) in query.aggregates.iter_mut().enumerate() {
            let rank = query.order.iter().position(|order| order.by == SortBy::Aggregate(at));
            self.within((std::mem::discriminant(&aggregate.function), rank), |it| match &mut aggregate.function {
                Function::Sum(path) | Function::Avg(path) | Function::Min(path) | Function::Max(path) => it.path(path),
                Function::Count => it.entity_id(&mut query.entity.clone()),
            });
        }
        for include in &mut query.includes {
            self.within(("include", include.query.limit), |it| {
                it.list("route", &mut include.route, Self::hop);
                it.query(&mut include.query);
            });
        }
        query.includes.sort_by(|a, b| a.route.cmp(&b.route));
    }

    fn action(&mut self, action: &mut Action) {
        let kind = (std::mem::discriminant(&action.change), action.limit, action.spared, action.count, action.blind);
        self.within(kind, |it| it.entity_id(&mut action.entity));
        self.list("route", &mut action.route, Self::hop);
        match &mut action.change {
            Change::Update { set, increment } => {
                self.set("set", set, Self::key_part);
                self.set("increment", increment, Self::field_id);
            }
            Change::Link(hop) | Change::Unlink(hop) => self.hop(hop),
            Change::Insert { .. } | Change::Delete => {}
        }
        for (mut part, setting) in take(&mut action.settings) {
            self.within(&setting, |it| it.key_part(&mut part));
            action.settings.insert(part, setting);
        }
        self.clause("where", &mut action.conditions, &mut action.disjunctions);
        self.clause("require", &mut action.require, &mut action.required_disjunctions);
        self.order(&mut action.order);
        self.set("returning", &mut action.returning, Self::path);
    }

    pub(super) fn write(&mut self, write: &mut Write) {
        self.action(&mut write.action);
        self.list("also", &mut write.also, Self::action);
        self.list("creation", write.creation.as_mut_slice(), |it, creation| it.write(creation));
    }

    pub(super) fn pin(&mut self, pin: &mut Pin) {
        self.within(std::mem::discriminant(pin), |it| match pin {
            Pin::Embed(hop) | Pin::Reference(hop) => it.hop(hop),
            Pin::Copy { into, path } => {
                it.entity_id(into);
                it.path(path);
            }
            Pin::NeverCopy(field) => it.field_id(field),
        });
    }

    pub(super) fn model(&mut self, model: &mut Model) {
        model.entities.iter_mut().for_each(|entity| self.entity(entity));
        model.fields.iter_mut().for_each(|field| self.field(field));
        model.relationships.iter_mut().for_each(|relationship| self.relationship(relationship));
        model.reads.iter_mut().for_each(|read| self.query(&mut read.query));
        model.writes.iter_mut().for_each(|write| self.write(write));
        self.set("pins", &mut model.pins, Self::pin);
    }

    fn total(&mut self, total: &mut Total) {
        if let Total::Present(path) | Total::Sum(path) | Total::Min(path) | Total::Max(path) = total {
            self.path(path);
        }
    }

    fn part(&mut self, part: &mut Part) {
        match part {
            Part::Term(term) => self.term(term),
            Part::Element(path) => self.path(path),
            Part::Total(total) => self.total(total),
            Part::Shard(_) => {}
        }
    }

    fn content(&mut self, content: &mut Content) {
        self.list("sort", &mut content.sort, |it, (part, _)| it.part(part));
        self.set("filter", &mut content.filter, Self::condition);
        self.set("stores", &mut content.stores, Self::path);
        content.totals.iter_mut().for_each(|totals| self.set("totals", totals, Self::total));
        self.set("embeds", &mut content.embeds, |it, embed| {
            it.hop(&mut embed.hop);
            it.content(&mut embed.content);
        });
    }

    pub(super) fn definition(&mut self, definition: &mut Definition) {
        self.entity_id(&mut definition.entity);
        self.list("partition", &mut definition.partition, Self::part);
        self.content(&mut definition.content);
    }
}
