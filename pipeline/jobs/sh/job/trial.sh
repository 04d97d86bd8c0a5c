# A tiny collection of a probe program, with the case's own profiler, options and user.
# It calls trial_worked, print_cure from the profiler.
: "${pp_bin-}" "${pp_dir-}" "${pp_no_imports-}" "${pp_case-}" "${pp_shell-}" # Inputs from task.sh.
: "${pp_profiler-}" "${pp_timeout-}" # Inputs from the case's script.
. "${0%/*}/task.sh"
. "$pp_bin/$pp_profiler.sh"
find_shell
rm -rf "${pp_dir:?}/run" "$pp_dir/cure"
mkdir -p "$pp_dir/run/raw" || exit
# shellcheck disable=SC2086 # an option, or none
"$pp_shell" $pp_no_imports "$pp_bin/measure.sh" "$pp_case" "$pp_dir/run" && (cd "$pp_dir/run" && trial_worked) && exit 0

cd "$pp_dir/run" || exit
touch profiler.log stderr
# Unlike cat, awk ends the last line, so that our keys start lines of their own.
awk 1 profiler.log stderr
[ "$(tail -n 1 facts)" != "phase init" ] || pp_say "trial-ended-in-init $(uname -n)"
! grep -q '^timeout' facts || pp_say "trial-hung ${pp_timeout%.000}"
! command -v print_cure >/dev/null || print_cure >"$pp_dir/cure"
exit 1
