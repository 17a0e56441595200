PRAGMA auto_vacuum = 2;
PRAGMA application_id = 1953853028;
PRAGMA user_version = 2;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE acks (
        subscription TEXT,
        item_id BIGINT,
        owner TEXT NOT NULL,
        acked_at BIGINT NOT NULL, result TEXT,
        PRIMARY KEY (subscription, item_id)
    ) WITHOUT ROWID;
INSERT INTO "acks" VALUES('each',1,'ann',1000,NULL);
INSERT INTO "acks" VALUES('each',2,'ann',1030,'{"fixed":true}');
INSERT INTO "acks" VALUES('pool',7,'w1',1000,NULL);
INSERT INTO "acks" VALUES('work',1,'w1',1000,NULL);
CREATE TABLE awaited_acks (
        subscription TEXT,
        item_id BIGINT,
        subscriber TEXT,
        PRIMARY KEY (subscription, item_id, subscriber)
    ) WITHOUT ROWID;
INSERT INTO "awaited_acks" VALUES('each',3,'ann');
CREATE TABLE bindings (
        subscription TEXT,
        subscriber TEXT,
        next_at BIGINT NOT NULL DEFAULT 0,
        passed_over BIGINT NOT NULL DEFAULT 0,
        unacked BIGINT NOT NULL DEFAULT 0,
        woken_for TEXT NOT NULL DEFAULT '', joined_by_itself BIGINT NOT NULL DEFAULT 0, retire_at BIGINT, delete_at BIGINT,
        PRIMARY KEY (subscription, subscriber)
    ) WITHOUT ROWID;
INSERT INTO "bindings" VALUES('audit','ann',1030,0,0,'',0,NULL,NULL);
INSERT INTO "bindings" VALUES('builds','widgets:main:610fcf78c9ee',1030,0,0,'',1,2596630,NULL);
INSERT INTO "bindings" VALUES('each','ann',4600,0,1,'',0,NULL,NULL);
INSERT INTO "bindings" VALUES('each','bob',0,0,0,'',0,NULL,NULL);
INSERT INTO "bindings" VALUES('fussy','ann',1000,0,0,'',0,NULL,NULL);
INSERT INTO "bindings" VALUES('github','widgets:main:610fcf78c9ee',1030,0,0,'',1,1214230,NULL);
INSERT INTO "bindings" VALUES('held','w3',1000,0,0,'',0,NULL,NULL);
INSERT INTO "bindings" VALUES('last','bob',0,0,0,'',0,NULL,NULL);
INSERT INTO "bindings" VALUES('late','bob',0,0,0,'',0,NULL,NULL);
INSERT INTO "bindings" VALUES('picky','cy',0,0,0,'',0,NULL,NULL);
INSERT INTO "bindings" VALUES('pool','w1',1000,0,0,'',0,NULL,NULL);
INSERT INTO "bindings" VALUES('work','w1',1000,0,0,'',0,NULL,NULL);
INSERT INTO "bindings" VALUES('work','w2',1000,0,0,'',0,NULL,NULL);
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
INSERT INTO "cursors" VALUES('audit','ann',12,0,0,0,NULL);
INSERT INTO "cursors" VALUES('builds','widgets:main:610fcf78c9ee',16,0,0,0,NULL);
INSERT INTO "cursors" VALUES('each','ann',3,0,0,0,NULL);
INSERT INTO "cursors" VALUES('each','bob',0,0,0,0,NULL);
INSERT INTO "cursors" VALUES('fussy','ann',6,0,0,0,'number (6) and number (0) cannot be divided because the divisor is zero');
INSERT INTO "cursors" VALUES('github','widgets:main:610fcf78c9ee',12,0,0,0,NULL);
INSERT INTO "cursors" VALUES('held','',1,0,0,0,NULL);
INSERT INTO "cursors" VALUES('last','bob',0,0,0,0,NULL);
INSERT INTO "cursors" VALUES('late','bob',9,0,0,1,NULL);
INSERT INTO "cursors" VALUES('picky','cy',17,0,0,0,'item 17: jq passed the pull''s deadline, after 536 ms of CPU');
INSERT INTO "cursors" VALUES('pool','',7,0,0,0,NULL);
INSERT INTO "cursors" VALUES('work','',6,0,0,0,NULL);
CREATE TABLE departures (
        subscriber TEXT,
        subscription TEXT,
        PRIMARY KEY (subscriber, subscription)
    ) WITHOUT ROWID;
