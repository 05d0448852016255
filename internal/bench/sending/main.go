// Command sending measures the Go client beside yardsticks from the same run: a bare confirming
// publisher, and a file with one sync for each message.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"net/url"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/internal/testrig"
)

// bench holds the sizes, and the tally of targets.
type bench struct {
	url, dir                    string
	senders, bodyBytes, repeats int
	messages, lone, resend      int
	missed                      int
}

func main() {
	var b bench
	flag.IntVar(&b.senders, "senders", 64, "concurrent senders")
	flag.IntVar(&b.bodyBytes, "body", 1024, "bytes in a body")
	flag.IntVar(&b.repeats, "repeats", 3, "rounds, of which the median counts")
	flag.IntVar(&b.messages, "messages", 50_000, "messages in a round of concurrent sends")
	flag.IntVar(&b.lone, "lone", 1000, "messages in a round of lone sends")
	flag.IntVar(&b.resend, "resend", 1_000_000, "messages in the larger spool; the smaller has a tenth")
	flag.StringVar(&b.dir, "dir", "", "where spools are made (default: the temporary folder)")
	shared := flag.Bool("shared", false, "use the broker of JMSG_TEST_AMQP_URL, not a private one")
	flag.Parse()
	if err := b.run(*shared); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(shared bool) (err error) {
	if min(b.senders, b.repeats, b.messages, b.lone, b.resend/10) < 1 || b.bodyBytes < 0 {
		return errors.New("the sizes must be positive, and -resend at least 10")
	}
	stop, err := b.startBroker(shared)
	if err != nil {
		return err
	}
	defer stop()
	if b.dir, err = os.MkdirTemp(b.dir, "jmsg-sending-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	fmt.Printf("%d cores, %d senders, %d-byte bodies, medians of %d\n", runtime.NumCPU(), b.senders, b.bodyBytes, b.repeats)
	for _, measure := range []func() error{b.measureRate, b.measureLoneSend, b.measureSpooling, b.measureResend} {
		if err := measure(); err != nil {
			return err
		}
	}
	if b.missed > 0 {
		return fmt.Errorf("targets missed: %d", b.missed)
	}
	return nil
}

func (b *bench) startBroker(shared bool) (stop func(), err error) {
	if !shared {
		rabbit, err := testrig.StartRabbit(testrig.RabbitOptions{})
		if err != nil {
			return nil, err
		}
		b.url = rabbit.URL()
		return rabbit.Close, nil
	}
	parsed, err := url.Parse(os.Getenv("JMSG_TEST_AMQP_URL"))
	if err != nil || parsed.Host == "" {
		return nil, errors.New("JMSG_TEST_AMQP_URL is not a URL")
	}
	management, vhost := testrig.Management(os.Getenv("JMSG_TEST_MANAGEMENT_URL")), fmt.Sprint("sending-", os.Getpid())
	parsed.Path = "/" + vhost
	b.url = parsed.String()
	return func() { _ = management.DeleteVHost(vhost) }, management.AddVHost(vhost)
}

func (b *bench) report(met bool, format string, args ...any) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
		b.missed++
	}
	fmt.Printf("%s: %s\n", fmt.Sprintf(format, args...), verdict)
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
