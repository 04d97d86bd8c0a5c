# The functions that run on a card. Their answers have keys, since a login there may print other lines.
: "${pp_scratch_dir-}" "${pp_id-}" # Inputs from the controller.
# Inputs from the case's script, with enter_case_dir, enter_workdir, set_environment, require_variables, exec_bare_program.
: "${pp_is_on_target-}"

pp_note() {
    pp_say "$*"
}

make_card_dir() {
    PERFPLAN_RUNTIME_DIR=${pp_scratch_dir%/*}
    enter_runtime
    mkdir -p "$pp_scratch_dir/awaited"
}

launch_program() {
    (
        export PERFPLAN_TREE="card-$pp_id/"
        enter_case_dir && enter_workdir && set_environment && require_variables && exec_bare_program
    ) 2>"$pp_scratch_dir/stderr"
    pp_status=$?
    pp_say $pp_status >"$pp_scratch_dir/status"
    exit $pp_status
}

end_program() {
    end_tree "card-$pp_id/"
}

# Reports how the program ended, and marks the run: VTune reads the card's binaries when it finalizes.
finish_run() {
    pp_say "exit $(cat "$pp_scratch_dir/status" 2>/dev/null)"
    end_program
    sed 's/^/stderr /' "$pp_scratch_dir/stderr" 2>/dev/null
    rm -f "$pp_scratch_dir/status" "$pp_scratch_dir/stderr"
    [ -z "${1-}" ] || : >"$pp_scratch_dir/awaited/$1"
}

release_run() {
    rm -f "$pp_scratch_dir/awaited/$1"
}

# The work folder's own files are known from the host.
list_there() {
    enter_case_dir && enter_workdir && set_environment && "$1" | while IFS= read -r pp_path; do
        case $pp_path in "$pp_scratch_dir"/*) ;; *) pp_say "path $pp_path" ;; esac
    done
}

probe_card() {
    pp_note "card-clock $(date +%s)"
    [ -n "${pp_is_on_target-}" ] || return 0
    enter_case_dir 2>/dev/null || cd / || exit
    probe_program
}

# find_mpi_proxy PATH: the host's launcher starts its proxy on the card under its own path, or from the PATH.
find_mpi_proxy() {
    [ -x "$1" ] || command -v pmi_proxy >/dev/null || pp_note "card-lacks-proxy $1"
}

# Lists the work that a restart would destroy. Offloaded work runs as micuser, under coi_daemon.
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