INSERT INTO "departures" VALUES('widgets:main:610fcf78c9ee','notes');
CREATE TABLE expectations (
        queue TEXT PRIMARY KEY,
        every_seconds BIGINT NOT NULL,
        seen_at BIGINT NOT NULL
    ) WITHOUT ROWID;
INSERT INTO "expectations" VALUES('builds',86400,1030);
INSERT INTO "expectations" VALUES('github',900,1030);
CREATE TABLE items (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        queue TEXT NOT NULL,
        key TEXT,
        created_at BIGINT NOT NULL,
        size BIGINT NOT NULL,
        payload TEXT NOT NULL
    );
INSERT INTO "items" VALUES(1,'jobs','build',1000,19,'{"n":1,"exact":1.0}');
INSERT INTO "items" VALUES(2,'jobs','lint',1000,30,'{"n":2,"quote":"it''s; {fine}"}');
INSERT INTO "items" VALUES(3,'jobs','build',1000,22,'{"n":3,"nul":"\u0000"}');
INSERT INTO "items" VALUES(4,'jobs','',1000,7,'{"n":4}');
INSERT INTO "items" VALUES(5,'jobs',NULL,1000,34,'{"n":5,"big":12345678901234567890}');
INSERT INTO "items" VALUES(6,'jobs',NULL,1000,7,'{"n":6}');
INSERT INTO "items" VALUES(7,'Nouvelles é','build',1000,12,'"première 🙂"');
INSERT INTO "items" VALUES(8,'Nouvelles é',NULL,1000,10,'"deuxième"');
INSERT INTO "items" VALUES(10,'github','acme/widgets:main:check:CI:tests:push',1030,200,'{"repo":"acme/widgets","branch":"main","pr":7,"kind":"failure","open":true,"author":null,"url":"https://github.com/n/5","text":"Check tests (CI, push) failed on a1b2c3d\n1 failed","detail":"1 failed"}');
INSERT INTO "items" VALUES(11,'github','acme/widgets:main:review:ann',1030,210,'{"repo":"acme/widgets","branch":"main","pr":7,"kind":"review","open":true,"author":"ann","url":"https://github.com/n/8","text":"ann requested changes on PR #7: Please split this.","detail":"Please split this."}');
INSERT INTO "items" VALUES(12,'github','acme/widgets:main:comment:N11',1030,206,'{"repo":"acme/widgets","branch":"main","pr":7,"kind":"comment","open":true,"author":"ann","url":"https://github.com/n/11","text":"ann commented on a.py:3 in PR #7: Is this right?","detail":"Is this right?"}');
INSERT INTO "items" VALUES(13,'builds','lint',1030,13,'"lint failed"');
INSERT INTO "items" VALUES(14,'builds','tests',1030,14,'"tests failed"');
INSERT INTO "items" VALUES(15,'builds','lint',1030,13,'"lint passed"');
INSERT INTO "items" VALUES(16,'builds','tests',1030,14,'"tests passed"');
INSERT INTO "items" VALUES(17,'odd',NULL,1030,6,'"slow"');
INSERT INTO "items" VALUES(18,'odd',NULL,1030,7,'"quick"');
CREATE TABLE latest_items (
        key TEXT,
        queue TEXT,
        item_id BIGINT NOT NULL,
        PRIMARY KEY (key, queue)
    ) WITHOUT ROWID;
INSERT INTO "latest_items" VALUES('build','Nouvelles é',7);
INSERT INTO "latest_items" VALUES('lint','builds',15);
INSERT INTO "latest_items" VALUES('tests','builds',16);
INSERT INTO "latest_items" VALUES('acme/widgets:main:check:CI:tests:push','github',10);
INSERT INTO "latest_items" VALUES('acme/widgets:main:review:ann','github',11);
INSERT INTO "latest_items" VALUES('acme/widgets:main:comment:N11','github',12);
INSERT INTO "latest_items" VALUES('lint','jobs',2);
INSERT INTO "latest_items" VALUES('build','jobs',3);
CREATE TABLE leases (
        subscription TEXT,
        item_id BIGINT,
        owner TEXT NOT NULL,
        attempts BIGINT NOT NULL,
        expires_at BIGINT NOT NULL,
        state TEXT NOT NULL CHECK (state = 'open' OR state = 'parked' OR state = 'reported'), reason TEXT, dated_at BIGINT,
        PRIMARY KEY (subscription, item_id)
    ) WITHOUT ROWID;
