//! The real binary, run in a folder of its own.

use std::fs;
use std::path::Path;
use std::process::Command;

use nosql_model::{Design, Model};
use serde_json::Value as Json;
use tempfile::TempDir;

const TARGETS: [&str; 4] = ["mongo", "dynamo", "cassandra", "redis"];

/// Some of its fields have names that YAML would read as a flag or a null.
const SHOP: &str = "\
entities:
  Order:
    count: 1M
    fields: {id: uuid, buyer: {type: uuid, distinct: 100k}, 'on': date, 'null': int, 'y': int}
reads:
  order: {from: Order, where: [id = :id], rate: 100/s}
  history: {from: Order, where: [buyer = :buyer], order_by: [on], limit: 20, rate: 100/s}
writes:
  place: {insert: Order, rate: 1k/day}
";

/// No item of DynamoDB's holds 1 MB.
const TOO_LARGE: &str = "\
entities:
  Scan: {count: 1k, fields: {id: uuid, image: {type: bytes, size: 1MB, max_size: 2MB}}}
reads:
  scan: {from: Scan, where: [id = :id], rate: 1/min}
";

/// A folder with a `shop.yaml`.
struct Folder(TempDir);

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(model: &str) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("shop.yaml"), model).unwrap();
        Self(folder)
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nosql-model"));
        command.current_dir(self.path()).args(arguments.split_whitespace());
        command
    }

    fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path().join(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path().join(file)).unwrap()
    }
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    fn printed(self, status: i32) -> String {
        assert_eq!((self.status, self.stderr.as_str()), (status, ""), "{}", self.stdout);
        self.stdout
    }

    #[track_caller]
    fn json(self, status: i32) -> Json {
        serde_json::from_str(&self.printed(status)).unwrap()
    }

    #[track_caller]
    fn assert_refused(self, words: &[&str]) {
        assert_eq!((self.status, self.stdout.as_str()), (2, ""), "{}", self.stderr);
        for word in words {
            assert!(self.stderr.contains(word), "`{word}` is not in:\n{}", self.stderr);
        }
    }
}

#[test]
fn design_prints_the_librarys_design_for_one_target_or_all() {
    let folder = Folder::with(SHOP);
    let model = Model::from_file(folder.path().join("shop.yaml")).unwrap();
    let all = folder.run("design shop.yaml --format json").json(0);
    assert_eq!(all["designs"].as_array().unwrap().len(), TARGETS.len());
    for (at, modeler) in nosql_model::modelers().iter().enumerate() {
        let one = folder.run(&format!("--format json design shop.yaml --target {}", TARGETS[at])).json(0);
        assert_eq!(one, all["designs"][at]);
        assert_eq!(serde_json::from_value::<Design>(one).unwrap(), modeler.design(&model).unwrap());
    }
}

#[test]
fn design_prints_text_of_the_width_asked_for() {
    let folder = Folder::with(SHOP);
    let text = folder.run("design shop.yaml --width 60").printed(0);
    assert!(TARGETS.iter().all(|target| text.contains(&format!("shop on {target}: "))), "{text}");
    assert_eq!(text.lines().map(str::len).max(), Some(60));
    assert!(text.contains("\nReasons\n"));
    assert!(!folder.run("design shop.yaml --compact").printed(0).contains("\nReasons\n"));
}

#[test]
fn an_error_finding_exits_with_1_and_still_prints_and_saves() {
    let folder = Folder::with(TOO_LARGE);
    assert!(folder.run("design shop.yaml --out out").printed(1).contains("error[record-too-large]"));
    assert!(folder.read("out/dynamo/design.json").contains("record-too-large"));
    folder.run("design shop.yaml --target mongo").printed(0);
}

#[test]
fn a_bad_model_is_refused_with_its_place_and_saves_nothing() {
    let folder = Folder::with(&SHOP.replacen("from: Order", "from: Ordr", 1));
    folder.run("design shop.yaml --format json --out out").assert_refused(&["shop.yaml:6:17", "did you mean `Order`?"]);
    assert_eq!(folder.list("."), ["shop.yaml"]);
    folder.run("design absent.yaml").assert_refused(&["absent.yaml"]);
}

