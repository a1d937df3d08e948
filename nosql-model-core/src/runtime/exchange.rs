//! A call in the engine's own terms.

use super::{Command, Response};
use crate::backend::Backend;
use crate::execute::{Execution, ExecutionError, Progress};
use crate::model::value::Timestamp;
use crate::storage::codec::{Codec, CodecError, Round};
use crate::storage::request::{Request, StoreError};

/// What an [`Exchange`] needs next.
#[derive(Debug)]
pub enum Turn<Command, T> {
    /// A response to each of these commands, in order. There is at least one, and they may be sent at once.
    Send(Vec<Command>),
    /// Nothing: this is the result.
    Done(T),
}

/// A read or write in progress, which gives native commands and takes their responses.
///
/// ```
/// use nosql_model::dynamo::{Operation, Response};
/// use nosql_model::runtime::{Call, Timestamp};
/// use nosql_model::{Deployment, Designer, Dynamo, Modeler};
///
/// # let model = nosql_model::Model::from_yaml(
/// #     "entities: {Note: {count: 1M, fields: {id: int, text: string}}}
/// # reads: {note: {from: Note, where: [id = :id], rate: 100/s}}
/// # writes: {post: {insert: Note, rate: 1/min}}",
/// # )?;
/// # let deployment = Deployment::<Dynamo>::from_design(&Designer::<Dynamo>::new().design(&model)?)?;
/// let page = deployment.read("note", &Call::new().parameter("id", 7), Timestamp::now())?.run(|commands| {
///     assert!(matches!(commands[0].operation, Operation::GetItem(_)));
///     // Your driver sends it here.
///     Ok(vec![Response::Items { items: Vec::new(), more: false }])
/// })?;
/// assert!(page.records.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "nothing happens until it is run or resumed"]
pub struct Exchange<'d, B: Backend, T> {
    codec: &'d B::Codec,
    execution: Execution<'d, T>,
    now: Timestamp,
    requests: Vec<Request>,
    round: Round,
}

impl<B: Backend, T> std::fmt::Debug for Exchange<'_, B, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Exchange").field("requests", &self.requests).finish_non_exhaustive()
    }
}

impl<'d, B: Backend, T> Exchange<'d, B, T> {
    pub(super) fn new(codec: &'d B::Codec, execution: Execution<'d, T>, now: Timestamp) -> Self {
        Self { codec, execution, now, requests: Vec::new(), round: Round::default() }
    }

    /// Goes on with a response to each command of the last turn; the first time, with none.
    pub fn resume(&mut self, mut responses: Vec<Response<B>>) -> Result<Turn<Command<B>, T>, ExecutionError> {
        let failed = |error: CodecError| ExecutionError::Store(error.into());
        loop {
            let replies = self.round.decode(self.codec, &self.requests, std::mem::take(&mut responses));
            let requests = match self.execution.resume(replies.map_err(failed)?)? {
                Progress::Done(result) => return Ok(Turn::Done(result)),
                Progress::Requests(requests) => requests,
            };
            if let Some(promised) = self.execution.promised() {
                self.codec.encode(&promised, self.now).map_err(failed)?;
            }
            let (round, commands) = Round::encode(self.codec, &requests, self.now).map_err(failed)?;
            (self.round, self.requests) = (round, requests);
            if !commands.is_empty() {
                return Ok(Turn::Send(commands));
            }
        }
    }

    /// How long to wait before sending the last turn's commands, if the call keeps meeting other writes.
    pub fn pause(&self) -> Option<std::time::Duration> {
        self.execution.pause()
    }

    /// Runs to the end with a blocking driver, and sleeps through any [pause](Self::pause).
    pub fn run(
        mut self,
        mut send: impl FnMut(Vec<Command<B>>) -> Result<Vec<Response<B>>, StoreError>,
    ) -> Result<T, ExecutionError> {
        let mut responses = Vec::new();
        loop {
            match self.resume(responses)? {
                Turn::Done(result) => return Ok(result),
                Turn::Send(commands) => {
                    self.pause().into_iter().for_each(std::thread::sleep);
                    responses = send(commands).map_err(ExecutionError::Store)?;
                }
            }
        }
    }
}
