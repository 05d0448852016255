-- The sample message and consumer of docker-compose.yml.
INSERT INTO MessageConfig (MessageName, ExchangeName) VALUES ('order.created', 'shop');
INSERT INTO MessageConsumersConfig (MessageName, URL) VALUES ('order.created', 'http://consumer:8080/billing');
