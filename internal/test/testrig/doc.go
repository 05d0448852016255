// Package testrig runs real servers for tests, benchmarks and fault campaigns.
//
// Most tests share one RabbitMQ and one MySQL, which cmd/withservers starts and
// names in the environment: [AMQP] and [MySQL] give each test a corner of its own
// on them. A test that must stop or upset a server takes a private one with
// [PrivateRabbit] or [PrivateDatabase], or puts a proxy in between.
//
// Functions that take a [testing.TB] end the test on an error and clean up after
// it. Each has a twin that returns the error, for programs.
package testrig
