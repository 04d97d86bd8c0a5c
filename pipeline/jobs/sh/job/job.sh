# The measuring job. It works through its queue alone, so it needs neither the controller nor the link.
: "${pp_job-}" "${pp_fail_fast-}" "${pp_label-}" "${pp_task_dir-}" "${pp_shell-}" # Inputs from the controller and lib/.
: "${pp_judged_cases-}"
. "${0%/*}/lib.sh"
find_shell

is_array_task() {
    [ "$pp_task_dir" != "$pp_job" ]
}

# run_task SCRIPT CASE FOLDER [MODE]: in a session of its own, of which nothing is left afterwards.
run_task() {
    pp_mark=$PERFPLAN_TREE$1/${3#"$pp_job"/}/
    read -r pp_began _ </proc/uptime
    (
        trap - INT QUIT
        export PERFPLAN_TREE="$pp_mark"
        exec setsid "$pp_shell" "$pp_job/bin/$1.sh" "$2" "$3" ${4:+"$4"} >>"$3/shell.log" 2>&1
    ) </dev/null 4>&- 5>&- 9>&- &
    pp_task=$! pp_eldest="$! $pp_began"
    wait $pp_task 2>/dev/null && pp_verdict=ok || pp_verdict=failed
    # A scheduler's signal may reach the program first. It must reach us before we call that a failure.
    [ "$pp_verdict" = ok ] || ! find_allocation || sleep 1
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
    may_measure "$1" && [ ! -d "$pp_job/runs/$2" ] || return 0
    mkdir -p "$pp_job/runs/$2/raw" || exit
    ! is_array_task || pp_say "$SLURM_JOB_ID ${SLURM_RESTART_COUNT:-0}" >"$pp_job/runs/$2/slurm-task"
    pp_say "begin measure $2"
    expect_changes "$1"
    run_task measure "$1" "$pp_job/runs/$2"
    # A failure on a full disk says nothing about the program, so the attempt stays unfinished.
    [ "$pp_verdict" = ok ] || ! disk_is_full "$pp_job" || exit
    pp_say "$pp_verdict" >"$pp_job/runs/$2/verdict" || exit
    announce_end measure "$2"
    pp_measured="$pp_measured $2 "
    [ "$pp_verdict" = ok ] || halt_if_asked
    await_judgement "$1"
    [ ! -e "$pp_job/runs/$2/suspect" ] || run_control "$1" "$2"
    scan_files_if_due
}

# Runs the program without its profiler, to tell which of them is at fault. This happens once for a case.
run_control() {
    case $pp_controlled in *" $1 "*) return 0 ;; esac
    pp_controlled="$pp_controlled $1 "
    read -r pp_limit <"$pp_job/runs/$2/control-limit" && mkdir -p "$pp_job/runs/$2/control" || return 0
    pp_say "note a control run of ${2%/*} without the profiler, for at most $pp_limit s"
    expect_changes "$1"
    run_task measure "$1" "$pp_job/runs/$2/control" "control:$pp_limit"
}

warm_up() {
    may_measure "$1" || return 0
    mkdir -p "$pp_task_dir/warmup/raw" || exit
    pp_say "begin warmup $2"
    expect_changes "$1"
    run_task measure "$1" "$pp_task_dir/warmup"
    rm -rf "$pp_task_dir/warmup"
    announce_end warmup "$2"
}

# run_setup_task SCRIPT CASE [forced]
run_setup_task() {
    rm -rf "$pp_task_dir/tasks/$1-$2"
    mkdir -p "$pp_task_dir/tasks/$1-$2" || exit
    pp_say "begin $1 $2"
    run_task "$1" "$2" "$pp_task_dir/tasks/$1-$2" "${3#-}"
    announce_end "$1" "$2"
    [ "$pp_verdict" = ok ] && return
    # The controller looks for a failed task's log in the job's folder, also under Slurm.
    ! is_array_task || cp -R "$pp_task_dir/tasks/$1-$2" "$pp_job/tasks/" 2>/dev/null
    pp_say "$1 $2" >"$pp_job/tasks/$1-$2/failed"
    return 1
}

# cure CASE: runs the set-up steps that the profiler has proposed after a failed trial. A job does this only once.
cure() {
    [ -z "$pp_cured" ] && { read -r pp_steps && read -r pp_reason; } 2>/dev/null <"$pp_task_dir/tasks/trial-trial-$1/cure" || return
    pp_cured=yes
    pp_say "note $pp_reason"
    for pp_step in $pp_steps; do run_setup_task "$pp_step" "$1" forced || return; done
}

# try_collection CASE CASES: if the trial of the case fails, none of the cases is measured.
try_collection() {
    run_setup_task trial "trial-$1" - && return
    cure "$1" && run_setup_task trial "trial-$1" - && return
    pp_barred=$pp_barred,$2
    halt_if_asked
}

halt_if_asked() {
    [ -z "$pp_fail_fast" ] || : >"$pp_job/halted"
}

