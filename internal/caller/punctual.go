package caller

import (
	"context"
	"io"
)

// punctual is an attempt's context that looks at the clock whenever it is asked. A process that thaws goes on
// where it stood before any timer fires, and would send a request that later ones have long overtaken.
// HTTP/2 asks before each frame, and punctualWriter before each write.
type punctual struct {
	context.Context
	recheck func()
}

func (p punctual) Done() <-chan struct{} {
	p.catchUp()
	return p.Context.Done()
}

func (p punctual) Err() error {
	p.catchUp()
	return p.Context.Err()
}

func (p punctual) catchUp() {
	if p.recheck != nil {
		p.recheck()
	}
	if isOver(p.Context) {
		<-p.Context.Done() // its timer is due
	}
}

// punctualWriter writes nothing once its context has ended.
type punctualWriter struct {
	ctx context.Context
	to  io.Writer
}

func (w *punctualWriter) Write(data []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.to.Write(data)
}

// ReadFrom lets a bufio.Writer pass on a long body in larger pieces than its own buffer.
func (w *punctualWriter) ReadFrom(body io.Reader) (int64, error) {
	return io.Copy(struct{ io.Writer }{w}, body)
}
