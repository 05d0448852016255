# Three RabbitMQ nodes and two jmsg nodes behind nginx, on one MySQL: see docs/operations.md.
# Set the four secrets first. The passwords go into URLs, so use only letters and digits.
name: jmsg-cluster

x-rabbit: &rabbit
  image: rabbitmq:4.2-management
  restart: unless-stopped
  user: rabbitmq # as root, an early health check would make a cookie that the broker cannot read
  environment:
    RABBITMQ_DEFAULT_USER: jmsg
    RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?set the broker's password}
    RABBITMQ_ERLANG_COOKIE: ${RABBITMQ_COOKIE:?set the secret that the broker's nodes share}
  configs:
    - {source: rabbitmq, target: /etc/rabbitmq/conf.d/20-jmsg.conf}
    - {source: rabbitmq-cluster, target: /etc/rabbitmq/conf.d/30-cluster.conf}
  stop_grace_period: 60s
  healthcheck:
    test: [CMD, rabbitmq-diagnostics, -q, check_port_listener, "5672"]
    interval: 10s
    timeout: 10s
    start_period: 90s

x-jmsg: &jmsg
  build: ../..
  restart: unless-stopped
  environment:
    JMSG_AMQP_URL: amqp://jmsg:${RABBITMQ_PASSWORD}@nginx:5672/
    JMSG_MYSQL_DSN: jmsg:${MYSQL_PASSWORD}@tcp(mysql:3306)/jmsg
    JMSG_ADMIN_TOKEN: ${JMSG_ADMIN_TOKEN:?set the admin token}
    JMSG_PUBLIC_URL: ${JMSG_PUBLIC_URL:-http://127.0.0.1:7480}
    JMSG_CALLBACK_HOSTS: ${JMSG_CALLBACK_HOSTS:-host.docker.internal}
  extra_hosts: ["host.docker.internal:host-gateway"]
  stop_grace_period: 45s # open requests get 20 s, and are then recorded
  depends_on:
    mysql: {condition: service_healthy}
    rabbit1: {condition: service_healthy}
    rabbit2: {condition: service_healthy}
    rabbit3: {condition: service_healthy}

# nginx looks up each name once, when it starts. So the servers behind it keep their addresses.
services:
  rabbit1:
    <<: *rabbit
    hostname: rabbit1
    networks: {default: {ipv4_address: 172.29.74.11}}
    volumes: ["rabbit1:/var/lib/rabbitmq"]
    ports: ["127.0.0.1:15672:15672"]
  rabbit2:
    <<: *rabbit
    hostname: rabbit2
    networks: {default: {ipv4_address: 172.29.74.12}}
    volumes: ["rabbit2:/var/lib/rabbitmq"]
  rabbit3:
    <<: *rabbit
    hostname: rabbit3
    networks: {default: {ipv4_address: 172.29.74.13}}
    volumes: ["rabbit3:/var/lib/rabbitmq"]

  mysql:
    image: mysql:8.4
    restart: unless-stopped
    environment:
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
      MYSQL_DATABASE: jmsg
      MYSQL_USER: jmsg
      MYSQL_PASSWORD: ${MYSQL_PASSWORD:?set the database's password}
    volumes: ["mysql:/var/lib/mysql"]
    ports: ["127.0.0.1:3306:3306"]
    healthcheck:
      test: [CMD-SHELL, 'MYSQL_PWD="$$MYSQL_PASSWORD" mysql -h127.0.0.1 -ujmsg jmsg -e "DO 1"']
      interval: 5s
      timeout: 5s
      start_period: 120s

  jmsg1:
    <<: *jmsg
    hostname: jmsg1
    networks: {default: {ipv4_address: 172.29.74.21}}
    volumes: ["jmsg1:/data"]
  jmsg2:
    <<: *jmsg
    hostname: jmsg2
    networks: {default: {ipv4_address: 172.29.74.22}}
    volumes: ["jmsg2:/data"]

  nginx:
    image: nginx:1.28-alpine
    restart: unless-stopped
    configs: [{source: nginx, target: /etc/nginx/nginx.conf}]
    ports: ["127.0.0.1:5672:5672", "127.0.0.1:7480:7480"]
    depends_on: [jmsg1, jmsg2]

configs:
  nginx: {file: nginx.conf}
  rabbitmq: {file: ../rabbitmq.conf}
  rabbitmq-cluster: {file: rabbitmq.conf}

networks:
  default:
    ipam:
      config: [{subnet: 172.29.74.0/24, ip_range: 172.29.74.128/25}]

volumes:
  rabbit1:
  rabbit2:
  rabbit3:
  mysql:
  jmsg1:
  jmsg2:
