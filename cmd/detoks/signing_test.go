package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// signer is how to make a key whose passphrase is "secret", and how to unlock it.
type signer struct{ program, makeKey, unlock string }

var signers = map[string]signer{
	"ssh": {
		program: "ssh-keygen",
		makeKey: `ssh-keygen -q -t ed25519 -N secret -f $WORK/key; echo "test@example.com $(cat $WORK/key.pub)" >$WORK/allowed
			git config user.signingKey $WORK/key; git config gpg.ssh.allowedSignersFile $WORK/allowed`,
		unlock: `ssh-keygen -q -p -P secret -N '' -f $WORK/key`,
	},
	"openpgp": {
		program: "gpg",
		makeKey: `printf 's2k-count 65536\n' >$GNUPGHOME/gpg-agent.conf
			gpg --batch --pinentry-mode loopback --passphrase secret --quick-generate-key 'Test <test@example.com>' ed25519; gpgconf --kill gpg-agent`,
		unlock: `echo | gpg --batch --pinentry-mode loopback --passphrase secret --sign >/dev/null`,
	},
}

func TestBranchCommitsAreSigned(t *testing.T) {
	t.Parallel()
	for format, signer := range signers {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			program, err := exec.LookPath(signer.program)
			if err != nil {
				t.Skip(err)
			}
			s := newSandbox(t, map[string]string{"file": "start\n", "../do/edit": "echo agent >>file; echo call >>$WORK/edits", "../graph.yaml": `tasks:
- {id: edit, type: modify, text: Edit 한글}
- {id: command, run: echo made >made, depends_on: edit}`})
			s.lend(program)
			s.sh("git config commit.gpgSign yes; git config i18n.commitEncoding ISO-8859-1; git config gpg.format " + format + "\n" + signer.makeKey)
			s.write("file", "start\nuncommitted\n")

			locked := s.detoks("run", "--branch", "work", "-f", "../graph.yaml")
			require.Equal(t, []string{"waiting", "pending"}, locked.statuses(), locked.progress)
			assert.Contains(t, locked.Tasks[0].Reason, "git could not sign")
			assert.Empty(t, s.sh("git log main..work"))
			command := s.detoks("run", "--branch", "other", "Run `echo kept >kept`")
			require.Equal(t, []string{"failed"}, command.statuses(), command.progress)
			assert.Contains(t, command.Tasks[0].Reason, "git could not sign")
			assert.Contains(t, s.sh("detoks diff t1"), "+kept")
			assert.Empty(t, s.sh("git log main..other"))

			s.sh(signer.unlock)
			run := s.detoks("resume", "--run", locked.ID)
			require.Equal(t, 0, run.code, run.progress)
			assert.Equal(t, "G\nG\nG\n", s.sh("git log --format=%G? main..work"))
			assert.Equal(t, "start\nuncommitted\nagent\nmade\n", s.sh("git show work:file work:made"))
			assert.Contains(t, s.sh("git log --encoding=UTF-8 work"), "Edit 한글")
			assert.Equal(t, "call\n", s.read("../edits"))

			failed := s.detoks("run", "--branch", "third", "Run `echo lost >lost; false`")
			assert.Equal(t, "N\n", s.sh("git log --format=%G? --glob='refs/detoks/"+failed.ID+"/*' --not main | sort -u"), "detoks's own commits")
		})
	}
}

// lend puts a signer on the sandbox's PATH, with a home of its own.
func (s *sandbox) lend(program string) {
	home, err := os.MkdirTemp("", "gpg") // a socket's path has to be short
	require.NoError(s.t, err)
	s.env[0] += ":" + home
	s.env = append(s.env, "GNUPGHOME="+home)
	for _, file := range []string{program, filepath.Join(filepath.Dir(program), "gpgconf")} {
		require.NoError(s.t, os.Symlink(file, filepath.Join(home, filepath.Base(file))))
	}
	s.t.Cleanup(func() {
		_ = s.command("sh", "-c", "gpgconf --kill gpg-agent").Run() // only gpg starts one
		assert.NoError(s.t, os.RemoveAll(home))
	})
}
