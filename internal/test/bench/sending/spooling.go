package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func (b *bench) spoolDir() string { return filepath.Join(b.dir, "spool") }

func (b *bench) withClient(url string, use func(*client.Client) error) error {
	c, err := client.New(client.Config{
		URLs: []string{url}, FailedLogBaseDir: b.spoolDir(), MaxSpoolBytes: 1 << 40,
		MaxMessageBytes: model.MaxMessageBytes, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	return errors.Join(use(c), c.Close(context.Background()))
}

// whileAway gives use a client that has already found the broker away.
func (b *bench) whileAway(use func(*client.Client) error) error {
	return b.withClient("amqp://"+testrig.FreeAddr(), func(c *client.Client) error {
		if err := b.sendWith(c, true)(); err != nil {
			return err
		}
		return use(c)
	})
}

func (b *bench) measureSpooling() error {
	c, err := b.compare(b.syncEach, func() (figure float64, err error) {
		err = b.whileAway(func(c *client.Client) (err error) {
			figure, err = rate(b.senders, b.messages, b.sendWith(c, true))
			return err
		})
		return figure, errors.Join(err, os.RemoveAll(b.spoolDir()))
	})
	if err == nil {
		b.report(c.ratio >= 10, "spooling: %.0f/s, one sync each %.0f/s, ratio %.1f (target 10)", c.client, c.yardstick, c.ratio)
	}
	return err
}

func (b *bench) syncEach() (float64, error) {
	file, err := os.Create(filepath.Join(b.dir, "yardstick"))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	body := make([]byte, b.bodyBytes)
	return rate(1, b.messages/20+1, func() error {
		_, err := file.Write(body)
		return errors.Join(err, file.Sync())
	})
}

// measureResend runs once for each size, as it takes long. The verdict is by the 90th percentile,
// since the run with ten times the samples would have the higher peak by chance alone.
func (b *bench) measureResend() error {
	small, err := b.resendHeap(b.resend / 10)
	if err != nil {
		return err
	}
	large, err := b.resendHeap(b.resend)
	if ratio := large.usual / small.usual; err == nil {
		b.report(ratio <= 1.1, "live heap, 90th percentile: %.1f MiB for %d, %.1f MiB for %d, ratio %.2f; peaks %.1f and %.1f MiB (target 1, within a tenth)",
			large.usual, b.resend, small.usual, b.resend/10, ratio, large.peak, small.peak)
	}
	return err
}

// resendHeap counts the opening of the spool too, in time and in memory.
func (b *bench) resendHeap(count int) (used heap, err error) {
	if err := b.fillSpool(count); err != nil {
		return used, err
	}
	before := b.spoolBytes()
	var took time.Duration
	err = b.onRoute(count, func() (err error) {
		ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
		defer cancel()
		start := time.Now()
		used, err = heapDuring(func() error {
			return b.withClient(b.url, func(c *client.Client) error { return c.Flush(ctx) })
		})
		took = time.Since(start)
		return err
	})
	if after := b.spoolBytes(); err == nil {
		b.report(after == 0, "resending %d: %.0f/s, disk from %d MiB to %d bytes (target 0)", count, float64(count)/took.Seconds(), before>>20, after)
	}
	return used, err
}

func (b *bench) fillSpool(count int) error {
	size := min(model.MaxBatchMessages, model.MaxBatchBytes/8/(b.bodyBytes+1)+1)
	batch := slices.Repeat([]client.Message{{Name: messageName, Body: make([]byte, b.bodyBytes)}}, size)
	return b.whileAway(func(c *client.Client) (err error) {
		for left := count - 1; left > 0 && err == nil; left -= size {
			_, err = c.SendBatch(context.Background(), batch[:min(left, size)])
		}
		return err
	})
}

// heap is the 90th percentile and the peak of the live heap, in MiB.
type heap struct{ usual, peak float64 }

// heapDuring samples what the latest collection found alive.
func heapDuring(work func() error) (heap, error) {
	runtime.GC()
	done := make(chan error, 1)
	go func() { done <- work() }()
	var samples []float64
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for {
		metrics.Read(live)
		samples = append(samples, float64(live[0].Value.Uint64())/(1<<20))
		select {
		case err := <-done:
			slices.Sort(samples)
			return heap{usual: samples[len(samples)*9/10], peak: slices.Max(samples)}, err
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (b *bench) spoolBytes() (size int64) {
	files, _ := os.ReadDir(b.spoolDir()) // the client has just used it
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}
