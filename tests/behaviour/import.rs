//! Models from SQL.

use nosql_model::import::{Database, Import, ImportError, Sql, Workload};
use nosql_model::{Designer, Modeler, Mongo};
use serde_json::{Value as Json, json};

const PG_DUMP: &str = r#"\restrict abc
SET client_encoding = 'UTF8';
CREATE TYPE public.state AS ENUM ('open', 'it''s done');
CREATE FUNCTION public.noise() RETURNS void LANGUAGE sql AS $body$ CREATE TABLE ghost (id int); $body$;
CREATE TABLE public.customers (id bigint NOT NULL, name character varying(80) NOT NULL, boss_id bigint);
CREATE TABLE public.orders (
    id bigint NOT NULL,
    customer_id bigint NOT NULL,
    state public.state DEFAULT 'open'::public.state NOT NULL,
    total numeric(10,3),
    placed_at timestamp with time zone NOT NULL
);
CREATE TABLE public.tags (id integer NOT NULL, label text);
CREATE TABLE public.order_tags (order_id bigint NOT NULL, tag_id integer NOT NULL);
CREATE VIEW public.big AS SELECT * FROM public.orders;
COPY public.tags (id, label) FROM stdin;
1	it's; CREATE TABLE
\.
ALTER TABLE ONLY public.customers ADD CONSTRAINT c PRIMARY KEY (id);
ALTER TABLE ONLY public.orders ADD CONSTRAINT o PRIMARY KEY (id);
ALTER TABLE ONLY public.tags ADD CONSTRAINT t PRIMARY KEY (id);
ALTER TABLE ONLY public.order_tags ADD CONSTRAINT ot PRIMARY KEY (order_id, tag_id);
ALTER TABLE ONLY public.customers ADD CONSTRAINT f0 FOREIGN KEY (boss_id) REFERENCES public.customers(id);
ALTER TABLE ONLY public.orders ADD CONSTRAINT f1 FOREIGN KEY (customer_id) REFERENCES public.customers(id);
ALTER TABLE ONLY public.order_tags ADD CONSTRAINT f2 FOREIGN KEY (order_id) REFERENCES public.orders(id);
ALTER TABLE ONLY public.order_tags ADD CONSTRAINT f3 FOREIGN KEY (tag_id) REFERENCES public.tags(id);
"#;

fn try_import(ddl: &str, queries: Option<&str>) -> Result<Import, ImportError> {
    let workload = queries.map(|text| Workload::new(&Sql::new("q.sql", text))).transpose()?;
    Database::from_ddl(&Sql::new("s.sql", ddl))?.import("shop", workload.as_ref())
}

fn import(ddl: &str, queries: Option<&str>) -> (Import, Json) {
    let import = try_import(ddl, queries).unwrap();
    assert!(Designer::<Mongo>::new().design(&import.model).is_ok());
    let json = import.model.to_json();
    (import, json)
}

fn ends(model: &Json) -> Vec<String> {
    let spell = |held: &Json| format!("{} {} {}", held["kind"], held["from"], held["to"]).replace('"', "");
    let mut ends: Vec<String> = model["relationships"].as_array().unwrap().iter().map(spell).collect();
    ends.sort();
    ends
}

fn names(map: &Json) -> Vec<&str> {
    let mut names: Vec<&str> = map.as_object().unwrap().keys().map(String::as_str).collect();
    names.sort();
    names
}

#[test]
fn a_dump_becomes_a_commented_model() {
    insta::assert_snapshot!(import(PG_DUMP, None).0.yaml);
}

#[test]
fn each_dialect_gives_the_same_entities() {
    let mysql = "/*!40101 SET NAMES utf8 */;\nCREATE TABLE `Customer` (`Id` int unsigned NOT NULL AUTO_INCREMENT,
        `Name` varchar(9) COMMENT 'a \\' b', PRIMARY KEY (`Id`), KEY `n` (`Name`)) ENGINE=InnoDB;
        CREATE TABLE `Order` (`Id` int NOT NULL, `CustomerId` int NOT NULL, PRIMARY KEY (`Id`),
        CONSTRAINT `f` FOREIGN KEY (`CustomerId`) REFERENCES `Customer` (`Id`));
DELIMITER ;;\nCREATE TRIGGER t AFTER INSERT ON `Order` FOR EACH ROW BEGIN DROP TABLE Customer; END;;\nDELIMITER ;";
    let sql_server = "CREATE TABLE [dbo].[Customer] ([Id] INT IDENTITY(1,1), [Name] NVARCHAR(MAX),
        CONSTRAINT [p] PRIMARY KEY CLUSTERED ([Id] ASC))\r\nGO\r\nCREATE TABLE [dbo].[Order] ([Id] INT PRIMARY KEY,
        [CustomerId] INT NOT NULL)\r\nGO\r\nALTER TABLE [dbo].[Order] WITH CHECK ADD CONSTRAINT [f]
        FOREIGN KEY ([CustomerId]) REFERENCES [dbo].[Customer] ([Id])\r\nGO";
    let sqlite = "\u{feff}create table customer(id integer primary key autoincrement, name);
        create table \"order\"(id integer primary key, customer_id not null references customer) without rowid";
    let migrations = r#"CREATE TABLE "User" ("id" int PRIMARY KEY, "nick" text, "old" text);
        CREATE TABLE "Gone" ("id" int PRIMARY KEY); CREATE TABLE "Order" ("id" int PRIMARY KEY);
        ALTER TABLE "User" RENAME TO "Customer"; ALTER TABLE "Customer" RENAME COLUMN "nick" TO "name";
        ALTER TABLE "Customer" DROP COLUMN "old"; DROP TABLE "Gone";
        ALTER TABLE "Order" ADD COLUMN "customerId" int NOT NULL,
          ADD CONSTRAINT "f" FOREIGN KEY ("customerId") REFERENCES "Customer"("id");"#;
    for ddl in [mysql, sql_server, sqlite, migrations] {
        let (_, model) = import(ddl, None);
        assert_eq!(names(&model["entities"]), ["Customer", "Order"], "{ddl}");
        assert_eq!(names(&model["entities"]["Customer"]["fields"]), ["id", "name"], "{ddl}");
        assert_eq!(ends(&model), ["one-to-many Customer.orders Order.customer"], "{ddl}");
    }
}

