# Describes the machine, then probes the cases that are its arguments. Leaves nothing behind.
# It calls list_variables, write_files from the controller.
: "${pp_runtime-}" "${pp_watcher-}" "${pp_alarm-}" "${pp_shell-}" # Inputs from lib/.
pp_say "system $(uname -s)"
[ -r /proc/self/stat ] || exit 0
for pp_tool in awk find grep mkfifo sed seq setsid sha256sum stat tail tar xargs; do
    command -v $pp_tool >/dev/null || { pp_say "lacks $pp_tool" && exit 0; }
done
restore_abandoned_sysctl
describe_machine
hash_environment
pp_say "clock $(date +%s)"
read -r pp_load _ </proc/loadavg
lock_is_held || pp_say "load $pp_load"
list_variables | while read -r pp_name; do
    # Enough of a hash to notice a change, and too little to give away a secret.
    pp_say "variable $pp_name $(eval "printf %s \"\${$pp_name-}\"" | sha256sum | cut -c1-4)"
done

for pp_probe in "$pp_runtime"/probe-*; do
    [ ! -e "$pp_probe" ] || identify_process "${pp_probe##*-}" || rm -rf "$pp_probe"
done
pp_probe=$pp_runtime/probe-$$
trap 'kill $pp_watcher 2>/dev/null; rm -rf "$pp_probe"' EXIT
trap 'trap "" HUP PIPE TERM; clear_alarm "$pp_alarm"; end_tree "probe-$$-"; exit 1' HUP PIPE TERM
watch_controller $$
pp_login=$PWD
mkdir -p "$pp_probe/bin" "$pp_probe/cases" "$pp_probe/empty" && cd "$pp_probe" && write_files && cd "$pp_login" || exit
pp_say "pp_job=\${0%/bin/*}" >>"$pp_probe/bin/lib.sh"
find_shell
for pp_case; do
    pp_say "case ${pp_case#*-}"
    case $pp_case in *-*) pp_script=${pp_case%-*} ;; *) pp_script=probe ;; esac
    case $pp_script in support) pp_limit=1500 ;; *) pp_limit=120 ;; esac
    # A trial would disturb whoever is measuring.
    [ "$pp_script" = probe ] || ! lock_is_held || continue
    pp_mark=probe-$$-$pp_case/
    PERFPLAN_TREE=$pp_mark setsid "$pp_shell" "$pp_probe/bin/$pp_script.sh" "$pp_case" "$pp_probe" \
        </dev/null >"$pp_probe/log" 2>&1 &
    pp_task=$!
    set_alarm $pp_limit end_tree "$pp_mark" $pp_task >/dev/null
    wait $pp_task 2>/dev/null || pp_say "verdict failed"
    clear_alarm "$pp_alarm"
    end_tree "$pp_mark" $pp_task
    pp_secrets=$(list_secrets "$pp_probe")
    [ "$pp_script" != probe ] || mask "$pp_secrets" notes <"$pp_probe/facts"
    rm -f "$pp_probe/facts"
    [ ! -s "$pp_probe/log" ] || tail -n 1000 "$pp_probe/log" | mask "$pp_secrets" | awk '{ print "log " $0 }'
done
