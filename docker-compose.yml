# A node on RabbitMQ and MySQL, with one message and one consumer: see docs/start.md.
# For development only. The passwords are public, so every port is on loopback.
name: jmsg

services:
  rabbitmq:
    image: rabbitmq:4.2-management
    hostname: rabbitmq # the broker keeps its data under its host name
    user: rabbitmq # as root, an early health check would make a cookie that the broker cannot read
    environment:
      RABBITMQ_DEFAULT_USER: jmsg
      RABBITMQ_DEFAULT_PASS: dev-password
    ports: ["127.0.0.1:5672:5672", "127.0.0.1:15672:15672"]
    volumes:
      - rabbitmq:/var/lib/rabbitmq
      - ./conf/rabbitmq.conf:/etc/rabbitmq/conf.d/20-jmsg.conf:ro
    healthcheck:
      test: [CMD, rabbitmq-diagnostics, -q, check_port_listener, "5672"]
      interval: 10s
      timeout: 10s
      start_period: 60s

  mysql:
    image: mysql:8.4
    environment:
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
      MYSQL_DATABASE: jmsg
      MYSQL_USER: jmsg
      MYSQL_PASSWORD: dev-password
    ports: ["127.0.0.1:3306:3306"]
    volumes:
      - mysql:/var/lib/mysql
      # Both run once, on the empty volume. The node makes the other tables.
      - ./sql/mysql/0001_configuration.sql:/docker-entrypoint-initdb.d/1-tables.sql:ro
      - ./conf/compose/seed.sql:/docker-entrypoint-initdb.d/2-seed.sql:ro
    healthcheck:
      # Over TCP, which the server opens only after those files have run.
      test: [CMD, mysql, -h127.0.0.1, -ujmsg, -pdev-password, jmsg, -e, DO 1]
      interval: 5s
      timeout: 5s
      start_period: 120s

  jmsg:
    build: .
    environment:
      JMSG_NODE: node-1
      JMSG_AMQP_URL: amqp://jmsg:dev-password@rabbitmq:5672/
      JMSG_MYSQL_DSN: jmsg:dev-password@tcp(mysql:3306)/jmsg
      JMSG_ADMIN_TOKEN: development-token
      # For task workers on the host. Workers in this network need http://jmsg:7480.
      JMSG_PUBLIC_URL: http://127.0.0.1:7480
      JMSG_CALLBACK_HOSTS: consumer,host.docker.internal
    extra_hosts: ["host.docker.internal:host-gateway"]
    ports: ["127.0.0.1:7480:7480"]
    volumes: ["jmsg:/data"]
    stop_grace_period: 45s # open requests get 20 s, and are then recorded
    depends_on:
      rabbitmq: {condition: service_healthy}
      mysql: {condition: service_healthy}
      consumer: {condition: service_healthy}

  consumer:
    image: nginx:1.28-alpine
    volumes: ["./conf/compose/consumer.conf:/etc/nginx/conf.d/default.conf:ro"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/answer"]
      interval: 5s
      timeout: 3s

volumes:
  rabbitmq:
  mysql:
  jmsg:
