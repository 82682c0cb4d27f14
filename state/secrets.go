package state

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Secrets keeps the values of keys out of everything that is stored or shown. Each is replaced by
// the name of its variable, or by [secret] if it is known only by its shape. A nil *Secrets hides only the latter.
type Secrets struct {
	adding sync.Mutex
	// secrets has the longest value first, so that none is hidden only in part.
	secrets atomic.Pointer[[]secret]
}

type secret struct{ name, value, inJSON string }

func (s secret) placeholder() string { return "[secret:" + s.name + "]" }

var (
	secretName = regexp.MustCompile(`(?i)(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|CREDENTIALS?|AUTH)$|_(PAT|PWD?)$|(SECRET|API)_(ACCESS_)?KEY|PGPASSWORD`)
	// With more words after it, as in STRIPE_KEY_LIVE, a name may only be about a secret, as in TOKEN_URL.
	qualifiedName = regexp.MustCompile(`(?i)(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASS(WORD|WD)?|PAT)_`)
	aboutSecret   = regexp.MustCompile(`(?i)_(FILE|PATH|DIR|UR[LI]|ENDPOINT|HOST|NAME|ID|TYPE|HEADER|PREFIX|REGION|ARN|CMD|COMMAND|HELPER|TTL|MS)$|^GIT_CONFIG_KEY_`)
	looksRandom   = regexp.MustCompile(`^\S*([A-Za-z]\S*\d|\d\S*[A-Za-z])\S*$|^\S{24,}$`)
)

// SecretsIn picks the keys out of an environment, by the names of their variables and the shapes of their values.
func SecretsIn(environ []string) *Secrets {
	s := &Secrets{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		isPath := strings.HasPrefix(value, "/") && strings.Contains(value, ".")
		isQualified := qualifiedName.MatchString(name) && !aboutSecret.MatchString(name) && looksRandom.MatchString(value)
		if !isPath && (secretName.MatchString(name) || isQualified) {
			s.Add(name, value)
			continue
		}
		for n, part := range findShapes(value) {
			if part == (span{0, len(value)}) {
				s.Add(name, value)
			} else if looksRandom.MatchString(value[part.start:part.end]) {
				s.Add(fmt.Sprint(name, "_", n+1), value[part.start:part.end])
			}
		}
	}
	return s
}

// Add hides one more variable, and each line of it.
func (s *Secrets) Add(name, value string) {
	s.add(name, value)
	if !strings.Contains(strings.TrimSpace(value), "\n") {
		s.add(name+"_1", strings.TrimSpace(value))
		return
	}
	for n, line := range strings.Split(value, "\n") {
		if !strings.HasPrefix(line, "-----") {
			s.add(fmt.Sprint(name, "_", n+1), strings.TrimSpace(line))
		}
	}
}

func (s *Secrets) add(name, value string) {
	const shortest = 8 // hiding "true" or "1" everywhere would ruin logs and protect nothing
	s.adding.Lock()
	defer s.adding.Unlock()
	isKnown := slices.ContainsFunc(s.all(), func(known secret) bool { return known.value == value && strings.HasPrefix(name, known.name) })
	if len(value) < shortest || isKnown {
		return
	}
	quoted, _ := json.Marshal(value)
	all := append(slices.Clone(s.all()), secret{name, value, string(quoted[1 : len(quoted)-1])})
	slices.SortFunc(all, func(a, b secret) int { return cmp.Or(len(b.value)-len(a.value), cmp.Compare(a.name, b.name)) })
	s.secrets.Store(&all)
}

// Learn gives a name to each secret that was typed into a text, so that a stored graph can
// do without it and get it back. The name holds too little of its hash to give it away.
func (s *Secrets) Learn(text string) {
	const most = 1000
	for _, part := range findShapes(text) {
		value := text[part.start:part.end]
		isKnown := slices.ContainsFunc(s.all(), func(known secret) bool { return strings.Contains(known.value, value) })
		if s != nil && !isKnown && len(s.all()) < most && looksRandom.MatchString(value) {
			s.add(fmt.Sprintf("TYPED_%.3X_SECRET", sha256.Sum256([]byte(value))), value)
		}
	}
}

func (s *Secrets) all() []secret {
	if s == nil || s.secrets.Load() == nil {
		return nil
	}
	return *s.secrets.Load()
}

// shortestKey is a length at which no text holds a secret's characters by chance.
const shortestKey = 20

// Hide returns text without the secrets, or the beginnings of those that were cut short.
func (s *Secrets) Hide(text string) string { return s.hideRest(s.hideWhole(text)) }

// HideVariables is Hide for a graph that its author will hand back, and that has to keep what they typed.
func (s *Secrets) HideVariables(text string) string { return s.hideBeginnings(s.hideWhole(text)) }

func (s *Secrets) hideRest(text string) string { return hideShapes(s.hideBeginnings(text)) }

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
	freeText = regexp.MustCompile(`"(?:request|text|run|check|until|hint|reason|detail)":"(?:[^"\\]|\\.)*"|"(?:notes|why)":[\[{](?:"(?:[^"\\]|\\.)*"[,:]?)*`)
	hidden   = regexp.MustCompile(`\[stored without:(\w+)\]`)
)

// hideInJSON uses a mark of its own in a graph, which only reveal undoes.
func (s *Secrets) hideInJSON(data string, graph bool) string {
	s.Learn(data)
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
		all := s.all()
		i := slices.IndexFunc(all, func(known secret) bool { return known.name == name })
		if i < 0 {
			err = fmt.Errorf("the run holds the value of %s, which is never stored; set %s again to resume", name, name)
			if strings.HasPrefix(name, "TYPED_") {
				err = fmt.Errorf("a password or token was typed into the run, and is never stored; set %s to it to resume", name)
			}
			return mark
		}
		return []byte(all[i].inJSON)
	})
	return revealed, err
}

// unfinished returns how many bytes at the end of text could begin a secret.
func (s *Secrets) unfinished(text string) int {
	longest := unfinishedShape(text)
	for _, secret := range s.all() {
		for n := min(len(secret.value)-1, len(text)); n > longest; n-- {
			if strings.HasSuffix(text, secret.value[:n]) {
				longest = n
			}
		}
	}
	return longest
}
