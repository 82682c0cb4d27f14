package splitter

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

func sentences(words Words) []Words {
	var all []Words
	start := 0
	for i := range words {
		if i == len(words)-1 || endsSentence(words, i) {
			all, start = append(all, words[start:i+1]), i+1
		}
	}
	return all
}

func endsSentence(words Words, i int) bool {
	w, next := &words[i], words.at(i+1)
	if w.Kind == Quote && !w.bracketed && !next.attached {
		// He said "done." Next…
		first, _ := utf8.DecodeRuneInString(next.Raw)
		return strings.HasSuffix(w.Text, ".") && unicode.IsUpper(first) && next.Kind == Plain
	}
	if w.Kind != Punctuation || w.bracketed || strings.Trim(w.Text, ".!?;。") != "" || i == 0 {
		return false
	}
	if next.attached {
		return isHangul(next.Text) && isHangul(words[i-1].Text)
	}
	// A stop after a space is an argument, as in "docker build . first".
	return w.Text != "." || w.attached && !words[i-1].Is("abbreviation")
}

// enumerated splits a line that numbers its own items: "1) find it, 2) fix it".
func enumerated(block *Block) []*Block {
	type marker struct{ at, length int }
	var markers []marker
	next := 1
	if block.Kind == Item && block.Number > 0 {
		next = block.Number + 1
	}
	first, words := next, block.words
	for i := 0; i < len(words) && block.Kind != Heading; i++ {
		if length := inlineMarker(words, i, next); length > 0 {
			markers, next = append(markers, marker{i, length}), next+1
			i += length
		}
	}
	// A lone number is no list, and "2." after an item's "1." may just end a sentence.
	if len(markers) == 0 || len(markers) == 1 && (first == 1 || words[markers[0].at+1].Text == "." && !words.at(markers[0].at-1).Is("and") && words.at(markers[0].at-1).Kind != Punctuation && !isKorean(words)) {
		return []*Block{block}
	}
	var blocks []*Block
	if lead := words[:markers[0].at]; len(lead) > 0 {
		opening := *block
		opening.words, opening.Span = lead, lead.span()
		blocks = append(blocks, &opening)
	}
	for n, m := range markers {
		end := len(words)
		if n+1 < len(markers) {
			end = markers[n+1].at
		}
		item := words[m.at+m.length : end]
		for len(item) > 1 && item[len(item)-1].Is("and") {
			item = item[:len(item)-1]
		}
		blocks = append(blocks, &Block{Span: item.span(), Mark: words[m.at].Start, Kind: Item, Indent: block.Indent, Number: first + n, Ticked: block.Ticked, words: item})
	}
	return blocks
}

// inlineMarker returns how many words at i spell the wanted number as 2) 2. (2) (b) or ②.
func inlineMarker(words Words, i, want int) int {
	length := 0
	switch w := &words[i]; {
	case w.attached || words.at(i-1).Is("item"):
	case w.Text == "(" && words.at(i+2).Text == ")" && ordinal(words[i+1].Text) == want:
		length = 3
	case w.Kind == Punctuation && ordinal(w.Text) == want:
		length = 1
	case !w.bracketed && ordinal(w.Text) == want && (words.at(i+1).Text == ")" || w.Kind == Number && words.at(i+1).Text == "."):
		length = 2
	}
	if i+length >= len(words) {
		return 0
	}
	return length
}
