//! A design with a streamed copy, for the tests of the worker.

use std::sync::Arc;

use nosql_model_core::backend::Backend;
use nosql_model_core::call::{Call, Record};
use nosql_model_core::layout::Layout;
use nosql_model_core::runtime::{AsyncStore, Client, Value};
use nosql_model_core::{Deployment, Designer, Model};

use crate::place::{apply, design};

const POSTS: &str = "
name: posts
entities:
  Author: {count: 1k, fields: {id: int, name: {type: string, size: 10, max_size: 40}}}
  Post: {count: 1M, fields: {id: int}}
relationships:
  - {kind: one-to-many, from: Author.posts, to: Post.author, largest: 5k}
reads:
  post: {from: Post, where: [id = :id], select: [author.name], staleness: 1h, rate: 5k/s}
writes:
  join: {insert: Author, rate: 1/day}
  publish: {insert: Post, rate: 1/min}
  rename: {update: Author, set: [name], rate: 1/day}
";

pub fn streamed<B: Backend>() -> Arc<Deployment<B>> {
    let mut layout: Layout<B::Binding> = design::<B>(POSTS).layout().unwrap();
    (layout.streamed, layout.binding) = (vec!["Author.name".to_owned()], None);
    Arc::new(Designer::new().deploy(&Model::from_yaml(POSTS).unwrap(), &layout).unwrap())
}

pub async fn publish<B: Backend, S: AsyncStore<B>>(client: &Client<B, S>) {
    for id in 1..=3 {
        apply(client, "join", Call::new().value("id", id).value("name", "first")).await;
        apply(client, "publish", Call::new().value("id", id).value("author.id", id)).await;
    }
}

/// Renames the first author, and sees that the post's copy is left to the worker.
pub async fn rename<B: Backend, S: AsyncStore<B>>(client: &Client<B, S>, name: &str) {
    apply(client, "rename", Call::new().value("id", 1).value("name", name)).await;
    assert_ne!(byline(client).await, name.into());
}

pub async fn byline<B: Backend, S: AsyncStore<B>>(client: &Client<B, S>) -> Value {
    client.get::<Record>("post", &Call::new().parameter("id", 1)).await.unwrap()["author.name"].clone()
}
