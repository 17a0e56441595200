BEGIN TRANSACTION;
CREATE TABLE acks (
        subscription TEXT,
        item_id BIGINT,
        owner TEXT NOT NULL,
        acked_at BIGINT NOT NULL, result TEXT,
        PRIMARY KEY (subscription, item_id)
    ) WITHOUT ROWID;
CREATE TABLE awaited_acks (
        subscription TEXT,
        item_id BIGINT,
        subscriber TEXT,
        PRIMARY KEY (subscription, item_id, subscriber)
    ) WITHOUT ROWID;
CREATE TABLE bindings (
        subscription TEXT,
        subscriber TEXT,
        next_at BIGINT NOT NULL DEFAULT 0,
        passed_over BIGINT NOT NULL DEFAULT 0,
        unacked BIGINT NOT NULL DEFAULT 0,
        woken_for TEXT NOT NULL DEFAULT '', joined_by_itself BIGINT NOT NULL DEFAULT 0, retire_at BIGINT, delete_at BIGINT,
        PRIMARY KEY (subscription, subscriber)
    ) WITHOUT ROWID;
INSERT INTO "bindings" VALUES('all','watcher',0,0,0,'',0,NULL,NULL);
INSERT INTO "bindings" VALUES('github','widgets:read:d443944de66a',1576800000,0,0,'',1,1578013200,NULL);
CREATE TABLE cursors (
        subscription TEXT,
        reader TEXT,
        position BIGINT NOT NULL,
        parked BIGINT NOT NULL,
        errors BIGINT NOT NULL,
        dropped BIGINT NOT NULL,
        last_error TEXT,
        PRIMARY KEY (subscription, reader)
    ) WITHOUT ROWID;
INSERT INTO "cursors" VALUES('all','watcher',0,0,0,0,NULL);
INSERT INTO "cursors" VALUES('github','widgets:read:d443944de66a',12,0,0,0,NULL);
CREATE TABLE departures (
        subscriber TEXT,
        subscription TEXT,
        PRIMARY KEY (subscriber, subscription)
    ) WITHOUT ROWID;
CREATE TABLE expectations (
        queue TEXT PRIMARY KEY,
        every_seconds BIGINT NOT NULL,
        seen_at BIGINT NOT NULL
    ) WITHOUT ROWID;
INSERT INTO "expectations" VALUES('github',900,1576800000);
CREATE TABLE items (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        queue TEXT NOT NULL,
        key TEXT,
        created_at BIGINT NOT NULL,
        size BIGINT NOT NULL,
        payload TEXT NOT NULL
    );
