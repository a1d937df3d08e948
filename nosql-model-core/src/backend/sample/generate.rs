//! Making the samples.

use std::collections::BTreeMap;

use super::recorder::Recorder;
use super::{Ending, Example, Samples, Step};
use crate::data::{Dataset, Generator, Readable, clock, load_order};
use crate::execute::Executor;
use crate::execute::call::Call;
use crate::model::{Change, Write};
use crate::storage::codec::Codec;
use crate::storage::engine::Engine;
use crate::storage::memory::MemoryStore;
use crate::storage::request::Edit;

impl Samples {
    pub(crate) fn new(executor: &Executor, engine: &dyn Engine, codec: &impl Codec) -> Self {
        let (schema, model) = (executor.schema(), executor.schema().model());
        let (mut generator, now) = (Generator::readable(model), clock(model));
        let mut recorder = Recorder::new(executor, codec, MemoryStore::for_engine(schema, engine), now);

        let mut refusals = BTreeMap::new();
        let mut data = generator.load_into(now, |loader, call| match recorder.write(&loader.name, &call) {
            Ok(_) => true,
            Err(problem) => {
                refusals.entry(loader.name.clone()).or_insert(problem);
                false
            }
        });
        let empty = model.entities().filter(|(id, _)| data.records(*id).len() == 0);
        let gaps = (empty.map(|(_, entity)| format!("{} has no samples.", entity.name)))
            .chain(refusals.iter().map(|(loader, problem)| format!("Could not {loader}: {problem}.")))
            .collect();
        let stored = schema.structures().map(|(id, structure)| {
            let adds = engine.profile().capabilities.accumulates(&structure.shape);
            (
                recorder.store.rows(id).cloned().collect(),
                if adds { Edit::Accumulate } else { Edit::Put { replaces: false } },
            )
        });
        let stored = stored.collect();

        let mut examples = Vec::new();
        for read in model.reads() {
            let call = generator.best_read(&data, read, now);
            let run = recorder.read(&read.name, &call).map(|(steps, records)| (steps, Ending::Returned(records)));
            examples.push(Example::new(&read.name, &read.about, call, run));
        }
        let mut writes: Vec<&Write> = model.writes().iter().collect();
        let loaders = load_order(model);
        writes.sort_by_key(|write| turn(&loaders, write));
        examples.extend(writes.into_iter().map(|write| example_of(write, &mut generator, &mut data, &mut recorder)));
        Self { schema: schema.clone(), now, stored, gaps, examples }
    }
}

impl Example {
    fn new(name: &str, about: &Option<String>, call: Call, run: Result<(Vec<Step>, Ending), String>) -> Self {
        let (steps, ending) = run.unwrap_or_else(|problem| (Vec::new(), Ending::Skipped(problem)));
        Self { name: name.to_owned(), about: about.clone(), call, steps, uses_journal: false, ending }
    }
}

/// Parents are inserted first and deleted last, so that every write has something to work on.
fn turn(loaders: &[Write], write: &Write) -> (u8, usize) {
    let depth = loaders.iter().position(|loader| loader.action.entity == write.action.entity).unwrap_or_default();
    match write.action.change {
        Change::Insert { .. } => (0, depth),
        Change::Link(_) => (1, 0),
        Change::Update { .. } => (2, 0),
        Change::Unlink(_) => (3, 0),
        Change::Delete => (4, usize::MAX - depth),
    }
}

fn example_of<C: Codec>(
    write: &Write,
    generator: &mut Generator<Readable<'_>>,
    data: &mut Dataset,
    recorder: &mut Recorder<'_, C>,
) -> Example {
    let Some((call, after)) = generator.applying(data, write, clock(data.model())) else {
        let problem = "no call was found that applies to the samples".to_owned();
        return Example::new(&write.name, &write.about, Call::new(), Err(problem));
    };
    let run = recorder.write(&write.name, &call).map(|steps| (steps, Ending::Applied));
    if run.is_ok() {
        *data = after;
    }
    Example {
        uses_journal: recorder.executor.uses_journal(&write.name),
        ..Example::new(&write.name, &write.about, call, run)
    }
}
