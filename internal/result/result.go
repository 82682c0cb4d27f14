// Package result holds what app returns and views print, so that neither needs the other.
package result

import "github.com/detoks/detoks/state"

// Outcome is a run that got under way, and the folder of its logs.
type Outcome struct {
	Run *state.Run
	Dir string
	// Remote holds the branch of a run on a cluster, and WorkRefspec fetches all of its changes from there.
	Remote, WorkRefspec string
	// Unpublished is set when that branch could not be written.
	Unpublished bool
}

// ClusterRun is a run of a queue. An open one is running or paused.
type ClusterRun struct {
	ID   string
	Open bool
}

// FileChange is one line of what an undo will do.
type FileChange struct{ Action, Path string }

// Cleaning is what clean did with one run.
type Cleaning struct {
	RunID   string
	Removed bool
	// Unlanded holds the places of work that exists nowhere else.
	Unlanded []string
	Paused   bool
}

// Section is one part of a checkup.
type Section struct {
	Title    string
	Findings []Finding
}

// Finding is one fact about the set-up. Fix is set if something is missing, and Fatal if that keeps detoks from working.
type Finding struct {
	Name, Value, From, Fix string
	Fatal                  bool
}
