package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/internal/testrig"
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

// measureResend runs once for each size, as it takes long and memory varies little.
func (b *bench) measureResend() error {
	small, err := b.resendHeap(b.resend / 10)
	if err != nil {
		return err
	}
	large, err := b.resendHeap(b.resend)
	if err == nil {
		b.report(large <= 1.1*small, "live heap: %.1f MiB beside %.1f MiB, ratio %.2f (target 1, within a tenth)", large, small, large/small)
	}
	return err
}

func (b *bench) resendHeap(count int) (mebibytes float64, err error) {
	if err := b.fillSpool(count); err != nil {
		return 0, err
	}
	before := b.spoolBytes()
	var took time.Duration
	err = b.onRoute(count, func() error {
		return b.withClient(b.url, func(c *client.Client) (err error) {
			start := time.Now()
			mebibytes, err = heapWhileFlushing(c)
			took = time.Since(start)
			return err
		})
	})
	if after := b.spoolBytes(); err == nil {
		b.report(after == 0, "resending %d: %.0f/s, disk from %d MiB to %d bytes (target 0)", count, float64(count)/took.Seconds(), before>>20, after)
	}
	return mebibytes, err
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

// heapWhileFlushing returns the 90th percentile of the live heap. The peak would favour the
// shorter run, which has fewer samples.
func heapWhileFlushing(c *client.Client) (mebibytes float64, err error) {
	runtime.GC()
	var samples []float64
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for deadline := time.Now().Add(time.Hour); time.Now().Before(deadline); {
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Millisecond)
		err = c.Flush(ctx)
		cancel()
		metrics.Read(live)
		if samples = append(samples, float64(live[0].Value.Uint64())/(1<<20)); err == nil {
			slices.Sort(samples)
			return samples[len(samples)*9/10], nil
		}
	}
	return 0, fmt.Errorf("resending: %w", err)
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
