//! Reading names, routes, paths, terms and aggregate functions against a model.

use super::tokens::{Tokens, is_name};
use crate::model::diagnostic::DiagnosticKind::{LimitExceeded, TypeMismatch, UnknownName};
use crate::model::value::{TimeUnit, Type};
use crate::model::{EntityId, FieldId, Function, Hop, KeyPart, Model, Path, Term};
use crate::parse::limits;
use crate::parse::mistake::{Mistake, suggest};

/// What a dotted name ends in.
enum End {
    Field(FieldId),
    /// With its name.
    Object(String),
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
            self.check_ordered(&path).map(|()| function(self.compared(path)))
        })
    }

    /// A to-one path, or all the fields that `*` or `customer.*` stands for.
    pub(super) fn parse_selection(&self, entity: EntityId, text: &str) -> Result<Vec<Path>, Mistake> {
        let (hops, end) = Tokens::all(text, |tokens| self.walk(entity, tokens))?;
        self.check_to_one(&hops)?;
        let fields: Vec<FieldId> = match end {
            End::Star => self.stated_fields(self.end(entity, &hops)).collect(),
            End::Object(name) => self.object_fields(self.end(entity, &hops), &name).collect(),
            _ => return Ok(vec![self.parse_path(entity, text)?]),
        };
        Ok(fields.into_iter().map(|field| Path { hops: hops.clone(), field }).collect())
    }

    /// The fields within the object of that name, at any depth; none if there is no such object.
    pub(super) fn object_fields(&self, entity: EntityId, name: &str) -> impl Iterator<Item = FieldId> {
        let (fields, prefix) = (&self[entity].fields, format!("{name}."));
        let within = fields[fields.partition_point(|field| self[*field].name < prefix)..].iter().copied();
        within
            .take_while(move |field| self[*field].name.starts_with(&prefix))
            .filter(|field| self[*field].derivation.is_none())
    }

    fn is_object(&self, entity: EntityId, name: &str) -> bool {
        self.object_fields(entity, name).next().is_some()
    }

    fn find_field(&self, entity: EntityId, name: &str) -> Option<FieldId> {
        let fields = &self[entity].fields;
        fields.binary_search_by(|field| self[*field].name.as_str().cmp(name)).ok().map(|at| fields[at])
    }

    fn is_map(&self, entity: EntityId, name: &str) -> bool {
        self.find_field(entity, name).is_some_and(|field| matches!(self[field].ty, Type::Map(_)))
    }

    /// A field or relationship of `entity` itself.
    pub(super) fn parse_member(&self, entity: EntityId, name: &str) -> Result<KeyPart, Mistake> {
        let owner = &self[entity];
        let hop = || owner.hops.binary_search_by(|hop| self.side(*hop).name.as_str().cmp(name)).ok();
        let found = self.find_field(entity, name).map(KeyPart::Field);
        found.or_else(|| hop().map(|at| KeyPart::Reference(owner.hops[at]))).ok_or_else(|| {
            if let Some(field) = self.object_fields(entity, name).next() {
                let suggestion = format!("go on to one of its fields, as in `{}`", self[field].name);
                return Mistake::new(
                    TypeMismatch,
                    format!("`{name}` is an object, and one value is needed here"),
                    suggestion,
                );
            }
            let missing = Some((entity, name.to_owned()));
            if let Some((map, key)) =
                name.rsplit_once('.').filter(|(map, key)| self.is_map(entity, map) && is_name(key))
            {
                let mistake =
                    Mistake::new(UnknownName, format!("`{map}` doesn't list `{key}`"), "add it to the map's `keys`");
                return Mistake { missing, is_map_key: true, ..mistake };
            }
            let fields = self.stated_fields(entity).map(|field| self[field].name.as_str());
            let mut hops = owner.hops.iter().map(|hop| self.side(*hop).name.as_str());
            let names = fields.chain(hops.clone());
            let suggestion = match name.split_once('.') {
                Some((first, _)) if hops.any(|name| name == first) => {
                    format!("write `{first}` alone: a relationship stands for its target's key")
                }
                _ => suggest(name, names),
            };
            let message = format!("`{}` has no field or relationship `{name}`", owner.name);
            Mistake { missing, ..Mistake::new(UnknownName, message, suggestion) }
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
            let mut name = tokens.name().ok_or_else(|| tokens.expected("a name", suggestion))?.to_owned();
            let owner = self.end(entity, &hops);
            while (self.is_object(owner, &name) || self.is_map(owner, &name)) && tokens.symbol(".") {
                if self.is_object(owner, &name) && tokens.symbol("*") {
                    break;
                }
                let suggestion = "a field of an object, or a key of a map, consists of letters, digits and `_`";
                name = format!("{name}.{}", tokens.name().ok_or_else(|| tokens.expected("a name", suggestion))?);
            }
            if self.is_object(owner, &name) {
                return Ok((hops, End::Object(name)));
            }
            let span = tokens.since(start);
            match self.parse_member(owner, &name).map_err(|mistake| mistake.at(span.clone()))? {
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

    pub(super) fn read_path(&self, entity: EntityId, tokens: &mut Tokens<'_>) -> Result<Path, Mistake> {
        let start = tokens.start();
        let mistake = match self.walk(entity, tokens)? {
            (hops, End::Field(field)) => return Ok(Path { hops, field }),
            (hops, End::Object(name)) => match self.parse_member(self.end(entity, &hops), &name) {
                Err(mistake) => mistake,
                Ok(_) => Mistake::new(TypeMismatch, format!("`{name}` is both a field and an object"), "rename one"),
            },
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
            Type::Map(_) => "name one of its keys, as in `headers.language`",
            Type::Json => "give the value that matters a field of its own",
            _ => return Ok(()),
        };
        Err(self.unsuited(path, "a value that can be compared is needed", suggestion))
    }

    pub(super) fn unsuited(&self, path: &Path, need: &str, suggestion: &str) -> Mistake {
        let message = format!("{need}, but `{}` is of type {}", self.spell(path), self[path.field].ty);
        Mistake::new(TypeMismatch, message, suggestion)
    }
}
