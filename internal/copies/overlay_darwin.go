package copies

import "errors"

// overlay is never made on macOS.
type overlay struct {
	mechanism
	dir     string
	base    *snapshot
	project *Project
}

func tryOverlay(string) error { return errors.New("they need Linux") }
