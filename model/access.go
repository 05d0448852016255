package model

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Role says what a token may do.
type Role string

// The roles.
const (
	RoleAdmin  Role = "admin"
	RoleReader Role = "reader"
	RoleSender Role = "sender"
	// RoleEditor changes its team's rows, sends its names, and reads as a reader of that team.
	RoleEditor Role = "editor"
	// RoleViewer is a reader without bodies, meta, tags, answers, and the paths and queries of URLs.
	RoleViewer Role = "viewer"
	// RoleWorker takes tasks over HTTP.
	RoleWorker Role = "worker"
)

// MaxTokenBytes bounds the text of a token.
const MaxTokenBytes = 512

// Grant is what a token allows.
type Grant struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Team limits the role to what belongs to that team.
	Team string `json:"team,omitempty"`
	// Messages limits a sender or a worker to these names and missions, in which * matches anything. Empty is no limit.
	Messages []string `json:"messages,omitempty"`
}

// Allows reports whether Messages lets a message name or a mission through.
func (g Grant) Allows(name string) bool {
	return len(g.Messages) == 0 ||
		slices.ContainsFunc(g.Messages, func(pattern string) bool { return matchStars(NameKey(pattern), NameKey(name)) })
}

func matchStars(pattern, name string) bool {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(name, parts[0])
	if len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, part)
		}
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}

// TokenRequest is the body of POST /v1/tokens.
type TokenRequest struct {
	Grant
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	// RateLimit is in messages a second, on each node.
	RateLimit *float64 `json:"rateLimit,omitempty"`
}

// Token is a role token as the API shows it.
type Token struct {
	ID int64 `json:"id"`
	Grant
	CreatedAt time.Time `json:"createdAt"`
	// ExpiresAt, RateLimit and LastUsedAt are zero for never, for no limit, and if no use is known.
	ExpiresAt  time.Time `json:"expiresAt,omitzero"`
	RateLimit  float64   `json:"rateLimit,omitempty"`
	LastUsedAt time.Time `json:"lastUsedAt,omitzero"`
	// Token is the secret itself. Only the answer that creates it has it.
	Token string `json:"token,omitempty"`
}

// HasExpired reports whether the token has ended by itself.
func (t Token) HasExpired(now time.Time) bool {
	return !t.ExpiresAt.IsZero() && !now.Before(t.ExpiresAt)
}

// Identity answers GET /v1/whoami and POST /v1/login.
type Identity struct {
	// Grant has the caller's name, and the first of Grants. A token has one, and a person has one for each group.
	Grant
	Grants []Grant `json:"grants"`
	// Rights has each role that those let the caller act as, once for each team.
	Rights []Right `json:"rights"`
	// Open says that the node has no admin-token, so that whoever is on its host is an admin.
	Open    bool   `json:"open"`
	Node    string `json:"node"`
	Version string `json:"version"`
}

// Right is a role for one team, or without one for all.
type Right struct {
	Role Role   `json:"role"`
	Team string `json:"team,omitempty"`
}

// Login is the body of POST /v1/login.
type Login struct {
	Token string `json:"token"`
}

// AuditEntry says who changed, replayed or cancelled what.
type AuditEntry struct {
	ID int64     `json:"id"`
	At time.Time `json:"at"`
	// Actor is the name of the token or the person, and From the address that the request came from.
	Actor string `json:"actor"`
	From  string `json:"from"`
	Node  string `json:"node"`
	// Action is a word such as create, update, delete, replay or cancel, and Target what it was done to.
	Action string `json:"action"`
	Target string `json:"target"`
	// Detail never holds a secret.
	Detail string `json:"detail"`
	// Team is the one whose thing it was, and which may read the entry.
	Team string `json:"team,omitempty"`
}

// IsLoopback reports whether a host, with or without a port, can only mean this machine.
func IsLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
