package splitter

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// BlockKind is the part that a block plays in the request's layout.
type BlockKind uint8

// The kinds of Block.
const (
	Line     BlockKind = iota // prose
	Item                      // a list item, on its own line or numbered within one
	Heading                   // a Markdown heading, or a line in bold or brackets
	Material                  // what was pasted: code, a log, a quotation or a table
)

func (k BlockKind) String() string { return [...]string{"line", "item", "heading", "material"}[k] }

// Block is a line of the request, with the lines that only wrap it.
type Block struct {
	Span
	Kind BlockKind
	// Words is empty for Material.
	Words Words
	// Parent is the heading, lead-in or list item that the block stands under.
	Parent *Block
	// Number is an Item's own number, or 0 for a bullet. IsStep is set for "Step 1:", which states an order as "1." does not.
	Number int
	IsStep bool
	// MayBePasted is set where material cannot be ruled out.
	MayBePasted bool

	// mark is where the block's list marker or heading mark starts.
	mark, indent int
	afterBlank   bool
	isFenced     bool
	// isDone is set under a ticked box, and isMuted also under a lead-in such as "Steps to reproduce". Neither asks for anything.
	isDone, isMuted bool
}

// blocksOf joins the lines that wrap, and finds what each block stands under.
func blocksOf(request string, lines []*line) []*Block {
	var joined []*Block
	for i, l := range lines {
		block := &Block{
			Span: Span{l.Start + l.size, l.End}, Kind: l.kind, Number: l.number, IsStep: l.isStep, MayBePasted: l.mayBePasted,
			mark: l.Start, indent: l.indent, afterBlank: l.afterBlank, isDone: l.isDone, isFenced: l.isFenced,
		}
		if l.isPasted {
			block.Kind, block.Start = Material, l.Start
		}
		if i > 0 && joined[len(joined)-1].goesOn(lines[i-1], l) {
			joined[len(joined)-1].End = l.End
		} else {
			joined = append(joined, block)
		}
	}
	var blocks []*Block
	var previous *Block
	for _, whole := range joined {
		if whole.Kind != Material {
			whole.Words = scan(request, whole.Span)
		}
		for _, block := range enumerated(whole) {
			block.standUnder(previous)
			blocks, previous = append(blocks, block), block
		}
	}
	return blocks
}

// goesOn reports whether a line only carries on the block, whose last line is above.
func (b *Block) goesOn(above, l *line) bool {
	switch {
	case above.isPasted || l.isPasted:
		return above.isPasted == l.isPasted
	case l.afterBlank || l.kind != Line || b.Kind == Heading:
		return false
	case b.Kind == Item && l.indent > b.indent:
		return true
	}
	const wrappedWidth = 60
	last, _ := utf8.DecodeLastRuneInString(above.text)
	first, _ := utf8.DecodeRuneInString(l.text)
	isCutShort := last == ',' || above.words.Last(1).Has("unfinished") || l.words.At(0).Is("trailing") && unicode.IsLower(first)
	isWrapped := len(above.text) >= wrappedWidth && unicode.IsLower(first) && !l.words.At(0).Is("chore")
	return !strings.ContainsRune(".!?:;", last) && (isCutShort || isWrapped)
}

func (b *Block) standUnder(previous *Block) {
	b.Parent = previous
	for b.Parent != nil && !b.Parent.holds(b, previous) {
		b.Parent = b.Parent.Parent
	}
	if parent := b.Parent; parent != nil {
		// A heading's second paragraph is often the request itself.
		inherits := b.Kind == Item || parent == previous || !b.afterBlank
		b.isDone = b.isDone || parent.isDone
		b.isMuted = inherits && (parent.isMuted && parent.Kind == Item || parent.mutes())
	}
	b.isMuted = b.isMuted || b.isDone
}

func (b *Block) holds(later, previous *Block) bool {
	switch {
	case later.Kind == Heading || b.Kind == Material:
		return false
	case b.Kind == Heading:
		return true
	case b.Kind == Item:
		return later.indent > b.indent
	case later.Kind == Item:
		return true
	}
	isNext := b == previous || !later.afterBlank && previous.Kind != Item
	return b.Introduces() && isNext && !later.Introduces()
}

// Introduces reports whether the block is a heading or ends in a colon.
func (b *Block) Introduces() bool { return b.Kind == Heading || b.Words.At(len(b.Words)-1).Text == ":" }

// mutes is true of "Steps to reproduce" and "Do not:".
func (b *Block) mutes() bool {
	const longest = 8
	if len(b.Words) > longest {
		return false
	}
	forbids := b.Introduces() && b.Words.Has("dont") && b.Words.Only("dont", "please", "verb.do", "agenda", "determiner")
	return forbids || b.Words.Has("background")
}

// enumerated splits a line that numbers its own items: "1) find it, 2) fix it".
func enumerated(block *Block) []*Block {
	var starts, ends []int
	words := block.Words
	for i := 0; i < len(words) && block.Kind != Heading; i++ {
		if length := inlineMarker(words, i, block.Number+len(starts)+1); length > 0 {
			starts, ends = append(starts, i+length), append(ends, i)
			i += length
		}
	}
	isEmpty := block.Kind != Material && len(words) == 0
	if isEmpty {
		return nil
	}
	// A lone number is no list, and "2." after an item's "1." may just end a sentence.
	isLone := len(starts) == 1 && (block.Number == 0 || words[starts[0]-1].Text == "." && words.At(ends[0]-1).Kind != Punctuation)
	if len(starts) == 0 || isLone {
		return []*Block{block}
	}
	var blocks []*Block
	block.Words = words[:ends[0]]
	if len(block.Words) > 0 {
		block.Span = block.Words.span()
		blocks = append(blocks, block)
	}
	ends = append(ends, len(words))
	for n, start := range starts {
		item := *block
		item.Kind, item.Number, item.afterBlank, item.mark = Item, block.Number+n+1, false, words[ends[n]].Start
		item.Words = words[start:ends[n+1]]
		if len(item.Words) > 1 && item.Words.Last(1).Has("and") {
			item.Words = item.Words[:len(item.Words)-1]
		}
		item.Span = item.Words.span()
		blocks = append(blocks, &item)
	}
	return blocks
}

// inlineMarker returns how many words at i spell the wanted number as 2) 2. (2) (b) or ②.
func inlineMarker(words Words, i, want int) int {
	length := 0
	switch w, next := &words[i], words.At(i+1); {
	case w.attached || words.At(i-1).Is("item"):
	case w.Text == "(" && words.At(i+2).Text == ")" && ordinal(next.Text) == want:
		length = 3
	case w.bracketed || len(w.Text) > 3 || ordinal(w.Text) != want:
	case next.Text == ")", next.Text == "." && w.Kind == Number:
		length = 2
	case len(w.Text) == len("①") && w.Text >= "①":
		length = 1
	}
	if i+length >= len(words) {
		return 0
	}
	return length
}
