package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Secrets keeps the values of keys out of everything that is stored or shown.
// Each is replaced by the name of its variable. A nil *Secrets hides nothing.
type Secrets struct {
	// secrets has the longest value first, so that none is hidden only in part.
	secrets []secret
}

type secret struct{ name, value, inJSON string }

func (s secret) placeholder() string { return "[secret:" + s.name + "]" }

var secretName = regexp.MustCompile(`(?i)(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|AUTH)$|(SECRET|API)_(ACCESS_)?KEY|PGPASSWORD`)

// SecretsIn picks the keys out of an environment, by the names of their variables.
func SecretsIn(environ []string) *Secrets {
	s := &Secrets{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if isPath := strings.HasPrefix(value, "/") && strings.Contains(value, "."); !isPath && secretName.MatchString(name) {
			s.Add(name, value)
		}
	}
	return s
}

// Add hides one more variable. It must not be called while anything is being hidden.
func (s *Secrets) Add(name, value string) {
	const shortest = 8 // hiding "true" or "1" everywhere would ruin logs and protect nothing
	if len(value) >= shortest {
		quoted, _ := json.Marshal(value)
		s.secrets = append(s.secrets, secret{name, value, string(quoted[1 : len(quoted)-1])})
		slices.SortFunc(s.secrets, func(a, b secret) int { return cmp.Or(len(b.value)-len(a.value), cmp.Compare(a.name, b.name)) })
	}
}

func (s *Secrets) all() []secret {
	if s == nil {
		return nil
	}
	return s.secrets
}

// shortestKey is a length at which no text holds a secret's characters by chance.
const shortestKey = 20

// Hide returns text without the secrets, or the beginnings of those that were cut short.
func (s *Secrets) Hide(text string) string { return s.hideBeginnings(s.hideWhole(text)) }

func (s *Secrets) hideBeginnings(text string) string {
	for _, secret := range s.all() {
		if len(secret.value) <= shortestKey || !strings.Contains(text, secret.value[:shortestKey]) {
			continue
		}
		parts := strings.Split(text, secret.value[:shortestKey])
		for i := 1; i < len(parts); i++ {
			after := parts[i]
			for rest := secret.value[shortestKey:]; rest != "" && strings.HasPrefix(after, rest[:1]); rest = rest[1:] {
				after = after[1:]
			}
			// If the word goes on, it is another that begins alike, as all JWTs do.
			parts[i] = secret.value[:shortestKey] + parts[i]
			if !keyCharacter.MatchString(after) {
				parts[i] = secret.placeholder() + after
			}
		}
		text = strings.Join(parts, "")
	}
	return text
}

var (
	keyCharacter = regexp.MustCompile(`^[\w-]`)
	colour       = regexp.MustCompile(`\x1b\[[\d;]*[mK]`)
)

func (s *Secrets) hideWhole(text string) string {
	// grep may have coloured part of a key.
	if s.all() != nil && strings.Contains(text, "\x1b") {
		plain := colour.ReplaceAllString(text, "")
		if slices.ContainsFunc(s.all(), func(k secret) bool { return strings.Count(plain, k.value) > strings.Count(text, k.value) }) {
			text = plain
		}
	}
	for _, secret := range s.all() {
		text = strings.ReplaceAll(text, secret.value, secret.placeholder())
	}
	return text
}

// KeyIn returns the name of a secret that text holds, or "". A short one, such as the password "postgres", may be there by chance.
func (s *Secrets) KeyIn(text string) string {
	for _, secret := range s.all() {
		if len(secret.value) >= shortestKey && strings.Contains(text, secret.value) {
			return secret.name
		}
	}
	return ""
}

var (
	// freeText finds the members of an event that hold a user's words. Ids and
	// statuses are left alone: a password such as "postgres" may also name a task.
	freeText = regexp.MustCompile(`"(?:request|text|run|check|hint|reason|detail)":"(?:[^"\\]|\\.)*"|"(?:notes|why)":[\[{](?:"(?:[^"\\]|\\.)*"[,:]?)*`)
	hidden   = regexp.MustCompile(`\[stored without:(\w+)\]`)
)

// hideInJSON uses a mark of its own in a graph, which only reveal undoes.
func (s *Secrets) hideInJSON(data string, graph bool) string {
	for _, secret := range s.all() {
		if !strings.Contains(data, secret.inJSON) {
			continue
		}
		mark := secret.placeholder()
		if graph {
			mark = "[stored without:" + secret.name + "]"
		}
		data = freeText.ReplaceAllStringFunc(data, func(member string) string {
			return strings.ReplaceAll(member, secret.inJSON, mark)
		})
	}
	return data
}

func (*Secrets) asIs(data []byte) ([]byte, error) { return data, nil }

func (s *Secrets) reveal(data []byte) (revealed []byte, err error) {
	if !bytes.Contains(data, []byte("[stored without:")) {
		return data, nil
	}
	revealed = hidden.ReplaceAllFunc(data, func(mark []byte) []byte {
		name := string(hidden.FindSubmatch(mark)[1])
		i := slices.IndexFunc(s.all(), func(known secret) bool { return known.name == name })
		if i < 0 {
			err = fmt.Errorf("the run holds the value of %s, which is never stored; set %s again to resume", name, name)
			return mark
		}
		return []byte(s.secrets[i].inJSON)
	})
	return revealed, err
}

// unfinished returns how many bytes at the end of text could begin a secret.
func (s *Secrets) unfinished(text string) int {
	longest := 0
	for _, secret := range s.all() {
		for n := min(len(secret.value)-1, len(text)); n > longest; n-- {
			if strings.HasSuffix(text, secret.value[:n]) {
				longest = n
			}
		}
	}
	return longest
}
