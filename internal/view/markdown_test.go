package view

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/detoks/detoks/state"
)

func FuzzMarkdown(f *testing.F) {
	for _, text := range []string{
		"Fix #12 for @ann, see www.example.com (now).", "`a`, ``b`` ` c \\`", "<b>*x*</b> [a](b) &amp; :tada: ~~y~~", "```\n# a\n````\r~~~", "/project/a\x1b[1m |b| ...", "",
	} {
		f.Add(text)
	}
	m := newMarkdown(state.SecretsIn(nil), "/project", []string{"/home/ann"})
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM))
	code := regexp.MustCompile(`<code>[^<]*</code>`)
	f.Fuzz(func(t *testing.T, text string) {
		render := func(source string) string {
			var page strings.Builder
			require.NoError(t, renderer.Convert([]byte(source), &page))
			return page.String()
		}
		require.Equal(t, "<p>a  z</p>\n", code.ReplaceAllString(render("a "+m.code(text)+" z"), ""))

		outsideCode := code.ReplaceAllString(render("a "+m.prose(text)+" z"), "")
		require.Regexp(t, `^<p>a [^<]* z</p>\n$`, outsideCode)
		require.NotRegexp(t, "[@#`]|:\\w+:", html.UnescapeString(outsideCode))

		require.Regexp(t, `^<pre><code class="language-text">[^<]*</code></pre>\n<p>z</p>\n$`, render(m.block(text, 100)+"z"))
	})
}
