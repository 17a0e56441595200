"""What a migration needs on PostgreSQL: the schema to itself, and its grants handed on."""

from __future__ import annotations

from tundish.errors import DatabaseError
from tundish.store import schema
from tundish.store.engine import LOCK_WAIT_SECONDS, Engine

_NAMESPACE = "SELECT oid FROM pg_namespace WHERE nspname = 'tundish'"

# Whoever migrates, and whichever roles were given ON ALL TABLES, the new tables are as `items` is.
_HAND_ON = f"""DO $$
    DECLARE
        model pg_class := (SELECT c FROM pg_class c WHERE oid = regclass('tundish.items'));
        made regclass;
        given record;
    BEGIN
        FOR made IN SELECT oid FROM pg_class WHERE relnamespace = ({_NAMESPACE}) AND relkind = 'r'
            AND oid <> ALL (CAST(current_setting('tundish.old_tables') AS oid[]))
        LOOP
            EXECUTE format('ALTER TABLE %s OWNER TO %s', made, regrole(model.relowner));
            FOR given IN SELECT * FROM aclexplode(model.relacl) LOOP
                EXECUTE format('GRANT %s ON %s TO %s %s', given.privilege_type, made,
                    CASE given.grantee WHEN 0 THEN 'PUBLIC' ELSE text(regrole(given.grantee)) END,
                    CASE WHEN given.is_grantable THEN 'WITH GRANT OPTION' END);
            END LOOP;
        END LOOP;
    END $$"""


def shut_out_others(db: Engine) -> int:
    """In a write that has not looked at the schema: take all of it, and return its version."""
    db.send(f"SELECT pg_advisory_xact_lock({schema.APPLICATION_ID})")
    # These read the catalog as tables, since its caches can lag behind the wait for the lock.
    namespace = db.later(_NAMESPACE)
    tables = db.query(
        f"""SELECT relname, oid, pg_get_userbyid(relowner),
            pg_has_role(relowner, 'USAGE') AND current_setting('transaction_read_only') = 'off'
        FROM pg_class WHERE relnamespace = ({_NAMESPACE})"""
    )
    owners = {name: (owner, can_alter) for name, _, owner, can_alter in tables}
    version = "tundish_schema" in owners and db.value("SELECT version FROM tundish.tundish_schema")
    if not version:
        if tables:
            raise DatabaseError(
                f"the schema tundish in {db.name} holds another program's tables; "
                "name another database"
            )
        if not namespace():
            db.send("CREATE SCHEMA tundish")
        return 0
    owner, can_alter = owners["tundish_schema"]
    if version < schema.VERSION and not can_alter:
        raise DatabaseError(
            f"{db.name} has schema {version}, and only the owner of its tables can upgrade it; "
            f"run any tundish command once as {owner}, on the primary server"
        )
    db.query("LOCK TABLE tundish.tundish_schema IN ACCESS EXCLUSIVE MODE")
    # Having come this far, it outwaits autovacuum and outlasts a role's limit on statements.
    db.send(
        f"""SELECT set_config('lock_timeout', '{LOCK_WAIT_SECONDS}s', true),
        set_config('statement_timeout', '0', true),
        set_config('tundish.old_tables', :oids, true)""",
        oids="{" + ",".join(oid for _, oid, _, _ in tables) + "}",
    )
    return int(version)


def record(db: Engine) -> None:
    if db.version:
        db.send(_HAND_ON)
    db.send("UPDATE tundish_schema SET version = :version", version=schema.VERSION)
