CREATE TABLE `MessageConfig` (
  `ID` int NOT NULL AUTO_INCREMENT,
  `MessageName` varchar(200) COLLATE utf8mb4_bin NOT NULL,
  `ExchangeName` varchar(255) COLLATE utf8mb4_bin NOT NULL,
  `Priority` varchar(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin DEFAULT NULL,
  `UseDelayRetry` bit(1) DEFAULT NULL,
  `DelayTime` int DEFAULT NULL,
  `MaxRetryCount` int DEFAULT '3',
  `_timestamp` timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  `Backoff` double DEFAULT NULL,
  `MaxDelayTime` int DEFAULT NULL,
  `QueueName` varchar(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin DEFAULT NULL,
  `History` varchar(50) CHARACTER SET utf8mb4 DEFAULT NULL,
  `Ordered` bit(1) DEFAULT NULL,
  PRIMARY KEY (`ID`),
  UNIQUE KEY `IX_MessageName` (`MessageName`)
) ENGINE=InnoDB AUTO_INCREMENT=6 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `MessageConfig` VALUES ('1', 'plain', 'main', NULL, NULL, NULL, NULL, '2026-12-27 13:10:06', NULL, NULL, NULL, NULL, NULL);
INSERT INTO `MessageConfig` VALUES ('2', 'paused', 'main', NULL, NULL, NULL, NULL, '2026-12-27 13:10:07', NULL, NULL, NULL, NULL, NULL);
INSERT INTO `MessageConfig` VALUES ('3', 'refused', 'main', NULL, NULL, NULL, NULL, '2026-12-27 13:10:07', NULL, NULL, NULL, NULL, NULL);
INSERT INTO `MessageConfig` VALUES ('4', 'failing', 'main', NULL, NULL, '30', NULL, '2026-12-27 13:10:07', NULL, NULL, NULL, NULL, NULL);
INSERT INTO `MessageConfig` VALUES ('5', 'ordered', 'main', NULL, NULL, '30', NULL, '2026-12-27 13:10:07', NULL, NULL, NULL, NULL, X'01');
CREATE TABLE `MessageConsumersConfig` (
  `ID` int NOT NULL AUTO_INCREMENT,
  `MessageName` varchar(200) COLLATE utf8mb4_bin NOT NULL,
  `URL` varchar(2000) COLLATE utf8mb4_bin NOT NULL,
  `TimeOut` int DEFAULT '10',
  `Paused` bit(1) DEFAULT NULL,
  `MaxParallel` int DEFAULT NULL,
  `RateLimit` double DEFAULT NULL,
  `BreakAfter` int DEFAULT NULL,
  `NoRetryStatus` text CHARACTER SET utf8mb4,
  `Filter` text CHARACTER SET utf8mb4,
  `SuccessWhen` text CHARACTER SET utf8mb4,
  `Headers` text CHARACTER SET utf8mb4,
  `Secret` text CHARACTER SET utf8mb4,
  `Format` varchar(50) CHARACTER SET utf8mb4 DEFAULT NULL,
  PRIMARY KEY (`ID`)
) ENGINE=InnoDB AUTO_INCREMENT=6 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
INSERT INTO `MessageConsumersConfig` VALUES ('1', 'plain', 'http://127.0.0.1:41453/plain', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'whsec_dGhlIHNlY3JldCBvZiB0aGVzZSB0ZXN0cw==', NULL);
INSERT INTO `MessageConsumersConfig` VALUES ('2', 'paused', 'http://127.0.0.1:41453/paused', NULL, X'01', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'whsec_dGhlIHNlY3JldCBvZiB0aGVzZSB0ZXN0cw==', NULL);
INSERT INTO `MessageConsumersConfig` VALUES ('3', 'refused', 'http://127.0.0.1:41453/refused', NULL, NULL, NULL, NULL, NULL, '422', NULL, NULL, NULL, 'whsec_dGhlIHNlY3JldCBvZiB0aGVzZSB0ZXN0cw==', NULL);
INSERT INTO `MessageConsumersConfig` VALUES ('4', 'failing', 'http://127.0.0.1:41453/failing', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'whsec_dGhlIHNlY3JldCBvZiB0aGVzZSB0ZXN0cw==', NULL);
INSERT INTO `MessageConsumersConfig` VALUES ('5', 'ordered', 'http://127.0.0.1:41453/ordered', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'whsec_dGhlIHNlY3JldCBvZiB0aGVzZSB0ZXN0cw==', NULL);
CREATE TABLE `QueueSetting` (
  `ID` bigint NOT NULL AUTO_INCREMENT,
  `QueueName` varchar(255) COLLATE utf8mb4_bin DEFAULT NULL,
  `QOS` int DEFAULT NULL,
  `ParallelCount` int DEFAULT NULL,
  `LastUpdateTime` datetime DEFAULT NULL,
  `LastUpdateUserName` varchar(50) CHARACTER SET utf8mb4 DEFAULT NULL,
  `Nodes` text CHARACTER SET utf8mb4,
  PRIMARY KEY (`ID`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
CREATE TABLE `jmsg_audit` (
  `id` bigint NOT NULL AUTO_INCREMENT,
  `at` bigint NOT NULL,
  `actor` varbinary(255) NOT NULL,
  `address` varbinary(255) NOT NULL,
  `node` varbinary(255) NOT NULL,
  `action` varbinary(32) NOT NULL,
  `target` blob NOT NULL,
  `detail` blob NOT NULL,
  PRIMARY KEY (`id`),
  KEY `jmsg_audit_at` (`at`)
) ENGINE=InnoDB AUTO_INCREMENT=14 DEFAULT CHARSET=utf8mb3;
INSERT INTO `jmsg_audit` VALUES ('1', '1798357206971349', 'admin-token', '127.0.0.1', 'first', 'create', 'message plain', 'exchangeName: "main", messageName: "plain"');
INSERT INTO `jmsg_audit` VALUES ('2', '1798357207051680', 'admin-token', '127.0.0.1', 'first', 'create', 'message paused', 'exchangeName: "main", messageName: "paused"');
INSERT INTO `jmsg_audit` VALUES ('3', '1798357207064170', 'admin-token', '127.0.0.1', 'first', 'create', 'message refused', 'exchangeName: "main", messageName: "refused"');
INSERT INTO `jmsg_audit` VALUES ('4', '1798357207078219', 'admin-token', '127.0.0.1', 'first', 'create', 'message failing', 'delayTime: 30, exchangeName: "main", messageName: "failing"');
INSERT INTO `jmsg_audit` VALUES ('5', '1798357207096939', 'admin-token', '127.0.0.1', 'first', 'create', 'message ordered', 'delayTime: 30, exchangeName: "main", messageName: "ordered", ordered: true');
INSERT INTO `jmsg_audit` VALUES ('6', '1798357207126788', 'admin-token', '127.0.0.1', 'first', 'create', 'consumer plain http://127.0.0.1:41453/plain', 'messageName: "plain", secret: "xxxxx", url: "http://127.0.0.1:41453/plain"');
INSERT INTO `jmsg_audit` VALUES ('7', '1798357207133231', 'admin-token', '127.0.0.1', 'first', 'create', 'consumer paused http://127.0.0.1:41453/paused', 'messageName: "paused", paused: true, secret: "xxxxx", url: "http://127.0.0.1:41453/paused"');
INSERT INTO `jmsg_audit` VALUES ('8', '1798357207137788', 'admin-token', '127.0.0.1', 'first', 'create', 'consumer refused http://127.0.0.1:41453/refused', 'messageName: "refused", noRetryStatus: "422", secret: "xxxxx", url: "http://127.0.0.1:41453/refused"');
INSERT INTO `jmsg_audit` VALUES ('9', '1798357207142134', 'admin-token', '127.0.0.1', 'first', 'create', 'consumer failing http://127.0.0.1:41453/failing', 'messageName: "failing", secret: "xxxxx", url: "http://127.0.0.1:41453/failing"');
INSERT INTO `jmsg_audit` VALUES ('10', '1798357207147610', 'admin-token', '127.0.0.1', 'first', 'create', 'consumer ordered http://127.0.0.1:41453/ordered', 'messageName: "ordered", secret: "xxxxx", url: "http://127.0.0.1:41453/ordered"');
INSERT INTO `jmsg_audit` VALUES ('11', '1798357207154380', 'admin-token', '127.0.0.1', 'first', 'create', 'token 1 shop', 'sender');
INSERT INTO `jmsg_audit` VALUES ('12', '1798357207214923', 'admin-token', '127.0.0.1', 'first', 'instruct', 'task queued', 'hurry');
INSERT INTO `jmsg_audit` VALUES ('13', '1798357207435528', 'admin-token', '127.0.0.1', 'first', 'cancel', 'message 00efaee7-d299-8441-9dd7-efb4f9f7be6f', 'deliveries: 1');
CREATE TABLE `jmsg_bindings` (
  `exchange` varbinary(255) NOT NULL,
  `routing_key` varbinary(255) NOT NULL,
  `queue` varbinary(255) NOT NULL,
  `ordered` tinyint NOT NULL,
  `made` tinyint NOT NULL,
  PRIMARY KEY (`exchange`,`routing_key`,`queue`,`ordered`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
INSERT INTO `jmsg_bindings` VALUES ('jmsg', 'failing', 'main.default', '0', '1');
INSERT INTO `jmsg_bindings` VALUES ('jmsg', 'ordered', 'main.default', '1', '1');
INSERT INTO `jmsg_bindings` VALUES ('jmsg', 'paused', 'main.default', '0', '1');
INSERT INTO `jmsg_bindings` VALUES ('jmsg', 'plain', 'main.default', '0', '1');
INSERT INTO `jmsg_bindings` VALUES ('jmsg', 'refused', 'main.default', '0', '1');
INSERT INTO `jmsg_bindings` VALUES ('main', 'default', 'main.default', '0', '1');
CREATE TABLE `jmsg_config_lock` (
  `id` int NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
INSERT INTO `jmsg_config_lock` VALUES ('1');
CREATE TABLE `jmsg_deliveries` (
  `id` binary(16) NOT NULL,
  `message_id` binary(16) NOT NULL,
  `sent_at` bigint NOT NULL,
  `name_key` varbinary(255) NOT NULL,
  `size` int NOT NULL,
  `consumer_id` bigint NOT NULL,
  `ref` bigint NOT NULL,
  `url` varbinary(6100) NOT NULL,
  `state` varbinary(16) NOT NULL,
  `reason` varbinary(32) NOT NULL,
  `due_at` bigint NOT NULL,
  `lease` bigint NOT NULL,
  `tries` int NOT NULL,
  `spent` int NOT NULL,
  `replays` int NOT NULL,
  `order_line` varbinary(16) NOT NULL,
  `attempts` mediumblob NOT NULL,
  PRIMARY KEY (`id`),
  KEY `jmsg_deliveries_message` (`sent_at`,`message_id`),
  KEY `jmsg_deliveries_due` (`state`,`ref`,`due_at`),
  KEY `jmsg_deliveries_state` (`state`,`sent_at`,`message_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
INSERT INTO `jmsg_deliveries` VALUES (X'01a2b67148937ce5ad429a2d613a2b73', X'455242dc45aa8a49952e3efdc080acb3', '1798357207187723', 'jmsg.task.end', '400', '0', '-1829752107023921026', 'http://127.0.0.1:41453/end', 'waiting', 'retry', '1798357208450181', '0', '1', '1', '0', X'2b97ecfb99d38f26aebb2f024e7557ae', '[{"at":"2026-12-27T07:40:07.440177032Z","status":500,"error":"answered 500 Internal Server Error","response":"not now","durationMs":0,"node":"first"}]');
INSERT INTO `jmsg_deliveries` VALUES (X'01a2b67148b57739af7f8b07a4ecdb8e', X'e299b2d77f3e8cd4a7e05cbed2ae175a', '1798357207215860', 'plain', '20', '1', '654629535349665943', 'http://127.0.0.1:41453/plain', 'delivered', '', '1798357207223974', '0', '1', '0', '0', '', '[{"at":"2026-12-27T07:40:07.223578164Z","status":200,"error":"","response":"","durationMs":0,"node":"first"}]');
INSERT INTO `jmsg_deliveries` VALUES (X'01a2b67148d6791aabf3be718e7bf203', X'b71c118e8c7182b58ef5ebfd63001366', '1798357207252674', 'refused', '15', '3', '1120447648468515365', 'http://127.0.0.1:41453/refused', 'dead', 'no_retry_status', '1798357207257098', '0', '1', '0', '0', '', '[{"at":"2026-12-27T07:40:07.256774407Z","status":422,"error":"answered 422 Unprocessable Entity","response":"no such order","durationMs":0,"node":"first"}]');
INSERT INTO `jmsg_deliveries` VALUES (X'01a2b67148f9743ab207c7de25127b37', X'e53941a00e9a8416917c0af60b845310', '1798357207286682', 'paused', '17', '2', '4433478200280247236', 'http://127.0.0.1:41453/paused', 'waiting', 'paused', '1798357207289273', '0', '0', '0', '0', '', 'null');
INSERT INTO `jmsg_deliveries` VALUES (X'01a2b67149197767b437daf60b3a3378', X'0b5c8e8e79e187b2ad96eb9ca7fae112', '1798357207319956', 'failing', '18', '4', '3755819902770400279', 'http://127.0.0.1:41453/failing', 'waiting', 'retry', '1798357240041952', '0', '1', '1', '0', '', '[{"at":"2026-12-27T07:40:07.322544043Z","status":500,"error":"answered 500 Internal Server Error","response":"not now","durationMs":0,"node":"first"}]');
INSERT INTO `jmsg_deliveries` VALUES (X'01a2b671493a7b06b6bbe55c6f5d093e', X'14118daa88e5839fa9283dcbe3bd66a7', '1798357207352621', 'plain', '15', '1', '654629535349665943', 'http://127.0.0.1:41453/plain', 'waiting', 'scheduled', '1798357237352621', '0', '0', '0', '0', '', 'null');
INSERT INTO `jmsg_deliveries` VALUES (X'01a2b671495c7244883d130450e79260', X'3252185a6dc68d4a812ed8e32fe58967', '1798357207386233', 'plain', '14', '1', '654629535349665943', 'http://127.0.0.1:41453/plain', 'waiting', 'scheduled', '1824277207386233', '0', '0', '0', '0', '', 'null');
INSERT INTO `jmsg_deliveries` VALUES (X'01a2b671497d76e3b5af6c5ea547f0aa', X'00efaee7d29984419dd7efb4f9f7be6f', '1798357207419293', 'plain', '20', '1', '654629535349665943', 'http://127.0.0.1:41453/plain', 'cancelled', 'cancelled', '1798357207434944', '0', '0', '0', '0', '', 'null');
INSERT INTO `jmsg_deliveries` VALUES (X'01a2b671499276d98faed085fdc2240d', X'e54c69c92c208bc0af8f8c17f37eb605', '1798357207438577', 'ordered', '13', '5', '1505552399389418663', 'http://127.0.0.1:41453/ordered', 'waiting', 'retry', '1798357239322321', '0', '1', '1', '0', X'43720455b1198dd7a5d1e6a65a1e23bb', '[{"at":"2026-12-27T07:40:07.448005307Z","status":500,"error":"answered 500 Internal Server Error","response":"not now","durationMs":0,"node":"first"}]');
INSERT INTO `jmsg_deliveries` VALUES (X'01a2b67149b37d6691e2cb376ce8de25', X'13f03d01840e80afb5f8015c3e12e78e', '1798357207473775', 'ordered', '13', '5', '1505552399389418663', 'http://127.0.0.1:41453/ordered', 'waiting', 'retry', '1798357238247046', '0', '1', '1', '0', X'ab313e39eeec8471b67c826650c82a5b', '[{"at":"2026-12-27T07:40:07.482456788Z","status":500,"error":"answered 500 Internal Server Error","response":"not now","durationMs":0,"node":"first"}]');
INSERT INTO `jmsg_deliveries` VALUES (X'01a2b67149d47ae7aa537a4a1a9a6c5b', X'1338a80a6a4685298a2b9e8e3ecab600', '1798357207506922', 'ordered', '13', '5', '1505552399389418663', 'http://127.0.0.1:41453/ordered', 'waiting', 'order', '253370764800000000', '0', '0', '0', '0', X'43720455b1198dd7a5d1e6a65a1e23bb', 'null');
INSERT INTO `jmsg_deliveries` VALUES (X'01a2b67149f579e0b427ed614f8ff150', X'ace19f170ae28e1f9fc3b2bc8259ae7c', '1798357207539682', 'ordered', '13', '5', '1505552399389418663', 'http://127.0.0.1:41453/ordered', 'waiting', 'order', '253370764800000000', '0', '0', '0', '0', X'ab313e39eeec8471b67c826650c82a5b', 'null');
INSERT INTO `jmsg_deliveries` VALUES (X'01a2b6714a16798fabd85fd2c34cbf2b', X'9c6c7838171e81f78fe60dcf1256a4d1', '1798357207573004', 'ordered', '13', '5', '1505552399389418663', 'http://127.0.0.1:41453/ordered', 'waiting', 'order', '253370764800000000', '0', '0', '0', '0', X'43720455b1198dd7a5d1e6a65a1e23bb', 'null');
INSERT INTO `jmsg_deliveries` VALUES (X'01a2b6714a3674df911a31c51537b84b', X'169a10318e16809b991bcf77e5910105', '1798357207604754', 'ordered', '13', '5', '1505552399389418663', 'http://127.0.0.1:41453/ordered', 'waiting', 'order', '253370764800000000', '0', '0', '0', '0', X'ab313e39eeec8471b67c826650c82a5b', 'null');
CREATE TABLE `jmsg_logins` (
  `hash` binary(32) NOT NULL,
  `token_id` bigint NOT NULL,
  `proof` binary(32) NOT NULL,
  `expires_at` bigint NOT NULL,
  PRIMARY KEY (`hash`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
CREATE TABLE `jmsg_messages` (
  `sent_at` bigint NOT NULL,
  `id` binary(16) NOT NULL,
  `name_key` varbinary(255) NOT NULL,
  `name` varbinary(255) NOT NULL,
  `size` int NOT NULL,
  `recorded_at` bigint NOT NULL,
  `token` bigint NOT NULL,
  `envelope` blob NOT NULL,
  `delivered` mediumblob NOT NULL,
  `body` longblob NOT NULL,
  PRIMARY KEY (`sent_at`,`id`),
  UNIQUE KEY `jmsg_messages_id` (`id`),
  KEY `jmsg_messages_name` (`name_key`,`sent_at`,`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
INSERT INTO `jmsg_messages` VALUES ('1798357207187723', X'455242dc45aa8a49952e3efdc080acb3', 'jmsg.task.end', 'jmsg.task.end', '400', '1798357207189358', '176976594096199089', '{"type":"application/json","key":"hpgpw8xuj3 succeeded","order":"succeeded"}', 'null', '{"mission":"export","missionID":"succeeded","stateCallBack":{"endMissionUrl":"http://127.0.0.1:41453/end"},"stateParam":{"file":"succeeded"},"maxAttempts":3,"state":"succeeded","attempt":1,"worker":"state.first","progress":null,"result":"succeeded.csv","instructions":[],"submittedAt":"2026-12-27T07:40:07.167183Z","startedAt":"2026-12-27T07:40:07.185546Z","finishedAt":"2026-12-27T07:40:07.187723Z"}');
INSERT INTO `jmsg_messages` VALUES ('1798357207215860', X'e299b2d77f3e8cd4a7e05cbed2ae175a', 'plain', 'plain', '20', '1798357207222311', '7706033710006212949', '{"type":"application/x-order","encoding":"identity","key":"delivered","meta":{"shop":"berlin"},"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01","tracestate":"shop=1"}', 'null', X'64656c6976657265642000ff275cc3a9f09f9880');
INSERT INTO `jmsg_messages` VALUES ('1798357207252674', X'b71c118e8c7182b58ef5ebfd63001366', 'refused', 'refused', '15', '1798357207255329', '8331203567779049461', '{"type":"application/x-order","encoding":"identity","key":"dead","meta":{"shop":"berlin"},"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01","tracestate":"shop=1"}', 'null', X'646561642000ff275cc3a9f09f9880');
INSERT INTO `jmsg_messages` VALUES ('1798357207286682', X'e53941a00e9a8416917c0af60b845310', 'paused', 'paused', '17', '1798357207290221', '2478042162986386773', '{"type":"application/x-order","encoding":"identity","key":"paused","meta":{"shop":"berlin"},"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01","tracestate":"shop=1"}', 'null', X'7061757365642000ff275cc3a9f09f9880');
INSERT INTO `jmsg_messages` VALUES ('1798357207319956', X'0b5c8e8e79e187b2ad96eb9ca7fae112', 'failing', 'failing', '18', '1798357207321795', '1474463268481522989', '{"type":"application/x-order","encoding":"identity","key":"retried","meta":{"shop":"berlin"},"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01","tracestate":"shop=1"}', 'null', X'726574726965642000ff275cc3a9f09f9880');
INSERT INTO `jmsg_messages` VALUES ('1798357207352621', X'14118daa88e5839fa9283dcbe3bd66a7', 'plain', 'plain', '15', '1798357207355451', '631064218025396637', '{"type":"application/x-order","encoding":"identity","key":"soon","meta":{"shop":"berlin"},"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01","tracestate":"shop=1","deliverAt":"2026-12-27T07:40:37.352621Z"}', 'null', X'736f6f6e2000ff275cc3a9f09f9880');
INSERT INTO `jmsg_messages` VALUES ('1798357207386233', X'3252185a6dc68d4a812ed8e32fe58967', 'plain', 'plain', '14', '1798357207389067', '7115708657521711940', '{"type":"application/x-order","encoding":"identity","key":"far","meta":{"shop":"berlin"},"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01","tracestate":"shop=1","deliverAt":"2027-10-23T07:40:07.386233Z"}', 'null', X'6661722000ff275cc3a9f09f9880');
INSERT INTO `jmsg_messages` VALUES ('1798357207419293', X'00efaee7d29984419dd7efb4f9f7be6f', 'plain', 'plain', '20', '1798357207422560', '4422806391888140814', '{"type":"application/x-order","encoding":"identity","key":"cancelled","meta":{"shop":"berlin"},"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01","tracestate":"shop=1","deliverAt":"2026-12-27T07:40:37.419293Z"}', 'null', X'63616e63656c6c65642000ff275cc3a9f09f9880');
INSERT INTO `jmsg_messages` VALUES ('1798357207438577', X'e54c69c92c208bc0af8f8c17f37eb605', 'ordered', 'ordered', '13', '1798357207442743', '8205367817035751035', '{"type":"application/x-order","encoding":"identity","key":"a1","order":"a","meta":{"shop":"berlin"},"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01","tracestate":"shop=1"}', 'null', X'61312000ff275cc3a9f09f9880');
INSERT INTO `jmsg_messages` VALUES ('1798357207473775', X'13f03d01840e80afb5f8015c3e12e78e', 'ordered', 'ordered', '13', '1798357207476642', '5248388982289092169', '{"type":"application/x-order","encoding":"identity","key":"b1","order":"b","meta":{"shop":"berlin"},"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01","tracestate":"shop=1"}', 'null', X'62312000ff275cc3a9f09f9880');
INSERT INTO `jmsg_messages` VALUES ('1798357207506922', X'1338a80a6a4685298a2b9e8e3ecab600', 'ordered', 'ordered', '13', '1798357207509172', '1965909703884481711', '{"type":"application/x-order","encoding":"identity","key":"a2","order":"a","meta":{"shop":"berlin"},"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01","tracestate":"shop=1"}', 'null', X'61322000ff275cc3a9f09f9880');
INSERT INTO `jmsg_messages` VALUES ('1798357207539682', X'ace19f170ae28e1f9fc3b2bc8259ae7c', 'ordered', 'ordered', '13', '1798357207542426', '3444824087743940731', '{"type":"application/x-order","encoding":"identity","key":"b2","order":"b","meta":{"shop":"berlin"},"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01","tracestate":"shop=1"}', 'null', X'62322000ff275cc3a9f09f9880');
INSERT INTO `jmsg_messages` VALUES ('1798357207573004', X'9c6c7838171e81f78fe60dcf1256a4d1', 'ordered', 'ordered', '13', '1798357207575609', '6211213670903041097', '{"type":"application/x-order","encoding":"identity","key":"a3","order":"a","meta":{"shop":"berlin"},"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01","tracestate":"shop=1"}', 'null', X'61332000ff275cc3a9f09f9880');
INSERT INTO `jmsg_messages` VALUES ('1798357207604754', X'169a10318e16809b991bcf77e5910105', 'ordered', 'ordered', '13', '1798357207606931', '8040881784487029981', '{"type":"application/x-order","encoding":"identity","key":"b3","order":"b","meta":{"shop":"berlin"},"traceparent":"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01","tracestate":"shop=1"}', 'null', X'62332000ff275cc3a9f09f9880');
CREATE TABLE `jmsg_migrations` (
  `id` bigint unsigned NOT NULL AUTO_INCREMENT,
  `version_id` bigint NOT NULL,
  `is_applied` tinyint(1) NOT NULL,
  `tstamp` timestamp NULL DEFAULT CURRENT_TIMESTAMP,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=8 DEFAULT CHARSET=utf8mb3;
INSERT INTO `jmsg_migrations` VALUES ('1', '0', '1', '2026-12-27 13:10:06');
INSERT INTO `jmsg_migrations` VALUES ('2', '2', '1', '2026-12-27 13:10:06');
INSERT INTO `jmsg_migrations` VALUES ('3', '3', '1', '2026-12-27 13:10:06');
INSERT INTO `jmsg_migrations` VALUES ('4', '4', '1', '2026-12-27 13:10:06');
INSERT INTO `jmsg_migrations` VALUES ('5', '5', '1', '2026-12-27 13:10:06');
INSERT INTO `jmsg_migrations` VALUES ('6', '6', '1', '2026-12-27 13:10:06');
INSERT INTO `jmsg_migrations` VALUES ('7', '7', '1', '2026-12-27 13:10:06');
CREATE TABLE `jmsg_node_reports` (
  `id` binary(16) NOT NULL,
  `report` mediumblob NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
CREATE TABLE `jmsg_nodes` (
  `id` binary(16) NOT NULL,
  `name` varbinary(255) NOT NULL,
  `seen_at` bigint NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
CREATE TABLE `jmsg_order_lines` (
  `line` binary(16) NOT NULL,
  PRIMARY KEY (`line`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
INSERT INTO `jmsg_order_lines` VALUES (X'2b97ecfb99d38f26aebb2f024e7557ae');
INSERT INTO `jmsg_order_lines` VALUES (X'43720455b1198dd7a5d1e6a65a1e23bb');
INSERT INTO `jmsg_order_lines` VALUES (X'ab313e39eeec8471b67c826650c82a5b');
CREATE TABLE `jmsg_order_members` (
  `order_key` binary(16) NOT NULL,
  `ref` bigint NOT NULL,
  `line` binary(16) NOT NULL,
  PRIMARY KEY (`order_key`,`ref`),
  KEY `jmsg_order_members_line` (`line`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
INSERT INTO `jmsg_order_members` VALUES (X'd714ee80c9d68d3ca66f57f7700655a8', '1505552399389418663', X'43720455b1198dd7a5d1e6a65a1e23bb');
INSERT INTO `jmsg_order_members` VALUES (X'330111a7bcab8110b02e75aacb56d944', '1505552399389418663', X'ab313e39eeec8471b67c826650c82a5b');
CREATE TABLE `jmsg_order_places` (
  `place` bigint NOT NULL AUTO_INCREMENT,
  `line` binary(16) NOT NULL,
  `delivery_id` binary(16) NOT NULL,
  PRIMARY KEY (`place`),
  UNIQUE KEY `jmsg_order_places_delivery` (`delivery_id`),
  KEY `jmsg_order_places_line` (`line`,`place`)
) ENGINE=InnoDB AUTO_INCREMENT=8 DEFAULT CHARSET=utf8mb3;
INSERT INTO `jmsg_order_places` VALUES ('1', X'2b97ecfb99d38f26aebb2f024e7557ae', X'01a2b67148937ce5ad429a2d613a2b73');
INSERT INTO `jmsg_order_places` VALUES ('2', X'43720455b1198dd7a5d1e6a65a1e23bb', X'01a2b671499276d98faed085fdc2240d');
INSERT INTO `jmsg_order_places` VALUES ('3', X'ab313e39eeec8471b67c826650c82a5b', X'01a2b67149b37d6691e2cb376ce8de25');
INSERT INTO `jmsg_order_places` VALUES ('4', X'43720455b1198dd7a5d1e6a65a1e23bb', X'01a2b67149d47ae7aa537a4a1a9a6c5b');
INSERT INTO `jmsg_order_places` VALUES ('5', X'ab313e39eeec8471b67c826650c82a5b', X'01a2b67149f579e0b427ed614f8ff150');
INSERT INTO `jmsg_order_places` VALUES ('6', X'43720455b1198dd7a5d1e6a65a1e23bb', X'01a2b6714a16798fabd85fd2c34cbf2b');
INSERT INTO `jmsg_order_places` VALUES ('7', X'ab313e39eeec8471b67c826650c82a5b', X'01a2b6714a3674df911a31c51537b84b');
CREATE TABLE `jmsg_rates` (
  `step_at` bigint NOT NULL,
  `process` binary(16) NOT NULL,
  `written_at` bigint NOT NULL,
  `sent` bigint NOT NULL,
  `delivered` bigint NOT NULL,
  `failed` bigint NOT NULL,
  `dead` bigint NOT NULL,
  `waiting` bigint NOT NULL,
  PRIMARY KEY (`step_at`,`process`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
INSERT INTO `jmsg_rates` VALUES ('1798357200000000', X'01a2b67146c576b18829d47c9a2969c2', '1798357208006153', '13', '1', '5', '1', '11');
CREATE TABLE `jmsg_sources` (
  `queue` varbinary(255) NOT NULL,
  `ordered` tinyint NOT NULL,
  PRIMARY KEY (`queue`,`ordered`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
INSERT INTO `jmsg_sources` VALUES ('main.default', '0');
INSERT INTO `jmsg_sources` VALUES ('main.default', '1');
CREATE TABLE `jmsg_task_answers` (
  `instruction_id` varbinary(36) NOT NULL,
  `task_id` varbinary(255) NOT NULL,
  `url` varbinary(6100) NOT NULL,
  `created_at` bigint NOT NULL,
  PRIMARY KEY (`instruction_id`),
  KEY `jmsg_task_answers_created` (`created_at`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
CREATE TABLE `jmsg_task_key` (
  `id` int NOT NULL,
  `secret` binary(32) NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
INSERT INTO `jmsg_task_key` VALUES ('1', X'1404f82ca4da620c75b6845b75db7dc6f4c6b921a52abe3459be2999149a98f9');
CREATE TABLE `jmsg_tasks` (
  `place` bigint NOT NULL AUTO_INCREMENT,
  `id` varbinary(255) NOT NULL,
  `mission` varbinary(255) NOT NULL,
  `state` varbinary(16) NOT NULL,
  `publish_at` bigint NOT NULL,
  `published_at` bigint NOT NULL,
  `finished_at` bigint NOT NULL,
  `record` mediumblob NOT NULL,
  PRIMARY KEY (`place`),
  UNIQUE KEY `jmsg_tasks_id` (`id`),
  KEY `jmsg_tasks_mission` (`mission`),
  KEY `jmsg_tasks_state` (`state`),
  KEY `jmsg_tasks_queue` (`state`,`mission`,`published_at`),
  KEY `jmsg_tasks_publish` (`publish_at`),
  KEY `jmsg_tasks_finished` (`finished_at`)
) ENGINE=InnoDB AUTO_INCREMENT=6 DEFAULT CHARSET=utf8mb3;
INSERT INTO `jmsg_tasks` VALUES ('1', 'succeeded', 'export', 'succeeded', '0', '0', '1798357207187723', '{"mission":"export","missionID":"succeeded","stateCallBack":{"endMissionUrl":"http://127.0.0.1:41453/end"},"stateParam":{"file":"succeeded"},"maxAttempts":3,"state":"succeeded","attempt":1,"worker":"state.first","progress":null,"result":"succeeded.csv","instructions":[],"submittedAt":"2026-12-27T07:40:07.167183Z","startedAt":"2026-12-27T07:40:07.185546Z","finishedAt":"2026-12-27T07:40:07.187723Z"}');
INSERT INTO `jmsg_tasks` VALUES ('2', 'running', 'export', 'running', '0', '0', '0', '{"mission":"export","missionID":"running","stateCallBack":{"endMissionUrl":"http://127.0.0.1:41453/end"},"stateParam":{"file":"running"},"maxAttempts":3,"state":"running","attempt":1,"worker":"state.first","progress":null,"result":null,"instructions":[],"submittedAt":"2026-12-27T07:40:07.193907Z","startedAt":"2026-12-27T07:40:07.198814Z"}');
INSERT INTO `jmsg_tasks` VALUES ('3', 'abandoned', 'export', 'running', '0', '0', '0', '{"mission":"export","missionID":"abandoned","stateCallBack":{"endMissionUrl":"http://127.0.0.1:41453/end"},"stateParam":{"file":"abandoned"},"maxAttempts":3,"state":"running","attempt":1,"worker":"state.second","progress":null,"result":null,"instructions":[],"submittedAt":"2026-12-27T07:40:07.203107Z","startedAt":"2026-12-27T07:40:07.208346Z"}');
INSERT INTO `jmsg_tasks` VALUES ('4', 'queued', 'export', 'queued', '0', '1798357207212357', '0', '{"mission":"export","missionID":"queued","stateCallBack":{"endMissionUrl":"http://127.0.0.1:41453/end"},"stateParam":{"file":"queued"},"maxAttempts":3,"state":"queued","attempt":0,"progress":null,"result":null,"instructions":[{"instruction":"hurry","param":2,"instructionID":"01a2b671-48ae-7151-a461-ef0cdad89a85","at":"2026-12-27T07:40:07.214084Z","sent":false}],"submittedAt":"2026-12-27T07:40:07.209933Z","publishedAt":"2026-12-27T07:40:07.212357Z"}');
INSERT INTO `jmsg_tasks` VALUES ('5', 'unpublished', 'export', 'queued', '1798357210845354', '0', '0', '{"mission":"export","missionID":"unpublished","stateCallBack":{"endMissionUrl":"http://127.0.0.1:41453/end"},"stateParam":{"file":"unpublished"},"maxAttempts":3,"state":"queued","attempt":0,"progress":null,"result":null,"instructions":[],"submittedAt":"2026-12-27T07:40:07.845354Z","publishAt":"2026-12-27T07:40:10.845354Z"}');
CREATE TABLE `jmsg_tokens` (
  `id` bigint NOT NULL AUTO_INCREMENT,
  `hash` binary(32) NOT NULL,
  `name` varbinary(255) NOT NULL,
  `role` varbinary(16) NOT NULL,
  `messages` mediumblob NOT NULL,
  `created_at` bigint NOT NULL,
  PRIMARY KEY (`id`),
  UNIQUE KEY `jmsg_tokens_hash` (`hash`)
) ENGINE=InnoDB AUTO_INCREMENT=2 DEFAULT CHARSET=utf8mb3;
INSERT INTO `jmsg_tokens` VALUES ('1', X'e26d88e9e1aaad22c4e7254dc9cfe361c63e56c577c90693a9538bf36c3d2efe', 'shop', 'sender', 'null', '1798357207000000');
CREATE TABLE `jmsg_topology_lock` (
  `id` int NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb3;
INSERT INTO `jmsg_topology_lock` VALUES ('1');
