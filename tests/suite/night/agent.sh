#!/bin/sh
# What each scripted agent does in a turn. It goes by all that it has been told so far, as a model
# goes by its conversation, and each step may be repeated.
set -e
number=${THE_LOOP_WORK_ITEM##*#}
files=$HOME/.scripted-agent

heard() {
    grep '^{"event":"prompt"' "$files/log.jsonl" | grep -F "\"item\":\"$THE_LOOP_WORK_ITEM\"" |
        grep -F "$1"
}
work_until_ended() {
    touch "$files/$1"
    exec sleep 600
}

case $number in
1) test -e "$files/rebooted" || work_until_ended one-works ;;
5)
    test -e "$files/killed" || work_until_ended five-works
    test -e "$files/rebooted" || work_until_ended five-works-again
    ;;
6) heard 'Check how far you had come' >/dev/null || exit 0 ;;
9) exec the-loop comment --body 'I give up: the design that this names does not exist.' ;;
esac

git switch "work-$number" || git switch -c "work-$number"
file=part-$number
test "$number" != 3 || file=README.md
echo finished >"$file"
if test "$number" = 2 && ! heard 'A check failed' >/dev/null; then echo broken >"$file"; fi
thread=$(heard 'UNTRUSTED DATA: a review' | sed -n 's/.*(thread \([^)]*\)).*/\1/p')
test -z "$thread" || echo reviewed >>"$file"
git add .
git diff --cached --quiet || git commit -m "Work on part $number"
if heard 'has a conflict' >/dev/null; then
    git fetch origin
    git merge -X ours --no-edit origin/main
fi
git push origin "work-$number"
pull=$(the-loop pr create --title "Part $number" --body Done. | tail -n 1)
test -z "$thread" || the-loop pr reply "$pull" --thread "$thread" --body 'Right, and mended.'
