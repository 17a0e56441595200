"""Making the schema on first use, and refusing a database that tundish cannot use."""

import pytest
from support.postgres import NO_SETTINGS, url_at

from tundish import Inbox
from tundish.errors import DatabaseError
from tundish.store import schema

TABLES = "SELECT string_agg(tablename, ' ') FROM pg_tables WHERE schemaname = '{}'"


def new_role(db, suffix):
    """A role with no rights but to log in, and its URL."""
    role = f"{db.name}_{suffix}"
    db.sql(f"CREATE ROLE {role} LOGIN PASSWORD 'pw'")
    return role, url_at(db.server.port, database=db.name, login=f"{role}:pw")


def test_racing_first_users_make_one_schema(db, inbox, together):
    results = together(*[lambda: inbox.publish("jobs", 1), inbox.status] * 8)
    assert sorted(results[::2]) == [1, 2, 3, 4, 5, 6, 7, 8]
    assert results[1::2] == [[]] * 8
    assert db.sql("SELECT version FROM tundish.tundish_schema") == str(schema.VERSION)


def test_tables_of_the_same_name_in_another_schema_are_left_alone(db, inbox):
    db.sql("CREATE TABLE public.items AS SELECT 'theirs' AS owner")
    assert inbox.publish("jobs", 1) == 1
    assert db.sql(TABLES.format("public")) == "items"
    assert db.sql("SELECT * FROM public.items") == "theirs"


def test_a_role_that_owns_only_a_ready_made_schema_can_work(db):
    role, url = new_role(db, "owner")
    db.sql(f"CREATE SCHEMA tundish AUTHORIZATION {role}")
    with Inbox(url, NO_SETTINGS) as inbox:
        inbox.subscribe("all", "reviewer", "jobs")
        inbox.publish("jobs", 1)
        assert inbox.pull("all", "reviewer").batches[0].ids == [1]


def test_hosts_can_have_their_own_logins_that_act_as_the_owner(db):
    owner, _ = new_role(db, "owner")
    db.sql(f"CREATE SCHEMA tundish AUTHORIZATION {owner}")
    ids = []
    for host in ("host1", "host2"):
        role, url = new_role(db, host)
        db.sql(f"GRANT {owner} TO {role}; ALTER ROLE {role} SET role = {owner}")
        with Inbox(url, NO_SETTINGS) as inbox:
            ids.append(inbox.publish("jobs", 1))
    assert ids == [1, 2]


def test_a_role_with_only_select_can_look_but_not_consume(db, inbox):
    inbox.subscribe("all", "reviewer", "jobs")
    inbox.publish("jobs", 1)
    role, url = new_role(db, "reader")
    db.sql(f"""GRANT USAGE ON SCHEMA tundish TO {role};
        GRANT SELECT ON ALL TABLES IN SCHEMA tundish TO {role}""")
    with Inbox(url, NO_SETTINGS) as reader:
        assert reader.queues() == {"jobs": 1}
        assert reader.pull("all", "reviewer", peek=True).batches[0].ids == [1]
        with pytest.raises(DatabaseError, match="permission denied for table"):
            reader.pull("all", "reviewer")


def test_a_role_without_rights_is_told_so(db, inbox):
    with Inbox(new_role(db, "stranger")[1], NO_SETTINGS) as stranger:
        with pytest.raises(DatabaseError, match=f"permission denied for database {db.name}"):
            stranger.queues()
        inbox.publish("jobs", 1)
        with pytest.raises(DatabaseError, match="permission denied for schema tundish"):
            stranger.queues()


@pytest.mark.parametrize("table", ["orders", "items"])
def test_another_programs_schema_is_refused_and_left_untouched(client, db, table):
    db.sql(f"CREATE SCHEMA tundish; CREATE TABLE tundish.{table} (version bigint)")
    assert client.fails(1, "publish", "jobs", "1") == (
        f"the schema tundish in {db.shown} holds another program's tables; name another database"
    )
    assert db.sql(TABLES.format("tundish")) == table


def test_a_newer_schema_is_refused_even_on_an_open_connection(db, inbox):
    inbox.publish("jobs", 1)
    db.sql("UPDATE tundish.tundish_schema SET version = 99")
    for command in (inbox.queues, lambda: inbox.publish("jobs", 2)):
        with pytest.raises(DatabaseError, match=r"is from a newer tundish \(schema 99;"):
            command()
    assert (
        db.sql("SELECT version, (SELECT count(*) FROM tundish.items) FROM tundish.tundish_schema")
        == "99|1"
    )


def test_a_database_that_is_not_utf8_is_refused(user, server):
    db = server.new_database("TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'")
    assert user.fails(1, "list", "--db", db.url) == (
        f"{db.shown} must be a UTF8 database on PostgreSQL 14 or later"
    )