# await_judgement CASE: only the controller can hold the output against `expect`. One that has gone is not awaited again.
await_judgement() {
    case " $pp_judged_cases " in *" $1 "*) ;; *) return 0 ;; esac
    for _ in $(seq 600); do
        refresh_folder "$pp_job"
        [ ! -e "$pp_job/halted" ] && ! rm "$pp_job/tasks/judged" 2>/dev/null || return 0
        sleep 0.05
    done
    pp_judged_cases=
}

may_measure() {
    case $pp_barred, in *",$1,"*) return 1 ;; esac
    refresh_folder "$pp_job"
    [ ! -e "$pp_job/halted" ]
}

was_measured() {
    case $pp_measured in *" $1 "*) ;; *) return 1 ;; esac
}

# Only an attempt that this job measured gets a control run, since `resolve` alone must not start the program.
is_fit_for_control() {
    was_measured "$1" && [ -e "$pp_job/runs/$1/control-limit" ] && [ ! -e "$pp_job/runs/$1/binary-changed" ]
}

resolve_and_seal() {
    run_task resolve "$1" "$pp_job/runs/$2" "$pp_lanes"
    # After a full disk the attempt stays unsealed, so that a later command resolves it again.
    [ "$pp_verdict" = ok ] || ! disk_is_full "$pp_job" || return
    if [ "$pp_verdict" != ok ] && is_fit_for_control "$2"; then
        pp_say "$1 $2" >>"$pp_task_dir/unreadable"
    fi
    seal_attempt "$pp_job/runs/$2"
}

resolve_attempt() {
    [ -s "$pp_job/runs/$2/verdict" ] && ! { was_measured "$2" && [ -e "$pp_job/runs/$2/SHA256SUMS" ]; } || return 0
    [ $pp_busy -lt "$pp_cores" ] || await_resolvers
    (
        exec 4>&- 5>&- 9>&-
        pp_say "begin resolve $2"
        resolve_and_seal "$@" && announce_end resolve "$2"
    ) </dev/null &
    pp_resolvers="$pp_resolvers $!" pp_busy=$((pp_busy + 1))
}

# A small recording is resolved while the next run's profiler starts, if that has called offer_idle_time.
resolve_early() {
    was_measured "$2" && [ -p "$pp_task_dir/busy.fifo" ] || return 0
    exec 3<>"$pp_task_dir/busy.fifo"
    (
        exec 4>&- 5>&- 9>&-
        pp_size=$(du -sk "$pp_job/runs/$2/raw") && [ "${pp_size%%[!0-9]*}" -le 256 ] && resolve_and_seal "$@"
    ) </dev/null &
    exec 3>&-
}

exec >>"$pp_task_dir/events"
enter_runtime
pp_say "queued $(grep -cE '^(measure|warmup) ' "$pp_task_dir/queue")"
# Under Slurm, exclusive nodes keep others away.
pp_ticket=$pp_task_dir/no-ticket
is_array_task || take_lock "$PERFPLAN_TREE" "the job of $pp_label"
restore_sysctl
pp_mark=$PERFPLAN_TREE
# The FIFO is opened before the guard starts. Otherwise a kill in between would leave the guard waiting with the lock.
exec 4<>"$pp_task_dir/lifeline.fifo"
PERFPLAN_TREE='' setsid "$pp_shell" "$pp_job/bin/guard.sh" "$pp_mark" "$pp_ticket" <"$pp_task_dir/lifeline.fifo" 4>&- &

pp_cores=$(nproc 2>/dev/null || echo 1)
[ "$pp_cores" -le 8 ] || pp_cores=8
# With fewer runs than cores, each is resolved on several.
pp_lanes=$(awk -v cores="$pp_cores" '$1 == "resolve" { runs++ } END { print (runs && runs < cores ? int(cores / runs) : 1) }' "$pp_task_dir/queue")
pp_resolvers='' pp_busy=0 pp_barred='' pp_cured='' pp_measured='' pp_controlled=''
while read -r pp_kind pp_case pp_name; do
    [ "$pp_kind" = resolve ] || await_resolvers
    case $pp_kind in measure | warmup) ;; *) await_quiet ;; esac
    case $pp_kind in
        trial) try_collection "$pp_case" "$pp_name" ;;
        warmup) warm_up "$pp_case" "$pp_name" ;;
        measure) measure_attempt "$pp_case" "$pp_name" ;;
        early-resolve) resolve_early "$pp_case" "$pp_name" ;;
        resolve) resolve_attempt "$pp_case" "$pp_name" ;;
        *) run_setup_task "$pp_kind" "$pp_case" "$pp_name" ;;
    esac
done <"$pp_task_dir/queue"
await_resolvers
if [ -e "$pp_task_dir/unreadable" ]; then
    while read -r pp_case pp_name; do
        run_control "$pp_case" "$pp_name"
        seal_attempt "$pp_job/runs/$pp_name"
    done <"$pp_task_dir/unreadable"
fi
scan_files
: >"$pp_task_dir/finished"
