//! Which layouts a ledger admits. The live suite keeps one on each engine.

use nosql_model::backend::{Codec, Evolving};
use nosql_model::ledger::{Entry, LedgerError};
use nosql_model::rollout::Stage;
use nosql_model::{Cassandra, Deployment, Designer, Dynamo, Mongo, Redis};

use crate::{design, model};

const OLD: &str = include_str!("../losses/rollout/old.yaml");
const NEW: &str = include_str!("../losses/rollout/new.yaml");

fn deployed<B: Evolving>(yaml: &str) -> Deployment<B> {
    Deployment::from_design(&design::<B>(yaml)).unwrap()
}

fn ledger_of<B: Evolving>(yaml: &str) -> Vec<String> {
    vec![Entry::new(deployed::<B>(yaml).fingerprint()).to_json()]
}

/// Stores hold these, so a change here would lock every application out.
#[test]
fn the_saved_designs_keep_their_fingerprints() {
    fn id<B: Evolving>() -> String {
        let ids = ["design", "deployment"].map(|file| {
            let text = std::fs::read_to_string(format!("tests/saved/v1/{}/{file}.json", B::TARGET)).unwrap();
            Deployment::<B>::from_json(&text).unwrap().fingerprint().id()
        });
        assert_eq!(ids[0], ids[1]);
        ids[0].clone()
    }
    assert_eq!(
        [id::<Mongo>(), id::<Dynamo>(), id::<Cassandra>(), id::<Redis>()],
        ["096102342a1fd086", "27da7b0b47e32b40", "ea54bbc7149682c6", "93559aff8815ffcd"]
    );
}

fn only_storage_counts<B: Evolving>() {
    let (ledger, edited) = (ledger_of::<B>(OLD), |old, new| deployed::<B>(&OLD.replace(old, new)));
    let script = deployed::<B>(OLD).codec.artifacts().remove(0).text;
    assert!(script.contains(&deployed::<B>(OLD).fingerprint().id()), "{script}");
    for admitted in [edited("count: 1M", "count: 1.1M"), edited("2k/s", "2100/s"), edited("size: 20", "size: 21")] {
        assert!(admitted.check_ledger(&ledger).unwrap().is_some());
    }
    let gains = "state: string, note: {type: int, optional: true}";
    for refused in [edited("n: int", "n: float"), edited("state: string", gains)] {
        assert!(matches!(refused.check_ledger(&ledger), Err(LedgerError::OtherLayout { .. })), "{}", B::TARGET);
    }
    let neighbour = OLD.replace("name: orders", "name: bills").replace("Order", "Bill").replace("Line", "Item");
    assert_eq!(deployed::<B>(&neighbour).check_ledger(&ledger), Ok(None));
}

#[test]
fn figures_may_change_and_storage_may_not() {
    only_storage_counts::<Mongo>();
    only_storage_counts::<Dynamo>();
    only_storage_counts::<Cassandra>();
    only_storage_counts::<Redis>();
}

fn each_stage_has_its_time<B: Evolving>(new: &str) {
    let (designer, old) = (Designer::<B>::new(), design::<B>(OLD));
    let rollout = designer.rollout(&old, &designer.redesign(&model(new), &old).unwrap()).unwrap();
    let first = Entry::new(Deployment::<B>::from_design(&old).unwrap().fingerprint());
    assert_eq!(first.admit(&rollout.deployment(Stage::Expanded).fingerprint()), Ok(()), "{rollout}");
    for done in 1..=rollout.steps().len() {
        let entry = rollout.entry_after(done, &first);
        let admits = |stage| entry.admit(&rollout.deployment(stage).fingerprint()).is_ok();
        let (running, coming) = (rollout.stage_after(done), rollout.stage_after(done + 1));
        assert!(admits(running) && admits(coming), "{rollout}");
        assert_eq!(admits(Stage::Old), running == Stage::Old, "{done}: {rollout}");
        assert!(coming >= Stage::Switched || !admits(Stage::New), "{done}: {rollout}");
    }
    // The saved design gives the same rollout as the model that it came from.
    let again = designer.rollout(&old, rollout.design()).unwrap();
    assert_eq!(again.done_in(&rollout.entry_after(1, &first)), Some(1));
    let fresh = designer.deploy(&model(new), &rollout.design().layout().unwrap()).unwrap();
    assert_eq!(rollout.entry_after(rollout.steps().len(), &first).admit(&fresh.fingerprint()), Ok(()));
}

#[test]
fn a_rollout_admits_the_stage_that_runs_and_the_next() {
    for new in [NEW, &OLD.replace("state: string", "state: string, channel: {type: int, default: 1}")] {
        each_stage_has_its_time::<Mongo>(new);
        each_stage_has_its_time::<Dynamo>(new);
        each_stage_has_its_time::<Cassandra>(new);
        each_stage_has_its_time::<Redis>(new);
    }
}

#[test]
fn an_entry_that_cannot_be_read_is_an_error() {
    let entry = ledger_of::<Redis>(OLD).remove(0);
    for text in [entry.replace("\"version\":1", "\"version\":2"), entry[..20].to_owned()] {
        assert!(matches!(deployed::<Redis>(OLD).check_ledger(&[text]), Err(LedgerError::Unreadable(_))));
    }
}
