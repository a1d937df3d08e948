//! Reading names, routes, paths, terms and aggregate functions against a model.

use super::tokens::Tokens;
use crate::model::diagnostic::DiagnosticKind::{LimitExceeded, TypeMismatch, UnknownName};
use crate::model::value::{TimeUnit, Type};
use crate::model::{EntityId, FieldId, Function, Hop, KeyPart, Model, Path, Term};
use crate::parse::limits;
use crate::parse::mistake::{Mistake, suggest};

/// What a dotted name ends in.
enum End {
    Field(FieldId),
    Relationship,
    Star,
}

impl Model {
    pub(crate) fn parse_entity(&self, text: &str) -> Result<EntityId, Mistake> {
        let name = text.trim();
        self.find_entity(name).ok_or_else(|| {
            let suggestion = suggest(name, self.entities.iter().map(|entity| entity.name.as_str()));
            Mistake::new(UnknownName, format!("there is no entity `{name}`"), suggestion).at(0..text.len())
        })
    }

    /// One or more relationships: `lines.product`.
    pub(crate) fn parse_route(&self, entity: EntityId, text: &str) -> Result<Vec<Hop>, Mistake> {
        match Tokens::all(text, |tokens| self.walk(entity, tokens))? {
            (hops, End::Relationship) => Ok(hops),
            (hops, _) => {
                let names = self[self.end(entity, &hops)].hops.iter().map(|hop| self.side(*hop).name.as_str());
                Err(Mistake::new(TypeMismatch, format!("`{text}` is not a relationship"), suggest(text, names)))
            }
        }
    }

    /// A field after any relationships, to-many ones too.
    pub(crate) fn parse_path(&self, entity: EntityId, text: &str) -> Result<Path, Mistake> {
        Tokens::all(text, |tokens| self.read_path(entity, tokens))
    }

    /// A path, or `day(path)` and the like.
    pub(crate) fn parse_term(&self, entity: EntityId, text: &str) -> Result<Term, Mistake> {
        Tokens::all(text, |tokens| self.read_term(entity, tokens))
    }

    /// `count(*)`, or `sum`, `avg`, `min` or `max` of a to-one path.
    pub(crate) fn parse_function(&self, entity: EntityId, text: &str) -> Result<Function, Mistake> {
        Tokens::all(text, |tokens| {
            let start = tokens.start();
            let suggestion = "write `count(*)`, or `sum`, `avg`, `min` or `max` of a field, as in `sum(total)`";
            let name = tokens.call().ok_or_else(|| tokens.expected("an aggregate", suggestion))?;
            let (function, adds): (fn(Path) -> Function, bool) = match name.to_lowercase().as_str() {
                "count" if tokens.symbol("*") => return tokens.close().map(|()| Function::Count),
                "count" => return Err(tokens.expected("`*`", "write `count(*)`, and narrow it with `where`")),
                "sum" => (Function::Sum, true),
                "avg" => (Function::Avg, true),
                "min" => (Function::Min, false),
                "max" => (Function::Max, false),
                _ => {
                    let suggestion = suggest(name, ["count", "sum", "avg", "min", "max"]);
                    let mistake = Mistake::new(UnknownName, format!("there is no aggregate `{name}`"), suggestion);
                    return Err(mistake.at(start..start + name.len()));
                }
            };
            let path = self.read_path(entity, tokens)?;
            tokens.close()?;
            self.check_to_one(&path.hops)?;
            if adds && !self[path.field].ty.is_number() {
                return Err(self.unsuited(&path, &format!("`{name}` needs a number"), "name an int, float or decimal"));
            }
            self.check_ordered(&path).map(|()| function(path))
        })
    }

    /// A to-one path, or all the fields that `*` or `customer.*` stands for.
    pub(super) fn parse_selection(&self, entity: EntityId, text: &str) -> Result<Vec<Path>, Mistake> {
        let (hops, end) = Tokens::all(text, |tokens| self.walk(entity, tokens))?;
        self.check_to_one(&hops)?;
        let fields = &self[self.end(entity, &hops)].fields;
        match end {
            End::Star => Ok(fields.iter().map(|field| Path { hops: hops.clone(), field: *field }).collect()),
            _ => Ok(vec![self.parse_path(entity, text)?]),
        }
    }

    /// A field or relationship of `entity` itself.
    pub(super) fn parse_member(&self, entity: EntityId, name: &str) -> Result<KeyPart, Mistake> {
        let owner = &self[entity];
        let field = owner.fields.binary_search_by(|field| self[*field].name.as_str().cmp(name));
        let hop = || owner.hops.binary_search_by(|hop| self.side(*hop).name.as_str().cmp(name));
        let found = field.map(|at| KeyPart::Field(owner.fields[at]));
        found.or_else(|_| hop().map(|at| KeyPart::Reference(owner.hops[at]))).map_err(|_| {
            let fields = owner.fields.iter().map(|field| self[*field].name.as_str());
            let names = fields.chain(owner.hops.iter().map(|hop| self.side(*hop).name.as_str()));
            let suggestion = match name.split_once('.') {
                Some((first, _)) if names.clone().any(|name| name == first) => {
                    format!("write `{first}` alone: a relationship stands for its target's key")
                }
                _ => suggest(name, names),
            };
            let message = format!("`{}` has no field or relationship `{name}`", owner.name);
            Mistake { missing: Some((entity, name.to_owned())), ..Mistake::new(UnknownName, message, suggestion) }
        })
    }

