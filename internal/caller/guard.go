package caller

import (
	"net/netip"
	"regexp"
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

type deniedError struct{ host, why string }

func (e *deniedError) Error() string { return "refused to call " + e.host + ": " + e.why }

// checkAddress refuses an address in a metadata network or in one of the denied ones.
func checkAddress(address netip.Addr, denied []netip.Prefix) error {
	forms := []netip.Addr{address.Unmap().WithZone("")}
	if forms[0].IsUnspecified() {
		// Dialling it reaches this machine.
		forms = append(forms, netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback())
	}
	for _, network := range slices.Concat(metadataNetworks, denied) {
		if slices.ContainsFunc(forms, network.Contains) {
			return &deniedError{host: forms[0].String(), why: "jmsg never calls " + network.String()}
		}
	}
	return nil
}

// endsInNumber matches what C's resolver takes for an address though Go does not, such as 2130706433, 0x7f.1 or 0177.0.0.1.
var endsInNumber = regexp.MustCompile(`(?i)(^|\.)(\d+|0x[0-9a-f]*)\.?$`)

// checkUnresolved checks a host that a proxy will resolve. Only an address can be judged.
func checkUnresolved(host string, denied []netip.Prefix) error {
	if address, err := netip.ParseAddr(host); err == nil {
		return checkAddress(address, denied)
	}
	if endsInNumber.MatchString(host) {
		return &deniedError{host: host, why: "behind a proxy, an address must be written like 192.0.2.1"}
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
