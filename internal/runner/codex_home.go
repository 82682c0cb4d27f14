package runner

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/detoks/detoks/lazy"
	"github.com/detoks/detoks/shell"
)

// Codex keeps its sessions in its home folder, and a resumed one keeps its key to the provider's cache, which a fork loses.
// So each attempt resumes its parent's session in a home of its own, in which all else but the rules is a link to the user's.

var (
	// codexHistory matches what holds or lists sessions.
	codexHistory = lazy.Regexp(`sessions|session_index|\.sqlite|^thread-|^history\.jsonl$|^shell_snapshots$|^\.?tmp$`)
	usesKeyring  = lazy.Regexp(`(?m)^\s*cli_auth_credentials_store\s*=\s*.(keyring|auto)`)
	codexSize    = lazy.Regexp(`"last_token_usage":\{"input_tokens":(\d+).*?"model_context_window":(\d+)`)
)

func resumeCodex(l *launch) error {
	usersHome, home := agentHome("CODEX_HOME", ".codex"), l.path("home")
	// A login in the system's keyring is found by the path of the home folder.
	if config, _ := os.ReadFile(filepath.Join(usersHome, "config.toml")); usesKeyring.Match(config) {
		l.add("--ephemeral")
		l.isUnsaved = true
		return nil
	}
	// The path of its skills is in the prompt, and must not be the attempt's own.
	if err := cmp.Or(os.MkdirAll(filepath.Join(usersHome, "skills"), 0o700), os.MkdirAll(home, 0o700)); err != nil {
		return err
	}
	entries, err := os.ReadDir(usersHome)
	hasLogin := false
	for _, entry := range entries {
		if !codexHistory.MatchString(entry.Name()) && entry.Name() != "rules" {
			hasLogin = hasLogin || entry.Name() == "auth.json"
			err = cmp.Or(err, os.Symlink(filepath.Join(usersHome, entry.Name()), filepath.Join(home, entry.Name())))
		}
	}
	l.env = append(l.env, "CODEX_HOME="+home, "CODEX_SQLITE_HOME="+home)
	if l.parent != nil {
		l.last = []string{"resume", l.ID, "-"}
	}
	l.afterwards = func() { keepCodexSessions(l.conversation, usersHome, hasLogin) }
	return err
}

// keepCodexSessions empties the attempt's home of all but the transcript.
func keepCodexSessions(c *conversation, usersHome string, hasLogin bool) {
	home := c.path("home")
	// A login that Codex has renewed in place of the link is the only one that still works.
	if info, err := os.Lstat(filepath.Join(home, "auth.json")); hasLogin && err == nil && info.Mode().IsRegular() {
		_ = takeOut(filepath.Join(home, "auth.json"), filepath.Join(usersHome, "auth.json"))
	}
	entries, _ := os.ReadDir(home)
	for _, entry := range entries {
		if entry.Name() != "sessions" {
			_ = os.RemoveAll(filepath.Join(home, entry.Name()))
		}
	}
	for _, transcript := range codexTranscripts(c) {
		if size := lastMatch(transcript, codexSize); size != nil {
			c.Tokens, c.Window = size[0], size[1]
		}
	}
}

func codexTranscripts(c *conversation) []string {
	return filesIn(c.path("home"), "sessions/*/*/*/*"+c.ID+"*")
}

// openCodex copies the transcript to the user's own sessions, where they can go on with it.
func openCodex(c *conversation) string {
	sessions := shell.Quote(filepath.Join(agentHome("CODEX_HOME", ".codex"), "sessions"))
	return strings.Join([]string{"cp -R", shell.Quote(c.path("home/sessions") + "/."), sessions, "&& codex fork", c.ID}, " ")
}
