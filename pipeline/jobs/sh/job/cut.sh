# Interrupts the program that is being measured, as Ctrl-C would, and keeps its run as `duration` does. No other follows.
: "${pp_job-}" # Inputs from the controller.
. "${0%/*}/lib.sh"
{ { read -r pp_pid pp_mark && read -r pp_run; } <"$pp_job/running"; } 2>/dev/null || exit 0
: >"$pp_job/halted"
read -r pp_uptime _ </proc/uptime
pp_say "duration $(date +%s.%N) $pp_uptime" >>"$pp_run/facts"
pp_say ok >"$pp_run/result"
pp_say cut
if [ -e "$pp_job/interruptible" ]; then
    # This profiler has started the program, and ends it when it is asked to stop.
    interrupt_run
    exit 0
fi
# shellcheck disable=SC2046 # a list of pids
kill -INT $(list_tree "$pp_mark" "$pp_pid") 2>/dev/null
for pp_pause in 0.02 0.08 0.2 0.2 0.5 0.5 0.5 1; do
    sleep $pp_pause
    [ -s "$pp_job/running" ] || exit 0
done
end_tree "$pp_mark" "$pp_pid"
