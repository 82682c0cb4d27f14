package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestASignerThatNeverAnswersIsEnded(t *testing.T) {
	dir := t.TempDir()
	signer := filepath.Join(dir, "signer")
	require.NoError(t, os.WriteFile(signer, []byte("#!/bin/sh\nsleep 3600\n"), 0o700))
	g := gitIn(dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}).with(ownIdentity...).set("gpg.program=" + signer)
	_, err := g.run("init")
	require.NoError(t, err)
	files, err := g.run("write-tree")
	require.NoError(t, err)

	late := errors.New("no answer")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 200*time.Millisecond, late)
	defer cancel()
	_, err = g.signedCommit(ctx, files, "message", nil)
	require.ErrorIs(t, err, late)
}
