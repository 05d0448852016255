// Package publish puts messages on RabbitMQ: their form on the wire, the dial, and a
// pool of connections that waits for the broker's confirms. Client and node share it.
package publish
