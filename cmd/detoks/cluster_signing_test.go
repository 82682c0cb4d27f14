//go:build cluster

package main

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestClusterWorkersSign(t *testing.T) {
	program, err := exec.LookPath("ssh-keygen")
	if err != nil {
		t.Skip(err)
	}
	c := newCluster(t, buildCluster(t), newServer(t), 1)
	c.lend(program)
	c.sh(signers["ssh"].makeKey + `
		for HOME in $WORK/w0 $WORK/w1 $WORK/w2; do
			git config --global commit.gpgSign true; git config --global gpg.format ssh
			git config --global user.signingKey $WORK/key; git config --global gpg.ssh.program ` + program + `
		done`)
	locked := c.run(3, `
- {id: edit, type: modify, text: echo agent >>shared}
- {id: more, type: modify, text: echo x >$WORK/editing; await test -e $WORK/pushed; echo more >>shared, depends_on: edit}`, "--branch", "feature")
	require.Contains(t, locked.Tasks[0].Reason, "git could not sign")

	c.sh(signers["ssh"].unlock)
	resumed := make(chan runResult)
	go func() { resumed <- c.result(c.program, "resume") }()
	// What is pushed meanwhile takes a merge commit, which is the branch's too.
	c.await("editing", 1)
	c.sh(`git clone -q -b feature ../remote.git ../other; cd ../other; echo mine >mine; git add mine; git commit -qm mine; git push -q; touch ../pushed`)
	run := <-resumed
	require.Equal(t, 0, run.code, run.progress)
	assert.Equal(t, "G\nG\nG\nN\n", c.sh("git fetch -q origin; git log --format=%G? HEAD..origin/feature | sort"), "two tasks and a merge, beside the push")
}
