package access

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
)

// Installation is the key that all nodes of one database share, and no caller of the API knows.
type Installation []byte

// Installation asks the database only the first time.
func (k *Keyring) Installation(ctx context.Context) (Installation, error) {
	if known := k.installation.Load(); known != nil {
		return *known, nil
	}
	key, err := k.store.InstallationKey(ctx)
	if err != nil {
		return nil, err
	}
	k.installation.Store(new(Installation(key)))
	return key, nil
}

// Fingerprint is the same on every node. Unlike a plain hash, it gives no way to guess a secret in the content.
func (i Installation) Fingerprint(content []byte) string {
	mac := hmac.New(sha256.New, i)
	mac.Write(content)
	return hex.EncodeToString(mac.Sum(nil)[:8])
}
