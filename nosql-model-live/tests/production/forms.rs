//! A design's forms and its encoding can be rolled out to and from.

use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use nosql_model_core::backend::Backend;
use nosql_model_core::call::{Call, Record};
use nosql_model_core::layout::{Layout, StructureLayout};
use nosql_model_core::runtime::{AsyncStore, Client, Timestamp, Value};
use nosql_model_core::structure::Form;
use nosql_model_core::{Deployment, Design, Designer, Model, Modeler};
use nosql_model_live::data::{Maintenance, audit, run_step};
use pollster::block_on;

use crate::on_each_engine;
use crate::place::{Place, apply, design, go_on};

on_each_engine!(scores_series_and_encodings_roll_out_and_back, sets_lists_and_totals_roll_out_and_back);

macro_rules! model {
    ($name:literal) => {
        include_str!(concat!("../../../tests/techniques/", $name, "/model.yaml"))
    };
}

type Calls = Vec<(&'static str, Call)>;

/// The same structures, as the first release would have held them.
fn plain<B: Backend>(model: &str, design: &Design) -> Design {
    let mut layout: Layout<B::Binding> = design.layout().unwrap();
    layout.binding = None;
    let is_ranking =
        |it: &StructureLayout| it.index_of.is_none() && it.sort_key.iter().any(|part| part.starts_with("sum("));
    layout.structures.retain(|entry| !matches!(entry.form, Form::Banded(_) | Form::Recounted) && !is_ranking(entry));
    let scored =
        Vec::from_iter(layout.structures.iter().filter(|it| it.form == Form::Scored).map(|it| it.name.clone()));
    for entry in &mut layout.structures {
        (entry.form, entry.encoding) = (Form::Rows, 1);
        entry.index_of.take_if(|base| scored.contains(base));
    }
    Designer::<B>::new().evaluate(&Model::from_yaml(model).unwrap(), &layout).unwrap()
}

fn scores_series_and_encodings_roll_out_and_back<D: Maintenance<Backend: Backend<Codec: Sync>>>(url: &str) {
    let start = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
    let writes = |turn: i64| {
        let entry = Call::new().value("board", "b").value("player", "p".repeat(turn as usize % 4));
        let at = Timestamp::from_millis(start - turn * 1_000_000);
        let product = Call::new().value("id", turn).value("price", "55.36");
        vec![
            ("add_points", entry.value("score", turn * turn * 3001 - 9000)),
            ("report", Call::new().value("sensor", 1).value("at", at).value("value", turn as f64)),
            ("offer", product.value("details", format!(r#"{{"sizes":[{turn},2.5]}}"#))),
            ("raise", Call::new().value("id", 0).value("price", "-9.07")),
        ]
    };
    let board = || Call::new().parameter("board", "b");
    let reads = vec![
        ("top", board()),
        ("ahead", board().parameter("score", 70_000)),
        ("behind", board().parameter("score", 70_000)),
        ("latest", Call::new().parameter("sensor", 1)),
        ("product", Call::new().parameter("id", 0)),
    ];
    there_and_back::<D>(url, model!("mixed"), writes, &reads);
}

fn sets_lists_and_totals_roll_out_and_back<D: Maintenance<Backend: Backend<Codec: Sync>>>(url: &str) {
    let call = Call::new;
    match D::Backend::TARGET {
        "redis" => {
            let tags = |turn: i64| Value::List(vec!["a".into(), ["b", "c"][turn as usize % 2].into()]);
            let writes = |turn| {
                vec![
                    ("upload", call().value("id", turn).value("title", "t").value("tags", tags(turn))),
                    ("retag", call().value("id", turn / 2).value("tags", tags(turn))),
                ]
            };
            there_and_back::<D>(
                url,
                model!("tag-sets"),
                writes,
                &[("tagged", call().parameter("first", "a").parameter("second", "b"))],
            );
            let writes = |turn: i64| vec![("deliver", call().value("user", 1).value("post", turn * 37 % 101))];
            there_and_back::<D>(url, model!("timelines"), writes, &[("timeline", call().parameter("user", 1))]);
        }
        "cassandra" => {
            let id = |turn: i64| format!("00000000-0000-0000-0000-{turn:012}");
            let sale = |sale, turn: i64| {
                call().value("id", id(sale)).value("product", turn % 5).value("amount", turn * turn + 1)
            };
            let writes =
                |turn| vec![("sell", sale(turn, turn).value("shop", 1)), ("correct", sale(turn / 2, turn + 2))];
            there_and_back::<D>(url, model!("best-sellers"), writes, &[("best", call().parameter("shop", 1))]);
        }
        _ => {
            let offer =
                |seller: i64, price: i64| call().value("product", 1).value("seller", seller).value("price", price);
            let writes = |turn| {
                vec![
                    ("offer", offer(turn, 100 - turn).value("note", "n")),
                    ("reprice", offer(turn / 2, turn * 37 % 101)),
                ]
            };
            there_and_back::<D>(url, model!("lowest-price"), writes, &[("from_price", call().parameter("product", 1))]);
        }
    }
}

async fn answers<B: Backend, S: AsyncStore<B>>(client: &Client<B, S>, reads: &[(&str, Call)]) -> Vec<Vec<Record>> {
    let mut all = Vec::new();
    for (read, call) in reads {
        let mut records = client.read(read, call).await.unwrap().records;
        // It asks for no order.
        if *read == "tagged" {
            records.sort();
        }
        all.push(records);
    }
    all
}

/// Rolls a model's design out from its plain form and back, with some `writes` after each step.
fn there_and_back<D: Maintenance<Backend: Backend<Codec: Sync>>>(
    url: &str,
    model: &str,
    writes: impl Fn(i64) -> Calls,
    reads: &[(&str, Call)],
) {
    let (designer, new) = (Designer::<D::Backend>::new(), design::<D::Backend>(model));
    let old = plain::<D::Backend>(model, &new);
    let deploy = |design: &Design| Arc::new(Deployment::<D::Backend>::from_design(design).unwrap());
    let (mut place, twin) = (Place::<D>::new(url, deploy(&old)), Client::in_memory(deploy(&old)));
    let mut turns = 0..;
    let mut carry_on = |client: &Client<D::Backend, Mutex<D>>, driver: &mut D, story: &str| {
        for (write, call) in writes(turns.next().unwrap()) {
            block_on(apply(client, write, call.clone()));
            block_on(apply(&twin, write, call));
        }
        driver.settle().unwrap();
        assert_eq!(block_on(answers(client, reads)), block_on(answers(&twin, reads)), "{story}");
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
