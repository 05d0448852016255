package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// Every node keeps all tokens and logins in memory, so their numbers are bounded.
const (
	MaxTokens         = 1000
	maxLoginsPerToken = 100
)

// Tokens holds the role tokens and the browsers' logins.
type Tokens struct{ *core }

// Hash is what is kept of a token or a cookie.
type Hash [sha256.Size]byte

// HashedToken is a role token as it is stored.
type HashedToken struct {
	model.Token
	Hash Hash `json:"hash"`
}

// Login is a browser's session.
type Login struct {
	Hash Hash
	// TokenID is 0 for the admin-token, and then Proof ties the login to that token's value.
	// For a person it is negative, and always the same, and Proof ties the login to the provider.
	TokenID   int64
	Proof     Hash
	ExpiresAt time.Time
	// Person and Groups are set for single sign-on.
	Person string
	Groups []string
}

type tokenRow struct {
	ID                    int64
	Hash                  []byte
	Name                  string
	Role                  model.Role
	Team                  sql.NullString
	Messages              []byte
	CreatedAt             int64
	ExpiresAt, LastUsedAt sql.NullInt64
	RateLimit             sql.NullFloat64
}

func (tokenRow) TableName() string { return "jmsg_tokens" }

// teamPrefix stands before the role of a team's token. A node that knows no teams then refuses it, and does not give it everything.
const teamPrefix = "team-"

// expiryPrefix does the same for a token that expires, which such a node would take for ever.
const expiryPrefix = "exp-"

func storedRole(token model.Token) model.Role {
	role := token.Role
	if token.Team != "" {
		role = teamPrefix + role
	}
	if !token.ExpiresAt.IsZero() {
		role = expiryPrefix + role
	}
	return role
}

// grant keeps the prefix, which makes an unknown role, if the team is missing.
func (row tokenRow) grant() model.Grant {
	grant := model.Grant{Name: row.Name, Role: model.Role(strings.TrimPrefix(string(row.Role), expiryPrefix)), Team: model.NameKey(row.Team.String)}
	if grant.Team != "" {
		grant.Role = model.Role(strings.TrimPrefix(string(grant.Role), teamPrefix))
	}
	return grant
}

func nullIfEmpty(text string) sql.NullString { return sql.NullString{String: text, Valid: text != ""} }

type loginRow struct {
	Hash, Proof        []byte
	TokenID, ExpiresAt int64
	Person             sql.NullString
	GroupNames         []byte
}

func (loginRow) TableName() string { return "jmsg_logins" }

// toHash takes a column of any length, as one that was damaged by hand may have.
func toHash(column []byte) (hash Hash) {
	copy(hash[:], column)
	return hash
}

// List returns all role tokens, newest first.
func (s *Tokens) List(ctx context.Context) (tokens []HashedToken, err error) {
	var rows []tokenRow
	if err := s.read(ctx, func(db *gorm.DB) error { return db.Order("id DESC").Find(&rows).Error }); err != nil {
		return nil, fmt.Errorf("reading the tokens: %w", err)
	}
	for _, row := range rows {
		token := model.Token{ID: row.ID, Grant: row.grant(), CreatedAt: fromMicros(row.CreatedAt), RateLimit: row.RateLimit.Float64}
		if row.ExpiresAt.Valid {
			token.ExpiresAt = time.UnixMicro(row.ExpiresAt.Int64).UTC()
		}
		if row.LastUsedAt.Valid {
			token.LastUsedAt = fromMicros(row.LastUsedAt.Int64)
		}
		// A row that was damaged by hand grants nothing, and must not stop others from being revoked.
		if json.Unmarshal(row.Messages, &token.Messages) != nil {
			token.Role = ""
		}
		tokens = append(tokens, HashedToken{token, toHash(row.Hash)})
	}
	return tokens, nil
}

