package caller

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Nothing is dialled here: this is the rule alone.
func TestTheGuardRefusesLinkLocalAndDeniedNetworks(t *testing.T) {
	denied := []netip.Prefix{netip.MustParsePrefix("10.1.0.0/16"), netip.MustParsePrefix("127.0.0.0/8")}
	for address, refused := range map[string]bool{
		"169.254.1.1": true, "::ffff:169.254.1.1": true, "fe80::1%eth0": true, "64:ff9b::a9fe:101": true,
		"fd00:ec2::254": true, "fd00:ec2::23": true, "fd20:ce::254": true, "100.100.100.200": true, "64:ff9b::6464:64c8": true,
		"fd00:ec2::24": false, "100.100.100.201": false,
		"10.1.2.3": true, "127.0.0.1": true, "0.0.0.0": true, "::": true,
		"10.2.0.1": false, "192.0.2.1": false, "2001:db8::1": false,
	} {
		assert.Equal(t, refused, checkAddress(netip.MustParseAddr(address), denied) != nil, address)
	}
	assert.NoError(t, checkAddress(netip.MustParseAddr("127.0.0.1"), nil))
}
