# Our variables start with pp_, which keeps them apart from those of the environment.

pp_newline='
'

pp_fail() {
    printf '%s\n' "$*" >&2
    exit 1
}

pp_say() {
    printf '%s\n' "$*"
}

# Sets pp_runtime, the user's own folder on this node for locks and passing files.
enter_runtime() {
    # shellcheck disable=SC3028 # id where the shell does not tell
    pp_runtime=${PERFPLAN_RUNTIME_DIR:-/tmp/perfplan-${EUID:-$(id -u)}}
    [ -d "$pp_runtime" ] || (umask 077 && mkdir -p "$pp_runtime") || exit
    # shellcheck disable=SC3067 # dash and BusyBox have -O too
    if [ -L "$pp_runtime" ] || [ ! -O "$pp_runtime" ]; then
        pp_fail "$pp_runtime belongs to someone else. Set PERFPLAN_RUNTIME_DIR to a local folder of your own."
    fi
}

# Scratch folders hold raw data, and so stack memory.
make_private() {
    [ -d "$1" ] || (umask 077 && mkdir -p "$1") || exit
}

disk_is_full() {
    df -Pk "$1" 2>/dev/null | awk 'END { exit !(NR > 1 && $2 > 0 && $4 < 256) }'
}

find_shell() {
    pp_shell=$(command -v bash || command -v sh)
}

# What `exec NAME` would start. `command -v` would also find functions and built-ins.
find_program() {
    case $1 in
        /*) pp_say "$1" && return ;;
        */*) pp_say "$PWD/${1#./}" && return ;;
    esac
    pp_rest=$PATH:
    while [ -n "$pp_rest" ]; do
        pp_candidate=${pp_rest%%:*}
        pp_candidate=${pp_candidate:-.}/$1
        pp_rest=${pp_rest#*:}
        if [ -f "$pp_candidate" ] && [ -x "$pp_candidate" ]; then
            find_program "$pp_candidate"
            return
        fi
    done
    return 1
}

require_variable() {
    eval "[ -n \"\${$1+set}\" ]" ||
        pp_fail "\$$1 is not set. Set it in init or environment, or write \$\$$1 for a dollar sign."
    # One that `init` set without exporting it must reach the ranks of an MPI program too.
    export "${1?}"
}
