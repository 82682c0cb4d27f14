package runner

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/uuid"
)

// Gemini CLI has no flag for a setting, and takes a system file only from root. So it gets a home folder with the user's settings
// and detoks's, in which all else is a link to the user's. The folder's path is in the prompt, so all attempts share it.

// rehomeGemini turns off the list of files in the first message, with which each new file would cost a conversation its cache.
func rehomeGemini(l *launch) error {
	usersHome := agentHome("GEMINI_CLI_HOME", "")
	settings := object{}
	err := readSettings(filepath.Join(usersHome, ".gemini", "settings.json"), &settings)
	cache, cacheErr := os.UserCacheDir()
	if err != nil || cacheErr != nil {
		return err
	}
	context, _ := settings["context"].(object)
	if context["includeDirectoryTree"] != nil {
		return nil
	}
	if context == nil {
		context = object{}
	}
	context["includeDirectoryTree"], settings["context"] = false, context
	// It lists a folder's skills in no fixed order. Without this one, which is about another product, it has only one of its own.
	if settings["skills"] == nil {
		settings["skills"] = object{"disabled": []string{"antigravity-support"}}
	}

	home := filepath.Join(cache, "detoks", fmt.Sprintf("gemini-%.4x", sha256.Sum256([]byte(usersHome))))
	// Its transcripts are looked for in the user's tmp.
	err = cmp.Or(os.MkdirAll(filepath.Join(home, ".gemini"), 0o700), os.MkdirAll(filepath.Join(usersHome, ".gemini", "tmp"), 0o700))
	names := []string{".agents", ".env"}
	for _, entry := range filesIn(usersHome, ".gemini/*") {
		// A link to a lock would outlast it, and block every later start.
		if filepath.Ext(entry) != ".lock" {
			names = append(names, filepath.Join(".gemini", filepath.Base(entry)))
		}
	}
	for _, name := range names {
		create := func(path string) error { return os.Symlink(filepath.Join(usersHome, name), path) }
		if name != filepath.Join(".gemini", "settings.json") {
			err = cmp.Or(err, replaceFile(filepath.Join(home, name), create))
		}
	}
	l.env = append(l.env, "GEMINI_CLI_HOME="+home)
	return cmp.Or(err, replaceFile(filepath.Join(home, ".gemini", "settings.json"), func(path string) error {
		return os.WriteFile(path, []byte(asJSON(settings)), 0o600)
	}))
}

// replaceFile never leaves the path empty, since another attempt may be reading it. A folder that Gemini CLI has made there stays.
func replaceFile(path string, create func(path string) error) error {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return nil
	}
	next := path + "." + uuid.NewString()
	return cmp.Or(create(next), os.Rename(next, path))
}