INSERT INTO "items" VALUES(1,'github','acme/widgets:read:check:CI:unit:push',1576800000,195,'{"repo":"acme/widgets","branch":"read","pr":7,"kind":"failure","open":true,"author":null,"url":"https://github.com/n/1000005","text":"Check unit (CI, push) failed on a1b2c3d\nwhy","detail":"why"}');
INSERT INTO "items" VALUES(2,'github','acme/widgets:read:conflict',1576800000,185,'{"repo":"acme/widgets","branch":"read","pr":7,"kind":"conflict","open":true,"author":null,"url":"https://github.com/n/1000003","text":"PR #7 has a merge conflict with main","detail":""}');
INSERT INTO "items" VALUES(3,'github','acme/widgets:read:review:ann',1576800000,206,'{"repo":"acme/widgets","branch":"read","pr":7,"kind":"review","open":true,"author":"ann","url":"https://github.com/n/1000007","text":"ann requested changes on PR #7: Needs a test.","detail":"Needs a test."}');
INSERT INTO "items" VALUES(4,'github','acme/widgets:read:review:bob',1576800000,174,'{"repo":"acme/widgets","branch":"read","pr":7,"kind":"review","open":true,"author":"bob","url":"https://github.com/n/1000009","text":"bob reviewed PR #7: Hm.","detail":"Hm."}');
INSERT INTO "items" VALUES(5,'github','acme/widgets:read:comment:N1000012',1576800000,237,'{"repo":"acme/widgets","branch":"read","pr":7,"kind":"comment","open":true,"author":"ann","url":"https://github.com/n/1000012","text":"ann commented on a.py:3 in PR #7: <!-- run 1 -->\nRename  it.","detail":"<!-- run 1 -->\nRename  it."}');
INSERT INTO "items" VALUES(6,'github','acme/widgets:unread:check:CI:unit:push',1576800000,197,'{"repo":"acme/widgets","branch":"unread","pr":8,"kind":"failure","open":true,"author":null,"url":"https://github.com/n/1000020","text":"Check unit (CI, push) failed on a1b2c3d\nwhy","detail":"why"}');
INSERT INTO "items" VALUES(7,'github','acme/widgets:unread:conflict',1576800000,187,'{"repo":"acme/widgets","branch":"unread","pr":8,"kind":"conflict","open":true,"author":null,"url":"https://github.com/n/1000018","text":"PR #8 has a merge conflict with main","detail":""}');
INSERT INTO "items" VALUES(8,'github','acme/widgets:unread:review:ann',1576800000,208,'{"repo":"acme/widgets","branch":"unread","pr":8,"kind":"review","open":true,"author":"ann","url":"https://github.com/n/1000022","text":"ann requested changes on PR #8: Needs a test.","detail":"Needs a test."}');
INSERT INTO "items" VALUES(9,'github','acme/widgets:unread:review:bob',1576800000,176,'{"repo":"acme/widgets","branch":"unread","pr":8,"kind":"review","open":true,"author":"bob","url":"https://github.com/n/1000024","text":"bob reviewed PR #8: Hm.","detail":"Hm."}');
INSERT INTO "items" VALUES(10,'github','acme/widgets:unread:comment:N1000027',1576800000,239,'{"repo":"acme/widgets","branch":"unread","pr":8,"kind":"comment","open":true,"author":"ann","url":"https://github.com/n/1000027","text":"ann commented on a.py:3 in PR #8: <!-- run 1 -->\nRename  it.","detail":"<!-- run 1 -->\nRename  it."}');
INSERT INTO "items" VALUES(11,'github','acme/widgets:read:review:ann',1576800000,188,'{"repo":"acme/widgets","branch":"read","pr":7,"kind":"review","open":true,"author":"ann","url":"https://github.com/n/1000031","text":"ann reviewed PR #7: Nice docs.","detail":"Nice docs."}');
INSERT INTO "items" VALUES(12,'github','acme/widgets:unread:review:ann',1576800000,190,'{"repo":"acme/widgets","branch":"unread","pr":8,"kind":"review","open":true,"author":"ann","url":"https://github.com/n/1000033","text":"ann reviewed PR #8: Nice docs.","detail":"Nice docs."}');
CREATE TABLE latest_items (
        key TEXT,
        queue TEXT,
        item_id BIGINT NOT NULL,
        PRIMARY KEY (key, queue)
    ) WITHOUT ROWID;
INSERT INTO "latest_items" VALUES('acme/widgets:read:check:CI:unit:push','github',1);
INSERT INTO "latest_items" VALUES('acme/widgets:read:conflict','github',2);
INSERT INTO "latest_items" VALUES('acme/widgets:read:review:bob','github',4);
INSERT INTO "latest_items" VALUES('acme/widgets:read:comment:N1000012','github',5);
INSERT INTO "latest_items" VALUES('acme/widgets:unread:check:CI:unit:push','github',6);
INSERT INTO "latest_items" VALUES('acme/widgets:unread:conflict','github',7);
INSERT INTO "latest_items" VALUES('acme/widgets:unread:review:bob','github',9);
INSERT INTO "latest_items" VALUES('acme/widgets:unread:comment:N1000027','github',10);
INSERT INTO "latest_items" VALUES('acme/widgets:read:review:ann','github',11);
INSERT INTO "latest_items" VALUES('acme/widgets:unread:review:ann','github',12);
CREATE TABLE leases (
        subscription TEXT,
        item_id BIGINT,
        owner TEXT NOT NULL,
        attempts BIGINT NOT NULL,
        expires_at BIGINT NOT NULL,
        state TEXT NOT NULL CHECK (state = 'open' OR state = 'parked' OR state = 'reported'), reason TEXT, dated_at BIGINT,
        PRIMARY KEY (subscription, item_id)
    ) WITHOUT ROWID;
