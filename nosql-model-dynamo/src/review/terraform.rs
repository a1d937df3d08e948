//! Reading the `aws_dynamodb_table` resources of a Terraform file.

use hcl_edit::Span;
use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, Body};
use nosql_model_core::diagnostic::DiagnosticKind::{InvalidValue, LimitExceeded, MissingKey, Syntax};
use nosql_model_core::diagnostic::ModelError;
use nosql_model_core::layout::LayoutFile;
use nosql_model_core::native::{Lifetime, Name, NativeIndex, NativeKey, NativeTable};

use super::{Declared, attribute_type, index_of};

/// The parser recurses for each bracket that is open, and for each operator of an expression.
const DEEPEST: usize = 24;
const MOST_OPERATORS: usize = 60;

/// The place at which the text may be nested too deep to parse.
fn too_deep(text: &str) -> Option<usize> {
    let (mut depth, mut operators, mut offset) = (0_usize, 0, 0);
    for line in text.split_inclusive('\n') {
        let code = if line.trim_start().starts_with(['#', '/']) { "" } else { line };
        for pair in code.as_bytes().windows(2) {
            match pair {
                [b'(' | b'[' | b'{', _] => depth += 1,
                [b')' | b']' | b'}', _] => depth = depth.saturating_sub(1),
                [b'=', b' '] => operators = 0,
                [b'!' | b'?' | b'-' | b'+' | b'*' | b'/' | b'%' | b'&' | b'|' | b'<' | b'>' | b'=', next]
                    if !next.is_ascii_alphabetic() =>
                {
                    operators += 1
                }
                _ => {}
            }
            if depth > DEEPEST || operators > MOST_OPERATORS {
                return Some(offset);
            }
        }
        offset += line.len();
    }
    None
}

pub(super) fn read(file: &LayoutFile) -> Result<Vec<Declared>, ModelError> {
    // Other files of a module need not parse, or be within the limits.
    if !file.text().contains("aws_dynamodb_table") {
        return Ok(Vec::new());
    }
    if let Some(at) = too_deep(file.text()) {
        return Err(file.mistake(
            at..at,
            LimitExceeded,
            "this is nested too deep to be read",
            "keep the tables in a file of their own",
        ));
    }
    let body = hcl_edit::parser::parse_body(file.text()).map_err(|error| {
        let at = error.location().offset();
        file.mistake(
            at..at,
            Syntax,
            format!("this is not valid Terraform: {}", error.message()),
            "run `terraform validate`",
        )
    })?;
    let tables = body
        .get_blocks("resource")
        .filter(|block| block.labels.first().is_some_and(|label| label.as_str() == "aws_dynamodb_table"));
    tables.map(|block| Reader { file, root: &body }.table(block)).collect()
}

struct Reader<'a> {
    file: &'a LayoutFile,
    root: &'a Body,
}

