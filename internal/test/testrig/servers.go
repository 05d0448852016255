package testrig

import (
	"errors"
	"sync"
)

// Servers is a private broker and a private database.
type Servers struct {
	Rabbit   *Rabbit
	Database *Database
}

// StartServers starts both side by side. Close them when done.
func StartServers(rabbit RabbitOptions, database DatabaseOptions) (Servers, error) {
	var s Servers
	var rabbitErr, databaseErr error
	var starting sync.WaitGroup
	starting.Go(func() { s.Rabbit, rabbitErr = StartRabbit(rabbit) })
	starting.Go(func() { s.Database, databaseErr = StartDatabase(database) })
	starting.Wait()
	if err := errors.Join(rabbitErr, databaseErr); err != nil {
		s.Close()
		return Servers{}, err
	}
	return s, nil
}

// Close kills both and removes their files.
func (s Servers) Close() {
	if s.Rabbit != nil {
		s.Rabbit.Close()
	}
	if s.Database != nil {
		s.Database.Close()
	}
}
