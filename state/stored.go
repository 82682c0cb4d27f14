package state

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/detoks/detoks/lazy"
)

// This file keeps secrets out of stored events, and puts them back into a graph that is to run again.

var (
	// freeText finds the members of an event that hold a user's words. Ids and
	// statuses are left alone: a password such as "postgres" may also name a task.
	freeText = lazy.Regexp(`"(?:request|text|run|check|until|files|hint|tell|reason|detail)":"(?:[^"\\]|\\.)*"|"(?:notes|why|items)":[\[{](?:"(?:[^"\\]|\\.)*"[,:]?)*`)
	hidden   = lazy.Regexp(`\[stored without:(\w+)\]`)

	userBefore, hostAfter = lazy.Regexp(`://[^/:]*:$`), lazy.Regexp(`^@[\w.:-]*`)
)

// typedPrefix begins the name of a secret that was typed into a graph, and is no variable's value.
const typedPrefix = "DETOKS_SECRET_"

// Learn finds the secrets that were typed into a text, so that a stored graph can get them back.
func (s *Secrets) Learn(text string) {
	for _, part := range findShapes(text) {
		s.nameTyped(text, part)
	}
}

// nameTyped names a password by its user and host, since a weak one could be guessed from its hash.
func (s *Secrets) nameTyped(text string, part span) string {
	const nearby = 128
	value := text[part.start:part.end]
	place := userBefore.FindString(text[max(0, part.start-nearby):part.start]) + hostAfter.FindString(text[part.end:min(len(text), part.end+nearby)])
	if place == "" {
		place = value
	}
	name := fmt.Sprintf("%s%.3X", typedPrefix, sha256.Sum256([]byte(place)))
	for s != nil {
		if known, _ := s.typed.LoadOrStore(name, value); known == value {
			break
		}
		name += "_"
	}
	return name
}

// hideInJSON uses a mark of its own in a graph, which only reveal undoes.
func (s *Secrets) hideInJSON(data string, graph bool) string {
	mark := func(name string) string {
		if graph {
			return "[stored without:" + name + "]"
		}
		return "[secret:" + name + "]"
	}
	present := slices.DeleteFunc(slices.Clone(s.all()), func(known secret) bool { return !strings.Contains(data, known.inJSON) })
	if len(present) == 0 && len(findShapes(data)) == 0 {
		return data
	}
	return freeText.ReplaceAllStringFunc(data, func(member string) string {
		for _, known := range present {
			member = strings.ReplaceAll(member, known.inJSON, mark(known.name))
		}
		return replaceShapes(member, func(part span) string { return mark(s.nameTyped(member, part)) })
	})
}

func (*Secrets) asIs(data []byte) ([]byte, error) { return data, nil }

func (s *Secrets) reveal(data []byte) (revealed []byte, err error) {
	if !bytes.Contains(data, []byte("[stored without:")) {
		return data, nil
	}
	revealed = hidden.ReplaceAllFunc(data, func(mark []byte) []byte {
		name := string(hidden.FindSubmatch(mark)[1])
		if value, isKnown := s.valueInJSON(name); isKnown {
			return []byte(value)
		}
		err = fmt.Errorf("the run holds the value of %s, which is never stored; set %s again to resume", name, name)
		if strings.HasPrefix(name, typedPrefix) {
			err = fmt.Errorf("a password or token was typed into the run, and is never stored; set %s to it to resume", name)
		}
		return mark
	})
	return revealed, err
}

func (s *Secrets) valueInJSON(name string) (value string, isKnown bool) {
	if s == nil {
		return "", false
	} else if typed, isTyped := s.typed.Load(name); isTyped {
		return inJSON(typed.(string)), true
	}
	i := slices.IndexFunc(s.secrets, func(known secret) bool { return known.name == name })
	if i < 0 {
		return "", false
	}
	return s.secrets[i].inJSON, true
}

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}

var hiddenInText = lazy.Regexp(`\[secret(?::(\w+))?\]`)

// Restore puts the values of variables back into a text that Hide was given. isWhole is false if it lacks one, or a secret of no variable.
func (s *Secrets) Restore(text string) (restored string, isWhole bool) {
	if !strings.Contains(text, "[secret") {
		return text, true
	}
	all, isWhole := s.all(), true
	restored = hiddenInText.ReplaceAllStringFunc(text, func(mark string) string {
		name := hiddenInText.FindStringSubmatch(mark)[1]
		if i := slices.IndexFunc(all, func(known secret) bool { return known.name == name }); i >= 0 {
			return all[i].value
		}
		isWhole = false
		return mark
	})
	return restored, isWhole
}
