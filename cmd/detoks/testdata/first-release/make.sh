#!/bin/sh
# make.sh DETOKS made runs.tar.gz, with a detoks built from commit aebc68b. Never make it again with a later one.
# It holds a killed run, a paused --branch run, and a paused run with one change landed and one waiting.
set -u
here=$(cd "$(dirname "$0")" && pwd)
export WORK=/tmp/example HOME=/tmp/example/home PATH="$here/../bin:/usr/bin:/bin" GIT_CONFIG_NOSYSTEM=1
export GIT_AUTHOR_NAME=Test GIT_AUTHOR_EMAIL=test@example.com GIT_COMMITTER_NAME=Test GIT_COMMITTER_EMAIL=test@example.com
mkdir "$WORK" "$WORK/project" && cd "$WORK/project" || exit
printf 'start\r\n' >windows
echo '* text=auto' >.gitattributes
printf 'lib/\n.env\n' >.gitignore
cat >../killed.yaml <<'END'
tasks: [{id: half, type: create, text: echo half >half; kill -9 $PPID}]
END
cat >../branch.yaml <<'END'
tasks:
  - {id: build, run: mkdir lib && echo output >lib/app}
  - {id: feature, type: create, text: echo feature >feature, depends_on: build}
  - {id: last, run: touch last && cat lib/app feature >$WORK/built, approval: true, depends_on: feature}
END
cat >../edits.yaml <<'END'
tasks:
  - {id: first, type: modify, text: 'echo said the first; echo first >>windows; mkdir new; touch new/file; echo KEY=1 >.env'}
  - {id: notes, type: create, text: 'echo agent >notes; cd $WORK; echo mine >project/notes', depends_on: first}
  - {id: ship, run: cp windows ../shipped, approval: true, depends_on: notes}
END
repo
rm -r .git/hooks
"$1" run -f ../killed.yaml
"$1" run -f ../branch.yaml --branch work
"$1" run -f ../edits.yaml
tar -czf "$here/runs.tar.gz" --owner=0 --group=0 -C "$WORK" project killed.yaml branch.yaml edits.yaml -C "$HOME/.cache/detoks" worktrees
