//! A service for notes, on Redis: `cargo run -p notes-service --features server -- REDIS_URL [PORT]`.
//!
//! ```sh
//! curl --json '{"id": 1, "author": "ann", "at": "2027-01-02T10:00:00Z", "text": "Hello"}' localhost:8080/notes
//! curl localhost:8080/notes/1
//! curl 'localhost:8080/authors/ann?after=CURSOR'
//! ```

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use nosql_model::runtime::{Cursor, ExecutionError, Outcome, Page};
use nosql_model_live::redis::RedisTransport;
use notes_service::{Client, Latest, LatestRow, Note, NoteParameters, NoteRow};
use redis::aio::MultiplexedConnection;

type Notes = State<Arc<Client<RedisTransport<MultiplexedConnection>>>>;

#[derive(serde::Deserialize)]
struct Paging {
    after: Option<Cursor>,
}

fn status(error: ExecutionError) -> StatusCode {
    eprintln!("{error}");
    if matches!(error, ExecutionError::BadCall { .. }) { StatusCode::BAD_REQUEST } else { StatusCode::BAD_GATEWAY }
}

async fn create(notes: Notes, Json(note): Json<Note>) -> Result<StatusCode, StatusCode> {
    let outcome = notes.post(&note).await.map_err(status)?;
    Ok(if outcome == Outcome::Applied { StatusCode::CREATED } else { StatusCode::CONFLICT })
}

async fn show(notes: Notes, Path(id): Path<i64>) -> Result<Json<NoteRow>, StatusCode> {
    notes.note(&NoteParameters { id }).await.map_err(status)?.map(Json).ok_or(StatusCode::NOT_FOUND)
}

async fn list(
    notes: Notes,
    Path(author): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<LatestRow>>, StatusCode> {
    notes.latest(&Latest { author }, paging.after).await.map(Json).map_err(status)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let url = std::env::args().nth(1).ok_or("usage: notes-service REDIS_URL [PORT]")?;
    let port = std::env::args().nth(2).map_or(Ok(8080), |port| port.parse())?;
    let mut connection = redis::Client::open(url)?.get_multiplexed_async_connection().await?;
    let notes = Client::new(RedisTransport::new(connection.clone()))?;
    for command in notes.untyped().deployment().codec.schema_commands() {
        redis::Cmd::new().arg(&command.words).exec_async(&mut connection).await?;
    }
    let routes = Router::new().route("/notes", post(create)).route("/notes/{id}", get(show));
    let routes = routes.route("/authors/{author}", get(list)).with_state(Arc::new(notes));
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, routes).await?)
}
