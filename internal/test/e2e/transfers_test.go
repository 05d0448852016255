package e2e

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/client/outbox"
	"github.com/jmsg-relay/jmsg/client/receiver"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

const transfers, accounts, transfersPerCommit = 100_000, 1000, 20

type transfer struct{ Account, Amount int }

// nthTransfer gives the transfers of one commit the same account.
func nthTransfer(n int) transfer {
	return transfer{Account: n / transfersPerCommit % accounts, Amount: 1 + n*7919%1009}
}

func TestTransfersBalanceWhileEachPartyIsKilled(t *testing.T) {
	if !testrig.Full() {
		t.Skip("it runs only with JMSG_TEST_FULL=1")
	}
	const kills = 9
	payer, payee, n := newBank(t), newBank(t), newServers(t).start(t, "first")
	address := testrig.FreeAddr()
	n.putMessage(order, fields{"maxRetryCount": 100, "delayTime": 1})
	n.call(http.MethodPost, "/v1/config/consumers", fields{"messageName": order, "url": "http://" + address + "/"}, nil)
	sender, recipient := startParty(t, "payer", payer.dsn, n.URL), startParty(t, "payee", payee.dsn, address)
	paid := func() int { return payer.number("SELECT SUM(transfers) FROM accounts") }
	received := func() int { return payee.number("SELECT SUM(transfers) FROM accounts") }

	start := time.Now()
	for kill := range kills {
		// The payer stays a little ahead, so that it has work whenever it is killed.
		goal := (kill + 1) * transfers / (kills + 1)
		runSQL(t, "mysql", payer.dsn, fmt.Sprintf("UPDATE pace SET upto = %d", goal))
		progress := received
		if kill%3 == 0 {
			progress = paid
		}
		awaitGrowth(t, "transfers", goal-transfers/(kills+1)/2, progress)
		victim := []*testrig.Process{sender, &n.Process, recipient}[kill%3]
		victim.Kill()
		t.Logf("kill %d, with %d paid and %d received", kill+1, paid(), received())
		require.NoError(t, victim.Start())
	}
	runSQL(t, "mysql", payer.dsn, fmt.Sprintf("UPDATE pace SET upto = %d", transfers))
	awaitGrowth(t, "transfers", transfers, received)
	payer.awaitEmptyOutbox()
	testrig.WaitFor(t, "the last repeats", func() bool { return len(list[delivery](n, "/v1/deliveries?state=waiting")) == 0 })
	time.Sleep(quietTime)

	want := map[int]int{}
	for i := range transfers {
		want[nthTransfer(i).Account] += nthTransfer(i).Amount
	}
	require.Equal(t, want, payer.balances(-1))
	require.Equal(t, want, payee.balances(1))
	require.Equal(t, transfers, payee.number("SELECT COUNT(*) FROM jmsg_inbox"))
	t.Logf("it took %v, and the inbox met %d repeats", time.Since(start), strings.Count(recipient.Log(), "a repeat"))
}

func newBank(t *testing.T) application {
	bank, rows := newApplication(t), make([]string, accounts)
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d, 0, 0)", i)
	}
	runSQL(t, "mysql", bank.dsn, "CREATE TABLE accounts (id INT PRIMARY KEY, balance BIGINT, transfers INT)", "CREATE TABLE pace (upto INT)",
		"INSERT INTO accounts VALUES "+strings.Join(rows, ","), "INSERT INTO pace VALUES (0)")
	return bank
}

func (a application) balances(sign int) map[int]int {
	rows, err := a.Query("SELECT id, balance FROM accounts")
	require.NoError(a.t, err)
	defer rows.Close()
	balances := map[int]int{}
	for rows.Next() {
		var id, balance int
		require.NoError(a.t, rows.Scan(&id, &balance))
		balances[id] = sign * balance
	}
	require.NoError(a.t, rows.Err())
	return balances
}

// startParty runs this test binary again, as a program that can be killed.
func startParty(t *testing.T, party, dsn, address string) *testrig.Process {
	self, err := os.Executable()
	require.NoError(t, err)
	p := newProcess(t, []string{"PARTY=" + party, "PARTY_DSN=" + dsn, "PARTY_ADDRESS=" + address}, self, "-test.run=^TestPartyToTransfers$")
	require.NoError(t, p.Launch())
	return p
}

func TestPartyToTransfers(t *testing.T) {
	play := map[string]func(*testing.T, *sql.DB, string){"payer": pay, "payee": receive}[os.Getenv("PARTY")]
	if play == nil {
		t.Skip("the test of transfers runs this")
	}
	db, err := sql.Open("mysql", os.Getenv("PARTY_DSN")+"?interpolateParams=true")
	require.NoError(t, err)
	db.SetMaxOpenConns(16)
	db.SetMaxIdleConns(16)
	play(t, db, os.Getenv("PARTY_ADDRESS"))
}

func pay(t *testing.T, db *sql.DB, nodeURL string) {
	ctx, bank := t.Context(), application{DB: db, t: t}
	c, err := client.New(client.Config{URLs: []string{nodeURL}})
	require.NoError(t, err)
	box, err := outbox.New(outbox.Options{})
	require.NoError(t, err)
	require.NoError(t, box.Migrate(ctx, db))
	go box.Forward(ctx, db, c)
	// The lock waits for a commit that an earlier life has left under way.
	for next := bank.number("SELECT SUM(transfers) FROM accounts FOR UPDATE"); ; time.Sleep(100 * time.Millisecond) {
		for upto := bank.number("SELECT upto FROM pace"); next < upto; next += transfersPerCommit {
			tx, err := db.BeginTx(ctx, nil)
			require.NoError(t, err)
			sum := 0
			for i := next; i < next+transfersPerCommit; i++ {
				body, _ := json.Marshal(nthTransfer(i))
				_, err = box.Write(ctx, tx, client.Message{Name: order, Body: body})
				require.NoError(t, err)
				sum += nthTransfer(i).Amount
			}
			_, err = tx.Exec("UPDATE accounts SET balance = balance - ?, transfers = transfers + ? WHERE id = ?", sum, transfersPerCommit, nthTransfer(next).Account)
			require.NoError(t, err)
			require.NoError(t, tx.Commit())
		}
	}
}

func receive(t *testing.T, db *sql.DB, address string) {
	inbox, err := receiver.NewInbox(db, receiver.InboxOptions{})
	require.NoError(t, err)
	require.NoError(t, inbox.CreateTable(t.Context()))
	handler, err := receiver.New(receiver.Options{}, func(ctx context.Context, d receiver.Delivery) error {
		ran := false
		err := inbox.Once(func(ctx context.Context, tx *sql.Tx, d receiver.Delivery) error {
			var in transfer
			unreadable := json.Unmarshal(d.Body, &in)
			_, err := tx.ExecContext(ctx, "UPDATE accounts SET balance = balance + ?, transfers = transfers + 1 WHERE id = ?", in.Amount, in.Account)
			ran = true
			return errors.Join(unreadable, err)
		})(ctx, d)
		if err == nil && !ran {
			fmt.Println("a repeat")
		}
		return err
	})
	require.NoError(t, err)
	require.NoError(t, http.ListenAndServe(address, handler))
}