#[test]
fn unknown_targets_and_bad_options_are_reported_together() {
    let folder = Folder::with(&format!("{SHOP}targets:\n  dinamo: {{}}\n  redis: {{nods: 3}}\n"));
    folder.run("design shop.yaml").assert_refused(&["shop.yaml:11:3", "`dynamo`?", "shop.yaml:12:11", "`nodes`?"]);
    folder.run("design shop.yaml --target mongo").assert_refused(&["`dynamo`?"]);

    let folder = Folder::with(&format!("{SHOP}targets:\n  redis: {{nodes: 0}}\n"));
    let run = folder.run("design shop.yaml");
    assert!(run.status == 2 && run.stderr.contains("shop.yaml: redis: option `nodes`"), "{}", run.stderr);
    assert_eq!(run.stdout.matches("patterns are served").count(), 3, "the other targets have their designs");
}

#[test]
fn bad_usage_is_refused() {
    let folder = Folder::with(SHOP);
    folder.run("").assert_refused(&["Usage:"]);
    folder.run("design").assert_refused(&["<MODEL>"]);
    folder.run("design shop.yaml --target postgres").assert_refused(&TARGETS);
    folder.run("design shop.yaml --width 3").assert_refused(&["--width"]);
}

#[test]
fn out_saves_each_target_with_a_layout_that_loads_again() {
    let folder = Folder::with(SHOP);
    let model = Model::from_file(folder.path().join("shop.yaml")).unwrap();
    let printed = folder.run("design shop.yaml --format json --out a/b").json(0);
    for (at, ending) in ["js", "sh", "cql", "redis"].into_iter().enumerate() {
        let read = |name: &str| folder.read(&format!("a/b/{}/{name}", TARGETS[at]));
        let design: Json = serde_json::from_str(&read("design.json")).unwrap();
        let layout: Json = serde_saphyr::from_str(&read("layout.yaml")).unwrap();
        assert_eq!((&design, &layout), (&printed["designs"][at], &design["layout"]));

        let artifacts = nosql_model::modelers()[at].artifacts(&model, &layout).unwrap();
        for artifact in &artifacts {
            assert_eq!(artifact.text, read(&artifact.name));
        }
        let scripts = ["schema", "sample-data", "queries"].map(|name| format!("{name}.{ending}"));
        for name in scripts.iter().map(String::as_str).chain(["samples.json"]) {
            assert!(artifacts.iter().any(|artifact| artifact.name == name), "{name}");
        }
    }
}

#[test]
fn out_replaces_its_own_files_and_no_others() {
    let folder = Folder::with(SHOP);
    fs::create_dir_all(folder.path().join("out/dynamo")).unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join("out/dynamo").join(name), text).unwrap();
    ["main.tf", "main.tf.orig", "notes.txt"].into_iter().for_each(|name| write(name, name));
    let first = folder.run("design shop.yaml --target dynamo --out out");
    assert!(first.status == 0 && first.stderr.contains("main.tf.orig2"), "{}", first.stderr);
    for (name, text) in [("notes.txt", "notes.txt"), ("main.tf.orig", "main.tf.orig"), ("main.tf.orig2", "main.tf")] {
        assert_eq!(folder.read(&format!("out/dynamo/{name}")), text);
    }
    assert!(folder.read("out/dynamo/main.tf").contains("aws_dynamodb_table"));

    // Our own files are replaced with no word, also after a run for another target. An edited one is kept.
    let names = folder.list("out/dynamo");
    fs::write(folder.path().join("shop.yaml"), SHOP.replace("Order", "Sale")).unwrap();
    folder.run("design shop.yaml --target redis --out out").printed(0);
    folder.run("design shop.yaml --target dynamo --out out").printed(0);
    assert_eq!(folder.list("out/dynamo"), names);
    assert!(folder.read("out/dynamo/layout.yaml").contains("Sale"));
    write("layout.yaml", "edited");
    assert_eq!(folder.run("design shop.yaml --target dynamo --out out").status, 0);
    assert_eq!(folder.read("out/dynamo/layout.yaml.orig"), "edited");
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = |name| fs::metadata(folder.path().join("out/dynamo").join(name)).unwrap().permissions().mode();
        assert_eq!((mode("schema.sh") & 0o100, mode("design.json") & 0o100), (0o100, 0));
    }
}

#[test]
fn a_file_that_cant_be_written_is_named_and_leaves_no_draft() {
    let folder = Folder::with(SHOP);
    fs::create_dir_all(folder.path().join("out/mongo/design.json")).unwrap();
    folder.run("design shop.yaml --target mongo --out out").assert_refused(&["can't write", "design.json"]);
    assert_eq!((folder.list("out"), folder.list("out/mongo")), (vec!["mongo".into()], vec!["design.json".into()]));
    folder.run("design shop.yaml --out shop.yaml").assert_refused(&["can't write shop.yaml"]);
}

