package receiver_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/jmsg-relay/jmsg/client/receiver"
)

func Example() {
	type order struct{ Number int }
	handler, err := receiver.New(receiver.Options{}, receiver.JSON(func(_ context.Context, _ receiver.Delivery, o order) error {
		if o.Number == 0 {
			return receiver.GiveUp(errors.New("the order has no number"))
		}
		fmt.Println("shipping order", o.Number)
		return nil
	}))
	if err != nil {
		log.Fatal(err)
	}

	for _, body := range []string{`{"number": 42}`, `{}`} {
		request, answer := httptest.NewRequest(http.MethodPost, "/orders", strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Jmsg-Id", "0195d3a0-0000-7000-8000-000000000000")
		handler.ServeHTTP(answer, request)
		fmt.Println(answer.Code)
	}
	// Output:
	// shipping order 42
	// 204
	// 422
}
