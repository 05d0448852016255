package server

import (
	"context"
	"time"

	"github.com/jmsg-relay/jmsg/internal/sso"
)

// tokenUsesEvery is how soon other nodes can show a token's first use.
const tokenUsesEvery = 5 * time.Second

// openAccess prepares what only a node that asks for tokens has.
func (n *Node) openAccess() error {
	s := n.settings
	if s.AdminToken == "" {
		return nil
	}
	n.metrics.WatchTokens(n.keyring)
	n.onClose(func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, lastWordsWait)
		defer cancel()
		return n.saveTokenUses(ctx)
	})
	if s.OIDCIssuer == "" {
		return nil
	}
	n.sso = sso.New(sso.Options{Issuer: s.OIDCIssuer, ClientID: s.OIDCClientID, ClientSecret: s.OIDCClientSecret, GroupsClaim: s.OIDCGroupsClaim})
	return n.keyring.AdmitPeople(s.OIDCIssuer+" "+s.OIDCClientID, s.OIDCRoles)
}

// saveTokenUses keeps them for later while the database takes no writes.
func (n *Node) saveTokenUses(ctx context.Context) error {
	if !n.database.writable() {
		return nil
	}
	return n.keyring.SaveUses(ctx)
}
