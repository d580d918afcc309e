-- A store as commit 047cb65 wrote it, with one recording.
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
INSERT INTO "episode" VALUES('3f27b24008f64d6a808c97f9b72c18c4','browser','Add the line paid in cash to Invoice 4','test','3cd82e18-15d5-4a6b-84f3-3afb6d1cbb73',NULL,'done','',NULL,NULL,'2026-12-29 06:17:49.337286','2026-12-29 06:18:04.815038','[]','["127.0.0.1:18431"]',1,0,NULL,0,NULL,0,NULL);
CREATE TABLE event (
	id VARCHAR NOT NULL, 
	episode_id VARCHAR NOT NULL, 
	payload JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(episode_id) REFERENCES episode (id) ON DELETE CASCADE
);
INSERT INTO "event" VALUES('3692740330-323154992-3933928637-1092293777','3f27b24008f64d6a808c97f9b72c18c4','{"id": "3692740330-323154992-3933928637-1092293777", "episode_id": "3f27b24008f64d6a808c97f9b72c18c4", "type": "acted", "call": {"target": "Edit (Invoice 4)", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}, "before": {"url": "http://127.0.0.1:18431/", "title": "Bills", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1280.0, "height": 1000.0}, "elements": [{"name": "Edit (Invoice 4)", "role": "button", "box": {"x": 83.0, "y": 11.0, "width": 39.0, "height": 21.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Edit (Invoice 44)", "role": "button", "box": {"x": 83.0, "y": 36.0, "width": 39.0, "height": 21.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "Invoice 4\nEdit\nInvoice 44\nEdit", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}, "secret": false}','2026-12-29 06:17:52.987497');
INSERT INTO "event" VALUES('3704832915-4213758947-166074943-487871294','3f27b24008f64d6a808c97f9b72c18c4','{"id": "3704832915-4213758947-166074943-487871294", "episode_id": "3f27b24008f64d6a808c97f9b72c18c4", "type": "control", "action": "take_over", "reason": "", "undo": null}','2026-12-29 06:17:58.259635');
INSERT INTO "event" VALUES('4015733788-2483781266-4073979011-1618556889','3f27b24008f64d6a808c97f9b72c18c4','{"id": "4015733788-2483781266-4073979011-1618556889", "episode_id": "3f27b24008f64d6a808c97f9b72c18c4", "type": "acted", "call": {"name": "write", "target": "Note", "message": "Sent by post in the spring.\npaid in cash", "point_2d": null}, "before": {"url": "http://127.0.0.1:18431/edit?bill=0", "title": "Edit", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1280.0, "height": 1000.0}, "elements": [{"name": "Note", "role": "textbox", "box": {"x": 43.0, "y": 8.0, "width": 182.0, "height": 36.0}, "states": ["focused", "editable"], "value": "Sent by post in the spring.", "options": [], "href": null, "group": null, "form": 0}, {"name": "Save", "role": "button", "box": {"x": 225.0, "y": 29.0, "width": 46.0, "height": 21.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": 0}], "omitted_elements": 0, "text": "Note\nSave", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}, "secret": false}','2026-12-29 06:17:59.148731');
INSERT INTO "event" VALUES('2018005120-1500267804-1538931907-1379273532','3f27b24008f64d6a808c97f9b72c18c4','{"id": "2018005120-1500267804-1538931907-1379273532", "episode_id": "3f27b24008f64d6a808c97f9b72c18c4", "type": "acted", "call": {"target": "Save", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}, "before": {"url": "http://127.0.0.1:18431/edit?bill=0", "title": "Edit", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1280.0, "height": 1000.0}, "elements": [{"name": "Note", "role": "textbox", "box": {"x": 43.0, "y": 8.0, "width": 182.0, "height": 36.0}, "states": ["focused", "editable"], "value": "Sent by post in the spring.\npaid in cash", "options": [], "href": null, "group": null, "form": 0}, {"name": "Save", "role": "button", "box": {"x": 225.0, "y": 29.0, "width": 46.0, "height": 21.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": 0}], "omitted_elements": 0, "text": "Note\nSave", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}, "secret": false}','2026-12-29 06:17:59.395564');
INSERT INTO "event" VALUES('2504587554-658791442-429311681-2852330570','3f27b24008f64d6a808c97f9b72c18c4','{"id": "2504587554-658791442-429311681-2852330570", "episode_id": "3f27b24008f64d6a808c97f9b72c18c4", "type": "control", "action": "hand_back", "reason": "", "undo": null}','2026-12-29 06:18:04.026801');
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
INSERT INTO "lesson" VALUES('621739d1180d479d8dcf6803cfcb4162.0','3f27b24008f64d6a808c97f9b72c18c4','621739d1180d479d8dcf6803cfcb4162','3cd82e18-15d5-4a6b-84f3-3afb6d1cbb73','127.0.0.1:18431','Add the line paid in cash to Invoice 4','{"url": "http://127.0.0.1:18431/", "title": "Bills", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1280.0, "height": 1000.0}, "elements": [{"name": "Edit (Invoice 4)", "role": "button", "box": {"x": 83.0, "y": 11.0, "width": 39.0, "height": 21.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Edit (Invoice 44)", "role": "button", "box": {"x": 83.0, "y": 36.0, "width": 39.0, "height": 21.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "Invoice 4\nEdit\nInvoice 44\nEdit", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,'{"target": "Edit (Invoice 4)", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}','[]','always',NULL,NULL,'[]','2026-12-29 06:17:53.041963');
INSERT INTO "lesson" VALUES('a4167fee6c2f4727ad0db8632928aa97.0','3f27b24008f64d6a808c97f9b72c18c4','a4167fee6c2f4727ad0db8632928aa97','3cd82e18-15d5-4a6b-84f3-3afb6d1cbb73','127.0.0.1:18431','Add the line paid in cash to Invoice 4','{"url": "http://127.0.0.1:18431/edit?bill=0", "title": "Edit", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1280.0, "height": 1000.0}, "elements": [{"name": "Note", "role": "textbox", "box": {"x": 43.0, "y": 8.0, "width": 182.0, "height": 36.0}, "states": ["focused", "editable"], "value": "Sent by post in the spring.", "options": [], "href": null, "group": null, "form": 0}, {"name": "Save", "role": "button", "box": {"x": 225.0, "y": 29.0, "width": 46.0, "height": 21.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": 0}], "omitted_elements": 0, "text": "Note\nSave", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,'{"name": "write", "target": "Note", "message": "Sent by post in the spring.\npaid in cash", "point_2d": null}','[]','always',NULL,NULL,'[]','2026-12-29 06:17:59.269202');
INSERT INTO "lesson" VALUES('a4167fee6c2f4727ad0db8632928aa97.1','3f27b24008f64d6a808c97f9b72c18c4','a4167fee6c2f4727ad0db8632928aa97','3cd82e18-15d5-4a6b-84f3-3afb6d1cbb73','127.0.0.1:18431','Add the line paid in cash to Invoice 4','{"url": "http://127.0.0.1:18431/edit?bill=0", "title": "Edit", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1280.0, "height": 1000.0}, "elements": [{"name": "Note", "role": "textbox", "box": {"x": 43.0, "y": 8.0, "width": 182.0, "height": 36.0}, "states": ["focused", "editable"], "value": "Sent by post in the spring.", "options": [], "href": null, "group": null, "form": 0}, {"name": "Save", "role": "button", "box": {"x": 225.0, "y": 29.0, "width": 46.0, "height": 21.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": 0}], "omitted_elements": 0, "text": "Note\nSave", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,'{"target": "Save", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}','[]','always',NULL,NULL,'[]','2026-12-29 06:17:59.269202');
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
CREATE TABLE trace (
	id VARCHAR NOT NULL, 
	episode_id VARCHAR NOT NULL, 
	sites JSON NOT NULL, 
	PRIMARY KEY (id, episode_id)
);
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
INSERT INTO "turn" VALUES('621739d1180d479d8dcf6803cfcb4162','3f27b24008f64d6a808c97f9b72c18c4',0,'user','shown',NULL,'[{"target": "Edit (Invoice 4)", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}]','["done by the user"]',NULL,0.0,'2026-12-29 06:17:53.041963','[]',NULL,NULL,NULL,NULL,'[]','[]','[]','{"url": "http://127.0.0.1:18431/", "title": "Bills", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1280.0, "height": 1000.0}, "elements": [{"name": "Edit (Invoice 4)", "role": "button", "box": {"x": 83.0, "y": 11.0, "width": 39.0, "height": 21.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}, {"name": "Edit (Invoice 44)", "role": "button", "box": {"x": 83.0, "y": 36.0, "width": 39.0, "height": 21.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": null}], "omitted_elements": 0, "text": "Invoice 4\nEdit\nInvoice 44\nEdit", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}','5f8efb7a0e5802dfc2503c4f222631617a631271d62e1ca1987e922772e6f415','{"url": "http://127.0.0.1:18431/edit?bill=0", "title": "Edit", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1280.0, "height": 1000.0}, "elements": [{"name": "Note", "role": "textbox", "box": {"x": 43.0, "y": 8.0, "width": 182.0, "height": 36.0}, "states": ["focused", "editable"], "value": "Sent by post in the spring.", "options": [], "href": null, "group": null, "form": 0}, {"name": "Save", "role": "button", "box": {"x": 225.0, "y": 29.0, "width": 46.0, "height": 21.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": 0}], "omitted_elements": 0, "text": "Note\nSave", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}','ad16eb22363dc84301bb2b0fa1fd8dadca0352a4d8d8a2e195295e57ab5f450c','["3692740330-323154992-3933928637-1092293777"]','[]',NULL);
INSERT INTO "turn" VALUES('a4167fee6c2f4727ad0db8632928aa97','3f27b24008f64d6a808c97f9b72c18c4',1,'user','shown',NULL,'[{"name": "write", "target": "Note", "message": "Sent by post in the spring.\npaid in cash", "point_2d": null}, {"target": "Save", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}]','["done by the user", "done by the user"]',NULL,0.0,'2026-12-29 06:17:59.269202','[]',NULL,NULL,NULL,NULL,'[]','[]','[]','{"url": "http://127.0.0.1:18431/edit?bill=0", "title": "Edit", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1280.0, "height": 1000.0}, "elements": [{"name": "Note", "role": "textbox", "box": {"x": 43.0, "y": 8.0, "width": 182.0, "height": 36.0}, "states": ["focused", "editable"], "value": "Sent by post in the spring.", "options": [], "href": null, "group": null, "form": 0}, {"name": "Save", "role": "button", "box": {"x": 225.0, "y": 29.0, "width": 46.0, "height": 21.0}, "states": [], "value": null, "options": [], "href": null, "group": null, "form": 0}], "omitted_elements": 0, "text": "Note\nSave", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}','ad16eb22363dc84301bb2b0fa1fd8dadca0352a4d8d8a2e195295e57ab5f450c','{"url": "http://127.0.0.1:18431/saved", "title": "Saved", "tabs": [{"url": "http://127.0.0.1:18431/saved", "title": "Saved", "current": true}], "viewport": {"x": 0.0, "y": 0.0, "width": 1280.0, "height": 1000.0}, "elements": [{"name": "All bills", "role": "link", "box": {"x": 8.0, "y": 50.0, "width": 52.0, "height": 17.0}, "states": [], "value": null, "options": [], "href": "http://127.0.0.1:18431/", "group": null, "form": null}], "omitted_elements": 0, "text": "Saved.\nAll bills", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}','83c2cde5a0711b3e0f502659b855f00928659c02d328763712f980184ec173d1','["4015733788-2483781266-4073979011-1618556889", "2018005120-1500267804-1538931907-1379273532"]','[]',NULL);
INSERT INTO "turn" VALUES('71ac22ce4f7f4a8ba25ffcae242821db','3f27b24008f64d6a808c97f9b72c18c4',2,'user','shown',NULL,'[{"name": "done", "response": ""}]','["done by the user"]',NULL,0.0,'2026-12-29 06:18:04.755349','[]',NULL,NULL,NULL,NULL,'[]','[]','[]','{"url": "http://127.0.0.1:18431/saved", "title": "Saved", "tabs": [{"url": "http://127.0.0.1:18431/saved", "title": "Saved", "current": true}], "viewport": {"x": 0.0, "y": 0.0, "width": 1280.0, "height": 1000.0}, "elements": [{"name": "All bills", "role": "link", "box": {"x": 8.0, "y": 50.0, "width": 52.0, "height": 17.0}, "states": [], "value": null, "options": [], "href": "http://127.0.0.1:18431/", "group": null, "form": null}], "omitted_elements": 0, "text": "Saved.\nAll bills", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}','83c2cde5a0711b3e0f502659b855f00928659c02d328763712f980184ec173d1',NULL,NULL,'[]','[]',NULL);
CREATE INDEX ix_turn_outcome ON turn (outcome);
CREATE INDEX ix_turn_episode_id ON turn (episode_id);
CREATE INDEX ix_event_episode_id ON event (episode_id);
CREATE INDEX ix_signal_episode_id ON signal (episode_id);
CREATE INDEX ix_signal_turn_id ON signal (turn_id);
CREATE INDEX ix_lesson_turn_id ON lesson (turn_id);
CREATE INDEX ix_lesson_episode_id ON lesson (episode_id);
CREATE INDEX ix_lesson_site ON lesson (site);
CREATE INDEX ix_practicegroup_state ON practicegroup (state);
CREATE INDEX ix_practicegroup_run ON practicegroup (run);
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
COMMIT;
