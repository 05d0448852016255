// Command withservers runs a command beside a private RabbitMQ and MySQL:
//
//	withservers go test ./...
//
// The JMSG_TEST_* variables point the command at the servers, which end when it
// does. With no command it prints the variables and serves until interrupted.
// JMSG_TEST_SERVERS chooses the generation: conda, system, oldest or newest.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "withservers:", err)
		os.Exit(1)
	}
}

func run(command []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	servers, err := testrig.StartServers(testrig.RabbitOptions{}, testrig.DatabaseOptions{
		Relaxed: true,
		Flags:   []string{"--default-time-zone=+05:30"}, // shows up code that takes it for UTC
	})
	if err != nil {
		return err
	}
	defer servers.Close()

	env := testrig.SharedEnv(servers.Rabbit, servers.Database)
	if len(command) == 0 {
		for _, variable := range env {
			fmt.Printf("export '%s'\n", variable)
		}
		<-ctx.Done()
		return nil
	}
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 10 * time.Second
	return cmd.Run()
}
