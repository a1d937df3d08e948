"""The Cassandra scripts, in cqlsh."""

import re
from decimal import Decimal, InvalidOperation
from typing import Any
from urllib.parse import urlsplit

from trial import Failure, Reply, Trial, judge, leaves, url

TABLE = re.compile(r"^ (.*)\n-[-+]*\n((?:.+\n)*)", re.MULTILINE)
TOKEN = re.compile(r"'(?:[^']|'')*'|[^\s,:{}\[\]]+")
TIME = re.compile(r"(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d\.\d{3})000\+0000")


def run(trial: Trial) -> int:
    server = urlsplit(url("cassandra"))
    shell = (
        "cqlsh",
        "--no-color",
        "--request-timeout=120",
        "--connect-timeout=60",
        str(server.hostname),
        str(server.port),
    )
    keyspace = re.findall(r"^USE (.+);$", trial.text("schema.cql"), re.MULTILINE)[0]
    # cqlsh goes on after an error, so the scripts would write to a keyspace that isn't theirs.
    if (
        keyspace.strip('"')
        in trial.run(*shell, "-e", "DESCRIBE KEYSPACES").replace('"', "").split()
    ):
        raise Failure(f"the server already has a keyspace {keyspace}")
    # The server is Cassandra, which has no tablets for the `scylla` dialect to turn off.
    schema = trial.text("schema.cql").replace("AND tablets = {'enabled': false}", "")
    (trial.folder / "schema.cql").write_text(schema, encoding="utf-8")
    try:
        trial.run(*shell, "-f", "schema.cql")
        trial.run(*shell, "-f", "sample-data.cql")
        # The server is a single node, for which the script's header has advice.
        for advice in re.findall(
            r"^--   (ALTER KEYSPACE .*)$",
            trial.text("queries.cql").split("\n\n")[0],
            re.MULTILINE,
        ):
            trial.run(*shell, "-e", advice)
        output = trial.run(*shell, "-f", "queries.cql")
    finally:
        trial.run(*shell, "-e", f"DROP KEYSPACE IF EXISTS {keyspace}")
    replies = []
    for header, body in TABLE.findall(output):
        rows = [
            dict(zip(cells(header), cells(line), strict=True))
            for line in body.split("\n")
            if line
        ]
        if cells(header)[0] == "[applied]":
            if rows[0]["[applied]"] != "True":
                raise Failure(f"a write was refused: {rows}")
        elif cells(header) == ["count"] or cells(header)[0].startswith("system.count("):
            replies.append(Reply(count=int(body)))
        else:
            replies.append(Reply(rows))
    return judge(trial.samples(), replies, is_part)


def cells(line: str) -> list[str]:
    return [cell.strip(" ") for cell in line.split(" | ")]


def is_part(row: Any, sample: Any) -> bool:
    return all(shows(cell, sample.get(name)) for name, cell in row.items())


def shows(cell: str, value: Any) -> bool:
    """Whether this is how cqlsh prints the value."""
    if isinstance(value, list | dict):
        parts = list(leaves(value, with_keys=True))
        tokens = [] if cell == "null" else TOKEN.findall(cell)
        bare = [
            token[1:-1].replace("''", "'") if token[0] == "'" else token.strip('"')
            for token in tokens
        ]
        return len(bare) == len(parts) and all(map(shows, bare, parts))
    if value is None or isinstance(value, bool):
        return cell == ("null" if value is None else str(value))
    if isinstance(value, str):
        escaped = re.sub(
            r"[\\\x00-\x1f\x7f-\xa0]", lambda found: repr(found[0])[1:-1], value
        )
        return escaped == TIME.sub(r"\1T\2Z", cell)
    try:
        return Decimal(cell) == Decimal(str(value))
    except InvalidOperation:
        return False
