//! Modifications: a call of the commit function for one key, or of the one that takes members from a sorted set.

use nosql_model_core::backend::CodecError;
use nosql_model_core::model::Consistency;
use nosql_model_core::request::{Edit, Fetch, Guard, Modification, Mutation, Pick, Picked, Reply};
use nosql_model_core::value::{Timestamp, Type, Value};

use super::clauses::Call;
use super::command::{Command, Response};
use super::decode::array;
use super::resend::Effect;
use super::{RedisCodec, values};
use crate::binding::Kind;
use crate::capabilities::PAGE_ROWS;
use crate::indexes::Span;

fn returned(modification: &Modification) -> Fetch {
    Fetch::new(modification.mutation.structure, modification.returning.clone(), Consistency::Strong)
}

impl RedisCodec {
    pub(super) fn modify(&self, modification: &Modification, now: Timestamp) -> Result<Command, CodecError> {
        let (mutation, mut call) = (&modification.mutation, Call::default());
        let (place, effect) = (self.place(mutation.structure), self.effect(std::slice::from_ref(mutation)));
        if let Some(pick) = &modification.pick {
            // The function's own flag lets a full server take it.
            return Ok(Command { effect: Some(Effect { frees: false, ..effect }), ..self.take(pick)? });
        }
        if let Some(command) = self.add_to_score(modification)? {
            return Ok(Command { effect: Some(Effect { frees: false, ..effect }), ..command });
        }
        place.describe(mutation, now, &mut call)?;
        if place.shape.expiry.iter().any(|expiry| expiry.column >= place.shape.key_len()) {
            call.clause("if-live", [place.clock(mutation, now)]);
        }
        let given = place
            .fields(&returned(modification))
            .map(|at| Ok(place.field(at, &Value::Null)?.0))
            .collect::<Result<Vec<_>, CodecError>>()?;
        given.iter().for_each(|field| call.clause("give", [field.clone()]));
        if let Some(row) = &modification.creation {
            place.describe(
                &Mutation::new(mutation.structure, row.clone(), Edit::Put { replaces: false }, Guard::None),
                now,
                &mut call,
            )?;
            given.iter().for_each(|field| call.clause("give", [field.clone()]));
            call.clause("otherwise", []);
        }
        Ok(Command { effect: Some(effect), ..self.call("FCALL", "commit", call.keys).args(call.words) })
    }

    /// `ZINCRBY` with a test for overflow, if that is all that an upsert does. A cluster's receipt takes the commit function.
    fn add_to_score(
        &self,
        Modification { mutation, creation, returning, .. }: &Modification,
    ) -> Result<Option<Command>, CodecError> {
        let place = self.place(mutation.structure);
        let score = place.shape.key_len();
        let only_adds = matches!(&mutation.edit, Edit::Update { set, add } if set.is_empty() && add[..] == [score])
            && matches!(&mutation.guard, Guard::Matches(values) if values.is_empty())
            && mutation.compared.is_empty()
            && creation.as_ref() == Some(&mutation.row)
            && !returning.contains(&score);
        if !(place.is_scored() && only_adds && place.shape.columns[score].ty == Type::Int) || self.cluster {
            return Ok(None);
        }
        let (key, amount) =
            (place.key(&mutation.row[..place.shape.partition_len]), place.field(score, &mutation.row[score])?.1);
        Ok(Some(self.call("FCALL", "increment", vec![key]).args(amount).arg(place.member(mutation)?)))
    }

    fn take(&self, Pick { structure, slice, reverse, share, .. }: &Pick) -> Result<Command, CodecError> {
        let place = self.place(*structure);
        let ends = match place.is_ranking {
            true => place.cuts(slice, *reverse)?.concat(),
            false => {
                let Span { min, max } = place.order.span(slice, *reverse).map_err(|error| place.bad_part(error))?;
                vec![min, max]
            }
        };
        let call = |function| self.call("FCALL", function, vec![place.key(&slice.partition)]);
        let (from_last, most, spared) = match *share {
            Picked::First(limit) => (*reverse, limit, 0),
            Picked::Beyond(spared) => (!reverse, PAGE_ROWS, spared),
            Picked::All => return Ok(call("clear").args(ends)),
        };
        let end = if from_last == place.order.flipped { "least" } else { "greatest" };
        Ok(call("take").arg(end).arg(most.to_string()).arg(spared.to_string()).args(ends))
    }

    pub(super) fn modified(
        &self,
        modification: &Modification,
        mut responses: Vec<Response>,
    ) -> Result<Reply, CodecError> {
        let (mutation, fetch) = (&modification.mutation, returned(modification));
        let (place, mut row) = (self.place(mutation.structure), mutation.row.clone());
        let response = responses.pop().unwrap_or(Response::Nil);
        if let Some(pick) = modification.pick.as_ref().filter(|_| mutation.edit == Edit::Delete) {
            let (listing, Pick { structure, slice, .. }) = (self.place(pick.structure), pick);
            if let Response::Int(count) = response {
                return Ok(Reply::Counts(vec![count.unsigned_abs()]));
            }
            let mut rows = listing.listed_rows(
                &Fetch::new(*structure, fetch.columns, fetch.consistency),
                &slice.partition,
                array(response)?,
            )?;
            // The score leads the index's sort key, and follows the structure's.
            rows.iter_mut()
                .filter(|_| listing.is_ranking)
                .for_each(|row| row[place.shape.partition_len..].rotate_left(1));
            return Ok(Reply::Rows(rows));
        }
        if response == Response::Bytes(b"OK".to_vec()) {
            return Ok(Reply::Rows(vec![row]));
        }
        let answer = array(response)?;
        if answer.first() != Some(&Response::Bytes(b"given".to_vec())) {
            return self.failure(std::slice::from_ref(mutation), 0, &answer).map(|_| Reply::Rows(Vec::new()));
        }
        for (at, value) in place.fields(&fetch).zip(answer.into_iter().skip(1)) {
            row[at] = match (place.binding.kind, value) {
                (_, score) if place.is_scored() => {
                    place.scored_row(&row[..at], &score)?.and_then(|mut row| row.pop()).unwrap_or_default()
                }
                (Kind::Zset | Kind::List, Response::Bytes(packed)) => {
                    values::unpack(&place.shape.columns[at], &packed).ok_or_else(|| place.misshapen("a member"))?
                }
                (_, value) => place.value(at, value)?,
            };
        }
        Ok(Reply::Rows(vec![row]))
    }
}
