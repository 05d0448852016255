// Provider runs the example server of Zitadel's OpenID Connect library, with its login page, for the test of single sign-on.
// It is a module of its own, so that jmsg does not depend on it.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"

	"github.com/zitadel/oidc/v3/example/server/exampleop"
	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/oidc"
)

// groups has those of the example's two users.
var groups = map[string][]string{"id1": {"staff", "shop developers"}, "id2": {"staff"}}

type withGroups struct{ *storage.Storage }

func (s withGroups) SetUserinfoFromToken(ctx context.Context, info *oidc.UserInfo, tokenID, subject, origin string) error {
	info.AppendClaims("groups", groups[subject])
	return s.Storage.SetUserinfoFromToken(ctx, info, tokenID, subject, origin)
}

func main() {
	listen := flag.String("listen", "", "address")
	issuer := flag.String("issuer", "", "the URL at which the provider is reached")
	secret := flag.String("secret", "", "secret of the client jmsg")
	redirect := flag.String("redirect", "", "redirect URL of that client")
	flag.Parse()
	storage.RegisterClients(storage.WebClient("jmsg", *secret, *redirect))
	users := withGroups{storage.NewStorage(storage.NewUserStore(*issuer))}
	log.Fatal(http.ListenAndServe(*listen, exampleop.SetupServer(*issuer, users, nil, false)))
}
