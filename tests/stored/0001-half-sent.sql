-- Sample data in the first format, with mailings part-way. Never change this file.
BEGIN TRANSACTION;
CREATE TABLE subscribe_confirmations (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	subscriber_id INTEGER NOT NULL, 
	status VARCHAR(16) NOT NULL, 
	cadence VARCHAR(16) NOT NULL, 
	topics TEXT NOT NULL, 
	timezone VARCHAR(64), 
	language VARCHAR(16), 
	source VARCHAR(200), 
	created_at DATETIME NOT NULL
);
CREATE TABLE subscribe_counter (
	id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "subscribe_counter" VALUES(1,5);
CREATE TABLE subscribe_facts (
	name VARCHAR(100) NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "subscribe_facts" VALUES('key','7e3eebd60e90f00743761fd0c3ccc58ef9ed8f7cd0a498c18e96c588fe130d7b');
INSERT INTO "subscribe_facts" VALUES('tick','2030-01-11T09:00:00+00:00');
INSERT INTO "subscribe_facts" VALUES('digest_rule','0 1 8 UTC');
INSERT INTO "subscribe_facts" VALUES('cleaned','2030-01-11T09:00:00+00:00');
CREATE TABLE subscribe_inbox (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	recipients TEXT NOT NULL, 
	data BLOB NOT NULL, 
	created_at DATETIME NOT NULL
);
CREATE TABLE subscribe_ledger (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	relay VARCHAR(64) NOT NULL, 
	at DATETIME NOT NULL, 
	charged INTEGER NOT NULL, 
	charged_form INTEGER NOT NULL
);
CREATE TABLE subscribe_mailings (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	kind VARCHAR(16) NOT NULL, 
	reference VARCHAR(200) NOT NULL, 
	generation INTEGER DEFAULT '0' NOT NULL, 
	status VARCHAR(16) NOT NULL, 
	paused BOOLEAN DEFAULT 0 NOT NULL, 
	cancelled BOOLEAN DEFAULT 0 NOT NULL, 
	lapsed BOOLEAN DEFAULT 0 NOT NULL, 
	note TEXT, 
	number INTEGER, 
	fanned_to INTEGER, 
	revision INTEGER DEFAULT '0' NOT NULL, 
	title TEXT NOT NULL, 
	url TEXT, 
	excerpt TEXT, 
	html TEXT, 
	markdown TEXT, 
	author TEXT, 
	image TEXT, 
	accent VARCHAR(7), 
	topics TEXT NOT NULL, 
	notify BOOLEAN DEFAULT 1 NOT NULL, 
	published_at DATETIME, 
	due_at DATETIME, 
	created_at DATETIME NOT NULL
);
INSERT INTO "subscribe_mailings" VALUES(1,'post','first',0,'released',0,0,0,NULL,1,NULL,1,'Post first','/posts/first',NULL,NULL,NULL,NULL,NULL,NULL,'
kiln
',1,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000');
INSERT INTO "subscribe_mailings" VALUES(2,'digest','daily:2030-01-10',0,'released',1,0,0,NULL,NULL,NULL,0,'Daily digest, 2030-01-10',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'',1,NULL,NULL,'2030-01-10 08:00:00.000000');
INSERT INTO "subscribe_mailings" VALUES(3,'post','second',0,'released',0,0,0,NULL,2,NULL,1,'Post second','/posts/second',NULL,NULL,NULL,NULL,NULL,NULL,'
kiln
',1,'2030-01-10 09:00:00.000000','2030-01-10 09:00:00.000000','2030-01-10 09:00:00.000000');
INSERT INTO "subscribe_mailings" VALUES(4,'digest','daily:2030-01-11',0,'released',0,0,0,NULL,NULL,NULL,0,'Daily digest, 2030-01-11',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'',1,NULL,NULL,'2030-01-11 08:00:00.000000');
INSERT INTO "subscribe_mailings" VALUES(5,'post','withdrawn',0,'withdrawn',0,0,0,NULL,3,NULL,1,'Post withdrawn','/posts/withdrawn',NULL,NULL,NULL,NULL,NULL,NULL,'',1,'2030-01-11 09:00:00.000000','2030-01-11 09:00:00.000000','2030-01-11 09:00:00.000000');
INSERT INTO "subscribe_mailings" VALUES(6,'post','cancelled',0,'released',0,1,0,NULL,4,NULL,1,'Post cancelled','/posts/cancelled',NULL,NULL,NULL,NULL,NULL,NULL,'',1,'2030-01-11 09:00:00.000000','2030-01-11 09:00:00.000000','2030-01-11 09:00:00.000000');
INSERT INTO "subscribe_mailings" VALUES(7,'post','half',0,'released',0,0,0,NULL,5,NULL,1,'Post half','/posts/half',NULL,'<p>A sample post.</p>',NULL,NULL,NULL,NULL,'
atlas
',1,'2030-01-11 09:00:00.000000','2030-01-11 09:00:00.000000','2030-01-11 09:00:00.000000');
CREATE TABLE subscribe_optouts (
	hash VARCHAR(64) NOT NULL, 
	reason VARCHAR(16) NOT NULL, 
	PRIMARY KEY (hash)
);
INSERT INTO "subscribe_optouts" VALUES('e6d776ba7dea522bac4eb0387cffb805f75441a82d52fdb105fc2a73ef5b8283','unsubscribed');
CREATE TABLE subscribe_relays (
	name VARCHAR(64) NOT NULL, 
	stopped BOOLEAN DEFAULT 0 NOT NULL, 
	paused_at DATETIME, 
	reason TEXT, 
	probe_at DATETIME, 
	probes INTEGER DEFAULT '0' NOT NULL, 
	recoveries INTEGER DEFAULT '0' NOT NULL, 
	streak TEXT, 
	paced_at DATETIME, 
	charged INTEGER DEFAULT '0' NOT NULL, 
	charged_form INTEGER DEFAULT '0' NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "subscribe_relays" VALUES('default',0,NULL,NULL,NULL,0,0,NULL,NULL,0,0);
CREATE TABLE subscribe_sends (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	recipient TEXT, 
	template TEXT, 
	subject TEXT, 
	variables TEXT, 
	due_at DATETIME, 
	sender TEXT, 
	cc TEXT, 
	bcc TEXT, 
	reply_to TEXT, 
	headers TEXT, 
	html TEXT, 
	text TEXT, 
	send_key VARCHAR(200), 
	kind VARCHAR(16) DEFAULT 'host' NOT NULL, 
	lane SMALLINT DEFAULT '0' NOT NULL, 
	subscriber_id INTEGER, 
	mailing_id INTEGER, 
	confirmation_id INTEGER, 
	after_number INTEGER, 
	upto_number INTEGER, 
	status VARCHAR(16) DEFAULT 'queued' NOT NULL, 
	attempts SMALLINT DEFAULT '0' NOT NULL, 
	error TEXT, 
	reply TEXT, 
	message_id VARCHAR(320), 
	outcomes TEXT, 
	weight SMALLINT DEFAULT '1' NOT NULL, 
	relay VARCHAR(64), 
	lease VARCHAR(32), 
	lease_until DATETIME, 
	started BOOLEAN DEFAULT 0 NOT NULL, 
	maybe_sent BOOLEAN DEFAULT 0 NOT NULL, 
	setbacks INTEGER DEFAULT '0' NOT NULL, 
	doubted INTEGER, 
	erased BOOLEAN DEFAULT 0 NOT NULL, 
	created_at DATETIME, 
	finished_at DATETIME, 
	erase_from DATETIME
);
INSERT INTO "subscribe_sends" VALUES(1,'each0@example.com',NULL,NULL,NULL,'2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,1,1,NULL,NULL,NULL,'sent',1,NULL,NULL,'<1.797b841a89bebd6c018413c1437fc5db@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(2,'each1@example.com',NULL,NULL,NULL,'2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,2,1,NULL,NULL,NULL,'sent',1,NULL,NULL,'<2.bc021e74bb49cf679491b049ee513da9@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(3,'each2@example.com',NULL,NULL,NULL,'2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,3,1,NULL,NULL,NULL,'sent',1,NULL,NULL,'<3.33d3378c7044b1d2b21e9797c42cfbfb@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(4,'each3@example.com',NULL,NULL,NULL,'2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,4,1,NULL,NULL,NULL,'sent',1,NULL,NULL,'<4.2c18445c2951e4bc0057cee751f20615@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(5,'daily0@example.com',NULL,NULL,NULL,'2030-01-10 08:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'digest',3,5,2,NULL,0,1,'sent',1,NULL,NULL,'<5.274a579ed649f715ab5e4df2f0366fd2@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-10 08:00:00.000000','2030-01-10 08:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(6,'daily1@example.com',NULL,NULL,NULL,'2030-01-10 08:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'digest',3,6,2,NULL,0,2,'queued',0,NULL,NULL,NULL,NULL,1,NULL,NULL,NULL,0,0,0,NULL,0,'2030-01-10 08:00:00.000000',NULL,NULL);
INSERT INTO "subscribe_sends" VALUES(7,'each0@example.com',NULL,NULL,NULL,'2030-01-10 09:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,1,3,NULL,NULL,NULL,'sent',1,NULL,NULL,'<7.0861c7a0b76e036540f061b95348c8c8@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-10 09:00:00.000000','2030-01-10 09:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(8,'each1@example.com',NULL,NULL,NULL,'2030-01-10 09:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,2,3,NULL,NULL,NULL,'sent',1,NULL,NULL,'<8.d6ee8865f7d8e92ca5e61b3456402577@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-10 09:00:00.000000','2030-01-10 09:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(9,'each2@example.com',NULL,NULL,NULL,'2030-01-10 09:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,3,3,NULL,NULL,NULL,'sent',1,NULL,NULL,'<9.ae88624a373878d9174732102c016a69@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-10 09:00:00.000000','2030-01-10 09:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(10,'each3@example.com',NULL,NULL,NULL,'2030-01-10 09:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,4,3,NULL,NULL,NULL,'sent',1,NULL,NULL,'<10.7c867f1517b33668988050a8dc10c3b4@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-10 09:00:00.000000','2030-01-10 09:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(11,'daily0@example.com',NULL,NULL,NULL,'2030-01-11 08:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'digest',3,5,4,NULL,1,2,'sent',1,NULL,NULL,'<11.f83bfb0e840e82ae2b5224463ac54931@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-11 08:00:00.000000','2030-01-11 08:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(12,'each0@example.com',NULL,NULL,NULL,'2030-01-11 09:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,1,5,NULL,NULL,NULL,'sent',1,NULL,NULL,'<12.e4fccf80866a82a5f78d8033f06ae471@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-11 09:00:00.000000','2030-01-11 09:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(13,'each1@example.com',NULL,NULL,NULL,'2030-01-11 09:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,2,5,NULL,NULL,NULL,'cancelled',0,'The post was withdrawn.',NULL,NULL,NULL,1,NULL,NULL,NULL,0,0,0,NULL,0,'2030-01-11 09:00:00.000000','2030-01-11 09:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(14,'each2@example.com',NULL,NULL,NULL,'2030-01-11 09:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,3,5,NULL,NULL,NULL,'cancelled',0,'The post was withdrawn.',NULL,NULL,NULL,1,NULL,NULL,NULL,0,0,0,NULL,0,'2030-01-11 09:00:00.000000','2030-01-11 09:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(15,'each3@example.com',NULL,NULL,NULL,'2030-01-11 09:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,4,5,NULL,NULL,NULL,'cancelled',0,'The reader no longer wants this mail.',NULL,NULL,NULL,1,NULL,NULL,NULL,0,0,0,NULL,0,'2030-01-11 09:00:00.000000','2030-01-11 09:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(16,'each0@example.com',NULL,NULL,NULL,'2030-01-11 09:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,1,6,NULL,NULL,NULL,'sent',1,NULL,NULL,'<16.6d44d7d0bd51dbb2ff7a4246ca1947ce@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-11 09:00:00.000000','2030-01-11 09:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(17,'each1@example.com',NULL,NULL,NULL,'2030-01-11 09:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,2,6,NULL,NULL,NULL,'cancelled',0,'Cancelled by an admin.',NULL,NULL,NULL,1,NULL,NULL,NULL,0,0,0,NULL,0,'2030-01-11 09:00:00.000000','2030-01-11 09:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(18,'each2@example.com',NULL,NULL,NULL,'2030-01-11 09:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,3,6,NULL,NULL,NULL,'cancelled',0,'Cancelled by an admin.',NULL,NULL,NULL,1,NULL,NULL,NULL,0,0,0,NULL,0,'2030-01-11 09:00:00.000000','2030-01-11 09:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(19,'each3@example.com',NULL,NULL,NULL,'2030-01-11 09:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,4,6,NULL,NULL,NULL,'cancelled',0,'Cancelled by an admin.',NULL,NULL,NULL,1,NULL,NULL,NULL,0,0,0,NULL,0,'2030-01-11 09:00:00.000000','2030-01-11 09:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(20,'each0@example.com',NULL,NULL,NULL,'2030-01-11 09:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,1,7,NULL,NULL,NULL,'sent',1,NULL,NULL,'<20.5598e70b07bd96abfe1ea158b532c45c@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-11 09:00:00.000000','2030-01-11 09:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(21,'each1@example.com',NULL,NULL,NULL,'2030-01-11 09:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,2,7,NULL,NULL,NULL,'sent',1,NULL,NULL,'<21.a37afc27909fa519067e9e8259ab9083@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-11 09:00:00.000000','2030-01-11 09:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(22,'each2@example.com',NULL,NULL,NULL,'2030-01-11 09:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,3,7,NULL,NULL,NULL,'queued',0,NULL,NULL,NULL,NULL,1,NULL,NULL,NULL,0,0,0,NULL,0,'2030-01-11 09:00:00.000000',NULL,NULL);
INSERT INTO "subscribe_sends" VALUES(23,'each3@example.com',NULL,NULL,NULL,'2030-01-11 09:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,4,7,NULL,NULL,NULL,'queued',0,NULL,NULL,NULL,NULL,1,NULL,NULL,NULL,0,0,0,NULL,0,'2030-01-11 09:00:00.000000',NULL,NULL);
INSERT INTO "subscribe_sends" VALUES(24,'overtaken@example.com',NULL,NULL,NULL,'2030-01-11 09:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,7,7,NULL,NULL,NULL,'queued',0,NULL,NULL,NULL,NULL,1,NULL,NULL,NULL,0,0,0,NULL,0,'2030-01-11 09:00:00.000000',NULL,NULL);
CREATE TABLE subscribe_settings (
	name VARCHAR(100) NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE subscribe_subscribers (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	email VARCHAR(254) NOT NULL, 
	secret VARCHAR(32) NOT NULL, 
	status VARCHAR(16) NOT NULL, 
	cadence VARCHAR(16) NOT NULL, 
	topics TEXT NOT NULL, 
	timezone VARCHAR(64), 
	language VARCHAR(16), 
	settled INTEGER NOT NULL, 
	digest_at DATETIME, 
	digested_at DATETIME, 
	paused_until DATETIME, 
	source VARCHAR(200), 
	created_at DATETIME NOT NULL, 
	confirmed_at DATETIME, 
	left_at DATETIME, 
	reason VARCHAR(16), 
	detail TEXT, 
	prior_status VARCHAR(16), 
	idle_since DATETIME
);
INSERT INTO "subscribe_subscribers" VALUES(1,'each0@example.com','e8e102e5e32ec1264efca7bb57cc4134','confirmed','each','',NULL,NULL,0,NULL,NULL,NULL,'added by the site','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "subscribe_subscribers" VALUES(2,'each1@example.com','81a89993a5f4f51c925810267b103b56','confirmed','each','',NULL,NULL,0,NULL,NULL,NULL,'added by the site','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "subscribe_subscribers" VALUES(3,'each2@example.com','d83e2008d41ddac17180085a35e033fd','confirmed','each','',NULL,NULL,0,NULL,NULL,NULL,'added by the site','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "subscribe_subscribers" VALUES(4,'each3@example.com','8dfd51573a304a27c9c94a8f6809eb22','confirmed','each','',NULL,NULL,3,NULL,NULL,NULL,'added by the site','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "subscribe_subscribers" VALUES(5,'daily0@example.com','197c4d0369fb52c97102a7280de072ed','confirmed','daily','
kiln
',NULL,NULL,2,'2030-01-12 08:00:00.000000','2030-01-11 08:00:00.000000',NULL,'added by the site','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "subscribe_subscribers" VALUES(6,'daily1@example.com','8ab45ba07801906a8cc76aea9e26c799','confirmed','daily','
kiln
',NULL,NULL,2,'2030-01-12 08:00:00.000000','2030-01-11 08:00:00.000000',NULL,'added by the site','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "subscribe_subscribers" VALUES(7,'overtaken@example.com','70bc21cf76449a786335c3268f0c15e1','confirmed','each','
atlas
',NULL,NULL,0,NULL,NULL,NULL,'added by the site','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL);
CREATE TABLE subscribe_tickets (
	hash VARCHAR(64) NOT NULL, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY (hash)
);
CREATE TABLE subscribe_uploads (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	token VARCHAR(32) NOT NULL, 
	position INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	data BLOB NOT NULL, 
	created_at DATETIME NOT NULL
);
CREATE TABLE subscribe_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT subscribe_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "subscribe_version" VALUES('0001');
CREATE INDEX subscribe_subscribers_digest ON subscribe_subscribers (digest_at) WHERE digest_at IS NOT NULL;
CREATE UNIQUE INDEX subscribe_subscribers_email ON subscribe_subscribers (email);
CREATE INDEX subscribe_subscribers_idle ON subscribe_subscribers (idle_since) WHERE idle_since IS NOT NULL;
CREATE INDEX subscribe_subscribers_left ON subscribe_subscribers (left_at) WHERE left_at IS NOT NULL;
CREATE INDEX subscribe_subscribers_paused ON subscribe_subscribers (paused_until) WHERE paused_until IS NOT NULL;
CREATE INDEX subscribe_confirmations_age ON subscribe_confirmations (created_at);
CREATE INDEX subscribe_confirmations_subscriber ON subscribe_confirmations (subscriber_id);
CREATE INDEX subscribe_tickets_expiry ON subscribe_tickets (expires_at);
CREATE INDEX subscribe_mailings_due ON subscribe_mailings (status, due_at);
CREATE INDEX subscribe_mailings_fanning ON subscribe_mailings (fanned_to) WHERE fanned_to IS NOT NULL;
CREATE UNIQUE INDEX subscribe_mailings_number ON subscribe_mailings (number);
CREATE UNIQUE INDEX subscribe_mailings_reference ON subscribe_mailings (kind, reference, generation);
CREATE INDEX subscribe_sends_erase ON subscribe_sends (erase_from) WHERE erase_from IS NOT NULL;
CREATE INDEX subscribe_sends_finished ON subscribe_sends (finished_at) WHERE finished_at IS NOT NULL;
CREATE UNIQUE INDEX subscribe_sends_key ON subscribe_sends (send_key) WHERE send_key IS NOT NULL;
CREATE UNIQUE INDEX subscribe_sends_once ON subscribe_sends (subscriber_id, mailing_id);
CREATE INDEX subscribe_sends_queue ON subscribe_sends (status, lane, mailing_id, due_at, id);
CREATE INDEX subscribe_ledger_window ON subscribe_ledger (relay, at, id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('subscribe_subscribers',7);
INSERT INTO "sqlite_sequence" VALUES('subscribe_mailings',7);
INSERT INTO "sqlite_sequence" VALUES('subscribe_sends',24);
COMMIT;