#[test]
fn a_closed_pipe_changes_no_status() {
    let closed = || std::io::pipe().unwrap().1;
    let folder = Folder::with(TOO_LARGE);
    for (arguments, status) in [("schema", 0), ("rules", 0), ("--help", 0), ("design shop.yaml --target dynamo", 1)] {
        Run::of(folder.command(arguments).stdout(closed())).printed(status);
    }
    assert_eq!(Run::of(folder.command("design absent.yaml").stderr(closed())).status, 2);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_a_failure() {
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    Run::of(Folder::with(SHOP).command("schema").stdout(full)).assert_refused(&["standard output"]);
}

#[test]
fn review_reads_a_native_schema_as_windows_saves_it_and_shows_our_cost() {
    let folder = Folder::with(SHOP);
    let script = "\u{feff}CREATE TABLE orders (who uuid, \"on\" date, id uuid,\r\n PRIMARY KEY (who, \"on\"));";
    fs::write(folder.path().join("mine"), script.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())
        .unwrap();
    let review = "review shop.yaml -t cassandra --layout mine";
    folder.run(review).assert_refused(&["--map 'orders.who=PATH'"]);

    let design: Design =
        serde_json::from_value(folder.run(&format!("{review} --map orders.who=buyer --format json")).json(1)).unwrap();
    assert!(design.findings.iter().any(|it| it.rule == "key-collision" && it.subject == "orders"));
    let own = folder.run("design shop.yaml -t cassandra --format json").json(0);
    assert_eq!(design.decisions[0].rejected[0].cost, own["totals"]["cost"].as_f64());

    folder.run(&format!("{review} --map orders.who=byer")).assert_refused(&["mine:2:15", "did you mean `buyer`?"]);
    folder.run(&format!("{review} --map who")).assert_refused(&["orders.buyer=customer.id"]);
    folder.run("review shop.yaml -t redis --layout mine").assert_refused(&["mine:1:1", "no layout"]);
    folder.run("review shop.yaml -t redis --layout absent").assert_refused(&["can't read absent"]);
}

#[test]
fn schema_prints_the_model_files_schema() {
    assert_eq!(Folder::with(SHOP).run("schema").json(0), Model::json_schema().to_value());
}

#[test]
fn rules_lists_every_modelers_rules_and_explains_one() {
    let folder = Folder::with(SHOP);
    let (text, json) = (folder.run("rules").printed(0), folder.run("rules --format json").json(0));
    for modeler in nosql_model::modelers() {
        for rule in modeler.rules() {
            assert!(text.lines().any(|line| line.starts_with(&format!("{} ", rule.name))), "{}", rule.name);
            let mut listed = json["rules"].as_array().unwrap().iter().filter(|entry| entry["name"] == rule.name);
            assert!(listed.any(|entry| entry["targets"].as_array().unwrap().contains(&modeler.target().into())));
        }
    }

    let one = folder.run("rules tombstones --format json").json(0);
    assert_eq!(one["rules"].as_array().unwrap().len(), 1);
    let text = folder.run("rules tombstones --width 1000").printed(0);
    assert!(text.starts_with("tombstones (cassandra)\n") && text.contains(one["rules"][0]["fix"].as_str().unwrap()));
    assert!(text.contains(one["rules"][0]["reference"].as_str().unwrap()));
    assert!(one["rules"][0]["example"]["layout"].as_str().unwrap().lines().all(|line| text.contains(line)));
}

#[test]
fn deny_fails_on_warnings_that_the_model_does_not_allow() {
    let unbounded = SHOP.replace("'y': int", "tags: list<int>");
    let folder = Folder::with(&unbounded);
    assert!(folder.run("design shop.yaml -t redis").printed(0).contains("warning[unbounded-growth]"));
    assert!(folder.run("design shop.yaml -t redis --deny warnings").printed(1).contains("warning[unbounded-growth]"));
    folder.run("design shop.yaml -t redis --out saved").printed(0);
    folder.run("review shop.yaml -t redis --layout saved/redis/layout.yaml").printed(0);
    folder.run("review shop.yaml -t redis --layout saved/redis/layout.yaml --deny warnings").printed(1);
    folder.run("design shop.yaml --deny scan").assert_refused(&["warnings"]);

    let folder = Folder::with(&format!("{unbounded}targets: {{redis: {{nodes: 3, allow: [unbounded-growth]}}}}"));
    assert!(folder.run("design shop.yaml -t redis --deny warnings").printed(0).contains("note[cross-slot]"));
    folder.run("design shop.yaml -t redis --deny notes").printed(1);
}

#[test]
fn an_unknown_rule_gets_a_suggestion() {
    let folder = Folder::with(SHOP);
    folder.run("rules Hot_Partiton").assert_refused(&["did you mean `hot-partition`?"]);
    folder.run("rules zzz").assert_refused(&["`nosql-model rules` lists them"]);
}

#[test]
fn the_examples_in_help_run() {
    let folder = Folder::with(SHOP);
    fs::write(folder.path().join("dump.sql"), "CREATE TABLE notes (id int PRIMARY KEY)").unwrap();
    for command in ["", "design", "schema", "rules"] {
        let help = folder.run(&format!("{command} --help")).printed(0);
        let examples: Vec<_> = help.lines().filter_map(|line| line.strip_prefix("  nosql-model ")).collect();
        assert!(!examples.is_empty(), "{help}");
        for example in examples {
            // What follows is a description or the shell's business.
            let arguments = example.split("  ").next().unwrap().split(['|', '>']).next().unwrap();
            folder.run(arguments).printed(0);
        }
    }
}

#[test]
fn compare_recommends_among_the_targets_given() {
    let folder = Folder::with(SHOP);
    let run = folder.run("compare shop.yaml --target redis,dynamo --replay 5,2 --format json");
    let comparison: nosql_model::compare::Comparison = serde_json::from_str(&run.stdout).unwrap();
    let factors: Vec<_> = comparison.replays[0].steps.iter().map(|step| step.factor).collect();
    assert_eq!((run.status, comparison.designs.len(), factors), (0, 2, vec![2.0, 5.0]));

    let text = folder.run("compare shop.yaml --target redis,dynamo --no-replay").stdout;
    assert!(text.starts_with("shop: DynamoDB fits best\n") && !text.contains("breaks first"), "{text}");

    let refused = folder.run("compare shop.yaml --replay 0.5");
    assert!(refused.status == 2 && refused.stderr.contains("a factor is a number above 1"), "{}", refused.stderr);
}

#[test]
fn compare_fails_only_if_the_recommended_design_has_an_error() {
    let folder = Folder::with(TOO_LARGE);
    let status = |targets: &str| folder.run(&format!("compare shop.yaml --no-replay --target {targets}")).status;
    assert_eq!([status("dynamo,mongo"), status("dynamo")], [0, 1]);
}

#[test]
fn an_imported_model_designs_and_its_losses_are_told() {
    let folder = Folder::with("");
    fs::write(folder.path().join("a.sql"), "CREATE TABLE notes (id int PRIMARY KEY);\nCREATE VIEW v AS SELECT 1;")
        .unwrap();
    let run = folder.run("import a.sql");
    assert!(run.status == 0 && run.stderr.starts_with("note: a.sql:2: "), "{}", run.stderr);
    fs::write(folder.path().join("shop.yaml"), run.stdout).unwrap();
    assert_eq!(folder.run("design shop.yaml -t redis --format json").json(0)["model"], "a");
    let json = folder.run("import a.sql --format json").stdout;
    assert_eq!(Model::from_json(&json).unwrap(), Model::from_file(folder.path().join("shop.yaml")).unwrap());
    folder.run("import shop.yaml").assert_refused(&["shop.yaml", "no table"]);
}

#[test]
fn a_saved_design_is_kept_and_compared() {
    let folder = Folder::with(SHOP);
    folder.run("design shop.yaml --out old").printed(0);
    let next = SHOP.replace("reads:\n", "reads:\n  tall: {from: Order, where: [y = :y], limit: 5, rate: 50/s}\n");
    fs::write(folder.path().join("next.yaml"), next).unwrap();
    let kept = folder.run("design next.yaml --keep old/dynamo/design.json --format json").json(0);
    let steps = folder.run("diff old/dynamo/design.json next.yaml -t dynamo --out steps --format json").json(0);
    assert_eq!((&steps["schema_version"], &steps["steps"][0]["phase"]), (&2.into(), &"expand".into()));
    assert_eq!(serde_json::from_str::<Json>(&folder.read("steps/design.json")).unwrap()["layout"], kept["layout"]);
    assert_eq!(folder.run("diff shop.yaml next.yaml -t dynamo --format json").json(0), steps);

    folder.run("diff old/mongo/design.json next.yaml -t dynamo").assert_refused(&["for mongo, not dynamo"]);
    folder.run("design next.yaml --keep shop.yaml").assert_refused(&["shop.yaml is a model"]);
}

#[test]
fn a_model_and_its_saved_design_generate_the_same_code() {
    let folder = Folder::with(SHOP);
    let printed = folder.run("generate shop.yaml -t redis");
    assert!(printed.status == 0 && printed.stdout.contains("pub async fn history("), "{}", printed.stderr);
    assert_eq!(folder.run("design shop.yaml -t redis --out out").status, 0);
    fs::write(folder.path().join("shop.rs"), "// mine").unwrap();
    for saved in ["design.json", "deployment.json"] {
        let run = folder.run(&format!("generate out/redis/{saved} -t redis --out shop.rs"));
        assert_eq!((run.status, run.stdout.as_str()), (0, ""), "{}", run.stderr);
        assert_eq!(fs::read_to_string(folder.path().join("shop.rs")).unwrap(), printed.stdout);
    }
    assert_eq!(fs::read_to_string(folder.path().join("shop.rs.orig")).unwrap(), "// mine");
    assert!(!folder.path().join("shop.rs.orig2").exists());
    assert_eq!(folder.run("generate out/redis/design.json -t mongo").status, 2);
}

#[test]
fn a_pattern_that_gets_no_function_fails_generation() {
    let folder = Folder::with(SHOP);
    let layout = "structures: [{name: order, entity: Order, role: home, partition_key: [id]}]";
    fs::write(folder.path().join("layout.yaml"), layout).unwrap();
    let run = folder.run("generate shop.yaml -t redis --layout layout.yaml");
    assert!(
        run.status == 1 && run.stderr.contains("`history`") && !run.stdout.contains("fn history("),
        "{}",
        run.stderr
    );
}

#[test]
fn bash_completes_commands_and_targets() {
    let script = Folder::with(SHOP).run("completions bash").stdout;
    let complete = |words: &str, at: usize, current: &str, before: &str| {
        let call = format!("COMP_WORDS=({words}); COMP_CWORD={at}; _nosql__model nosql-model {current} {before}");
        let shell = Command::new("bash").arg("-c").arg(format!("{script}\n{call}; echo ${{COMPREPLY[@]}}")).output();
        String::from_utf8(shell.unwrap().stdout).unwrap()
    };
    assert_eq!(complete("nosql-model gen", 1, "gen", "nosql-model"), "generate\n");
    assert_eq!(complete("nosql-model design --target dy", 3, "dy", "--target"), "dynamo\n");
}

#[test]
fn review_reads_back_whatever_design_writes() {
    let folder = Folder::with(include_str!("../../examples/models/blog.yaml"));
    assert_eq!(folder.run("design shop.yaml --out out").status, 0);
    let plans = |json: &str| {
        let design: Design = serde_json::from_str(json).unwrap();
        Vec::from_iter(design.patterns().map(|plan| (plan.name.clone(), plan.access, plan.requests, plan.round_trips)))
    };
    for target in TARGETS {
        let is_schema = |name: &String| {
            ["schema.cql", "schema.js", "schema.sh", "main.", "cloudformation.", "workbench.", "layout."]
                .iter()
                .any(|it| name.starts_with(it))
        };
        for file in folder.list(&format!("out/{target}")).into_iter().filter(is_schema).chain([String::new()]) {
            let run = folder.run(&format!("review shop.yaml -t {target} --layout out/{target}/{file} --format json"));
            assert_eq!(run.status, 0, "{target}/{file}: {}", run.stderr);
            assert_eq!(
                plans(&run.stdout),
                plans(&folder.read(&format!("out/{target}/design.json"))),
                "{target}/{file}"
            );
        }
    }
}

#[test]
fn import_takes_plain_records_and_names_the_line_of_a_broken_one() {
    let folder = Folder::with(SHOP);
    fs::write(folder.path().join("people.json"), "{\"id\": 1, \"name\": \"Ada\"}\n{\"id\": 2}\n").unwrap();
    let fields = &folder.run("import people.json --format json").json(0)["entities"]["People"]["fields"];
    assert_eq!((&fields["id"]["type"], &fields["name"]["optional"]), (&"int".into(), &"50%".into()));
    fs::write(folder.path().join("people.json"), "{\"id\": NaN}").unwrap();
    folder.run("import people.json").assert_refused(&["people.json:1", "not JSON"]);
}
