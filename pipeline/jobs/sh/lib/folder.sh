# Looks after a result's folder on the machine, $pp_job, which lies in the folder of its experiment, $pp_scratch_dir.
: "${pp_job-}" "${pp_id-}" "${pp_scratch_dir-}" "${pp_label-}" # Inputs from the controller, with write_files.

# This folder holds the job's queue and events. Under Slurm, each task of the array has its own.
pp_task_dir=${PERFPLAN_TASK:-${pp_job-}}

job_is_alive() {
    pp_node='' pp_its_allocation=''
    refresh_folder "$pp_job"
    { read -r pp_runner pp_node pp_its_allocation <"$pp_job/runner"; } 2>/dev/null && is_alive "$pp_runner" && return
    # One name can lead to several login nodes that share a home.
    if [ -n "$pp_node" ] && [ ! -e "$pp_job/finished" ] && [ ! -e "$pp_job/stopped" ] && [ "$pp_node" != "$(uname -n)" ] &&
        ! allocation_has_ended "${pp_its_allocation% *}" "${pp_its_allocation#* }"; then
        [ -z "$pp_its_allocation" ] ||
            pp_fail "The job runs on $pp_node, in the allocation $pp_its_allocation. Wait for that to end, or cancel it." \
                "If it has ended, remove $pp_job/runner."
        pp_fail "The job was started on $pp_node, and this is $(uname -n). Make the name lead there again," \
            "or if that node is gone, remove $pp_job/runner."
    fi
    is_under_slurm && slurm_has_job
}

# For a profiler that is slow to start. The job may then resolve beside the next run's start, up to its await_quiet.
offer_idle_time() {
    [ -n "${pp_rank-}" ] || [ -p "$pp_task_dir/busy.fifo" ] || mkfifo "$pp_task_dir/busy.fifo"
}

await_quiet() {
    [ ! -p "$pp_task_dir/busy.fifo" ] || (await_holders "$pp_task_dir/busy.fifo")
}

# A profiler that must be asked to stop, or has processes on a target, notes its case and folder in `interruptible`.
interrupt_run() {
    { { read -r pp_case && read -r pp_dir; } <"$pp_task_dir/interruptible"; } 2>/dev/null || return 0
    rm -f "$pp_task_dir/interruptible"
    sh "$pp_job/bin/interrupt.sh" "$pp_case" "$pp_dir" </dev/null >/dev/null 2>&1 5>&- 9>&-
}

# Waits until a job that has ended is gone with its guard. Should the guard have died too, this does its work.
end_leftovers() {
    await_holders "$pp_job/alive.fifo"
    interrupt_run
    end_tree "$pp_id/"
}

# Clears the job's folder of all but its attempts, and writes the new job's files there.
reset_job() {
    rm -rf bin cases tasks batch ./*.fifo finished stopped halted running unreadable unscanned scan-*
    mkdir -p bin cases tasks runs digests && write_files
}

print_results() {
    for pp_other in "$pp_scratch_dir"/result-*; do
        [ ! -d "$pp_other" ] || pp_say "result ${pp_other##*/result-}"
    done
}

print_state() {
    pp_is_alive=
    if job_is_alive; then
        pp_is_alive=yes
        pp_say "job alive"
        is_under_slurm || tail -n 1 "$pp_job/events" | sed -n 's/^begin measure /current /p'
    elif [ -e "$pp_job/stopped" ]; then
        pp_say "job stopped"
    elif [ -e "$pp_job/finished" ] || [ -z "$pp_runner" ] || is_under_slurm; then
        pp_say "job idle"
    elif read -r pp_boot </proc/sys/kernel/random/boot_id && [ "${pp_runner##*:}" = "$pp_boot" ]; then
        pp_say "job killed"
    else
        pp_say "job rebooted"
    fi
    ! is_under_slurm || print_slurm_state
    [ -n "$pp_is_alive" ] || print_scans
    for pp_attempt in "$pp_job"/runs/*/*; do
        [ -d "$pp_attempt" ] || continue
        pp_verdict='' pp_sealed=unsealed
        refresh_folder "$pp_attempt"
        { read -r pp_verdict <"$pp_attempt/verdict"; } 2>/dev/null
        [ ! -e "$pp_attempt/SHA256SUMS" ] || pp_sealed=sealed
        pp_say "attempt ${pp_attempt#"$pp_job"/runs/} ${pp_verdict:-unfinished} $pp_sealed"
    done
    for pp_stamp in "$pp_scratch_dir"/work/*.stamp; do
        { read -r pp_text <"$pp_stamp"; } 2>/dev/null && pp_say "staged $pp_text"
    done
    return 0
}

# Checksums mark an attempt as complete, and travel with it. No attempt leaves the machine unsealed.
seal_attempt() {
    (
        cd "$1" && mask_attempt . || exit
        set --
        for pp_folder in . control ranks/* control/ranks/*; do
            set -- "$@" "$pp_folder"/*.fifo "$pp_folder"/variables.* "$pp_folder/user.sh"
        done
        rm -f "$@" && find . -type f ! -name 'SHA256SUMS*' -exec sha256sum {} + >SHA256SUMS.new && mv SHA256SUMS.new SHA256SUMS
    )
}

# tar stops at the archive's end mark; what pads it must be read too, or the sender's pipe breaks.
unpack_archive() {
    tar -xof - && cat >/dev/null
}

# Calls that move data wait for whoever is measuring on this node.
lock_for_transfer() {
    take_lock "transfer:${pp_scratch_dir##*/}" "a transfer for $pp_label"
    trap release_lock EXIT
    trap 'exit 1' HUP PIPE TERM
    pp_say locked
}
