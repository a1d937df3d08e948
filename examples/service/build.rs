//! Generates the code for `notes.yaml`. With data in production, name the saved `design.json` here instead.

fn main() {
    if let Err(error) = nosql_model::generate::build::<nosql_model::Redis>("notes.yaml", "notes.rs") {
        panic!("{error}");
    }
}
