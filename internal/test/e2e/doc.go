// Package e2e tests the jmsg binary from outside, as its users meet it: over HTTP,
// SQL and AMQP, and with signals.
//
// The tests are scaled down and patient, so that they pass on a busy machine. With
// JMSG_TEST_FULL=1 they run at full size and hold the product to its promised times.
package e2e
