// Command sending measures the Go client beside yardsticks from the same run: a bare confirming
// publisher, and a file with one sync for each message.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// bench holds the sizes, and where to send, spool and print.
type bench struct {
	out                         io.Writer
	url, dir                    string
	senders, bodyBytes, repeats int
	messages, lone, resend      int
}

func main() {
	b := bench{out: os.Stdout}
	flag.IntVar(&b.senders, "senders", 64, "concurrent senders")
	flag.IntVar(&b.bodyBytes, "body", 1024, "bytes in a body")
	flag.IntVar(&b.repeats, "repeats", 3, "rounds, of which the median counts")
	flag.IntVar(&b.messages, "messages", 50_000, "messages in a round of concurrent sends")
	flag.IntVar(&b.lone, "lone", 1000, "messages in a round of lone sends")
	flag.IntVar(&b.resend, "resend", 1_000_000, "messages in the larger spool; the smaller has a tenth")
	parent := flag.String("dir", "", "where spools are made (default: the temporary folder)")
	flag.Parse()
	if err := b.run(*parent); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(parent string) (err error) {
	if min(b.senders, b.repeats, b.messages, b.lone, b.resend/10) < 1 || b.bodyBytes < 0 {
		return errors.New("the sizes must be positive, and -resend at least 10")
	}
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	if b.dir, err = os.MkdirTemp(parent, "jmsg-sending-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	rabbit, err := testrig.StartRabbit(testrig.RabbitOptions{})
	if err != nil {
		return err
	}
	defer rabbit.Close()
	b.url = rabbit.URL()

	done := make(chan error, 1)
	go func() { done <- b.measureAll() }()
	select {
	case err := <-done:
		return err
	case <-interrupted:
		return errors.New("interrupted")
	}
}

// measureAll fails if a message is missing. A missed target is only reported.
func (b *bench) measureAll() error {
	fmt.Fprintf(b.out, "%d cores, %d senders, %d-byte bodies, medians of %d\n", runtime.NumCPU(), b.senders, b.bodyBytes, b.repeats)
	for _, measure := range []func() error{b.measureRate, b.measureLoneSend, b.measureSpooling, b.measureResend} {
		if err := measure(); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) report(met bool, format string, args ...any) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
	}
	fmt.Fprintf(b.out, "%s: %s\n", fmt.Sprintf(format, args...), verdict)
}

// comparison holds medians. The ratio is the median of each round's own.
type comparison struct{ yardstick, client, ratio float64 }

// compare alternates which of the two goes first.
func (b *bench) compare(yardstick, client func() (float64, error)) (comparison, error) {
	var (
		figures [2][]float64
		ratios  []float64
	)
	for round := range b.repeats {
		for turn := range 2 {
			side := (round + turn) % 2
			figure, err := [...]func() (float64, error){yardstick, client}[side]()
			if err != nil {
				return comparison{}, err
			}
			figures[side] = append(figures[side], figure)
		}
		ratios = append(ratios, figures[1][round]/figures[0][round])
	}
	return comparison{median(figures[0]), median(figures[1]), median(ratios)}, nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// rate shares count calls of send among senders, and returns the calls a second.
func rate(senders, count int, send func() error) (float64, error) {
	var (
		group sync.WaitGroup
		begun atomic.Int64
	)
	errs, start := make([]error, senders), time.Now()
	for i := range senders {
		group.Go(func() {
			for errs[i] == nil && begun.Add(1) <= int64(count) {
				errs[i] = send()
			}
		})
	}
	group.Wait()
	return float64(count) / time.Since(start).Seconds(), errors.Join(errs...)
}