// Add stores a token whose name no other has, and fills in its ID and time.
func (s *Tokens) Add(ctx context.Context, token *HashedToken) error {
	messages, err := json.Marshal(token.Messages)
	if err != nil {
		return err
	}
	token.CreatedAt = s.Now().Truncate(time.Second)
	return s.transact(ctx, func(tx *gorm.DB) error {
		if err := s.lockConfig(tx); err != nil {
			return err
		}
		var names []string
		if err := tx.Model(&tokenRow{}).Pluck("name", &names).Error; err != nil {
			return err
		}
		if len(names) >= MaxTokens {
			return model.Errorf(model.CodeConflict, "there are %d tokens, which is the limit: revoke one first", len(names))
		}
		if slices.ContainsFunc(names, func(name string) bool { return model.NameKey(name) == model.NameKey(token.Name) }) {
			return &model.Error{Code: model.CodeConflict, Field: "name", Detail: "name is that of another token, and the audit log could not tell them apart"}
		}
		row := tokenRow{
			Hash: token.Hash[:], Name: token.Name, Role: storedRole(token.Token), Team: nullIfEmpty(token.Team),
			Messages: messages, CreatedAt: token.CreatedAt.UnixMicro(),
			ExpiresAt: sql.NullInt64{Int64: token.ExpiresAt.UnixMicro(), Valid: !token.ExpiresAt.IsZero()},
			RateLimit: sql.NullFloat64{Float64: token.RateLimit, Valid: token.RateLimit > 0},
		}
		err := tx.Create(&row).Error
		token.ID = row.ID
		return err
	})
}

// NoteUses moves the last use of tokens forward, by their IDs.
func (s *Tokens) NoteUses(ctx context.Context, uses map[int64]time.Time) error {
	return s.transact(ctx, func(tx *gorm.DB) error {
		for _, id := range slices.Sorted(maps.Keys(uses)) { // nodes lock the rows in one order
			at := uses[id].UnixMicro()
			if _, err := exec(tx, "UPDATE jmsg_tokens SET last_used_at = ? WHERE id = ? AND COALESCE(last_used_at, 0) < ?", at, id, at); err != nil {
				return err
			}
		}
		return nil
	})
}

// Remove revokes a token, ends its logins, and returns its name.
func (s *Tokens) Remove(ctx context.Context, id int64) (name string, err error) {
	var row tokenRow
	err = s.transact(ctx, func(tx *gorm.DB) error {
		if err := tx.Clauses(forUpdate).Take(&row, "id = ?", id).Error; err != nil {
			return err
		}
		if err := tx.Delete(&row).Error; err != nil {
			return err
		}
		return tx.Delete(&loginRow{}, "token_id = ?", id).Error
	})
	if errors.Is(err, gorm.ErrRecordNotFound) {
		return "", model.Errorf(model.CodeNotFound, "there is no token %d", id)
	}
	return row.Name, err
}

// Logins returns the logins that have not expired.
func (s *Tokens) Logins(ctx context.Context) (logins []Login, err error) {
	var rows []loginRow
	if err := s.read(ctx, func(db *gorm.DB) error { return db.Find(&rows, "expires_at > ?", s.Now().UnixMicro()).Error }); err != nil {
		return nil, fmt.Errorf("reading the logins: %w", err)
	}
	for _, row := range rows {
		login := Login{Hash: toHash(row.Hash), TokenID: row.TokenID, Proof: toHash(row.Proof), ExpiresAt: fromMicros(row.ExpiresAt), Person: row.Person.String}
		_ = json.Unmarshal(row.GroupNames, &login.Groups) // without groups, a person's login grants nothing
		logins = append(logins, login)
	}
	return logins, nil
}

// AddLogin stores a login. It removes those that have expired, and its token's oldest if that has too many.
func (s *Tokens) AddLogin(ctx context.Context, login Login) error {
	row := loginRow{Hash: login.Hash[:], Proof: login.Proof[:], TokenID: login.TokenID, ExpiresAt: login.ExpiresAt.UnixMicro(), Person: nullIfEmpty(login.Person)}
	if login.Groups != nil {
		row.GroupNames, _ = json.Marshal(login.Groups) // strings always encode
	}
	return s.transact(ctx, func(tx *gorm.DB) error {
		var surplus loginRow // stays zero if there is none
		err := tx.Where("token_id = ?", login.TokenID).Order("expires_at DESC").Offset(maxLoginsPerToken - 1).Limit(1).Find(&surplus).Error
		if err != nil {
			return err
		}
		err = tx.Delete(&loginRow{}, "expires_at <= ? OR token_id = ? AND expires_at <= ?", s.Now().UnixMicro(), login.TokenID, surplus.ExpiresAt).Error
		if err != nil {
			return err
		}
		return tx.Create(&row).Error
	})
}

// RemoveLogin ends a login, if there is one.
func (s *Tokens) RemoveLogin(ctx context.Context, hash Hash) error {
	return s.transact(ctx, func(tx *gorm.DB) error { return tx.Delete(&loginRow{}, "hash = ?", hash[:]).Error })
}
