package runner

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// largestReply bounds what is read from a server.
const largestReply = 4 << 20

// webClient reads no more than largestReply, and takes no key or task text to another host.
func webClient() *http.Client {
	return &http.Client{
		Transport: boundedTransport{},
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			if first := earlier[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
				return fmt.Errorf("%w: %s://%s", errRedirect, next.URL.Scheme, next.URL.Host)
			}
			if len(earlier) > 5 {
				return errors.New("too many redirects")
			}
			return nil
		},
	}
}

var errRedirect = errors.New("a redirect to another host is not followed")

type boundedTransport struct{}

func (boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, largestReply)
	}
	return response, err
}

const (
	mostRetries = 4
	// A provider that asks for a longer wait has hit a usage limit, and the run pauses instead.
	longestWait = time.Minute
)

// retryingClient repeats a request after 429, 5xx or a broken connection.
func retryingClient(notify func(what string)) *http.Client {
	client := retryablehttp.NewClient()
	client.HTTPClient, client.Logger, client.ErrorHandler = webClient(), nil, retryablehttp.PassthroughErrorHandler
	client.RetryMax, client.RetryWaitMin, client.RetryWaitMax = mostRetries, 500*time.Millisecond, longestWait
	client.CheckRetry = func(ctx context.Context, response *http.Response, err error) (bool, error) {
		if wait, _ := retryAfter(response); wait > longestWait || errors.Is(err, errRedirect) {
			return false, nil
		}
		return retryablehttp.DefaultRetryPolicy(ctx, response, err)
	}
	client.Backoff = func(least, most time.Duration, attempt int, response *http.Response) time.Duration {
		wait, asked := retryAfter(response)
		if !asked {
			wait = retryablehttp.DefaultBackoff(least, most, attempt, nil)
		}
		cause := "a broken connection"
		if response != nil {
			cause = response.Status
		}
		notify(fmt.Sprintf("retrying in %v after %s", wait.Round(time.Millisecond), cause))
		return wait
	}
	standard := client.StandardClient()
	standard.CheckRedirect = client.HTTPClient.CheckRedirect
	return standard
}

// retryAfter reads the header with any status; the library does so only with 429 and 503.
func retryAfter(response *http.Response) (wait time.Duration, asked bool) {
	if response == nil {
		return 0, false
	}
	header := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, 1e6) * float64(time.Second)), true
	}
	at, err := http.ParseTime(header)
	return max(0, time.Until(at)), err == nil
}
