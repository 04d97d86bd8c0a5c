# A tiny collection of a probe program, with the case's own profiler, options and user.
. "${0%/*}/task.sh"
. "$pp_bin/$pp_profiler.sh"
find_shell
rm -rf "${pp_dir:?}/run" "$pp_dir/curable"
mkdir -p "$pp_dir/run/raw" || exit
# shellcheck disable=SC2086 # an option, or none
"$pp_shell" $pp_no_imports "$pp_bin/measure.sh" "$pp_case" "$pp_dir/run" && (cd "$pp_dir/run" && trial_worked) && exit 0

cd "$pp_dir/run" || exit
cat profiler.log stderr 2>/dev/null
touch profiler.log
[ "$(tail -n 1 facts)" != "phase init" ] || pp_say "It got no further than \`init\` and finding the profiler, on $(uname -n)."
pp_fault=
if grep -q '^timeout' facts; then
    pp_say "The trial collection hung, and was stopped after ${pp_timeout%.000} s."
    pp_fault=yes
elif [ -n "${pp_driver_fault-}" ] && grep -Eq "$pp_driver_fault" profiler.log; then
    pp_fault=yes
fi
[ -z "$pp_fault" ] || [ -z "${pp_curable-}" ] || : >"$pp_dir/curable"
exit 1
