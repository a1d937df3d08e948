//! The code that `build.rs` generates for `notes.yaml`.

include!(concat!(env!("OUT_DIR"), "/notes.rs"));

#[test]
fn a_note_is_posted_once_with_no_server() {
    use nosql_model::runtime::{Outcome, Timestamp};

    let client = Client::in_memory().unwrap();
    let note = Note { id: 1, author: "ann".into(), at: Timestamp::now(), text: "Hello".into() };
    pollster::block_on(async {
        assert_eq!(client.post(&note).await.unwrap(), Outcome::Applied);
        assert_eq!(client.post(&note).await.unwrap(), Outcome::Duplicate);
        assert_eq!(client.note(&NoteParameters { id: 1 }).await.unwrap().unwrap().text, "Hello");
    });
}
