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
);
INSERT INTO "adapter" VALUES(1,'browser','8fdca904918a47b4a6fbe561f6ccc67c','m','r',1,'starter','["94ac163a93ac48e8a291ab4b0f47fd0d"]','2026-12-26 12:22:17.070443');
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('2');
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
	ended_at DATETIME, files JSON DEFAULT '[]' NOT NULL, sites JSON DEFAULT '[]' NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "episode" VALUES('e4998621b73f4061a1cbeb9a82dd58b7','browser','Order a coffee','m','p',NULL,'done',NULL,NULL,NULL,'2026-12-26 12:22:16.985601','2026-12-26 12:22:16.939748','["a.txt"]','["shop.test"]');
CREATE TABLE event (
	id VARCHAR NOT NULL, 
	episode_id VARCHAR NOT NULL, 
	payload JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(episode_id) REFERENCES episode (id) ON DELETE CASCADE
);
INSERT INTO "event" VALUES('e1','e4998621b73f4061a1cbeb9a82dd58b7','{"type": "control", "action": "hand_back"}','2026-12-26 12:22:17.028196');
CREATE TABLE grant (
	profile VARCHAR NOT NULL, 
	site VARCHAR NOT NULL, 
	PRIMARY KEY (profile, site)
);
INSERT INTO "grant" VALUES('p','shop.test');
CREATE TABLE siterule (
	site VARCHAR NOT NULL, 
	blocked BOOLEAN NOT NULL, 
	store BOOLEAN NOT NULL, 
	train BOOLEAN NOT NULL, 
	send BOOLEAN NOT NULL, 
	PRIMARY KEY (site)
);
INSERT INTO "siterule" VALUES('bank.test',1,1,1,1);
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
	next_screenshot VARCHAR, events JSON DEFAULT '[]' NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(episode_id) REFERENCES episode (id) ON DELETE CASCADE
);
INSERT INTO "turn" VALUES('7bac4cb7bbdd423298bf8810430ec29c','e4998621b73f4061a1cbeb9a82dd58b7',0,'policy','corrected',NULL,'[{"target": "Small", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}]','[]',NULL,0.0,'2026-12-26 12:22:17.003636','[]',NULL,NULL,NULL,NULL,'[]','[]','[]','{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 10.0, "height": 10.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 10.0, "height": 10.0}, "states": [], "value": null, "options": [], "href": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 10.0, "height": 10.0}, "states": [], "value": null, "options": [], "href": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,NULL,NULL,'[]');
INSERT INTO "turn" VALUES('94ac163a93ac48e8a291ab4b0f47fd0d','e4998621b73f4061a1cbeb9a82dd58b7',1,'user','shown','7bac4cb7bbdd423298bf8810430ec29c','[{"target": "Large", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}]','["done by the user"]',NULL,0.0,'2026-12-26 12:22:17.009666','[]',NULL,NULL,NULL,NULL,'[]','[]','[]','{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 10.0, "height": 10.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 10.0, "height": 10.0}, "states": [], "value": null, "options": [], "href": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 10.0, "height": 10.0}, "states": [], "value": null, "options": [], "href": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,'{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 10.0, "height": 10.0}, "elements": [{"name": "Small", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 10.0, "height": 10.0}, "states": [], "value": null, "options": [], "href": null}, {"name": "Large", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 10.0, "height": 10.0}, "states": [], "value": null, "options": [], "href": null}], "omitted_elements": 0, "text": "", "dialog": null, "frames": [], "screens_above": 0.0, "screens_below": 0.0, "obstacle": null, "notice": ""}',NULL,'["e1"]');
CREATE INDEX ix_turn_outcome ON turn (outcome);
CREATE INDEX ix_turn_episode_id ON turn (episode_id);
CREATE INDEX ix_event_episode_id ON event (episode_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('adapter',1);
COMMIT;
