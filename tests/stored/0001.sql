-- Sample data as the first release stored it. Every later release must open this file, so never change it.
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
INSERT INTO "subscribe_confirmations" VALUES(1,1,'used','each','',NULL,'en','form from 198.51.0.1','2030-01-09 12:00:00.000000');
INSERT INTO "subscribe_confirmations" VALUES(2,6,'open','monthly','',NULL,'en','form from 198.51.0.4','2030-01-09 12:00:00.000000');
CREATE TABLE subscribe_counter (
	id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "subscribe_counter" VALUES(1,2);
CREATE TABLE subscribe_facts (
	name VARCHAR(100) NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "subscribe_facts" VALUES('tick','2030-01-10T08:00:00+00:00');
INSERT INTO "subscribe_facts" VALUES('digest_rule','0 1 8 UTC');
INSERT INTO "subscribe_facts" VALUES('cleaned','2030-01-10T08:00:00+00:00');
INSERT INTO "subscribe_facts" VALUES('key','95cd98dcaed7dc700773bd6691563ce54dcec362d3263844e60df8bcad1774c6');
CREATE TABLE subscribe_inbox (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	recipients TEXT NOT NULL, 
	data BLOB NOT NULL, 
	created_at DATETIME NOT NULL
);
INSERT INTO "subscribe_inbox" VALUES(1,'customer@example.com',X'4D6573736167652D49443A203C312E656132633061396163336334393866333930653930663730313236393931333840626C6F672E6578616D706C653E0D0A446174653A205765642C203039204A616E20323033302031323A30303A3030202B303030300D0A46726F6D3A204578616D706C65203C6E65777340626C6F672E6578616D706C653E0D0A546F3A20637573746F6D6572406578616D706C652E636F6D0D0A5375626A6563743A20496E20746865206C6F63616C20696E626F780D0A4D494D452D56657273696F6E3A20312E300D0A436F6E74656E742D547970653A20746578742F706C61696E3B20636861727365743D7574662D380D0A436F6E74656E742D5472616E736665722D456E636F64696E673A2071756F7465642D7072696E7461626C650D0A0D0A53616D706C650D0A','2030-01-09 12:00:00.000000');
CREATE TABLE subscribe_ledger (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	relay VARCHAR(64) NOT NULL, 
	at DATETIME NOT NULL, 
	charged INTEGER NOT NULL, 
	charged_form INTEGER NOT NULL
);
INSERT INTO "subscribe_ledger" VALUES(1,'default','2030-01-09 12:00:00.000000',0,0);
INSERT INTO "subscribe_ledger" VALUES(2,'default','2030-01-09 12:00:00.000000',1,0);
INSERT INTO "subscribe_ledger" VALUES(3,'default','2030-01-09 12:00:00.000000',2,1);
INSERT INTO "subscribe_ledger" VALUES(4,'default','2030-01-09 12:00:00.000000',4,2);
INSERT INTO "subscribe_ledger" VALUES(5,'default','2030-01-09 12:00:00.000000',7,3);
INSERT INTO "subscribe_ledger" VALUES(6,'default','2030-01-09 12:00:00.000000',9,3);
INSERT INTO "subscribe_ledger" VALUES(7,'default','2030-01-09 12:00:00.000000',10,3);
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
INSERT INTO "subscribe_mailings" VALUES(1,'post','1',0,'released',0,0,0,NULL,2,NULL,1,'Post 1','/posts/1',NULL,'<p>A sample post.</p>',NULL,'Sample Author',NULL,NULL,'
atlas
',1,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000');
INSERT INTO "subscribe_mailings" VALUES(2,'post','2',0,'scheduled',0,0,0,NULL,NULL,NULL,1,'Scheduled','/posts/2',NULL,NULL,NULL,NULL,NULL,NULL,'',1,'2030-01-10 10:00:00.000000','2030-01-10 10:00:00.000000','2030-01-09 12:00:00.000000');
INSERT INTO "subscribe_mailings" VALUES(3,'post','3',0,'held',0,0,0,'It was first seen more than 7 days after its date.',NULL,NULL,1,'Held','/posts/3',NULL,NULL,NULL,NULL,NULL,NULL,'',1,'2029-12-10 12:00:00.000000',NULL,'2030-01-09 12:00:00.000000');
INSERT INTO "subscribe_mailings" VALUES(4,'post','4',0,'withdrawn',0,0,0,NULL,NULL,NULL,1,'Post 4','/posts/4',NULL,NULL,NULL,NULL,NULL,NULL,'',1,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000');
INSERT INTO "subscribe_mailings" VALUES(5,'letter','08a2e4d96411c52cab7302e314cc6587867fc6e52648964347d20410b836aa59',0,'released',0,0,0,NULL,1,NULL,0,'A sample letter',NULL,NULL,NULL,'Sample',NULL,NULL,NULL,'',1,NULL,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000');
INSERT INTO "subscribe_mailings" VALUES(6,'digest','daily:2030-01-10',0,'released',0,0,0,NULL,NULL,NULL,0,'Daily digest, 2030-01-10',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'',1,NULL,NULL,'2030-01-10 08:00:00.000000');
CREATE TABLE subscribe_optouts (
	hash VARCHAR(64) NOT NULL, 
	reason VARCHAR(16) NOT NULL, 
	PRIMARY KEY (hash)
);
INSERT INTO "subscribe_optouts" VALUES('23d22508917288fae05dff934f0c6dee3a148b7d3b54aca36f87c9aa22119f36','unsubscribed');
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
INSERT INTO "subscribe_relays" VALUES('default',0,'2030-01-10 08:00:00.000000','554 Down (at connect)','2030-01-10 08:00:30.000000',1,0,NULL,NULL,11,3);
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
INSERT INTO "subscribe_sends" VALUES(1,'customer@example.com',NULL,'In the local inbox',NULL,'2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,'Sample',NULL,'host',1,NULL,NULL,NULL,NULL,NULL,'sent',1,NULL,'Accepted.','<1.ea2c0a9ac3c498f390e90f7012699138@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000');
INSERT INTO "subscribe_sends" VALUES(2,'each@example.com',NULL,NULL,NULL,'2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'confirm',2,1,NULL,1,NULL,NULL,'sent',1,NULL,'250 queued as TEST','<2.a90279110f5251be914d8c87a28944d0@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(3,'each@example.com',NULL,NULL,NULL,'2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'welcome',1,1,NULL,NULL,NULL,NULL,'sent',1,NULL,'250 queued as TEST','<3.ffdd8828b0375ed028845b0535d61afc@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(4,'each@example.com',NULL,NULL,NULL,'2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'manage',2,1,NULL,NULL,NULL,NULL,'sent',1,NULL,'250 queued as TEST','<4.c0f877a4fe9f65797208c3c0408633ac@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(5,'pending@example.com',NULL,NULL,NULL,'2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'confirm',2,6,NULL,2,NULL,NULL,'sent',1,NULL,'250 queued as TEST','<5.d8abbe28c5c8c208f444a2f9d90cbeaa@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(6,'customer@example.com',NULL,'A later receipt',NULL,'2030-01-10 10:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,'Sample','order-1','host',1,NULL,NULL,NULL,NULL,NULL,'queued',0,NULL,NULL,NULL,NULL,1,NULL,NULL,NULL,0,0,0,NULL,0,'2030-01-09 12:00:00.000000',NULL,NULL);
INSERT INTO "subscribe_sends" VALUES(7,'customer@example.com','gone.txt','Fails',NULL,'2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'host',1,NULL,NULL,NULL,NULL,NULL,'failed',1,'There is no template ''gone.txt''.',NULL,'<7.4d636f9eac8ac1044c0ff50462bd11a3@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000');
INSERT INTO "subscribe_sends" VALUES(8,'each@example.com',NULL,NULL,NULL,'2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'letter',3,1,5,NULL,NULL,NULL,'sent',1,NULL,NULL,'<8.4cbe8f375ac0827529e68d6fcaeb7e3c@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(9,'daily@example.com',NULL,NULL,NULL,'2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'letter',3,2,5,NULL,NULL,NULL,'sent',1,NULL,NULL,'<9.53497970797616ad830ad4b7ba5fff22@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(10,'dead@example.com',NULL,NULL,NULL,'2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'letter',3,4,5,NULL,NULL,NULL,'bounced',1,'550 5.1.1 No such user',NULL,'<10.c0edf1c8a2a36385712ddb6f5a8b0c21@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(11,'each@example.com',NULL,NULL,NULL,'2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,1,1,NULL,NULL,NULL,'sent',1,NULL,NULL,'<11.f061ac38fe23599bb33128fcefc71380@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(12,'dead@example.com',NULL,NULL,NULL,'2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'post',3,4,1,NULL,NULL,NULL,'bounced',1,'550 5.1.1 No such user',NULL,'<12.a4ad5b9257195d31f0f1dcfa07ac52ac@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL);
INSERT INTO "subscribe_sends" VALUES(13,'owner@blog.example',NULL,'Confirm your subscription to Example',NULL,'2030-01-09 12:00:00.000000','default',NULL,NULL,NULL,NULL,'<p>Sample</p>','Sample',NULL,'test',1,NULL,NULL,NULL,NULL,NULL,'sent',1,NULL,'250 queued as TEST','<13.e4d4a355914c103d53243c48826cc62d@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000');
INSERT INTO "subscribe_sends" VALUES(14,'daily@example.com',NULL,NULL,NULL,'2030-01-10 08:00:00.000000',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'digest',3,2,6,NULL,0,2,'queued',0,'554 Down',NULL,'<14.fc29483492ea930b583d0ae7118081c1@blog.example>',NULL,1,'default',NULL,NULL,0,0,0,NULL,0,'2030-01-10 08:00:00.000000',NULL,NULL);
CREATE TABLE subscribe_settings (
	name VARCHAR(100) NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "subscribe_settings" VALUES('post_subject:','New: {{title}}');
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
INSERT INTO "subscribe_subscribers" VALUES(1,'each@example.com','5b8aaddaf5657b305b14cb1962f5239e','confirmed','each','',NULL,'en',0,NULL,NULL,NULL,'form from 198.51.0.1','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "subscribe_subscribers" VALUES(2,'daily@example.com','41a8430a5de2cefdd7a7a69407ec28fd','confirmed','daily','
atlas
','Europe/Madrid','es',2,'2030-01-11 07:00:00.000000','2030-01-10 08:00:00.000000',NULL,'added by the site','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "subscribe_subscribers" VALUES(3,'left@example.com','b9d7ec7b931a2e4a8dfdfc61283bf54c','unsubscribed','each','',NULL,NULL,0,NULL,NULL,NULL,'added by the site','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000','host',NULL,'confirmed','2030-01-09 12:00:00.000000');
INSERT INTO "subscribe_subscribers" VALUES(4,'dead@example.com','833e4fde8b67508b2d3c1c3ca85621e7','suppressed','each','',NULL,NULL,0,NULL,NULL,NULL,'added by the site','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000','2030-01-09 12:00:00.000000','bounce','550 5.1.1 No such user','confirmed',NULL);
INSERT INTO "subscribe_subscribers" VALUES(6,'pending@example.com','d8fbc593936c2cc9bb0b70308c4c9c56','pending','monthly','',NULL,NULL,0,NULL,NULL,NULL,'form from 198.51.0.4','2030-01-09 12:00:00.000000',NULL,NULL,NULL,NULL,NULL,'2030-01-09 12:00:00.000000');
CREATE TABLE subscribe_tickets (
	hash VARCHAR(64) NOT NULL, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY (hash)
);
INSERT INTO "subscribe_tickets" VALUES('01ab56b282bef593888463baea465b8f2cd15fb642106b9ac2f99db709995e70','2030-01-10 12:00:00.000000');
INSERT INTO "subscribe_tickets" VALUES('9261d6a1e047ef0f472253760268d71897aa8937a98be2bbc15e1fda957931b0','2030-01-10 12:00:00.000000');
INSERT INTO "subscribe_tickets" VALUES('74b94cbbf1bfb945f3eb70bfe94dcdfb8b9e68d4b8beac9305383c83d3d44e16','2030-01-10 12:00:00.000000');
CREATE TABLE subscribe_uploads (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	token VARCHAR(32) NOT NULL, 
	position INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	data BLOB NOT NULL, 
	created_at DATETIME NOT NULL
);
INSERT INTO "subscribe_uploads" VALUES(1,'8b9da5bbf0796085453820a225740212',0,'list.txt',X'73616D706C65406578616D706C652E636F6D','2030-01-10 08:00:00.000000');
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
INSERT INTO "sqlite_sequence" VALUES('subscribe_sends',14);
INSERT INTO "sqlite_sequence" VALUES('subscribe_ledger',7);
INSERT INTO "sqlite_sequence" VALUES('subscribe_inbox',1);
INSERT INTO "sqlite_sequence" VALUES('subscribe_subscribers',6);
INSERT INTO "sqlite_sequence" VALUES('subscribe_confirmations',2);
INSERT INTO "sqlite_sequence" VALUES('subscribe_mailings',6);
INSERT INTO "sqlite_sequence" VALUES('subscribe_uploads',1);
COMMIT;
