# For a support bundle: shows versions, settings, the state of drivers, and a trial collection with its debug logs.
# It calls probe_profiler, describe_profiler, prepare_profiler from the profiler.
: "${pp_bin-}" "${pp_dir-}" "${pp_no_imports-}" "${pp_case-}" "${pp_shell-}" # Inputs from task.sh.
: "${pp_profiler-}" "${pp_target-}" # Inputs from the case's script.
. "${0%/*}/task.sh"
. "$pp_bin/$pp_profiler.sh"
find_shell

# The bundle takes these lines as they are, so this is only for commands that get no word of the experiment.
show() {
    { pp_say "== $*" && within 600 "$@" 2>&1 | tail -n 100; } | sed 's/^/shown /'
}

note_variables support
enter_setup_folder
. "$pp_bin/init.sh"
show id
show sh -c 'ulimit -a'
show grep . /etc/os-release /proc/sys/kernel/perf_event_* /proc/sys/kernel/kptr_restrict /proc/sys/kernel/yama/ptrace_scope
show probe_profiler
(probe_profiler >/dev/null 2>&1) || exit 0
! command -v describe_profiler >/dev/null || { prepare_profiler && describe_profiler; }
[ -z "$pp_target" ] || exit 0
mkdir -p "$pp_dir/logs"
# shellcheck disable=SC2086 # an option, or none
within 600 "$pp_shell" $pp_no_imports "$pp_bin/trial.sh" "$pp_case" "$pp_dir" >"$pp_dir/logs/trial" 2>&1
pp_say "shown == the trial collection ended with status $?"
find "$pp_dir/run/profiler.log" "$pp_dir/logs" -type f -exec tail -n 100 {} + 2>&1 | tail -n 300
