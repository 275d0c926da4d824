# Usage: sh hook-guard.sh PREFIX COMMAND...
# Passes a prompt's event on to COMMAND, one of Plait's extra hooks, unless the session has its
# pinned skills already. plait/hosts/overflow.py writes the mark that says so.
event=$(cat)
session=${event#*'"session_id"'}
session=${session#*'"'}
mark=$1${session%%'"'*}.complete
shift

is_complete() {
    while IFS= read -r file; do
        [ -e "$file" ] && ! [ "$file" -nt "$mark" ] || return
    done
}

{ is_complete <"$mark"; } 2>/dev/null || printf '%s' "$event" | "$@"
