package draft

import "github.com/jmsg-relay/jmsg/model"

// maskOAuth shows nothing of a cell that cannot be decoded, since there is no telling where its secret is.
func maskOAuth(cell string) model.Guarded[model.OAuth] {
	oauth, _ := model.DecodeOAuth(cell)
	if oauth == (model.OAuth{}) {
		return model.Guarded[model.OAuth]{}
	}
	return model.Guarded[model.OAuth]{Given: true, Value: masked(oauth)}
}

func masked(oauth model.OAuth) model.OAuth {
	if oauth.ClientSecret != "" {
		oauth.ClientSecret = shownOrMasked(oauth.ClientSecret)
	}
	if to, err := model.ParseConsumerURL(oauth.TokenURL); err != nil || to.User != nil {
		oauth.TokenURL = model.RedactURL(oauth.TokenURL)
	}
	return oauth
}

// unmaskOAuth keeps a secret that is masked or left out while client and host stay, and so never sends it somewhere new.
func unmaskOAuth(given model.OAuth, cell string) (string, *model.Error) {
	stored, _ := model.DecodeOAuth(cell)
	switch {
	case given == model.OAuth{}:
		return "", nil
	case given == masked(stored):
		return cell, nil
	case isMistypedMask(given.ClientSecret, stored.ClientSecret):
		return "", &model.Error{Field: "oauth", Detail: "has a clientSecret that looks like a mistyped mask; " + maskAdvice}
	case given.ClientSecret != "" && given.ClientSecret != model.Masked:
	case stored.ClientSecret != "" && given.ClientID == stored.ClientID && staysAtHost(given.TokenURL, stored.TokenURL):
		given.ClientSecret = stored.ClientSecret
	case given.ClientSecret == model.Masked:
		return "", &model.Error{Field: "oauth", Detail: "has " + model.Masked + " for a clientSecret that is not stored for this clientId and token server; give the secret"}
	}
	if given == stored {
		return cell, nil
	}
	encoded, _ := model.EncodeJSON(given) // strings always encode
	return string(encoded), nil
}

// staysAtHost reports whether a changed URL leads to the same host, and no less safely.
func staysAtHost(given, stored string) bool {
	next, nextErr := model.ParseConsumerURL(given)
	last, lastErr := model.ParseConsumerURL(stored)
	return nextErr == nil && lastErr == nil && next.Host == last.Host && (next.Scheme == "https" || last.Scheme != "https")
}
