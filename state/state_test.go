package state_test

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/detoks/detoks/state"
	"github.com/detoks/detoks/taskgraph"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func chain(t *testing.T) *taskgraph.Plan {
	plan, err := taskgraph.NewPlan(&taskgraph.Graph{Tasks: []taskgraph.Task{{ID: "a", Run: "x"}, {ID: "b", Run: "x", DependsOn: []string{"a"}}}})
	require.NoError(t, err)
	return plan
}

func begin(t *testing.T, secrets *state.Secrets) (*state.Store, *state.Journal) {
	store, err := state.Create(filepath.Join(t.TempDir(), "odd ?#% name"), secrets)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	journal, err := store.Begin(chain(t), state.Settings{}, nil)
	require.NoError(t, err)
	return store, journal
}

func TestValidatorFindsImpossibleStates(t *testing.T) {
	ran := []int{1}
	for want, run := range map[string]state.Run{
		`"b" is completed although "a", which it needs, is failed`: {Tasks: []state.Record{{Status: state.Failed}, {Status: state.Completed, Attempts: ran}}},
		`"b" is running although "a", which it needs, is pending`:  {Tasks: []state.Record{{Status: state.Pending}, {Status: state.Running}}},
		`was skipped for "a", which did not fail`:                  {Tasks: []state.Record{{Status: state.Completed, Attempts: ran}, {Status: state.Skipped, BlockedBy: "a"}}},
		`"a" is completed but never ran`:                           {Tasks: []state.Record{{Status: state.Completed}, {Status: state.Pending}}},
		`is pending in a run that is completed`:                    {Status: state.Completed, Tasks: []state.Record{{Status: state.Completed, Attempts: ran}, {Status: state.Pending}}},
		`unknown status "done"`:                                    {Tasks: []state.Record{{Status: "done"}, {Status: state.Pending}}},
	} {
		run.Plan = chain(t)
		assert.ErrorContains(t, state.StateValidator{}.Validate(&run), want)
	}
}

func TestValidatorFindsACycleThatPassedTheOtherValidator(t *testing.T) {
	plan := chain(t)
	plan.Nodes[0].Deps = []int{1}
	store, journal := begin(t, nil)
	defer journal.Close()
	_, err := store.Begin(plan, state.Settings{}, nil)
	assert.ErrorContains(t, err, "a dependency cycle holds up a, b")
}

func TestLoadValidates(t *testing.T) {
	store, journal := begin(t, nil)
	defer journal.Close()
	require.NoError(t, journal.Record(&state.Event{Kind: state.Moved, Task: "b", Status: state.Running, Attempt: 1}))
	require.NoError(t, journal.Flush())
	_, err := store.Load(journal.Run.ID)
	assert.ErrorContains(t, err, "impossible state")
}

func TestARunIsLiveWhileItsJournalIsHeld(t *testing.T) {
	store, journal := begin(t, nil)
	require.NoError(t, journal.Record(&state.Event{Kind: state.Moved, Task: "a", Status: state.Running, Attempt: 1}))
	require.NoError(t, journal.Flush())
	run, err := store.Load(journal.Run.ID)
	require.NoError(t, err)
	assert.Equal(t, state.Running, run.Tasks[0].Status)
	_, err = store.Reopen(run.ID, false)
	assert.ErrorIs(t, err, state.ErrLive)

	journal.Close()
	run, err = store.Load(run.ID)
	require.NoError(t, err)
	assert.Equal(t, state.Interrupted, run.Status)
	assert.Equal(t, state.Interrupted, run.Tasks[0].Status)
}

func TestAnInterruptDoesNotReachAResumeThatFollowsAtOnce(t *testing.T) {
	store, journal := begin(t, nil)
	running, release := journal.Interruptible(t.Context())
	defer release()
	asked := make(chan error)
	go func() { asked <- store.Interrupt(t.Context(), journal.Run.ID) }()
	<-running.Done()
	journal.Close()

	resumed, err := store.Reopen(journal.Run.ID, false)
	require.NoError(t, err)
	defer resumed.Close()
	running, release = resumed.Interruptible(t.Context())
	defer release()
	select {
	case <-running.Done():
		t.Error("the resume was interrupted")
	case err := <-asked:
		assert.NoError(t, err)
	}
}

func TestFirstRunsAtOnce(t *testing.T) {
	dir, plan := t.TempDir(), chain(t)
	var starting sync.WaitGroup
	for range 8 {
		starting.Go(func() {
			store, err := state.Create(dir, nil)
			if !assert.NoError(t, err) {
				return
			}
			if journal, err := store.Begin(plan, state.Settings{}, nil); assert.NoError(t, err) {
				journal.Close()
			}
			assert.NoError(t, store.Close())
		})
	}
	starting.Wait()
}

func TestALogHidesSecretsHoweverTheyAreSplit(t *testing.T) {
	_, journal := begin(t, state.SecretsIn([]string{"MY_API_KEY=sk-sk-12345678", "SHORT_TOKEN=1", "EDITOR=something-long"}))
	defer journal.Close()
	attempt := 0
	rapid.Check(t, func(t *rapid.T) {
		attempt++
		log, text := journal.CreateLog(state.LogName(attempt), io.Discard), "sk-sk-sk-12345678 something-long 1 sk-"
		for text != "" {
			n := rapid.IntRange(1, len(text)).Draw(t, "length")
			_, _ = io.WriteString(log, text[:n])
			text = text[n:]
		}
		name, err := log.Close()
		require.NoError(t, err)
		stored, err := os.ReadFile(filepath.Join(journal.Dir(), name))
		require.NoError(t, err)
		require.Equal(t, "sk-[secret:MY_API_KEY] something-long 1 sk-", string(stored))
	})
}

func TestExcerptKeepsWholeCharactersAtBothEnds(t *testing.T) {
	text := strings.Repeat("한", 100)
	excerpt, err := state.ExcerptOf(strings.NewReader(text), int64(len(text)), 14, "full.log")
	require.NoError(t, err)
	assert.Equal(t, "한한\n[… 286 bytes left out; the whole text is in full.log …]\n한한", excerpt)
}

func TestAKeyThatWasCutShortIsHidden(t *testing.T) {
	const key = "sk-0123456789-0123456789-0123456789"
	secrets := state.SecretsIn([]string{"MY_KEY=" + key})
	text, want := key+" "+key[:30]+"… sk-01 "+key[:22], "[secret:MY_KEY] [secret:MY_KEY]… sk-01 [secret:MY_KEY]"
	assert.Equal(t, want, secrets.Hide(text))
	assert.Equal(t, "[secret:MY_KEY] "+key[:25]+"other", secrets.Hide("\x1b[31m"+key[:5]+"\x1b[m\x1b[K"+key[5:]+" "+key[:25]+"other"))
	var shown strings.Builder
	log := state.NewLog(t.TempDir(), state.LogName(1), secrets, &shown)
	for n := range len(text) {
		_, _ = io.WriteString(log, text[n:n+1])
	}
	_, err := log.Close()
	require.NoError(t, err)
	assert.Equal(t, want, shown.String())
}
