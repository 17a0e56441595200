PRAGMA auto_vacuum = 0;
PRAGMA application_id = 1953853028;
PRAGMA user_version = 1;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE acks (
        subscription TEXT,
        item_id BIGINT,
        owner TEXT NOT NULL,
        acked_at BIGINT NOT NULL,
        PRIMARY KEY (subscription, item_id)
    ) WITHOUT ROWID;
INSERT INTO "acks" VALUES('each',1,'ann',1000);
INSERT INTO "acks" VALUES('pool',7,'w1',1000);
INSERT INTO "acks" VALUES('work',1,'w1',1000);
CREATE TABLE awaited_acks (
        subscription TEXT,
        item_id BIGINT,
        subscriber TEXT,
        PRIMARY KEY (subscription, item_id, subscriber)
    ) WITHOUT ROWID;
INSERT INTO "awaited_acks" VALUES('each',2,'ann');
INSERT INTO "awaited_acks" VALUES('each',3,'ann');
CREATE TABLE bindings (
        subscription TEXT,
        subscriber TEXT,
        next_at BIGINT NOT NULL DEFAULT 0,
        passed_over BIGINT NOT NULL DEFAULT 0,
        unacked BIGINT NOT NULL DEFAULT 0,
        woken_for TEXT NOT NULL DEFAULT '',
        PRIMARY KEY (subscription, subscriber)
    ) WITHOUT ROWID;
INSERT INTO "bindings" VALUES('each','ann',4600,0,2,'');
INSERT INTO "bindings" VALUES('each','bob',0,0,0,'');
INSERT INTO "bindings" VALUES('fussy','ann',1000,0,0,'');
INSERT INTO "bindings" VALUES('held','w3',1000,0,0,'');
INSERT INTO "bindings" VALUES('last','bob',0,0,0,'');
INSERT INTO "bindings" VALUES('late','bob',0,0,0,'');
INSERT INTO "bindings" VALUES('pool','w1',1000,0,0,'');
INSERT INTO "bindings" VALUES('work','w1',1000,0,0,'');
INSERT INTO "bindings" VALUES('work','w2',1000,0,0,'');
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
INSERT INTO "cursors" VALUES('each','ann',3,0,0,0,NULL);
INSERT INTO "cursors" VALUES('each','bob',0,0,0,0,NULL);
INSERT INTO "cursors" VALUES('fussy','ann',6,0,0,0,'number (6) and number (0) cannot be divided because the divisor is zero');
INSERT INTO "cursors" VALUES('held','',1,0,0,0,NULL);
INSERT INTO "cursors" VALUES('last','bob',0,0,0,0,NULL);
INSERT INTO "cursors" VALUES('late','bob',9,0,0,1,NULL);
INSERT INTO "cursors" VALUES('pool','',7,0,0,0,NULL);
INSERT INTO "cursors" VALUES('work','',6,0,0,0,NULL);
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
CREATE TABLE leases (
        subscription TEXT,
        item_id BIGINT,
        owner TEXT NOT NULL,
        attempts BIGINT NOT NULL,
        expires_at BIGINT NOT NULL,
        state TEXT NOT NULL CHECK (state = 'open' OR state = 'parked' OR state = 'reported'),
        PRIMARY KEY (subscription, item_id)
    ) WITHOUT ROWID;
INSERT INTO "leases" VALUES('held',1,'w3',1,87400,'open');
INSERT INTO "leases" VALUES('work',2,'w2',2,1000,'open');
INSERT INTO "leases" VALUES('work',4,'w1',1,1600,'open');
INSERT INTO "leases" VALUES('work',5,'w1',1,1600,'open');
INSERT INTO "leases" VALUES('work',6,'w2',1,1600,'open');
INSERT INTO "leases" VALUES('work',3,'w1',1,4630,'open');
CREATE TABLE queues (
        name TEXT PRIMARY KEY,
        item_count BIGINT NOT NULL
    ) WITHOUT ROWID;
INSERT INTO "queues" VALUES('Nouvelles é',2);
INSERT INTO "queues" VALUES('jobs',6);
CREATE TABLE sightings (
        fingerprint TEXT,
        queue TEXT,
        item_id BIGINT NOT NULL,
        seen_at BIGINT NOT NULL,
        expires_at BIGINT NOT NULL,
        PRIMARY KEY (fingerprint, queue)
    ) WITHOUT ROWID;
INSERT INTO "sightings" VALUES('35351b9463e6ce704f8862429c15c45a750b1e2a160824bccc9cba00df91d837','jobs',1,1000,87400);
INSERT INTO "sightings" VALUES('45482cdee120fd5612a16e1b6eda0c1c7cc77dae4fa9ba44bf8dbf3503d55956','jobs',2,1000,87400);
INSERT INTO "sightings" VALUES('bcd676bbfeb5470c723c33838648298763b718e7ce4cb7128b20ff85365edb09','jobs',5,1000,87400);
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
    ) WITHOUT ROWID;
INSERT INTO "subscriptions" VALUES('each','jobs',NULL,'since_last_read',3,'on_ack','all',3600,NULL,600,3,'all',NULL);
INSERT INTO "subscriptions" VALUES('fussy','jobs','.payload.n | 6 / (. - 2) > 0','since_last_read',NULL,'on_read','all',NULL,'.key',600,3,'all',NULL);
INSERT INTO "subscriptions" VALUES('held','jobs',NULL,'since_last_read',NULL,'on_ack','one',NULL,NULL,86400,3,'all',1);
INSERT INTO "subscriptions" VALUES('last','Nouvelles é',NULL,'latest',1,'on_read','all',NULL,NULL,600,3,'all',NULL);
INSERT INTO "subscriptions" VALUES('late','gone',NULL,'since_last_read',NULL,'on_read','all',NULL,NULL,600,3,'all',NULL);
INSERT INTO "subscriptions" VALUES('pool','Nouvelles é',NULL,'since_last_read',1,'on_read','one',NULL,NULL,600,3,'all',NULL);
INSERT INTO "subscriptions" VALUES('work','jobs',NULL,'since_last_read',5,'on_ack','one',NULL,NULL,600,2,'all',NULL);
CREATE UNIQUE INDEX items_in_queue ON items (queue, id);
CREATE INDEX subscriptions_on_queue ON subscriptions (queue);
CREATE INDEX bindings_of_subscriber ON bindings (subscriber);
CREATE INDEX leases_by_item ON leases (subscription, state, item_id, expires_at, attempts);
CREATE INDEX leases_by_expiry ON leases (subscription, state, expires_at, attempts, owner);
CREATE INDEX sightings_by_expiry ON sightings (queue, expires_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('items',9);
COMMIT;
