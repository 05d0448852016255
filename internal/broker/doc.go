// Package broker holds the conformance suite that the brokers in its folders, rabbit and embedded, both pass.
package broker
