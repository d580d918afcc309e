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
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('1');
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
	ended_at DATETIME, 
	PRIMARY KEY (id)
);
INSERT INTO "episode" VALUES('aa9a1d718da441dab27256544438d127','browser','Order a coffee','test',NULL,NULL,'running',NULL,NULL,NULL,'2026-12-25 16:44:52.206566',NULL);
CREATE TABLE event (
	id VARCHAR NOT NULL, 
	episode_id VARCHAR NOT NULL, 
	payload JSON NOT NULL, 
	created_at DATETIME NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(episode_id) REFERENCES episode (id) ON DELETE CASCADE
);
INSERT INTO "event" VALUES('e1','aa9a1d718da441dab27256544438d127','{"type": "control", "action": "hand_back"}','2026-12-25 16:44:52.220539');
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
	next_screenshot VARCHAR, 
	PRIMARY KEY (id), 
	FOREIGN KEY(episode_id) REFERENCES episode (id) ON DELETE CASCADE
);
INSERT INTO "turn" VALUES('8224cec5cd3547f19f10597dbd7cf222','aa9a1d718da441dab27256544438d127',0,'user','shown',NULL,'[{"target": "Tea", "point_2d": null, "name": "click", "clicks": 1, "button": "left"}, {"name": "write", "target": "Note", "message": "\u00e9"}, {"name": "drag", "start_point_2d": [1.0, 2.0], "end_point_2d": [3.0, 4.0], "steps": 10}]','["done by the user", "done by the user", "done by the user"]',NULL,0.0,'2026-12-25 16:44:52.212620','[]',NULL,NULL,NULL,NULL,'[]','[]','[]','{"url": "http://shop.test/", "title": "Shop", "tabs": [], "viewport": {"x": 0.0, "y": 0.0, "width": 1000.0, "height": 1000.0}, "elements": [{"name": "Tea", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null}, {"name": "Coffee", "role": "radio", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null}, {"name": "Continue", "role": "button", "box": {"x": 0.0, "y": 0.0, "width": 100.0, "height": 20.0}, "states": [], "value": null, "options": [], "href": null}], "omitted_elements": 0, "text": "", "dialog": null}',NULL,NULL,NULL);
CREATE INDEX ix_turn_outcome ON turn (outcome);
CREATE INDEX ix_turn_episode_id ON turn (episode_id);
CREATE INDEX ix_event_episode_id ON event (episode_id);
DELETE FROM "sqlite_sequence";
COMMIT;
