-- An installation from before jmsg: base columns only, lower-case names, and rows as people type them.
CREATE TABLE messageconfig (
  id int AUTO_INCREMENT PRIMARY KEY,
  messagename varchar(100) NOT NULL UNIQUE,
  exchangename varchar(100) NOT NULL,
  priority varchar(20),
  usedelayretry bit(1),
  delaytime int,
  maxretrycount int DEFAULT 3,
  _timestamp timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP
) CHARSET=utf8;
CREATE TABLE messageconsumersconfig (
  id int AUTO_INCREMENT PRIMARY KEY,
  messagename varchar(100) NOT NULL,
  url varchar(300) NOT NULL,
  timeout int DEFAULT 10
) CHARSET=utf8;
CREATE TABLE queuesetting (
  id bigint AUTO_INCREMENT PRIMARY KEY,
  queuename varchar(50),
  qos int,
  parallelcount int,
  lastupdatetime datetime,
  lastupdateusername varchar(50)
) CHARSET=utf8;

INSERT INTO messageconfig (messagename, exchangename, priority, usedelayretry, delaytime) VALUES
  ('OrderPaid', 'Shop', 'high', b'1', 30),
  (' UserSignedUp ', 'Crm', '', NULL, NULL);
INSERT INTO messageconsumersconfig (messagename, url, timeout) VALUES
  ('orderpaid', ' http://consumer/paid ', 0),
  ('UserSignedUp', 'http://consumer/welcome', NULL);
INSERT INTO queuesetting VALUES (1, 'Shop.high', 30, 5, '2019-03-04 05:06:07', 'ops');
