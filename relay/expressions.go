package relay

import "github.com/jmsg-relay/jmsg/model"

type expressions struct{}

func (expressions) Filter(string) (model.Filter, error)           { return nil, nil }
func (expressions) SuccessWhen(string) (model.SuccessWhen, error) { return nil, nil }
