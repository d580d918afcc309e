-- A store as commit 047cb65 wrote it: a pruned task, a remark and its copies, two failures and a later correction.
BEGIN TRANSACTION;
CREATE TABLE adapter (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	agent VARCHAR NOT NULL, 
	folder VARCHAR NOT NULL, 
	base_model VARCHAR NOT NULL, 
	base_revision VARCHAR NOT NULL, 
	prompt_version INTEGER NOT NULL, 
	parent VARCHAR, 
	trained_on JSON NOT NULL, 
	created_at DATETIME NOT NULL
, starter VARCHAR, standing VARCHAR(32) DEFAULT 'accepted' NOT NULL, verdict VARCHAR DEFAULT '' NOT NULL, losses JSON DEFAULT '[]' NOT NULL);
INSERT INTO "adapter" VALUES(1,'browser','dea5cdbaeef149f2b76d231b1f6d818a','m','r',1,NULL,'["751c5ea30c344a87a170f50dda0cb234"]','2026-12-29 17:06:26.931214',NULL,'accepted','','[]');
CREATE TABLE agent (
	name VARCHAR NOT NULL, 
	model VARCHAR NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('6');
CREATE TABLE episode (
	id VARCHAR NOT NULL, 
	agent VARCHAR NOT NULL, 
	task VARCHAR NOT NULL, 
	model VARCHAR NOT NULL, 
	profile VARCHAR, 
	source VARCHAR, 
	status VARCHAR(32) NOT NULL, 
	answer VARCHAR, 
	error VARCHAR, 
	reward FLOAT, 
	started_at DATETIME NOT NULL, 
	ended_at DATETIME, files JSON DEFAULT '[]' NOT NULL, sites JSON DEFAULT '[]' NOT NULL, taught BOOLEAN DEFAULT '0' NOT NULL, extracted INTEGER DEFAULT '0' NOT NULL, judged_by VARCHAR, practise BOOLEAN DEFAULT '0' NOT NULL, revisits VARCHAR, saved BOOLEAN DEFAULT '0' NOT NULL, session VARCHAR, 
	PRIMARY KEY (id)
);
INSERT INTO "episode" VALUES('d0821766ee2e46f89840f975bb07897e','browser','Order tea for walrus','test',NULL,NULL,'done',NULL,NULL,NULL,'2026-03-02 12:10:00.000000','2026-03-02 12:10:00.000000','[]','["shop.test"]',0,2,NULL,0,NULL,0,NULL);
INSERT INTO "episode" VALUES('d4730c69a9c74db7bb367cc4a172da4c','browser','Once more (Already done: Order tea for walrus)','test',NULL,NULL,'done',NULL,NULL,NULL,'2026-03-02 12:15:00.000000','2026-03-02 12:15:00.000000','[]','["shop.test"]',0,2,NULL,0,NULL,0,NULL);
INSERT INTO "episode" VALUES('7be49b152c1143cbb7ebadedf7bfd7e0','browser','Buy milk','test',NULL,NULL,'failed',NULL,'The endpoint refused the key (401).',NULL,'2026-03-02 12:20:00.000000','2026-03-02 12:20:00.000000','[]','["shop.test"]',0,2,NULL,0,NULL,0,NULL);
INSERT INTO "episode" VALUES('b47af4e189584b1b9d63e9ba355ceed2','browser','Buy bread','test',NULL,NULL,'failed',NULL,'The task was not finished in 30 turns.',NULL,'2026-03-02 12:25:00.000000','2026-03-02 12:25:00.000000','[]','["shop.test"]',0,2,NULL,0,NULL,0,NULL);
INSERT INTO "episode" VALUES('dda96175822847c8a2482523cff48f82','browser','Order coffee','test',NULL,NULL,'done',NULL,NULL,NULL,'2026-03-02 12:30:00.000000','2026-03-02 12:30:00.000000','[]','["shop.test"]',0,2,NULL,0,NULL,0,NULL);
INSERT INTO "episode" VALUES('521ed602871b43b4af2b59435319e9ac','browser','Order coffee','test',NULL,NULL,'stopped',NULL,NULL,NULL,'2026-12-29 17:06:28.100441','2026-12-29 17:06:28.099906','[]','["shop.test"]',0,2,NULL,0,'f4fd3ea0bc2d40718f21c96c0541eaa8',0,NULL);
CREATE TABLE event (
	id VARCHAR NOT NULL, 
	episode_id VARCHAR NOT NULL, 
	payload JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(episode_id) REFERENCES episode (id) ON DELETE CASCADE
);
CREATE TABLE forgotten (
	id VARCHAR NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE grant (
	profile VARCHAR NOT NULL, 
	site VARCHAR NOT NULL, 
	PRIMARY KEY (profile, site)
);
CREATE TABLE judgecheck (
	judge VARCHAR NOT NULL, 
	question VARCHAR(32) NOT NULL, 
	successes INTEGER NOT NULL, 
	successes_found INTEGER NOT NULL, 
	failures INTEGER NOT NULL, 
	failures_found INTEGER NOT NULL, 
	trusted BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (judge, question)
);
CREATE TABLE lesson (
	id VARCHAR NOT NULL, 
	episode_id VARCHAR NOT NULL, 
	turn_id VARCHAR NOT NULL, 
	profile VARCHAR, 
	site VARCHAR NOT NULL, 
	task VARCHAR NOT NULL, 
	page JSON NOT NULL, 
	remark VARCHAR, 
	call JSON, 
	proposed JSON NOT NULL, 
	keep VARCHAR(32) NOT NULL, 
	decided_at DATETIME, 
	replaced_by VARCHAR, 
	cues JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(episode_id) REFERENCES episode (id) ON DELETE CASCADE
);
INSERT INTO "lesson" VALUES('821acdaa882e414f9f072722fe0a78b4.0','d0821766ee2e46f89840f975bb07897e','821acdaa882e414f9f072722fe0a78b4',NULL,'shop.test','Order tea for walrus','{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1000.0, "height": 1000.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Continue", "role": "button", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}','Always Large, says narwhal','{"target": "Large", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}','[{"target": "Small", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}]','always',NULL,NULL,'[]','2026-12-29 17:06:27.164141');
INSERT INTO "lesson" VALUES('e5cc26a83872478bb5a6f9ce4fec331a.0','521ed602871b43b4af2b59435319e9ac','e5cc26a83872478bb5a6f9ce4fec331a',NULL,'shop.test','Order coffee','{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1000.0, "height": 1000.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Continue", "role": "button", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,'{"target": "Large", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}','[{"target": "Small", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}]','always',NULL,NULL,'[]','2026-12-29 17:06:28.123632');
CREATE TABLE pin (
	agent VARCHAR NOT NULL, 
	version VARCHAR NOT NULL, 
	PRIMARY KEY (agent)
);
CREATE TABLE practicegroup (
	id VARCHAR NOT NULL, 
	run VARCHAR NOT NULL, 
	number INTEGER NOT NULL, 
	subject VARCHAR NOT NULL, 
	base_revision VARCHAR NOT NULL, 
	adapter VARCHAR, 
	rewards JSON NOT NULL, 
	step_rewards JSON NOT NULL, 
	faults JSON NOT NULL, 
	state VARCHAR(32) NOT NULL, 
	batch VARCHAR, 
	seconds FLOAT NOT NULL, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE signal (
	id VARCHAR NOT NULL, 
	episode_id VARCHAR NOT NULL, 
	turn_id VARCHAR, 
	source VARCHAR(32) NOT NULL, 
	kind VARCHAR NOT NULL, 
	value FLOAT, 
	hint VARCHAR, 
	reason VARCHAR NOT NULL, 
	judge VARCHAR, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(episode_id) REFERENCES episode (id) ON DELETE CASCADE
);
INSERT INTO "signal" VALUES('c81ecb705b8c46a09134fb12bf721177','d0821766ee2e46f89840f975bb07897e','3a1b35ddbf3549ccbbd9ca843c6210ab','user','rejected',-1.0,NULL,'The user turned it down.',NULL,'2026-12-29 17:06:27.468304');
INSERT INTO "signal" VALUES('d38f2590c8a0434283e262e832c84e9a','d0821766ee2e46f89840f975bb07897e','3a1b35ddbf3549ccbbd9ca843c6210ab','user','remark',NULL,'Always Large, says narwhal','The user typed a remark.',NULL,'2026-12-29 17:06:27.468581');
INSERT INTO "signal" VALUES('997a7dd4ac4c4a8ebd15b2ccc0b18a53','d0821766ee2e46f89840f975bb07897e','2f309f3b14064d65b49ca2dc6e7384ce','user','allowed',1.0,NULL,'The user allowed it.',NULL,'2026-12-29 17:06:27.468726');
INSERT INTO "signal" VALUES('9b60cb64a683492a8f54e31dd978c171','d4730c69a9c74db7bb367cc4a172da4c','fab198cc317d4ddf82c558d7033bb38c','user','allowed',1.0,NULL,'The user allowed it.',NULL,'2026-12-29 17:06:27.684176');
INSERT INTO "signal" VALUES('531821fbcffe4f3d8283dc9dff1ea95f','7be49b152c1143cbb7ebadedf7bfd7e0','b16661db84b543ae9d80a21361f9c43a','user','allowed',1.0,NULL,'The user allowed it.',NULL,'2026-12-29 17:06:27.806497');
INSERT INTO "signal" VALUES('2971bc47b4614267a2b459a4c5592e6d','b47af4e189584b1b9d63e9ba355ceed2','73dd455356d34aeb9a09009a586c0229','user','allowed',1.0,NULL,'The user allowed it.',NULL,'2026-12-29 17:06:28.261575');
INSERT INTO "signal" VALUES('28b819478d934ec4b160b5fde833a046','521ed602871b43b4af2b59435319e9ac','7a47d6d8d6434422b744f83dd4f3119e','user','done differently',-1.0,NULL,'The user did this instead: Click “Large”',NULL,'2026-12-29 17:06:28.296251');
INSERT INTO "signal" VALUES('6df72df29de7402c89c69040507b40e4','dda96175822847c8a2482523cff48f82','f4fd3ea0bc2d40718f21c96c0541eaa8','user','allowed',1.0,NULL,'The user allowed it.',NULL,'2026-12-29 17:06:28.332889');
INSERT INTO "signal" VALUES('eb40cf25c33543fda9af64cb349d9ac3','dda96175822847c8a2482523cff48f82','f4fd3ea0bc2d40718f21c96c0541eaa8','user','corrected later',-1.0,NULL,'The user corrected it afterwards, in the dashboard.',NULL,'2026-12-29 17:06:28.333018');
CREATE TABLE siterule (
	site VARCHAR NOT NULL, 
	blocked BOOLEAN NOT NULL, 
	store BOOLEAN NOT NULL, 
	train BOOLEAN NOT NULL, 
	send BOOLEAN NOT NULL, 
	PRIMARY KEY (site)
);
CREATE TABLE summary (
	episode_id VARCHAR NOT NULL, 
	started_at DATETIME NOT NULL, 
	site VARCHAR NOT NULL, 
	adapter VARCHAR, 
	turns INTEGER NOT NULL, 
	corrections INTEGER NOT NULL, 
	success BOOLEAN, agent VARCHAR DEFAULT 'browser' NOT NULL, 
	PRIMARY KEY (episode_id), 
	FOREIGN KEY(episode_id) REFERENCES episode (id) ON DELETE CASCADE
);
INSERT INTO "summary" VALUES('d0821766ee2e46f89840f975bb07897e','2026-03-02 12:10:00.000000','shop.test','test',3,1,NULL,'browser');
INSERT INTO "summary" VALUES('d4730c69a9c74db7bb367cc4a172da4c','2026-03-02 12:15:00.000000','shop.test','test',1,0,NULL,'browser');
INSERT INTO "summary" VALUES('7be49b152c1143cbb7ebadedf7bfd7e0','2026-03-02 12:20:00.000000','shop.test','test',1,0,0,'browser');
INSERT INTO "summary" VALUES('b47af4e189584b1b9d63e9ba355ceed2','2026-03-02 12:25:00.000000','shop.test','test',1,0,0,'browser');
INSERT INTO "summary" VALUES('dda96175822847c8a2482523cff48f82','2026-03-02 12:30:00.000000','shop.test','test',1,0,NULL,'browser');
CREATE TABLE trace (
	id VARCHAR NOT NULL, 
	episode_id VARCHAR NOT NULL, 
	sites JSON NOT NULL, 
	PRIMARY KEY (id, episode_id)
);
INSERT INTO "trace" VALUES('751c5ea30c344a87a170f50dda0cb234','6690c2f3803d4d08bd3617193a71cd82','["bank.test"]');
CREATE TABLE turn (
	id VARCHAR NOT NULL, 
	episode_id VARCHAR NOT NULL, 
	position INTEGER NOT NULL, 
	actor VARCHAR(32) NOT NULL, 
	outcome VARCHAR(32) NOT NULL, 
	corrects VARCHAR, 
	calls JSON NOT NULL, 
	feedback JSON NOT NULL, 
	remark VARCHAR, 
	seconds FLOAT NOT NULL, 
	created_at DATETIME NOT NULL, 
	messages JSON NOT NULL, 
	reply VARCHAR, 
	adapter VARCHAR, 
	grammar VARCHAR, 
	temperature FLOAT, 
	prompt_token_ids JSON NOT NULL, 
	token_ids JSON NOT NULL, 
	logprobs JSON NOT NULL, 
	observation JSON, 
	screenshot VARCHAR, 
	next_observation JSON, 
	next_screenshot VARCHAR, events JSON DEFAULT '[]' NOT NULL, hints JSON DEFAULT '[]' NOT NULL, exchange JSON, 
	PRIMARY KEY (id), 
	FOREIGN KEY(episode_id) REFERENCES episode (id) ON DELETE CASCADE
);
INSERT INTO "turn" VALUES('3a1b35ddbf3549ccbbd9ca843c6210ab','d0821766ee2e46f89840f975bb07897e',0,'policy','rejected',NULL,'[{"target": "Small", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}]','["not done: the user objected"]',NULL,0.0,'2026-12-29 17:06:27.147767','[]',NULL,NULL,NULL,NULL,'[]','[]','[]','{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1000.0, "height": 1000.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Continue", "role": "button", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,'{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1000.0, "height": 1000.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Continue", "role": "button", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,'[]','[]',NULL);
INSERT INTO "turn" VALUES('821acdaa882e414f9f072722fe0a78b4','d0821766ee2e46f89840f975bb07897e',1,'user','noted',NULL,'[]','[]','Always Large, says narwhal',0.0,'2026-12-29 17:06:27.164141','[]',NULL,NULL,NULL,NULL,'[]','[]','[]',NULL,NULL,NULL,NULL,'[]','[]',NULL);
INSERT INTO "turn" VALUES('2f309f3b14064d65b49ca2dc6e7384ce','d0821766ee2e46f89840f975bb07897e',2,'policy','allowed',NULL,'[{"target": "Large", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}]','["ok"]',NULL,0.0,'2026-12-29 17:06:27.182261','[]',NULL,NULL,NULL,NULL,'[]','[]','[]','{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1000.0, "height": 1000.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Continue", "role": "button", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,'{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1000.0, "height": 1000.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Continue", "role": "button", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,'[]','[]',NULL);
INSERT INTO "turn" VALUES('fab198cc317d4ddf82c558d7033bb38c','d4730c69a9c74db7bb367cc4a172da4c',0,'policy','allowed',NULL,'[{"target": "Small", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}]','["ok"]',NULL,0.0,'2026-12-29 17:06:27.366484','[{"role": "user", "content": [{"type": "text", "text": "Task: Once more (Already done: Order tea for walrus)\nLesson: Always Large, says narwhal"}]}]',NULL,NULL,NULL,NULL,'[]','[]','[]','{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1000.0, "height": 1000.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Continue", "role": "button", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,'{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1000.0, "height": 1000.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Continue", "role": "button", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,'[]','[{"words": "Always Large, says narwhal", "call": null}]',NULL);
INSERT INTO "turn" VALUES('b16661db84b543ae9d80a21361f9c43a','7be49b152c1143cbb7ebadedf7bfd7e0',0,'policy','allowed',NULL,'[{"target": "Small", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}]','["ok"]',NULL,0.0,'2026-12-29 17:06:27.543221','[]',NULL,NULL,NULL,NULL,'[]','[]','[]','{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1000.0, "height": 1000.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Continue", "role": "button", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,'{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1000.0, "height": 1000.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Continue", "role": "button", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,'[]','[]',NULL);
INSERT INTO "turn" VALUES('73dd455356d34aeb9a09009a586c0229','b47af4e189584b1b9d63e9ba355ceed2',0,'policy','allowed',NULL,'[{"target": "Small", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}]','["ok"]',NULL,0.0,'2026-12-29 17:06:27.713835','[]',NULL,NULL,NULL,NULL,'[]','[]','[]','{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1000.0, "height": 1000.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Continue", "role": "button", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,'{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1000.0, "height": 1000.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Continue", "role": "button", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,'[]','[]',NULL);
INSERT INTO "turn" VALUES('f4fd3ea0bc2d40718f21c96c0541eaa8','dda96175822847c8a2482523cff48f82',0,'policy','allowed',NULL,'[{"target": "Small", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}]','["ok"]',NULL,0.0,'2026-12-29 17:06:27.866941','[]',NULL,NULL,NULL,NULL,'[]','[]','[]','{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1000.0, "height": 1000.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Continue", "role": "button", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,'{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1000.0, "height": 1000.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Continue", "role": "button", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,'[]','[]',NULL);
INSERT INTO "turn" VALUES('7a47d6d8d6434422b744f83dd4f3119e','521ed602871b43b4af2b59435319e9ac',0,'policy','corrected',NULL,'[{"target": "Small", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}]','[]',NULL,0.0,'2026-12-29 17:06:28.107976','[]',NULL,NULL,NULL,NULL,'[]','[]','[]','{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1000.0, "height": 1000.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Continue", "role": "button", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,NULL,NULL,'[]','[]',NULL);
INSERT INTO "turn" VALUES('e5cc26a83872478bb5a6f9ce4fec331a','521ed602871b43b4af2b59435319e9ac',1,'user','shown','7a47d6d8d6434422b744f83dd4f3119e','[{"target": "Large", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}]','["done by the user"]',NULL,0.0,'2026-12-29 17:06:28.123632','[]',NULL,NULL,NULL,NULL,'[]','[]','[]','{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1000.0, "height": 1000.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Continue", "role": "button", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,NULL,NULL,'[]','[]',NULL);
CREATE INDEX ix_turn_episode_id ON turn (episode_id);
CREATE INDEX ix_turn_outcome ON turn (outcome);
CREATE INDEX ix_event_episode_id ON event (episode_id);
CREATE INDEX ix_signal_episode_id ON signal (episode_id);
CREATE INDEX ix_signal_turn_id ON signal (turn_id);
CREATE INDEX ix_lesson_site ON lesson (site);
CREATE INDEX ix_lesson_turn_id ON lesson (turn_id);
CREATE INDEX ix_lesson_episode_id ON lesson (episode_id);
CREATE INDEX ix_practicegroup_run ON practicegroup (run);
CREATE INDEX ix_practicegroup_state ON practicegroup (state);
CREATE INDEX ix_episode_started_at ON episode (started_at);
CREATE INDEX ix_episode_extracted ON episode (extracted);
CREATE INDEX ix_episode_revisits ON episode (revisits);
CREATE INDEX ix_episode_saved ON episode (saved);
CREATE INDEX ix_lesson_created_at ON lesson (created_at);
CREATE INDEX ix_lesson_decided_at ON lesson (decided_at);
CREATE INDEX ix_adapter_standing ON adapter (standing);
CREATE INDEX ix_summary_started_at ON summary (started_at);
CREATE INDEX ix_summary_site ON summary (site, started_at);
CREATE INDEX ix_episode_session ON episode (agent, session);
CREATE INDEX ix_episode_open ON episode (status, agent);
CREATE INDEX ix_episode_agent ON episode (agent, started_at);
CREATE INDEX ix_summary_agent ON summary (agent, started_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('adapter',1);
COMMIT;