    /// `Order.lines`, as its entity and the name after the dot.
    pub(super) fn parse_qualified<'t>(&self, text: &'t str) -> Result<(EntityId, &'t str), Mistake> {
        let Some((entity, name)) = text.split_once('.') else {
            let suggestion = "write the entity, a dot and a name, as in `Order.lines`";
            return Err(Mistake::new(UnknownName, format!("`{text}` is not of the form `Entity.name`"), suggestion));
        };
        Ok((self.parse_entity(entity)?, name.trim()))
    }

    /// `Order.lines`, as a relationship.
    pub(super) fn parse_hop(&self, text: &str) -> Result<Hop, Mistake> {
        let (entity, name) = self.parse_qualified(text)?;
        match self.parse_member(entity, name)? {
            KeyPart::Reference(hop) => Ok(hop),
            KeyPart::Field(_) => Err(Mistake::new(TypeMismatch, format!("`{text}` is a field"), "name a relationship")),
        }
    }

    fn walk(&self, entity: EntityId, tokens: &mut Tokens<'_>) -> Result<(Vec<Hop>, End), Mistake> {
        let mut hops = Vec::new();
        loop {
            if tokens.symbol("*") {
                return Ok((hops, End::Star));
            }
            let start = tokens.start();
            let suggestion = "name a field or relationship, as in `total` or `customer.name`";
            let name = tokens.name().ok_or_else(|| tokens.expected("a name", suggestion))?;
            let span = tokens.since(start);
            match self.parse_member(self.end(entity, &hops), name).map_err(|mistake| mistake.at(span.clone()))? {
                KeyPart::Field(_) if tokens.symbol(".") => {
                    let message = format!("`{name}` is a field, so nothing can follow it");
                    return Err(Mistake::new(TypeMismatch, message, format!("end the path at `{name}`")).at(span));
                }
                KeyPart::Field(field) => return Ok((hops, End::Field(field))),
                KeyPart::Reference(_) if hops.len() == limits::HOPS => {
                    let message = format!("this path follows more than {} relationships", limits::HOPS);
                    return Err(Mistake::new(LimitExceeded, message, "start from a nearer entity").at(span));
                }
                KeyPart::Reference(hop) => hops.push(hop),
            }
            if !tokens.symbol(".") {
                return Ok((hops, End::Relationship));
            }
        }
    }

    fn read_path(&self, entity: EntityId, tokens: &mut Tokens<'_>) -> Result<Path, Mistake> {
        let start = tokens.start();
        let mistake = match self.walk(entity, tokens)? {
            (hops, End::Field(field)) => return Ok(Path { hops, field }),
            (_, End::Star) => Mistake::new(TypeMismatch, "`*` is only for `select`", "name one field"),
            (hops, End::Relationship) => {
                let route = self.spell_route(&hops);
                let key = self[self.end(entity, &hops)].key.first().map_or("id".to_owned(), |path| self.spell(path));
                let suggestion = format!("go on to a field, as in `{route}.{key}`");
                Mistake::new(TypeMismatch, format!("`{route}` is a relationship, not a field"), suggestion)
            }
        };
        Err(mistake.at(tokens.since(start)))
    }

    pub(super) fn read_term(&self, entity: EntityId, tokens: &mut Tokens<'_>) -> Result<Term, Mistake> {
        let start = tokens.start();
        let Some(name) = tokens.call() else { return self.read_path(entity, tokens).map(Term::from) };
        let Some(unit) = TimeUnit::named(name) else {
            let suggestion = suggest(name, TimeUnit::ALL.map(TimeUnit::name));
            let mistake = Mistake::new(UnknownName, format!("there is no period `{name}`"), suggestion);
            return Err(mistake.at(start..start + name.len()));
        };
        let path = self.read_path(entity, tokens)?;
        tokens.close()?;
        let need = match self[path.field].ty {
            Type::Date if unit == TimeUnit::Hour => "a timestamp",
            Type::Date | Type::Timestamp => return Ok(Term { path, truncate: Some(unit) }),
            _ => "a timestamp or date",
        };
        let mistake = self.unsuited(&path, &format!("`{name}()` needs {need}"), "use the field as it is");
        Err(mistake.at(tokens.since(start)))
    }

    pub(super) fn check_to_one(&self, route: &[Hop]) -> Result<(), Mistake> {
        route.iter().find(|hop| self.is_many(**hop)).map_or(Ok(()), |hop| {
            let message = format!("`{}` leads to many records, and one value is needed here", self.spell_hop(*hop));
            let target = &self[self.target(*hop)].name;
            Err(Mistake::new(TypeMismatch, message, format!("read them with `include`, or read from `{target}`")))
        })
    }

    pub(super) fn check_ordered(&self, path: &Path) -> Result<(), Mistake> {
        let suggestion = match self[path.field].ty {
            Type::List(_) | Type::Set(_) => "use a scalar field, or test an element with `contains`",
            Type::Map(_) | Type::Json => "give the value that matters a field of its own",
            _ => return Ok(()),
        };
        Err(self.unsuited(path, "a value that can be compared is needed", suggestion))
    }

    pub(super) fn unsuited(&self, path: &Path, need: &str, suggestion: &str) -> Mistake {
        let message = format!("{need}, but `{}` is of type {}", self.spell(path), self[path.field].ty);
        Mistake::new(TypeMismatch, message, suggestion)
    }
}