impl<'a> Reader<'a> {
    /// An argument. A variable stands for its default, and a local for its value.
    fn value(&self, block: &'a Block, argument: &str) -> Option<&'a Expression> {
        let value = &block.body.get_attribute(argument)?.value;
        let reference = value.span().and_then(|span| self.file.text().get(span)?.trim().split_once('.'));
        let defined = match reference {
            Some(("var", name)) => {
                let variable = self
                    .root
                    .get_blocks("variable")
                    .find(|it| it.labels.first().is_some_and(|label| label.as_str() == name));
                variable.and_then(|it| it.body.get_attribute("default"))
            }
            Some(("local", name)) => self.root.get_blocks("locals").find_map(|it| it.body.get_attribute(name)),
            _ => None,
        };
        Some(defined.map_or(value, |it| &it.value))
    }

    fn plain(&self, value: &Expression) -> Result<Name, ModelError> {
        let span = value.span().unwrap_or_default();
        let unknown = || {
            self.file.mistake(
                span.clone(),
                InvalidValue,
                "this value is not known until Terraform runs",
                "write it out, or give the output of `aws dynamodb describe-table`",
            )
        };
        Ok(Name::new(value.as_str().ok_or_else(unknown)?, span.clone()))
    }

    fn optional(&self, block: &'a Block, argument: &str) -> Result<Option<Name>, ModelError> {
        self.value(block, argument).filter(|value| !value.is_null()).map(|value| self.plain(value)).transpose()
    }

    fn required(&self, block: &'a Block, argument: &str) -> Result<Name, ModelError> {
        let missing = || {
            self.file.mistake(
                block.ident.span().unwrap_or_default(),
                MissingKey,
                format!("`{argument}` is missing here"),
                format!("add `{argument}`"),
            )
        };
        self.optional(block, argument)?.ok_or_else(missing)
    }

    /// A `name` without the parts that Terraform fills in, as `orders` for `"${var.stage}-orders"`.
    fn name(&self, block: &'a Block) -> Name {
        let fixed = self.value(block, "name").and_then(|value| match value {
            Expression::StringTemplate(template) => {
                Some(template.iter().filter_map(|it| it.as_literal()).map(|it| it.as_str()).collect())
            }
            other => other.as_str().map(str::to_owned),
        });
        let fixed =
            fixed.map(|name: String| name.trim_matches(['-', '_', '.']).to_owned()).filter(|name| !name.is_empty());
        let label = block.labels.last().map_or("index", |label| label.as_str());
        Name::new(fixed.unwrap_or(label.to_owned()), block.ident.span().unwrap_or_default())
    }

    fn capacity(&self, block: &'a Block) -> Option<[u32; 2]> {
        let units =
            |argument| self.value(block, argument)?.as_number()?.as_u64()?.try_into().ok().filter(|units| *units > 0);
        Some([units("read_capacity")?, units("write_capacity")?])
    }

    /// A local index leaves out its `hash_key`, which is `inherited`.
    fn key(&self, block: &'a Block, inherited: Option<&Name>) -> Result<NativeKey, ModelError> {
        let mut key = NativeKey::default();
        for part in block.body.get_blocks("key_schema") {
            let name = self.required(part, "attribute_name")?;
            if self.required(part, "key_type")?.text == "HASH" {
                key.partition.push(name)
            } else {
                key.sort.push((name, false))
            }
        }
        if key.partition.is_empty() {
            key.partition.push(inherited.map_or_else(|| self.required(block, "hash_key"), |name| Ok(name.clone()))?);
        }
        key.sort.extend(self.optional(block, "range_key")?.map(|name| (name, false)));
        Ok(key)
    }

    fn index(&self, block: &'a Block, inherited: Option<&Name>) -> Result<NativeIndex, ModelError> {
        let mut index = index_of(self.name(block), self.key(block, inherited)?, inherited.is_some());
        let included = self
            .value(block, "non_key_attributes")
            .and_then(Expression::as_array)
            .into_iter()
            .flat_map(|names| names.iter());
        let included = included.map(|name| self.plain(name)).collect::<Result<_, _>>()?;
        (index.holds, index.capacity) =
            ((self.required(block, "projection_type")?.text != "ALL").then_some(included), self.capacity(block));
        Ok(index)
    }

    fn table(&self, block: &'a Block) -> Result<Declared, ModelError> {
        let dynamic =
            block.body.get_blocks("dynamic").find(|it| it.labels.iter().any(|label| label.as_str().ends_with("index")));
        if let Some(span) = dynamic.and_then(|it| it.ident.span()) {
            let suggestion = "give the output of `aws dynamodb describe-table`";
            return Err(self.file.mistake(
                span,
                InvalidValue,
                "these indexes are not known until Terraform runs",
                suggestion,
            ));
        }
        let (mut table, mut defined) = (NativeTable::default(), Vec::new());
        (table.name, table.key) = (self.name(block), self.key(block, None)?);
        table.capacity = self
            .capacity(block)
            .filter(|_| self.value(block, "billing_mode").and_then(Expression::as_str) != Some("PAY_PER_REQUEST"));
        for attribute in block.body.get_blocks("attribute") {
            let name = self.required(attribute, "name")?.text;
            table.types.insert(name.clone(), attribute_type(&self.required(attribute, "type")?.text));
            defined.push(name);
        }
        for (kind, inherited) in
            [("global_secondary_index", None), ("local_secondary_index", table.key.partition.first().cloned())]
        {
            for index in block.body.get_blocks(kind) {
                table.indexes.push(self.index(index, inherited.as_ref())?);
            }
        }
        let expires = block
            .body
            .get_blocks("ttl")
            .any(|ttl| self.value(ttl, "enabled").is_some_and(|it| it.as_bool() != Some(false)));
        table.lifetime = if expires { Lifetime::PerRow } else { Lifetime::Forever };
        Ok(Declared { defined: Some(defined).filter(|_| !block.body.has_blocks("dynamic")), ..Declared::of(table) })
    }
}