CREATE TABLE outcomes (
        subscription TEXT,
        item_id BIGINT,
        subscriber TEXT,
        verdict TEXT NOT NULL,
        message TEXT,
        delivered_at BIGINT,
        times BIGINT NOT NULL DEFAULT 0,
        retry_at BIGINT,
        tries BIGINT NOT NULL DEFAULT 0,
        session TEXT,
        given_at_start BIGINT NOT NULL DEFAULT 0,
        repeats BIGINT NOT NULL DEFAULT 0,
        PRIMARY KEY (subscription, item_id, subscriber)
    );
INSERT INTO "outcomes" VALUES('github',1,'widgets:read:d443944de66a','delivered',NULL,1576800000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('github',2,'widgets:read:d443944de66a','delivered',NULL,1576800000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('github',3,'widgets:read:d443944de66a','delivered',NULL,1576800000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('github',4,'widgets:read:d443944de66a','delivered',NULL,1576800000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('github',5,'widgets:read:d443944de66a','delivered',NULL,1576800000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('github',11,'widgets:read:d443944de66a','delivered',NULL,1576800000,1,NULL,0,NULL,0,0);
CREATE TABLE places (
        subscriber TEXT PRIMARY KEY,
        host TEXT,
        repo TEXT,
        branch TEXT,
        seen_at BIGINT NOT NULL,
        delete_at BIGINT
    ) WITHOUT ROWID;
INSERT INTO "places" VALUES('widgets:read:d443944de66a','github.com','acme/widgets','read',1576800000,NULL);
INSERT INTO "places" VALUES('widgets:unread:72fac5e63be7','github.com','acme/widgets','unread',1576800000,NULL);
CREATE TABLE queues (
        name TEXT PRIMARY KEY,
        item_count BIGINT NOT NULL
    ) WITHOUT ROWID;
INSERT INTO "queues" VALUES('github',12);
CREATE TABLE sessions (
        id TEXT PRIMARY KEY,
        folder TEXT,
        wakes BIGINT NOT NULL DEFAULT 0,
        needs_greeting BIGINT NOT NULL DEFAULT 0,
        expires_at BIGINT NOT NULL
    ) WITHOUT ROWID;
CREATE TABLE sightings (
        fingerprint TEXT,
        queue TEXT,
        item_id BIGINT NOT NULL,
        seen_at BIGINT NOT NULL,
        expires_at BIGINT NOT NULL, payload_hash TEXT,
        PRIMARY KEY (fingerprint, queue)
    ) WITHOUT ROWID;
CREATE TABLE source_states (
        queue TEXT,
        subject TEXT,
        revision BIGINT NOT NULL,
        expires_at BIGINT NOT NULL,
        state TEXT NOT NULL,
        PRIMARY KEY (queue, subject)
    );
INSERT INTO "source_states" VALUES('github','widgets:read:d443944de66a',3,1579392000,'{"ended":{},"history_ends":"2019-01-01T00:10:00Z","left_out":["comment:N1000014"],"open":{"check:CI:unit:push":["failure","fbe7398266667954ff3e4900","Check unit (CI, push) failed on a1b2c3d","https://github.com/n/1000005",null],"comment:N1000012":["comment","981f85567a7e2340e79c8913","ann commented on a.py:3 in PR #7","https://github.com/n/1000012","ann"],"conflict":["conflict","812fede1257542aa43064221","PR #7 has a merge conflict with main","https://github.com/n/1000003",null],"review:ann":["review","498ec1289ba7e8cbdb222f4e","ann reviewed PR #7","https://github.com/n/1000031","ann"],"review:bob":["review","2051f4f6075ba1b1e5d5e9e4","bob reviewed PR #7","https://github.com/n/1000009","bob"]},"pr":7}');
INSERT INTO "source_states" VALUES('github','widgets:unread:72fac5e63be7',2,1579392000,'{"ended":{},"history_ends":"2019-01-01T00:10:00Z","left_out":["comment:N1000029"],"open":{"check:CI:unit:push":["failure","9a9d908b9c677c24bcef6e06","Check unit (CI, push) failed on a1b2c3d","https://github.com/n/1000020",null],"comment:N1000027":["comment","8c14804d211c2c221ffcf94d","ann commented on a.py:3 in PR #8","https://github.com/n/1000027","ann"],"conflict":["conflict","06a2b5fbee31cef03d2a074d","PR #8 has a merge conflict with main","https://github.com/n/1000018",null],"review:ann":["review","8d2027f1d95b1e2a6b9e0fe3","ann reviewed PR #8","https://github.com/n/1000033","ann"],"review:bob":["review","c4595c0792834524d437c289","bob reviewed PR #8","https://github.com/n/1000024","bob"]},"pr":8}');
CREATE TABLE spans (
        subscription TEXT,
        reader TEXT,
        last_id BIGINT,
        first_id BIGINT NOT NULL,
        verdict TEXT NOT NULL,
        newest_id BIGINT,
        PRIMARY KEY (subscription, reader, last_id)
    ) WITHOUT ROWID;
CREATE TABLE subscriptions (
        name TEXT PRIMARY KEY,
        queue TEXT NOT NULL,
        filter_jq TEXT,
        selection TEXT NOT NULL,
        item_limit BIGINT,
        consume TEXT NOT NULL,
        share TEXT NOT NULL,
        every_seconds BIGINT,
        template_jq TEXT,
        lease_seconds BIGINT NOT NULL,
        max_attempts BIGINT NOT NULL,
        start TEXT NOT NULL,
        max_held BIGINT
    , priority BIGINT NOT NULL DEFAULT 0, brief BIGINT NOT NULL DEFAULT 0, auto BIGINT NOT NULL DEFAULT 0, expire_seconds BIGINT) WITHOUT ROWID;
INSERT INTO "subscriptions" VALUES('all','github',NULL,'since_last_read',NULL,'on_read','all',NULL,NULL,600,3,'all',NULL,0,0,0,NULL);
INSERT INTO "subscriptions" VALUES('github','github','.payload | .repo == $repo and .branch == $branch and .open and .kind != "passed"','latest_per_key',NULL,'on_read','all',NULL,'"[\(.queue)#\(.id)] \(.payload.text)"',600,3,'all',NULL,0,0,1,1209600);
CREATE UNIQUE INDEX items_in_queue ON items (queue, id);
CREATE INDEX subscriptions_on_queue ON subscriptions (queue);
CREATE INDEX bindings_of_subscriber ON bindings (subscriber);
CREATE INDEX leases_by_item ON leases (subscription, state, item_id, expires_at, attempts);
CREATE INDEX leases_by_expiry ON leases (subscription, state, expires_at, attempts, owner);
CREATE INDEX sightings_by_expiry ON sightings (queue, expires_at);
CREATE INDEX subscriptions_to_join ON subscriptions (auto, name) WHERE auto = 1;
CREATE INDEX leases_by_owner ON leases (owner, subscription, expires_at) WHERE state = 'open';
CREATE INDEX awaited_from ON awaited_acks (subscriber, subscription, item_id);
CREATE INDEX items_by_key ON items ((COALESCE(key, '')), queue, id);
CREATE INDEX latest_in_queue ON latest_items (queue, item_id);
CREATE INDEX outcomes_given ON outcomes (subscriber, subscription, item_id) WHERE times > 0;
CREATE INDEX outcomes_passed ON outcomes (subscriber, subscription) WHERE times = 0;
CREATE INDEX outcomes_postponed ON outcomes (subscriber, subscription, retry_at)
        WHERE retry_at IS NOT NULL;
CREATE INDEX outcomes_open ON outcomes (subscriber, subscription, item_id)
        WHERE session IS NOT NULL;
CREATE INDEX outcomes_of_session ON outcomes (session) WHERE session IS NOT NULL;
CREATE INDEX outcomes_unsettled ON outcomes (subscription, item_id)
        WHERE retry_at IS NOT NULL OR session IS NOT NULL;
CREATE INDEX spans_by_end ON spans (subscription, last_id);
CREATE INDEX bindings_by_expiry ON bindings (delete_at, retire_at)
        WHERE retire_at IS NOT NULL;
CREATE INDEX places_by_age ON places (seen_at);
CREATE INDEX places_by_expiry ON places (delete_at, seen_at);
CREATE INDEX departures_from ON departures (subscription);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);
CREATE INDEX sightings_lapsing ON sightings (expires_at) WHERE item_id > 0;
CREATE INDEX source_states_by_expiry ON source_states (expires_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('items',12);
COMMIT;
PRAGMA application_id = 1953853028;
PRAGMA user_version = 2;
