package runner

import (
	"slices"

	"github.com/detoks/detoks/executor"
	"github.com/detoks/detoks/state"
)

// kinds is every kind of runner, in the order in which one is taken as the default. Each is defined in a file of its own.
func kinds() []Kind {
	return []Kind{claudeKind(), codexKind(), geminiKind(), openCodeKind(), acpKind(), anthropicKind(), openAIKind(), commandKind(), hookKind()}
}

// Kind is all that the rest of detoks knows of one kind of runner.
type Kind struct {
	Name string
	// NeedsConfig is set if it cannot be used by its name alone.
	NeedsConfig bool
	// Package is the npm package that installs its program, and API its provider. Either may be zero.
	Package string
	API     Provider

	// Unconfined is set when nothing keeps it from changing files in a read-only task.
	Unconfined bool
	// TextOnly is set when it cannot see or change files.
	TextOnly bool
	// ReportsTokens and Cost say which budgets can bind it.
	ReportsTokens bool
	Cost          CostReport
	// Keys are the variables that, when set, are billed in place of a subscription login.
	Keys []string

	// isFound, unless nil, reports whether it is on this machine, ready to be the default.
	isFound func() bool
	// lacks, unless nil, names what a configuration is missing.
	lacks func(Config) string
	build func(Agent) (executor.Runner, error)
	// open, which a kind has if it keeps conversations, returns the command that opens one in the agent itself, if there is any.
	open func(*conversation) string
	// strays, unless nil, lists what the agent has of a conversation in its own folder.
	strays func(id string) []string
}

// Converses reports whether one task can continue another's conversation.
func (k Kind) Converses() bool { return k.open != nil }

// CostReport says whether a runner knows what it costs.
type CostReport uint8

// The answers.
const (
	NoCost CostReport = iota
	ReportsCost
	// CostIfItKnowsThePrice depends on the program, and CostIfPriced on the configuration's price.
	CostIfItKnowsThePrice
	CostIfPriced
)

// Provider is a model API's own address and habits.
type Provider struct{ URL, URLVariable, KeyVariable, Model string }

// Names lists the kinds.
func Names() (names []string) {
	for _, kind := range kinds() {
		names = append(names, kind.Name)
	}
	return names
}

// BuiltIn lists the runners that need no configuration.
func BuiltIn() []string {
	return slices.DeleteFunc(Names(), func(name string) bool { return KindOf(name).NeedsConfig })
}

// KindOf returns the zero Kind for an unknown name.
func KindOf(name string) Kind {
	all := kinds()
	if i := slices.IndexFunc(all, func(kind Kind) bool { return kind.Name == name }); i >= 0 {
		return all[i]
	}
	return Kind{}
}

// Found names the first kind that is ready on this machine, or is empty.
func Found() string {
	for _, kind := range kinds() {
		if kind.isFound != nil && kind.isFound() {
			return kind.Name
		}
	}
	return ""
}

// Agent is all that a runner is made from.
type Agent struct {
	// Name is the runner's.
	Name string
	Environment
	Config
	// Commands are the project's own, which editors and checkers may run.
	Commands []string
	// Configured holds every runner of the configuration, whose keys some kinds keep from the commands that they run.
	Configured map[string]Config
	Secrets    *state.Secrets
}

// New returns the runner, or says why it cannot be used.
func New(agent Agent) (executor.Runner, error) { return KindOf(agent.Kind).build(agent) }
