# Settings of a jmsg node: jmsg serve --config jmsg.yaml
#
# A flag (--amqp-url) wins over the environment (JMSG_AMQP_URL), which wins over this file.
# The lines that are not commented out show the defaults. Times need a unit: 10s, 5m, 168h, 7d.

# The HTTP address of the API and the console. Any but a loopback address needs admin-token.
listen: 127.0.0.1:7480

# Holds the SQLite file and this node's spool. It is locked while a node runs.
data-dir: ./jmsg-data

# Set both to use RabbitMQ and MySQL, or neither to keep everything in the SQLite file.
# amqp-url:
#   - amqp://jmsg:password@rabbit-1:5672/
#   - amqp://jmsg:password@rabbit-2:5672/
# mysql-dsn: jmsg:password@tcp(mysql:3306)/jmsg

# The name that QueueSetting.Nodes refers to. The default is the host's name.
# node: relay-1

# Adopted queues whose limits you have lifted or accept, so that status does not report them.
# trusted-queues: [orders]

# The token that may do everything. Make one with: openssl rand -hex 24
# admin-token: "..."

# Single sign-on to the console. Each role is GROUP=ROLE or GROUP=ROLE:TEAM.
# oidc-issuer: https://login.example.com
# oidc-client-id: jmsg
# oidc-client-secret: "..."
# oidc-roles: [ops=admin, "shop-devs=editor:shop"]
oidc-groups-claim: groups

# Serve HTTPS. A renewed certificate is picked up without a restart.
# tls-cert: /etc/jmsg/cert.pem
# tls-key: /etc/jmsg/key.pem

# The node's own sender, on RabbitMQ.
max-pool-size: 4
heartbeat: 10s
send-timeout: 5s
receive-timeout: 5s
# Sends go to this spool while the broker is away. Set 0 on a disk that does not outlast the node.
max-spool-bytes: 1GiB
# send-log-dir: /var/log/jmsg

# The files that ${secret:NAME} in a consumer's row stands for. A team's rows read the subfolder of that team.
# secrets-dir: /run/secrets/jmsg

# More authorities to trust for HTTPS consumers, and more networks never to call.
# consumer-ca: /etc/jmsg/ca.pem
# deny-networks: [10.9.0.0/16]

# The certificate for consumers that ask for one.
# consumer-cert: /etc/jmsg/client.pem
# consumer-key: /etc/jmsg/client-key.pem

# The proxy through which consumers are called, and those that are called without it.
# consumer-proxy: http://proxy.example.com:3128
# consumer-no-proxy: [.internal, 10.0.0.0/8]

# Where task workers reach the nodes, and the hosts that task callbacks may name.
# public-url: https://jmsg.example.com
# callback-hosts: [media.example.com]

# The largest body, at most 4MiB.
max-message-bytes: 65536

# All bodies that are in memory to be delivered.
max-inflight-bytes: 128MiB

# How long finished and dead messages are kept. Waiting ones always are.
retention: 168h
dead-retention: 720h

# With false a node needs no DDL rights, and stops if `jmsg migrate` is due.
migrate: true

# Logs go to standard error: text or json; debug, info, warn or error.
log-format: text
log-level: info
