//! Reading a schema from CQL, as it is written by hand or printed by `DESCRIBE`.

mod columns;
mod faults;
mod rename;
mod statements;
mod tokens;

use nosql_model_core::diagnostic::DiagnosticKind::MissingKey;
use nosql_model_core::diagnostic::ModelError;
use nosql_model_core::layout::LayoutFile;
use nosql_model_core::native::NativeSchema;
use nosql_model_core::structure::JOURNAL;

pub(crate) use rename::rename;

// The keys of a table's `settings`.
const KEYSPACE: &str = "keyspace";
const COMPACTION: &str = "compaction";

pub(crate) fn recognizes(file: &LayoutFile) -> bool {
    file.parts().any(is_cql)
}

fn is_cql(file: &LayoutFile) -> bool {
    let text = file.text().to_ascii_lowercase();
    let has_word = |word: &str| text.split(|c: char| !c.is_ascii_alphabetic()).any(|found| found == word);
    file.name().to_ascii_lowercase().ends_with(".cql") || (has_word("create") && has_word("primary"))
}

pub(crate) fn read(file: &LayoutFile) -> Result<NativeSchema, ModelError> {
    let mut schema = NativeSchema::default();
    schema.tables = statements::read(file.parts().enumerate().filter(|(_, part)| is_cql(part)))?;
    schema.journal = schema.tables.extract_if(.., |table| table.name.text == JOURNAL).count() > 0;
    if schema.tables.is_empty() {
        return Err(file.mistake(
            0..0,
            MissingKey,
            "the file creates no table",
            "give it the output of `DESCRIBE KEYSPACE`",
        ));
    }
    faults::find(&mut schema);
    Ok(schema)
}
