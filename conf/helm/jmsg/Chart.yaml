apiVersion: v2
name: jmsg
description: Nodes of the jmsg message-relay gateway, on a RabbitMQ and a MySQL that you run
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0"
