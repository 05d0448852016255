package relay

import (
	"time"

	"github.com/jmsg-relay/jmsg/internal/contract"
	"github.com/jmsg-relay/jmsg/internal/expression"
	"github.com/jmsg-relay/jmsg/internal/timetable"
	"github.com/jmsg-relay/jmsg/model"
)

// compiler compiles every column that has a language of its own.
type compiler struct{ expression.Compiler }

func (compiler) BodySchema(source string) (model.BodySchema, error) { return contract.Compile(source) }

func (compiler) Zone(name string) (*time.Location, error) { return timetable.Zone(name) }

func (compiler) Timetable(cron string, zone *time.Location) (model.Timetable, error) {
	return timetable.Parse(cron, zone)
}

// NewConfig interprets the configuration tables, and compiles their expressions.
func NewConfig(rows model.Rows) *model.Config { return model.NewConfig(rows, compiler{}) }

// NewConfigWithSecrets is NewConfig for a relay that is to deliver to consumers whose rows refer to secrets.
func NewConfigWithSecrets(rows model.Rows, secrets model.SecretReader) *model.Config {
	return model.NewConfigWithSecrets(rows, compiler{}, secrets)
}
