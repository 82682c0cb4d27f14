package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/detoks/detoks/lazy"
)

// Secrets keeps the values of keys out of everything that is stored or shown. Each is replaced by
// the name of its variable, or by [secret] if it is known only by its shape. A nil *Secrets hides only the latter.
type Secrets struct {
	// secrets has the longest value first, so that none is hidden only in part.
	secrets []secret
	// typed holds, by name, those that were typed into a graph.
	typed sync.Map
}

type secret struct{ name, value, inJSON string }

func (s secret) placeholder() string { return "[secret:" + s.name + "]" }

var (
	secretName = lazy.Regexp(`(?i)(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|CREDENTIALS?|AUTH)$|_(PAT|PWD?)$|(SECRET|API)_(ACCESS_)?KEY|PGPASSWORD`)
	// With more words after it, as in STRIPE_KEY_LIVE, a name may only be about a secret, as in TOKEN_URL.
	qualifiedName = lazy.Regexp(`(?i)(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASS(WORD|WD)?|PAT)_`)
	aboutSecret   = lazy.Regexp(`(?i)_(FILE|PATH|DIR|UR[LI]|ENDPOINT|HOST|NAME|ID|TYPE|HEADER|PREFIX|REGION|ARN|CMD|COMMAND|HELPER|TTL|MS)$|^GIT_CONFIG_KEY_`)
	looksRandom   = lazy.Regexp(`^\S*([A-Za-z]\S*\d|\d\S*[A-Za-z])\S*$|^\S{24,}$`)
)

// SecretsIn picks the keys out of an environment, by the names of their variables and the shapes of their values.
func SecretsIn(environ []string) *Secrets {
	s := &Secrets{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, typedPrefix) {
			s.typed.Store(name, value)
		}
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

// Add hides one more variable, and each line of it. It must not be called while anything is being hidden.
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
	isKnown := slices.ContainsFunc(s.all(), func(known secret) bool { return known.value == value && strings.HasPrefix(name, known.name) })
	if len(value) < shortest || isKnown {
		return
	}
	s.secrets = append(s.secrets, secret{name, value, inJSON(value)})
	slices.SortFunc(s.secrets, func(a, b secret) int { return cmp.Or(len(b.value)-len(a.value), cmp.Compare(a.name, b.name)) })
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
func (s *Secrets) Hide(text string) string { return s.hideRest(s.hideWhole(text)) }

// HideVariables is Hide without HideShapes, for text that someone will hand back or copy from.
func (s *Secrets) HideVariables(text string) string { return s.hideBeginnings(s.hideWhole(text)) }

func (s *Secrets) hideRest(text string) string { return HideShapes(s.hideBeginnings(text)) }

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
	keyCharacter = lazy.Regexp(`^[\w-]`)
	colour       = lazy.Regexp(`\x1b\[[\d;]*[mK]`)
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
