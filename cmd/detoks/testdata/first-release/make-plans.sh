#!/bin/sh
# make-plans.sh DETOKS made plans.tar.gz, with a detoks built from commit aebc68b. Never make it again with a later one.
# Each project in it has a run of a plan that is read differently today. The run failed at the task that says "third".
set -u
here=$(cd "$(dirname "$0")" && pwd)
export WORK=/tmp/example-plans HOME=/tmp/example-plans/home PATH="$here/../bin:/usr/bin:/bin" GIT_CONFIG_NOSYSTEM=1
export GIT_AUTHOR_NAME=Test GIT_AUTHOR_EMAIL=test@example.com GIT_COMMITTER_NAME=Test GIT_COMMITTER_EMAIL=test@example.com
mkdir "$WORK" && cd "$WORK" && mkdir format edges request document "do" || exit
cat >format/plan.md <<'END'
# Cart Implementation Plan

**Goal:** Keep totals in cents.

### Task 1: Add the first part

**Files:**
- Create: `a.py`

- [ ] **Step 1: Write it**

### Task 2: Add the second part

**Files:**
- Create: `b.py`

- [ ] **Step 1: Write it**

### Task 3: Add the third part

**Files:**
- Modify: `b.py`

- [ ] **Step 1: Write it**
END
cat >edges/plan.md <<'END'
- [ ] T001 [P] Create the first part in a.py from spec.txt
- [ ] T002 [P] Create the second part in b.py from spec.txt
- [ ] T003 [P] Create the third part in c.py from spec.txt
END
cat >request/plan.md <<'END'
# Plan: a cart

### Step 1: Add the first part
Create `a.py`.

### Step 2: Add the second part
Create `b.py`.

### Step 3: Add the third part
Update the third line of `b.py`.
END
cat >document/plan.md <<'END'
# Cart

## Model
Add the first part to a.py.

## Totals
Then add the second part to b.py.

## Page
Then add the third part to c.py.
END
for project in format edges request document; do
	cd "$WORK/$project" || exit
	echo cents >spec.txt
	repo
	rm -r .git/hooks
	for id in $("$1" compile -f plan.md | sed -n 's/^ *- id: //p' | tr -d '"'); do
		cat >"$WORK/do/$id" <<'END'
sed -n '/^## Your task/,/^## /p' "$WORK/prompt.$DETOKS_TASK_ID" | grep -q third && [ ! -f "$WORK/fixed" ] && exit 1
echo "$DETOKS_TASK_ID" >"made-$DETOKS_TASK_ID"
END
	done
	"$1" run -f plan.md
done
tar -czf "$here/plans.tar.gz" --owner=0 --group=0 -C "$WORK" format edges request document "do"
