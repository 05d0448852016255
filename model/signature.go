package model

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
)

// Sign returns one Standard Webhooks signature, over the values of the webhook-id and
// webhook-timestamp headers and the body.
func Sign(secret []byte, id, timestamp string, body []byte) string {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
