package caller

import (
	"net/netip"
	"slices"
	"syscall"
)

// metadataNetworks are where clouds keep the credentials of a machine.
var metadataNetworks = []netip.Prefix{
	netip.MustParsePrefix("169.254.0.0/16"),               // link-local
	netip.MustParsePrefix("64:ff9b::169.254.0.0/112"),     // the same behind NAT64
	netip.MustParsePrefix("fe80::/10"),                    // link-local
	netip.MustParsePrefix("fd00:ec2::254/128"),            // AWS, for an instance
	netip.MustParsePrefix("fd00:ec2::23/128"),             // AWS, for a pod
	netip.MustParsePrefix("fd20:ce::254/128"),             // Google Cloud
	netip.MustParsePrefix("100.100.100.200/32"),           // Alibaba Cloud
	netip.MustParsePrefix("64:ff9b::100.100.100.200/128"), // the same behind NAT64
}

type deniedError struct {
	address netip.Addr
	network netip.Prefix
}

func (e *deniedError) Error() string {
	return "refused to call " + e.address.String() + ": jmsg never calls " + e.network.String()
}

// checkAddress refuses an address in a metadata network or in one of the denied ones.
func checkAddress(address netip.Addr, denied []netip.Prefix) error {
	forms := []netip.Addr{address.Unmap().WithZone("")}
	if forms[0].IsUnspecified() {
		// Dialling it reaches this machine.
		forms = append(forms, netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback())
	}
	for _, network := range slices.Concat(metadataNetworks, denied) {
		if slices.ContainsFunc(forms, network.Contains) {
			return &deniedError{address: forms[0], network: network}
		}
	}
	return nil
}

// dialGuard checks each address that a name resolved to, just before it is dialled.
func dialGuard(denied []netip.Prefix) func(network, address string, _ syscall.RawConn) error {
	return func(_, address string, _ syscall.RawConn) error {
		resolved, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return checkAddress(resolved.Addr(), denied)
	}
}
