# A run under `mpi`: the launcher starts rank.sh, which profiles one rank.
# It calls allow_for_start_up, hold_program, release_program from program.sh.
: "${pp_launcher-}" # Inputs from the case's script, with require_variables, exec_launcher.
: "${pp_own_path-}" "${pp_no_imports-}" "${pp_bin-}" "${pp_case-}" "${pp_dir-}" "${pp_mode-}" "${pp_shell-}" # Inputs from task.sh.
: "${pp_starts_program-}" # Inputs from the profiler, with profiler_has_ended, separate_messages.

# Without a PMI, srun would start each rank as an MPI program of its own.
choose_pmi() {
    [ -z "${SLURM_MPI_TYPE-}" ] && scontrol show config | grep -Eq '^MpiDefault *= (none|\(null\))' || return 0
    export SLURM_MPI_TYPE=pmi2
    if [ "$(mpi_of_program)" = "Open MPI" ] && srun --mpi=list 2>&1 | grep -q pmix; then SLURM_MPI_TYPE=pmix; fi
}

prepare_srun() {
    choose_pmi
    # In Slurm 22.05 and 23.02, srun does not take this from the allocation.
    [ -z "${SLURM_CPUS_PER_TASK-}" ] || export SRUN_CPUS_PER_TASK="${SRUN_CPUS_PER_TASK:-$SLURM_CPUS_PER_TASK}"
    # Within a step, as under `srun --pty`, another would wait for its processors.
    [ -z "${SLURM_STEP_ID-}" ] || export SLURM_OVERLAP=1
}

exec_ranks() {
    require_variables
    [ "$pp_launcher" != srun ] || prepare_srun
    # A shell that srun started is a rank itself.
    unset PMI_RANK PMI_SIZE PMI_FD PMIX_RANK
    export PERFPLAN_PREPARED=yes PERFPLAN_PATH="$pp_own_path"
    # shellcheck disable=SC2086 # an option, or none
    exec_launcher "$pp_shell" $pp_no_imports "$pp_bin/rank.sh" "$pp_case" "$pp_dir" "${pp_mode:--}"
}

is_still_writing() {
    for pp_rank_dir in "$pp_dir"/ranks/*; do
        [ -e "$pp_rank_dir/profiler.log" ] && ! grep -q '^profiler-exit' "$pp_rank_dir/facts" || continue
        (cd "$pp_rank_dir" && profiler_has_ended) || return 0
    done
    return 1
}

# A launcher that aborts kills the ranks and returns. Their profilers, in sessions of their own, are still at work.
await_profilers() {
    command -v profiler_has_ended >/dev/null && is_still_writing || return 0
    # shellcheck disable=SC2046 # a list of pids
    kill -INT $(list_tree "${PERFPLAN_TREE}program/") 2>/dev/null
    for pp_pause in 0.02 0.05 0.1 0.2 0.5 1 1 2 2 5 5 10 10 20; do
        sleep $pp_pause
        is_still_writing || return 0
    done
}

profile_ranks() {
    find_shell
    mkdir "$pp_dir/ranks" || exit
    pp_note "mpi-libraries $(set_environment; ldd "$(list_program)" 2>/dev/null | awk '$1 ~ /^lib(mpi|pmi|open-)/ { printf "%s ", $1 }')"
    # Each rank keeps `duration` itself.
    allow_for_start_up
    hold_program
    release_program
    await_profilers
    end_tree "${PERFPLAN_TREE}program/"
    [ -z "${pp_starts_program-}" ] || separate_messages
    if grep -qs '^duration' "$pp_dir"/ranks/*/facts && ! grep -q '^timeout' "$pp_dir/facts"; then
        pp_say ok >"$pp_dir/result"
    fi
}
