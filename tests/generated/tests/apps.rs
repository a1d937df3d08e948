//! The generated code of the chat assistant and the job runner.

use generated_tests::{chat, jobs};
use nosql_model::runtime::{Outcome, Timestamp, Uuid};

#[test]
fn jobs_are_pushed_together_and_taken_in_order() {
    pollster::block_on(async {
        let client = jobs::Client::in_memory().unwrap();
        let job = |at: i64| jobs::Job {
            id: format!("j{at}"),
            queue: "mail".into(),
            enqueued_at: Timestamp::from_millis(at),
            payload: "{}".into(),
        };
        let receipts = client.push_many(&[job(3), job(1), job(2)]).await.unwrap();
        assert_eq!(Vec::from_iter(receipts.into_iter().map(|it| it.unwrap().outcome)), vec![Outcome::Applied; 3]);

        let page = client.page(&jobs::Page { queue: "mail".into(), limit: Some(2) }, None).await.unwrap();
        assert_eq!(Vec::from_iter(page.records.iter().map(|row| row.id.as_str())), ["j3", "j2"]);
        assert_eq!(client.queues().await.unwrap(), [jobs::QueuesRow { queue: "mail".into() }]);

        let take = jobs::Take { queue: "mail".into() };
        for id in ["j1", "j2", "j3"] {
            assert_eq!(client.take(&take).await.unwrap().records[0].id, id);
        }
        assert_eq!(client.take(&take).await.unwrap().outcome, Outcome::NoMatch);
        assert_eq!(client.queues().await.unwrap(), []);
    });
}

#[test]
fn a_conversation_is_saved_in_parts_and_found_by_its_tags() {
    pollster::block_on(async {
        let (client, id) =
            (chat::Client::in_memory().unwrap(), "00000000-0000-4000-8000-000000000001".parse::<Uuid>().unwrap());
        let first = chat::SaveConversation {
            id,
            user_id: "u".into(),
            user: "u".into(),
            title: Some("Rust".into()),
            settings_model: Some("small".into()),
            settings_temperature: None,
            archived: None,
            expires_at: None,
            tags: Vec::new(),
        };
        assert_eq!(client.save_conversation(&first).await.unwrap().count, Some(1));
        let second = chat::SaveConversation { title: None, settings_model: Some("large".into()), ..first };
        let saved = client.save_conversation(&second).await.unwrap().records.remove(0);
        assert_eq!((saved.title.as_str(), saved.settings_model.as_str()), ("Rust", "large"));

        let tag = chat::TagInput { id, user: "u".into(), add_tags: vec!["work".into()] };
        assert_eq!(client.tag(&tag).await.unwrap(), Outcome::Applied);
        for (tags, found) in [(None, 1), (Some(vec!["home".into(), "work".into()]), 1), (Some(vec!["home".into()]), 0)]
        {
            let parameters = chat::Conversations { user: "u".into(), tags, limit: None };
            assert_eq!(client.conversations(&parameters, None).await.unwrap().records.len(), found);
        }
    });
}