INSERT INTO "leases" VALUES('held',1,'w3',1,87400,'open',NULL,1000);
INSERT INTO "leases" VALUES('work',2,'w2',2,1000,'open',NULL,1000);
INSERT INTO "leases" VALUES('work',3,'w1',1,4630,'open',NULL,1030);
INSERT INTO "leases" VALUES('work',4,'w1',1,1600,'open',NULL,1000);
INSERT INTO "leases" VALUES('work',5,'w1',1,1030,'open','no disk',1030);
INSERT INTO "leases" VALUES('work',6,'w2',1,1600,'open',NULL,1000);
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
INSERT INTO "outcomes" VALUES('work',1,'w1','delivered',NULL,1000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('work',2,'w1','delivered',NULL,1000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('work',3,'w1','delivered',NULL,1000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('work',4,'w1','delivered',NULL,1000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('work',5,'w1','delivered',NULL,1000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('work',2,'w2','delivered',NULL,1000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('work',6,'w2','delivered',NULL,1000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('held',1,'w3','delivered',NULL,1000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('each',1,'ann','delivered',NULL,1000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('each',2,'ann','delivered',NULL,1000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('each',3,'ann','delivered',NULL,1000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('fussy',2,'ann','error','number (6) and number (0) cannot be divided because the divisor is zero',NULL,0,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('fussy',3,'ann','delivered',NULL,1000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('fussy',4,'ann','delivered',NULL,1000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('fussy',5,'ann','delivered',NULL,1000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('fussy',6,'ann','delivered',NULL,1000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('pool',7,'w1','delivered',NULL,1000,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('audit',10,'ann','delivered',NULL,1030,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('audit',11,'ann','delivered',NULL,1030,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('audit',12,'ann','delivered',NULL,1030,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('builds',14,'widgets:main:610fcf78c9ee','delivered',NULL,1030,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('builds',15,'widgets:main:610fcf78c9ee','delivered',NULL,1030,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('github',10,'widgets:main:610fcf78c9ee','delivered',NULL,1030,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('github',11,'widgets:main:610fcf78c9ee','delivered',NULL,1030,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('github',12,'widgets:main:610fcf78c9ee','delivered',NULL,1030,1,NULL,0,NULL,0,0);
INSERT INTO "outcomes" VALUES('builds',16,'widgets:main:610fcf78c9ee','delivered',NULL,1030,1,NULL,0,'second',0,0);
INSERT INTO "outcomes" VALUES('picky',17,'cy','postponed','item 17: jq passed the pull''s deadline, after 536 ms of CPU',NULL,0,1090,0,NULL,0,0);
CREATE TABLE places (
        subscriber TEXT PRIMARY KEY,
        host TEXT,
        repo TEXT,
        branch TEXT,
        seen_at BIGINT NOT NULL,
        delete_at BIGINT
    ) WITHOUT ROWID;
INSERT INTO "places" VALUES('widgets:main:610fcf78c9ee','github.com','acme/widgets','main',1030,NULL);
CREATE TABLE queues (
        name TEXT PRIMARY KEY,
        item_count BIGINT NOT NULL
    ) WITHOUT ROWID;
INSERT INTO "queues" VALUES('Nouvelles é',2);
INSERT INTO "queues" VALUES('builds',4);
INSERT INTO "queues" VALUES('github',3);
INSERT INTO "queues" VALUES('jobs',6);
INSERT INTO "queues" VALUES('odd',2);
CREATE TABLE sessions (
        id TEXT PRIMARY KEY,
        folder TEXT,
        wakes BIGINT NOT NULL DEFAULT 0,
        needs_greeting BIGINT NOT NULL DEFAULT 0,
        expires_at BIGINT NOT NULL
    ) WITHOUT ROWID;
INSERT INTO "sessions" VALUES('first','/home/ann/widgets',0,0,1210630);
INSERT INTO "sessions" VALUES('second','/home/ann/widgets',0,0,1210630);
CREATE TABLE sightings (
        fingerprint TEXT,
        queue TEXT,
        item_id BIGINT NOT NULL,
        seen_at BIGINT NOT NULL,
        expires_at BIGINT NOT NULL, payload_hash TEXT,
        PRIMARY KEY (fingerprint, queue)
    ) WITHOUT ROWID;
INSERT INTO "sightings" VALUES('35351b9463e6ce704f8862429c15c45a750b1e2a160824bccc9cba00df91d837','jobs',1,1000,87400,NULL);
INSERT INTO "sightings" VALUES('45482cdee120fd5612a16e1b6eda0c1c7cc77dae4fa9ba44bf8dbf3503d55956','jobs',2,1000,87400,NULL);
INSERT INTO "sightings" VALUES('bcd676bbfeb5470c723c33838648298763b718e7ce4cb7128b20ff85365edb09','jobs',5,1000,87400,NULL);
INSERT INTO "sightings" VALUES('last under lint','builds',15,1030,2593030,'161e37645571f22dc1fc4f01317428c405ab00bee75d61a128c595d17beadf6b');
INSERT INTO "sightings" VALUES('last under tests','builds',16,1030,2593030,'3112b0f59c3b679d7c3d7ff7617b246aa6ea5589d464944ae36a355e25ea5461');
CREATE TABLE source_states (
        queue TEXT,
        subject TEXT,
        revision BIGINT NOT NULL,
        expires_at BIGINT NOT NULL,
        state TEXT NOT NULL,
        PRIMARY KEY (queue, subject)
    );
INSERT INTO "source_states" VALUES('github','widgets:main:610fcf78c9ee',1,2593030,'{"ended":{},"history_ends":"2030-01-01T00:10:00Z","left_out":[],"open":{"check:CI:tests:push":["failure","6b65f81d5de31da5187f6ac8","Check tests (CI, push) failed on a1b2c3d","https://github.com/n/5",null],"comment:N11":["comment","261cd816c80ed1b83c3dd2b4","ann commented on a.py:3 in PR #7","https://github.com/n/11","ann"],"review:ann":["review","5a1daf76f048556daa5cc4c2","ann requested changes on PR #7","https://github.com/n/8","ann"]},"pr":7}');
CREATE TABLE spans (
        subscription TEXT,
        reader TEXT,
        last_id BIGINT,
        first_id BIGINT NOT NULL,
        verdict TEXT NOT NULL,
        newest_id BIGINT,
        PRIMARY KEY (subscription, reader, last_id)
    ) WITHOUT ROWID;
INSERT INTO "spans" VALUES('builds','widgets:main:610fcf78c9ee',15,1,'replaced',15);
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
INSERT INTO "subscriptions" VALUES('audit','github','.payload.kind != null','since_last_read',NULL,'on_read','all',NULL,NULL,600,3,'all',NULL,0,0,0,NULL);
INSERT INTO "subscriptions" VALUES('builds','builds',NULL,'latest_per_key',NULL,'on_read','all',NULL,NULL,600,3,'all',NULL,5,1,1,2592000);
INSERT INTO "subscriptions" VALUES('each','jobs',NULL,'since_last_read',3,'on_ack','all',3600,NULL,600,3,'all',NULL,0,0,0,NULL);
INSERT INTO "subscriptions" VALUES('fussy','jobs','.payload.n | 6 / (. - 2) > 0','since_last_read',NULL,'on_read','all',NULL,'.key',600,3,'all',NULL,0,0,0,NULL);
INSERT INTO "subscriptions" VALUES('github','github','.payload | .repo == $repo and .branch == $branch and .open and .kind != "passed"','latest_per_key',NULL,'on_read','all',NULL,'"[\(.queue)#\(.id)] \(.payload.text)"',600,3,'all',NULL,0,0,1,1209600);
INSERT INTO "subscriptions" VALUES('held','jobs',NULL,'since_last_read',NULL,'on_ack','one',NULL,NULL,86400,3,'all',1,0,0,0,NULL);
INSERT INTO "subscriptions" VALUES('last','Nouvelles é',NULL,'latest',1,'on_read','all',NULL,NULL,600,3,'all',NULL,0,0,0,NULL);
INSERT INTO "subscriptions" VALUES('late','gone',NULL,'since_last_read',NULL,'on_read','all',NULL,NULL,600,3,'all',NULL,0,0,0,NULL);
INSERT INTO "subscriptions" VALUES('notes','notes',NULL,'since_last_read',NULL,'on_read','all',NULL,NULL,600,3,'new',NULL,0,0,1,1209600);
INSERT INTO "subscriptions" VALUES('picky','odd','if .payload == "slow" then last(range(1e10)) else true end','since_last_read',NULL,'on_read','all',NULL,NULL,600,3,'all',NULL,0,0,0,NULL);
INSERT INTO "subscriptions" VALUES('pool','Nouvelles é',NULL,'since_last_read',1,'on_read','one',NULL,NULL,600,3,'all',NULL,0,0,0,NULL);
INSERT INTO "subscriptions" VALUES('work','jobs',NULL,'since_last_read',5,'on_ack','one',NULL,NULL,600,2,'all',NULL,0,0,0,NULL);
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
INSERT INTO "sqlite_sequence" VALUES('items',18);
COMMIT;
