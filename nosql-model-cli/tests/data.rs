//! `migrate`, `diff --step` and `audit`, run as a user would.
#![cfg(feature = "redis")]

use std::process::Command;

use nosql_model::{Deployment, Redis};
use nosql_model_live::redis::RedisDriver;
use nosql_model_live::{Driver, Sandbox};

#[test]
#[ignore = "needs an engine"]
fn a_migration_is_rolled_out_in_order_and_once() {
    let (folder, url) = (tempfile::TempDir::new().unwrap(), std::env::var("NOSQL_MODEL_REDIS_URL").unwrap());
    let (name, models) =
        (format!("cli_{}", std::process::id()), concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/losses/rollout"));
    ["old.yaml", "new.yaml"]
        .iter()
        .for_each(|file| _ = std::fs::copy(format!("{models}/{file}"), folder.path().join(file)).unwrap());
    let source = "CREATE TABLE orders (id int PRIMARY KEY, state text); CREATE TABLE lines (order_id int, n int, sku text);
        WITH RECURSIVE ids (id) AS (SELECT 1 UNION SELECT id + 1 FROM ids WHERE id < 100) INSERT INTO orders SELECT id, 'open' FROM ids;
        INSERT INTO lines SELECT id, 1, 'a' FROM orders UNION SELECT id, 2, 'b' FROM orders";
    let fill = "import sqlite3, sys; sqlite3.connect('shop.db').executescript(sys.argv[1])";
    assert!(Command::new("python3").current_dir(&folder).args(["-c", fill, source]).status().unwrap().success());
    let run = |arguments: &str| {
        let arguments = arguments.replace("HERE", &format!("--url {url} --name {name}"));
        let mut command = Command::new(env!("CARGO_BIN_EXE_nosql-model"));
        let output = command.current_dir(&folder).args(arguments.split(' ')).args(["-t", "redis"]).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let says = |arguments: &str, status: i32, text: &str| {
        let (code, told) = run(arguments);
        assert!(code == status && told.contains(text) && !told.contains('\u{1b}'), "{arguments}: {code}: {told}");
    };
    says("audit old.yaml HERE", 2, "holds no row");
    says("migrate old.yaml --from sqlite:shop.db HERE", 0, "reading lines: 0 of 200\n");
    says("audit new.yaml HERE", 2, "nosql-model diff");

    let plan: serde_json::Value =
        serde_json::from_str(&run("diff old.yaml new.yaml --out plan --format json").1).unwrap();
    let last = plan["steps"].as_array().unwrap().len();
    let step = |number: usize| format!("diff old.yaml new.yaml HERE --allow-destructive --step {number}");
    says(&step(last), 2, "first run `--step 1`");
    says(&step(1), 0, "Step 1 is done");
    says("audit plan/expanded/model.json --layout plan/expanded/layout.yaml HERE", 1, "Missing");
    says("diff old.yaml plan/design.json HERE --done 0", 0, "has 0 of");
    (1..=last).for_each(|number| says(&step(number), 0, "is done"));
    (1..=last).for_each(|number| says(&step(number), 0, "was done already"));
    let audit: serde_json::Value =
        serde_json::Deserializer::from_str(&run("audit plan/design.json HERE --format json").1)
            .into_iter()
            .next()
            .unwrap()
            .unwrap();
    let lines = audit["structures"].as_array().unwrap().iter().find(|held| held["name"] == "line").unwrap();
    assert_eq!(lines["rows"], 200);

    let new = Deployment::<Redis>::from_json(&std::fs::read_to_string(folder.path().join("plan/design.json")).unwrap())
        .unwrap();
    RedisDriver::connect(&Sandbox::new(&url, &name), new.executor.schema(), &new.codec).unwrap().remove().unwrap();
}
