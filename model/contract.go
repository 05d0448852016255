package model

// MaxSchemaBytes bounds the column BodySchema.
const MaxSchemaBytes = 64 << 10

// BodySchemas is an Expressions that also compiles the BodySchema column. With any other, a row that has one is invalid.
type BodySchemas interface {
	BodySchema(source string) (BodySchema, error)
}

// BodySchema says where a message's body breaks its name's contract.
type BodySchema func(*Message) error

// Check lets every message pass if there is no BodySchema.
func (s BodySchema) Check(m *Message) error {
	if s == nil {
		return nil
	}
	return s(m)
}

func readBodySchema(check *rowCheck, cell string, expressions Expressions) (schema BodySchema) {
	compiler, able := expressions.(BodySchemas)
	switch cell = Trim(cell); {
	case cell == "":
	case len(cell) > MaxSchemaBytes:
		check.failf("BodySchema", "has %d bytes, and the limit is %d", len(cell), MaxSchemaBytes)
	case !able:
		check.ok("BodySchema", errNoCompiler)
	default:
		var err error
		schema, err = compiler.BodySchema(cell)
		check.ok("BodySchema", err)
	}
	return schema
}
