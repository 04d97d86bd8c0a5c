# The measuring job. It works through its queue alone, so it needs neither the controller nor the link.
. "${0%/*}/lib.sh"
find_shell

# run_task SCRIPT CASE FOLDER: in a session of its own, of which nothing is left afterwards.
run_task() {
    pp_mark=$PERFPLAN_TREE$1/${3#"$pp_job"/}/
    read -r pp_began _ </proc/uptime
    (
        trap - INT QUIT
        export PERFPLAN_TREE="$pp_mark"
        exec setsid "$pp_shell" "$pp_job/bin/$1.sh" "$2" "$3" >>"$3/shell.log" 2>&1
    ) </dev/null 4>&- 5>&- 9>&- &
    pp_task=$!
    wait $pp_task 2>/dev/null && pp_verdict=ok || pp_verdict=failed
    end_tree "$pp_mark" $pp_task
}

announce_end() {
    read -r pp_ended _ </proc/uptime
    pp_say "end $1 $2 $pp_verdict $pp_began $pp_ended"
}

await_resolvers() {
    # shellcheck disable=SC2086 # a list of pids
    [ -z "$pp_resolvers" ] || wait $pp_resolvers
    pp_resolvers='' pp_busy=0
}

# An attempt is made once, however often it is queued.
measure_attempt() {
    [ -z "$pp_halted" ] && [ ! -d "$pp_job/runs/$2" ] || return 0
    mkdir -p "$pp_job/runs/$2/raw" || exit
    pp_say "begin measure $2"
    run_task measure "$1" "$pp_job/runs/$2"
    pp_say "$pp_verdict" >"$pp_job/runs/$2/verdict" || exit
    announce_end measure "$2"
    [ "$pp_verdict" = ok ] || pp_halted=$pp_fail_fast
}

warm_up() {
    [ -z "$pp_halted" ] || return 0
    mkdir -p "$pp_job/warmup" || exit
    pp_say "begin warmup $2"
    run_task measure "$1" "$pp_job/warmup"
    rm -rf "$pp_job/warmup"
    announce_end warmup "$2"
}

build_folder() {
    mkdir -p "$pp_job/builds/$2" || exit
    pp_say "begin build $2"
    run_task build "$1" "$pp_job/builds/$2"
    announce_end build "$2"
}

resolve_attempt() {
    [ -s "$pp_job/runs/$2/verdict" ] || return 0
    [ $pp_busy -lt "$pp_cores" ] || await_resolvers
    (
        exec 4>&- 5>&- 9>&-
        pp_say "begin resolve $2"
        run_task resolve "$1" "$pp_job/runs/$2"
        # With room again, the same raw data will resolve.
        [ "$pp_verdict" = ok ] || ! disk_is_full "$pp_job" || exit
        seal_attempt "$pp_job/runs/$2" && announce_end resolve "$2"
    ) </dev/null &
    pp_resolvers="$pp_resolvers $!" pp_busy=$((pp_busy + 1))
}

exec >>"$pp_job/events"
pp_say "queued $(grep -cE '^(measure|warmup) ' "$pp_job/queue")"
take_lock "$PERFPLAN_TREE" "the job of $pp_label"
pp_mark=$PERFPLAN_TREE
PERFPLAN_TREE='' setsid "$pp_shell" "$pp_job/bin/guard.sh" "$pp_mark" "$pp_ticket" <"$pp_job/lifeline.fifo" &
exec 4>"$pp_job/lifeline.fifo"

pp_cores=$(nproc 2>/dev/null || echo 1)
[ "$pp_cores" -le 8 ] || pp_cores=8
pp_resolvers='' pp_busy=0 pp_halted=''
while read -r pp_kind pp_case pp_name; do
    [ "$pp_kind" = resolve ] || await_resolvers
    case $pp_kind in
        build) build_folder "$pp_case" "$pp_name" ;;
        warmup) warm_up "$pp_case" "$pp_name" ;;
        measure) measure_attempt "$pp_case" "$pp_name" ;;
        resolve) resolve_attempt "$pp_case" "$pp_name" ;;
    esac
done <"$pp_job/queue"
await_resolvers
: >"$pp_job/finished"
