# Finding, awaiting and ending processes, with nothing but /proc.

# Sets pp_identity. The boot and the start time tell a process from a later one with its pid.
identify_process() {
    pp_identity=
    { read -r pp_stat <"/proc/$1/stat"; } 2>/dev/null || return
    read -r pp_boot </proc/sys/kernel/random/boot_id
    # shellcheck disable=SC2086 # the fields after the name
    set -- "$1" ${pp_stat##*) }
    [ "$2" != Z ] && pp_identity=$1:${21}:$pp_boot
}

is_alive() {
    identify_process "${1%%:*}" && [ "$pp_identity" = "$1" ]
}

# Sleeps until no process holds the FIFO open. Being its writer for a moment keeps `open` from blocking.
await_holders() {
    [ -p "$1" ] || return 0
    # shellcheck disable=SC2094
    exec 7<>"$1" 8<"$1" 7>&-
    read -r _ <&8
    exec 8<&-
}

# Ends these processes when the controller goes, which closes our standard input. Sets pp_watcher.
watch_controller() {
    { { read -r _ <&3; kill "$@"; } >/dev/null 2>&1 & } 3<&0
    pp_watcher=$!
}

# list_tree MARK [PID...]: the processes that inherited the mark or are named, their descendants and their sessions.
# It belongs in a subshell. A caller that knows the tree's first process may set pp_eldest to its pid and start uptime.
list_tree() {
    pp_wanted=PERFPLAN_TREE=$1
    shift
    pp_named=$*
    read -r pp_own_pid _ </proc/self/stat
    read -r pp_uptime _ </proc/uptime
    # shellcheck disable=SC2086 # two words
    set -- ${pp_eldest:-0 0}
    # In so short a time the pids have not wrapped around, so the tree lies between its first pid and ours.
    if [ $((${pp_uptime%.*} - ${2%.*})) -lt 2 ] && [ "$pp_own_pid" -gt "$1" ] && [ $((pp_own_pid - $1)) -lt 500 ]; then
        pp_number=$1
        set --
        while [ "$pp_number" -lt "$pp_own_pid" ]; do
            [ ! -d "/proc/$pp_number" ] || set -- "$@" "/proc/$pp_number/environ" "/proc/$pp_number/stat"
            pp_number=$((pp_number + 1))
        done
        [ $# -gt 0 ] || return 0
    else
        set -- /proc/[0-9]*/environ /proc/[0-9]*/stat
    fi
    # head names each file, and BusyBox's grep sees nothing behind a NUL.
    head -c 1000000 "$@" 2>/dev/null | tr '\0' '\n' |
        LC_ALL=C awk -v wanted="$pp_wanted" -v named="$pp_named" '
        BEGIN { for (i = split(named, pids); i; i--) member[pids[i]] }
        /^==> \/proc\/[0-9]+\// { split($2, path, "/"); pid = path[3]; file = path[4]; next }
        file == "environ" { if (index($0, wanted) == 1) member[pid]; next }
        sub(/.*\) /, "") && ($1 != "Z" || $18 > 1) { parent[pid] = $2; session[pid] = $4 }
        END {
            do {
                grew = 0
                for (pid in parent)
                    if (!(pid in member) && (parent[pid] in member || session[pid] in member)) {
                        member[pid]
                        grew = 1
                    }
            } while (grew)
            for (pid in member) if (pid in parent) print pid
        }'
}

# end_tree MARK [PID...]: TERM, and KILL for what is left a second and a half later.
# shellcheck disable=SC2086 # lists of pids
end_tree() {
    pp_left=$(list_tree "$@")
    [ -n "$pp_left" ] || return 0
    kill -TERM $pp_left 2>/dev/null
    kill -CONT $pp_left 2>/dev/null
    for pp_pause in 0.01 0.04 0.15 0.3 0.5 0.5; do
        sleep $pp_pause
        pp_left=$(list_tree "$@" $pp_left)
        [ -n "$pp_left" ] || return 0
    done
    for pp_pause in 0.01 0.04 0.15 0.3 0.5; do
        kill -KILL $pp_left 2>/dev/null
        sleep $pp_pause
        pp_left=$(list_tree "$@" $pp_left)
        [ -n "$pp_left" ] || return 0
    done
}

# set_alarm SECONDS COMMAND...: runs the command then, unless cleared. Sets pp_alarm. Without seconds, does nothing.
set_alarm() {
    pp_alarm=
    [ -n "$1" ] || return 0
    (
        # The alarm may be cleared at any moment: before the sleep is forked, or before it is exec'd.
        pp_earlier=$!
        trap '[ "$!" = "$pp_earlier" ] || kill -KILL $!; exit' TERM
        sleep "$1" &
        wait $! || exit
        trap : TERM
        shift
        "$@"
    ) 3>&- 2>/dev/null &
    pp_alarm=$!
}

# within SECONDS COMMAND...: a command with a time limit.
within() {
    (
        pp_limit=$1
        shift
        "$@" &
        pp_bounded=$!
        set_alarm "$pp_limit" end_tree none "$pp_bounded"
        wait $pp_bounded
        pp_status=$?
        clear_alarm "$pp_alarm"
        exit $pp_status
    )
}

# An alarm that has gone off finishes its work first.
clear_alarm() {
    [ -n "$1" ] || return 0
    kill "$1" 2>/dev/null
    wait "$1" 2>/dev/null
    return 0
}
