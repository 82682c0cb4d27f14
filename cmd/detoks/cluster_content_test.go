//go:build cluster

package main

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests are of files that a commit does not hold as they are.

// trackLargeFiles leaves one large file pushed and one only committed.
func (c *cluster) trackLargeFiles() {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		c.t.Skip("needs git-lfs")
	}
	c.sh(`git lfs install --local; git lfs track '*.bin'
		echo pushed >pushed.bin; git add -A; git commit -qm pushed; git push -q origin main
		echo unpushed >unpushed.bin; git add -A; git commit -qm unpushed`)
}

// replaceWorkers leaves one worker, with these variables.
func (c *cluster) replaceWorkers(name string, variables ...string) {
	for name, worker := range c.workers {
		require.NoError(c.t, worker.Process.Signal(syscall.SIGTERM))
		_ = worker.Wait()
		delete(c.workers, name)
	}
	c.addWorker(name, 1, variables...)
}

func largeFiles(t *testing.T, c *cluster) {
	c.trackLargeFiles()
	c.sh("echo uncommitted >>pushed.bin")
	r := c.run(1, `
- {id: make, type: create, text: cat pushed.bin unpushed.bin >made.bin}
- {id: leak, type: create, text: env >settings.bin}
- {id: more, type: modify, text: echo more >>made.bin, check: grep -q uncommitted made.bin, depends_on: make, approval: true}`, "--branch", "feature")
	assert.Equal(t, "its change holds the value of the worker's ANTHROPIC_API_KEY, and was not sent", r.task("leak").Reason)
	c.sh("! grep -rq " + workerKey + " ../remote.git/lfs")

	c.replaceWorkers("late", "GIT_LFS_SKIP_SMUDGE=1", "GIT_LFS_SKIP_PUSH=1")
	assert.Equal(t, "completed", c.decide(1, "approve", "more").task("more").Status)
	assert.Contains(t, c.sh("git -C ../remote.git show feature:made.bin"), "oid sha256:")
	c.sh("git lfs install --skip-repo; git clone -q -b feature ../remote.git ../clone; git -C ../clone lfs fetch --all")
	assert.Equal(t, "pushed\nuncommitted\nunpushed\nmore\n", c.read("../clone/made.bin"))
}

// The project names a store of its own, and the remote is given by its address.
func largeFilesElsewhere(t *testing.T, c *cluster) {
	c.sh("git init -q --bare ../store.git; git config -f .lfsconfig lfs.url file://$WORK/store.git")
	c.trackLargeFiles()
	c.sh("echo first >.a.bin; git add -A")
	c.exits(0, "run", "--remote", c.work+"/remote.git", "-f", c.outside("graph.yaml", "tasks: [{id: make, type: create, text: cat .a.bin unpushed.bin >made.bin}]"))
	assert.Equal(t, "first\nunpushed\n", c.sh("cat $(grep -l unpushed $(grep -rl first ../store.git/lfs/objects))"))
	assert.NoDirExists(t, c.work+"/remote.git/lfs")
}

func withoutLFS(t *testing.T, c *cluster) {
	c.trackLargeFiles()
	c.sh(`mkdir ../path; IFS=:; for dir in $PATH; do for tool in "$dir"/*; do ln -s "$tool" ../path 2>/dev/null || true; done; done; rm ../path/git-lfs`)
	c.replaceWorkers("bare", "PATH="+c.work+"/path")
	assert.Contains(t, c.run(2, " [{id: edit, type: modify, text: echo more >>pushed.bin}]").progress, "git-lfs is not on the worker's PATH")
}

func refusedUpload(t *testing.T, c *cluster) {
	c.trackLargeFiles()
	// A file takes the place of the remote's folder for large files.
	r := c.run(1, " [{id: make, type: create, text: 'echo made >made.bin; cd $WORK/remote.git; mv lfs aside; touch lfs'}]", "--branch", "feature")
	assert.Contains(t, r.task("make").Reason, "could not be uploaded")
	assert.NotContains(t, c.sh("git -C ../remote.git log --all --name-only"), "made.bin")

	c.sh("echo uncommitted >>pushed.bin")
	before := c.sh("git ls-remote origin")
	assert.Contains(t, c.run(2, ` [{id: any, run: "true"}]`).progress, "could not be uploaded")
	assert.Equal(t, before, c.sh("git ls-remote origin"))
}

// The filter is set up as git-crypt's is: in the configuration of the user's repository alone.
func missingFilter(t *testing.T, c *cluster) {
	const configure = "git config $scope filter.cipher.clean 'tr a-z n-za-m'; git config $scope filter.cipher.smudge 'tr a-z n-za-m'"
	c.sh("scope=--local; " + configure + "; echo '*.secret filter=cipher' >.gitattributes; echo old >old.secret; git add -A; git commit -qm secret")
	c.sh("echo uncommitted-words >>old.secret")
	c.outside("do/add", "echo private-words >new.secret")
	c.outside("do/rule", "mkdir sub; echo 'key filter=cipher' >sub/.gitattributes; echo private-words >sub/key")
	r := c.run(1, " [{id: add, type: create, text: Add it}, {id: rule, type: create, text: Add a rule}, {id: plain, type: create, text: touch plain}]", "--branch", "feature")
	assert.Equal(t, []string{"failed", "failed", "completed"}, r.statuses())
	assert.Contains(t, r.task("add").Reason, "new.secret must go through git's filter cipher")
	assert.Contains(t, r.task("rule").Reason, "sub/key must go through git's filter cipher")

	c.sh("mkdir ../equipped-git; export HOME=$WORK/equipped-git; scope=--global; " + configure)
	c.replaceWorkers("equipped", "GIT_CONFIG_GLOBAL="+c.work+"/equipped-git/.gitconfig")
	c.exits(0, "resume")
	assert.Equal(t, "cevingr-jbeqf\n", c.sh("git -C ../remote.git show feature:new.secret"))
	assert.Zero(t, strings.Count(c.sh("git -C ../remote.git cat-file --batch-all-objects --batch"), "-words"))
}

func inSubmodule(t *testing.T, c *cluster) {
	c.write("detoks.yaml", c.read("detoks.yaml")+"\nworktree: {setup: git -c protocol.file.allow=always submodule update -q --init}\n")
	c.sh(`mkdir ../library; (cd ../library; echo shared >file; repo)
		git -c protocol.file.allow=always submodule add -q $WORK/library lib; git commit -qam submodule; echo mine >>lib/file`)
	r := c.run(1, `
- {id: use, type: create, text: cp lib/file copied}
- {id: edit, type: modify, text: echo more >>lib/file}
- {id: remove, type: modify, text: rm lib/file}
- {id: add, run: git -c protocol.file.allow=always submodule add -q $WORK/library second}`)
	require.Equal(t, []string{"completed", "failed", "failed", "failed"}, r.statuses(), r.progress)
	assert.Equal(t, "shared\n", c.landed("copied"))
	assert.Contains(t, r.task("edit").Reason, "lib/file is in a submodule")
	assert.Contains(t, r.task("remove").Reason, "lib/file is in a submodule")
	assert.Contains(t, r.task("add").Reason, "added, moved or removed a submodule")
	assert.Contains(t, r.progress, "in the submodule lib are not sent")

	c.sh("git -C lib commit -qam mine")
	assert.Contains(t, c.run(2, ` [{id: any, run: "true"}]`).progress, "lib is at a commit that is on none of its remotes")
}
