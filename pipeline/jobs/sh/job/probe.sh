# Looks at what a case needs, without running it.
# It calls probe_profiler from the profiler; probe_target from the target's profiler.
: "${pp_dir-}" "${pp_after_init-}" "${pp_bin-}" "${pp_user_path-}" "${pp_own_path-}" "${pp_newline-}" # Inputs from task.sh.
# Inputs from the case's script, with enter_workdir, print_scratch, for_each_sysctl, try_submission.
: "${pp_has_files-}" "${pp_init-}" "${pp_profiler-}" "${pp_build-}" "${pp_needs_root-}" "${pp_target-}" "${pp_target_script-}"
: "${pp_copy_folder-}"
: "${pp_allocation-}" # Inputs from lib/.
. "${0%/*}/task.sh"

note_scratch() {
    pp_scratch=$(print_scratch) || return
    [ -n "$pp_scratch" ] || if [ -d "${HOME-}" ] && [ -w "$HOME" ]; then
        pp_scratch=${XDG_CACHE_HOME:-$HOME/.cache}/perfplan
    else
        pp_scratch=${pp_dir%/*}/scratch
    fi
    pp_scratch=$(list_paths "$pp_scratch")
    pp_note "scratch $pp_scratch"
    while [ ! -e "${pp_scratch:-/}" ]; do pp_scratch=${pp_scratch%/*}; done
    { [ -d "$pp_scratch/" ] && [ -w "$pp_scratch/" ]; } || pp_note "unwritable ${pp_scratch:-/}"
    df -Pk "$pp_scratch/" 2>/dev/null | awk 'END { if (NR > 1 && $2 > 0 && $4 < 256) print "full"; print "free " $4 }' >>"$pp_dir/facts"
}

# It is as deep as the experiment's folder in a revision, so that `..` leads to nothing of ours.
enter_empty_folder() {
    [ -n "$pp_has_files" ] && mkdir -p "$pp_dir/empty/$pp_copy_folder" && cd "$pp_dir/empty/$pp_copy_folder" || return
}

if [ -z "$pp_after_init" ]; then
    note_variables task
    pp_note "phase folder"
    # Before staging there is no work folder to start in.
    enter_base 2>/dev/null || enter_empty_folder || enter_base || exit
    [ -z "$pp_init" ] || (note_scratch) 2>/dev/null
    pp_note "phase init"
fi
. "$pp_bin/init.sh"
pp_note "phase variables"
note_scratch || exit
# This takes as long as all the rest, and needs none of it.
(enter_workdir && . "$pp_bin/dependencies.sh") >"$pp_dir/dependencies" 2>/dev/null &
pp_finder=$!
for pp_candidate in $pp_profiler; do
    (
        . "$pp_bin/$pp_candidate.sh"
        if pp_text=$(probe_profiler 2>&1); then pp_works=works; else pp_works=lacks; fi
        pp_note "$pp_works $pp_candidate ${pp_text%%"$pp_newline"*}"
    )
done
[ -z "$pp_build" ] || pp_note "tool cc $("${CC:-cc}" --version 2>/dev/null | head -n 1)"
describe_environment >>"$pp_dir/facts"
# Our own tools run under another PATH.
[ "$pp_user_path" = "$pp_own_path" ] || pp_note "environment PATH $pp_user_path"
probe_sysctl() {
    pp_value=$(read_sysctl "$1" 2>/dev/null) || { pp_note "no-sysctl $1" && return; }
    [ "$pp_value" = "$2" ] || pp_note "sysctl-differs $1=$2"
}
for_each_sysctl probe_sysctl
if { [ -n "$pp_needs_root" ] || grep -q '^sysctl-differs' "$pp_dir/facts"; } && [ "$(id -u)" != 0 ]; then
    sudo -n -l >/dev/null 2>&1 || pp_note no-sudo
fi
if find_allocation; then
    pp_note "slurm slurm_allocation $pp_allocation"
    pp_note "allocation-size $(print_allocation_size)"
    ! is_beside_allocation || pp_note login-node
fi
! command -v try_submission >/dev/null || probe_slurm
pp_note "phase target"
[ -z "$pp_target" ] || probe_target
[ -n "$pp_target_script" ] || probe_program
wait $pp_finder
cat "$pp_dir/dependencies" >>"$pp_dir/facts"
