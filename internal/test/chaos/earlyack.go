package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// buildEarlyAck builds a jmsg that acknowledges each message as soon as it has it, to show that the
// campaign notices. The change exists only as an overlay, so the product has no such switch.
func buildEarlyAck(dir string) (binary string, err error) {
	root, err := testrig.Root()
	if err != nil {
		return "", err
	}
	original, changed := filepath.Join(root, "relay", "delivery.go"), filepath.Join(dir, "delivery.go")
	source, err := withEarlyAck(original)
	if err != nil {
		return "", err
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{original: changed}})
	if err != nil {
		return "", err
	}
	overlayFile, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "jmsg")
	build := exec.Command("go", "build", "-buildvcs=false", "-overlay", overlayFile, "-o", binary, "./cmd/jmsg")
	build.Dir = root
	return binary, inTurn(
		func() error { return os.WriteFile(changed, []byte(source), 0o600) },
		func() error { return os.WriteFile(overlayFile, overlay, 0o600) },
		func() error { return run(build) },
	)
}

func withEarlyAck(file string) (string, error) {
	const anchor = "\t\tm.prefetch.addLocked()\n"
	source, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	before, after, found := strings.Cut(string(source), anchor)
	if !found {
		return "", fmt.Errorf("%s no longer has %q", file, anchor)
	}
	return before + anchor + "m.Ack()\nm.Ack = func() {}\n" + after, nil
}
