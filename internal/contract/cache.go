package contract

import (
	"crypto/sha256"
	"sync"
	"weak"
)

// maxCached bounds the entries, each of which is small.
const maxCached = 20_000

// compiled spares each change of the configuration from compiling every schema again.
var compiled cache

// cache keeps a contract only while a configuration has it, since a short schema can take megabytes.
type cache struct {
	mu       sync.Mutex
	bySource map[[sha256.Size]byte]compilation
}

type compilation struct {
	contract weak.Pointer[contract]
	err      error
}

// get compiles without the lock, so that a costly schema in a request does not hold up the reading of the tables.
func (c *cache) get(source string) (*contract, error) {
	key := sha256.Sum256([]byte(source))
	c.mu.Lock()
	known := c.bySource[key]
	c.mu.Unlock()
	if made := known.contract.Value(); made != nil || known.err != nil {
		return made, known.err
	}
	made, err := compile(source)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bySource == nil || len(c.bySource) >= maxCached {
		c.bySource = map[[sha256.Size]byte]compilation{}
	}
	c.bySource[key] = compilation{weak.Make(made), err}
	return made, err
}
