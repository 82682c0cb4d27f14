// Roles serves the workers and the reviewer of the notice example. Each is a few
// plain rules where you would call a model, or point at an n8n or Zapier webhook.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"strings"
)

// call is what detoks posts. docs/review.md has the contract.
type call struct {
	Request, Facts, Draft, Feedback string
	Inputs                          map[string]string
	PreviousDraft                   string `json:"previous_draft"`
}

type issue struct {
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

const missing = "MISSING_FACT"

// write is careless at first, so that the review has something to find.
func write(c call) any {
	if c.Feedback != "" {
		return draft(c.PreviousDraft + "\n" + strings.ReplaceAll(c.Feedback, missing+": ", ""))
	}
	facts := strings.Split(c.Facts, "\n")
	return draft(strings.Join(facts[:max(1, len(facts)-1)], "\n"))
}

func review(c call) any {
	codes, issues := []string{}, []issue{}
	for fact := range strings.SplitSeq(c.Facts, "\n") {
		if !strings.Contains(c.Draft, fact) {
			codes, issues = append(codes, missing), append(issues, issue{missing, fact})
		}
	}
	return map[string]any{"passed": len(issues) == 0, "codes": codes, "issues": issues}
}

func title(c call) any {
	first, _, _ := strings.Cut(c.Inputs["notice"], "\n")
	return draft(strings.TrimSuffix(first, "."))
}

func chat(c call) any { return draft("Heads up! " + strings.ReplaceAll(c.Inputs["notice"], "\n", " ")) }

func join(c call) any { return draft(fmt.Sprintf("# %s\n\n%s", c.Inputs["title"], c.Inputs["chat"])) }

func draft(text string) any { return map[string]string{"draft": text} }

func main() {
	address := flag.String("listen", "127.0.0.1:8737", "where to serve")
	flag.Parse()
	for name, role := range map[string]func(call) any{"write": write, "review": review, "title": title, "chat": chat, "join": join} {
		http.HandleFunc("POST /"+name, func(w http.ResponseWriter, r *http.Request) {
			var c call
			if err := json.NewDecoder(r.Body).Decode(&c); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			_ = json.NewEncoder(w).Encode(role(c))
		})
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}
