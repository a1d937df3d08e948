//! Runs of an index, and their counts. However many slices there are, a batch of them is one command.

use std::borrow::Cow;
use std::collections::BTreeMap;

use nosql_model_core::backend::CodecError;
use nosql_model_core::request::{Reply, Run, Slice};
use nosql_model_core::value::Value;

use super::{Command, Reader};
use crate::binding::fields::{ID, SLICE};
use crate::capabilities::SLICES_PER_RANGE;
use crate::codec::document::{Bson, Document, doc, number};
use crate::indexes::direction;

const COUNT: &str = "count";

/// The slices that one command reads, each with its position in the request.
struct Batch<'s> {
    slices: Vec<(usize, &'s Slice)>,
    form: Form,
}

enum Form {
    /// A `find` for the only slice.
    Single,
    /// A `find` with `$in` on the one prefix column in which the slices differ.
    Listed(usize),
    /// A pipeline with a `$unionWith` for each further slice.
    Union,
}

impl Reader<'_> {
    fn batches<'s>(&self, slices: &'s [Slice], reverse: bool, limit: Option<usize>) -> Vec<Batch<'s>> {
        let has_rows = |slice: &Slice| limit != Some(0) && !slice.without_start(self.view.shape, reverse).is_empty();
        let wanted: Vec<_> = slices.iter().enumerate().filter(|(_, slice)| has_rows(slice)).collect();
        let batch = |slices: &[(usize, &'s Slice)]| {
            let form = match slices {
                [_] => Form::Single,
                _ => self.listed_column(slices, limit).map_or(Form::Union, Form::Listed),
            };
            Batch { slices: slices.to_vec(), form }
        };
        wanted.chunks(SLICES_PER_RANGE).map(batch).collect()
    }

    fn holds_one_row(&self, slice: &Slice) -> bool {
        self.view.distinct_keys && slice.prefix.len() == self.view.shape.key_len()
    }

    fn listed_column(&self, slices: &[(usize, &Slice)], limit: Option<usize>) -> Option<usize> {
        let (_, first) = slices.first()?;
        let alike = slices.iter().all(|(_, slice)| {
            slice.start.is_none()
                && (slice.prefix.len(), &slice.low, &slice.high) == (first.prefix.len(), &first.low, &first.high)
        });
        if !alike || self.view.plan.is_multikey() || (limit.is_some() && !self.holds_one_row(first)) {
            return None;
        }
        let differs = |at: &usize| slices.iter().any(|(_, slice)| slice.prefix[*at] != first.prefix[*at]);
        let mut differing = (0..first.prefix.len()).filter(differs);
        differing.next().filter(|_| differing.next().is_none())
    }

    /// The order of the key's columns from `first` on.
    pub(super) fn sort(&self, first: usize, reverse: bool) -> Document {
        // The server would sort by each document's least or greatest element, and in memory.
        if self.reads_elements {
            return Document::default();
        }
        let parts = self.view.plan.origins.iter().zip(&self.view.shape.descending).skip(first);
        parts.map(|(origin, down)| (self.view.collection.locate(*origin).1, direction(*down != reverse))).collect()
    }

    /// A position among several columns is one run for each, which the server merges in order.
    fn slice_filter(&self, slice: &Slice, reverse: bool) -> Result<Document, CodecError> {
        let pieces = slice.without_start(self.view.shape, reverse);
        if let [piece] = &pieces[..] {
            return self.view.filter(piece, None);
        }
        let filters = pieces.iter().map(|piece| self.view.filter(piece, None));
        Ok(doc! { "$or" => filters.collect::<Result<Vec<_>, _>>()? })
    }

    /// Naming the index keeps the server to the plan that was costed.
    pub(super) fn hint(&self) -> Document {
        self.view.index.map(|index| doc! { "hint" => index }).unwrap_or_default()
    }

    fn union(&self, pipelines: Vec<Vec<Document>>) -> Command {
        let name = self.view.collection.name.as_str();
        let mut pipelines = pipelines.into_iter();
        let mut stages = pipelines.next().unwrap_or_default();
        stages.extend(pipelines.map(|more| doc! { "$unionWith" => doc! { "coll" => name, "pipeline" => more } }));
        let mut command = doc! { "aggregate" => name, "pipeline" => stages, "cursor" => Document::default() };
        command.append(self.hint());
        command.push("readConcern", self.read_concern());
        Command::Query(command)
    }

    /// A pipeline for one slice.
    pub(super) fn stages(
        &self,
        slice: &Slice,
        reverse: bool,
        limit: Option<usize>,
    ) -> Result<Vec<Document>, CodecError> {
        let is_by_id = self.holds_one_row(slice) && self.view.collection.structure == self.fetch.structure;
        let filter = if is_by_id {
            self.view.collection.fields.by_id(&slice.prefix)?
        } else {
            self.slice_filter(slice, reverse)?
        };
        let mut stages = vec![doc! { "$match" => filter }];
        let (sort, projection) = (self.sort(slice.prefix.len(), reverse), self.projection());
        stages.extend((!sort.is_empty()).then(|| doc! { "$sort" => sort }));
        stages.extend(limit.map(|limit| doc! { "$limit" => number(limit) }));
        stages.extend((!projection.is_empty()).then(|| doc! { "$project" => projection }));
        Ok(stages)
    }

    /// The slices and the limit in terms of documents.
    fn stored<'s>(&self, slices: &'s [Slice], limit: Option<usize>) -> (Cow<'s, [Slice]>, Option<usize>) {
        match self.view.buckets() {
            Some(buckets) => {
                (slices.iter().map(|slice| buckets.slice(slice)).collect(), limit.map(|rows| buckets.limit(rows)))
            }
            None => (slices.into(), limit),
        }
    }

    /// A slice's run, from the documents that were found for it.
    pub(super) fn run(
        &self,
        slice: &Slice,
        documents: Vec<&Document>,
        reverse: bool,
        limit: Option<usize>,
    ) -> Result<Run, CodecError> {
        let (is_full, mut rows) = (Some(documents.len()) == self.stored(&[], limit).1, Vec::new());
        for document in documents {
            rows.extend(self.rows(document, slice, reverse)?);
        }
        // The manual promises no order for what comes out of a union.
        let stored = |a: &[Value], b: &[Value]| self.view.shape.compare_sort_keys(a, b);
        rows.sort_by(|a, b| if reverse { stored(b, a) } else { stored(a, b) });
        let limit = limit.unwrap_or(usize::MAX);
        let more = !rows.is_empty() && (is_full || rows.len() > limit) && !self.holds_one_row(slice);
        rows.truncate(limit);
        Ok(Run { rows, more })
    }

    pub(super) fn range(
        &self,
        slices: &[Slice],
        reverse: bool,
        limit: Option<usize>,
    ) -> Result<Vec<Command>, CodecError> {
        let (slices, limit) = self.stored(slices, limit);
        let find = |filter: Document, sort: Document, limit: Option<usize>| {
            let mut options = Document::default();
            options.push_filled("sort", sort);
            limit.into_iter().for_each(|limit| options.push("limit", number(limit)));
            options.append(self.hint());
            self.find(filter, options)
        };
        let pipeline = |(at, slice): &(usize, &Slice)| {
            let mut stages = self.stages(slice, reverse, limit)?;
            stages.push(doc! { "$set" => doc! { SLICE => number(*at) } });
            Ok(stages)
        };
        let command = |Batch { slices, form }: Batch<'_>| match (form, slices.first()) {
            (Form::Single, Some((_, slice))) => {
                Ok(find(self.slice_filter(slice, reverse)?, self.sort(slice.prefix.len(), reverse), limit))
            }
            (Form::Listed(column), Some((_, first))) => {
                let values: Vec<&Value> = slices.iter().map(|(_, slice)| &slice.prefix[column]).collect();
                let sort = if self.holds_one_row(first) { Document::default() } else { self.sort(column, reverse) };
                Ok(find(self.view.filter(first, Some((column, &values)))?, sort, None))
            }
            _ => Ok(self.union(slices.iter().map(pipeline).collect::<Result<_, CodecError>>()?)),
        };
        self.batches(&slices, reverse, limit).into_iter().map(command).collect()
    }

    pub(super) fn runs(
        &self,
        slices: &[Slice],
        reverse: bool,
        limit: Option<usize>,
        responses: &[Vec<Document>],
    ) -> Result<Reply, CodecError> {
        let (stored, most) = self.stored(slices, limit);
        let batches = self.batches(&stored, reverse, most);
        if batches.len() != responses.len() {
            return Err(CodecError::Malformed(format!("{} responses to {} commands", responses.len(), batches.len())));
        }
        let mut found = vec![Vec::new(); slices.len()];
        for (batch, documents) in batches.iter().zip(responses) {
            let mut askers: BTreeMap<Option<&Value>, Vec<usize>> = BTreeMap::new();
            let listed = if let Form::Listed(column) = batch.form { Some(column) } else { None };
            for (at, slice) in &batch.slices {
                askers.entry(listed.map(|column| &slice.prefix[column])).or_default().push(*at);
            }
            for document in documents {
                let answered = match (&batch.form, listed) {
                    (Form::Union, _) => vec![position(document, SLICE, slices.len())?],
                    (_, Some(column)) => {
                        let (field, path) = self.view.collection.locate(self.view.plan.origins[column]);
                        let value = field.decode(document.at(&path))?;
                        let stray = || CodecError::Malformed(format!("a document with `{path}` of {value}"));
                        askers.get(&Some(&value)).ok_or_else(stray)?.clone()
                    }
                    (_, None) => askers.get(&None).cloned().unwrap_or_default(),
                };
                answered.into_iter().for_each(|at| found[at].push(document));
            }
        }
        let runs = slices.iter().zip(found).map(|(slice, documents)| self.run(slice, documents, reverse, limit));
        runs.collect::<Result<_, _>>().map(Reply::Runs)
    }

    pub(super) fn count(&self, slices: &[Slice]) -> Result<Vec<Command>, CodecError> {
        let pipeline = |(at, slice): (usize, &Slice)| {
            let group = doc! { ID => number(at), COUNT => doc! { "$sum" => 1 } };
            Ok(vec![doc! { "$match" => self.view.filter(slice, None)? }, doc! { "$group" => group }])
        };
        let pipelines = slices.iter().enumerate().map(pipeline).collect::<Result<Vec<_>, CodecError>>()?;
        Ok(pipelines.chunks(SLICES_PER_RANGE).map(|batch| self.union(batch.to_vec())).collect())
    }
}

/// An empty slice has no group, and counts 0.
pub(super) fn counts(slices: usize, responses: &[Vec<Document>]) -> Result<Reply, CodecError> {
    let mut counts = vec![0; slices];
    for group in responses.iter().flatten() {
        let count = group.get(COUNT).and_then(Bson::as_i64).and_then(|count| u64::try_from(count).ok());
        counts[position(group, ID, slices)?] =
            count.ok_or_else(|| CodecError::Malformed(format!("{group} is no count")))?;
    }
    Ok(Reply::Counts(counts))
}

fn position(document: &Document, field: &str, slices: usize) -> Result<usize, CodecError> {
    let at = document.get(field).and_then(Bson::as_i64).and_then(|at| usize::try_from(at).ok());
    at.filter(|at| *at < slices).ok_or_else(|| CodecError::Malformed(format!("`{field}` names no slice")))
}
