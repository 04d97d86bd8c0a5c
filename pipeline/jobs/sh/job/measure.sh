# One run: init, before, the program under its profiler, after.
# It calls begin_outputs, mark_outputs, keep_outputs from outputs.sh; find_tools from marks.sh.
# It calls note_clock, starts_ranks from program.sh; profile_ranks from mpi.sh; finish_on_target from the target's profiler.
# It calls is_placed, note_binding, describe_node from placement.sh.
# Inputs from task.sh.
: "${pp_work-}" "${pp_bin-}" "${pp_status-}" "${pp_dir-}" "${pp_own_path-}" "${pp_user_path-}" "${pp_after_init-}" "${pp_case-}" "${pp_job-}"
: "${pp_signature-}" "${pp_attached-}" "${pp_allocation-}"
# Inputs from the case's script, with set_environment, list_program, list_declared, list_arguments, enter_workdir,
# require_variables, for_each_sysctl.
: "${pp_profiler-}" "${pp_launcher-}" "${pp_attach-}" "${pp_before-}" "${pp_after-}" "${pp_control_run-}" "${pp_target_script-}"
: "${pp_copy_folder-}" "${pp_has_files-}" "${pp_output_limit-}" "${pp_load-}"
: "${pp_starts_program-}" # Inputs from the profiler, with prepare_profiler, profile_program.
. "${0%/*}/task.sh"
. "$pp_bin/program.sh"
. "$pp_bin/$pp_profiler.sh"
[ -z "$pp_launcher" ] || . "$pp_bin/mpi.sh"
[ -z "$pp_attach" ] || [ -n "${pp_starts_program-}" ] || . "$pp_bin/attach.sh"
# Control runs and warm-ups keep no outputs.
case $pp_dir in */control | */warmup) pp_output_limit= ;; esac
[ -z "$pp_output_limit" ] || . "$pp_bin/outputs.sh"

run_hook() {
    [ -n "$2" ] || return 0
    begin_phase "$1"
    run_lines "$1"
    end_phase
    [ "$pp_status" = 0 ] || pp_fail "$1 ended with status $pp_status."
}

# A file that the run itself writes is no input of it, and is not worth hashing before the next.
note_written() {
    while read -r _ pp_old _ pp_path; do
        if ! sign_path "$pp_path"; then
            pp_note "written $pp_path"
        elif [ "$pp_signature" != "$pp_old" ]; then
            pp_note "written $pp_path"
            pp_say "written-$pp_signature" >"$pp_job/digests/$pp_signature"
        fi
    done <"$pp_dir/inputs"
}

# Tells the job how long a control run may take, and whether one is due already: the profiler may be the cause.
note_suspicion() {
    pp_began='' pp_ended=''
    while read -r pp_key _ pp_uptime; do
        case $pp_key in start) pp_began=${pp_uptime%.*} ;; end) pp_ended=${pp_uptime%.*} ;; esac
    done <"$pp_dir/facts"
    [ -n "$pp_began" ] || return 0
    pp_say $((2 * (${pp_ended:-$pp_began} - pp_began) + 10)) >"$pp_dir/control-limit"
    [ "$pp_result" = failed ] && ! grep -q '^timeout' "$pp_dir/facts" || return 0
    if grep -Eqs '^(profiler-crashed|profiler-gave-up|hung|exit (13[2-9]|14[^3]|15.))' "$pp_dir/facts" "$pp_dir"/ranks/*/facts; then
        : >"$pp_dir/suspect"
    fi
}

# A trial profiles awk, which must be ours whatever `init` does to the PATH.
find_trial_program() {
    pp_awk=$(PATH=$pp_own_path && find_program awk)
    [ "$pp_awk" != "$(PATH=$pp_user_path && find_program awk)" ] || pp_awk='awk'
}

note_inputs() {
    (set_environment; list_program; list_declared; list_arguments) | describe_paths input >"$pp_dir/$1"
}

[ -n "$pp_after_init" ] || { note_variables task && begin_phase init; }
enter_base || exit
pp_hooks=${pp_before:+before}${pp_load:+ ready load}${pp_after:+ after}
. "$pp_bin/init.sh"
case $pp_case in trial-* | support-*) find_trial_program ;; esac
enter_workdir && (set_environment && require_variables && note_variables program) || exit
for_each_sysctl require_sysctl
prepare_profiler
find_tools
end_phase

if [ -n "$pp_before" ]; then
    note_clock prepare
    note_inputs inputs.before
    run_hook before "$pp_before"
fi
note_inputs inputs
(set_environment; list_declared) | while IFS= read -r pp_path; do pp_note "declared $pp_path"; done
# Source files are named from these folders on, so that they have the same names in every checkout.
pp_folder=$PWD
while [ -n "$pp_folder" ] && [ ! -e "$pp_folder/.git" ]; do pp_folder=${pp_folder%/*}; done
[ -n "$pp_folder" ] && [ "$pp_folder" != "${HOME-}" ] || pp_folder=$PWD
[ -z "$pp_has_files" ] || pp_folder=$pp_work
pp_note "project $pp_folder"
pp_note "phase program"
pp_note "program $(set_environment; list_program)"
[ -z "$pp_output_limit" ] || begin_outputs
[ -z "$pp_attach" ] || find_attached || pp_fail "$pp_attached"
read -r pp_node </proc/sys/kernel/hostname && pp_note "node $pp_node"
! find_allocation || pp_note "job ${pp_allocation#* }"
if starts_ranks; then (profile_ranks); else (profile_program); fi
! is_placed || { note_binding && describe_node; }
pp_result=failed
[ ! -e "$pp_dir/result" ] || read -r pp_result <"$pp_dir/result"
[ -z "$pp_control_run" ] || [ "$pp_profiler" = none ] || note_suspicion
[ -z "$pp_copy_folder" ] || [ -n "$pp_target_script$pp_attach" ] || . "$pp_bin/code.sh"
# `after` may remove the outputs, and it may make more.
[ -z "$pp_output_limit" ] || { keep_outputs; [ -z "$pp_after" ] || mark_outputs; }
run_hook after "$pp_after"
[ -z "$pp_output_limit" ] || [ -z "$pp_after" ] || keep_outputs
note_written
pp_note "phase done"
[ -z "$pp_target_script" ] || [ "$pp_profiler" != none ] || finish_on_target
[ "$pp_result" = ok ]
