package view

import (
	"fmt"
	"strings"

	"github.com/detoks/detoks/internal/result"
)

// Checkup shows what doctor found, with the fix under whatever is missing.
func Checkup(sections []result.Section) string {
	var text strings.Builder
	for _, section := range sections {
		text.WriteString(section.Title + "\n")
		columns := 0
		for _, f := range section.Findings {
			columns = max(columns, displayWidth(f.Name))
		}
		for _, f := range section.Findings {
			sign, from := "ok", ""
			if f.Fatal {
				sign = "!!"
			} else if f.Fix != "" {
				sign = "--"
			}
			if f.From != "" {
				from = "  (" + f.From + ")"
			}
			fmt.Fprintf(&text, "  %s  %s  %s%s\n", sign, pad(f.Name, columns), f.Value, from)
			if f.Fix != "" {
				text.WriteString(indent(f.Fix, strings.Repeat(" ", columns+8)) + "\n")
			}
		}
		text.WriteString("\n")
	}
	return Visible(strings.TrimSuffix(text.String(), "\n"))
}
