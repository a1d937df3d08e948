//! Following a change stream, and going through every record where it has lost changes.

use nosql_model_core::model::Consistency;
use nosql_model_core::request::Fetch;
use nosql_model_core::structure::{Row, Schema, StructureId};
use serde::{Deserialize, Serialize};

use crate::{Changes, LiveError, Scanned};

/// What a stream gave.
#[derive(Default)]
pub(crate) struct Followed {
    pub(crate) rows: Vec<(StructureId, Row)>,
    pub(crate) position: String,
    /// Whether changes before `position` are no longer in the stream.
    pub(crate) has_gap: bool,
}

pub(crate) trait Stream: Sync {
    fn follow(&self, position: Option<&str>) -> impl Future<Output = Result<Followed, LiveError>> + Send;

    fn scan(&self, fetch: &Fetch, position: Option<&str>) -> impl Future<Output = Result<Scanned, LiveError>> + Send;
}

/// A position while a gap is being closed. Any other is the stream's own.
#[derive(Serialize, Deserialize)]
struct Rescan {
    /// Where the stream is taken up afterwards. It was noted first, so no change falls between the two.
    then: String,
    structure: usize,
    page: Option<String>,
}

pub(crate) async fn changes(
    stream: &impl Stream,
    schema: &Schema,
    position: Option<&str>,
) -> Result<Changes, LiveError> {
    // A group whose records have all gone during a gap shows only among the totals.
    let watched: Vec<_> =
        schema.structures().filter(|(id, _)| schema.is_watched(*id)).chain(schema.recounted()).collect();
    let rescan = match position.and_then(|position| serde_json::from_str::<Rescan>(position).ok()) {
        Some(rescan) => rescan,
        None if watched.is_empty() => return Ok(Changes::default()),
        None => match stream.follow(position.filter(|position| !position.is_empty())).await? {
            Followed { position, has_gap: true, .. } => Rescan { then: position, structure: 0, page: None },
            Followed { rows, position, .. } => return Ok(Changes { rows, position, more: false }),
        },
    };
    let Some((id, structure)) = watched.get(rescan.structure) else {
        return Ok(Changes { rows: Vec::new(), position: rescan.then, more: false });
    };
    let keys = Fetch::new(*id, (0..structure.shape.key_len()).collect(), Consistency::Strong);
    let Scanned { rows, next, .. } = stream.scan(&keys, rescan.page.as_deref()).await?;
    let rest = Rescan { structure: rescan.structure + usize::from(next.is_none()), page: next, ..rescan };
    let position = serde_json::json!(rest).to_string();
    Ok(Changes { rows: rows.into_iter().map(|row| (*id, row)).collect(), position, more: true })
}
