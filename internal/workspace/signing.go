package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/detoks/detoks/internal/proc"
)

// signerPatience is long enough to touch a key, or to answer a dialog.
const signerPatience = time.Minute

// userCommit makes a commit for a branch as git commit would: under the user's name if git knows it, and signed if git is set to sign.
func (g git) userCommit(files, message string, parents ...string) (string, error) {
	if _, err := g.run("var", "GIT_COMMITTER_IDENT"); err != nil {
		g = g.with(ownIdentity...)
	}
	// commit-tree reads the settings that say how to sign, but not this one.
	signs, err := g.run("config", "--type=bool", "--default=false", "commit.gpgSign")
	if err != nil {
		return "", err
	}
	if signs != "true" {
		return g.feed(message+"\n", commitTree(files, parents)...)
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), signerPatience, fmt.Errorf("the signer gave no answer in %v", signerPatience))
	defer cancel()
	return g.signedCommit(ctx, files, message, parents)
}

// signedCommit gives the signer no terminal, where its prompt would compete with detoks for the keyboard.
func (g git) signedCommit(ctx context.Context, files, message string, parents []string) (string, error) {
	var commit, complaints strings.Builder
	err := proc.Run(ctx, proc.Command{
		Argv: g.command(append(commitTree(files, parents), "--gpg-sign")...).Args, Dir: g.dir,
		Env:   slices.DeleteFunc(slices.Clone(g.env), func(variable string) bool { return strings.HasPrefix(variable, "GPG_TTY=") }),
		Input: message + "\n", Stdout: &commit, Stderr: &complaints,
		// gpg may start its agent, which later commits need.
		Mark: "sign-" + rand.Text(), KeepChildren: true,
	})
	if err != nil {
		cause := cmp.Or(context.Cause(ctx), fmt.Errorf("%w: %s", err, strings.Join(strings.Fields(complaints.String()), " ")))
		return "", fmt.Errorf("commit.gpgSign is set, and git could not sign (%w); unlock the key in its agent, and try again", cause)
	}
	return strings.TrimSpace(commit.String()), nil
}
