package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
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
		Transport: wholeReplies{},
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			if first := earlier[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
				return fmt.Errorf("%w: %s://%s", errRedirect, next.URL.Scheme, next.URL.Host)
			}
			if len(earlier) > 5 {
				return errRedirectLoop
			}
			return nil
		},
	}
}

var (
	errRedirect     = errors.New("a redirect to another host is not followed")
	errRedirectLoop = errors.New("too many redirects")
	errTooLarge     = fmt.Errorf("the reply is over the limit of %d MiB", largestReply>>20)
)

// wholeReplies reads each reply to its end, so that one which breaks off is a broken connection like any other.
type wholeReplies struct{}

func (wholeReplies) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, largestReply+1))
	_ = response.Body.Close()
	if err != nil {
		return nil, err
	}
	if len(body) > largestReply {
		return nil, errTooLarge
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	// After these net/http would turn a POST into a GET without its body, which only a 303 asks for.
	if response.StatusCode == http.StatusMovedPermanently || response.StatusCode == http.StatusFound {
		response.StatusCode = http.StatusTemporaryRedirect
	}
	return response, nil
}

const (
	// Retry n comes after n times a random wait between these two, so all of them take 36 to 108 seconds.
	mostRetries               = 8
	leastBackoff, mostBackoff = time.Second, 3 * time.Second
	// An address where nothing listens is more often wrong than busy.
	mostRedials = 2
	// A provider that asks for a longer wait has hit a usage limit, and the run pauses instead.
	longestWait = time.Minute
)

// modelMayRetry adds to the library's rule what Anthropic's and OpenAI's own clients do.
func modelMayRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	if response != nil {
		if wish := response.Header.Get("X-Should-Retry"); wish != "" {
			return wish == "true" && response.StatusCode >= http.StatusBadRequest, nil
		}
		if response.StatusCode == http.StatusRequestTimeout || response.StatusCode == http.StatusConflict {
			return true, nil
		}
	}
	return retryablehttp.DefaultRetryPolicy(ctx, response, err)
}

// hookMayRetry repeats only what a webhook asks to have repeated, since it may have acted on any other request.
func hookMayRetry(_ context.Context, response *http.Response, _ error) (bool, error) {
	_, asked := retryAfter(response)
	return asked && (response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusServiceUnavailable), nil
}

// retryingClient is a webClient that repeats requests, and tells the session of its waits and of when a limit ends.
func retryingClient(s *session, mayRetry retryablehttp.CheckRetry) *http.Client {
	return &http.Client{Transport: limitWatch{retries{s, mayRetry}, s}, CheckRedirect: webClient().CheckRedirect}
}

type retries struct {
	session  *session
	mayRetry retryablehttp.CheckRetry
}

func (r retries) RoundTrip(request *http.Request) (*http.Response, error) {
	client := &retryablehttp.Client{
		HTTPClient: webClient(), ErrorHandler: retryablehttp.PassthroughErrorHandler,
		RetryMax: mostRetries, RetryWaitMin: leastBackoff, RetryWaitMax: mostBackoff, Backoff: r.backoff,
	}
	failedDials := 0
	client.CheckRetry = func(ctx context.Context, response *http.Response, err error) (bool, error) {
		if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
			failedDials++
		}
		isRefused := errors.Is(err, errRedirect) || errors.Is(err, errRedirectLoop) || errors.Is(err, errTooLarge)
		if isRefused || failedDials > mostRedials || !canWait(ctx, response) {
			return false, nil
		}
		return r.mayRetry(ctx, response, err)
	}
	return (&retryablehttp.RoundTripper{Client: client}).RoundTrip(request)
}

func canWait(ctx context.Context, response *http.Response) bool {
	wait, _ := retryAfter(response)
	deadline, hasDeadline := ctx.Deadline()
	return wait <= longestWait && (!hasDeadline || wait < time.Until(deadline))
}

func (r retries) backoff(least, most time.Duration, attempt int, response *http.Response) time.Duration {
	wait, asked := retryAfter(response)
	if !asked {
		wait = retryablehttp.LinearJitterBackoff(least, most, attempt, nil)
	}
	cause := "a broken connection"
	if response != nil {
		cause = response.Status
	}
	r.session.say("> retrying in %v after %s", wait.Round(time.Millisecond), cause)
	return wait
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
