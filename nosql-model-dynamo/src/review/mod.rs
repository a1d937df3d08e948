//! Reading tables from the files in which teams keep them.

mod faults;
mod items;
mod template;
#[cfg(feature = "terraform")]
mod terraform;

use nosql_model_core::diagnostic::DiagnosticKind::MissingKey;
use nosql_model_core::diagnostic::ModelError;
use nosql_model_core::layout::LayoutFile;
use nosql_model_core::native::{Name, NativeIndex, NativeKey, NativeSchema, NativeTable, NativeType};
use nosql_model_core::value::Type;

use crate::indexes::LOCAL;

// The keys of the `settings` of an item type, and of its entries in an index.

pub(crate) const PARTITION_PREFIX: &str = "partition prefix";
pub(crate) const SORT_PREFIX: &str = "sort prefix";

/// A table as its file has it, with each key attribute as one name.
struct Declared {
    table: NativeTable,
    /// The attributes that it defines, in a format in which those have to be just its keys'.
    defined: Option<Vec<String>>,
    items: Vec<items::Sample>,
}

impl Declared {
    fn of(table: NativeTable) -> Self {
        Self { table, defined: None, items: Vec::new() }
    }
}

fn index_of(name: Name, key: NativeKey, is_local: bool) -> NativeIndex {
    let mut index = NativeIndex::default();
    (index.name, index.key, index.kind) = (name, key, is_local.then_some(LOCAL));
    (index.sparse, index.resumes) = (true, true);
    index
}

fn attribute_type(tag: &str) -> NativeType {
    let set = |element| Some(Type::Set(Box::new(element)));
    let ty = match tag {
        "S" => Some(Type::String),
        "N" => Some(Type::Int),
        "B" => Some(Type::Bytes),
        "BOOL" => Some(Type::Bool),
        "SS" => set(Type::String),
        "NS" => set(Type::Int),
        "BS" => set(Type::Bytes),
        _ => None,
    };
    NativeType::new(tag, ty)
}

fn is_terraform(file: &LayoutFile) -> bool {
    file.name().to_ascii_lowercase().ends_with(".tf") || file.text().contains("resource \"aws_dynamodb_table\"")
}

fn is_template(file: &LayoutFile) -> bool {
    let text = file.text().to_ascii_lowercase();
    ["keyschema", "aws::", "tablename"].iter().any(|mark| text.contains(mark))
}

pub(crate) fn recognizes(file: &LayoutFile) -> bool {
    file.parts().any(|part| is_terraform(part) || is_template(part))
}

#[cfg(not(feature = "terraform"))]
mod terraform {
    use super::{Declared, LayoutFile, MissingKey, ModelError};

    pub(super) fn read(file: &LayoutFile) -> Result<Vec<Declared>, ModelError> {
        Err(file.mistake(0..0, MissingKey, "this build doesn't read Terraform", "turn on the feature `terraform`"))
    }
}

pub(crate) fn read(file: &LayoutFile) -> Result<NativeSchema, ModelError> {
    let (mut declared, mut samples) = (Vec::new(), Vec::new());
    for (at, part) in file.parts().enumerate() {
        let mut found = match () {
            () if is_terraform(part) => terraform::read(part)?,
            () if is_template(part) => template::read(part)?,
            () => Vec::new(),
        };
        if found.is_empty() && part.text().contains("\"Item") {
            samples.extend(items::of_scan(part)?);
        }
        found.iter_mut().for_each(|it| it.table.file = at);
        declared.extend(found);
    }
    if declared.is_empty() {
        let suggestion = "give an `AWS::DynamoDB::Table`, an `aws_dynamodb_table`, a Workbench model, or a definition with a `KeySchema`";
        return Err(file.mistake(0..0, MissingKey, "the file defines no table", suggestion));
    }
    let mut schema = NativeSchema::default();
    let given = items::given(file, &declared)?;
    for mut table in declared {
        faults::find(&table, &mut schema);
        table.items.extend(samples.iter().cloned());
        schema.tables.extend(items::split(file, table, &given)?);
    }
    let caveat = "requests and sizes are for nosql-model's encoding, which repeats each key in the strings `PK` and \
                  `SK`, so items are counted larger than they are with plain keys";
    schema.caveat = Some(caveat.to_owned());
    Ok(schema)
}
