package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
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
	TokenID   int64
	Proof     Hash
	ExpiresAt time.Time
}

// List returns all role tokens, newest first.
func (s *Tokens) List(ctx context.Context) ([]HashedToken, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var tokens []HashedToken
	err := each(s.reader.WithContext(ctx), "SELECT id,hash,name,role,messages,created_at FROM jmsg_tokens ORDER BY id DESC", nil, func(rows *sql.Rows) error {
		var (
			token          HashedToken
			hash, messages sql.RawBytes
			createdAt      int64
		)
		if err := rows.Scan(&token.ID, &hash, &token.Name, &token.Role, &messages, &createdAt); err != nil {
			return err
		}
		copy(token.Hash[:], hash)
		token.CreatedAt = fromMicros(createdAt)
		// A row that was damaged by hand grants nothing, and must not stop others from being revoked.
		if json.Unmarshal(messages, &token.Messages) != nil {
			token.Role = ""
		}
		tokens = append(tokens, token)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("reading the tokens: %w", err)
	}
	return tokens, nil
}

// Add stores a token, and fills in its ID and time.
func (s *Tokens) Add(ctx context.Context, token *HashedToken) error {
	messages, err := json.Marshal(token.Messages)
	if err != nil {
		return err
	}
	token.CreatedAt = s.Now().Truncate(time.Second)
	return s.transact(ctx, func(tx *gorm.DB) error {
		count, err := selectColumn[int64](tx, "SELECT COUNT(*) FROM jmsg_tokens")
		if err != nil {
			return err
		}
		if count[0] >= MaxTokens {
			return model.Errorf(model.CodeConflict, "there are %d tokens, which is the limit: revoke one first", count[0])
		}
		result, err := exec(tx, "INSERT INTO jmsg_tokens (hash,name,role,messages,created_at) VALUES (?,?,?,?,?)",
			token.Hash[:], token.Name, string(token.Role), messages, token.CreatedAt.UnixMicro())
		if err == nil {
			token.ID, err = result.LastInsertId()
		}
		return err
	})
}

// Remove revokes a token, ends its logins, and returns its name.
func (s *Tokens) Remove(ctx context.Context, id int64) (name string, err error) {
	err = s.transact(ctx, func(tx *gorm.DB) error {
		names, err := selectColumn[string](tx, "SELECT name FROM jmsg_tokens WHERE id = ?"+s.dialect.forUpdate, id)
		if err != nil {
			return err
		}
		if len(names) == 0 {
			return model.Errorf(model.CodeNotFound, "there is no token %d", id)
		}
		name = names[0]
		_, tokenErr := exec(tx, "DELETE FROM jmsg_tokens WHERE id = ?", id)
		_, err = exec(tx, "DELETE FROM jmsg_logins WHERE token_id = ?", id)
		return errors.Join(tokenErr, err)
	})
	return name, err
}

// Logins returns the logins that have not expired.
func (s *Tokens) Logins(ctx context.Context) ([]Login, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	const query = "SELECT hash,token_id,proof,expires_at FROM jmsg_logins WHERE expires_at > ?"
	var logins []Login
	err := each(s.reader.WithContext(ctx), query, []any{s.Now().UnixMicro()}, func(rows *sql.Rows) error {
		var (
			login       Login
			hash, proof sql.RawBytes
			expiresAt   int64
		)
		err := rows.Scan(&hash, &login.TokenID, &proof, &expiresAt)
		copy(login.Hash[:], hash)
		copy(login.Proof[:], proof)
		login.ExpiresAt = fromMicros(expiresAt)
		logins = append(logins, login)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading the logins: %w", err)
	}
	return logins, nil
}

// AddLogin stores a login. It removes those that have expired, and its token's oldest if that has too many.
func (s *Tokens) AddLogin(ctx context.Context, login Login) error {
	return s.transact(ctx, func(tx *gorm.DB) error {
		surplus, err := selectColumn[int64](tx, "SELECT expires_at FROM jmsg_logins WHERE token_id = ? ORDER BY expires_at DESC LIMIT 1 OFFSET ?",
			login.TokenID, maxLoginsPerToken-1)
		if err != nil {
			return err
		}
		_, err = exec(tx, "DELETE FROM jmsg_logins WHERE expires_at <= ? OR token_id = ? AND expires_at <= ?",
			s.Now().UnixMicro(), login.TokenID, append(surplus, 0)[0])
		if err != nil {
			return err
		}
		return s.dialect.insert(tx, "jmsg_logins", "hash,token_id,proof,expires_at",
			[]any{login.Hash[:], login.TokenID, login.Proof[:], login.ExpiresAt.UnixMicro()}, "")
	})
}

// RemoveLogin ends a login, if there is one.
func (s *Tokens) RemoveLogin(ctx context.Context, hash Hash) error {
	return s.transact(ctx, func(tx *gorm.DB) error {
		_, err := exec(tx, "DELETE FROM jmsg_logins WHERE hash = ?", hash[:])
		return err
	})
}