#[test]
fn statements_become_patterns_and_the_rest_is_told_by_line() {
    let queries = "\
-- name: history
-- rate: 500/s
SELECT o.id, c.name FROM orders o JOIN customers AS c ON c.id = o.customer_id
  WHERE o.customer_id = $1 AND o.state = 'open' ORDER BY o.placed_at DESC LIMIT 20;
SELECT o.id FROM orders o JOIN order_tags x ON x.order_id = o.id JOIN tags t ON t.id = x.tag_id WHERE t.label = ?;
SELECT c.name, b.name FROM customers c LEFT JOIN customers b ON b.id = c.boss_id WHERE c.id IN ($1, $2);
SELECT state, count(*), sum(total) AS revenue FROM orders WHERE placed_at BETWEEN :a AND :b GROUP BY state;
UPDATE orders SET total = total + $1, state = $2 WHERE id = $3;
INSERT INTO order_tags (order_id, tag_id) VALUES ($1, $2);
DELETE FROM orders WHERE id = $1;
SELECT id FROM orders WHERE total > id;
SELECT nothing FROM orders;
COMMIT;";
    let (import, model) = import(PG_DUMP, Some(queries));
    let skipped = import.notes.iter().filter(|note| note.file == "q.sql" && note.message.starts_with("skipped"));
    assert_eq!(Vec::from_iter(skipped.map(|note| note.line)), [11, 12]);
    assert_eq!(model["reads"]["history"]["order_by"], json!(["placed_at desc"]));
    insta::assert_snapshot!(import.yaml.split_once("\nreads:").unwrap().1);
}

#[test]
fn counted_calls_become_rates() {
    let csv = "Exported on Monday\n\nuserid,calls,query\n10,86400,\"SELECT name\nFROM customers WHERE id = $1\"\n\
        ,,\n  \n11,1.728E+05,SELECT name FROM customers WHERE id = $1\n";
    let (import, _) = import(PG_DUMP, Some(csv));
    assert_eq!(Vec::from_iter(import.model.reads().iter().map(|read| read.traffic.rate.get())), [3.0]);
    let error = try_import(PG_DUMP, Some("query,calls\nSELECT 1,many\n")).unwrap_err();
    assert_eq!(error.to_string(), "q.sql:2: `many` is no count of calls");
}

#[test]
fn names_stay_text() {
    let (import, model) =
        import("CREATE TABLE \"a: {b}\n#\" (\"no\" int PRIMARY KEY, \"1 'x'\" text, \"*\" int)", None);
    let entity = model["entities"].as_object().unwrap().values().next().unwrap();
    assert_eq!(entity["table"], json!(["a: {b}\n#"]), "{}", import.yaml);
    let mut columns =
        Vec::from_iter(entity["fields"].as_object().unwrap().values().map(|field| field["column"].as_str().unwrap()));
    columns.sort();
    assert_eq!(columns, ["*", "1 'x'", "no"]);
}

#[test]
fn text_that_is_cut_anywhere_gives_a_model_or_a_message() {
    let outcomes = (0..PG_DUMP.len()).step_by(7).map(|cut| try_import(&PG_DUMP[..cut], Some(&PG_DUMP[cut..])).is_ok());
    let outcomes: Vec<bool> = outcomes.collect();
    assert!(outcomes.contains(&true) && outcomes.contains(&false));
    let error = try_import("CREATE TABLE a (id int);\nCREATE TABLE b (note text DEFAULT 'open", None).unwrap_err();
    assert!(error.to_string().starts_with("s.sql:2: "), "{error}");
}

