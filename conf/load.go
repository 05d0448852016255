package conf

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/jmsg-relay/jmsg/model"
)

const configFlag = "config"

// given is a setting's text, and where it stood.
type given struct{ text, where string }

// Load fills in the Settings that were bound to flags. Each comes from its flag, else from
// the environment, else from the file, else it stays. An empty variable counts as not set.
func Load(flags *pflag.FlagSet, getenv func(string) string) error {
	var file map[string]given
	if path, _ := lookUp(flags.Lookup(configFlag), getenv, nil); path.text != "" {
		var err error
		if file, err = readFile(model.Trim(path.text), flags); err != nil {
			return err
		}
	}
	var failures []error
	flags.VisitAll(func(flag *pflag.Flag) {
		setting, isSetting := flag.Value.(*value)
		if found, ok := lookUp(flag, getenv, file); ok && isSetting {
			if err := setting.parse(found.text); err != nil {
				failures = append(failures, fmt.Errorf("%s %w", found.where, err))
			}
		}
	})
	return errors.Join(failures...)
}

func lookUp(flag *pflag.Flag, getenv func(string) string, file map[string]given) (given, bool) {
	if flag.Changed {
		return given{flag.Value.String(), "--" + flag.Name}, true
	}
	variable := "JMSG_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
	if text := getenv(variable); model.Trim(text) != "" {
		return given{text, variable}, true
	}
	found, ok := file[flag.Name]
	return found, ok
}

// Check says why a node cannot run with these settings taken together.
func (s *Settings) Check() error {
	switch {
	case (len(s.AMQPURLs) == 0) != (s.MySQLDSN == ""):
		return errors.New("set both amqp-url and mysql-dsn, or neither to keep everything in the SQLite file")
	case (s.TLSCert == "") != (s.TLSKey == ""):
		return errors.New("set both tls-cert and tls-key, or neither")
	case (s.ConsumerCert == "") != (s.ConsumerKey == ""):
		return errors.New("set both consumer-cert and consumer-key, or neither; they may name one file")
	case s.Node == "":
		return errors.New("this host has no name: set node")
	case s.AdminToken == "" && !model.IsLoopback(s.Listen):
		return fmt.Errorf("listening on %s would let anyone on the network in: set --admin-token, "+
			"or JMSG_ADMIN_TOKEN=$(openssl rand -hex 24), or listen on 127.0.0.1", s.Listen)
	}
	return s.checkOIDC()
}
