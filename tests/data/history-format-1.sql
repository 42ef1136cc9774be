-- A history of format 1: one finished run, and one whose process was killed. Never edit it: every later
-- version must open it.
PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
CREATE TABLE runs ( number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, writer TEXT, outcome TEXT, started REAL NOT NULL, seconds REAL, strategy TEXT NOT NULL, route TEXT, label TEXT, title TEXT NOT NULL, calls INTEGER NOT NULL, input_tokens INTEGER, output_tokens INTEGER, cost REAL);
CREATE INDEX runs_by_outcome ON runs (outcome);
CREATE INDEX runs_by_route ON runs (route);
CREATE INDEX runs_by_strategy ON runs (strategy);
CREATE TABLE events (run INTEGER NOT NULL, lines TEXT NOT NULL);
CREATE INDEX events_by_run ON events (run);
CREATE TABLE texts (run INTEGER PRIMARY KEY, task TEXT NOT NULL, result TEXT NOT NULL);
CREATE VIRTUAL TABLE words USING fts5 (text, content='', detail=none, columnsize=0, tokenize=ascii);
INSERT INTO runs VALUES (1, '8ba7f2c2b34e', NULL, 'complete', 1799093431.1570225, 0.31394028663635254, 'keyword', 'solo', 'Solo', 'solo: where is the café?', 1, 10, 5, NULL);
INSERT INTO runs VALUES (3, 'cc4b468620be', '0f41600b651b6a2e', NULL, 1799093431.4719877, NULL, 'keyword', 'solo', 'Solo', 'solo, killed', 0, 0, 0, 0.0);
INSERT INTO events VALUES (1, '{"run_id":"8ba7f2c2b34e","seq":0,"time":1799093431.1570225,"type":"run_started","format":1,"task":"solo: where is the café?","strategy":"keyword","temperature":0.3,"routes":[{"id":"solo","label":"Solo"}],"max_iter":null,"parent_run_id":null,"earlier":[],"previous_route":null}
{"run_id":"8ba7f2c2b34e","seq":1,"time":1799093431.1594462,"type":"routing_started","strategy":"keyword"}
{"run_id":"8ba7f2c2b34e","seq":2,"time":1799093431.1642787,"type":"decided","decision":{"kind":"route","route":"solo","agent":null,"reason":"The task says \"solo\".","strategy":"keyword","confidence":null,"sure":true,"usage":{"calls":0,"input_tokens":0,"output_tokens":0,"cost":0.0},"seconds":0.00100025200026721,"ranking":[{"route":"solo","score":1.0}]}}
{"run_id":"8ba7f2c2b34e","seq":3,"time":1799093431.1643183,"type":"step_planned","step":"1-a","agent":"a","role":"A","after":[]}
{"run_id":"8ba7f2c2b34e","seq":4,"time":1799093431.1653392,"type":"agent_started","step":"1-a","agent":"a","prompt":"solo: where is the café?","instructions":"Be a."}
{"run_id":"8ba7f2c2b34e","seq":7,"time":1799093431.4707994,"type":"agent_finished","step":"1-a","agent":"a","state":"complete","model":"mock-model","output":"Next door.","error":null,"usage":{"calls":1,"input_tokens":10,"output_tokens":5,"cost":null}}
{"run_id":"8ba7f2c2b34e","seq":8,"time":1799093431.4709628,"type":"run_finished","outcome":"complete","answer":"Next door.","error":null,"usage":{"calls":1,"input_tokens":10,"output_tokens":5,"cost":null}}');
INSERT INTO events VALUES (3, '{"run_id":"cc4b468620be","seq":0,"time":1799093431.4719877,"type":"run_started","format":1,"task":"solo, killed","strategy":"keyword","temperature":0.3,"routes":[{"id":"solo","label":"Solo"}],"max_iter":null,"parent_run_id":null,"earlier":[],"previous_route":null}
{"run_id":"cc4b468620be","seq":1,"time":1799093431.4720175,"type":"routing_started","strategy":"keyword"}
{"run_id":"cc4b468620be","seq":2,"time":1799093431.4720929,"type":"decided","decision":{"kind":"route","route":"solo","agent":null,"reason":"The task says \"solo\".","strategy":"keyword","confidence":null,"sure":true,"usage":{"calls":0,"input_tokens":0,"output_tokens":0,"cost":0.0},"seconds":0.00005718500005968963,"ranking":[{"route":"solo","score":1.0}]}}
{"run_id":"cc4b468620be","seq":3,"time":1799093431.4721162,"type":"step_planned","step":"1-a","agent":"a","role":"A","after":[]}
{"run_id":"cc4b468620be","seq":4,"time":1799093431.4721556,"type":"agent_started","step":"1-a","agent":"a","prompt":"solo, killed","instructions":"Be a."}
{"run_id":"cc4b468620be","seq":5,"time":1799093431.6738813,"type":"agent_delta","step":"1-a","agent":"a","text":"Half","channel":"answer"}');
INSERT INTO events VALUES (3, '{"run_id":"cc4b468620be","seq":6,"time":1799093431.8744762,"type":"agent_delta","step":"1-a","agent":"a","text":" an","channel":"answer"}');
INSERT INTO events VALUES (3, '{"run_id":"cc4b468620be","seq":7,"time":1799093432.0749848,"type":"agent_delta","step":"1-a","agent":"a","text":" answer","channel":"answer"}');
INSERT INTO texts VALUES (1, 'solo: where is the café?', 'Next door.');
INSERT INTO texts VALUES (3, 'solo, killed', '');
INSERT INTO words (rowid, text) VALUES (1, 'solo is the next where cafe door');
INSERT INTO words (rowid, text) VALUES (3, 'solo killed');