#[test]
fn a_file_past_a_limit_is_refused_at_its_line() {
    let each = |count: usize, line: fn(usize) -> String| (0..count).map(line).collect::<String>();
    let table = "CREATE TABLE a (id int PRIMARY KEY, n int);";
    let wide = format!("\nCREATE TABLE a (id int{});", each(5000, |at| format!(", c{at} int")));
    let reads = each(10_001, |at| format!("SELECT id FROM a WHERE n = {at};\n"));
    for (ddl, queries, message) in [
        (&wide[..], None, ":2: there are more than 5000 columns"),
        (&each(5001, |at| format!("CREATE TABLE t{at} (id int);\n")), None, ":5001: there are more than 5000 tables"),
        (table, Some(&reads[..]), ":10001: there are more than 10000 statements"),
    ] {
        let error = try_import(ddl, queries).unwrap_err();
        assert!(matches!(error, ImportError::TooLarge(_)) && error.to_string().contains(message), "{error}");
    }
}

const JOBS: &str = "
CREATE TABLE users (id bigint PRIMARY KEY, email text NOT NULL, handle citext UNIQUE, phone text, bio text,
    state varchar(9), visits int NOT NULL, tags text[] NOT NULL, deleted_at timestamptz(3));
CREATE UNIQUE INDEX a ON users USING btree (lower((email)::text));
CREATE UNIQUE INDEX b ON users (phone) WHERE ((deleted_at IS NULL) AND ((state)::text <> 'banned'::text));
CREATE UNIQUE INDEX c ON users (bio) WHERE visits > id;
CREATE TABLE jobs (id bigint PRIMARY KEY, state text NOT NULL, at timestamptz(3) NOT NULL);";

#[test]
fn case_and_partial_indexes_are_kept() {
    let (import, json) = import(JOBS, None);
    let user = &json["entities"]["User"];
    let cases = ["email", "handle", "phone"].map(|field| user["fields"][field]["case"] == "insensitive");
    assert_eq!(cases, [true, true, false]);
    let partial = json!({"fields": ["phone"], "where": ["deleted_at is null", "state != 'banned'"]});
    assert_eq!(user["unique"], json!([["email"], ["handle"], partial]));
    assert!(import.notes.iter().any(|note| note.message.starts_with("skipped a partial unique index of users")));
}

#[test]
fn a_collation_folds_only_what_is_compared() {
    let ddl = "CREATE TABLE `t` (`id` int PRIMARY KEY, `a` varchar(9), `b` varchar(9) COLLATE utf8mb4_bin, `c` text)
        ENGINE=InnoDB COLLATE=utf8mb4_general_ci;";
    let (_, json) = import(ddl, Some("SELECT c FROM t WHERE a = ? AND b = ?"));
    assert_eq!(
        ["a", "b", "c"].map(|field| json["entities"]["T"]["fields"][field]["case"] == "insensitive"),
        [true, false, false]
    );
}

#[test]
fn statements_keep_their_forms() {
    let queries = "
SELECT id FROM users WHERE lower(email) = lower($1) OR (phone = $1 AND (state IS NULL OR visits > 2));
SELECT id FROM users WHERE ($1::text IS NULL OR state = $1) AND tags && $2 AND bio LIKE '%' || $3 || '%' LIMIT $4;
SELECT DISTINCT state FROM users;
INSERT INTO jobs (id, state, at) VALUES ($1, 'new', now()), ($2, 'new', now()) RETURNING at;
INSERT INTO users AS u (id, bio, visits) VALUES ($1, $2, 1) ON CONFLICT (id)
    DO UPDATE SET bio = COALESCE(EXCLUDED.bio, u.bio), visits = u.visits + 1 RETURNING visits;
INSERT INTO jobs (id, state, at) VALUES (?, ?, ?) ON DUPLICATE KEY UPDATE state = VALUES(state);
INSERT INTO users (id, handle) VALUES ($1, $2) ON CONFLICT (handle) DO UPDATE SET bio = $3;
UPDATE users SET bio = COALESCE($2, bio), tags = array_append(tags, $3), deleted_at = NULL WHERE id = $1;
UPDATE jobs SET state = 'running' WHERE id = (SELECT id FROM jobs WHERE state = 'new' ORDER BY at LIMIT 1
    FOR UPDATE SKIP LOCKED) RETURNING *;
WITH next AS (SELECT id FROM jobs WHERE at <= $1 ORDER BY at LIMIT 10 FOR UPDATE SKIP LOCKED)
    DELETE FROM jobs USING next WHERE jobs.id = next.id RETURNING jobs.state;
DELETE FROM jobs WHERE state = ? ORDER BY at DESC LIMIT 5;
DELETE FROM jobs WHERE id IN (SELECT id FROM users LIMIT 1);";
    let yaml = import(JOBS, Some(queries)).0.yaml;
    insta::assert_snapshot!(yaml.split_once("reads:").unwrap().1);
}
