//! A design's forms and its encoding can be rolled out to and from.

use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use nosql_model_core::backend::Backend;
use nosql_model_core::call::{Call, Record};
use nosql_model_core::layout::Layout;
use nosql_model_core::runtime::{AsyncStore, Client, Timestamp};
use nosql_model_core::structure::Form;
use nosql_model_core::{Deployment, Design, Designer, Model, Modeler};
use nosql_model_live::data::{Maintenance, audit, run_step};
use pollster::block_on;

use crate::on_each_engine;
use crate::place::{Place, apply, design, go_on};

on_each_engine!(a_rollout_to_them_and_back_changes_no_answer);

const MODEL: &str = include_str!("../../../tests/techniques/mixed/model.yaml");

/// The same structures, as the first release would have held them.
fn plain<B: Backend>(design: &Design) -> Design {
    let mut layout: Layout<B::Binding> = design.layout().unwrap();
    layout.binding = None;
    layout.structures.retain(|entry| !matches!(entry.form, Form::Banded(_)));
    let scored =
        Vec::from_iter(layout.structures.iter().filter(|it| it.form == Form::Scored).map(|it| it.name.clone()));
    for entry in &mut layout.structures {
        (entry.form, entry.encoding) = (Form::Rows, 1);
        entry.index_of.take_if(|base| scored.contains(base));
    }
    Designer::<B>::new().evaluate(&Model::from_yaml(MODEL).unwrap(), &layout).unwrap()
}

async fn change<B: Backend, S: AsyncStore<B>>(client: &Client<B, S>, turn: i64, start: i64) {
    let entry = Call::new().value("board", "b").value("player", "p".repeat(turn as usize % 4));
    apply(client, "add_points", entry.value("score", turn * turn * 3001 - 9000)).await;
    let at = Timestamp::from_millis(start - turn * 1_000_000);
    apply(client, "report", Call::new().value("sensor", 1).value("at", at).value("value", turn as f64)).await;
    let product = Call::new().value("id", turn).value("price", "55.36");
    apply(client, "offer", product.value("details", format!(r#"{{"sizes":[{turn},2.5]}}"#))).await;
    apply(client, "raise", Call::new().value("id", 0).value("price", "-9.07")).await;
}

async fn answers<B: Backend, S: AsyncStore<B>>(client: &Client<B, S>) -> Vec<Vec<Record>> {
    let board = || Call::new().parameter("board", "b");
    let mut all = Vec::new();
    for (read, call) in [
        ("top", board()),
        ("ahead", board().parameter("score", 70_000)),
        ("behind", board().parameter("score", 70_000)),
        ("latest", Call::new().parameter("sensor", 1)),
        ("product", Call::new().parameter("id", 0)),
    ] {
        all.push(client.read(read, &call).await.unwrap().records);
    }
    all
}

fn a_rollout_to_them_and_back_changes_no_answer<D: Maintenance<Backend: Backend<Codec: Sync>>>(url: &str) {
    let (designer, new) = (Designer::<D::Backend>::new(), design::<D::Backend>(MODEL));
    let old = plain::<D::Backend>(&new);
    let deploy = |design: &Design| Arc::new(Deployment::<D::Backend>::from_design(design).unwrap());
    let (mut place, twin) = (Place::<D>::new(url, deploy(&old)), Client::in_memory(deploy(&old)));
    let start = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
    let mut turns = 0..;
    let mut carry_on = |client: &Client<D::Backend, Mutex<D>>, driver: &mut D, story: &str| {
        let turn = turns.next().unwrap();
        block_on(change(client, turn, start));
        block_on(change(&twin, turn, start));
        driver.settle().unwrap();
        assert_eq!(block_on(answers(client)), block_on(answers(&twin)), "{story}");
    };
    let (mut client, mut deployed) = (place.client(&place.deployment), old.clone());
    (0..4).for_each(|_| carry_on(&client, &mut place.driver, "at first"));
    for target in [&new, &old] {
        let rollout = designer.rollout(&deployed, target).unwrap();
        assert!(!rollout.steps().is_empty());
        for step in rollout.steps() {
            if let Some(stage) = step.task.stage() {
                client = place.client(&deploy(&rollout.evaluate(&designer, stage).unwrap()));
            }
            let report = run_step::<D>(&rollout, step, url, &place.options(), go_on).unwrap();
            assert!(report.passed(), "step {}", step.number);
            carry_on(&client, &mut place.driver, &format!("after step {}", step.number));
        }
        deployed = rollout.design().clone();
        assert!(audit::<D>(&deploy(&deployed), url, &place.options(), go_on).unwrap().passed());
    }
}
