# What runs on a card. Its answers have keys, since a login there may print.

pp_note() {
    pp_say "$*"
}

open_site() {
    PERFPLAN_RUNTIME_DIR=${pp_site%/*}
    enter_runtime
    mkdir -p "$pp_site/awaited"
}

launch_program() {
    (
        export PERFPLAN_TREE="card-$pp_id/"
        enter_base && enter_workdir && set_environment && require_variables && exec_program
    ) 2>"$pp_site/stderr"
    pp_status=$?
    pp_say $pp_status >"$pp_site/status"
    exit $pp_status
}

end_program() {
    end_tree "card-$pp_id/"
}

# Reports how the program ended, and marks the run: VTune reads the card's binaries when it finalizes.
finish_run() {
    pp_say "exit $(cat "$pp_site/status" 2>/dev/null)"
    end_program
    sed 's/^/stderr /' "$pp_site/stderr" 2>/dev/null
    rm -f "$pp_site/status" "$pp_site/stderr"
    [ -z "${1-}" ] || : >"$pp_site/awaited/$1"
}

release_run() {
    rm -f "$pp_site/awaited/$1"
}

# The work folder's own files are known from the host.
list_there() {
    enter_base && enter_workdir && set_environment && "$1" | while IFS= read -r pp_path; do
        case $pp_path in "$pp_site"/*) ;; *) pp_say "path $pp_path" ;; esac
    done
}

probe_card() {
    pp_note "card-clock $(date +%s)"
    [ -n "${pp_on_card-}" ] || return 0
    enter_base 2>/dev/null || cd / || exit
    probe_program
}

# find_mpi_proxy PATH: the host's launcher starts its proxy on the card under its own path, or from the PATH.
find_mpi_proxy() {
    [ -x "$1" ] || command -v pmi_proxy >/dev/null || pp_note "card-lacks-proxy $1"
}

# What a restart would destroy. Offloaded work runs as micuser, under coi_daemon.
list_work() {
    for pp_run in /tmp/perfplan-*/*/awaited/*; do
        [ ! -e "$pp_run" ] || pp_say "work a run that is not resolved yet ($pp_run)"
    done
    cat /proc/[0-9]*/status 2>/dev/null | awk -v own="$(id -u)" '
        FILENAME == "/etc/passwd" { split($0, account, ":"); users[account[3]] = account[1]; next }
        $1 == "Name:" { name = $2 }
        $1 == "State:" { state = $2 }
        $1 == "Pid:" { pid = $2 }
        $1 == "Uid:" && $2 != own && state != "Z" {
            user = $2 in users ? users[$2] : $2
            if (user == "micuser" ? name != "coi_daemon" : $2 >= 500 && user != "nobody")
                print "work " name " (pid " pid ") of " user
        }' /etc/passwd -
    pp_say listed
}
